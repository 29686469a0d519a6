"""`report` on recordings: one of the first format, windows, several files, and CSV."""

import csv
import io
import json
import os
import subprocess
import time

import pytest

from support.project import GPUGAUGE, gpugauge, gpugauge_json
from support.recording import (
    FORMAT_1,
    column,
    edited,
    from_fixed_sql,
    long_recording,
    query,
    start,
    values,
)

LOG = "timestamp, index, power.draw [W]\n2027/01/02 12:00:00.000, 0, 100.00 W\n"
OTHER_NODE = "UPDATE recording SET host = 'node2'; UPDATE devices SET uuid = uuid || 'b';"


def regions(*arguments):
    return gpugauge_json("report", *arguments)["regions"]


def codes(region):
    return {(reason["code"], reason["device"]) for reason in region["reasons"]}


def samples(*arguments):
    return list(csv.DictReader(io.StringIO(gpugauge("report", "--format=csv", *arguments).stdout)))


def test_format_1_is_read_for_ever():
    report = gpugauge_json("report", FORMAT_1)
    whole, train = report["regions"][0], report["regions"][1]
    gpus = {device["id"]: device for device in whole["devices"]}

    assert report["simulated"] is True
    assert [region["name"] for region in report["regions"]] == ["sh", "train", "step", "step"]
    assert [device["host"] for device in whole["devices"]] == ["node1"] * 5
    assert whole["seconds"] == pytest.approx(2.0483, abs=1e-4)
    assert train["seconds"] == pytest.approx(1.5325, abs=1e-4)
    assert gpus["gpu0"]["energy"]["joules"] == pytest.approx(1233, rel=0.02)
    assert gpus["gpu2"]["metrics"]["power_watts"]["max"] == 680
    assert gpus["mlx5_0"]["metrics"]["rdma_transmit_bytes"]["1"]["rate"] == pytest.approx(
        17.96e9, rel=0.02
    )
    assert whole["verdict"] == "disturbed"
    assert {("thermal_throttled", "gpu1"), ("xid", "gpu0"), ("device_lost", "gpu3")} <= codes(whole)


def test_the_views_of_format_1_agree_with_the_reader():
    exported = [
        (row["device"], row["metric"], row["instance"], row["value"], row["status"])
        for row in samples(FORMAT_1)
    ]
    viewed = [
        (device, metric, instance or "", "" if value is None else f"{value:.15g}", status)
        for device, metric, instance, value, status in query(
            FORMAT_1, "SELECT device, metric, instance, value, status FROM readings"
        )
    ]

    assert len(exported) > 5000
    assert sorted(exported) == sorted(viewed)


def test_what_a_later_release_adds_is_passed_over(tmp_path):
    path = edited(
        tmp_path / "later.db",
        "UPDATE series SET metric = 'flux_webers' WHERE metric = 'temperature_celsius';"
        "ALTER TABLE devices ADD COLUMN color; CREATE TABLE news (text);",
    )
    expected = regions(FORMAT_1)[0]["devices"]
    for device in expected:
        device["metrics"].pop("temperature_celsius", None)

    assert regions(path)[0]["devices"] == expected


def test_a_machine_whose_clock_was_never_set_has_the_same_report(tmp_path):
    in_1970 = from_fixed_sql(tmp_path / "a.db", "UPDATE recording SET unix_offset_ns = -999.9e9")

    assert regions(in_1970) == regions(from_fixed_sql(tmp_path / "b.db"))


def test_a_long_recording_has_the_true_energy(tmp_path):
    joules = long_recording(path := tmp_path / "long.db", gpus=2, seconds=1800)
    (whole,) = regions(path)

    assert whole["seconds"] == pytest.approx(1800)
    assert whole["energy"]["low_joules"] < joules < whole["energy"]["high_joules"]
    assert whole["energy"]["joules"] == pytest.approx(joules, rel=0.05)


def test_a_window_is_the_first_region_and_keeps_the_marks_in_it():
    window = ["--from", "1.3", "--to", "1.9"]
    whole, *marked = regions(FORMAT_1, *window)
    seconds = [float(row["seconds"]) for row in samples(FORMAT_1, *window)]

    assert (whole["name"], whole["seconds"]) == ("sh from 1.3 s to 1.9 s", pytest.approx(0.6))
    assert ("xid", "gpu0") not in codes(whole)
    assert [(each["name"], each["devices"]) for each in marked] == [
        (each["name"], each["devices"]) for each in regions(FORMAT_1)[1::2]
    ]
    assert 1.3 <= min(seconds) < max(seconds) <= 1.9
    assert "outside the readings" in gpugauge("report", FORMAT_1, "--from=1h", status=2).stderr


