"""Finding GPUs: which is which, which a job may use, and what happens when one is sick."""

import os
import subprocess
import sys
import time

import pytest

from support import nvml, project
from support.nvml import address, uuid


def fleet(tmp_path, count=3, **options):
    return nvml.Node(tmp_path, [nvml.h100(index) for index in range(count)], **options)


def states(node, *arguments):
    return [each["state"] for each in project.devices(*arguments, env=node.env).values()]


def hide_sysfs(node, tmp_path):
    (node.root / "sys").rename(tmp_path / "hidden")


def test_ids_follow_the_bus_and_index_and_minor_are_kept_apart(tmp_path):
    gpus = [
        nvml.h100(place) | {"nvmlDeviceGetIndex": index, "nvmlDeviceGetMinorNumber": minor}
        for index, (place, minor) in enumerate([(5, 1), (0, 6), (1, 0)])
    ]
    env = {**nvml.Node(tmp_path, gpus).env, "CUDA_VISIBLE_DEVICES": "2"}
    found = project.devices("--all", env=env).values()

    assert [(each["pci"], each["uuid"]) for each in found] == [
        (address(place), uuid(place)) for place in (0, 1, 5)
    ]
    assert [each["metrics"]["power_watts"] for each in found] == [612.5, 613.5, 617.5]
    assert [each["attributes"]["index"] for each in found] == ["1", "2", "0"]
    assert [each["attributes"]["minor"] for each in found] == ["6", "0", "1"]
    assert {each["attributes"]["chip"] for each in found} == {"GH100"}


def visible(node, mask, **more):
    env = {**node.env, **more, **({} if mask is None else {"CUDA_VISIBLE_DEVICES": mask})}
    result = project.gpugauge("-d", "visible", "-m", "155", "--format=csv", env=env, status=None)
    header, *rows = (line.split(",") for line in result.stdout.splitlines() or [""])
    return [row[header.index("device")] for row in rows]


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (None, [0, 1, 2]),
        ("", []),
        ("1", [1]),
        ("2, 0", [0, 2]),
        ("0,2,-1,1", [0, 2]),
        ("1,7,0", [1]),
        ("0,0", []),
        ("NoDevFiles", []),
        (f"{uuid(2)},{uuid(1)[:8]}", [1, 2]),
        ("GPU-0", []),
    ],
)
def test_the_visible_gpus_are_those_that_cuda_would_give(tmp_path, mask, expected):
    assert sorted(visible(fleet(tmp_path), mask)) == [f"gpu{index}" for index in expected]


def test_numbers_pass_over_a_gpu_that_this_job_may_not_use(tmp_path):
    node = fleet(tmp_path)
    node.say("gpu0 * ! error 4")

    assert visible(node, "0") == ["gpu1"]
    assert project.devices(env=node.env)["gpu0"]["missing"]["power_watts"] == "permission"


@pytest.fixture
def unlike(tmp_path):
    """Two GPUs, of which CUDA puts the second first."""
    node = nvml.Node(tmp_path, [nvml.h100(0) | {"nvmlDeviceGetName": "Tesla T4"}, nvml.h100(1)])
    node.env["GPUGAUGE_CUDA_LIBRARY"] = str(project.STANDINS / "idle_cuda/libcuda.so.1")
    node.env["IDLE_CUDA_ADDRESS"] = address(1).upper()
    return node


def test_among_unlike_gpus_cuda_says_what_a_number_means(unlike):
    assert visible(unlike, "0") == ["gpu1"]
    assert visible(unlike, "0", IDLE_CUDA_FAILS="cuInit") == ["gpu0", "gpu1"]


def test_cuda_is_not_asked_where_the_answer_is_known(unlike):
    assert visible(unlike, "0", CUDA_DEVICE_ORDER="PCI_BUS_ID") == ["gpu0"]
    assert visible(unlike, uuid(0)) == ["gpu0"]
    assert sorted(visible(unlike, "1,0")) == ["gpu0", "gpu1"]


