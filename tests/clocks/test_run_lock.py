"""`run --lock-clocks`, and what its report says."""

import csv
import json
import shlex
import sys

import pytest

from support import project
from support.clocks import AmdMachine, NvidiaMachine, wait_until


def run(machine, option, *command, **options):
    result = machine.gpugauge("run", option, "--json", "--", *command, **options)
    region = json.loads(result.stderr)["regions"][0]
    reasons = {r["code"]: r for r in region["reasons"] if r["code"].startswith("clock_lock")}
    return region["verdict"], reasons


def playing(machine, *phases):
    """A command under which gpu0 has each (MHz, utilization) for so many reads of its clock.

    It marks each phase as a region.
    """
    script = f"""
import subprocess, time
def reads(): return open({str(machine.node.log)!r}).read().count("gpu0 nvmlDeviceGetClockInfo 1")
def mark(edge): subprocess.run([{str(project.GPUGAUGE)!r}, "mark", edge, "phase"], check=True)
def await_reads(count):
    until = reads() + count
    while reads() < until: time.sleep(0.01)
for mhz, busy, count in {phases}:
    with open({str(machine.node.answers)!r}, "a") as answers:
        print("gpu0 nvmlDeviceGetUtilizationRates =", busy, 0, file=answers)
        print("gpu0 nvmlDeviceGetClockInfo 1 =", mhz, file=answers)
    await_reads(2)
    mark("begin"), await_reads(count - 2), mark("end")
"""
    mhz, busy, _ = phases[0]
    machine.node.change(
        0, {"nvmlDeviceGetClockInfo 1": mhz, "nvmlDeviceGetUtilizationRates": (busy, 0)}
    )
    return sys.executable, "-c", script


@pytest.mark.parametrize(
    ("option", "phases", "code", "text"),
    [
        ("=1410", [(1410, 99, 8)], "clock_locked", "1410 MHz (nvml); the clock stayed at 1410 MHz"),
        ("=1410MHz", [(345, 0, 8), (1410, 99, 8)], "clock_locked", "ran from 345 to 1410 MHz"),
        ("", [(1590, 99, 8)], "clock_locked", "the rated level (nvml); the clock stayed at 1590"),
        (
            "=1410",
            [(1410, 99, 8), (1200, 99, 8)],
            "clock_lock_failed",
            "from 1200 to 1410 MHz, off",
        ),
        ("=1410", [(1980, 0, 8)], "clock_lock_failed", "1980 MHz, off the lock for 100%"),
        ("", [(1590, 99, 12), (1200, 99, 8)], "clock_lock_failed", "from 1200 to 1590 MHz, off"),
    ],
)
def test_the_report_says_what_was_asked_and_what_the_clock_did(
    tmp_path, option, phases, code, text
):
    machine = NvidiaMachine(tmp_path)
    verdict, reasons = run(machine, f"--lock-clocks{option}", *playing(machine, *phases))
    assert list(reasons) == [code]
    assert text in reasons[code]["text"]
    assert reasons[code]["device"] == "gpu0"
    assert (verdict == "disturbed") == (code == "clock_lock_failed")
    assert machine.changes()[1:] == ["gpu0 reset"]


def test_the_command_runs_under_the_lock_and_keeps_its_status(tmp_path):
    machine = AmdMachine(tmp_path)
    level = machine.gpus[0].folder / machine.LEVEL
    script = f"cat {shlex.quote(str(level))}; exit 7"
    result = machine.gpugauge("run", "--lock-clocks=1635", "sh", "-c", script, status=7)
    assert result.stdout == "perf_determinism\n"
    assert "a ceiling of 1635 MHz" in result.stderr
    assert (machine.level(0), machine.journals()) == ("auto", [])
    machine.gpugauge("run", "--lock-clocks=1635", "no-such-command", status=127)
    assert (machine.level(0), machine.journals()) == ("auto", [])


