"""Every interface on the smallest and the largest nodes: CPU time; reads, or NVML calls."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, GPUGAUGE, Command, Report, process_cost, show
from support import amd_tree, nvml, proc_tree, rdma_tree

GPUS, NICS, MIG_SLOTS = 8, 16, 7
PYTHON_READS = """
import sys, gpugauge
query = gpugauge.Query()
for _ in range(int(sys.argv[1])):
    query.read().to_dict()
"""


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


def cost(node: Node, command: Command, repeats: int) -> tuple[float, float]:
    """CPU seconds, and NVML's calls or else reads. Logging takes time, so it is done apart."""
    timed = process_cost(command, repeats, node.env(logged=False))
    if not node.library:
        return timed.cpu_seconds, timed.reads
    node.library.log.write_text("")
    process_cost(command, 1, node.env(logged=True))
    return timed.cpu_seconds, node.library.log.read_text().count("\n")


def cell(cpu_seconds: float, calls: float) -> str:
    return f"{show(cpu_seconds, 's')}; {calls:,.0f}"


def once(command: Command) -> Callable[[Node], str]:
    return lambda node: cell(*cost(node, command, 9))


def each(command: Callable[[str], Command], count: int) -> Callable[[Node], str]:
    """What one more read or second adds: starting up is in both runs, and cancels out."""

    def measure(node: Node) -> str:
        short, long = (cost(node, command(str(n)), 1) for n in (1, 1 + count))
        return cell((long[0] - short[0]) / count, (long[1] - short[1]) / count)

    return measure


def works(scratch: Path) -> Iterator[tuple[str, Callable[[Node], str]]]:
    def for_seconds(*arguments: str | Path) -> Callable[[str], Command]:
        return lambda seconds: [GPUGAUGE, *arguments, seconds]

    def serve(seconds: str) -> Command:
        stop_after = ["timeout", "--preserve-status", seconds]
        return [*stop_after, GPUGAUGE, "serve", "--listen=127.0.0.1:0", "--interval=1s"]

    yield "C: a read", each(lambda n: [BUILD / "bench/query", "all", "quick", n], 1000)
    yield "Python: a read", each(lambda n: [sys.executable, "-c", PYTHON_READS, n], 1000)
    for words in "status", "status --json", "status --all", "metrics", "ps", "links", "clocks":
        yield f"`{words}`", once([GPUGAUGE, *words.split()])
    yield "`health`", once([GPUGAUGE, "health"])
    yield "`capture`", once([GPUGAUGE, "capture", "--force", scratch / "node.tar"])
    for words in "watch -i100ms", "watch -i100ms --json", "watch -i100ms --format=csv":
        yield f"`{words}`: a second", each(for_seconds(*words.split(), "-t"), 2)
    yield "`run`: a second", each(for_seconds("run", "-o", scratch / "report", "sleep"), 2)
    yield "`serve`: a second", each(serve, 2)


def run(report: Report) -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:  # In memory, as sysfs is.
        nodes = make_nodes(Path(folder))
        for work, measure in works(report.scratch):
            report.row({"Work": work} | {node.name: measure(node) for node in nodes})
