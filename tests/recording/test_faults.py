import json
import random
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest

from support.project import GPUGAUGE, gpugauge, gpugauge_json
from support.recording import FORMAT_1, column, edited, query, start, values, wait_for


def kill_trial(folder, seed):
    """Kill a watch, in every other trial during a commit. Returns what it printed and then lost."""
    path = folder / f"{seed}.db"
    journal = folder / f"{seed}.db-journal"
    watch = ["watch", "--simulate", "--json", "-i20ms", "-menergy_joules", "--record", path]
    with start(*watch, scenario="gpus=1,vendors=amd,nics=0", stdout=subprocess.PIPE) as victim:
        lines = [victim.stdout.readline() for _ in range(random.Random(seed).randint(60, 110))]
        give_up = time.monotonic() + 0.5
        while seed % 2 and not journal.exists() and time.monotonic() < give_up:
            time.sleep(0)
        victim.kill()
        lines += (line for line in victim.stdout if line.endswith(b"\n"))

    assert gpugauge_json("report", path)["regions"][0]["energy"]["joules"] > 0
    assert column(path, "PRAGMA integrity_check") == ["ok"]
    kept = {float(f"{joules:.15g}") for joules in values(path, "gpu0", "energy_joules")}
    printed = [
        (datetime.fromisoformat(sample["time"].rstrip("Z")), sample["devices"][0]["metrics"])
        for sample in map(json.loads, lines)
    ]
    return [
        (printed[-1][0] - when).total_seconds()
        for when, metrics in printed
        if metrics and metrics["energy_joules"] not in kept
    ]


@pytest.mark.plain_build
def test_fifty_kills_lose_nothing_beyond_the_last_second():
    # In memory, so that a disk that other work keeps busy does not decide the outcome.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, ThreadPoolExecutor(10) as pool:
        ages = list(pool.map(lambda seed: kill_trial(Path(folder), seed), range(50)))

    assert max(age for trial in ages for age in trial) < 1


def test_a_killed_run_keeps_its_regions(tmp_path, monkeypatch):
    path = tmp_path / "a.db"
    script = '"$0" mark begin done; "$0" mark end done; "$0" mark begin open; read line'
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    run = ["run", "--simulate", "--record", path, "sh", "-c", script, GPUGAUGE]
    with start(*run, stdin=subprocess.PIPE) as job:
        wait_for(path, "SELECT count(*) = 3 FROM regions")
        job.kill()
    regions = gpugauge_json("report", path)["regions"]

    assert [
        (region["name"], "recording_unfinished" in [each["code"] for each in region["reasons"]])
        for region in regions
    ] == [("sh", True), ("done", False), ("open", True)]


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_ends_the_recording_and_not_the_command(tmp_path):
    path = tmp_path / "a.db"
    run = ["run", "--simulate", "-mall", "--record", path, "sh", "-c", "read x; echo $x; exit 7"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with start(*run, **pipes, text=True, preexec_fn=limit_files_to(200_000)) as job:
        message = job.stderr.readline()
        output, report = job.communicate("still running\n")

    assert f"{path}: the recording has stopped: File too large; what was written" in message
    assert (job.returncode, output) == (7, "still running\n")
    assert "energy" in report
    assert column(path, "PRAGMA integrity_check") == ["ok"]
    assert gpugauge_json("report", path)["regions"][0]["energy"]["joules"] > 0


def test_a_full_disk_fails_a_watch(tmp_path):
    watch = ["watch", "--simulate", "--quiet", "--record", tmp_path / "a.db"]

    assert "has stopped" in gpugauge(*watch, preexec_fn=limit_files_to(1000), status=1).stderr


@pytest.mark.parametrize(
    ("machine", "name", "cause"),
    [
        (["--simulate"], "no/such/folder.db", "No such file"),
        (["--simulate"], "taken.db", "--overwrite"),
        ([], "a.db", "no device to measure"),
    ],
)
def test_a_recording_that_cannot_start_does_not_hold_the_job_back(tmp_path, machine, name, cause):
    (tmp_path / "taken.db").write_text("precious")
    result = gpugauge("run", *machine, "--record", tmp_path / name, "echo", "ran")

    assert result.stdout == "ran\n"
    assert "nothing is recorded" in result.stderr
    assert cause in result.stderr
    assert (tmp_path / "taken.db").read_text() == "precious"


def cut_to(size):
    return lambda path: path.write_bytes(FORMAT_1.read_bytes()[:size])


def after(script):
    return lambda path: edited(path, script)


def zero_a_page(path):
    content = bytearray(FORMAT_1.read_bytes())
    content[-8192:-4096] = bytes(4096)
    path.write_bytes(content)


@pytest.mark.parametrize("command", [["report"], ["watch", "-i100ms", "--replay"]])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (cut_to(50), "is damaged"),
        (cut_to(30_000), "is damaged"),
        (zero_a_page, "is damaged"),
        (after("DROP TABLE layouts"), "is damaged"),
        (after("UPDATE polls SET layout = 9999 WHERE number = 300"), "is damaged"),
        (after("UPDATE layouts SET cell = 16"), "is damaged"),
        (after("UPDATE series SET device = 99"), "is damaged"),
        (after("UPDATE devices SET kind = 'partition', parent = number"), "is damaged"),
        (after("UPDATE recording SET unix_offset_ns = 9e18"), "is damaged"),
        (after("UPDATE recording SET unix_offset_ns = -1e15"), "bad time"),
        (after("UPDATE series SET instance = 'a' WHERE metric = 'power_watts'"), "bad instance"),
        (after("UPDATE spans SET gpu_seconds = -1"), "bad region"),
        (after("UPDATE spans SET gpu_seconds = 1e17"), "bad region"),
        (after("UPDATE spans SET iterations = -1"), "bad iterations"),
        (after("DELETE FROM polls"), "has no readings"),
        (after("PRAGMA user_version = 2"), "format 2, which is newer"),
        (lambda path: query(path, "CREATE TABLE notes (text)"), "not a recording"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is_and_left_alone(tmp_path, command, make, message):
    make(path := tmp_path / "bad.db")
    before = (path.read_bytes(), path.stat().st_mtime_ns)
    error = gpugauge(*command, path, status=1).stderr

    assert error.startswith(f"gpugauge: {path}: ")
    assert message in error
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("content", [b"", b"some notes\n", bytes(range(256)) * 20])
def test_other_files_are_not_recordings(tmp_path, content):
    (path := tmp_path / "other").write_bytes(content)

    assert "not a recording" in gpugauge("--replay", path, status=1).stderr
    assert str(path) in gpugauge("report", path, status=1).stderr
    assert path.read_bytes() == content


@pytest.mark.parametrize("seed", range(4))
def test_flipped_bytes_give_a_report_or_a_message(tmp_path, seed):
    draw = random.Random(seed)
    path = tmp_path / "a.db"
    original = FORMAT_1.read_bytes()
    used = [offset for offset, byte in enumerate(original) if byte and offset > 8192]
    for _ in range(25):
        content = bytearray(original)
        for offset in draw.sample(used, 3):
            content[offset] = draw.randrange(256)
        path.write_bytes(content)
        result = gpugauge("report", path, "--perfetto", tmp_path / "trace", status=None)

        assert result.returncode == 0 or result.stderr.startswith(f"gpugauge: {path}: ")
        assert result.returncode in (0, 1)
