"""The command's surroundings are what they would be without `run`."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.project import GPUGAUGE, gpugauge
from support.run import TO_FILE, saved_regions, wait_for

RUN = [str(GPUGAUGE), "run", *TO_FILE, "--"]

# Appends the name of each signal to a file, and exits with 42 after SIGUSR2.
LISTENER = """
import os, signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(os.getpid(), file=open("pid", "w"))
while (number := signal.sigwait(wanted)) != signal.SIGUSR2:
    print(number.name, file=open("heard", "a"))
exit(42)
"""
SLEEPER = ["sh", "-c", "echo $$ > pid; exec sleep 100"]


def heard():
    return Path("heard").read_text().split() if Path("heard").exists() else []


def started_pid():
    wait_for(lambda: Path("pid").exists() and Path("pid").read_text())
    return int(Path("pid").read_text())


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@contextlib.contextmanager
def terminal(*command):
    """The keyboard of a new session that `command` leads, and its pid."""
    pid, keyboard = pty.fork()
    if pid == 0:
        os.execvp(command[0], command)
    with os.fdopen(keyboard, "wb", buffering=0) as keys:
        yield keys, pid


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_standard_streams_pass_through():
    result = gpugauge("run", *TO_FILE, "sh", "-c", "cat; echo oops >&2", input="data")

    assert (result.stdout, result.stderr) == ("data", "oops\n")


@pytest.mark.parametrize("redirections", ["", "7</dev/null", "<&- 2>&-"])
def test_descriptors_are_the_same(redirections):
    def listing(*wrapper):
        script = f'exec "$@" ls /proc/self/fd {redirections}'
        return subprocess.check_output(["sh", "-c", script, "sh", *wrapper])

    assert listing(*RUN) == listing()


def test_signal_mask_and_dispositions_are_the_same():
    def be_odd():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGCHLD})
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    for prepare in (None, be_odd):
        wrapped = subprocess.check_output(RUN + show, preexec_fn=prepare)
        assert wrapped == subprocess.check_output(show, preexec_fn=prepare)


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 77", 77), ("kill -9 $$", 137), ("kill $$", 143)]
)
def test_exit_status_is_the_commands(script, status):
    gpugauge("run", *TO_FILE, "sh", "-c", script, status=status)

    assert saved_regions()[0]["name"] == "sh"


def test_a_command_that_cannot_run_fails_as_in_a_shell():
    Path("data").write_text("echo hello")

    assert gpugauge("run", "no-such\033command", status=127).stderr.startswith(
        "gpugauge: cannot run 'no-such\ufffdcommand': No such file"
    )
    assert "Permission denied" in gpugauge("run", "./data", status=126).stderr
    Path("data").chmod(0o755)
    assert gpugauge("run", "./data").stdout == "hello\n"


@pytest.mark.parametrize("name", ["./job.sh", "job.sh"])
@pytest.mark.parametrize(
    ("script", "message"),
    [
        (b"#!/bin/sh\r\ntrue\r\n", "interpreter '/bin/sh\\r' is missing; change its line endings"),
        (b"#! /no/python -u\n", "interpreter '/no/python' is missing\n"),
    ],
)
def test_a_missing_interpreter_is_named(name, script, message):
    Path("job.sh").write_bytes(script)
    Path("job.sh").chmod(0o755)

    assert message in gpugauge("run", name, env={"PATH": f"/bin:{Path.cwd()}"}, status=127).stderr


def test_exit_status_survives_a_report_that_nobody_reads():
    unread, stream = os.pipe()
    os.close(unread)
    with os.fdopen(stream) as errors:
        gpugauge("run", "sh", "-c", "exit 6", capture_output=False, stderr=errors, status=6)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sigterm_ends_the_command_and_there_is_still_a_report(send):
    with subprocess.Popen(RUN + SLEEPER, start_new_session=True) as run:
        started_pid()
        send(run.pid, signal.SIGTERM)

    assert run.returncode == 143
    assert saved_regions()[0]["energy"]["joules"] > 0


def test_signals_reach_a_command_that_handles_them():
    sent = [signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP, signal.SIGINT]
    with subprocess.Popen([*RUN, sys.executable, "-c", LISTENER]) as run:
        started_pid()
        for count, number in enumerate(sent, 1):
            run.send_signal(number)
            wait_for(lambda count=count: len(heard()) == count)
        run.send_signal(signal.SIGUSR2)

    assert (run.returncode, heard()) == (42, [number.name for number in sent])


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def kill_each_in_turn(run, number):
    """As systemd ends a unit, and as Slurm can a job."""
    for pid in (run, *children_of(run)):
        os.kill(pid, number)


@pytest.mark.parametrize("send", [os.killpg, kill_each_in_turn])
def test_a_signal_to_the_whole_job_reaches_the_command_once(send):
    command = [*RUN, sys.executable, "-c", LISTENER]
    with subprocess.Popen(command, start_new_session=True) as run:
        started_pid()
        run.send_signal(signal.SIGSTOP)  # So that a second SIGUSR1 could not merge with the first.
        wait_for(lambda: state_of(run.pid) == "T")
        send(run.pid, signal.SIGUSR1)
        wait_for(heard)
        run.send_signal(signal.SIGCONT)
        run.send_signal(signal.SIGTERM)
        wait_for(lambda: "SIGTERM" in heard())
        run.send_signal(signal.SIGUSR1)
        wait_for(lambda: heard()[-1] == "SIGUSR1")
        run.send_signal(signal.SIGUSR2)

    assert (run.returncode, heard()) == (42, ["SIGUSR1", "SIGTERM", "SIGUSR1"])


def is_named_gpugauge(pid):
    """To pkill, pkill -f, killall or pidof."""
    folder = Path(f"/proc/{pid}")
    names = (folder / "comm").read_text() + (folder / "cmdline").read_text()
    return "gpugauge" in names or (folder / "exe").readlink().name == "gpugauge"


def test_a_signal_to_every_process_of_our_name_reaches_the_command():
    with subprocess.Popen(RUN + SLEEPER) as run:
        started_pid()
        wait_for(lambda: sum(map(is_named_gpugauge, children_of(run.pid))) == 1)
        for pid in filter(is_named_gpugauge, [*children_of(run.pid), run.pid]):
            os.kill(pid, signal.SIGTERM)

        assert run.wait(60) == 143


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_run_that_is_killed_leaves_no_file_of_marks(send, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", "scratch")
    command = [*RUN, "sh", "-c", "echo $$ > pid; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as run:
        started_pid()
        assert len(os.listdir("scratch")) == 1
        send(run.pid, signal.SIGKILL)
        wait_for(lambda: not os.listdir("scratch"))


def test_ctrl_c_reaches_the_command_once():
    with terminal(*RUN, sys.executable, "-c", LISTENER) as (keys, run):
        started_pid()
        os.kill(run, signal.SIGSTOP)  # So that a second SIGINT could not merge with the first.
        wait_for(lambda: state_of(run) == "T")
        keys.write(b"\x03")
        wait_for(heard)
        os.kill(run, signal.SIGCONT)
        os.kill(run, signal.SIGTERM)
        wait_for(lambda: "SIGTERM" in heard())
        os.kill(run, signal.SIGUSR2)

        assert (exit_code(run), heard()) == (42, ["SIGINT", "SIGTERM"])


def test_ctrl_c_gives_a_report_and_stops_the_script_around_it():
    with terminal("bash", "-c", '"$@"; touch went-on', "bash", *RUN, *SLEEPER) as (keys, shell):
        started_pid()
        keys.write(b"\x03")

        assert exit_code(shell) == -signal.SIGINT
    assert not Path("went-on").exists()
    assert saved_regions()[0]["seconds"] > 0


def test_a_terminal_that_hangs_up_reaches_the_command():
    with terminal(*RUN, *SLEEPER) as (_, run):
        started_pid()

    assert exit_code(run) == 128 + signal.SIGHUP


def test_ctrl_z_and_fg_work_and_the_command_reads_the_terminal():
    Path("job").write_text("echo $$ > pid; read code; exit $code")
    script = 'set -m; "$@"; echo $? > stopped; read go; fg'
    with terminal("bash", "-c", script, "bash", *RUN, "sh", "job") as (keys, shell):
        job = started_pid()
        keys.write(b"\x1a")
        wait_for(lambda: Path("stopped").exists() and Path("stopped").read_text())

        assert int(Path("stopped").read_text()) == 128 + signal.SIGTSTP
        assert state_of(job) == "T"
        keys.write(b"go\n23\n")
        assert exit_code(shell) == 23


def test_a_command_that_is_stopped_and_continued_directly_does_not_strand_run():
    with subprocess.Popen(RUN + SLEEPER) as run:
        job = started_pid()
        os.kill(job, signal.SIGSTOP)
        wait_for(lambda: state_of(job) == "T")
        os.kill(job, signal.SIGKILL)

        assert run.wait(60) == 137
