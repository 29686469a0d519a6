"""Every interface on the smallest and the largest nodes: CPU time; reads, or NVML calls."""

import os
import pty
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import (
    BUILD,
    GPUGAUGE,
    Command,
    Report,
    cpu_seconds,
    environment,
    process_cost,
    program_json,
    show,
)
from support import amd_tree, nvml, proc_tree, rdma_tree

GPUS, NICS, MIG_SLOTS = 8, 16, 7
SECONDS = 2
PYTHON_READS = """
import sys, timeit, gpugauge
query, reads = gpugauge.Query(), int(sys.argv[1])
read = lambda: query.read().to_dict()
read()
print('{"seconds": %g}' % (timeit.timeit(read, number=reads) / reads))
"""

Cost = tuple[float, float]  # Seconds, and calls.
Measure = Callable[..., Cost]


@dataclass
class Node:
    name: str
    root: Path
    library: nvml.Node | None = None

    def env(self, *, logged: bool) -> dict[str, object]:
        env: dict[str, object] = {"GPUGAUGE_ROOT": self.root, "PYTHONPATH": BUILD / "python"}
        env |= self.library.env if self.library else {}
        return {name: value for name, value in env.items() if logged or not name.endswith("_LOG")}


def add_nics(root: Path) -> None:
    for index in range(NICS):
        rdma_tree.add_nic(root, f"mlx5_{index}", f"0001:{0x10 + index:x}:00.0")


def amd_node(name: str, root: Path, model: amd_tree.Model, gpus: int, partitions: int) -> Node:
    """With a process on each partition."""
    machine = amd_tree.AmdMachine(root)
    added = [machine.add_gpu(model, partitions=partitions) for _ in range(gpus)]
    for pid, place in enumerate(((gpu, p) for gpu in added for p in range(partitions)), 4000):
        machine.add_process(pid, {place: amd_tree.GIB // 8})
        proc_tree.add_process(root, pid, uid=os.getuid())
    return Node(name, root)


def nvidia_node(name: str, root: Path, gpus: Sequence[object]) -> Node:
    root.mkdir()
    return Node(name, root, nvml.Node(root, gpus, root=root))


def h100_in_slices(index: int) -> dict[str, object]:
    answers: dict[str, object] = nvml.h100_with_mig(index)
    for slot in range(MIG_SLOTS):
        answers |= nvml.mig_instance(slot, "1g.10gb", 3 + slot, 9984, gpu=index)
    return answers


def make_nodes(folder: Path) -> list[Node]:
    slices = [h100_in_slices(index) for index in range(GPUS)]
    large = [
        amd_node("64 AMD partitions, 16 NICs", folder / "cpx", amd_tree.MI300X, GPUS, 8),
        nvidia_node("56 MIG instances, 16 NICs", folder / "mig", slices),
    ]
    for node in large:
        add_nics(node.root)
    return [
        amd_node("An APU", folder / "apu", amd_tree.PHOENIX, 1, 1),
        amd_node("An MI300X", folder / "mi300x", amd_tree.MI300X, 1, 1),
        nvidia_node("An H100", folder / "h100", [nvml.h100()]),
        *large,
    ]


def count_nvml_calls(node: Node) -> int:
    return node.library.log.read_bytes().count(b"\n") if node.library else 0


def once(node: Node, command: Command, *, logged: bool) -> Cost:
    before = count_nvml_calls(node)
    cost = process_cost(command, 1 if logged else 9, node.env(logged=logged))
    return cost.cpu_seconds, count_nvml_calls(node) - before if logged else cost.reads


def each_read(node: Node, command: Command, *, logged: bool) -> Cost:
    """Of a program that is told how often to read, and prints the time of one."""
    env = node.env(logged=logged)
    counts = []
    for reads in ("1", "11"):
        before = count_nvml_calls(node)
        cost = process_cost([*command, reads], 1, env)
        counts.append(count_nvml_calls(node) - before if logged else cost.reads)
    return program_json([*command, "300"], env)["seconds"], (counts[1] - counts[0]) / 10


def each_second(node: Node, command: Command, *, logged: bool) -> Cost:
    """Of a program that goes on, once it has started. It has a terminal, which `top` needs."""

    def look() -> Cost:
        reads = Path(f"/proc/{process.pid}/io").read_text().split("syscr:")[1].split()[0]
        return cpu_seconds(process.pid), count_nvml_calls(node) if logged else int(reads)

    def discard_output(seconds: float) -> None:
        end = time.monotonic() + seconds
        while select.select([screen], [], [], max(end - time.monotonic(), 0))[0]:
            os.read(screen, 1 << 16)

    screen, terminal = pty.openpty()
    output = terminal if "top" in command else subprocess.DEVNULL
    env = environment(node.env(logged=logged) | {"TERM": "xterm", "LINES": 24, "COLUMNS": 80})
    process = subprocess.Popen(command, env=env, stdin=terminal, stdout=output, stderr=terminal)
    discard_output(0.5)
    before = look()
    discard_output(SECONDS)
    after = look()
    process.terminate()
    process.wait()
    os.close(screen)
    os.close(terminal)
    return (after[0] - before[0]) / SECONDS, (after[1] - before[1]) / SECONDS


def works(scratch: Path) -> Iterator[tuple[str, Measure, Command]]:
    yield "A read in C", each_read, [BUILD / "bench/query", "all", "quick"]
    yield "A read in Python, as dicts", each_read, [sys.executable, "-c", PYTHON_READS]
    for words in ("status", "status --json", "status --all", "metrics", "ps", "links", "health"):
        yield f"`{words}`", once, [GPUGAUGE, *words.split()]
    yield "`clocks`", once, [GPUGAUGE, "clocks"]
    yield "`capture`", once, [GPUGAUGE, "capture", "--force", scratch / "node.tar"]
    for words in ("watch -i100ms", "watch -i100ms --json", "top", "run sleep 9"):
        yield f"A second of `{words}`", each_second, [GPUGAUGE, *words.split()]
    yield "A second of `serve`", each_second, [GPUGAUGE, "serve", "--listen=127.0.0.1:0"]


def cell(node: Node, measure: Measure, command: Command) -> str:
    """Logging NVML's calls takes time, so they are counted in a run of their own."""
    seconds, calls = measure(node, command, logged=False)
    if node.library:
        _, calls = measure(node, command, logged=True)
    return f"{show(seconds, 's')}; {calls:,.0f}"


def run(report: Report) -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:  # In memory, as sysfs is.
        nodes = make_nodes(Path(folder))
        for work, measure, command in works(report.scratch):
            report.row({"Work": work} | {node.name: cell(node, measure, command) for node in nodes})
