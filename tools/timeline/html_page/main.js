// The controls, and the start.

function showLegend() {
  byId("legend").replaceChildren(...job.devices.map((device) => {
    const toggle = ({ shiftKey }) => {
      device.isShown = !device.isShown;
      if (shiftKey) for (const each of job.devices) each.isShown = each === device;
      markShown();
      redraw();
    };
    const title = `${device.name ?? device.id}. Click to hide or show it, shift-click to show it alone.`;
    return Object.assign(button(toggle, swatch(colorOf(device)), device.label), { title });
  }));
  markShown();
}

function markShown() {
  for (const { place, isShown } of job.devices) byId("legend").children[place].setAttribute("aria-pressed", isShown);
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  readColors();
  showLegend();
  showKey();
  if (view) redraw();
}

addEventListener("DOMContentLoaded", () => {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");

  loadJob();
  planLanes();
  setTheme(prefersDark.matches);
  showHeadline();
  showReasons();
  showDevices();
  showRegions();
  showEvents();
  makeCharts();
  redraw();
  if (job.bin_seconds > 0) {
    byId("hints").append(`Samples are merged over up to ${format("seconds", job.bin_seconds)}, with their peaks kept. ` +
                         "For more detail, report on a part with --from and --to.");
  }

  prefersDark.onchange = () => setTheme(prefersDark.matches);
  byId("theme").onclick = () => setTheme(!document.documentElement.classList.contains("dark"));
  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("zoom-reset").onclick = resetZoom;
  addEventListener("resize", redraw);
});