@pytest.mark.plain_build
def test_the_library_asks_cuda_only_once_its_program_has_started_it(unlike):
    program = """if True:
        import ctypes, os, sys
        library, context = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
        library.gpugauge_snapshot_get_count.restype = ctypes.c_size_t
        assert library.gpugauge_context_open(None, ctypes.byref(context)) == 0

        def count():
            query, snapshot = ctypes.c_void_p(), ctypes.c_void_p()
            assert not library.gpugauge_query_open(context, b"visible", b"155", ctypes.byref(query))
            assert not library.gpugauge_query_read(query, ctypes.byref(snapshot))
            return library.gpugauge_snapshot_get_count(snapshot)

        unloaded = count()
        cuda = ctypes.CDLL(os.environ["GPUGAUGE_CUDA_LIBRARY"])
        unstarted = count()
        cuda.cuInit(0)
        print(unloaded, unstarted, count())
    """
    command = [sys.executable, "-c", program, project.BUILD / "lib/libgpugauge.so"]
    env = {**os.environ, **unlike.env, "CUDA_VISIBLE_DEVICES": "0"}

    assert subprocess.check_output(command, env=env, text=True) == "2 2 1\n"


@pytest.mark.parametrize(
    ("driver", "mask", "expected"),
    [
        ("580.105.08", uuid(0x4A, "MIG"), ["gpu1.2"]),
        ("580.105.08", f"MIG-{uuid(1)}/9/0", ["gpu1.2"]),
        ("580.105.08", "0", ["gpu0"]),
        ("580.105.08", None, ["gpu1.0", "gpu1.2"]),
        ("535.183.01", "1", ["gpu1.0"]),
    ],
)
def test_under_mig_what_is_visible_is_an_instance(tmp_path, driver, mask, expected):
    node = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100_with_mig(1)], driver=driver)

    assert visible(node, mask) == expected


@pytest.mark.parametrize(
    ("trouble", "state"),
    [
        ("gpu1 * ! error 15", "lost"),
        ("gpu1 * ! error 999", "lost"),
        ("gpu1 nvmlDeviceGetClockInfo ! error 15", "lost"),
        ("gpu1 * ! hang", "timeout"),
        ("gpu1 nvmlDeviceGetName ! hang", "timeout"),
        ("gpu1 nvmlDeviceGetClockInfo ! hang", "timeout"),
    ],
)
def test_a_sick_gpu_keeps_its_place_and_the_others_are_right(tmp_path, trouble, state):
    node = fleet(tmp_path)
    node.say(trouble)
    first, sick, last = project.devices(env=node.env).values()

    assert (sick["id"], sick["pci"], sick["state"]) == ("gpu1", address(1), state)
    assert (sick["metrics"], sick["missing"]["power_watts"]) == ({}, state)
    assert (first["metrics"]["power_watts"], last["metrics"]["power_watts"]) == (612.5, 614.5)


def test_a_gpu_that_hangs_in_discovery_is_not_called_again(tmp_path):
    node = fleet(tmp_path, 1)
    node.say("gpu0 * ! hang")

    assert states(node, "--all") == ["timeout"]
    assert len(node.calls(subject="gpu0")) == 1


@pytest.mark.parametrize("sick", range(3))
def test_a_gpu_with_no_address_does_not_move_the_others(tmp_path, sick):
    node = fleet(tmp_path)
    hide_sysfs(node, tmp_path)
    node.say(f"gpu{sick} * ! error 15")

    assert states(node) == ["lost" if index == sick else "ok" for index in range(3)]


def test_without_sysfs_the_other_gpus_show_that_the_driver_is_warm(tmp_path):
    node = fleet(tmp_path)
    hide_sysfs(node, tmp_path)
    node.say("gpu0 * ! hang")
    began = time.monotonic()

    assert sorted(states(node)) == ["ok", "ok", "timeout"]
    assert time.monotonic() - began < 60  # A cold driver gets two minutes.


@pytest.mark.parametrize("slow", ["system nvmlInit_v2", "* nvmlDeviceGetHandleByIndex_v2"])
def test_a_cold_driver_is_waited_for(tmp_path, slow):
    node = fleet(tmp_path, 2)
    hide_sysfs(node, tmp_path)
    node.say(f"{slow} ! lag 1500")

    assert states(node) == ["ok", "ok"]


