"""The exact writes and ioctls on AMD's cards."""

import errno

import pytest

from support import amd_tree, project
from support.clocks import ALICE, AmdMachine, needs_root

DETERMINISM = ["level perf_determinism", "limits s 1 1500", "limits c"]
PSTATE = ["ioctl 1 0 0", "ioctl 6 1 7"]
CLEAR = ["level manual", "limits r", "limits s 0 500", "limits s 1 2100", "limits c"]
TO_AUTO = [*CLEAR, "level auto"]


def on_gpu0(*lists):
    return tuple([f"gpu0 {line}" for line in lines] for lines in lists)


@pytest.mark.parametrize(
    ("level", "limits", "mode", "locked", "restore"),
    [
        ("auto", (500, 2100), "unlocked", None, TO_AUTO),
        ("high", (500, 2100), "locked", None, [*CLEAR, "level high"]),
        (
            "perf_determinism",
            (500, 1900),
            "locked",
            1900e6,
            ["level perf_determinism", "limits s 1 1900", "limits c"],
        ),
        (
            "manual",
            (800, 1200),
            "locked",
            1200e6,
            ["level manual", "limits s 0 800", "limits s 1 1200", "limits c"],
        ),
    ],
)
def test_an_instinct_goes_back_to_each_earlier_state(
    tmp_path, level, limits, mode, locked, restore
):
    machine = AmdMachine(tmp_path, gpus=2)
    machine.set_level(0, level, *limits)
    state = machine.states()[0]
    assert (state["mode"], state["detail"], state["locked_hertz"]) == (mode, level, locked)
    assert machine.cycle("gpu0", 1500e6) == on_gpu0(DETERMINISM, restore)
    assert (machine.level(0), machine.journals()) == (level, [])


@pytest.mark.parametrize(
    ("level", "mode", "rewritten"),
    [
        ("auto", "unlocked", False),
        ("profile_standard", "locked_rated", False),
        ("profile_min_sclk", "locked", False),
        ("profile_min_mclk", "locked", False),
        ("profile_peak", "locked", False),
        ("low", "locked", True),
        ("high", "locked", True),
        ("manual", "locked", True),
    ],
)
def test_a_radeon_goes_back_to_each_earlier_state(tmp_path, level, mode, rewritten):
    machine = AmdMachine(tmp_path, model=amd_tree.RX6900XT)
    machine.set_level(0, level)
    (state,) = machine.states()
    assert (state["mode"], state["lowest_hertz"], state["highest_hertz"]) == (mode, 500e6, 2660e6)
    restore = ["close", f"level {level}"] if rewritten else ["close"]
    assert machine.cycle(None) == on_gpu0(PSTATE, restore)
    assert machine.level(0) == level


