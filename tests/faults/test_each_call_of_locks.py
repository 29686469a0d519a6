"""Whichever call of a lock's owner or guardian fails, no GPU is left locked, and none is taken from
its holder or a neighbour."""

import json
import shutil
import tempfile
from contextlib import contextmanager
from functools import partial

import pytest

from support import amd_tree, nvml, proc_tree, sweep
from support.clocks import (
    ALICE,
    AmdMachine,
    NvidiaMachine,
    sanitizer_reports,  # noqa: F401
    wait_until,
)

OWNER = sweep.FAULTY / "lock_owner"
TURBO = (4, 2)  # As NvPerf has it.


class Nvml(NvidiaMachine):
    hertz = 1410e6

    def __init__(self, folder):
        super().__init__(folder, gpus=2)

    def state(self, gpu):
        calls = [change.split()[1] for change in self.changes() if change.startswith(f"gpu{gpu}")]
        return calls[-1:] == ["lock"]


class NvPerf(NvidiaMachine):
    """For a user without root, on GPUs of which one is locked already."""

    hertz = 0

    def __init__(self, folder):
        super().__init__(folder, gpus=2)
        self.set_nvperf(1, *TURBO)
        self.deny_nvml()

    state = NvidiaMachine.get_nvperf


class Amd(AmdMachine):
    earlier = "auto"  # The level of gpu1.

    def level(self, index):
        """A write that fails leaves a plain file empty, but the kernel's as it was."""
        written = [c.split()[2] for c in self.changes() if c.startswith(f"gpu{index} level")]
        return super().level(index) or [("auto", self.earlier)[index], *written][-1]


class Instinct(Amd):
    hertz, earlier = 1500e6, "manual"

    def __init__(self, folder):
        super().__init__(folder, gpus=2, model=amd_tree.MI300X)
        self.set_level(1, self.earlier, 800, 1900)

    def state(self, gpu):
        limits = {"0": "800", "1": "1900"}
        for words in map(str.split, self.changes()):
            if words[:3] == [f"gpu{gpu}", "limits", "s"]:
                limits[words[3]] = words[4]
        return self.level(gpu), self.level(gpu) != "auto" and limits


class Radeon(Amd):
    hertz, earlier = 0, "high"

    def __init__(self, folder):
        super().__init__(folder, gpus=2, model=amd_tree.RX6900XT)
        self.set_level(1, self.earlier)

    state = Amd.level


def states(machine):
    return [machine.state(gpu) for gpu in (0, 1)]


def command(machine, env, *words):
    """A failure has to say why."""
    program = sweep.FAULTY / "gpugauge"
    result = machine.gpugauge(*words, env=env, executable=program, status=None)
    assert result.returncode == 0 or (
        result.returncode in (1, 126) and "gpugauge: " in result.stderr
    ), result
    return result


@contextmanager
def faulty_owner(machine, env):
    with machine.owner("gpus", machine.hertz, env=env, program=OWNER) as owner:
        assert owner.status == "ok" or owner.message
        yield owner
    assert owner.returncode in (0, 1), f"the owner ended with {owner.returncode}"


def locks_and_releases(machine, env):
    before = states(machine)
    with faulty_owner(machine, env) as owner:
        if owner.status == "ok":
            assert all(map(lambda a, b: a != b, states(machine), before)), "it is not locked"
            owner.ask("check")
            assert owner.ask("release") != "ok" or states(machine) == before, "it is not released"
    wait_until(lambda: not machine.guardians())
    assert states(machine) == before, f"it is left at {states(machine)}: {owner.message}"
    assert not any(state["holder"] for state in machine.states()), "a lock is still shown"


def runs_under_a_lock(machine, env):
    before = states(machine)
    level = machine.gpus[0].folder / machine.LEVEL
    result = command(machine, env, "run", "--lock-clocks=1500", "-d", "gpus", "cat", level)
    assert result.stdout == "perf_determinism\n" or (result.returncode and not result.stdout)
    wait_until(lambda: not machine.guardians())
    assert states(machine) == before, f"it is left at {states(machine)}: {result.stderr}"


