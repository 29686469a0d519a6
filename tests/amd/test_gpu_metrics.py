"""Every revision of the firmware's table, each chip's quirks, and tables that are broken."""

import json
import struct

import pytest

from support import amd_metrics, project
from support.amd_tree import MI250X, MI300X, PHOENIX, RX6900XT

MHZ = 1e6


def numbered(values, prefix="", scale=1, over=1):
    return {f"{prefix}{i}": value * scale / over for i, value in enumerate(values)}


def table_only(model, revision, **changes):
    """With no hwmon to fall back on."""
    return model.but(revision=revision, files={}, has_switch=False, **changes)


@pytest.mark.parametrize("revision", ["1.0", "1.1", "1.2", "1.3"])
def test_a_radeon_table_gives_every_field(machine, probe, revision):
    machine.add_gpu(table_only(RX6900XT, revision)).set_metrics(
        temperature_hbm=[61, 62], throttle_status=5, indep_throttle_status=1 << 16
    )
    stacks = {} if revision == "1.0" else {"hbm0": 61, "hbm1": 62}
    domains = {"soc0": 800, "vclk0": 41, "dclk0": 42, "vclk1": 43, "dclk1": 44}
    newest = revision == "1.3"
    probe.expect(
        power_watts=212,
        power_average_watts=212,
        energy_joules="unsupported",
        temperature_celsius=56,
        temperature_edge_celsius=56,
        temperature_hotspot_celsius=66,
        temperature_memory_celsius=60,
        temperature_sensor_celsius={"vr_gfx": 49, "vr_soc": 47, "vr_memory": 51, **stacks},
        utilization_ratio=0.64,
        memory_activity_ratio=0.09,
        multimedia_activity_ratio=0.07,
        clock_core_hertz=2165 * MHZ,
        clock_xcd_hertz="unsupported",
        clock_memory_hertz=1000 * MHZ,
        clock_domain_hertz={name: value * MHZ for name, value in domains.items()},
        fan_speed_rpm={"0": 1210},
        pcie_width_lanes=16,
        pcie_speed_transfers_per_second=16e9,
        voltage_volts={"gfx": 1.025, "soc": 0.987, "memory": 1.356} if newest else "unsupported",
        throttle_reasons_raw=1 << 16 if newest else 5,
    )


@pytest.mark.parametrize("revision", ["1.4", "1.5", "1.6", "1.7", "1.8", "1.9"])
def test_an_instinct_table_gives_every_field(machine, probe, revision):
    def since(first, value, otherwise="unsupported"):
        return value if revision >= first else otherwise

    machine.add_gpu(table_only(MI300X, revision)).set_metrics(throttle_status=0)
    causes = {"power": 20, "thermal": 3, "thermal_hardware": 0.1}
    causes |= {"thermal_regulator": 0.4, "thermal_memory": 0.5}
    links = [str(link) for link in range(1, 8)]
    probe.expect(
        power_watts=618,
        power_average_watts="unsupported",
        energy_joules=5_000_000,
        temperature_celsius=71,
        temperature_edge_celsius="unsupported",
        temperature_hotspot_celsius=71,
        temperature_memory_celsius=63,
        temperature_sensor_celsius={"vr_soc": 58},
        utilization_ratio=0.84,
        utilization_xcd_ratio=since("1.6", numbered(range(80, 88), over=100)),
        memory_activity_ratio=0.37,
        vcn_activity_ratio=numbered(range(11, 15), over=100),
        jpeg_activity_ratio=since("1.5", numbered(range(32), over=100)),
        clock_core_hertz=1635 * MHZ,
        clock_xcd_hertz=numbered(range(1600, 1680, 10), scale=MHZ),
        clock_memory_hertz=1300 * MHZ,
        clock_domain_hertz=numbered(range(1140, 1144), "soc", MHZ)
        | numbered(range(30, 34), "vclk", MHZ)
        | numbered(range(20, 24), "dclk", MHZ),
        throttle_seconds=since("1.6", causes),
        throttle_reasons_raw="unsupported",
        pcie_width_lanes=16,
        pcie_speed_transfers_per_second=32e9,
        pcie_bandwidth_raw=4321,
        pcie_bandwidth_accumulated_raw=123_456_789_012,
        pcie_replays=2,
        pcie_errors={"recovery": 1, "replay_rollover": 3}
        | since("1.5", {"nak_sent": 4, "nak_received": 5}, {})
        | since("1.6", {"peer_recovery": 6}, {}),
        link_width_lanes=16,
        link_lane_speed_transfers_per_second=32e9,
        link_up_state=since("1.7", dict.fromkeys(links, 1)),
        link_speed_bytes_per_second=since("1.7", dict.fromkeys(links, 64e9)),
        link_receive_bytes=numbered(range(8), scale=1000 * 1024),
        link_transmit_bytes=numbered(range(8), scale=3000 * 1024),
    )


