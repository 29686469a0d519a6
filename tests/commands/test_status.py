import csv
import io
import re
from datetime import datetime, timezone

import pytest

from support.project import devices, gpugauge, gpugauge_json
from support.terminal import on_terminal

CROWDED = {"GPUGAUGE_SCENARIO": "gpus=8,vendors=amd,partitions=8,nics=16"}


def test_json_has_the_documented_shape():
    status = gpugauge_json("--simulate")
    gpu = status["devices"][0]

    assert (status["schema"], status["simulated"]) == (1, True)
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{3}Z", status["time"])
    assert (
        abs(
            datetime.strptime(status["time"], "%Y-%m-%dT%H:%M:%S.%f%z") - datetime.now(timezone.utc)
        ).total_seconds()
        < 60
    )
    assert " ".join(gpu) == "id kind vendor name uuid pci parent state metrics missing"
    assert (gpu["id"], gpu["kind"], gpu["parent"], gpu["state"]) == ("gpu0", "gpu", None, "ok")
    assert gpu["metrics"]["throttle_state"]["thermal"] == 0
    assert gpu["missing"]["fan_speed_rpm"] == "unsupported"
    assert not gpu["metrics"].keys() & gpu["missing"].keys()


def test_only_what_was_asked_for_is_shown():
    found = devices("--simulate", "-d", "1", "-d", "mlx5_0", "-m", "DCGM_FI_DEV_GPU_TEMP, 155")

    assert list(found) == ["gpu1", "mlx5_0"]
    assert list(found["gpu1"]["metrics"]) == ["power_watts", "temperature_celsius"]
    assert set(found["mlx5_0"]["missing"].values()) == {"unsupported"}


def test_all_adds_slow_metrics_and_attributes():
    quick, everything = devices("--simulate")["gpu0"], devices("--simulate", "--all")["gpu0"]

    assert "sm_active_ratio" in everything["metrics"].keys() - quick["metrics"].keys()
    assert everything["attributes"]["chip"] == "GH100"


def test_csv_has_a_row_for_each_device_and_no_zero_for_what_is_absent():
    output = gpugauge("--simulate", "--format", "csv").stdout
    rows = {row["device"]: row for row in csv.DictReader(io.StringIO(output))}

    assert list(rows) == list(devices("--simulate"))
    assert float(rows["gpu0"]["power_watts"]) > 0
    assert (rows["mlx5_0"]["power_watts"], rows["mlx5_0"]["simulated"]) == ("", "true")


@pytest.mark.parametrize(
    "arguments",
    [["status"], ["status", "--all"], ["status", "-mall"], ["metrics"], ["watch", "-n1"]],
)
def test_tables_fit_80_columns_and_say_that_they_are_simulated(arguments):
    lines = gpugauge(*arguments, "--simulate", env=CROWDED).stdout.splitlines()

    assert lines[0].startswith("Simulated")
    assert len(lines) > 64
    assert max(map(len, lines)) <= 80


def test_colour_is_for_terminals_without_no_color():
    assert "\x1b[" in on_terminal("--simulate")
    assert "\x1b[" not in on_terminal("--simulate", env={"NO_COLOR": "1"})
    assert "\x1b[" not in gpugauge("--simulate").stdout


@pytest.mark.parametrize(
    ("fault", "state"), [("lost", "lost"), ("asleep", "asleep"), ("hang", "timeout")]
)
def test_a_sick_gpu_is_marked_and_does_not_fail_the_command(fault, state):
    found = devices("--simulate", env={"GPUGAUGE_SCENARIO": f"{fault}=gpu1@0s-10s"})

    assert (found["gpu1"]["state"], found["gpu1"]["metrics"]) == (state, {})
    assert found["gpu1"]["missing"]["power_watts"] == state
    assert found["gpu2"]["metrics"]["power_watts"] > 0


def test_no_gpu_is_a_failure_and_never_a_simulation():
    result = gpugauge("--json", status=1)

    assert result.stdout == ""
    assert "no GPU found" in result.stderr
    assert "--simulate" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "powr_watts"], "did you mean 'power_watts'?"),
        (["-d", "mlx5-1"], "did you mean 'mlx5_1'?"),
        (["-d", "gpu9"], "no device 'gpu9'"),
        (["stauts"], "did you mean 'status'?"),
        (["--format", "xml"], "table, json or csv"),
        (["status", "gpu0"], "Too many arguments"),
        (["watch", "--interval", "fast"], "such as 100ms"),
        (["watch", "--interval", "nan"], "such as 100ms"),
        (["watch", "--duration", "-1s"], "such as 100ms"),
        (["watch", "--count", "0"], "from 1 on"),
    ],
)
def test_wrong_usage_names_its_cause(arguments, message):
    assert message in gpugauge("--simulate", *arguments, status=2).stderr


def test_a_missing_root_is_named(tmp_path):
    assert "absent as the root" in gpugauge("--root", tmp_path / "absent", status=1).stderr


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        gpugauge("--simulate", capture_output=False, stdout=full, status=1)
        gpugauge("watch", "--simulate", capture_output=False, stdout=full, status=1)
