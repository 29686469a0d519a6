"""The commands under a wall clock that jumps, and when they are stopped and continued."""

import json
import os
import signal
import subprocess
import time
from datetime import datetime

import pytest

from support import amd_tree, exporter, project, sweep
from support.clocks import AmdMachine, wait_until

JUMPING = {"env": {"FAULT_CLOCK": 1}, "executable": sweep.FAULTY / "gpugauge"}
POWER = "gpugauge_power_watts"


@pytest.fixture
def gpu():
    """Its energy has to come from its power, which is 212 W."""
    return amd_tree.AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu(amd_tree.RX6900XT)


def stop_for_a_while(pid):
    """For longer than a driver is given to answer."""
    os.kill(pid, signal.SIGSTOP)
    time.sleep(2)
    os.kill(pid, signal.SIGCONT)


def test_a_jumping_wall_clock_moves_no_row_of_a_watch(gpu):
    started = time.time()
    rows = project.gpugauge("watch", "--json", "--count=3", "--interval=50ms", **JUMPING).stdout
    times = [datetime.fromisoformat(json.loads(r)["time"]).timestamp() for r in rows.splitlines()]

    assert len(times) == 3
    assert started - 1 < times[0] <= times[1] <= times[2] < time.time() + 1


def test_a_jumping_wall_clock_changes_neither_a_run_nor_its_recording(gpu, tmp_path):
    started = time.monotonic()
    words = ("run", "--json", "--record", tmp_path / "run.db", "sleep", 0.3)
    live = json.loads(project.gpugauge(*words, **JUMPING).stderr)
    for report in (live, project.gpugauge_json("report", tmp_path / "run.db", **JUMPING)):
        (region,) = report["regions"]
        assert 0.3 <= region["seconds"] <= time.monotonic() - started
        assert region["energy"]["joules"] == pytest.approx(212 * region["seconds"], rel=0.01)


def test_a_jumping_wall_clock_makes_no_series_stale_and_adds_no_energy(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(project, "GPUGAUGE", JUMPING["executable"])
    started = time.monotonic()
    energy = "gpugauge_energy_consumed_joules_total"
    with exporter.Exporter(tmp_path, env=JUMPING["env"]) as server:
        page = server.scrape(lambda page: page.select(POWER) and (page.value(energy) or 0) > 50)
        assert page.value(energy) < 212 * (time.monotonic() - started)
        server.wait_for_health(200)


def test_a_run_that_is_stopped_and_continued_is_in_doubt_but_blames_no_gpu(gpu):
    command = [project.GPUGAUGE, "run", "--json", "sh", "-c", "sleep 0.2; echo; read line"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as run:
        run.stdout.readline()
        stop_for_a_while(run.pid)
        (region,) = json.loads(run.communicate(b"\n", timeout=60)[1])["regions"]

    assert "lost_samples" in [reason["code"] for reason in region["reasons"]]
    assert (run.returncode, region["verdict"]) == (0, "inconclusive")
    assert (
        region["energy"]["low_joules"] <= 212 * region["seconds"] <= region["energy"]["high_joules"]
    )


def test_an_exporter_that_is_stopped_and_continued_serves_fresh_values_again(gpu, tmp_path):
    with exporter.Exporter(tmp_path) as server:
        server.scrape_all_ok(POWER)
        stop_for_a_while(server.process.pid)
        gpu.set_metrics(average_socket_power=90)
        assert server.scrape(lambda page: page.value(POWER) == 90).states() == {"gpu0": "ok"}
        server.wait_for_health(200)


def test_a_lock_outlasts_a_stop_of_its_owner_and_its_guardian(tmp_path):
    machine = AmdMachine(tmp_path)
    with machine.owner(None, 1500e6) as owner:
        (guardian,) = machine.guardians()
        for number in (signal.SIGSTOP, signal.SIGCONT):
            for pid in (owner.pid, guardian):
                os.kill(pid, number)
            assert not machine.states()[0]["holder"]["stale"]
        assert (owner.ask("check"), machine.level(0)) == ("ok", "perf_determinism")
        os.kill(guardian, signal.SIGSTOP)
        owner.kill()
    os.kill(guardian, signal.SIGCONT)
    wait_until(lambda: machine.level(0) == "auto")
