"""The page of a day's recording, and what the dashboard costs."""

import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench_recording import DAY, GPUS
from harness import GPUGAUGE, Report, cpu_seconds, process_cost
from support.amd_tree import GIB, AmdMachine
from support.proc_tree import add_process
from support.recording import long_recording
from support.tmux import TMUX, Terminal

SECONDS = 30


def measure_page(report: Report) -> None:
    recording, page = report.scratch / "day.db", report.scratch / "day.html"
    long_recording(recording, GPUS, DAY)
    plain = process_cost([GPUGAUGE, "report", recording], 1)
    cost = process_cost([GPUGAUGE, "report", recording, "--html", page], 1)
    recording.unlink()

    report.at_most("`--html` of 8 GPUs for 24 h at 10 Hz", page.stat().st_size, "B", 5e6)
    report.note("... time, with the report", cost.seconds, "s")
    report.note("... beside the report alone", cost.cpu_seconds / plain.cpu_seconds, "times")
    report.note("... peak memory", cost.peak_bytes, "B")


def percent_of_core(
    report: Report, arguments: Sequence[str | Path], size: tuple[int, int], env: Mapping[str, str]
) -> float:
    terminal = Terminal(Path(tempfile.mkdtemp(dir=report.scratch)), ["top", *arguments], size, env)
    try:
        terminal.wait("gpu7")
        time.sleep(2)
        before = cpu_seconds(terminal.pid)
        time.sleep(SECONDS)
        return 100 * (cpu_seconds(terminal.pid) - before) / SECONDS
    finally:
        terminal.close()


def measure_top(report: Report) -> None:
    machine = AmdMachine(report.scratch / "node")
    for pid in range(4000, 4000 + GPUS):
        machine.add_process(pid, {machine.add_gpu(): 100 * GIB})
        add_process(machine.root, pid, "python", uid=os.getuid())

    tree = percent_of_core(report, ["--root", machine.root], (80, 24), {})
    busy = percent_of_core(report, ["--simulate"], (200, 50), {"GPUGAUGE_SCENARIO": "gpus=8"})

    report.at_most("`top`, a tree of 8 MI300X with 8 processes, 80x24", tree, "% of a core", 0.3)
    report.at_most("`top`, 8 simulated GPUs that keep changing, 200x50", busy, "% of a core", 0.3)


def run(report: Report) -> None:
    measure_page(report)
    if TMUX:
        measure_top(report)
    else:
        report.skip("`top`", "tmux is not installed")
