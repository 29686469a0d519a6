"""What `report` prints, and its options."""

import csv
import json
import subprocess
import sys

import pytest

from support import nvml, project
from support.smi_log import HEADER, report, rows, text

TABLE = [HEADER, *rows()]


def test_the_table_has_the_verdict_the_energy_and_each_gpu(tmp_path):
    assert report(tmp_path, TABLE).stdout == (
        "log.csv: steady\n"
        "  time    10.0 s\n"
        "  energy  4018 J (3576 to 4460)\n"
        "          of the GPUs alone, from their power readings\n"
        "  power   402 W on average\n"
        "\n"
        "GPU   NAME            ENERGY  +/-  POWER   PEAK     CLOCK  BUSY  TEMP    MEMORY\n"
        "gpu0  RTX 2080 SUPER  1508 J  11%  150 W  200 W  1905 MHz  100%  61 C  1.21 GiB\n"
        "gpu1  RTX 2080 SUPER  2510 J  11%  250 W  300 W  1905 MHz  100%  61 C  1.21 GiB\n"
    )


def test_eight_troubled_gpus_fit_one_screen_and_a_long_run_is_in_kilowatt_hours(tmp_path):
    log = text([HEADER, *rows(300, gpus=8)]).replace("Not Active", "Active")
    lines = report(tmp_path, log).stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "kWh" in lines[2]
    assert lines[-2:] == [
        "disturbed     gpu0: slowed by heat for 100% of the run (similar on 7 more GPUs)",
        "              improve its cooling, or lock the clocks lower",
    ]


def test_names_stay_text_in_every_format(tmp_path):
    path = tmp_path / "=1+1\x1b[2J.csv"
    path.write_bytes(text(TABLE).encode().replace(b"GeForce", b"\x1b]0;\xff\x07"))
    assert "\x1b" not in project.gpugauge("report", path).stdout
    assert project.gpugauge_json("report", path)["regions"][0]["name"] == path.name
    assert "\n'=1+1" in project.gpugauge("report", path, "--format", "csv").stdout


def test_from_and_to_choose_a_window(tmp_path):
    for window, seconds, joules in [
        (["--from", "0", "--to", "4"], 4, 401),
        (["--from", "6"], 4.001, 801),
        (["--from", "4000ms", "--to", "6"], 2, 305),
    ]:
        [whole] = json.loads(report(tmp_path, TABLE, "--json", *window).stdout)["regions"]
        assert whole["seconds"] == seconds
        assert whole["devices"][0]["energy"]["joules"] == pytest.approx(joules, rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--from", "11"], 2, "--from 11 is outside the readings, which span 10.001 s"),
        (["--from", "-1"], 2, "--from takes a time"),
        (["--from", "3", "--to", "3"], 2, "--from must be before --to"),
        (["-d", "gpu5"], 2, "no device 'gpu5'"),
        (["-m", "sm_active_ratio"], 2, "no metric 'sm_active_ratio'"),
    ],
)
def test_what_is_not_in_the_log_is_an_error(tmp_path, arguments, status, message):
    result = report(tmp_path, TABLE, *arguments, status=status)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("start", ["0", "6"])
@pytest.mark.parametrize("end", ["10.5", "1h"])
def test_a_window_ends_with_the_log_at_the_latest(tmp_path, start, end):
    options = ("--json", "--from", start)
    late = report(tmp_path, TABLE, *options, "--to", end)

    assert late.stdout == report(tmp_path, TABLE, *options).stdout


def test_a_window_too_short_for_the_sensor_is_inconclusive_and_wide(tmp_path):
    output = report(tmp_path, TABLE, "--from", "2.01", "--to", "2.02", "--json").stdout
    [whole] = json.loads(output)["regions"]
    energy, metrics = whole["devices"][0]["energy"], whole["devices"][0]["metrics"]
    assert (whole["verdict"], whole["reasons"][0]["code"]) == ("inconclusive", "too_short")
    assert energy["joules"] == pytest.approx(1.0025)
    assert energy["high_joules"] > 5 * energy["joules"]
    assert metrics["temperature_celsius"]["samples"] == 0
    assert metrics["temperature_celsius"]["age_seconds"] == pytest.approx(0.01)


