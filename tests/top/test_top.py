"""`gpugauge top`, on a terminal whose screen is read."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import nvml, proc_tree
from support.amd_tree import GIB, AmdMachine
from support.project import GPUGAUGE, gpugauge
from support.recording import FORMAT_1, edited
from support.tmux import TMUX, Terminal

pytestmark = pytest.mark.skipif(not TMUX, reason="tmux is not installed")

GRAPH = "[▁-█]"


@pytest.fixture
def top(tmp_path):
    terminals = []

    def start(*arguments, scenario=None, size=(80, 24), env=None):
        simulate = ["--simulate"] if scenario is not None else []
        settings = {"GPUGAUGE_SCENARIO": scenario or "", **(env or {})}
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        terminals.append(
            Terminal(folder, ["top", "-i100ms", *simulate, *arguments], size, settings)
        )
        return terminals[-1]

    yield start
    for terminal in terminals:
        with contextlib.closing(terminal):
            if not terminal.has_ended():  # Whatever it has been through, it quits cleanly.
                terminal.press("q")
                assert terminal.wait_for_status() == 0, terminal.screen()


@pytest.fixture
def machine():
    """One GPU with three processes, whose orders by pid, memory and name all differ."""
    machine = AmdMachine(os.environ["GPUGAUGE_ROOT"])
    gpu = machine.add_gpu()
    for pid, gibibytes, name in ((900, 2, "cc"), (1000, 30, "bb"), (1100, 9, "aa")):
        machine.add_process(pid, {gpu: gibibytes * GIB})
        proc_tree.add_process(
            machine.root, pid, name, uid=0, cgroup=proc_tree.slurm_cgroup(pid + 1)
        )
    return machine


def has(*patterns):
    return lambda screen: all(re.search(each, screen, re.MULTILINE) for each in patterns)


def has_pids(*pids):
    return lambda screen: re.findall(r"^gpu0 +(\d+) root", screen, re.MULTILINE) == list(pids)


def test_eight_gpus_are_legible_at_80_by_24(top):
    gpu = r"^gpu{} +(ok|at cap) +━\S* +\d+% ━\S* +[\d.]+ GiB ━\S* +\d+ W +\d+ C \d+ MHz +" + GRAPH
    nic = r"^mlx5_{} up 400G out \S+ +[\d.]+ GB/s +in \S+ +[\d.]+ GB/s"

    screen = top(scenario="gpus=8,load=80").wait(
        has(
            *(gpu.format(i) for i in range(8)),
            *(nic.format(i) for i in range(2)),
            r"^gpu0 H100.*links: out [\d.]+ GB/s, in [\d.]+ GB/s",
            r"^load \d+% +power \d+/700 W +mem [\d.]+/79.6 GiB +temp \d+ C",
            r"^ID +PID USER +JOB +MEMORY▼ +LOAD COMMAND.*\ngpu\d +\d+ ",
            r"^q quit .* r reverse$",
        )
    )

    assert "SIMULATED" in screen.splitlines()[0]
    assert "…" not in screen


def test_the_values_are_those_of_status(top, machine):
    power, heat, load, clock, memory = re.split(" {2,}", gpugauge().stdout.splitlines()[1])[2:7]

    screen = top(size=(170, 30)).wait(has(r"^gpu0 .* ok "))

    row = next(line for line in screen.splitlines() if line.startswith("gpu0"))
    assert all(f" {value} " in row for value in (power, heat, load, clock, memory))
    assert "SIMULATED" not in screen


def test_a_mig_instance_has_its_memory_and_no_false_load_or_power(top, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100_with_mig(1)])

    top(env=node.env).wait(
        has(r"^gpu0 .*\d+% .*\d+ W", r"^gpu1 +\w+ +- .*\d+ W", r"^gpu1\.0 +ok +- .* MiB +- +- ")
    )


def test_a_nic_rate_is_the_rise_of_its_counter(top):
    # At half load a simulated port sends 12 GB/s of its 50, and receives 11.5.
    top("-i1s", scenario="load=50").wait(has(r"^mlx5_0 .* 12.0 GB/s .* 11.5 GB/s"))


def test_the_graphs_scroll_and_g_changes_their_figure(top):
    terminal = top(scenario="")

    terminal.wait(has(rf"^gpu0 .*MHz {GRAPH}{{10,}}$", "CLOCK LOAD"))
    terminal.press("g")
    terminal.wait("CLOCK POWER")


def test_a_throttled_gpu_says_why(top):
    terminal = top(scenario="hot=gpu2")
    terminal.wait(has("^gpu1 +at cap", "^gpu2 +too hot"))

    terminal.press("Down", "Down")

    terminal.wait(has("^gpu2 MI300X +throttled: .*thermal"))


def test_an_event_is_shown(top):
    top(scenario="xid=gpu0@1s,xid_code=79").wait("gpu0 XID 79")


def test_64_partitions_scroll(top):
    terminal = top(scenario="gpus=8,vendors=amd,partitions=8,nics=0")
    terminal.wait(has(r" 1-\d+/72$", r"^gpu0\.7 "))

    terminal.press("End")
    assert not has(r"^gpu0\.7 ")(terminal.wait(has(r"-72/72$", r"^gpu7\.7 MI300X")))
    terminal.press("Home", "NPage", "NPage")
    terminal.wait(has(r"^gpu2\.\d MI300X"))


def test_it_follows_a_resize_down_to_nothing_and_back(top):
    terminal = top(scenario="gpus=8")
    assert "LINKS OUT" not in terminal.wait("gpu7")

    terminal.resize(170, 50)
    terminal.wait(has("NAME .* LINKS OUT", r"(.*\n){49}q quit"))
    for width, height in ((50, 12), (20, 5), (8, 3)):
        terminal.resize(width, height)
        terminal.wait(has(rf"\A(.*\n){{{height - 1}}}q quit"))
    for size in ((2, 2), (1, 1), (300, 2), (80, 24)):
        terminal.resize(*size)
        terminal.press("Down", "Tab")
    terminal.wait(has("^gpu7 +ok", r"\A(.*\n){23}q quit"))


def test_a_lost_gpu_is_marked_and_the_others_go_on(top):
    terminal = top(scenario="lost=gpu1@1s")

    terminal.wait(
        has(
            "^gpugauge .* gpu1 lost",
            r"^gpu1 +lost( +-){5}$",  # Its graph has scrolled away, and no zero has followed.
            r"^gpu2 +ok .*\d+ W",
            r"not listed: gpu1 \(lost\)",
        )
    )


def test_a_gpu_that_comes_back_has_a_gap_in_its_graph(top):
    terminal = top(scenario="lost=gpu0@2s-4s", size=(400, 24))

    terminal.wait(has(rf"^gpu0 .* ok .*\d+ W .*{GRAPH} {{5,}}{GRAPH}+$"))


def test_a_hung_gpu_holds_up_neither_the_others_nor_the_keys(top):
    terminal = top(scenario="hang=gpu0")
    terminal.wait(has(r"^gpu0 +timeout( +-){5}$", r"^gpu2 +ok .*\d+ W", r"gpu0 \(timeout\)"))

    terminal.press("Down")
    terminal.wait("gpu1 H100")
    terminal.press("q")

    assert terminal.wait_for_status() == 0


def test_processes_have_their_user_and_job_and_can_be_sorted(top, machine):
    terminal = top()
    terminal.wait(has(r"^gpu0 +1000 root +1001 +30.0 GiB +- bb$"))
    terminal.wait(has_pids("1000", "1100", "900"))

    for keys, heading, order in (
        (["r"], "MEMORY▲", ("900", "1100", "1000")),
        (["s", "s"], "COMMAND▲", ("1100", "1000", "900")),
        (["s", "s"], "PID▲", ("900", "1000", "1100")),
    ):
        terminal.press(*keys)
        terminal.wait(heading)
        terminal.wait(has_pids(*order))


def test_the_processes_scroll(top):
    terminal = top(scenario="gpus=8")
    count = re.search(r"COMMAND +1-\d/(\d+)", terminal.wait(has(r"COMMAND +1-\d/")))[1]

    terminal.press("Tab", "End")

    terminal.wait(f"-{count}/{count}")


def test_names_stay_text_and_keep_to_their_columns(top, machine):
    machine.add_process(1200, {machine.gpus[0]: 99 * GIB})
    proc_tree.add_process(machine.root, 1200, "\x1b]2;x\a%n训练", uid=0)
    terminal = top()

    terminal.wait(has("^gpu0 +1200 root +- +99.0 GiB +- \ufffd]2;x\ufffd%n训练$"))
    assert terminal.ask("pane_title") != "x"
    terminal.resize(67, 24)
    terminal.wait(has("%n训…\ngpu0 +1000 "))


def test_a_recording_is_replayed_to_its_end(top, tmp_path):
    script = "UPDATE recording SET host = 'far' || char(27) || '[2J'"
    terminal = top("--replay", edited(tmp_path / "r.db", script))

    terminal.wait(has("^gpugauge +SIMULATED +REPLAY ENDED .* far\ufffd", r"^gpu0 .*\d+ W"))
    terminal.press("q")
    assert terminal.wait_for_status() == 0


def test_damage_in_a_replay_is_told_once_the_screen_is_gone(top, tmp_path):
    script = "UPDATE polls SET layout = 9999 WHERE number = (SELECT max(number) FROM polls)"
    terminal = top("--replay", edited(tmp_path / "r.db", script, original=FORMAT_1))

    assert terminal.wait_for_status() == 1
    terminal.wait(has("^shell was here", "damaged"))


def test_no_color_leaves_none(top):
    def is_colored(env):
        terminal = top(scenario="", env=env)
        terminal.wait("at cap")
        return bool(re.search(r"\x1b\[3[1-7]m", terminal.screen("-e")))

    assert is_colored({})
    assert not is_colored({"NO_COLOR": 1})


def test_a_hangup_that_was_to_be_ignored_is(tmp_path):
    env = {"--ignore-signal": "HUP"}  # An option of env(1).
    with contextlib.closing(Terminal(tmp_path, ["top", "--simulate"], env=env)) as terminal:
        terminal.wait("gpu3")
        os.kill(terminal.pid, signal.SIGHUP)
        terminal.press("C-\\")

        assert terminal.wait_for_status() == 128 + signal.SIGQUIT


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("q", 0),
        ("C-c", 0),
        ("C-\\", 128 + signal.SIGQUIT),
        (signal.SIGTERM, 0),
        (signal.SIGHUP, 0),
        (signal.SIGABRT, 128 + signal.SIGABRT),
    ],
)
def test_the_terminal_is_restored(top, ending, status):
    terminal = top(scenario="")
    terminal.wait("gpu3")
    assert (terminal.ask("alternate_on"), terminal.ask("cursor_flag")) == ("1", "0")

    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(terminal.pid, ending)

    assert terminal.wait_for_status() == status
    assert "gpu3" not in terminal.wait("shell was here")
    terminal.wait(lambda _: terminal.ask("cursor_flag") == "1")
    assert terminal.has_its_modes_back()


def test_it_ends_when_its_terminal_goes_without_a_signal():
    ours, theirs = pty.openpty()
    command = [GPUGAUGE, "top", "--simulate"]
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=env) as process:
        os.close(theirs)
        os.read(ours, 1)
        os.close(ours)

        assert process.wait(60) in (0, 1)


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_be_drawn_on_is_named(top, kind):
    terminal = top(scenario="", env={"TERM": kind})

    assert terminal.wait_for_status() == 1
    terminal.wait(f"cannot draw on a terminal of type '{kind}'")
    assert terminal.has_its_modes_back()


def test_without_devices_the_screen_is_left_alone(top):
    terminal = top()

    assert terminal.wait_for_status() == 1
    terminal.wait(has("^shell was here\ngpugauge: "))


def test_a_pipe_is_sent_to_watch():
    result = gpugauge("top", "--simulate", status=1)

    assert (result.stdout, "'gpugauge watch'" in result.stderr) == ("", True)


@pytest.mark.parametrize("interval", ["1ms", "2h", "soon"])
def test_an_interval_that_it_cannot_draw_at_is_wrong_usage(interval):
    assert "--interval" in gpugauge("top", "--interval", interval, status=2).stderr