def test_a_setting_that_is_changed_meanwhile_disturbs_the_run(tmp_path):
    machine = AmdMachine(tmp_path)
    (tmp_path / "auto").write_text("auto\n")
    meddle = ("cp", tmp_path / "auto", machine.gpus[0].folder / machine.LEVEL)
    verdict, reasons = run(machine, "--lock-clocks=1635", *meddle, env={"LD_PRELOAD": ""})
    assert verdict == "disturbed"
    assert "changed the clock setting of gpu0" in reasons["clock_lock_lost"]["text"]


@pytest.mark.parametrize("option", ["--lock-clocks=1410", "--lock-clocks"])
def test_a_marked_region_is_disturbed_if_the_clock_was_off_the_lock_during_it(tmp_path, option):
    machine = NvidiaMachine(tmp_path)
    command = playing(machine, (1410, 99, 30), (1200, 99, 8), (1410, 99, 8))
    recording = tmp_path / "run.db"
    live = machine.gpugauge("run", option, "--json", "--record", recording, "--", *command).stderr
    for report in (json.loads(live), project.gpugauge_json("report", recording)):
        codes = [[reason["code"] for reason in each["reasons"]] for each in report["regions"]]
        assert ["clock_lock_failed" in each for each in codes] == [True, False, True, False]
        assert report["regions"][2]["verdict"] == "disturbed"


def test_a_lost_lock_fails_require_steady_though_the_marked_regions_pass(tmp_path):
    machine = AmdMachine(tmp_path)
    level = machine.gpus[0].folder / machine.LEVEL
    script = '"$0" mark begin a; "$0" mark end a; echo auto > "$1"'
    words = ("--lock-clocks=1635", "--require-steady", "-o", tmp_path / "report")
    command = ("sh", "-c", script, project.GPUGAUGE, level)
    result = machine.gpugauge("run", *words, *command, env={"LD_PRELOAD": ""}, status=3)
    assert "'sh' is disturbed: the lock may have ended early" in result.stderr


def test_killing_run_ends_the_lock_though_the_command_lives(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.gpugauge("run", "--lock-clocks=1500", "sh", "-c", "kill -9 $PPID", status=-9)
    wait_until(lambda: not machine.journals())
    assert machine.changes()[0] == "gpu0 level perf_determinism"
    assert machine.level(0) == "auto"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--lock-clocks=fast", 2, "whole number of MHz"),
        ("--lock-clocks=0", 2, "whole number of MHz"),
        ("--lock-clocks=", 2, "whole number of MHz"),
        ("--lock-clocks=1.4GHz", 2, "whole number of MHz"),
        ("--lock-clocks 1500", 2, "--lock-clocks=1500"),
        ("--lock-clocks=1500", 2, "2 GPUs are visible"),
        ("--lock-clocks=1500 -d gpu9", 2, "gpu9"),
        ("--lock-clocks=9000 -d gpu0", 2, "500 to 2100 MHz"),
        ("--lock-clocks -d gpu0", 1, "give a frequency"),
    ],
)
def test_without_the_lock_the_command_does_not_run(tmp_path, words, status, message):
    machine = AmdMachine(tmp_path, gpus=2)
    result = machine.gpugauge("run", *words.split(), "--", "echo", "ran", status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert not any("level" in line for line in machine.changes())


def test_with_no_gpu_there_is_no_lock_and_no_state():
    assert project.gpugauge("run", "--lock-clocks", "echo", "ran", status=1).stdout == ""
    project.gpugauge("clocks", status=1)


def test_the_formats_of_clocks_agree(tmp_path):
    machine = AmdMachine(tmp_path)
    with machine.owner(None, 1500e6) as owner:
        table = " ".join(machine.gpugauge("clocks").stdout.split())
        (row,) = csv.DictReader(machine.gpugauge("clocks", "--format=csv").stdout.splitlines())
    assert "gpu0 locked" in table
    assert str(owner.pid) in table
    assert (row["mode"], row["lock"], row["pid"]) == ("locked", "held", str(owner.pid))
    assert float(row["core_hertz"]) == 1635e6
    for words in ("lock", "--force", "unlock unlock"):
        machine.gpugauge("clocks", *words.split(), status=2)