@pytest.mark.parametrize("revision", ["2.0", "2.1", "2.2", "2.3", "2.4", "3.0"])
def test_an_apu_table_gives_every_field(machine, probe, revision):
    newest = revision == "3.0"
    gpu = machine.add_gpu(table_only(PHOENIX, revision, device_id=0x150E if newest else 0x15BF))
    gpu.set_metrics(average_cpu_voltage=1100, average_soc_voltage=900, average_gfx_voltage=700)
    domains = {"soc0": 402, "vclk0": 805, "cpu0": 1400, "cpu1": 0}
    domains |= {"fabric": 404} if newest else {}
    probe.expect(
        power_watts=13.401,
        power_rail_watts={"gfx": 5.85, "cpu": 2.499} | ({} if newest else {"soc": 0.743}),
        temperature_celsius=45.25,
        temperature_sensor_celsius={"soc": 47.37, "cpu0": 50, "cpu1": 51.25}
        | ({"skin": 35.98} if newest else {"cache0": 49}),
        utilization_ratio=0.79 if newest else 0.0079,
        multimedia_activity_ratio=0.12 if newest else 0.0012,
        clock_core_hertz=801 * MHZ,
        clock_memory_hertz=403 * MHZ,
        clock_domain_hertz={name: value * MHZ for name, value in domains.items()},
        voltage_volts={"cpu": 1.1, "soc": 0.9, "gfx": 0.7} if revision == "2.4" else "unsupported",
    )


@pytest.mark.parametrize("revision", ["2.0", "2.1", "2.2", "2.3", "2.4"])
def test_an_apus_present_clocks_come_before_its_averages(machine, probe, revision):
    machine.add_gpu(table_only(PHOENIX, revision)).set_metrics(current_gfxclk=9, current_uclk=8)
    probe.expect(clock_core_hertz=9 * MHZ, clock_memory_hertz=8 * MHZ)


@pytest.mark.parametrize(
    ("device_id", "revision", "firmware", "raw", "expected"),
    [
        (0x1638, "2.2", "0x0040000f", {"average_socket_power": 22}, {"power_watts": 22}),
        (0x1638, "2.2", "0x0040000e", {"average_socket_power": 22000}, {"power_watts": 22}),
        (0x1636, "2.2", "0x00373200", {"average_socket_power": 22}, {"power_watts": 22}),
        (0x1636, "2.2", "0x003731ff", {"average_socket_power": 22000}, {"power_watts": 22}),
        (
            0x1638,
            "2.2",
            None,
            {"current_uclk": 6, "current_fclk": 2000},
            {"clock_memory_hertz": 2e9},
        ),
        (0x163F, "2.2", None, {"average_gfx_activity": 100}, {"utilization_ratio": 1}),
        (0x150E, "3.0", "0x005d4600", {"average_gfx_activity": 4200}, {"utilization_ratio": 0.42}),
        (0x150E, "3.0", "0x005d4601", {"average_gfx_activity": 42}, {"utilization_ratio": 0.42}),
        (0x7480, "1.3", None, {"current_gfxclk": 1200}, {"clock_core_hertz": 801 * MHZ}),
        (0x738C, "1.3", None, {"energy_accumulator": 7 << 16}, {"energy_joules": "unsupported"}),
        (0x740F, "1.3", None, {"energy_accumulator": 7 << 16}, {"energy_joules": 7}),
        (0x75FF, "1.9", None, {"energy_accumulator": 7 << 16}, {"energy_joules": 7}),
        (0x740F, "1.3", None, {"current_fan_speed": 0}, {"fan_speed_rpm": "unsupported"}),
        (
            0x73BF,
            "1.3",
            None,
            {"temperature_vrmem": 0},
            {"temperature_sensor_celsius": "unsupported"},
        ),
    ],
)
def test_each_chip_has_its_own_units(machine, probe, device_id, revision, firmware, raw, expected):
    gpu = machine.add_gpu(table_only(PHOENIX, revision, device_id=device_id))
    gpu.write({"fw_version/smc_fw_version": firmware})
    gpu.set_metrics(**raw)
    probe.expect(**expected)


