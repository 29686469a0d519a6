"""Every release reads format 1. The figures here follow from format1.sql by hand."""

import csv
import io

import pytest

from support.project import gpugauge, gpugauge_json
from support.recording import column, from_fixed_sql, query, record

FIRST_SAMPLE = 1798761600  # The start of 2027.
ABSENCES = ["permission", "asleep", "lost", "timeout", "invalid", "pending"]


@pytest.fixture
def path(tmp_path):
    return from_fixed_sql(tmp_path / "a.db")


def by_id(devices):
    return {device["id"]: device for device in devices}


def test_its_run_has_the_right_energy_and_statistics(path):
    report = gpugauge_json("report", path)
    run = report["regions"][0]
    devices = by_id(run["devices"])
    temperature = devices["gpu0"]["metrics"]["temperature_celsius"]
    sent = devices["mlx5_0"]["metrics"]["rdma_transmit_bytes"]["1"]

    assert (report["simulated"], run["name"], run["seconds"]) == (True, "train.py", 3)
    assert {
        name: each["energy"] and (round(each["energy"]["joules"], 3), each["energy"]["method"])
        for name, each in devices.items()
    } == {
        "gpu0": (900, "counter"),
        "gpu1": (751.5, "power"),
        "gpu2": (751.5, "power"),
        "gpu5.1": None,
        "mlx5_0": None,
    }
    assert (run["energy"]["joules"], run["energy"]["partial"]) == (pytest.approx(1651.5), True)
    assert (temperature["min"], temperature["max"]) == (50, 80)
    assert temperature["mean"] == pytest.approx(60, abs=1)
    assert (sent["increase"], sent["rate"]) == (3000, 1000)
    facts = ("kind", "vendor", "name", "uuid", "pci", "parent", "host")
    assert [devices["gpu5.1"][key] for key in facts] == (
        ["partition", "nvidia", "Slice", "MIG-b1", "0000:15:00.0", "gpu5", "node1"]
    )


def test_its_regions_have_the_right_verdicts(path):
    run, steps = gpugauge_json("report", path)["regions"]
    reasons = {each["code"]: each for each in run["reasons"]}

    assert run["verdict"] == "disturbed"
    assert {code: (each["effect"], each["device"]) for code, each in reasons.items()}.items() >= {
        "a_note": ("note", None),
        "a_doubt": ("inconclusive", "gpu2"),
        "a_fault": ("disturbed", "gpu0"),
        "xid": ("disturbed", "gpu0"),
        "thermal_throttled": ("disturbed", "gpu1"),
        "lost_samples": ("inconclusive", None),
    }.items()
    assert (reasons["a_doubt"]["text"], reasons["a_doubt"]["remedy"]) == ("doubted", "look again")
    assert reasons["lost_samples"]["text"].startswith("12 readings")
    assert (steps["name"], steps["verdict"], steps["iterations"]) == ("steps", "steady", 10)
    assert steps["seconds_per_iteration"] == pytest.approx(0.15)
    assert steps["energy"]["joules"] == pytest.approx(1.5 * 550.5)


def test_its_samples_are_exact_and_say_why_they_are_absent(path):
    output = gpugauge("report", path, "--format=csv", "-m", "rdma_*,fan_*").stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    sent = [row["value"] or row["status"] for row in rows if row["device"] == "mlx5_0"]

    assert sent == [str(2**60 + 1 + 100 * n) for n in range(45)] + ABSENCES
    assert [row["status"] for row in rows if row["device"] == "gpu0"] == ["unsupported"]
    assert (rows[0]["time"], rows[-1]["seconds"]) == ("2027-01-01T00:00:00.000Z", "5")


def test_it_is_replayed_with_its_attributes_and_processes(path):
    gpu = by_id(gpugauge_json("status", "--all", "--replay", path)["devices"])["gpu0"]
    processes = gpugauge_json("ps", "--replay", path)["processes"]
    keys = ("pid", "name", "slurm_job", "memory_bytes", "utilization_ratio")

    assert (gpu["metrics"]["power_watts"], gpu["attributes"]) == (300, {"driver_version": "570.1"})
    assert [tuple(each[key] for key in keys) for each in processes] == [
        (1, "python", "4711", 2**31, 0.75),
        (99, None, None, None, None),
    ]


def test_todays_recorder_writes_its_tables_and_views_that_suit_them(tmp_path):
    record(new := tmp_path / "new.db")
    views = column(new, "SELECT sql FROM sqlite_master WHERE type = 'view' ORDER BY rowid")
    old = from_fixed_sql(tmp_path / "old.db", ";".join(views))
    columns = """SELECT tables.name, columns.name, columns.type, pk
        FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns"""
    moment = "SELECT device, metric, instance, value, unit, status FROM samples WHERE time = ?"

    assert set(query(old, columns)) <= set(query(new, columns))
    assert query(new, "SELECT * FROM pragma_application_id, pragma_user_version") == [
        (0x47505547, 1)
    ]
    assert set(query(old, moment, FIRST_SAMPLE + 5)) >= {
        ("gpu0", "energy_joules", None, 900, "joules", "ok"),
        ("gpu1", "throttle_state", "thermal", 1, "state", "ok"),
        ("gpu2", "power_watts", None, 250.5, "watts", "ok"),
        ("mlx5_0", "rdma_transmit_bytes", "1", None, "bytes", "pending"),
    }
    assert query(old, "SELECT * FROM events") == [
        (FIRST_SAMPLE + 3.5, 1003.5e9, "gpu0", "xid_event_code", 48)
    ]
    assert query(old, "SELECT name, time, seconds, iterations FROM regions") == [
        ("train.py", FIRST_SAMPLE + 1, 3, None),
        ("steps", FIRST_SAMPLE + 1, 1.5, 10),
    ]
    assert query(old, "SELECT time, device, name, job FROM processes WHERE pid = 1") == [
        (FIRST_SAMPLE, "gpu0", "python", "4711")
    ]
