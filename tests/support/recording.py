"""Making recordings, and looking into them as their users do."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import time

from support.project import BUILD, GPUGAUGE, SOURCE, gpugauge

# The simulated node, as release 0.1.0 recorded it. It is never written again.
FORMAT_1 = SOURCE / "tests/recording/format1.db"


def query(path, sql, *arguments):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as database, database:
        return database.execute(sql, arguments).fetchall()


def column(path, sql, *arguments):
    return [value for (value,) in query(path, sql, *arguments)]


def values(path, device, metric):
    sql = "SELECT value FROM samples WHERE device = ? AND metric = ? ORDER BY time_ns"
    return column(path, sql, device, metric)


def edited(path, script="", original=FORMAT_1):
    """A copy of a recording, after some SQL."""
    shutil.copyfile(original, path)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def from_fixed_sql(path, script=""):
    """The recording of format1.sql, whose figures are round, after some more SQL."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA synchronous = OFF;" + FORMAT_1.with_suffix(".sql").read_text() + script
        )
    return path


def record(path, *arguments, scenario="", **options):
    """Watch the simulated node, for three samples unless the arguments say more."""
    common = ("watch", "--simulate", "--record", path, "--interval=20ms")
    env = {"GPUGAUGE_SCENARIO": scenario, **options.pop("env", {})}
    return gpugauge(*common, *(arguments or ["--count=3"]), env=env, **options)


def long_recording(path, gpus, seconds):
    """Record at 10 Hz in virtual time. Returns the joules that were truly used."""
    program = [BUILD / "tests/long_recording", path, str(gpus), str(seconds)]
    return float(subprocess.run(program, stdout=subprocess.PIPE, check=True).stdout)


def start(*arguments, scenario="", **options):
    environment = {**os.environ, "GPUGAUGE_SCENARIO": scenario}
    return subprocess.Popen([GPUGAUGE, *map(str, arguments)], env=environment, **options)


def wait_for(path, sql):
    """Until a query of a recording that is being written gives a true value."""
    give_up = time.monotonic() + 60
    while time.monotonic() < give_up:
        with contextlib.suppress(sqlite3.OperationalError):
            if path.exists() and any(column(path, sql)):
                return
        time.sleep(0.05)
    raise TimeoutError(sql)
