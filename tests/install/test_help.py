"""Help, man pages and completion, for every command."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from support.install import output_of
from support.project import BUILD, SOURCE, gpugauge

pytestmark = pytest.mark.plain_build

COMMANDS = "status watch top run mark report ps links health clocks serve metrics capture".split()
CASES = [
    ("he", ["health"]),
    ("--simulate ca", ["capture"]),
    ("run --req", ["--require-steady"]),
    ("run --lock", ["--lock-clocks"]),
    ("serve --tls-", ["--tls-cert", "--tls-key"]),
    ("serve --addr", ["--address"]),
    ("status --format j", ["json"]),
    ("watch -m energy_joules,fan_speed_r", ["fan_speed_ratio", "fan_speed_rpm"]),
    ("mark b", ["begin"]),
]


@pytest.fixture(autouse=True)
def on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")


def test_these_are_all_the_commands():
    assert re.findall(r"^  ([a-z]+)  ", gpugauge("-h").stdout, re.M) == COMMANDS


@pytest.mark.parametrize("line", ["--help", "--version", "run -h", "ps --usage", "capture --help"])
def test_help_that_cannot_be_written_is_a_failure(line):
    with Path("/dev/full").open("w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert "No space left" in gpugauge(*line.split(), **streams, status=1).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_the_man_page_says_all_of_it(command):
    text = gpugauge(command, "--help").stdout
    path = BUILD / f"man1/gpugauge-{command}.1"
    page = output_of("man", "--local-file", path, env={"MANWIDTH": 1000, "LC_ALL": "C"})

    assert text == gpugauge(command, "-h").stdout == gpugauge("help", command).stdout
    assert re.search(r"\nExamples?:\n.*gpugauge", text, re.S)
    said = re.sub(r"(?s)Usage:|Examples?:|Mandatory or.*?options\.", "", text)
    assert not {word.rstrip(":") for word in said.split()} - {w.rstrip(":") for w in page.split()}
    assert f".BR gpugauge-{command} (1)" in (BUILD / "man1/gpugauge.1").read_text()


@pytest.mark.parametrize(("line", "expected"), CASES)
def test_bash_completes(line, expected):
    script = """source "$0"; COMP_WORDS=(gpugauge "$@"); COMP_CWORD=$#
        _gpugauge; echo "${COMPREPLY[@]##*,}" """

    offered = output_of("bash", "-c", script, SOURCE / "completions/gpugauge", *line.split())

    assert sorted(offered.split()) == expected


@pytest.mark.parametrize(("line", "expected"), CASES)
def test_zsh_completes(line, expected):
    """A key puts every match on the line, which a second key prints."""
    Path(".zshrc").write_text(f"""
        fpath+=({SOURCE / "completions"}); autoload compinit; compinit -u -D
        every() {{ _main_complete; compstate[insert]=all }}
        show() {{ print -r -- $BUFFER > line; exit }}
        zle -C every complete-word every; zle -N show; bindkey '^I' every '^B' show
        zle-line-init() {{ zle -U $'gpugauge {line}\\t\\C-b' }}; zle -N zle-line-init
    """)
    terminal, user = pty.openpty()
    try:
        output_of("zsh", "-di", env={"ZDOTDIR": Path.cwd()}, stdin=user, timeout=120)
    finally:
        os.close(terminal)
        os.close(user)

    words = re.split("[ ,=]+", Path("line").read_text().strip(" ,=\n"))
    assert sorted(word for word in words if word.startswith(re.split("[ ,]", line)[-1])) == expected
