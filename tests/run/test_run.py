"""What `run` measures and reports."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.project import BUILD, GPUGAUGE, gpugauge
from support.recording import FORMAT_1, edited
from support.run import TO_FILE, codes, run_script, saved_regions, wait_for


def scenario(settings):
    return {"GPUGAUGE_SCENARIO": settings}


def ids(region):
    return [device["id"] for device in region["devices"]]


def test_it_reports_time_energy_and_statistics():
    (run,), _ = run_script("sleep 1", env=scenario("gpus=2,vendors=amd,load=45"))
    watts = 135 + (750 - 135) / 2

    assert run["seconds"] >= 1
    assert run["energy"]["joules"] == pytest.approx(2 * watts * run["seconds"], rel=0.03)
    assert run["devices"][1]["energy"]["method"] == "counter"
    assert run["devices"][1]["metrics"]["power_watts"]["mean"] == pytest.approx(watts, rel=0.01)


def test_the_default_simulation_is_steady_and_labelled():
    result = gpugauge("run", "--require-steady", "sleep", 3, env=scenario(""))

    assert result.stdout == ""
    assert "Simulated" in result.stderr
    assert "sleep: steady" in result.stderr


def test_the_report_names_the_command_and_holds_none_of_its_arguments():
    gpugauge("run", *TO_FILE, "/bin/echo", "--json", "secret")

    assert saved_regions()[0]["name"] == "echo"
    assert "secret" not in Path("report.json").read_text()


def test_it_measures_the_visible_gpus_unless_told_otherwise():
    node = scenario("visible=2")

    assert ids(run_script("true", env=node)[0][0]) == ["gpu0", "gpu1"]
    assert ids(run_script("true", "-d", "3", env=node)[0][0]) == ["gpu3"]


def test_more_metrics_and_nics_join_the_report():
    (run,), _ = run_script("sleep 0.3", "-d", "all", "-m", "temperature_memory_celsius")

    assert ids(run) == ["gpu0", "mlx5_0", "mlx5_1"]
    assert run["devices"][0]["metrics"]["temperature_memory_celsius"]["mean"] > 30
    assert run["devices"][1]["metrics"]["rdma_transmit_bytes"]["1"]["increase"] > 0
    assert not run["energy"]["partial"]


def test_a_metric_that_no_device_gave_is_named():
    table = gpugauge("run", "-m", "fan_speed_rpm,link_up_state", "sleep", 0.3).stderr

    assert re.findall(r"(\w+) +no readings", table) == ["fan_speed_rpm"]


@pytest.mark.parametrize(
    ("fault", "code"),
    [("hot=gpu0", "thermal_throttled"), ("lost=gpu0", "device_lost")],
)
def test_require_steady_fails_a_disturbed_run(fault, code):
    env = scenario(f"gpus=1,{fault}")
    (run,), errors = run_script("sleep 1.2", "--require-steady", env=env, status=3)

    assert run["verdict"] == "disturbed"
    assert code in codes(run)
    assert "'sh' is disturbed: " in errors


def test_the_commands_failure_comes_before_the_verdict():
    run_script("exit 9", "--require-steady", env=scenario("hot=gpu0"), status=9)
    run_script("true", env=scenario("hot=gpu0"), status=0)


@pytest.mark.parametrize("env", [{"GPUGAUGE_SIMULATE": 0}, scenario("visible=0")])
def test_the_command_runs_with_nothing_to_measure(env):
    script = "gpugauge mark begin a; gpugauge mark end a; exit 7"
    (run, marked), errors = run_script(script, env=env, status=7)

    assert re.search("no GPU found|none of the GPUs", errors)
    assert (run["energy"], run["verdict"], marked["name"]) == (None, "inconclusive", "a")
    run_script("true", env=env, status=0)
    run_script("true", "--require-steady", env=env, status=3)


def test_a_hung_gpu_holds_up_neither_the_command_nor_the_report():
    (run,), _ = run_script("sleep 0.3; exit 5", env=scenario("hang=gpu0"), status=5)

    assert run["energy"]["partial"]
    assert [device["energy"] is None for device in run["devices"]] == [True, False, False, False]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["-d", "gpu7"], 2, "no device 'gpu7'"),
        (["-m", "power_wats"], 2, "did you mean 'power_watts'"),
        (["-o", "missing/report"], 1, "cannot write the report to missing/report"),
        (["-o", "same", "--record", "./same"], 2, "--output and --record need a file each"),
    ],
)
def test_bad_options_are_refused_before_the_command_runs(options, status, message):
    assert message in gpugauge("run", *options, "touch", "ran", status=status).stderr
    assert not list(Path().iterdir())


def test_it_needs_a_command():
    assert "give a command" in gpugauge("run", "--", status=2).stderr


def test_the_report_can_follow_the_commands_own_output():
    output = gpugauge("run", "--json", "-o", "-", "echo", "first").stdout

    assert json.loads(output.removeprefix("first\n"))["simulated"]


def test_so_it_does_in_a_file_that_they_share():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        gpugauge("run", "-o", "log", "echo", "first", capture_output=False, stdout=log)

    assert Path("log").read_text().startswith("earlier\nfirst\nSimulated")


@pytest.mark.parametrize(
    "options", [["-o", "%j.json"], ["-o", "nojob.json"], ["-o", "%j.json", "--overwrite"]]
)
def test_ranks_that_share_a_name_get_a_report_each(options):
    run = [GPUGAUGE, "run", "--json", *options, "sh", "-c", "echo; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    ranks = [subprocess.Popen([*run[:2], f"-d{i}", *run[2:]], **pipes) for i in ("0", "mlx5_0")]
    for rank in ranks:
        rank.stdout.readline()
    for rank in ranks:
        rank.communicate()

    reports = [json.loads(Path(name).read_text()) for name in ("nojob.json", "nojob-2.json")]
    assert sorted(ids(each["regions"][0]) for each in reports) == [["gpu0"], ["mlx5_0"]]


@pytest.mark.parametrize(
    ("options", "is_kept"),
    [(["-o", "%j"], True), (["-o", "nojob"], False), (["-o", "%j", "--overwrite"], False)],
)
def test_an_earlier_report_is_replaced_unless_its_name_is_a_pattern(options, is_kept):
    Path("nojob").write_text(earlier := "earlier\n" * 10000)
    gpugauge("run", "--json", *options, "true")

    assert (Path("nojob").read_text() == earlier) == is_kept
    assert json.loads(Path("nojob-2" if is_kept else "nojob").read_text())["simulated"]


def test_an_earlier_report_does_not_pass_for_that_of_a_killed_run():
    Path("report.json").write_text("earlier")
    with subprocess.Popen([GPUGAUGE, "run", *TO_FILE, "cat"], stdin=subprocess.PIPE) as run:
        wait_for(lambda: not Path("report.json").read_text())
        run.send_signal(signal.SIGKILL)


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_a_report_never_replaces_a_recording(options):
    path = edited(Path("a.db"))

    assert "holds readings" in gpugauge("run", "-o", path, *options, "true", status=1).stderr
    assert path.read_bytes() == FORMAT_1.read_bytes()


def test_a_command_that_cannot_run_leaves_the_files_as_they_were():
    run = ["run", *TO_FILE, "--record", "a.db", "--overwrite", "no-such-command"]
    gpugauge(*run, status=127)
    assert not list(Path().iterdir())

    edited(Path("a.db"))
    Path("report.json").write_text("earlier")
    gpugauge(*run, status=127)
    assert Path("a.db").read_bytes() == FORMAT_1.read_bytes()
    assert Path("report.json").read_text() == "earlier"


def test_a_report_that_cannot_be_saved_goes_to_standard_error():
    errors = gpugauge("run", "-o", "/dev/full", "true", status=1).stderr

    assert "No space left" in errors
    assert "true: inconclusive" in errors


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("region", r"\d\.\d\d s, \w+\n\d+ J \(\d+ to \d+\)\n"),
        ("repeats", r"[\d.]+ ms and [\d.]+ J an iteration"),
    ],
)
def test_examples_measure_regions(example, expected):
    assert re.match(expected, subprocess.check_output(BUILD / "examples" / example, text=True))


@pytest.mark.parametrize(("gpus", "is_in_doubt"), [(1, True), (2, False)])
def test_a_run_is_in_doubt_only_if_every_gpu_slept(gpus, is_in_doubt):
    env = {"GPUGAUGE_SCENARIO": f"gpus={gpus},vendors=amd,asleep=gpu0"}
    [run], _ = run_script("sleep 0.6", env=env)

    assert "device_asleep" in codes(run)
    assert ("all_asleep" in codes(run)) == is_in_doubt
