"""The exact calls on NVML and NvPerf."""

import pytest

from support import nvml, project
from support.clocks import RATED, NvidiaMachine

# NvPerf's status and level, the mode that they are, and the setting that brings them back.
STATES = [
    (0, 0, "unknown", 1),
    (1, 0, "locked_rated", 2),
    (2, 0, "boost_enabled", 1),
    (3, 0, "boost_disabled", 1),
    (4, 1, "locked_rated", 2),
    (4, 2, "locked", 3),
    (5, 0, "unlocked", 1),
    (99, 0, "unknown", 1),
]


@pytest.mark.parametrize(("status", "level", "mode", "setting"), STATES)
def test_each_state_is_read_and_comes_back_after_either_lock(
    tmp_path, status, level, mode, setting
):
    machine = NvidiaMachine(tmp_path, gpus=2)
    machine.set_nvperf(0, status, level)
    assert [state["mode"] for state in machine.states()] == [mode, "unlocked"]
    assert machine.changes() == []

    relock = [f"gpu0 nvperf {setting}"] if setting > 1 else []
    assert machine.cycle("gpu0") == ([f"gpu0 lock {RATED}"], ["gpu0 reset", *relock])
    assert machine.cycle("gpu0", 1410e6) == (["gpu0 lock 1410 1410"], ["gpu0 reset", *relock])

    machine.deny_nvml()
    locking = [f"gpu0 lock {RATED}", "gpu0 nvperf 2"]
    assert machine.cycle("gpu0") == (locking, [f"gpu0 nvperf {setting}"])
    assert machine.journals() == []


def test_the_state_has_the_clocks_and_their_steps(tmp_path):
    (state,) = NvidiaMachine(tmp_path).states()
    assert state["supported_hertz"] == [mhz * 10**6 for mhz in range(345, 1981, 15)]
    assert (state["lowest_hertz"], state["highest_hertz"]) == (345e6, 1980e6)
    assert (state["core_max_hertz"], state["memory_hertz"]) == (1980e6, 2619e6)
    assert state["holder"] is None


def test_without_nvperf_the_mode_is_unknown_but_the_holder_is_not(tmp_path):
    machine = NvidiaMachine(tmp_path, nvperf=False)
    with machine.owner(None, 1410e6) as owner:
        (state,) = machine.states()
    assert (state["mode"], state["status"]) == ("unknown", "unsupported")
    assert "NVML cannot read a lock back" in state["detail"]
    holder = state["holder"]
    assert (holder["pid"], holder["stale"], holder["hertz"]) == (owner.pid, False, 1410e6)
    assert machine.changes() == ["gpu0 lock 1410 1410", "gpu0 reset"]


def test_a_failed_read_is_unknown_whatever_it_left_behind(tmp_path):
    machine = NvidiaMachine(tmp_path)
    machine.set_nvperf(0, 4, 1, get_result=17)
    assert [(state["mode"], state["status"]) for state in machine.states()] == [
        ("unknown", "permission")
    ]


def test_a_lock_that_could_not_be_put_back_is_not_replaced(tmp_path):
    machine = NvidiaMachine(tmp_path)
    machine.set_nvperf(0, 4, 0)
    assert "cannot be read and put back" in machine.refusal("gpu0")
    assert machine.changes() == []


def test_reading_wakes_no_gpu_and_locking_may(tmp_path):
    machine = NvidiaMachine(tmp_path, gpus=2)
    machine.node.set_power_state(1, "suspended")
    assert [state["status"] for state in machine.states()] == ["asleep", "asleep"]
    assert machine.node.calls(subject="gpu1") == machine.node.calls("NVPW_CUDA_LoadDriver") == []
    assert machine.cycle("gpu1") == ([f"gpu1 lock {RATED}"], ["gpu1 reset"])


@pytest.mark.parametrize(
    ("hertz", "words"),
    [
        (2500e6, "345 to 1980 MHz"),
        (100e6, "345 to 1980 MHz"),
        (1400e6, "the nearest are 1395 and 1410"),
        (1410, "given in hertz"),
        (1410.5e6, "whole number"),
        (-1, "whole number"),
        ("nan", "whole number"),
        ("inf", "whole number"),
    ],
)
def test_a_frequency_that_it_lacks_changes_nothing(tmp_path, hertz, words):
    machine = NvidiaMachine(tmp_path)
    refusal = machine.refusal("gpu0", hertz)
    assert refusal.startswith("argument")
    assert words in refusal
    assert machine.changes() == machine.journals() == []


def test_missing_privilege_gives_the_remedy(tmp_path):
    machine = NvidiaMachine(tmp_path)
    machine.deny_nvml()
    assert "run as root, or give no frequency" in machine.refusal("gpu0", 1410e6)
    machine.set_nvperf(0, set_result=17)
    assert machine.refusal("gpu0").startswith("permission")
    del machine.env["GPUGAUGE_NVPERF_LIBRARY"]
    refusal = machine.refusal("gpu0")
    assert refusal.startswith("permission")
    assert "CUDA toolkit" in refusal
    assert "gpu0 reset" not in machine.changes()
    assert (machine.get_nvperf(0), machine.journals()) == ((5, 0), [])


def test_a_lock_on_several_gpus_is_all_or_nothing(tmp_path):
    machine = NvidiaMachine(tmp_path, gpus=3)
    machine.deny_nvml("gpu2")
    assert "gpu2" in machine.refusal("gpus", 1410e6)
    locks = [f"gpu{i} lock 1410 1410" for i in range(3)]
    assert machine.changes()[:3] == locks
    assert sorted(machine.changes()[3:]) == ["gpu0 reset", "gpu1 reset"]
    assert machine.journals() == []


def test_force_clears_both_kinds_of_lock_without_a_journal(tmp_path):
    machine = NvidiaMachine(tmp_path, gpus=2)
    machine.set_nvperf(1, 4, 2)
    assert machine.unlock() == ["nothing", "nothing"]
    assert "name the devices" in machine.gpugauge("clocks", "unlock", "--force", status=2).stderr
    assert machine.changes() == []
    assert machine.unlock("--force", "-d", "gpu1") == ["reset"]
    assert machine.changes() == ["gpu1 nvperf 1", "gpu1 reset"]
    machine.deny_nvml()
    assert machine.unlock("--force", "-d", "gpu1") == ["partly_reset"]
    del machine.env["GPUGAUGE_NVPERF_LIBRARY"]
    assert machine.unlock("--force", "-d", "gpu1", status=1) == ["failed"]


def test_iluvatar_is_unsupported_and_the_command_does_not_run(tmp_path):
    node = nvml.Node(tmp_path, [nvml.mr_v100()], library="ixml")
    (state,) = project.gpugauge_json("clocks", env=node.env)["devices"]
    assert (state["mode"], state["status"], state["core_hertz"]) == ("unknown", "unsupported", 15e8)
    result = project.gpugauge("run", "--lock-clocks", "echo", "ran", env=node.env, status=1)
    assert "unsupported" in result.stderr
    assert result.stdout == ""
    assert not any("Locked" in call.function for call in node.calls())
