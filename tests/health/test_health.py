import csv
import io
import json
import os
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from support import nvml, proc_tree, rdma_tree
from support.amd_tree import RX6900XT, AmdMachine, pcie_link
from support.nvml import UINT, ULONGLONG, field
from support.proc_tree import add_reader, log, xid_message
from support.project import BUILD, gpugauge

GPU0 = nvml.address(0)


@pytest.fixture
def root():
    """With a kernel log that has nothing to say."""
    root = Path(os.environ["GPUGAUGE_ROOT"])
    log(root, "Linux version 6.12.0", "unrelated\n SUBSYSTEM=pci")
    return root


def check(*arguments, env=None):
    """The document, once its verdict is seen to agree with the exit status."""
    result = gpugauge("health", "--json", *arguments, env=env, status=None)
    document = json.loads(result.stdout)
    assert result.returncode == (3 if document["health"] == "fault" else 0)
    return document


def found(*arguments, env=None):
    return [(f["device"], f["severity"], f["code"]) for f in check(*arguments, env=env)["findings"]]


def add_function(root, address, driver=None, vendor="0x10de"):
    function = rdma_tree.add_pci_function(
        root, address, files={"vendor": vendor, "class": "0x030200"}
    )
    if driver:
        (function / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")


def test_a_good_mixed_node_has_no_findings(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100_with_mig(1)])
    AmdMachine(root).add_gpu()
    rdma_tree.add_nic(root, "mlx5_0", "0000:e0:00.0")
    document = check(env=node.env)

    assert (document["health"], document["findings"]) == ("ok", [])
    assert [each["id"] for each in document["devices"]] == ["gpu0", "gpu1", "gpu2", "mlx5_0"]


SLOW_LINK = {"nvmlDeviceGetCurrPcieLinkGeneration": 1}
FABRIC = "nvmlDeviceGetGpuFabricInfoV"
NO_CLUSTER = "00000000-0000-0000-0000-000000000000"
REASONS = "nvmlDeviceGetCurrentClocksEventReasons"
NEVER_CONNECTED = {
    key: answer
    for link in range(18)
    for key, answer in (
        (f"nvmlDeviceGetNvLinkState {link}", 0),
        (field(138, link), (ULONGLONG, 0)),
        (field(139, link), (ULONGLONG, 0)),
    )
}
NVIDIA_CASES = {
    "uncorrectable errors": (
        {field(4): (ULONGLONG, 2), field(12): (ULONGLONG, 2)},
        ("fault", "ecc_uncorrected", "since the driver started: 2"),
    ),
    "corrected errors": ({field(3): (ULONGLONG, 9)}, ("ok", "ecc_corrected", ": 9")),
    "errors of an earlier life": ({field(6): (ULONGLONG, 5)}, None),
    "a failed remap": ({field(145): (UINT, 1)}, ("fault", "remap_failed", "row")),
    "a pending remap": ({field(144): (UINT, 1)}, ("warning", "remap_pending", "row")),
    "a remapped row": ({field(143): (UINT, 1)}, ("ok", "remapped", "rows")),
    "a wish for a reset": ({field(230): (UINT, 1)}, ("fault", "driver_fault", "reset")),
    "a wish for a reboot": ({field(230): (UINT, 2)}, ("fault", "driver_fault", "reboot")),
    "a broken fabric": ({FABRIC: (NO_CLUSTER, 0, 0, 3, 0, 2)}, ("fault", "driver_fault", "fabric")),
    "a slow fabric": ({FABRIC: (NO_CLUSTER, 0, 0, 3, 0, 3)}, ("warning", "fabric_degraded", "")),
    "links that went down": (
        {"nvmlDeviceGetNvLinkState 3": 0, "nvmlDeviceGetNvLinkState 11": 0},
        ("fault", "link_down", "links 3, 11 went down"),
    ),
    "no bridge": (NEVER_CONNECTED, None),
    "a link that never trained": (
        dict(list(NEVER_CONNECTED.items())[:3]),
        ("warning", "links_missing", "17 links are connected, but 18 on gpu1"),
    ),
    "a slow link at idle": (
        {**SLOW_LINK, "nvmlDeviceGetUtilizationRates": (0, 0)},
        ("ok", "pcie_idle", "2.5 of 32 GT/s"),
    ),
    "a slow link under a desktop's load": (
        {**SLOW_LINK, "nvmlDeviceGetClockInfo 0": 210, "nvmlDeviceGetClockInfo 1": 210},
        ("ok", "pcie_idle", "2.5 of 32 GT/s"),
    ),
    "a narrow link under load": (
        {"nvmlDeviceGetCurrPcieLinkWidth": 4},
        ("fault", "pcie_degraded", "4 of 16 lanes under load"),
    ),
    "the power cap": ({REASONS: 0x4}, None),
    "a thermal bit while cool": ({REASONS: 0x20}, None),
    "a thermal bit while hot": (
        {REASONS: 0x20, "nvmlDeviceGetTemperatureV": 88},
        ("warning", "too_hot", "88 C"),
    ),
    "the power brake": ({REASONS: 0x80}, ("warning", "power_brake", "supply")),
    "a refused counter": ({field(4): "error 4"}, ("unknown", "unreadable", "permission")),
}


