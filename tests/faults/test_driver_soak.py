"""AMD's and NVIDIA's drivers give a million samples while GPUs hang, vanish, reset and return."""

import os
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from support import amd_tree, nvml, proc_tree, project, sweep

GPUS = 3  # Of each vendor: one for each kind of trouble.
SAMPLES = 100_000 if sweep.SANITIZED else 1_000_000
CYCLES = int(os.environ.get("SOAK_CYCLES", "1"))
HEAP_SLACK = 8 << 10
STANDIN_BYTES = 512  # For each turn: it keeps the lines that it is told.
ENERGY = "nvmlDeviceGetTotalEnergyConsumption"


class Soaker(subprocess.Popen):
    def __init__(self, env):
        # Without it, what malloc() keeps at hand for each thread would count as in use.
        env = os.environ | env | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        super().__init__(project.STANDINS / "soaker", env=env, **pipes)
        self.values, self.states = defaultdict(set), {}

    def __exit__(self, kind, *rest):
        if kind:
            self.kill()
        return super().__exit__(kind, *rest)

    def ask(self, line=""):
        print(line, file=self.stdin, flush=True)
        while (answer := self.stdout.readline()) != "end\n":
            assert answer, "it has ended"
            kind, *words = answer.rstrip("\n").split("\t")
            if kind == "value":
                self.values[tuple(words[:3])].add(float(words[3]))
            elif kind == "state":
                self.states[words[0]] = words[1]
            else:
                self.samples, self.heap, self.threads = map(int, words)

    def open_files(self):
        names = Counter()
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                names[link.readlink().name.removesuffix(" (deleted)")] += 1
        return names

    def until(self, condition):
        give_up = time.monotonic() + 90
        while self.ask() or not condition():
            assert time.monotonic() < give_up, (self.states, self.heap, self.open_files())
            time.sleep(0.05)

    def await_states(self, sick):
        self.until(lambda: self.states == dict.fromkeys(self.states, "ok") | sick)


class Amd:
    first = 0
    SAME_AS_TABLE = {  # noqa: RUF012 - These stand in for the table while it cannot be read.
        "hwmon/power1_input": 618_000_000,
        "hwmon/temp2_input": 71_000,
        "hwmon/temp3_input": 63_000,
        "hwmon/freq1_input": 1_635_000_000,
        "gpu_busy_percent": 84,
        "mem_busy_percent": 37,
    }

    def __init__(self, root):
        machine = amd_tree.AmdMachine(root)
        self.gpus = [machine.add_gpu(bus=1 + i) for i in range(GPUS)]
        for gpu in self.gpus:
            gpu.write(self.SAME_AS_TABLE)
        machine.add_process(700, {self.gpus[0]: 1 << 30})
        self.parked = root / "parked"

    def upset(self, hung, lost):
        folder = self.gpus[hung].folder
        os.mkfifo(folder / "stuck")
        os.link(folder / "stuck", folder / "next")
        os.link(folder / "gpu_metrics", folder / "sound")
        (folder / "next").replace(folder / "gpu_metrics")
        self.gpus[lost].folder.rename(self.parked)

    def mend(self, hung, lost):
        """Each in one step. The lost one has new files, as after its driver is bound again."""
        folder = self.gpus[hung].folder
        (folder / "sound").replace(folder / "gpu_metrics")
        os.close(os.open(folder / "stuck", os.O_RDWR))
        (folder / "stuck").unlink()
        copy = shutil.copytree(self.parked, self.parked.with_name("copy"), symlinks=True)
        copy.rename(self.gpus[lost].folder)
        shutil.rmtree(self.parked)

    def set_joules(self, gpu, joules):
        self.gpus[gpu].set_metrics(energy_accumulator=joules << 16)


class Nvidia:
    first = GPUS

    def __init__(self, root):
        gpus = [nvml.h100(i) | {ENERGY: 5_000_000_000} for i in range(GPUS)]
        self.node = nvml.Node(root, gpus, root=root, log=False)

    def upset(self, hung, lost):
        self.node.say(f"gpu{hung} * ! hang", f"gpu{lost} * ! error 15")

    def mend(self, hung, lost):
        self.node.say("* * ! none")

    def set_joules(self, gpu, joules):
        self.node.change(gpu, {ENERGY: 1000 * joules})


def make_trouble(soaker, vendors, turn):
    hung, lost, reset = ((turn + i) % GPUS for i in range(3))
    joules = 4_000_000 - turn
    sick = {}
    for vendor in vendors:
        vendor.upset(hung, lost)
        vendor.set_joules(reset, joules)
        sick |= {f"gpu{vendor.first + hung}": "timeout", f"gpu{vendor.first + lost}": "lost"}
    soaker.await_states(sick)
    soaker.ask("churn")
    for vendor in vendors:
        vendor.mend(hung, lost)
    soaker.await_states({})
    counters = [soaker.values[f"gpu{v.first + reset}", "energy_joules", "-"] for v in vendors]
    soaker.until(lambda: all(joules in each for each in counters))


def test_values_stay_right_and_memory_descriptors_and_threads_stay_flat(tmp_path):
    vendors = Amd(tmp_path), Nvidia(tmp_path)
    proc_tree.add_reader(tmp_path)
    with Soaker(vendors[1].node.env) as soaker:
        soaker.await_states({})
        for turn in range(GPUS):
            make_trouble(soaker, vendors, turn)
        warm = soaker.samples + SAMPLES / 10
        soaker.until(lambda: soaker.samples > warm)
        heap, threads = soaker.heap + HEAP_SLACK, soaker.threads
        # A file is opened when it is first read, so a GPU's may not be open yet.
        files = soaker.open_files()
        files |= Counter(dict.fromkeys(files, GPUS))

        for turn in range(GPUS, (1 + CYCLES) * GPUS):
            make_trouble(soaker, vendors, turn)
            heap += STANDIN_BYTES
        soaker.until(lambda: soaker.samples > warm + SAMPLES)
        soaker.until(lambda: soaker.heap <= heap and soaker.threads <= threads)
        soaker.until(lambda: soaker.open_files() <= files)

    assert soaker.returncode == 0
    moving = {key: seen for key, seen in soaker.values.items() if len(seen) > 1}
    assert {metric for _, metric, _ in moving} == {"energy_joules"}, moving
    watts = [soaker.values[f"gpu{i}", "power_watts", "-"] for i in range(2 * GPUS)]
    assert watts == [{618}, {618}, {618}, {612.5}, {613.5}, {614.5}]
