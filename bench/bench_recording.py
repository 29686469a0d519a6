"""What a recording costs to write, and from a sample to ten days of it to read."""

import contextlib
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, GPUGAUGE, Command, ProcessCost, Report, process_cost
from support import amd_metrics
from support.amd_tree import MI300X, AmdMachine
from support.recording import long_recording, record

GPUS = 8
HERTZ = 200
SECONDS = 20
DAY = 24 * 3600


@contextlib.contextmanager
def busy_node(root: Path) -> Iterator[None]:
    """A tree of MI300X whose tables change at least as often as they are read."""
    machine = AmdMachine(root)
    gpus = [machine.add_gpu() for _ in range(GPUS)]
    tables = [
        amd_metrics.pack(
            MI300X.revision,
            {
                **MI300X.metrics,
                "curr_socket_power": 500 + tick % 199,
                "energy_accumulator": (5_000_000 << 16) + tick * 98_765,
                "temperature_hotspot": 60 + tick % 7,
                "average_gfx_activity": 80 + tick % 19,
                "current_gfxclk": [1600 + tick % 101] * 8,
            },
        )
        for tick in range(2 * HERTZ * (SECONDS + 2))
    ]
    done = threading.Event()

    def update() -> None:
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context((g.folder / "gpu_metrics").open("r+b", 0)) for g in gpus]
            start = time.monotonic()
            for tick, table in enumerate(tables):
                for file in files:
                    file.seek(0)
                    file.write(table)
                if done.wait(start + (tick + 1) / (2 * HERTZ) - time.monotonic()):
                    return

    firmware = threading.Thread(target=update)
    firmware.start()
    try:
        yield
    finally:
        done.set()
        firmware.join()


def count(path: Path, sql: str) -> float:
    with contextlib.closing(sqlite3.connect(path)) as database:
        return float(database.execute(sql).fetchone()[0])


def measure_writing(report: Report) -> None:
    path = report.scratch / "fast.db"
    watch: Command = [GPUGAUGE, "watch", "-q", f"-i{1 / HERTZ}", f"-t{SECONDS}", "--record", path]

    # In memory, as sysfs is: on a disk each read of a changed table would write its access time.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as root, busy_node(Path(root)):
        cost = process_cost([*watch, "--root", root], 1)
    floor = process_cost([BUILD / "bench/wakeups", str(GPUS), str(HERTZ), str(SECONDS)], 1)
    polls = count(path, "SELECT count(*) FROM samples WHERE metric = 'power_watts'")

    share = 100 / SECONDS
    report.at_most("Recording 8 GPUs at 200 Hz", cost.cpu_seconds * share, "% of a core", 3)
    report.note("... 8 threads that only wake as often", floor.cpu_seconds * share, "% of a core")
    report.note("... samples of each GPU", polls / GPUS / SECONDS, "Hz")
    report.at_most("... dropped", count(path, "SELECT total(readings) FROM drops"), "readings", 0)


def cost_of_report(path: Path, seconds: int, repeats: int) -> ProcessCost:
    long_recording(path, GPUS, seconds)
    return process_cost([GPUGAUGE, "report", path, "--json"], repeats)


def measure_reading(report: Report) -> None:
    path = report.scratch / "day.db"
    record(path, "--count=1", scenario=f"gpus={GPUS}")
    report.note("`report`, one sample", process_cost([GPUGAUGE, "report", path], 9).seconds, "s")

    day = cost_of_report(path, DAY, 3)
    report.at_most("`report`, 8 GPUs x 15 series for 24 h at 10 Hz", day.seconds, "s", 5)
    report.at_most("... peak memory", day.peak_bytes, "B", 20 * 2**20)
    report.note("... size of the recording", path.stat().st_size, "B")

    days = cost_of_report(path, 10 * DAY, 1)
    report.at_most("The same for ten days", days.cpu_seconds / day.cpu_seconds, "times", 11)
    report.at_most("... peak memory", days.peak_bytes, "B", 20 * 2**20)
    path.unlink()


def run(report: Report) -> None:
    measure_writing(report)
    measure_reading(report)