def test_a_window_ends_with_the_recording_at_the_latest():
    assert regions(FORMAT_1, "--to=1h") == regions(FORMAT_1)
    assert regions(FORMAT_1, "--from=1", "--to=1h") == regions(FORMAT_1, "--from=1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-d", "gpu7"], "no device 'gpu7' was recorded"),
        (["-d", "gpu0,visible"], "does not say which devices were visible"),
        (["-m", "power_watts,fan_speed_rpm"], "no metric 'fan_speed_rpm' was recorded"),
        (["-m", "fan_*", "--format=csv"], "no metric 'fan_*' was recorded"),
    ],
)
def test_what_was_not_recorded_is_wrong_usage(options, message):
    assert message in gpugauge("report", FORMAT_1, *options, status=2).stderr


def test_a_replay_does_not_know_what_was_visible_either():
    errors = gpugauge("status", "--replay", FORMAT_1, "-d", "visible", status=2).stderr

    assert "does not say which devices were visible" in errors


def test_an_event_that_never_happened_can_be_asked_for(tmp_path):
    gpugauge("run", "--simulate", "--record", path := tmp_path / "a.db", "true")

    assert regions(path, "-m", "xid_event_code", "-d", "GPUS") == regions(path)


@pytest.mark.parametrize("kind", ["csv", "json"])
@pytest.mark.parametrize(
    "command", [["watch", "--simulate", "-n2", "-i10ms"], ["report", FORMAT_1]]
)
def test_our_own_output_is_said_to_be_no_recording(command, kind):
    output = gpugauge(*command, "--format", kind).stdout
    errors = gpugauge("report", "-", input=output, status=1).stderr

    assert f"gpugauge's own {kind.upper()}" in errors
    assert "--record" in errors


def test_a_window_may_start_at_zero_in_any_unit():
    assert regions(FORMAT_1, "--from=0ms") == regions(FORMAT_1)


def test_an_export_does_not_share_standard_output_with_the_report():
    assert "need a file" in gpugauge("report", FORMAT_1, "--html=-", status=2).stderr


def test_devices_and_metrics_can_be_chosen():
    rows = samples(FORMAT_1, "-d", "gpu2,nics", "-m", "power_watts,rdma_receive_*")

    assert [device["id"] for device in regions(FORMAT_1, "-d", "2")[0]["devices"]] == ["gpu2"]
    assert {(row["device"], row["metric"]) for row in rows if row["value"]} == {
        ("gpu2", "power_watts"),
        ("mlx5_0", "rdma_receive_bytes"),
    }
    assert [float(row["value"]) for row in rows if row["device"] == "gpu2"] == values(
        FORMAT_1, "gpu2", "power_watts"
    )


