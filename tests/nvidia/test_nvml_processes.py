"""The driver's lists of processes, whose records have had three sizes."""

import pytest

from support import nvml, proc_tree, project
from support.nvml import MIB

COMPUTE = "nvmlDeviceGetComputeRunningProcesses"
GRAPHICS = "nvmlDeviceGetGraphicsRunningProcesses"
THREE = [(4000001, 100 * MIB), (4000002, 200 * MIB), (4000003, 300 * MIB)]


def listed(tmp_path, gpu, *keys, **options):
    node = nvml.Node(tmp_path, [gpu], **options)
    found = project.gpugauge_json("ps", env=node.env)["processes"]
    return sorted(tuple(each[key] for key in keys or ("pid", "memory_bytes")) for each in found)


@pytest.mark.parametrize(
    ("driver", "sizes"),
    [
        ("580.105.08", {"_v3": 24}),
        ("535.54.03", {"_v3": 32}),
        ("535.98", {"_v2": 24}),
        ("440.33.01", {"": 16}),
        ("999.1", {"_v3": 32, "_v2": 24}),
    ],
)
def test_every_record_is_right_whatever_its_size(tmp_path, driver, sizes):
    answers = {COMPUTE + suffix: nvml.processes(*THREE, size=n) for suffix, n in sizes.items()}
    gpu = nvml.h100() | {f"{COMPUTE}_v{version}": "error 13" for version in (2, 3)} | answers

    assert listed(tmp_path, gpu, driver=driver) == THREE


def test_records_that_make_no_sense_are_not_shown(tmp_path):
    gpu = nvml.h100() | {f"{COMPUTE}_v3": nvml.processes(*THREE, size=32)}
    node = nvml.Node(tmp_path, [gpu])
    document = project.gpugauge_json("ps", env=node.env)

    assert (document["processes"], document["devices"][0]["listing"]) == ([], "invalid")
    assert project.devices(env=node.env)["gpu0"]["metrics"]["power_watts"] == 612.5


@pytest.mark.parametrize("library", ["nvml", "ixml"])
def test_a_list_longer_than_the_buffer_is_read_whole(tmp_path, library):
    many = [(4000000 + i, i * MIB) for i in range(300)]
    gpu = {
        "nvml": nvml.h100() | {f"{COMPUTE}_v3": nvml.processes(*many)},
        "ixml": nvml.mr_v100() | {COMPUTE: nvml.processes(*many, size=16)},
    }[library]

    assert listed(tmp_path, gpu, library=library) == many


def test_longer_records_than_expected_do_not_overrun_the_buffer(tmp_path):
    many = [(4000000 + i, i * MIB) for i in range(85)]  # At 24 bytes each, 2 KiB would hold them.
    answers = {f"{COMPUTE}_v3": nvml.processes(*many, size=32)}
    gpu = nvml.h100() | answers | {f"{COMPUTE}_v2": nvml.processes(*many)}

    assert listed(tmp_path, gpu) == many


def test_a_process_on_two_lists_is_one_and_unknown_memory_is_null(tmp_path):
    gpu = nvml.h100() | {
        f"{COMPUTE}_v3": nvml.processes(THREE[0]),
        f"{GRAPHICS}_v3": nvml.processes(THREE[0], (4000002, 2**64 - 1)),
        "nvmlDeviceGetProcessUtilization": (4000001, 85, 4000002, 2619),
    }

    assert listed(tmp_path, gpu, "pid", "memory_bytes", "utilization_ratio", "graphics_only") == [
        (4000001, 100 * MIB, 0.85, False),
        (4000002, None, None, True),
    ]


def test_in_a_container_a_pid_is_the_hosts_and_not_its_namesakes(tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100() | {f"{COMPUTE}_v3": nvml.processes((7, MIB))}])
    proc_tree.add_reader(node.root, namespace=proc_tree.CONTAINER_NAMESPACE)
    proc_tree.add_process(node.root, 7, "namesake")
    [row] = project.gpugauge_json("ps", env=node.env)["processes"]

    assert (row["pid"], row["outside_namespace"], row["name"]) == (7, True, None)


def test_a_process_under_mig_is_on_its_instance(tmp_path):
    answer = nvml.processes((4000001, MIB, 9, 0))
    gpu = nvml.h100_with_mig() | {f"{COMPUTE}_v3": answer, f".2 {COMPUTE}_v3": answer}

    assert listed(tmp_path, gpu, "device", "pid") == [("gpu0.2", 4000001)]
