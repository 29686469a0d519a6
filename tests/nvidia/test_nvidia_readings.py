"""From NVML's answers, good and bad, to readings."""

import pytest

from gpu.smi_xml import flatten
from support import nvml, project
from support.nvml import INT, MIB, UINT, ULONGLONG, field

ALL_ONES_32, ALL_ONES_64 = 2**32 - 1, 2**64 - 1


@pytest.fixture
def read(tmp_path):
    """An H100 with some answers changed, as `status --all` gives it."""

    def read(changes=None, without=(), **options):
        read.node = nvml.Node(tmp_path, [nvml.h100() | (changes or {})], **options)
        if without:
            read.node.drop_symbols(*without)
        gpu = project.devices("--all", env=read.node.env)["gpu0"]
        assert gpu["state"] == "ok"
        return gpu

    return read


def comparable(gpu):
    """All but the counter that rises."""
    steady = {name: value for name, value in gpu["metrics"].items() if name != "energy_joules"}
    return flatten(steady)


@pytest.mark.parametrize(
    ("call", "answer", "metric"),
    [
        ("nvmlDeviceGetUtilizationRates", (2619, 44), "utilization_ratio"),
        ("nvmlDeviceGetUtilizationRates", (101, 44), "utilization_ratio"),
        ("nvmlDeviceGetUtilizationRates", (97, ALL_ONES_32), "memory_activity_ratio"),
        ("nvmlDeviceGetClockInfo 1", ALL_ONES_32, "clock_core_hertz"),
        ("nvmlDeviceGetClockInfo 2", "error 999", "clock_memory_hertz"),
        ("nvmlDeviceGetTotalEnergyConsumption", ALL_ONES_64, "energy_joules"),
        ("nvmlDeviceGetPerformanceState", 32, "performance_state"),
        ("nvmlDeviceGetCurrPcieLinkGeneration", 0, "pcie_speed_transfers_per_second"),
        ("nvmlDeviceGetCurrentClocksEventReasons", ALL_ONES_64, "throttle_state"),
        (field(82), (ULONGLONG, 0x7FFFFFFFFFFFFFF2), "temperature_memory_celsius"),
        (field(82), (ULONGLONG, ALL_ONES_64), "temperature_memory_celsius"),
        (field(94), (UINT, ALL_ONES_32), "pcie_replays"),
        (field(11), (0, 0x7FF8000000000000), "ecc_memory_corrected_errors"),
        (field(12), (77, 0), "ecc_memory_uncorrected_errors"),
        (field(3), "error 999", "ecc_corrected_errors"),
        ("nvmlGpmMetricsGet 2", "nan", "sm_active_ratio"),
        ("nvmlGpmMetricsGet 2", 140737488355328, "sm_active_ratio"),
        ("nvmlGpmMetricsGet 3", "error 999", "sm_occupancy_ratio"),
        (field(91), (UINT, 4000), "link_up_state"),
        ("nvmlDeviceGetMemoryInfo_v2", "error 999", "memory_used_bytes"),  # v1 adds the reserve.
    ],
)
def test_a_sentinel_or_garbage_costs_that_reading_only(read, call, answer, metric):
    gpu = read({call: answer})

    assert gpu["missing"][metric] == "invalid"
    assert gpu["metrics"]["power_watts"] == 612.5
    assert gpu["metrics"]["ecc_uncorrected_errors"] == 0
    assert gpu["metrics"]["temperature_celsius"] == 61


def test_what_is_absent_says_why(read):
    gpu = read({field(82): (UINT, 0), field(3): "error 4", "nvmlDeviceGetClockInfo 2": "error 26"})

    assert gpu["missing"]["temperature_memory_celsius"] == "unsupported"
    assert gpu["missing"]["ecc_corrected_errors"] == "permission"
    assert gpu["missing"]["clock_memory_hertz"] == "unsupported"
    assert gpu["missing"]["xid_last_code"] == "pending"


@pytest.mark.parametrize("licensed", [0, 1])
def test_attributes_say_what_the_board_and_its_software_are(read, licensed):
    facts = {"brand": "NVIDIA", "library_version": "13.580.105.08", "compute_capability": "9.0"}
    facts |= {"ecc": "enabled", "mig.mode": "disabled", "numa_node": "0", "pci_id": "10de:2330"}
    gpu = read({"nvmlDeviceGetGridLicensableFeatures_v4": licensed})

    assert gpu["attributes"].items() >= {**facts, "vgpu.licensed": str(licensed)}.items()


