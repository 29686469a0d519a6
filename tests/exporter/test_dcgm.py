"""--dcgm, beside what dcgm-exporter gives."""

import os
import re
from pathlib import Path

import pytest

from support import amd_tree, dcgm, nvml, project
from support.exporter import Page
from support.exporter_kubelet import pod

POWER = "DCGM_FI_DEV_POWER_USAGE"
USED = "DCGM_FI_DEV_FB_USED"
PROFILED = "DCGM_FI_PROF_DRAM_ACTIVE"


@pytest.fixture
def counters(tmp_path):
    """Writes a counters file, and gives the options that choose it."""

    def write(*lines):
        (tmp_path / "counters.csv").write_text("".join(f"{line}\n" for line in lines))
        return "--dcgm", "-f", tmp_path / "counters.csv"

    return write


@pytest.fixture
def node(tmp_path):
    return nvml.Node(tmp_path, [nvml.h100(0), nvml.h100_with_mig(1)], log=False)


def values(page, **labels):
    return {
        each.name.removeprefix("DCGM_FI_"): each.value
        for each in page.samples
        if each.name.startswith("DCGM_") and labels.items() <= each.labels.items()
    }


def series(text):
    """Each family's series as they are spelled, with whether the value has six decimals."""
    found = {}
    for name, labels, value in re.findall(r"^(DCGM\w+)(\{.*\}) (\S+)$", text, re.MULTILINE):
        found.setdefault(name, {})[labels] = bool(re.fullmatch(r"\d+\.\d{6}", value))
    return found


def gpu_like(labels):
    return nvml.h100(int(labels["gpu"])) | {
        "nvmlDeviceGetName": labels["modelName"],
        "nvmlDeviceGetUUID": labels["UUID"],
        "nvmlDeviceGetPciInfo_v3": (labels["pci_bus_id"][4:].lower(), 0x233010DE),
    }


@pytest.mark.parametrize("name", ["l4", "t4", "grid-a100", "h100x8-pods"])
def test_families_types_help_and_labels_are_those_of_real_scrapes(
    serve, kubelet, captures, tmp_path, name
):
    folder = captures / "nvidia/dcgm-exporter"
    real = Page(next(folder.glob(f"{name}-*.prom")).read_text())
    gpus = list({each.labels["gpu"]: each.labels for each in real.samples}.values())
    node = nvml.Node(
        tmp_path, list(map(gpu_like, gpus)), driver=gpus[0]["DCGM_FI_DRIVER_VERSION"], log=False
    )
    kubelet.pods = [
        pod(gpu["pod"], gpu["UUID"], namespace=gpu["namespace"], container=gpu["container"])
        for gpu in gpus
        if "pod" in gpu
    ]
    exporter = serve(
        *("--dcgm", "-f", folder / "default-counters.csv", *kubelet.options),
        env=node.env | {"NODE_NAME": gpus[0]["Hostname"]},
    )
    page = exporter.scrape(lambda page: len(page.select(PROFILED)) == len(gpus))

    ours = series(page.text)
    for family, theirs in series(real.text).items():
        assert theirs.items() <= ours[family].items()
    assert real.types.items() <= page.types.items()
    if name != "t4":  # That site has a counters file of its own.
        assert set(re.findall("^# HELP.*", real.text, re.MULTILINE)) <= set(page.text.split("\n"))


@pytest.mark.skipif(Path("/etc/dcgm-exporter").exists(), reason="its counters file is the default")
def test_the_default_fields_come_in_dcgms_units(serve, node):
    node.change(0, {"nvmlDeviceGetTotalEnergyConsumption": 4742776})
    page = serve("--dcgm", env=node.env).scrape(
        lambda page: {"PROF_DRAM_ACTIVE", "DEV_NVLINK_BANDWIDTH_TOTAL"}
        <= set(values(page, gpu="0"))
        and page.value("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", gpu="0")
    )
    assert values(page, gpu="0") == {
        "DEV_SM_CLOCK": 1965,
        "DEV_MEM_CLOCK": 2619,
        "DEV_MEMORY_TEMP": 55,
        "DEV_GPU_TEMP": 61,
        "DEV_POWER_USAGE": 612.5,
        "DEV_TOTAL_ENERGY_CONSUMPTION": 4742776,
        "DEV_GPU_UTIL": 97,
        "DEV_MEM_COPY_UTIL": 44,
        "DEV_ENC_UTIL": 0,
        "DEV_DEC_UTIL": 7,
        "DEV_FB_FREE": 19639,
        "DEV_FB_USED": 61440,
        "DEV_FB_RESERVED": 480,
        "DEV_UNCORRECTABLE_REMAPPED_ROWS": 0,
        "DEV_CORRECTABLE_REMAPPED_ROWS": 0,
        "DEV_ROW_REMAP_FAILURE": 0,
        "DEV_PCIE_REPLAY_COUNTER": 0,
        "DEV_NVLINK_BANDWIDTH_TOTAL": 0,
        "DEV_VGPU_LICENSE_STATUS": 0,
        "PROF_GR_ENGINE_ACTIVE": 0.98,
        "PROF_PIPE_TENSOR_ACTIVE": 0.625,
        "PROF_DRAM_ACTIVE": 0.41,
        "PROF_PCIE_TX_BYTES": 120 * nvml.MIB,
        "PROF_PCIE_RX_BYTES": 2048 * nvml.MIB,
    }
    assert page.types["DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"] == "counter"


