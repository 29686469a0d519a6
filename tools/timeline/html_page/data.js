// The job, from the blocks of JSON at the end of the page. Times are seconds since its first sample.

let job;

function unpackBins(packed, tick) {
  let reached = 0;
  return packed.map(([gap, length, mean, low = mean, high = mean]) => {
    const begin = reached + gap;
    reached = begin + length;
    return { begin: begin * tick, end: reached * tick, mean, low, high };
  });
}

function nameDevice({ host, id }) {
  return job.hosts.length > 1 && host ? `${host}:${id}` : id;
}

function loadJob() {
  const read = (id) => JSON.parse(byId(id).textContent);
  const bins = read("bins");
  job = { ...read("facts"), run: read("report").regions[0] };
  if (job.begin < job.end / 100) job.begin = 0; // The samples start just before the command.
  job.end = Math.max(job.end, job.begin + 0.01);
  job.hosts = [...new Set(job.run.devices.map((device) => device.host).filter(Boolean))];
  job.regions.sort((a, b) => a.begin - b.begin || b.end - a.end);

  const byNumber = new Map(job.devices.map((device) => [device.number, device]));
  job.devices.forEach((device, place) => {
    Object.assign(device, { place, label: nameDevice(device), isShown: true });
  });
  job.series.forEach((series, i) => {
    Object.assign(series, { device: byNumber.get(series.device), bins: unpackBins(bins[i], job.tick) });
  });
  job.series.sort((a, b) => a.device.place - b.device.place);
  for (const event of job.events) event.device = byNumber.get(event.device);
  job.events.sort((a, b) => a.time - b.time);
}

// Cut a span into `count` columns. Each is [low, mean, high], or null where nothing was read.
function resample(bins, [from, to], count) {
  const width = (to - from) / count;
  const columns = new Array(count).fill(null);
  for (const { begin, end, mean, low, high } of bins) {
    if (end < from || begin > to) continue;
    const first = Math.min(Math.max(Math.floor((begin - from) / width), 0), count - 1);
    const last = Math.min(Math.max(Math.ceil((end - from) / width) - 1, first), count - 1);
    for (let i = first; i <= last; i++) {
      const inside = Math.min(end, from + (i + 1) * width) - Math.max(begin, from + i * width);
      const weight = Math.max(inside, 1e-9);
      columns[i] ??= { low, high, sum: 0, weight: 0 };
      const column = columns[i];
      column.low = Math.min(column.low, low);
      column.high = Math.max(column.high, high);
      column.sum += mean * weight;
      column.weight += weight;
    }
  }
  return columns.map((column) => column && [column.low, column.sum / column.weight, column.high]);
}