def test_an_apus_activity_comes_from_the_kernels_file_when_there_is_one(machine, probe):
    machine.add_gpu(PHOENIX).write({"gpu_busy_percent": 31})
    probe.expect(utilization_ratio=0.31)


def test_a_self_describing_table_is_read_by_its_tags(machine, probe):
    record = amd_metrics.tagged_record
    records = [
        record(900, 4, [1, 2, 3]),  # An id from the future.
        record(3, 4, 1400),
        record(48, 2, [70, -1, -5], signed=True),
        record(29, 8, [2**52 + 1, 0]),
        record(30, 8, 5000),  # The MI400's, which is no count of bytes.
        struct.pack("<Q", 1 | 4 << 10 | 9 << 20),  # A type from the future ends the table.
        record(0, 2, 99),
    ]
    machine.add_gpu(table_only(MI300X, "1.9")).write(
        {"gpu_metrics": amd_metrics.pack_records(records)}
    )
    probe.expect(
        power_watts=1400,
        temperature_sensor_celsius={"hbm0": 70, "hbm2": -5},
        link_receive_bytes={"0": 2**62 + 1024, "1": 0},
        link_transmit_bytes="unsupported",
        temperature_hotspot_celsius="unsupported",
    )


def test_unreported_clocks_are_never_averaged_in(machine, probe):
    gpu = machine.add_gpu()
    gpu.set_metrics(current_gfxclk=[1500, 0, 1200])
    probe.expect(clock_core_hertz=900 * MHZ, clock_xcd_hertz=numbered([1500, 0, 1200], scale=MHZ))
    gpu.set_metrics(current_gfxclk=[])
    probe.expect(clock_core_hertz=1601 * MHZ, clock_xcd_hertz=dict.fromkeys("012", "invalid"))


def test_a_sentinel_is_all_ones_at_the_fields_own_width(machine, probe):
    machine.add_gpu(table_only(MI300X, "1.8")).set_metrics(
        curr_socket_power=255, pcie_replay_count_acc=2**32 - 1, pcie_bandwidth_inst=2**64 - 1
    )
    probe.expect(power_watts=255, pcie_replays=2**32 - 1, pcie_bandwidth_raw="unsupported")


@pytest.mark.parametrize("width", [1, 2, 4, 8])
def test_a_tagged_record_has_the_sentinel_of_its_width(machine, probe, width):
    table = amd_metrics.pack_records([amd_metrics.tagged_record(3, width, 256**width - 1)])
    machine.add_gpu().write({"gpu_metrics": table})
    probe.expect(power_watts=617)  # From hwmon.


def test_a_value_out_of_range_is_dropped_and_not_clamped(machine, probe):
    gpu = machine.add_gpu()
    gpu.set_metrics(average_gfx_activity=2619)
    probe.expect(utilization_ratio=0.83)
    for garbage in (101, 808334905, 4294967295, -1, "busy"):
        gpu.write({"gpu_busy_percent": garbage})
        probe.expect(utilization_ratio="invalid")
    gpu.set_metrics(average_gfx_activity=5)
    probe.expect(utilization_ratio=0.05)


