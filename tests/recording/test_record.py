import json
import os
import signal
import socket
import sqlite3
import subprocess
import time

import pytest

from support.amd_tree import MI250X, AmdMachine
from support.project import GPUGAUGE, gpugauge, gpugauge_json
from support.recording import column, query, record, start, values, wait_for

PHASES = """
    sleep 0.5; "$0" mark begin outer; "$0" mark begin 'in,"ner'; sleep 0.3
    "$0" mark end 'in,"ner'; "$0" mark begin brief; "$0" mark end brief; sleep 0.4
    "$0" mark end outer; "$0" mark begin unended; sleep 0.2
"""


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("", []),
        ("hot=gpu0@600ms,xid=gpu1@700ms,neighbor=gpu2", ["-d", "all"]),
        ("lost=gpu1@700ms,asleep=gpu2,lost=gpu3@0s-600ms", []),
        ("hang=gpu1", []),
        ("gpus=2,partitions=2", ["-d", "gpu1.1", "-m", "sm_active_ratio"]),
    ],
)
def test_a_report_gives_the_figures_of_the_live_run(tmp_path, scenario, options):
    path = tmp_path / "run.db"
    run = ["run", "--simulate", "--json", "-o-", "--record", path, *options]
    live = gpugauge(*run, "sh", "-c", PHASES, GPUGAUGE, env={"GPUGAUGE_SCENARIO": scenario})

    assert len(json.loads(live.stdout)["regions"]) == 5
    assert gpugauge_json("report", path) == json.loads(live.stdout)


def test_so_does_one_of_two_dies_on_one_sensor(tmp_path):
    machine = AmdMachine(tmp_path / "root")
    machine.add_gpu(MI250X).set_metrics(average_socket_power=400)
    machine.add_gpu(MI250X).set_metrics(average_socket_power=0, energy_accumulator=0)
    run = ["run", "--root", machine.root, "-dall", "--json", "-o-", "--record", tmp_path / "a.db"]
    live = json.loads(gpugauge(*run, "sleep", "0.5").stdout)
    whole = live["regions"][0]

    assert whole["energy"]["joules"] == pytest.approx(400 * whole["seconds"])
    assert [device["metrics"]["power_watts"]["mean"] for device in whole["devices"]] == [400] * 2
    assert gpugauge_json("report", tmp_path / "a.db") == live


def test_the_views_hold_what_watch_printed(tmp_path):
    path = tmp_path / "watch.db"
    lines = record(path, "--json", "--count=8", "-m", "all").stdout.splitlines()
    recorded = {}
    for device, metric, instance, value, status in query(
        path, "SELECT device, metric, instance, value, status FROM samples"
    ):
        answer = status if value is None else float(f"{value:.15g}")
        recorded.setdefault((device, metric, instance), set()).add(answer)

    for device in (device for line in lines for device in json.loads(line)["devices"]):
        assert device["metrics"]
        for metric, answer in {**device["metrics"], **device["missing"]}.items():
            for instance, value in answer.items() if isinstance(answer, dict) else [(None, answer)]:
                rounded = value if isinstance(value, str) else float(f"{value:.15g}")
                assert value in ("pending", "timeout") or (
                    rounded in recorded[device["id"], metric, instance]
                )


def test_an_absent_value_is_null_and_has_its_reason(tmp_path):
    record(path := tmp_path / "a.db", scenario="lost=gpu0,asleep=gpu1")
    sql = "SELECT DISTINCT device, value, status FROM samples WHERE metric = 'energy_joules'"

    assert set(query(path, sql + " AND status != 'ok' AND device LIKE 'gpu%'")) == {
        ("gpu0", None, "lost"),
        ("gpu1", None, "asleep"),
        ("gpu3", None, "unsupported"),
    }


def test_it_holds_events_attributes_and_processes_but_no_arguments(tmp_path, monkeypatch):
    monkeypatch.delenv("GPUGAUGE_ROOT")  # The simulated processes are in the real /proc.
    path = tmp_path / "a.db"
    command = ["sh", "-c", "read line", "--password=hunter2"]
    run = ["run", "--simulate", "--record", path, "-o", os.devnull, *command]
    with start(*run, scenario="xid=gpu1,xid_code=79,neighbor=gpu2", stdin=subprocess.PIPE) as job:
        wait_for(path, "SELECT count(*) * (SELECT count(*) FROM events) FROM processes")
        job.communicate(b"\n")

    assert query(path, "SELECT device, metric, value FROM events") == [
        ("gpu1", "xid_event_code", 79)
    ]
    assert set(query(path, "SELECT pid, name FROM processes WHERE device = 'gpu2'")) == {
        (job.pid, "gpugauge"),
        (4200000, None),
    }
    assert set(column(path, "SELECT value FROM attributes WHERE key = 'driver_version'")) == {
        "simulated"
    }
    assert b"hunter2" not in path.read_bytes()


def test_it_is_one_file_with_no_write_ahead_log(tmp_path):
    record(path := tmp_path / "a.db")

    assert list(tmp_path.iterdir()) == [path]
    assert column(path, "PRAGMA journal_mode") == ["delete"]
    assert column(path, "PRAGMA user_version") == [1]
    assert query(path, "SELECT simulated, finished FROM recording") == [(1, 1)]


