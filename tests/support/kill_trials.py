"""Owners of clock locks that are killed at random moments."""

import os
import random
import signal
import time

from support import project
from support.clocks import AmdMachine, NvidiaMachine, wait_until

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def is_locked_by_nvml(machine):
    last = dict(change.split()[:2] for change in machine.changes() if "nvperf" not in change)
    return "lock" in last.values()


def make_rigs(folder):
    """Machines of two GPUs: each with a frequency, and a test of whether it is as it was."""
    amd, nvml = AmdMachine(folder / "amd", 2), NvidiaMachine(folder / "nvml", 2, nvperf=False)
    nvperf = NvidiaMachine(folder / "nvperf", 2)
    amd.set_level(1, "manual", 800, 1900)
    nvperf.set_nvperf(1, 4, 2)
    for machine in (nvml, nvperf):
        machine.node.say("gpu1 nvmlDeviceSetGpuLockedClocks ! lag 3")
    nvperf.deny_nvml()

    def amd_is_restored():
        last = [line for line in amd.changes() if line.startswith("gpu1")][-3:]
        limits = [[], ["gpu1 limits s 0 800", "gpu1 limits s 1 1900", "gpu1 limits c"]]
        return (amd.level(0), amd.level(1)) == ("auto", "manual") and last in limits

    return [
        (amd, 1500e6, amd_is_restored),
        (nvml, 1410e6, lambda: not is_locked_by_nvml(nvml)),
        (nvperf, 0, lambda: (nvperf.get_nvperf(0), nvperf.get_nvperf(1)) == ((5, 0), (4, 2))),
    ]


def start_and_wait_a_while(machine, hertz, chance):
    """To any moment from before the lock, through the changes, to its release."""
    owner = machine.owner("gpus", hertz, wait=False)
    moment = chance.choice(("starting", "changing", "changing", "held", "releasing"))
    if moment == "changing":
        wait_until(machine.journals)
    elif moment != "starting":
        assert owner.listen() == "ok", owner.message
    if moment == "releasing":
        owner.tell("release")
    time.sleep(chance.uniform(0, 0.008))
    return owner


def run_kill_trials(folder, count):
    """The seconds from each kill until no guardian was left, for the kills that met a journal."""
    project.let_children_heed_signals()
    rigs, chance, seconds = make_rigs(folder), random.Random(5), []
    for trial in range(count):
        machine, hertz, is_restored = rigs[trial % len(rigs)]
        with start_and_wait_a_while(machine, hertz, chance) as owner:
            had_journal = bool(machine.journals())
            chance.choice((os.kill, os.killpg))(owner.pid, SIGNALS[trial % len(SIGNALS)])
            killed = time.monotonic()
            owner.wait(60)  # With its input still open, so that it cannot release the lock.
            wait_until(lambda machine=machine: not machine.guardians())
            if had_journal:
                seconds.append(time.monotonic() - killed)
        assert is_restored(), (trial, machine.changes()[-12:])
        assert machine.journals() == [], trial
    return seconds