def test_text_without_an_end_is_left_out(read):
    gpu = read({"nvmlDeviceGetSerial": "7" * 200, "nvmlDeviceGetUUID": "G" * 96})

    assert (gpu["uuid"], gpu["attributes"].get("serial")) == (None, None)
    assert gpu["attributes"]["vbios"] == "96.00.99.00.01"


def test_signed_narrow_and_huge_values_are_exact(read):
    metrics = read(
        {
            "nvmlDeviceGetMarginTemperature": -1,
            field(82): (INT, -5 & ALL_ONES_32),
            field(94): (UINT, 0xDEAD_0000_0007),
            field(5): (ULONGLONG, 2**53 + 1),
        }
    )["metrics"]

    assert metrics["temperature_margin_celsius"] == -1
    assert metrics["temperature_memory_celsius"] == -5
    assert metrics["pcie_replays"] == 7
    assert metrics["ecc_lifetime_corrected_errors"] == 2**53 + 1


def test_a_missing_symbol_costs_one_metric(read):
    whole = comparable(read())
    gpu = read(without=["nvmlDeviceGetPerformanceState", "nvmlDeviceGetTotalEnergyConsumption"])

    assert whole.keys() - comparable(gpu).keys() == {"performance_state"}
    assert gpu["missing"]["energy_joules"] == gpu["missing"]["performance_state"] == "unsupported"


@pytest.mark.parametrize("without", [[], ["nvmlDeviceGetFieldValues"]])
def test_getters_give_what_the_fields_do_not(read, without):
    fields = (3, 4, 5, 6, 11, 12, 74, 75, 91, 142, 143, 144, 145)
    answers = {field(number): "error 3" for number in fields}
    answers |= {field(165, link): "error 2" for link in range(18)}
    answers |= {f"nvmlDeviceGetTotalEccErrors {kind}": 10 + kind for kind in range(4)}
    answers |= {f"nvmlDeviceGetMemoryErrorCounter {kind}": 20 + kind for kind in range(2)}
    answers |= {f"nvmlDeviceGetViolationStatus {kind}": (1, kind * 10**9) for kind in range(2)}
    answers["nvmlDeviceGetRemappedRows"] = (7, 8, 0, 1)
    expected = {
        "ecc_corrected_errors": 10,
        "ecc_uncorrected_errors": 11,
        "ecc_lifetime_corrected_errors": 12,
        "ecc_lifetime_uncorrected_errors": 13,
        "ecc_memory_corrected_errors": 20,
        "ecc_memory_uncorrected_errors": 21,
        "remapped_correctable_rows": 7,
        "remapped_uncorrectable_rows": 8,
        "row_remap_pending_state": 0,
        "row_remap_failed_state": 1,
        "link_up_state": {str(link): 1 for link in range(18)},
    }
    metrics = read(answers, without)["metrics"]

    assert {name: metrics[name] for name in expected} == expected
    assert metrics["throttle_seconds"].items() >= {"power": 0, "thermal": 1}.items()


def test_an_old_library_is_read_through_the_older_calls(read):
    newer = ("FieldValues", "TemperatureV", "CurrentClocksEventReasons", "MemoryInfo_v2")
    gpu = read(
        {"nvmlDeviceGetCurrentClocksEventReasons": 4, "nvmlDeviceGetPcieReplayCounter": 9},
        without=["nvmlInit_v2", "nvmlGpmMetricsGet", *(f"nvmlDeviceGet{name}" for name in newer)],
    )

    assert gpu["metrics"]["power_watts"] == 600.25
    assert gpu["metrics"]["temperature_celsius"] == 61
    assert gpu["metrics"]["throttle_state"]["power"] == 1
    assert gpu["metrics"]["memory_total_bytes"] == 81559 * MIB
    assert gpu["metrics"]["pcie_replays"] == 9
    assert gpu["metrics"]["pcie_receive_bytes_per_second"] == 2048 * MIB
    assert gpu["missing"]["sm_active_ratio"] == "unsupported"


@pytest.mark.parametrize(
    ("driver", "first_id"),
    [
        ("570.148.08", None),
        ("575.57.08", 251),
        ("580.76.05", 251),
        ("580.82.07", 269),
        ("580.105.08", 269),
        ("610.57", 269),
        ("unheard of", None),
    ],
)
def test_times_by_cause_use_the_field_ids_of_the_driver(read, driver, first_id):
    ids = (251, 252, 253, 269, 270, 271)
    gpu = read({field(number): (ULONGLONG, number * 10**9) for number in ids}, driver=driver)
    causes = ("thermal_software", "thermal_hardware", "power_brake")
    seconds = [gpu["metrics"]["throttle_seconds"].get(cause) for cause in causes]

    assert seconds == ([first_id, first_id + 1, first_id + 2] if first_id else [None] * 3)