@pytest.mark.parametrize("case", NVIDIA_CASES)
def test_an_nvidia_gpu_is_judged_by_its_readings(root, tmp_path, case):
    answers, expected = NVIDIA_CASES[case]
    node = nvml.Node(tmp_path, [nvml.h100(0) | answers, nvml.h100(1)], root=root)
    document = check(env=node.env)

    if expected is None:
        assert document["findings"] == []
        return
    [finding] = document["findings"]
    assert (finding["device"], finding["severity"], finding["code"]) == ("gpu0", *expected[:2])
    assert expected[2] in finding["text"]
    assert [each["health"] for each in document["devices"]] == [expected[0], "ok"]


def test_amd_errors_are_told_once_and_by_block(root):
    gpu = AmdMachine(root).add_gpu()
    gpu.write({"ras/umc_err_count": "ue: 3\nce: 40\nde: 1"})
    gpu.write({"ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : P"})

    assert [(f["severity"], f["text"]) for f in check()["findings"]] == [
        ("fault", "uncorrectable errors in block umc: 3"),
        ("warning", "uncorrectable errors that nothing has met yet, in block umc: 1"),
        ("warning", "bad memory waits to be retired"),
        ("ok", "corrected errors since the driver started: 40"),
    ]


def test_an_xgmi_link_that_is_down_is_a_fault(root):
    AmdMachine(root).add_gpu().set_metrics(xgmi_link_status=[2, 1, 1, 0, 1, 1, 1, 1])

    assert [finding["text"] for finding in check()["findings"]] == ["link 3 went down"]


def test_an_xgmi_link_that_never_carried_data_drains_no_node(root):
    machine = AmdMachine(root)
    counts = [0, 1000] + [0] * 6
    spare = {"xgmi_read_data_acc": counts, "xgmi_write_data_acc": counts}
    machine.add_gpu().set_metrics(xgmi_link_status=[2, 1] + [0] * 6, **spare)
    assert found() == []

    machine.add_gpu()
    assert found() == [("gpu0", "warning", "links_missing")]


def test_a_gpu_that_shows_no_sensor_is_unknown(root):
    AmdMachine(root).add_gpu()
    shutil.rmtree(root / "sys/class/drm")

    assert found() == [("gpu0", "unknown", "unreadable")]


@pytest.mark.parametrize("state", ["2: INIT", "3: ARMED"])
def test_a_subnet_manager_that_is_away_drains_no_node(root, state):
    nic = rdma_tree.add_nic(root, "mlx5_0", "0000:e0:00.0", ports=[rdma_tree.port(state=state)])
    rdma_tree.write(nic, {"ports/1/counters/port_rcv_data": 10**9})

    assert found() == [("mlx5_0", "warning", "port_inactive")]


def test_a_card_with_its_own_switch_is_judged_at_the_slot(root):
    gpu = AmdMachine(root).add_gpu(RX6900XT)
    gpu.set_metrics(pcie_link_width=4)
    rdma_tree.write(gpu.switch, pcie_link(16, 4, max_width=16))
    assert found() == [("gpu0", "fault", "pcie_degraded")]

    rdma_tree.write(gpu.slot, pcie_link(16, 4))  # The slot has no more.
    assert found() == []


def test_iluvatar_has_flags_and_no_history(root, tmp_path):
    sick = nvml.mr_v100(0) | {"ixmlDeviceGetEccErros": (0, 1), "ixmlDeviceGetHealth": 0x04}
    node = nvml.Node(tmp_path, [sick], library="ixml", root=root)

    assert found(env=node.env) == [
        ("gpu0", "fault", "ecc_uncorrected"),
        ("gpu0", "warning", "too_hot"),
        ("gpu0", "unknown", "xid_history"),
    ]


