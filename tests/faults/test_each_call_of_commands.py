"""Whichever call of a command fails, it gives the right answer or says what went wrong.

What a driver makes of a failure deep inside the library is test_each_call.py's.
"""

import gzip
import json
import os
import pty
import re
import select
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from support import exporter, faults, nvml, project, recording, smi_log, sweep
from support.exporter_kubelet import Kubelet, pod

TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z|\d\d:\d\d:\d\d(\.\d+)?")
SAMPLE = 4
ABSENT = {"null", "-", "unknown", "system"}
CAUSES = re.compile("memory$|unavailable|open files", re.MULTILINE)


class Failed(Exception):
    """The command gave no answer."""


class Attempt:
    """One use of the commands, in a folder of its own. It collects what they complain of."""

    def __init__(self, folder, env):
        self.folder, self.env, self.errors = folder, env, ""

    def run(self, *words):
        program = sweep.FAULTY / "gpugauge"
        options = {"env": self.env, "cwd": self.folder, "executable": program, "timeout": 60}
        result = project.gpugauge(*words, status=None, **options)
        self.ended(result.returncode, result.stderr)
        return TIME.sub("", result.stdout)

    def ended(self, status, errors):
        self.errors += errors
        assert status in (0, 1, 3, 126), f"status {status}: {errors}"
        assert "Sanitizer" not in errors, errors
        if status:
            raise Failed


def prints(line):
    return pytest.param(lambda attempt: attempt.run(*line.split()), id=line)


def powers(report):
    return [
        (region["name"], device["id"], device["metrics"].get("power_watts", {}).get("mean"))
        for region in report["regions"]
        for device in region["devices"]
    ]


def recorded_powers(path):
    return powers(project.gpugauge_json("report", path))


def runs_with_marks(attempt):
    script = '"$0" mark begin a; "$0" mark end a; echo ran'
    options = ("-d", "gpu0", "--json", "-o", "report", "--record", "run.db")
    output = attempt.run("run", *options, "sh", "-c", script, sweep.FAULTY / "gpugauge")
    report = json.loads((attempt.folder / "report").read_text())
    return output, powers(report), attempt.errors or recorded_powers(attempt.folder / "run.db")


def watches_and_records(attempt):
    options = ("-d", "gpu0", "-m", "power_watts", "--interval=50ms", "--count=2", "--format=csv")
    output = attempt.run("watch", *options, "--record", "watch.db")
    path = attempt.folder / "watch.db"
    return output, attempt.errors or set(recording.values(path, "gpu0", "power_watts"))


def reports_a_recording(attempt):
    (attempt.folder / "page").write_text("earlier")
    output = attempt.run("report", recording.FORMAT_1, "--html", "page", "--perfetto", "trace")
    return output, attempt.errors or [(attempt.folder / n).read_bytes() for n in ("page", "trace")]


def reports_a_log(attempt):
    (attempt.folder / "log.csv").write_text(smi_log.text([smi_log.HEADER, *smi_log.rows(1)]))
    return attempt.run("report", "log.csv", "--format=csv")


def replays(attempt):
    return attempt.run("status", "--replay", recording.FORMAT_1, "-m", "memory_total_bytes")


def captures_the_machine(attempt):
    attempt.run("capture", "machine.tar")
    with tarfile.open(attempt.folder / "machine.tar") as tar:
        names = set(tar.getnames())
        content = b"".join(tar.extractfile(each).read() for each in tar if each.isfile())
    assert nvml.uuid(0).encode() not in content, "a UUID is not disguised"
    return names


def shows_the_dashboard(attempt):
    keyboard, terminal = pty.openpty()
    env = os.environ | attempt.env | {"TERM": "xterm", "LINES": "60", "COLUMNS": "120"}
    command = [sweep.FAULTY / "gpugauge", "top", "-d", "gpu0", "--interval=100ms"]
    streams = {"stdin": terminal, "stdout": terminal, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **streams) as top:
        os.close(terminal)
        screen = b""
        try:
            with suppress(OSError):  # Linux ends a terminal's output with EIO.
                while select.select([keyboard], [], [], 60)[0]:
                    screen += os.read(keyboard, 65536)
                    os.write(keyboard, b"q" * (b"618" in screen))
            attempt.ended(top.wait(60), top.stderr.read())
        finally:
            top.kill()
            os.close(keyboard)
    return b"618" in screen


