import json
import os
from datetime import UTC, datetime

import pytest

from support.project import devices, gpugauge, gpugauge_json
from support.recording import FORMAT_1, column, edited, record, values


def replayed(path, *arguments):
    output = gpugauge("watch", "--replay", path, "--json", *arguments).stdout
    return [json.loads(line) for line in output.splitlines()]


def unix_time(text):
    return datetime.fromisoformat(text.rstrip("Z")).replace(tzinfo=UTC).timestamp()


def test_status_shows_the_recorded_machine_and_says_so():
    status = gpugauge_json("status", "--replay", FORMAT_1, "--all")
    gpu = status["devices"][2]
    (first,) = column(FORMAT_1, "SELECT min(time) FROM samples")

    assert (status["host"], status["simulated"]) == ("node1", True)
    assert first <= unix_time(status["time"]) < first + 60
    assert (gpu["id"], gpu["vendor"], gpu["state"]) == ("gpu2", "amd", "ok")
    assert gpu["metrics"]["power_watts"] in values(FORMAT_1, "gpu2", "power_watts")
    assert gpu["missing"]["fan_speed_rpm"] == "unsupported"
    assert gpu["attributes"]["driver_version"] == "simulated"
    assert gpugauge("--replay", FORMAT_1).stdout.startswith(f"Replay of {FORMAT_1}, recorded on")


def test_a_real_recording_is_not_called_simulated(tmp_path):
    path = edited(tmp_path / "a.db", "UPDATE recording SET simulated = 0")

    assert not gpugauge_json("--replay", path, env={"GPUGAUGE_SIMULATE": 1})["simulated"]
    assert not gpugauge_json("report", path)["simulated"]


def test_watch_plays_values_faults_and_events_in_order_and_then_ends():
    lines = replayed(FORMAT_1, "-i20ms")
    recorded = [float(f"{joules:.15g}") for joules in values(FORMAT_1, "gpu2", "energy_joules")]
    shown = [line["devices"][2]["metrics"].get("energy_joules") for line in lines]
    places = [recorded.index(joules) for joules in shown if joules]
    events = [event for line in lines for event in line.get("events", [])]
    (when,) = column(FORMAT_1, "SELECT time FROM events")

    assert places == sorted(places)
    assert len(set(places)) > 5
    assert lines[-1]["devices"][3]["state"] == "lost"
    assert [(each["device"], each["value"], each["text"][:7]) for each in events] == [
        ("gpu0", 48, "XID 48:")
    ]
    assert abs(unix_time(events[0]["time"]) - when) < 0.002


def test_a_gap_is_replayed_as_a_gap(tmp_path):
    silence = """DELETE FROM polls WHERE number > 100 AND layout IN
        (SELECT layout FROM layouts JOIN series ON number = series WHERE device = 0)"""
    last = replayed(edited(tmp_path / "a.db", silence), "-i100ms")[-1]["devices"]

    assert (last[0]["state"], last[0]["metrics"]) == ("timeout", {})
    assert last[1]["state"] == "ok"


def test_partitions_and_sick_gpus_are_as_they_were(tmp_path):
    scenario = "gpus=4,partitions=2,nics=1,lost=gpu1,asleep=gpu2,hang=gpu3"
    output = record(path := tmp_path / "a.db", "--json", "-n10", scenario=scenario).stdout
    live = json.loads(output.splitlines()[-1])

    def outline(listed):
        return [(each["id"], each["parent"], each["uuid"], each["state"]) for each in listed]

    assert outline(devices("--replay", path).values()) == outline(live["devices"])


def test_recorded_processes_are_not_looked_up_on_this_machine(tmp_path):
    path = edited(tmp_path / "a.db", f"UPDATE usages SET pid = {os.getpid()}, name = 'recorded'")
    listed = gpugauge_json("ps", "--replay", path, "-d2", env={"GPUGAUGE_ROOT": ""})["processes"]

    assert [(each["pid"], each["name"]) for each in listed] == [(os.getpid(), "recorded")]


@pytest.mark.parametrize("nonsense", ["9e999", "-5", "'text'"])
def test_nonsense_about_a_process_is_unknown(tmp_path, nonsense):
    script = f"UPDATE usages SET memory_bytes = {nonsense}, utilization_ratio = {nonsense}"
    table = gpugauge("ps", "--replay", edited(tmp_path / "a.db", script), "-d2").stdout

    assert table.splitlines()[-1].split()[2:6] == ["-"] * 4


def test_a_replay_is_never_measured_or_recorded(tmp_path):
    gpugauge("run", "--replay", FORMAT_1, "true", status=2)
    gpugauge("watch", "--replay", FORMAT_1, "--record", tmp_path / "a.db", status=2)
    gpugauge("status", "--replay", FORMAT_1, "--simulate", status=2)


def test_watch_shows_an_event_in_words_and_keeps_csv_one_table():
    watch = ["watch", "--replay", FORMAT_1, "-i100ms", "-d0"]
    as_csv = gpugauge(*watch, "--format=csv")

    assert gpugauge(*watch).stdout.count("gpu0    XID 48: ") == 1
    assert "XID" not in as_csv.stdout
    assert as_csv.stderr.count("XID 48: ") == 1
