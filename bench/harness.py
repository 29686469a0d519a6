"""What the benchmarks share: running programs, timing them, and the table of results."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("GPUGAUGE_BUILD", SOURCE / "build")).resolve()
GPUGAUGE = BUILD / "bin/gpugauge"

Command = Sequence[str | Path]

# Benchmarks run on the tests' generated trees and stand-in libraries.
sys.path.append(str(SOURCE / "tests"))


def show(value: float, unit: str) -> str:
    """Format a figure, with times and sizes in a scale that suits them."""
    scales = {
        "s": ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")),
        "B": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
    }.get(unit, ((1, unit),))
    size, symbol = next((scale for scale in scales if value >= scale[0]), scales[-1])
    scaled = value / size
    return f"{scaled:,.0f} {symbol}" if scaled >= 100 else f"{scaled:.3g} {symbol}"


@dataclass
class Report:
    """Prints each result as a row of a Markdown table. Units: "s", "B", or any other word."""

    scratch: Path
    missed: list[str] = field(default_factory=list)
    columns: Sequence[str] = ()

    def row(self, cells: Mapping[str, str]) -> None:
        """Cells by their columns' names. Other columns than the last row's start a new table."""
        if list(cells) != self.columns:
            self.columns = list(cells)
            print(f"\n| {' | '.join(cells)} |\n|{'---|' * len(cells)}")
        print(f"| {' | '.join(cells.values())} |", flush=True)

    def compare(
        self, work: str, ours: float, peer: str, theirs: float, unit: str, target: float
    ) -> None:
        """A cost beside a peer's, which should be `target` times ours."""
        ratio = theirs / ours
        against = f"{peer}: {show(theirs, unit)} ({ratio:.1f}x)"
        self._judge(work, show(ours, unit), against, f"{target:g}x", ratio >= target)

    def at_most(self, work: str, ours: float, unit: str, target: float) -> None:
        self._judge(work, show(ours, unit), "", f"at most {show(target, unit)}", ours <= target)

    def at_least(self, work: str, ours: float, unit: str, target: float) -> None:
        self._judge(work, show(ours, unit), "", f"at least {show(target, unit)}", ours >= target)

    def note(self, work: str, ours: float, unit: str) -> None:
        """A figure with no target, such as a floor or a count of driver calls."""
        self._judge(work, show(ours, unit), "", "", met=True)

    def skip(self, work: str, why: str) -> None:
        self._judge(work, f"skipped: {why}", "", "", met=True)

    def _judge(self, work: str, ours: str, peer: str, target: str, met: bool) -> None:
        if not met:
            self.missed.append(work)
            target += ", MISSED"
        self.row({"Work": work, "gpugauge": ours, "Peer": peer, "Target": target})


def environment(extra: Mapping[str, object] | None = None) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in (extra or {}).items()}}


def program_json(command: Command, env: Mapping[str, object] | None = None) -> Any:  # noqa: ANN401
    """Run a program that prints its measurements as JSON."""
    result = subprocess.run(command, env=environment(env), stdout=subprocess.PIPE, check=True)
    return json.loads(result.stdout)


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def cpu_seconds(pid: int) -> float:
    """Of all its threads, those that have ended too. The id is what clock_getcpuclockid() gives."""
    return time.clock_gettime(~pid << 3 | 2)


@dataclass
class ProcessCost:
    seconds: float
    cpu_seconds: float
    peak_bytes: float
    reads: float


def process_cost(
    command: Command, repeats: int, env: Mapping[str, object] | None = None, wrapper: Command = ()
) -> ProcessCost:
    """The median cost of a whole process. `wrapper` sets its surroundings up, and is not timed."""
    stopwatch = [*wrapper, BUILD / "bench/stopwatch", str(repeats), *command]
    return ProcessCost(*map(statistics.median, zip(*program_json(stopwatch, env), strict=True)))