@pytest.mark.parametrize(
    ("mask", "causes"),
    [
        (0x103, set()),
        (0x04, {"power"}),
        (0x10, {"sync_boost"}),
        (0x20, {"thermal", "thermal_software"}),
        (0x48, {"thermal", "thermal_hardware", "hardware"}),
        (0x88, {"power_brake", "hardware"}),
    ],
)
def test_throttle_reasons_become_causes_and_idling_is_none(read, mask, causes):
    metrics = read({"nvmlDeviceGetCurrentClocksEventReasons": mask})["metrics"]

    assert {cause for cause, on in metrics["throttle_state"].items() if on} == causes
    assert metrics["throttle_reasons_raw"] == mask


def test_each_fan_is_read_and_a_still_one_is_zero(read):
    speeds = {"nvmlDeviceGetFanSpeed_v2 0": 0, "nvmlDeviceGetFanSpeed_v2 1": 104}
    others = {"nvmlDeviceGetFanSpeed": 50, "nvmlDeviceGetFanSpeedRPM 1": 3100}
    metrics = read({"nvmlDeviceGetNumFans": 2**31, **speeds, **others})["metrics"]

    assert metrics["fan_speed_ratio"] == {"0": 0, "1": 1.04}
    assert metrics["fan_speed_rpm"] == {"1": 3100}


def test_reserved_memory_is_not_counted_as_used(read):
    metrics = read(nvml.memory(total=81559, reserved=480, used=0))["metrics"]

    assert (metrics["memory_used_bytes"], metrics["memory_reserved_bytes"]) == (0, 480 * MIB)


@pytest.mark.parametrize("answer", ["error 3", (0, 0, 0, 0)])
def test_unified_memory_is_marked_and_what_is_used_is_what_processes_hold(read, answer):
    gpu = read(
        {
            "nvmlDeviceGetMigMode": "error 3",
            "nvmlDeviceGetMemoryInfo": answer,
            "nvmlDeviceGetMemoryInfo_v2": answer,
            "nvmlDeviceGetComputeRunningProcesses_v3": nvml.processes((7, 5 * MIB), (8, MIB)),
            "nvmlDeviceGetGraphicsRunningProcesses_v3": nvml.processes((7, 5 * MIB)),
        }
    )

    assert gpu["attributes"]["memory"] == "unified"
    assert gpu["missing"]["memory_total_bytes"] == "unsupported"
    assert gpu["metrics"]["memory_used_bytes"] == 6 * MIB


def test_an_idle_link_shows_its_low_speed_and_is_no_fault(read):
    idle = {"nvmlDeviceGetUtilizationRates": (0, 0), "nvmlDeviceGetPerformanceState": 8}
    metrics = read({"nvmlDeviceGetCurrPcieLinkGeneration": 1, **idle})["metrics"]

    assert metrics["pcie_speed_transfers_per_second"] == 2.5e9
    assert metrics["pcie_speed_max_transfers_per_second"] == 32e9
    project.gpugauge("health", env=read.node.env, status=0)


def test_board_readings_stay_on_the_parent_of_mig_instances(tmp_path):
    found = project.devices("--all", env=nvml.Node(tmp_path, [nvml.h100_with_mig()]).env)
    parent, instance = found["gpu0"], found["gpu0.2"]

    assert list(found) == ["gpu0", "gpu0.0", "gpu0.2"]
    assert parent["metrics"]["power_watts"] == 612.5
    assert parent["missing"]["utilization_ratio"] == "unsupported"
    assert (instance["kind"], instance["parent"]) == ("partition", "gpu0")
    assert instance["metrics"]["memory_total_bytes"] == 9984 * MIB
    assert not {"power_watts", "energy_joules", "utilization_ratio"} & instance["metrics"].keys()
    assert [each["metrics"]["sm_active_ratio"] for each in found.values()] == [0.915, 0.2, 0.9]
    assert instance["attributes"]["mig.profile"] == "1g.10gb"


def test_a_link_that_was_never_connected_is_told_from_one_that_went_down(read):
    down = {f"nvmlDeviceGetNvLinkState {link}": 0 for link in (1, 2)}
    gpu = read({**nvml.nvlinks(3, peer="0000:3B:00.0"), **down, field(139, 2): (ULONGLONG, 0)})

    assert gpu["metrics"]["link_up_state"] == {"0": 1, "1": 0}
    assert gpu["metrics"]["link_transmit_bytes"] == {"0": 1000 * 1024, "1": 1001 * 1024}
    assert gpu["metrics"]["link_speed_bytes_per_second"]["0"] == 26.562e9
    assert {key: value for key, value in gpu["attributes"].items() if "link." in key} == {
        "link.type": "nvlink",
        "link.0.peer": "0000:3b:00.0",
        "link.1.peer": "0000:3b:00.0",
    }