def test_a_range_stands_in_for_determinism_mode(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.env["AMDGPU_STANDIN_REFUSE"] = "* level perf_determinism"
    locking = [DETERMINISM[0], "level manual", "limits s 0 500", *DETERMINISM[1:]]
    assert machine.cycle(None, 1500e6) == on_gpu0(locking, TO_AUTO)


def test_a_memory_limit_that_was_left_staged_does_not_become_the_cores(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.set_level(0, "manual", 800, 1900, staged_memory=1100)
    with machine.owner(None, 1500e6) as owner:
        assert owner.status == "ok", owner.message
        assert (machine.level(0), machine.limits(0)[0]) == ("manual", [800, 1500])
        assert owner.ask("release") == "ok"
    assert (machine.level(0), machine.limits(0)) == ("manual", ([800, 1900], [800, 1900]))


def test_no_ceiling_stays_staged_for_whoever_commits_next(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.cycle(None, 1500e6)
    assert machine.limits(0) == ([500, 2100], [500, 2100])


def test_an_unlisted_accelerator_is_an_instinct_whatever_its_graphics_core(tmp_path):
    machine = AmdMachine(tmp_path, model=amd_tree.MI300X.but(device_id=0xFFF0))
    machine.gpus[0].write({"class": "0x120000", "ip_discovery/die/0/11/0/major": 12})
    machine.set_level(0, "auto", 500, 2100)
    assert machine.cycle(None, 1500e6) == on_gpu0(DETERMINISM, TO_AUTO)


def test_a_tree_of_plain_files_can_be_locked_again_and_again(tmp_path):
    machine = AmdMachine(tmp_path)
    del machine.env["LD_PRELOAD"]
    for _ in range(2):
        with machine.owner(None, 1500e6):
            assert machine.level(0) == "perf_determinism"
        assert machine.level(0) == "auto"
    commands = (machine.gpus[0].folder / "pp_od_clk_voltage").read_text()
    assert commands.endswith("s 1 1500\nc\nr\ns 0 500\ns 1 2100\nc\n" * 2)


def test_refusals_say_what_would_work(tmp_path):
    instinct = AmdMachine(tmp_path / "instinct")
    assert "give a frequency from 500 to 2100 MHz" in instinct.refusal(None)
    assert "outside its range of 500 to 2100 MHz" in instinct.refusal(None, 2200e6)
    assert (instinct.changes(),) == on_gpu0(PSTATE)

    radeon = AmdMachine(tmp_path / "radeon", model=amd_tree.RX6900XT)
    assert "give none" in radeon.refusal(None, 1500e6)
    taken = {"AMDGPU_STANDIN_REFUSE": "* ioctl 6 *", "AMDGPU_STANDIN_ERRNO": str(errno.EBUSY)}
    assert radeon.refusal(None, env=taken).startswith("busy")
    assert instinct.journals() == radeon.journals() == []


def test_a_write_that_fails_halfway_is_undone_on_every_gpu(tmp_path):
    machine = AmdMachine(tmp_path, gpus=2)
    machine.env["AMDGPU_STANDIN_REFUSE"] = f"{machine.gpus[1].address} limits s 1 *"
    assert "gpu1: the driver refused 's 1 1500'" in machine.refusal("gpus", 1500e6)
    assert "gpu0 limits s 1 1500" in machine.changes()
    assert (machine.level(0), machine.level(1), machine.journals()) == ("auto", "auto", [])


@needs_root
def test_a_user_needs_the_rights_to_lock_and_to_restore(open_folder):
    instinct = AmdMachine(open_folder / "instinct")
    assert "run as root" in instinct.refusal("gpu0", 1500e6, user=ALICE)

    radeon = AmdMachine(open_folder / "radeon", model=amd_tree.RX6900XT)
    assert "group 'render'" in radeon.refusal("gpu0", user=ALICE)
    (radeon.root / "dev/dri/renderD128").chmod(0o666)
    radeon.set_level(0, "high")
    assert "'high' could not be put back" in radeon.refusal("gpu0", user=ALICE)
    assert instinct.changes() == radeon.changes() == []
    radeon.set_level(0, "auto")
    assert radeon.cycle("gpu0", user=ALICE) == on_gpu0(PSTATE, ["close"])


def test_a_level_that_is_new_is_unknown_and_is_not_replaced(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.set_level(0, "ludicrous")
    assert [(state["mode"], state["status"]) for state in machine.states()] == [
        ("unknown", "invalid")
    ]
    assert machine.refusal(None, 1500e6).startswith("invalid")
    assert machine.changes() == []
    assert machine.unlock("--force") == ["reset"]
    assert (machine.changes(),) == on_gpu0(TO_AUTO)


def test_a_sleeping_card_is_not_read(tmp_path):
    machine = AmdMachine(tmp_path, model=amd_tree.RX6900XT)
    machine.gpus[0].set_asleep()
    assert [(state["mode"], state["status"]) for state in machine.states()] == [
        ("unknown", "asleep")
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("S: 94Mhz *\n0: 500Mhz\n1: 2100Mhz", (500e6, 2100e6)),
        ("S: 94Mhz *\n1: 500Mhz \n2: 2100Mhz ", (500e6, 2100e6)),
        ("F: 900Mhz *\n0: 500Mhz \n1: 2100Mhz ", (500e6, 2100e6)),
        ("0: 255Mhz \n1: 0Mhz *\n2: 1841Mhz ", (255e6, 1841e6)),
        ("S: 0Mhz *\n1: 2460Mhz", (None, 2460e6)),
        ("unavailable", (None, None)),
    ],
)
def test_the_range_survives_the_forms_of_the_table(tmp_path, table, expected):
    machine = AmdMachine(tmp_path, model=amd_tree.RX6900XT)
    machine.gpus[0].write({"pp_dpm_sclk": table})
    (state,) = machine.states()
    assert (state["lowest_hertz"], state["highest_hertz"]) == expected
    assert "nan" not in project.gpugauge("clocks", env=machine.env).stdout