def test_devices_and_metrics_can_be_chosen(tmp_path):
    output = report(tmp_path, TABLE, "-d", "1", "-m", "clock_*").stdout
    assert "gpu0" not in output
    assert output.splitlines()[-1].split() == ["gpu1", "clock_core_hertz", *["1905", "MHz"] * 3]


def test_a_gpu_in_several_logs_counts_once(tmp_path):
    def log(name, table, node):
        (tmp_path / name).write_text(
            text([[*HEADER, "uuid"], *([*row, f"GPU-{node}{row[1]}"] for row in table)])
        )
        return tmp_path / name

    files = [log("late", TABLE[81:], "a"), log("early", TABLE[1:121], "a"), log("b", rows(), "b")]
    [whole] = project.gpugauge_json("report", *files)["regions"]
    assert sorted(device["uuid"] for device in whole["devices"]) == [
        f"GPU-{name}" for name in ("a0", "a1", "b0", "b1")
    ]
    assert whole["energy"]["joules"] == pytest.approx(2 * 4007.5, rel=0.005)
    assert "b:gpu1" in project.gpugauge("report", *files).stdout


@pytest.mark.plain_build
def test_energy_is_close_to_an_external_meters(captures):
    if not project.CHECKERS:
        pytest.skip("GPUGAUGE_CHECKERS does not name the folder of meter-score")
    command = [sys.executable, project.CHECKERS / "meter-score", project.GPUGAUGE]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_healthy_real_runs_are_steady(captures):
    models = {"step-a100": "A100", "step-rtx3090": "RTX 3090", "step-k40m": "K40m"}
    for trace, model in {**models, "square-a100": "A100", "square-rtx3090": "RTX 3090"}.items():
        log = captures / "nvidia/power-traces" / trace / "gpudata.csv"
        [whole] = project.gpugauge_json("report", log, "--model", model)["regions"]
        assert whole["verdict"] == "steady", whole["reasons"]


def test_a_runs_csv_has_a_row_for_each_device(tmp_path):
    output = tmp_path / "report.csv"
    project.gpugauge("run", "--simulate", "-d", "0,1", "--format=csv", "--output", output, "true")
    table = list(csv.DictReader(output.read_text().splitlines()))
    assert [(row["device"], row["simulated"]) for row in table] == [
        ("gpu0", "true"),
        ("gpu1", "true"),
    ]
    for row in table:
        assert float(row["low_joules"]) < float(row["joules"]) < float(row["high_joules"])
        assert float(row["memory_used_bytes_max"]) > 0


def test_csv_has_the_minimum_too_and_the_metrics_that_are_asked_for(tmp_path):
    output = report(tmp_path, [HEADER, *rows()], "--format=csv", "-m", "throttle_state").stdout
    first, _ = csv.DictReader(output.splitlines())
    assert (first["power_watts_min"], first["power_watts_max"]) == ("100.25", "200.25")
    assert first["throttle_state.thermal_software_mean"] == "0"


def test_a_mig_instance_goes_by_its_profile(tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100_with_mig()])
    assert "gpu0.2  MIG 1g.10gb" in project.gpugauge("run", "true", env=node.env).stderr


def test_marked_regions_of_one_name_get_a_summary(tmp_path):
    mark = f"{project.GPUGAUGE} mark"
    script = f"for i in 1 2 3; do {mark} begin step; sleep 0.05; {mark} end step; done"
    output = tmp_path / "report.json"
    command = ["--simulate", "-d", "0", "--", "sh", "-c", script]
    project.gpugauge("run", "--json", "--output", output, *command)
    document = json.loads(output.read_text())
    [summary] = document["summaries"]
    seconds = [region["seconds"] for region in document["regions"][1:]]
    assert (summary["name"], summary["repeats"]) == ("step", 3)
    assert summary["seconds"]["mean"] == pytest.approx(sum(seconds) / 3)
    lines = project.gpugauge("run", *command).stderr.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("step ")] == ["3"]
    assert max(map(len, lines)) <= 80
