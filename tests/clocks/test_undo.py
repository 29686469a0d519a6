"""However a lock's owner ends, the earlier state comes back."""

import os
import random
import signal
from contextlib import suppress

import pytest

from support.clocks import AmdMachine, NvidiaMachine, wait_until
from support.kill_trials import SIGNALS, make_rigs, run_kill_trials, start_and_wait_a_while


def test_the_state_is_back_after_each_of_200_kills(tmp_path):
    """Each trial checks the state. bench/bench_clocks.py holds the same ones to a second."""
    assert len(run_kill_trials(tmp_path, 200)) >= 50


def test_unlock_restores_after_each_of_60_kills_of_the_guardian_too(tmp_path):
    rigs, chance, restored = make_rigs(tmp_path), random.Random(6), 0
    for trial in range(60):
        machine, hertz, is_restored = rigs[trial % len(rigs)]
        with start_and_wait_a_while(machine, hertz, chance) as owner:
            with suppress(ProcessLookupError):
                os.kill(owner.pid, signal.SIGSTOP)
            machine.kill_guardians()
            owner.kill()
        machine.kill_guardians()
        restored += "restored" in machine.unlock()
        assert is_restored(), (trial, machine.changes()[-12:])
        assert machine.unlock() == ["nothing", "nothing"]
    assert restored >= 10


@pytest.mark.parametrize("step", ["level perf_*", "limits s 1 *", "limits c", "limits r"])
def test_the_journal_is_there_at_every_write(tmp_path, step):
    machine = AmdMachine(tmp_path)
    with machine.owner(None, 1500e6, env={"AMDGPU_STANDIN_DIE": f"* {step}"}):
        pass
    machine.kill_guardians()
    assert machine.level(0) == ("manual" if step == "limits r" else "perf_determinism")
    assert machine.unlock() == ["restored"]
    assert (machine.level(0), machine.journals()) == ("auto", [])


def test_a_stale_lock_is_shown_until_it_is_undone(tmp_path):
    machine = AmdMachine(tmp_path, gpus=2)
    pid = machine.leave_stale("gpu1", 1500e6)
    assert [bool(s["holder"] and s["holder"]["stale"]) for s in machine.states()] == [False, True]
    table = machine.gpugauge("clocks").stdout
    assert "stale" in table
    assert "gpugauge clocks unlock" in table
    health = machine.gpugauge("health", "--format", "csv").stdout
    assert f"gpu1,warning,clock_lock_stale,process {pid} " in health
    assert machine.unlock() == ["nothing", "restored"]
    assert machine.level(1) == "auto"
    assert "clock_lock_stale" not in machine.gpugauge("health", "--json").stdout


def test_the_next_lock_goes_back_to_the_state_before_a_stale_one(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.leave_stale(None, 1500e6)
    machine.cycle(None, 1700e6)
    assert (machine.level(0), machine.journals()) == ("auto", [])


@pytest.mark.parametrize("number", SIGNALS)
def test_an_owner_whose_guardian_is_signalled_hears_of_it_and_restores(tmp_path, number):
    machine = AmdMachine(tmp_path)
    with machine.owner(None, 1500e6) as owner:
        assert owner.ask("check") == "ok"
        os.kill(machine.states()[0]["holder"]["guardian_pid"], number)
        wait_until(lambda: not machine.guardians())
        assert machine.level(0) == ("perf_determinism" if number == signal.SIGKILL else "auto")
        assert owner.ask("check") == "lost"
        assert owner.ask("release") == "ok"
    assert (machine.level(0), machine.journals()) == ("auto", [])


def test_a_forked_child_does_not_release_the_lock(tmp_path):
    machine = AmdMachine(tmp_path)
    with machine.owner(None, 1500e6) as owner:
        assert owner.ask("children") == "none"
        assert (owner.ask("fork and release"), owner.listen()) == ("forked", "ok")
        assert (owner.ask("check"), machine.level(0)) == ("ok", "perf_determinism")


def test_a_forked_child_does_not_keep_the_lock(tmp_path):
    machine = AmdMachine(tmp_path)
    with machine.owner(None, 1500e6) as owner:
        assert owner.ask("fork and stay") == "forked"
        owner.kill()
        wait_until(lambda: machine.level(0) == "auto")
        owner.wait()
        os.killpg(owner.pid, 0)  # The child is still there.


def test_exec_ends_the_lock(tmp_path):
    machine = AmdMachine(tmp_path)
    with machine.owner(None, 1500e6) as owner:
        owner.tell("exec")
        wait_until(lambda: machine.level(0) == "auto")


def test_a_hung_gpu_keeps_no_other_locked_and_is_undone_in_the_end(tmp_path):
    machine = NvidiaMachine(tmp_path, gpus=2)
    with machine.owner("gpus") as owner:
        machine.node.say("gpu1 nvmlDeviceResetGpuLockedClocks ! hang")
        assert owner.ask("release") == "timeout"
        assert "gpu1" in owner.message
    wait_until(lambda: len(machine.journals()) == 1)
    assert "gpu0 reset" in machine.changes()
    machine.node.say("gpu1 * ! none")
    wait_until(lambda: not machine.journals())


def test_a_release_that_fails_leaves_a_stale_lock(tmp_path):
    machine = NvidiaMachine(tmp_path)
    with machine.owner(None) as owner:
        machine.node.say("gpu0 nvmlDeviceResetGpuLockedClocks ! error 999")
        assert owner.ask("release") == "invalid"
        assert "gpugauge clocks unlock" in owner.message
    assert machine.unlock(status=1) == ["failed"]
    machine.node.say("gpu0 * ! none")
    assert machine.unlock() == ["restored"]
