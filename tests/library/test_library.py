"""The library as a guest in other people's programs."""

import re
import subprocess

import pytest

from support.project import BUILD, SOURCE

pytestmark = pytest.mark.plain_build

SHARED = BUILD / "lib/libgpugauge.so"
STATIC = BUILD / "lib/libgpugauge.a"
INCLUDE = SOURCE / "include"


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def symbols(*arguments):
    lines = output_of("nm", "--format=posix", *arguments).splitlines()
    return {line.split()[0] for line in lines if not line.endswith(":")}


def declared():
    header = (INCLUDE / "gpugauge.h").read_text()
    return set(re.findall(r"\b(gpugauge_\w+)\(", re.sub(r"(?s)/\*.*?\*/", "", header)))


def test_it_exports_the_header_and_nothing_else():
    versioned = {f"{name}@@GPUGAUGE_0.1" for name in declared()}

    assert symbols("--dynamic", "--defined-only", SHARED) == versioned | {"GPUGAUGE_0.1"}
    assert symbols("--extern-only", "--defined-only", STATIC) == declared()


def test_it_links_libc_alone():
    needed = re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", SHARED))

    assert {name for name in needed if not name.startswith("ld-linux")} == {"libc.so.6"}


def test_it_never_prints_exits_handles_signals_or_uses_the_locale():
    forbidden = {"printf", "fprintf", "puts", "perror", "stdout", "stderr", "exit", "abort"}
    forbidden |= {"__assert_fail", "signal", "sigaction", "setlocale", "strtod", "sscanf", "fork"}
    forbidden |= {"strcasecmp", "strncasecmp", "strcasestr", "tolower", "toupper"}
    forbidden |= {"strtof", "strtold", "atof", "fscanf", "vsscanf"}
    # glibc's headers rename some, as __isoc99_sscanf and __printf_chk.
    used = {
        re.sub(r"^__isoc\d+_|^__(?=\w+_chk@)|(_chk)?@.*", "", name)
        for name in symbols("--dynamic", "--undefined-only", SHARED)
    }

    assert "pthread_create" in used
    assert not used & forbidden


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_a_strict_program_builds_against_the_static_library(compiler, tmp_path):
    program = "#include <gpugauge.h>\nint main(void) { return gpugauge_now() <= 0; }\n"
    flags = ["-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}", "-pthread"]

    output_of(
        *compiler.split(), *flags, "-", "-xnone", STATIC, "-o", tmp_path / "program", input=program
    )
    assert subprocess.run(tmp_path / "program", check=False).returncode == 0


@pytest.mark.parametrize(
    ("example", "expected"),
    [("first_reading", r"(gpu\d: \d+ W\n){4}"), ("event_loop", r"([\d.]+ gpu0 \w+ [\d.]+\n){20,}")],
)
def test_examples_print_readings(example, expected, monkeypatch):
    monkeypatch.setenv("GPUGAUGE_SIMULATE", "1")

    assert re.fullmatch(expected, output_of(BUILD / "examples" / example))


def test_the_hosts_locale_changes_neither_numbers_nor_names(tmp_path, monkeypatch):
    output_of("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "tr_TR")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "tr_TR")

    assert output_of(BUILD / "tests/in_locale") == "host 1,5\nlibrary 1.5\nfound 1 1\n"
    status = output_of(BUILD / "bin/gpugauge", "--simulate", "--json", "-m", "energy_joules")
    assert re.search(r'"energy_joules": \d+\.\d', status)
    watch = [BUILD / "bin/gpugauge", "watch", "--simulate", "--json", "--duration", "0.000001s"]
    assert len(output_of(*watch).splitlines()) == 1