def locks_over_a_stale_lock(machine, env):
    before = states(machine)
    machine.leave_stale("gpus", machine.hertz)
    with faulty_owner(machine, env):
        pass
    wait_until(lambda: not machine.guardians())
    machine.unlock()
    assert states(machine) == before, f"it is left at {states(machine)}"


def unlocks_a_stale_lock(machine, env):
    before = states(machine)
    machine.leave_stale("gpus", machine.hertz)
    if command(machine, env, "clocks", "unlock").returncode:
        machine.unlock()
    assert states(machine) == before, f"it is left at {states(machine)}"


def shows_a_stale_lock(machine, env):
    machine.leave_stale("gpus", machine.hertz)
    truth = {state["pci"]: state for state in machine.states()}
    result = command(machine, env, "clocks", "--json")
    for state in [] if result.returncode else json.loads(result.stdout)["devices"]:
        assert (state["holder"] or {}).get("stale"), "the lock is not shown"
        for key in ("mode", "locked_hertz", "lowest_hertz", "highest_hertz"):
            assert state[key] in (truth[state["pci"]][key], None, "unknown"), (key, state[key])


@contextmanager
def held(machine):
    with machine.owner("gpus", machine.hertz):
        before = machine.changes(), machine.journals()
        yield
        assert machine.changes() == before[0], "the holder's clocks were changed"
        assert set(machine.journals()) >= set(before[1]), "the holder's journal is gone"


def locks_what_is_held(machine, env):
    with held(machine), faulty_owner(machine, env) as owner:
        assert owner.status != "ok", "there are two holders"


def forces_what_is_held(machine, env):
    with held(machine):
        assert command(machine, env, "clocks", "unlock", "--force", "-d", "gpu1").returncode


def locks_under_a_neighbour(machine, env):
    proc_tree.add_process(machine.root, 700, uid=ALICE)
    if isinstance(machine, AmdMachine):
        machine.tree.add_process(700, {machine.gpus[1]: 1 << 30})
    else:
        busy = nvml.processes((700, 1 << 30))
        machine.node.change(1, {"nvmlDeviceGetComputeRunningProcesses_v3": busy})
    with machine.owner("gpu1", machine.hertz, env=env, program=OWNER) as owner:
        assert owner.status != "ok", "the neighbour's clocks were changed"


def attempt(folder, kind, story, env):
    machine = kind(tempfile.mkdtemp(dir=folder))
    try:
        story(machine, env)
    except AssertionError as error:
        return [str(error).splitlines()[0]]
    finally:
        machine.kill_guardians()
        shutil.rmtree(machine.folder)
    return []


def opens_a_context(machine, env):
    with machine.owner("none", env=env, program=OWNER):
        pass
    command(machine, env, "status", "-d", "gpu0", "-m", "power_watts")


@pytest.mark.parametrize(
    ("kind", "story"),
    [
        *((kind, locks_and_releases) for kind in (Nvml, NvPerf, Instinct, Radeon)),
        *((kind, unlocks_a_stale_lock) for kind in (Nvml, NvPerf, Instinct)),
        *((kind, shows_a_stale_lock) for kind in (NvPerf, Instinct)),
        *((kind, locks_under_a_neighbour) for kind in (Nvml, Instinct)),
        (Instinct, runs_under_a_lock),
        (Nvml, locks_over_a_stale_lock),
        (Nvml, locks_what_is_held),
        (Nvml, forces_what_is_held),
    ],
)
def test_no_failed_call_leaves_a_lock_behind_or_reaches_anothers(tmp_path, kind, story):
    known = sweep.take_census(partial(attempt, tmp_path, kind, opens_a_context))
    sweep.sweep(partial(attempt, tmp_path, kind, story), 4, known)