class FaultyExporter(exporter.Exporter):
    """One that may end at any moment."""

    SERVING = re.compile(r".*serving http://127\.0\.0\.1:(\d+)/.*\n")
    __exit__ = exporter.Process.__exit__

    def __init__(self, attempt, options):
        command = [sweep.FAULTY / "gpugauge", "serve", "-a", "127.0.0.1:0", "-i", "50ms", *options]
        exporter.Process.__init__(self, attempt.folder, command, attempt.env)
        self.tls = None

    def series(self, families):
        """None unless the page has some of each."""
        with suppress(OSError):
            if match := self.SERVING.search(self.log):
                self.port = int(match[1])
                response = self.request("/metrics", Accept_Encoding="gzip")
                zipped = response.getheader("Content-Encoding") == "gzip"
                text = (gzip.decompress(response.body) if zipped else response.body).decode()
                page = exporter.Page(text if response.status == 200 else "")
                found = [sorted(map(str, page.select(family))) for family in families]
                return found if all(found) else None
        return None


def serves(*options, families):
    """The series of these families, once they are the same on two pages running."""

    def story(attempt):
        def is_settled():
            pages.append(server.series(families))
            return (pages[-1] and pages[-1] == pages[-2]) or server.process.poll() is not None

        (attempt.folder / "counters.csv").write_text("DCGM_FI_DEV_GPU_TEMP, gauge, Heat.\n")
        (attempt.folder / "jobs").mkdir()
        (attempt.folder / "jobs/0").write_text("42\n")
        pages = [None]
        words = [each.format(folder=attempt.folder, **attempt.env) for each in options]
        with FaultyExporter(attempt, words) as server:
            exporter.until(is_settled, pause=0.1)
        attempt.ended(server.process.returncode, server.SERVING.sub("", server.log))
        return pages[-1]

    return story


TENANTS = ("-k", "--kubelet-socket={KUBELET}", "--hpc-job-mapping-dir={folder}/jobs")
STORIES = [
    prints("status --json"),
    prints("status"),
    prints("status -d gpu0 --format=csv"),
    prints("metrics"),
    prints("ps --json"),
    prints("ps"),
    prints("links"),
    prints("links --format=csv"),
    prints("health --json"),
    prints("clocks"),
    runs_with_marks,
    watches_and_records,
    reports_a_recording,
    reports_a_log,
    replays,
    captures_the_machine,
    shows_the_dashboard,
    pytest.param(
        serves(
            *TENANTS,
            "--processes",
            families=("gpugauge_power_watts", "gpugauge_pod_info", "gpugauge_slurm_job_info"),
        ),
        id="serve",
    ),
    pytest.param(
        serves("--dcgm", "-f", "{folder}/counters.csv", families=("DCGM_FI_DEV_GPU_TEMP",)),
        id="serve --dcgm",
    ),
]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with Kubelet(pod("train", nvml.uuid(0))) as kubelet:
        yield faults.mixed_machine(tmp_path_factory.mktemp("mixed")) | {
            "KUBELET": kubelet.socket,
            "TSAN_OPTIONS": "report_thread_leaks=0",  # One that has no memory joins no threads.
        }


def tell(story, folder, env):
    """Its answer, or Failed; and its complaints."""
    attempt = Attempt(Path(tempfile.mkdtemp(dir=folder)), {k: str(v) for k, v in env.items()})
    try:
        return story(attempt), attempt.errors
    except Failed:
        return Failed, attempt.errors
    finally:
        shutil.rmtree(attempt.folder)


@pytest.mark.parametrize("story", STORIES)
def test_a_command_gives_the_right_answer_or_a_clear_error(tmp_path, machine, story):
    def attempt(env):
        try:
            answer, errors = tell(story, tmp_path, machine | env)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            return [str(error)]
        if answer == right or (errors != usual and re.search("gpugauge.*: ", errors)):
            return []
        if isinstance(answer, str) and shows_what_is_absent(answer, right):
            return []
        if isinstance(answer, str) and '"listing": "system"' in answer:  # A failed listing says so.
            return []
        if isinstance(answer, set) and answer < right and not sweep.is_shortage(env):
            return []
        return [f"it says {errors!r}, and {difference(answer, right)}"]

    right, usual = tell(story, tmp_path, machine)
    assert right is not Failed, usual
    sweep.sweep(attempt, SAMPLE, calls=sweep.keep_tools(sweep.take_census(attempt)))


def shows_what_is_absent(answer, right):
    """It has every line, and no word of its own but those for a value that is absent, and why."""
    words, right_words = (set(re.findall(r"[\w.-]+", text)) for text in (answer, right))
    is_explained = len(CAUSES.findall(answer)) > len(CAUSES.findall(right))
    return answer.count("\n") >= right.count("\n") and (
        words <= right_words | ABSENT or is_explained
    )


def difference(answer, right):
    answer, right = str(answer), str(right)
    at = max(len(os.path.commonprefix([answer, right])) - 40, 0)
    return f"gives {answer[at : at + 120]!r} for {right[at : at + 120]!r}"