def test_other_fields_come_in_dcgms_units(serve, node, counters):
    expected = {
        "DEV_POWER_VIOLATION": 7015e9,
        "DEV_FB_USED_PERCENT": round(61440 / (81559 - 480), 6),
        "DEV_PCIE_LINK_GEN": 5,
        "DEV_VIDEO_CLOCK": 1755,
        "DEV_GPU_MAX_OP_TEMP": 87,
        "DEV_MEM_MAX_OP_TEMP": 95,
        "DEV_POWER_MGMT_LIMIT_MIN": 200,
        "DEV_BOARD_POWER_WATTS": 612.5,
    }
    labels = ("DCGM_FI_DEV_SERIAL, label, x", "DCGM_FI_DEV_PSTATE, label, x")
    exporter = serve(*counters(*(f"DCGM_FI_{name}" for name in expected), *labels), env=node.env)
    page = exporter.scrape(lambda page: len(values(page, gpu="0")) == len(expected))
    assert values(page, DCGM_FI_DEV_SERIAL="1654823007100", DCGM_FI_DEV_PSTATE="0") == expected


def test_a_blank_has_no_series(serve, tmp_path, counters):
    blanks = {nvml.field(82): (nvml.ULONGLONG, 2**63 - 16), "nvmlGpmMetricsGet 2": 2**47}
    node = nvml.Node(tmp_path, [nvml.h100(0) | blanks, nvml.h100(1)], log=False)
    heat, activity = "DCGM_FI_DEV_MEMORY_TEMP", "DCGM_FI_PROF_SM_ACTIVE"
    page = serve(*counters(heat, activity, PROFILED), env=node.env).scrape(
        lambda page: len(page.select(PROFILED)) == 2 and page.select(heat)
    )
    assert (page.by("gpu", heat), page.by("gpu", activity)) == ({"1": 55}, {"1": 0.915})


def test_link_bandwidth_is_a_rate_in_thousands_of_kibibytes(serve, counters):
    family = "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"
    exporter = serve(*counters(family), scenario="gpus=1,load=50", interval="300ms")
    rate = pytest.approx(18 * (6e9 + 5.9e9) * 0.5 / 1024 / 1000, rel=0.02)
    exporter.scrape(lambda page: page.value(family) == rate)