def test_a_gpu_that_eight_ranks_recorded_counts_once(tmp_path):
    script = '"$0" mark begin step; echo; read line; "$0" mark end step'
    run = ["run", "--simulate", "-dall", "--json", "-o", tmp_path / "%p.json"]
    run += ["--record", tmp_path / "job-%h.db", "sh", "-c", script, GPUGAUGE]
    ranks = [
        start(*run, scenario="load=50", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for _ in range(8)
    ]
    for rank in ranks:
        rank.stdout.readline()
    time.sleep(1)
    for rank in ranks:
        rank.stdin.write(b"\n")
        rank.stdin.close()
    assert [rank.wait() for rank in ranks] == [0] * 8
    one = json.loads((tmp_path / f"{ranks[0].pid}.json").read_text())["regions"][0]
    whole, step = regions(*tmp_path.glob("*.db"))

    assert [each["id"] for each in whole["devices"]] == [each["id"] for each in one["devices"]]
    assert step["name"] == "step"
    assert whole["seconds"] >= one["seconds"] - 1e-3
    assert whole["energy"]["joules"] / whole["seconds"] == pytest.approx(
        one["energy"]["joules"] / one["seconds"], rel=0.1
    )


def rank_with(path, gpu):
    """The recording of a rank that saw just this one of three GPUs, and so called it gpu0."""
    others = f"SELECT number FROM series WHERE device != {gpu}"
    return from_fixed_sql(
        path,
        f"""
        UPDATE series SET metric = 'unknown' WHERE number IN ({others});
        DELETE FROM devices WHERE number != {gpu};
        UPDATE devices SET number = 0, id = 'gpu0', power_domain = NULL;
        UPDATE series SET device = 0;
        UPDATE reasons SET text = 'of GPU {gpu}';
        """,
    )


def test_ranks_that_each_call_their_own_gpu_gpu0_are_told_apart(tmp_path):
    ranks = [rank_with(tmp_path / f"{2 - gpu}.db", gpu) for gpu in range(3)]
    run = regions(*ranks)[0]
    faults = {each["device"]: each["text"] for each in run["reasons"] if each["code"] == "a_fault"}

    assert {each["id"]: each["uuid"] for each in run["devices"]} == {
        f"gpu{n}": f"GPU-a{n}" for n in range(3)
    }
    assert faults == {f"gpu{n}": f"of GPU {n}" for n in range(3)}
    assert [each["uuid"] for each in regions(*ranks, "-dgpu1")[0]["devices"]] == ["GPU-a1"]


def test_a_reason_stays_with_a_gpu_that_has_another_id_in_another_file(tmp_path):
    node = from_fixed_sql(tmp_path / "a.db", "DELETE FROM reasons")

    assert ("a_fault", "gpu2") in codes(regions(node, rank_with(tmp_path / "b.db", 2))[0])


def test_gpus_of_one_file_are_never_one_though_their_uuids_are(tmp_path):
    path = from_fixed_sql(tmp_path / "a.db", "UPDATE devices SET uuid = 'GPU-0'")

    assert regions(path)[0]["energy"]["joules"] == pytest.approx(1651.5)
    assert regions(path, path)[0]["energy"]["joules"] == pytest.approx(1651.5)


@pytest.mark.parametrize("option", ["--html", "--perfetto"])
def test_an_export_whose_name_was_forgotten_does_not_replace_a_log(tmp_path, option):
    logs = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for log in logs:
        log.write_text(LOG)

    assert "holds readings" in gpugauge("report", option, *logs, status=1).stderr
    assert logs[0].read_text() == LOG
    for _ in range(2):
        gpugauge("report", option, tmp_path / "export", *logs)


def test_a_recording_on_standard_input_is_said_to_be_one():
    with FORMAT_1.open() as file:
        assert "name its file" in gpugauge("report", "-", stdin=file, status=1).stderr


def test_a_file_given_twice_changes_nothing():
    assert samples(FORMAT_1, FORMAT_1) == samples(FORMAT_1)


def test_nodes_add_up_though_they_booted_at_different_times(tmp_path):
    other = edited(
        tmp_path / "other.db",
        OTHER_NODE + "UPDATE recording SET unix_offset_ns = unix_offset_ns - 7000000000;"
        "UPDATE polls SET time_ns = time_ns + 7000000000;"
        "UPDATE spans SET begin_ns = begin_ns + 7000000000, end_ns = end_ns + 7000000000;",
    )
    both = regions(FORMAT_1, other)

    assert sorted(each["host"] for each in both[0]["devices"]) == ["node1"] * 5 + ["node2"] * 5
    for merged, single in zip(both, regions(FORMAT_1), strict=True):
        assert merged["seconds"] == single["seconds"]
        assert merged["energy"]["joules"] == pytest.approx(2 * single["energy"]["joules"], rel=0.01)


def test_a_gpu_goes_on_from_one_file_to_the_next(tmp_path):
    long_recording(path := tmp_path / "all.db", gpus=2, seconds=60)
    early = edited(tmp_path / "a.db", "DELETE FROM polls WHERE number > 800", path)
    late = edited(tmp_path / "b.db", "DELETE FROM polls WHERE number < 500", path)

    assert regions(late, early)[0]["devices"] == regions(path)[0]["devices"]


def test_gpus_on_one_sensor_count_once(tmp_path):
    path = edited(tmp_path / "a.db", "UPDATE devices SET power_domain = 'board'")
    (whole, *_) = regions(path, "-d", "0,1")

    assert whole["energy"]["joules"] == whole["devices"][0]["energy"]["joules"]


def test_lost_readings_mark_the_regions_that_they_fell_in(tmp_path):
    drop = "INSERT INTO drops SELECT begin_ns + 9, begin_ns + 99, 12 FROM spans WHERE number = 2"
    marked = [
        ("lost_samples", None) in codes(each) for each in regions(edited(tmp_path / "a", drop))
    ]

    assert marked == [True, True, True, False]


def test_samples_are_exact_and_are_no_formulas(tmp_path):
    big = 2**62 + 1
    path = edited(
        tmp_path / "a.db",
        f"UPDATE layouts SET usual = {big}, cell = NULL WHERE series IN "
        "(SELECT number FROM series WHERE metric = 'rdma_receive_bytes');"
        "UPDATE recording SET host = '=cmd()'; UPDATE devices SET id = '@x' WHERE kind = 'nic';",
    )
    rows = samples(path, "-d", "nics", "-m", "rdma_receive_bytes")

    assert {(row["host"], row["device"], row["value"], row["simulated"]) for row in rows} == {
        ("'=cmd()", "'@x", str(big), "true")
    }
    assert column(path, "SELECT DISTINCT value FROM samples WHERE value > 1e18") == [big]


def test_a_log_and_a_recording_do_not_mix(tmp_path):
    (log := tmp_path / "log.csv").write_text(LOG)

    assert "no time zone" in gpugauge("report", FORMAT_1, log, status=2).stderr


def test_long_work_shows_progress_on_a_terminal(tmp_path):
    long_recording(path := tmp_path / "long.db", gpus=1, seconds=300)
    ours, theirs = os.openpty()
    with start("report", path, "--format=csv", stdout=subprocess.PIPE, stderr=theirs) as report:
        os.close(theirs)
        report.stdout.readline()
        time.sleep(0.6)  # It waits for its reader meanwhile.
        report.stdout.read()
    shown = os.read(ours, 1 << 16)
    os.close(ours)

    assert shown.startswith(b"reading: ")
    assert shown.endswith(b"%\x1b[K\r\x1b[K\r")