def test_a_count_of_partitions_beyond_the_records_reads_nothing_beyond_them(machine, probe):
    machine.add_gpu().set_metrics(num_partition=60000, gfx_busy_inst=[50])
    probe.expect(utilization_xcd_ratio={"0": 0.5})


GOOD = amd_metrics.pack("1.8", MI300X.metrics)
TAGGED = amd_metrics.pack("1.9", MI300X.metrics)
BROKEN = {
    "empty": (b"", "invalid"),
    "truncated": (GOOD[:-1], "invalid"),
    "all ones": (b"\xff" * len(GOOD), "invalid"),
    "all ones after the header": (amd_metrics.pack("1.8", {}), "invalid"),
    "a record past the end": (amd_metrics.framed("1.9", TAGGED[4:-1]), "invalid"),
    "unknown revision": (GOOD[:3] + b"\x2a" + GOOD[4:], "unsupported"),
    "another size": (amd_metrics.framed("1.8", GOOD[4:-8]), "unsupported"),
}
FROM_FILES = {
    "power_watts": 617,
    "temperature_celsius": 70,
    "temperature_memory_celsius": 62,
    "clock_core_hertz": 1601 * MHZ,
    "utilization_ratio": 0.83,
    "pcie_width_lanes": 16,
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_table_that_is_broken_from_the_start_falls_back_field_by_field(machine, probe, fault):
    table, absence = BROKEN[fault]
    gpu = machine.add_gpu()
    gpu.write({"gpu_metrics": table})
    probe.expect(**FROM_FILES, energy_joules=absence)
    if absence == "invalid":
        gpu.set_metrics()
        probe.await_values(power_watts=618, temperature_celsius=71, energy_joules=5_000_000)


@pytest.mark.parametrize("fault", BROKEN)
def test_a_table_that_breaks_later_falls_back_until_it_mends(machine, probe, fault):
    gpu = machine.add_gpu()
    from_table = probe.read(",".join([*FROM_FILES, "energy_joules"]))
    assert from_table["power_watts"] == 618
    gpu.write({"gpu_metrics": BROKEN[fault][0]})
    probe.expect(**FROM_FILES, energy_joules="invalid")
    gpu.set_metrics()
    probe.expect(**from_table)


def test_both_dies_of_an_mi250_report_one_shared_power_domain(machine, probe):
    for card in range(2):
        machine.add_gpu(MI250X).set_metrics(average_socket_power=400 + card)
        second = machine.add_gpu(MI250X)
        second.set_metrics(average_socket_power=0, energy_accumulator=0, temperature_edge=40)
        second.write({"hwmon/power1_cap": 0})
    domains = [device["power_domain"] for device in probe.ask("refresh").values()]
    assert "" != domains[0] == domains[1] != domains[2] == domains[3]
    probe.expect("gpu0", power_watts=400, energy_joules=70_000, temperature_celsius=56)
    probe.expect("gpu3", power_watts=401, energy_joules=70_000, power_limit_watts=560)
    machine.gpus[2].unplug()
    probe.await_values("gpu3", power_watts="invalid", temperature_celsius=40)


def test_a_job_on_either_die_of_an_mi250_or_both_is_charged_the_card_once(machine):
    machine.add_gpu(MI250X).set_metrics(energy_accumulator=0)  # So power is integrated.
    machine.add_gpu(MI250X).set_metrics(average_socket_power=0, energy_accumulator=0)
    for devices in ("gpu1", "gpu0,gpu1"):
        arguments = ["--json", "--root", machine.root, "-d", devices, "--", "sleep", 0.2]
        region = json.loads(project.gpugauge("run", *arguments).stderr)["regions"][0]
        assert region["energy"]["joules"] == pytest.approx(480 * region["seconds"], rel=0.01)


def test_an_mi250s_second_die_alone_does_not_look_free(machine, probe):
    machine.add_gpu(MI250X).set_metrics(average_socket_power=0, energy_accumulator=0)
    probe.expect(power_watts="unsupported", energy_joules="unsupported")
