"""The exporter, on a tree of 8 MI300X, beside prometheus-node-exporter's hwmon and drm on it."""

import re
import selectors
import socket
import statistics
import time
from pathlib import Path

from harness import Report, cpu_seconds, median_seconds
from support.amd_tree import AmdMachine, link
from support.exporter import DEBS, Exporter, Process

PEER = "node-exporter"
ROUNDS = 10  # One of them also looks for new devices and lists the processes.
PEERS_METRICS = (
    "power_watts,power_limit*,temperature*,clock_core_hertz,clock_memory_hertz,utilization_ratio,"
    "memory_total_bytes,memory_used_bytes,system_memory_*"
)
COMPARISONS = {
    "scrape": ("A scrape, one after another", "s", 10),
    "lone": ("A scrape, once a second", "s", 10),
    "lone_gzip": ("A scrape with gzip, once a second", "s", 1),
    "cpu": ("CPU for a collection and a scrape", "s", 4),
    "gzip_cpu": ("CPU for a collection and a scrape with gzip", "s", 1),
    "memory": ("Resident memory", "B", 3),
    "private": ("Resident memory that is not mapped files", "B", 1),
}
LAST_CHUNK = b"\r\n0\r\n\r\n"


class Client:
    """A scraper that keeps its connection, and spends as little as Python can on an answer."""

    def __init__(self, port: int, encoding: str = "identity") -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.request = (
            f"GET /metrics HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: {encoding}\r\n\r\n"
        ).encode()
        self.buffer = memoryview(bytearray(1 << 19))
        self.received = 0
        self.expected: int | None = None

    def ask(self) -> None:
        self.received = 0
        self.socket.sendall(self.request)

    def receive(self) -> bool:
        """Take in what has come. True once that is the whole answer."""
        is_first = self.received == 0
        count = self.socket.recv_into(self.buffer[self.received :])
        self.received += count
        if is_first:
            head = bytes(self.buffer[:512]).partition(b"\r\n\r\n")[0]
            length = re.search(rb"Content-Length: (\d+)", head)
            self.expected = len(head) + 4 + int(length[1]) if length else None
        if count == 0 or (is_first and not head.startswith(b"HTTP/1.1 200")):
            raise ConnectionError("a scrape failed")
        if self.expected is None:
            return self.buffer[self.received - len(LAST_CHUNK) : self.received] == LAST_CHUNK
        return self.received == self.expected

    def scrape(self) -> None:
        self.ask()
        while not self.receive():
            pass

    def count_series(self) -> int:
        self.scrape()
        return len(re.findall(rb"^(?:node|gpugauge)_", self.buffer[: self.received], re.MULTILINE))


def make_tree(root: Path) -> None:
    machine = AmdMachine(root)
    for index in range(8):
        gpu = machine.add_gpu()
        sensors = gpu.folder / f"hwmon/hwmon{index}"
        link(root / "sys/class/hwmon" / sensors.name, sensors)
        link(sensors / "device", gpu.folder)
        machine.add_process(4000 + index, {gpu: 2**30})


def start_peer(scratch: Path, root: Path) -> tuple[Process, int]:
    options = [
        *(f"--path.sysfs={root}/sys", "--web.listen-address=127.0.0.1:0"),
        *("--collector.disable-defaults", "--collector.hwmon", "--collector.drm"),
        "--web.disable-exporter-metrics",
    ]
    peer = Process(scratch, [DEBS / "prometheus-node-exporter", *options])
    return peer, int(peer.wait_for_log(r'"Listening on" address=127\.0\.0\.1:(\d+)')[1])


def scrape_each_second(server: Process, client: Client) -> tuple[float, float]:
    """The CPU for a second that has one collection and one scrape, and that scrape's time."""
    times = []
    before = cpu_seconds(server.process.pid)
    start = time.monotonic()
    for second in range(1, ROUNDS + 1):
        times.append(median_seconds(client.scrape, 1))
        time.sleep(max(start + second - time.monotonic(), 0))
    return (cpu_seconds(server.process.pid) - before) / ROUNDS, statistics.median(times)


def measure(server: Process, port: int) -> dict[str, float]:
    plain = Client(port)
    figures = {"series": float(plain.count_series()), "scrape": median_seconds(plain.scrape, 500)}
    figures["cpu"], figures["lone"] = scrape_each_second(server, plain)
    figures["gzip_cpu"], figures["lone_gzip"] = scrape_each_second(server, Client(port, "gzip"))
    figures["memory"] = server.kibibytes("VmRSS") * 1024
    figures["private"] = server.kibibytes("RssAnon") * 1024
    return figures


def count_failures(port: int, clients: int, scrapes: int) -> int:
    """Every client has a request out at all times."""
    failures = 0
    with selectors.DefaultSelector() as selector:
        left = {Client(port): scrapes for _ in range(clients)}
        for client in left:
            selector.register(client.socket, selectors.EVENT_READ, client)
            client.ask()
        while left and (ready := selector.select(30)):
            for client in (key.data for key, _ in ready):
                try:
                    if not client.receive():
                        continue
                    left[client] -= 1
                except OSError:
                    failures += left[client]
                    left[client] = 0
                if left[client]:
                    client.ask()
                else:
                    selector.unregister(client.socket)
                    del left[client]
    return failures + sum(left.values())


def measure_endurance(report: Report, exporter: Exporter) -> None:
    client = Client(exporter.port)
    median_seconds(client.scrape, 5000)
    before = exporter.kibibytes("VmRSS")
    median_seconds(client.scrape, 100_000)
    growth = max(exporter.kibibytes("VmRSS") - before, 0) * 1024
    report.at_most("Growth in memory over 100,000 scrapes", growth, "B", 256 * 1024)
    failures = count_failures(exporter.port, 200, 50)
    report.at_most("Of 10,000 scrapes by 200 clients at once", failures, "failed", 0)


def measure_ours(report: Report, root: Path, metrics: str | None) -> dict[str, float]:
    options = ["--metrics", metrics] if metrics else []
    with Exporter(report.scratch, "--root", root, *options, interval=None) as exporter:
        exporter.wait_for_health()
        figures = measure(exporter, exporter.port)
        if not metrics:
            measure_endurance(report, exporter)
    return figures


def run(report: Report) -> None:
    root = report.scratch / "root"
    make_tree(root)
    ours = {"default": measure_ours(report, root, None)}
    if not (DEBS / "prometheus-node-exporter").exists():
        report.skip("Scrapes", "scripts/unpack-debs prometheus-node-exporter has not been run")
        return
    ours["the peer's"] = measure_ours(report, root, PEERS_METRICS)
    peer, port = start_peer(report.scratch, root)
    with peer:
        theirs = measure(peer, port)
    for choice, figures in ours.items():
        series = f"{choice} metrics, {figures['series']:.0f} series to {theirs['series']:.0f}"
        for figure, (work, unit, target) in COMPARISONS.items():
            report.compare(
                f"{work} ({series})", figures[figure], PEER, theirs[figure], unit, target
            )