def test_other_vendors_take_the_numbers_that_nvidias_leave(serve, tmp_path, counters):
    amd_tree.AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu()
    chips = nvml.Node(tmp_path, [nvml.bi_v150(0), nvml.bi_v150(1)], "ixml")
    options = counters(POWER, USED, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION")
    exporter = serve(*options, env=nvml.Node(tmp_path, [nvml.h100()]).env | chips.env)
    page = exporter.scrape(
        lambda page: page.value("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", gpu="2")
        and len(page.select(USED)) == 4
    )
    assert page.by("gpu", POWER) == {"0": 612.5, "1": 618, "2": 103}  # One board's two chips.
    assert page.by("gpu", USED) == {"0": 61440, "1": 48 * 1024, "2": 68, "3": 68}
    assert page.value(POWER, device="nvidia1", pci_bus_id="00000000:05:00.0") == 618


def test_a_lost_nvidia_gpu_keeps_its_number_from_other_vendors(serve, tmp_path, counters):
    amd_tree.AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu()
    node = nvml.Node(tmp_path, [nvml.h100()])
    node.say("gpu0 * ! error 15")

    page = serve(*counters(POWER), env=node.env).scrape(lambda page: page.select(POWER))

    assert page.by("gpu", POWER) == {"1": 618}


@pytest.mark.parametrize(
    ("choice", "memory", "power"),
    [
        ("f", {"0", "1/2", "1/9"}, {"0", "1"}),
        ("g", {"0", "1"}, {"0", "1"}),
        ("g:1", {"1"}, {"1"}),
        ("i:1", {"1/9"}, set()),
        ("g:0+i:0-1", {"0", "1/2", "1/9"}, {"0"}),
    ],
)
def test_devices_are_chosen_as_there_and_a_boards_power_is_given_once(
    serve, node, counters, choice, memory, power
):
    page = serve(*counters(USED, POWER), "-d", choice, env=node.env).scrape_all_ok(USED)

    def places(family):
        found = [each.labels for each in page.select(family)]
        return {"/".join(each[key] for key in ("gpu", "GPU_I_ID") if key in each) for each in found}

    assert (places(USED), places(POWER)) == (memory, power)


def test_compute_instances_of_one_mig_instance_are_one_series(serve, node, kubelet, counters):
    node.change(1, nvml.mig_instance(1, "3g.40gb", 2, 40448, compute_instance=1, gpu=1))
    kubelet.pods = [pod("small", nvml.uuid(0x49, "MIG"))]
    page = serve(*counters(USED), *kubelet.options, env=node.env).scrape_all_ok(USED)
    (sample,) = page.select(USED, GPU_I_ID="2")
    assert (sample.labels["GPU_I_PROFILE"], sample.labels["pod"]) == ("3g.40gb", "small")
    assert sample.labels["UUID"] == nvml.uuid(1)


def test_pod_labels_follow_the_kubelet_through_a_restart(serve, node, kubelet, counters):
    kubelet.pods = [pod("first", nvml.uuid(0))]
    env = {"DCGM_EXPORTER_KUBERNETES": "true", "DCGM_POD_RESOURCES_KUBELET_SOCKET": kubelet.socket}
    exporter = serve(*counters(POWER), env=node.env | env)
    exporter.scrape(
        lambda page: page.by("pod", POWER) == {"first": 612.5, None: 613.5}
        if page.select(POWER, pod="first")
        else False
    )

    kubelet.stop()
    exporter.scrape(
        lambda page: page.select(POWER, gpu="0") and not page.select(POWER, pod="first")
    )
    kubelet.pods = [pod("second", nvml.uuid(1))]
    kubelet.start()
    exporter.scrape(lambda page: page.value(POWER, pod="second", namespace="ml") == 613.5)


def test_a_shared_gpu_is_no_one_pods_unless_that_is_asked_for(serve, node, kubelet, counters):
    kubelet.pods = [pod("a", f"{nvml.uuid(0)}::0"), pod("b", f"{nvml.uuid(0)}::1")]
    options = (*counters(POWER), *kubelet.options)

    page = serve(*options, env=node.env).scrape_all_ok("gpugauge_pod_info")
    assert page.by("pod", POWER, gpu="0") == {None: 612.5}
    assert set(page.by("pod", "gpugauge_pod_info")) == {"a", "b"}

    page = serve(*options, "--kubernetes-virtual-gpus", env=node.env).scrape_all_ok(
        "gpugauge_pod_info"
    )
    assert page.by("vgpu", POWER, gpu="0") == {"0": 612.5, "1": 612.5}


def test_a_sample_is_repeated_for_each_job_in_the_mapping_folder(serve, node, counters, tmp_path):
    (tmp_path / "0").write_text('11\n1"2\n11\n')
    (tmp_path / "1.9").write_text("13\n")
    page = serve(*counters(USED), "--hpc-job-mapping-dir", tmp_path, env=node.env).scrape_all_ok(
        USED
    )
    assert page.by("hpc_job", USED) == {"11": 61440, '1"2': 61440, None: 16, "13": 16}


@pytest.mark.parametrize(
    ("options", "env", "labels"),
    [
        ("", {}, {"Hostname": "n1", "UUID": nvml.uuid(0), "pod": "a", "pod_uid": ""}),
        ("--host-label hostname", {}, {"hostname": "n1", "Hostname": None}),
        ("-n", {}, {"Hostname": None}),
        ("", {"DCGM_EXPORTER_NO_HOSTNAME": "TRUE"}, {"Hostname": None}),
        ("", {"DCGM_EXPORTER_NO_HOSTNAME": "false"}, {"Hostname": "n1"}),
        ("-o", {}, {"uuid": nvml.uuid(0), "pod_name": "a", "pod_namespace": "ml", "pod": None}),
        ("--replace-blanks-in-model-name", {}, {"modelName": "NVIDIA-H100-80GB-HBM3"}),
        ("", {"DCGM_EXPORTER_DEVICES_STR": "g:1"}, {"gpu": "1"}),
        ("-d g:0", {"DCGM_EXPORTER_DEVICES_STR": "g:1"}, {"gpu": "0"}),
    ],
)
def test_flags_and_variables_shape_the_labels(serve, node, kubelet, counters, options, env, labels):
    kubelet.pods = [pod("a", nvml.uuid(0))]
    env = node.env | env | {"NODE_NAME": "n1"}
    exporter = serve(*counters(POWER), *kubelet.options, *options.split(), env=env)
    found = exporter.scrape_all_ok("gpugauge_pod_info").select(POWER)[0].labels
    assert {name: found.get(name) for name in labels} == labels


def test_the_variables_of_a_deployment_are_enough(serve, node, counters):
    env = {
        "DCGM_EXPORTER_COLLECTORS": counters(USED)[-1],
        "DCGM_EXPORTER_LISTEN": "127.0.0.1:0",
        "DCGM_EXPORTER_INTERVAL": "3600000",
        "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS": "true",
    }
    exporter = serve("--dcgm", env=node.env | env, listen=None, interval=None)
    page = exporter.scrape(
        lambda page: (page.value("gpugauge_device_age_seconds", device="gpu0") or 0) > 2.5
    )
    assert set(values(page)) == {"DEV_FB_USED"}
    assert "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS has no effect" in exporter.log


def test_xids_are_absent_until_one_comes_and_are_then_counted_in_a_window(serve, node, counters):
    last, count = "DCGM_FI_DEV_XID_ERRORS", "DCGM_EXP_XID_ERRORS_COUNT"
    exporter = serve(*counters(last, count), "-d", "g", "-x", 2500, env=node.env)
    page = exporter.scrape_all_ok(count)
    assert not page.select(last)

    def counts(page):
        return page.by("xid", count, gpu="0", window_size_in_ms="2500")

    def has_reported(page):
        node.say(*["gpu0 xid = 79"] * (not page.select(last)))
        return counts(page).get("79")

    assert counts(page) == {None: 0}
    exporter.scrape(has_reported)
    page = exporter.scrape(lambda page: counts(page) == {None: 0})
    (sample,) = page.select(last)
    assert (sample.value, sample.labels["err_code"], sample.labels["gpu"]) == (79, "79", "0")
    assert "bus" in sample.labels["err_msg"]


def test_the_start_names_each_field_that_cannot_be_given_and_why(serve, tmp_path, counters):
    amd_tree.AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu()
    node = nvml.Node(tmp_path, [dcgm.a100(0), dcgm.a100(1)])
    exporter = serve(*counters(POWER, PROFILED, "DCGM_EXP_P2P_STATUS"), env=node.env)
    exporter.wait_for_log(rf"no {PROFILED} from GPU .*0, 1: .*DCGM's nv-hostengine")
    exporter.wait_for_log(rf"no {PROFILED} from GPU 2: the GPU or its driver does not report it")
    exporter.wait_for_log("no DCGM_EXP_P2P_STATUS from GPU .*: gpugauge does not read this field")
    assert exporter.log.count(PROFILED) == 1
    assert POWER not in exporter.log


def test_an_a100_is_profiled_through_a_host_engine(serve, tmp_path, counters):
    engine = dcgm.Engine(tmp_path, nvml.Node(tmp_path, [dcgm.a100(0)]))
    exporter = serve(*counters(PROFILED), env=engine.env)
    assert exporter.scrape_all_ok(PROFILED).value(PROFILED) == 0.622
    assert PROFILED not in exporter.log


def test_every_line_of_the_stock_counters_file_can_be_turned_on(serve, node, captures, counters):
    stock = (captures / "nvidia/dcgm-exporter/default-counters.csv").read_text()
    lines = [line.removeprefix("# ") for line in stock.split("\n") if "DCGM_" in line]
    lines = [line for line in lines if not re.match(r"DCGM_FI_PROF_PCIE_.X_BYTES, +counter", line)]
    page = serve(*counters(*lines), env=node.env).scrape_all_ok("DCGM_FI_PROF_SM_ACTIVE")
    assert (
        page.value("DCGM_FI_PROF_SM_ACTIVE", DCGM_FI_DEV_VBIOS_VERSION="96.00.99.00.01", gpu="0")
        == 0.915
    )


def test_a_bad_line_stops_the_start_and_is_named(counters):
    options = counters("# Power", f"{POWER}, gauge, Watts.", "DCGM_FI_DEV_GPU_TMP, gauge, Heat.")
    result = project.gpugauge("serve", "--simulate", "--listen", 0, *options, status=1)
    assert result.stderr == (
        f"gpugauge: {options[-1]}: line 3: no field 'DCGM_FI_DEV_GPU_TMP'; "
        "did you mean 'DCGM_FI_DEV_GPU_TEMP'?\n"
    )
