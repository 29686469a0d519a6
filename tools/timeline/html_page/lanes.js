// What happened when: a lane for each row of regions and for each device that had trouble, and
// the same marks, fainter, behind every chart.

const LANE_HEIGHT = 18;
const MOST_REGION_LANES = 6;

// Later ones are drawn over earlier ones. A healthy GPU's ways of picking its clock are not here.
const TROUBLES = [
  { text: "at its power or current limit", color: "capped", causes: /^(power|current)$/ },
  { text: "slowed by heat or hardware", color: "bad", causes: /^(thermal|hardware|power_brake|sync_boost)/,
    marksCharts: true },
  { text: "no readings", color: "faint", isState: true },
];

const regionLanes = [];
let deviceLanes = [];

function planLanes() {
  for (const region of job.regions) {
    const free = regionLanes.find((regions) => regions.at(-1).end <= region.begin);
    if (!free && regionLanes.length < MOST_REGION_LANES) regionLanes.push([]);
    (free ?? regionLanes.at(-1)).push(region);
  }

  const shows = (trouble, series) =>
    trouble.isState ? !series.metric : series.metric === "throttle_state" && trouble.causes.test(series.instance);
  const spellsOf = (device) => TROUBLES.flatMap((trouble) => job.series
    .filter((series) => series.device === device && shows(trouble, series))
    .map((series) => ({ trouble, cause: series.instance, bins: series.bins.filter((bin) => bin.high > 0), series }))
    .filter((spells) => spells.bins.length > 0));
  deviceLanes = job.devices
    .map((device) => ({ device, spells: spellsOf(device), events: job.events.filter((e) => e.device === device) }))
    .filter((lane) => lane.spells.length + lane.events.length > 0);
}

const shownDeviceLanes = () => deviceLanes.filter((lane) => lane.device.isShown);
const countLanes = () => regionLanes.length + shownDeviceLanes().length;

function showKey() {
  const seen = TROUBLES.filter((trouble) => deviceLanes.some((lane) => lane.spells.some((s) => s.trouble === trouble)));
  const isCut = job.regions.length < job.region_count;
  byId("key").replaceChildren(
    ...(isCut ? [faint(`${job.regions.length} of ${job.region_count} regions: the disturbed, and the longest`)] : []),
    ...seen.map((trouble) => element("span", "", swatch(colors[trouble.color]), trouble.text)),
    ...(job.events.length ? [element("span", "", "◆ event")] : []),
  );
}

// A pen for a chart's canvas. What it draws is a pixel wide at least, however short it was.
function makePen(context, area, graph) {
  const xOf = (time) => Math.min(Math.max(graph.toDomXCoord(time), area.x - 1), area.x + area.w + 1);
  const ink = (color, alpha) => Object.assign(context, { fillStyle: color, globalAlpha: alpha });
  context.font = "11px system-ui, sans-serif";
  return {
    area, xOf,
    box(begin, end, top, height, color, alpha) {
      ink(color, alpha).fillRect(xOf(begin), top, Math.max(xOf(end) - xOf(begin), 1), height);
    },
    // The share of each pixel's time that a flag was up for gives its strength.
    strip(bins, top, height, color, alpha) {
      resample(bins, graph.xAxisRange(), Math.floor(area.w)).forEach((column, x) => {
        if (column?.[2] > 0) ink(color, alpha * (0.35 + 0.65 * Math.min(column[1], 1))).fillRect(area.x + x, top, 1, height);
      });
    },
    text(text, x, top, color) {
      ink(color, 1).fillText(text, x, top + 12);
    },
    widthOf: (text) => context.measureText(text).width,
  };
}

function drawRegion(pen, region, top) {
  const [left, right] = [pen.xOf(region.begin), pen.xOf(region.end)];
  const color = region.verdict === "disturbed" ? colors.bad : colors.region;
  pen.box(region.begin, region.end, top, LANE_HEIGHT - 2, color, 0.25);
  pen.box(region.begin, region.begin, top, LANE_HEIGHT - 2, color, 0.9);

  let name = (region.name ?? "").slice(0, 80);
  if (right - left < 24) return;
  while (name.length > 1 && pen.widthOf(name) > right - left - 8) name = `${name.slice(0, -2)}…`;
  pen.text(name, left + 5, top, colors.text);
}

function drawLanes(pen) {
  let top = pen.area.y;
  for (const regions of regionLanes) {
    for (const region of regions) drawRegion(pen, region, top);
    top += LANE_HEIGHT;
  }
  for (const { spells, events } of shownDeviceLanes()) {
    pen.box(job.begin, job.end, top, LANE_HEIGHT - 2, colors.line, 0.4);
    for (const { series, trouble } of spells) pen.strip(series.bins, top, LANE_HEIGHT - 2, colors[trouble.color], 0.75);
    for (const { time } of events.filter(isInView)) pen.text("◆", pen.xOf(time) - 4, top, colors.text);
    top += LANE_HEIGHT;
  }
}

const isInView = ({ time }) => time >= view[0] && time <= view[1];

function drawBehindChart(pen) {
  const { y, h } = pen.area;
  const lanes = shownDeviceLanes();
  const wide = job.regions.filter((region) => pen.xOf(region.end) - pen.xOf(region.begin) > 12);
  const marked = lanes.flatMap((lane) => lane.spells).filter((spells) => spells.trouble.marksCharts);

  pen.strip(marked.flatMap((spells) => spells.bins), y, h, colors.bad, 0.08);
  for (const time of wide.flatMap((region) => [region.begin, region.end])) pen.box(time, time, y, h, colors.region, 0.2);
  for (const { time } of lanes.flatMap((lane) => lane.events)) pen.box(time, time, y, h, colors.text, 0.6);
}

function labelLanes() {
  return [...regionLanes.map((_, i) => (i ? "" : "regions")), ...shownDeviceLanes().map((lane) => lane.device.label)];
}

function findRegion(lane, time, slack) {
  const near = (margin) => regionLanes[lane]?.findLast((r) => time >= r.begin - margin && time <= r.end + margin);
  return near(0) ?? near(slack);
}

// The lines of a tooltip. `slack` is the time that a few pixels stand for.
function describeLane(lane, time, slack) {
  const region = findRegion(lane, time, slack);
  if (region) {
    return [
      [element("b", "", region.name), " ", element("span", region.verdict, region.verdict)],
      [`${format("seconds", region.end - region.begin)}, ${formatEnergy(region)}`],
      ...(region.reason ? [[faint(region.reason)]] : []),
    ];
  }
  const { device, spells = [], events = [] } = shownDeviceLanes()[lane - regionLanes.length] ?? {};
  const lines = spells.flatMap(({ trouble, cause, bins }) => {
    const bin = bins.find(({ begin, end }) => time >= begin - slack && time <= end + slack);
    return bin ? [trouble.isState ? job.states[bin.high] : `throttled: ${cause}`] : [];
  });
  lines.push(...events.filter((event) => Math.abs(event.time - time) <= 2 * slack).map((event) => event.text));
  return [...new Set(lines)].map((line) => [element("b", "", device.label), ` ${line}`]);
}