@pytest.mark.parametrize(("state", "up"), [(0, 0), (1, 1), (2, 1), (3, 0), (4, None)])
def test_a_link_that_sleeps_is_up_and_one_that_carries_nothing_is_not(read, state, up):
    assert read({field(165, 1): (UINT, state)})["metrics"]["link_up_state"].get("1") == up


def test_links_that_mig_has_turned_off_did_not_go_down(tmp_path):
    off = {f"nvmlDeviceGetNvLinkState {link}": 0 for link in range(18)}
    peer = nvml.h100(1) | {"nvmlDeviceGetNvLinkState 0": 0}
    node = nvml.Node(tmp_path, [nvml.h100_with_mig(0) | off, peer])
    found = project.devices("--all", env=node.env)

    assert found["gpu0"]["missing"]["link_up_state"] == "unsupported"
    assert found["gpu1"]["metrics"]["link_up_state"] == {str(link): 1 for link in range(1, 18)}
    project.gpugauge("health", env=node.env, status=0)


def test_a_card_with_no_bridge_has_no_links(read):
    idle = {f"nvmlDeviceGetNvLinkState {link}": 0 for link in range(18)}
    gpu = read(idle | {field(139, link): (ULONGLONG, 0) for link in range(18)})

    assert gpu["missing"]["link_up_state"] == gpu["missing"]["link_errors"] == "unsupported"
    assert "link.type" not in gpu["attributes"]


def test_nvlink_5_has_counters_of_its_own(read):
    counters = {field(number): (ULONGLONG, number) for number in (202, 204, 214, 215, 219, 221)}
    metrics = read({"nvmlDeviceGetArchitecture": 10, field(91): (UINT, 1), **counters})["metrics"]

    assert (metrics["link_transmit_bytes"], metrics["link_receive_bytes"]) == (
        {"0": 202},
        {"0": 204},
    )
    assert metrics["link_errors"] == {
        "0.failed_recovery": 214,
        "0.recovery": 215,
        "0.effective": 219,
        "0.symbol": 221,
    }


@pytest.mark.parametrize(
    ("action", "faults"),
    [
        (0, set()),
        (1, {"reset_required"}),
        (2, {"reboot_required"}),
        (3, {"drain_required"}),
        (4, {"drain_required", "reset_required"}),
    ],
)
def test_the_recovery_that_the_driver_advises_is_a_fault(read, action, faults):
    states = read({field(230): (UINT, action)})["metrics"]["fault_state"]

    assert {fault for fault, on in states.items() if on} == faults


@pytest.mark.parametrize(
    ("status", "state", "mask", "summary", "faults", "health"),
    [
        (0, 3, 2, 1, (0, 0), "healthy"),
        (0, 3, 1, 0, (0, 1), "degraded"),
        (0, 3, 2, 2, (1, 0), "unhealthy"),
        (999, 3, 0, 0, (1, None), "unhealthy"),
        (999, 2, 0, 0, (None, None), None),
        (0, 77, 0, 0, (None, None), None),
    ],
)
def test_the_fabric_is_judged_once_it_has_come_up(
    read, status, state, mask, summary, faults, health
):
    info = ("00000000-0000-0000-0000-000000000000", status, 0, state, mask, summary)
    gpu = read({"nvmlDeviceGetGpuFabricInfoV": info})
    states = gpu["metrics"]["fault_state"]

    assert (states.get("fabric"), states.get("fabric_degraded")) == faults
    assert gpu["attributes"].get("fabric.health") == health


@pytest.mark.parametrize(
    ("driver", "without"), [("550.54.15", ()), ("535.183.01", ["nvmlDeviceGetGpuFabricInfoV"])]
)
def test_older_drivers_give_the_fabric_too(read, driver, without):
    cluster = "0a1b2c3d-0000-4000-8000-00000000beef"
    gpu = read({"nvmlDeviceGetGpuFabricInfoV": (cluster, 0, 7, 3, 0, 0)}, without, driver=driver)

    assert (gpu["attributes"]["fabric.cluster"], gpu["attributes"]["fabric.clique"]) == (
        cluster,
        "7",
    )
    assert gpu["metrics"]["fault_state"]["fabric"] == 0