def test_names_stay_text(tmp_path):
    path = tmp_path / "a.db"
    name = b"=1+1'); DROP TABLE polls; --\x1b[2J\xff"
    script = '"$0" mark begin "$1"; "$0" mark end "$1"'
    run = [GPUGAUGE, "run", "--simulate", "--record", path, "sh", "-c", script, GPUGAUGE, name]
    subprocess.run(run, check=True, capture_output=True)

    assert column(path, "SELECT name FROM regions")[1] == name.decode(errors="replace")
    assert "\x1b" not in gpugauge("report", path).stdout
    assert "\n\"'=1+1" in gpugauge("report", path, "--format=csv", "--summary").stdout


def test_quiet_prints_nothing_and_counts_samples(tmp_path):
    path = tmp_path / "a.db"

    assert record(path, "--quiet", "--count=1", "--interval=1h").stdout == ""
    assert len(values(path, "gpu0", "power_watts")) == 1
    assert "--record" in gpugauge("watch", "--simulate", "--quiet", status=2).stderr


def test_a_name_takes_the_host_the_job_and_the_pid(tmp_path):
    with start("watch", "--simulate", "-qn1", "--record", tmp_path / "%h_%j_%p_%%.db") as watch:
        pass
    record(tmp_path / "%j.db", env={"SLURM_JOB_ID": "../42"})

    assert {path.name for path in tmp_path.iterdir()} == {
        f"{socket.gethostname()}_nojob_{watch.pid}_%.db",
        ".._42.db",
    }
    assert "'%x'" in record(tmp_path / "%x.db", status=2).stderr


def test_ranks_that_share_a_name_get_a_file_each(tmp_path):
    run = ["run", "--simulate", "-o", os.devnull, "--record", tmp_path / "job-%j.db", "true"]
    for rank in [start(*run) for _ in range(3)]:
        assert rank.wait() == 0

    names = ["job-nojob-2.db", "job-nojob-3.db", "job-nojob.db"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    assert all(values(tmp_path / name, "gpu0", "power_watts") for name in names)


@pytest.mark.parametrize("name", [":memory:", "file:x?mode=memory"])
def test_a_name_that_means_something_to_sqlite_is_only_a_name(tmp_path, name):
    record(name, cwd=tmp_path)

    assert values(tmp_path / name, "gpu0", "power_watts")
    assert gpugauge_json("report", name, cwd=tmp_path)["simulated"]


def test_a_file_is_replaced_only_if_that_is_asked_for(tmp_path):
    (path := tmp_path / "a.db").write_text("precious")

    assert "--overwrite" in record(path, status=1).stderr
    assert path.read_text() == "precious"
    record(path, "--count=1", "--overwrite")
    assert values(path, "gpu0", "power_watts")


def test_only_a_plain_file_is_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")

    assert "not a plain file" in record(path, "--overwrite", status=1).stderr
    assert path.is_fifo()


@pytest.mark.parametrize("hold_until_the_end", [False, True])
def test_a_reader_that_holds_the_file_costs_nothing(tmp_path, hold_until_the_end):
    path = tmp_path / "a.db"
    watch = ["watch", "--simulate", "--json", "-i50ms", "-d2", "-menergy_joules", "--record", path]
    with start(*watch, stdout=subprocess.PIPE) as recorder:
        wait_for(path, "SELECT count(*) FROM samples")
        reader = sqlite3.connect(path, timeout=60, isolation_level=None)
        reader.execute("BEGIN")
        (held,) = reader.execute("SELECT count(*) FROM samples").fetchone()
        lines = [recorder.stdout.readline() for _ in range(held + 30)]
        if not hold_until_the_end:
            reader.close()
        recorder.terminate()
        lines += recorder.stdout
    reader.close()

    printed = {json.loads(line)["devices"][0]["metrics"].get("energy_joules") for line in lines}
    recorded = {float(f"{joules:.15g}") for joules in values(path, "gpu2", "energy_joules")}
    assert recorder.returncode == 0
    assert printed - {None} <= recorded
    assert list(tmp_path.iterdir()) == [path]


def test_a_report_works_during_the_run(tmp_path):
    path = tmp_path / "a.db"
    with start("watch", "--simulate", "-qi5ms", "--record", path) as recorder:
        wait_for(path, "SELECT count(*) > 2000 FROM samples")
        whole = gpugauge_json("report", path)["regions"][0]
        recorder.terminate()

    assert recorder.returncode == 0
    assert whole["energy"]["joules"] > 0
    assert "recording_unfinished" in [reason["code"] for reason in whole["reasons"]]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_ends_the_recording_properly_however_often_it_comes(tmp_path, number):
    path = tmp_path / "a.db"
    with start("watch", "--simulate", "-qi20ms", "--record", path) as recorder:
        wait_for(path, "SELECT count(*) FROM samples")
        while recorder.poll() is None:
            recorder.send_signal(number)
            time.sleep(0.002)

    assert recorder.returncode == 0
    assert column(path, "SELECT finished FROM recording") == [1]


def test_under_nohup_a_hangup_does_not_end_it(tmp_path):
    watch = [GPUGAUGE, "watch", "--simulate", "--json", "-i20ms", "-n20", "--record"]
    with subprocess.Popen(["nohup", *watch, tmp_path / "a.db"], stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGHUP)
        assert len(recorder.stdout.readlines()) == 19


@pytest.mark.parametrize("options", [[], ["-m", "all"]])  # One write for a sample, and several.
def test_a_closed_pipe_ends_the_recording_properly(tmp_path, options):
    path = tmp_path / "a.db"
    watch = ["watch", "--simulate", "-i20ms", *options, "--record", path]
    with start(*watch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
        recorder.stdout.readline()
        recorder.stdout.close()

    assert column(path, "SELECT finished FROM recording") == [1]