def test_a_cold_gpu_beside_a_running_one_is_waited_for(tmp_path):
    node = fleet(tmp_path, 2)
    (node.function(1) / "msi_irqs").rename(tmp_path / "given_back")
    node.say("gpu1 nvmlDeviceGetHandleByIndex_v2 ! lag 1500")

    assert states(node) == ["ok", "ok"]


def test_a_library_that_hangs_at_shutdown_does_not_hold_the_command(tmp_path):
    node = fleet(tmp_path, 1)
    node.say("system nvmlShutdown ! hang")

    assert states(node) == ["ok"]


def test_a_suspended_gpu_is_asleep_and_the_library_is_not_started(tmp_path):
    node = fleet(tmp_path, 1)
    node.set_power_state(0, "suspended")
    gpu = project.devices("--all", env=node.env)["gpu0"]
    for command in (["ps"], ["health"], ["capture", tmp_path / "machine.tar"]):
        project.gpugauge(*command, env=node.env)

    assert (gpu["state"], gpu["pci"], gpu["vendor"]) == ("asleep", address(0), "nvidia")
    assert node.calls() == []


def test_a_suspended_gpu_is_left_alone_while_its_neighbour_is_read(tmp_path):
    node = fleet(tmp_path, 2)
    node.set_power_state(0, "suspended")

    assert states(node, "--all") == ["asleep", "ok"]
    assert node.calls(subject="gpu0") == node.calls("nvmlInit_v2") == []
    assert [call.arguments for call in node.calls("nvmlInitWithFlags")] == [(2,)]


def test_a_suspended_gpu_that_belongs_to_a_virtual_machine_is_not_ours(tmp_path):
    node = fleet(tmp_path, 2)
    node.say("system nvmlDeviceGetCount_v2 = 1")
    node.set_power_state(1, "suspended")
    (node.function(1) / "driver").symlink_to("../../drivers/vfio-pci")

    assert states(node) == ["ok"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("system nvmlInit_v2 ! error 9", f"a GPU is at {address(0)}, but NVIDIA's kernel driver"),
        ("system nvmlInit_v2 ! error 18", "different versions, as after an upgrade; reboot"),
        ("system nvmlInit_v2 ! error 4", "may not use /dev/nvidia*"),
        ("system nvmlInit_v2 ! error 999", "NVML error 999"),
        ("system nvmlDeviceGetCount_v2 = 0", "has no GPU that this process may use"),
        ("system nvmlDeviceGetCount_v2 = 4000000000", "claims to have 4000000000 GPUs"),
    ],
)
def test_a_library_that_does_not_start_is_explained(tmp_path, line, words):
    node = fleet(tmp_path, 1)
    node.say(line)

    assert words in " ".join(project.gpugauge(env=node.env, status=1).stderr.split())


def test_a_missing_library_is_told_from_a_missing_driver(tmp_path):
    def complaint():
        return " ".join(project.gpugauge("--root", tmp_path, status=1).stderr.split())

    assert "the nvidia kernel driver is not loaded" in complaint()
    (tmp_path / "sys/bus/pci/drivers/nvidia").mkdir(parents=True)
    assert "the nvidia kernel driver is loaded, but" in complaint()
    assert "GPUGAUGE_NVML_LIBRARY" in complaint()


def test_only_what_is_asked_for_is_read(tmp_path):
    node = fleet(tmp_path, 2)
    project.devices("-d", "1", "-m", "clock_core_hertz", env=node.env)

    assert {call[1:] for call in node.calls("nvmlDeviceGetClockInfo")} == {
        ("gpu1", "nvmlDeviceGetClockInfo", (1,))
    }
    assert node.calls("nvmlDeviceGetUtilizationRates") == []
    assert len(node.calls("nvmlInit_v2")) == 1


def test_plain_status_makes_no_call_that_blocks(tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100() | {"nvmlGpmQueryDeviceSupport": 0}])
    project.devices(env=node.env)

    assert node.calls("nvmlDeviceGetPcieThroughput") == []
    assert (18,) not in {call.arguments for call in node.calls("nvmlDeviceGetFieldValues")}