def test_a_nic_port_that_went_down_is_a_fault_and_a_spare_is_not(root):
    AmdMachine(root).add_gpu()
    nic = rdma_tree.add_nic(root, "mlx5_0", "0000:e0:00.0", ports=[rdma_tree.port(state="1: DOWN")])
    assert found() == [("mlx5_0", "ok", "link_unused")]

    rdma_tree.write(nic, {"ports/1/counters/port_rcv_data": 10**9})
    assert found() == [("mlx5_0", "fault", "link_down")]
    assert found("-d", "gpus") == []


def test_a_lost_gpu_is_a_fault_even_with_no_xid(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100(1)], root=root)
    node.say("gpu1 * ! error 15")

    assert found(env=node.env) == [("gpu1", "fault", "lost")]


def test_a_gpu_that_hangs_is_a_fault_and_one_that_stumbles_is_not():
    env = {"GPUGAUGE_SCENARIO": "hang=gpu0,hang=gpu1@0s-1500ms"}

    assert found("--simulate", env=env) == [("gpu0", "fault", "unresponsive")]


def test_a_sleeping_gpu_is_unknown_and_stays_asleep(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    node.set_power_state(0, "suspended")

    assert found(env=node.env) == [("gpu0", "unknown", "asleep")]
    assert node.calls(subject="gpu0") == []


def test_without_the_log_earlier_xids_are_unknown(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    (root / "dev/kmsg").unlink()

    assert found(env=node.env) == [("gpu0", "unknown", "xid_history")]


@pytest.mark.parametrize(
    ("code", "severity"),
    [(13, "ok"), (31, "ok"), (43, "ok"), (94, "warning"), (62, "fault"), (999, "unknown")],
)
def test_an_xid_that_only_the_log_has_is_judged_by_its_code(root, tmp_path, code, severity):
    node = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100(1)], root=root)
    log(root, xid_message(nvml.address(1), code))

    assert found(env=node.env) == [("gpu1", severity, "xid")]


