"""Where the build is, and how to run its command."""

import json
import os
import signal
import subprocess
from pathlib import Path


def _path_from(variable):
    value = os.environ.get(variable)
    return Path(value).resolve() if value else None


SOURCE = Path(__file__).resolve().parents[2]
BUILD = _path_from("GPUGAUGE_BUILD") or SOURCE / "build"
GPUGAUGE = BUILD / "bin/gpugauge"
STANDINS = BUILD / "tests"

# Optional material from outside the project. Tests that need it are skipped without it.
CAPTURES = _path_from("GPUGAUGE_CAPTURES")
CHECKERS = _path_from("GPUGAUGE_CHECKERS")  # Holds amd-node and meter-score.
# The prefix that rocm-smi is installed under.
ROCM_SMI = _path_from("GPUGAUGE_ROCM_SMI") or next(SOURCE.glob(".deps/rocm"), None)


def let_children_heed_signals():
    """Under nohup, or in a script's background, they would inherit some as ignored."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def gpugauge(*arguments, env=None, status=0, **options):
    """Run the command, and check its exit status unless `status` is None."""
    result = subprocess.run(
        [GPUGAUGE, *map(str, arguments)],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        **{"capture_output": True, "text": True, "timeout": 120, **options},
        check=False,
    )
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


def gpugauge_json(*arguments, **options):
    return json.loads(gpugauge(*arguments, "--json", **options).stdout)


def devices(*arguments, **options):
    """The devices of `status --json`, by id."""
    return {each["id"]: each for each in gpugauge_json("status", *arguments, **options)["devices"]}