def test_repeats_are_counted_and_dated(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    log(root, *[xid_message(GPU0, 31), "x" * 900] * 100, "y" * 40_000)
    log(root, xid_message(GPU0, 31), xid_message(GPU0, 48), seconds=time.monotonic() - 5)
    worst, other = check(env=node.env)["findings"]

    assert (worst["xid"], worst["count"], other["xid"], other["count"]) == (48, 1, 31, 101)
    age = time.time() - datetime.fromisoformat(other["time"]).timestamp()
    assert 4 < age < 125
    assert "101 times" in " ".join(gpugauge("health", env=node.env, status=3).stdout.split())


def test_an_old_xid_does_not_drain_for_ever(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    log(root, xid_message(GPU0, 79), seconds=time.monotonic() - 5)
    assert found("--since", "1h", env=node.env) == [("gpu0", "fault", "xid")]
    assert found("--since", "2s", env=node.env) == []

    log(root, "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.105.08")
    assert found(env=node.env) == [("gpu0", "warning", "xid")]

    log(root, xid_message(GPU0, 79))
    assert found(env=node.env) == [("gpu0", "fault", "xid"), ("gpu0", "warning", "xid")]


def test_a_nonfatal_link_error_is_a_warning(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    log(root, xid_message(GPU0, 145, "RLW_CTRL Nonfatal XC0 i0 Link 00"))

    assert found(env=node.env) == [("gpu0", "warning", "xid")]


def test_amd_resets_and_page_faults_do_not_drain(root):
    prefix = f"amdgpu {AmdMachine(root).add_gpu().address}: amdgpu: "
    log(root, prefix + "[gfxhub0] retry page fault (src_id:0 ring:0)", prefix + "GPU reset begin!")

    assert found() == [("gpu0", "warning", "gpu_reset"), ("gpu0", "ok", "page_fault")]


def test_a_reset_counts_once_on_each_gpu_of_a_hive(root):
    machine = AmdMachine(root)
    gpus = [f"amdgpu {machine.add_gpu().address}: amdgpu: GPU reset" for _ in range(4)]
    for number, cause, ending in ((1, 0, "succeeded!"), (2, 1, "failed")):
        log(root, f"{gpus[cause]} begin!")
        log(root, *(f"{gpu} succeeded, trying to resume" for gpu in gpus[:3]))
        log(root, *(f"{gpu}({number}) {ending}" for gpu in gpus[:3]))
    log(root, f"{gpus[0]} begin!")  # It never ends.

    counts = {each["device"]: each["count"] for each in check()["findings"]}
    assert counts == {"gpu0": 3, "gpu1": 2, "gpu2": 2}


@pytest.mark.parametrize("listed", [0, 1])
@pytest.mark.parametrize("driver", ["nvidia", None])
def test_a_gpu_that_only_the_bus_lists_is_a_fault(root, tmp_path, driver, listed):
    node = nvml.Node(tmp_path, [nvml.h100(0)][:listed], root=root)
    add_function(root, "0000:c1:00.0", driver)
    [finding] = check(env=node.env)["findings"]

    assert (finding["device"], finding["severity"], finding["code"]) == (
        None,
        "fault",
        "gpu_missing",
    )
    assert "0000:c1:00.0" in finding["text"]


def test_gpus_that_are_lent_out_or_not_asked_about_are_no_fault(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    add_function(root, "0000:c1:00.0", "vfio-pci")
    add_function(root, "0000:c2:00.0", "vfio-pci", vendor="0x1002")
    assert found(env=node.env) == [(None, "ok", "gpu_unexamined")] * 2

    add_function(root, "0000:c3:00.0")
    assert found("-d", "gpu0", env=node.env) == []


@pytest.mark.parametrize("confinement", ["job", "container", "namespace", "device node"])
def test_a_gpu_that_this_job_was_not_given_is_unknown(root, tmp_path, confinement):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    add_function(root, "0000:c1:00.0", "nvidia")
    rdma_tree.write(
        root, {"proc/driver/nvidia/gpus/0000:c1:00.0/information": "Device Minor: \t 5"}
    )
    if confinement != "device node":
        (root / "dev/nvidia5").touch()
        assert found(env=node.env) == [(None, "fault", "gpu_missing")]
    facts = {
        "job": {"cgroup": proc_tree.slurm_cgroup(1)},
        "container": {"cgroup": proc_tree.docker_cgroup("a" * 64)},
        "namespace": {"namespace": proc_tree.CONTAINER_NAMESPACE},
    }
    add_reader(root, **facts.get(confinement, {}))

    assert found(env=node.env) == [(None, "unknown", "gpu_unexamined")]


def test_a_broken_driver_is_a_fault_and_one_that_refuses_is_unknown(root, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0)], root=root)
    (node.function(0) / "driver").symlink_to("nvidia")
    node.say("system nvmlInit_v2 ! error 18")
    [finding] = check(env=node.env)["findings"]
    assert (finding["severity"], finding["code"]) == ("fault", "driver_broken")
    assert "different versions" in finding["text"]

    node.say("system nvmlInit_v2 ! error 4")
    assert "may not use" in gpugauge("health", env=node.env, status=1).stderr
    AmdMachine(root).add_gpu()
    assert found(env=node.env) == [(None, "unknown", "driver_broken")]


def test_no_gpu_is_a_failure_and_not_a_fault():
    assert "no GPU found" in gpugauge("health", status=1).stderr
    gpugauge("health", "--simulate", "-d", "gpu9", status=2)
    gpugauge("health", "--simulate", "--since", "soon", status=2)


def test_every_form_of_output_has_every_device():
    env = {"GPUGAUGE_SCENARIO": "gpus=2,nics=0,xid=gpu0,xid_code=79", "GPUGAUGE_SIMULATE": "1"}
    table = gpugauge("health", env=env, status=3).stdout
    text = gpugauge("health", "--format", "csv", env=env, status=3).stdout
    example = subprocess.run(
        [BUILD / "examples/health"], env=os.environ | env, capture_output=True, check=False
    )

    assert [line.split(maxsplit=2) for line in table.splitlines()[2:]] == [
        ["gpu0", "fault", "XID 79: the GPU fell off the bus; reboot the host"],
        ["gpu1", "ok"],
    ]
    rows = csv.DictReader(io.StringIO(text))
    assert [(r["device"], r["severity"], r["xid"], r["simulated"]) for r in rows] == [
        ("gpu0", "fault", "79", "true"),
        ("gpu1", "ok", "", "true"),
    ]
    assert (example.returncode, example.stdout.split(b"\n")[1]) == (1, b"health: fault")
