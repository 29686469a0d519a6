"""What comes from text files: hwmon, levels, the slot's link, error counts and attributes."""

from pathlib import Path

import pytest

from support import project
from support.amd_tree import GIB, MI300X, PHOENIX, RX6900XT, link, pcie_link, write

NO_TABLE = RX6900XT.but(revision=None)


def test_a_card_without_a_table_is_read_from_hwmon(machine, probe):
    machine.add_gpu(NO_TABLE)
    probe.expect(
        power_watts=211,
        power_limit_watts=289,
        voltage_volts={"gfx": 1.02},
        temperature_celsius=55,
        temperature_hotspot_celsius=65,
        temperature_slowdown_celsius={"gpu": 100, "edge": 100, "hotspot": 110, "memory": 100},
        fan_speed_rpm={"0": 1200},
        fan_speed_ratio={"0": 0.4},
        fan_speed_max_rpm={"0": 3400},
        clock_core_hertz=2160e6,
        clock_core_max_hertz=2660e6,
        clock_memory_max_hertz=1000e6,
        utilization_ratio=0.63,
        memory_total_bytes=16 * GIB,
        memory_used_bytes=3 * GIB,
        memory_free_bytes=13 * GIB,
        energy_joules="unsupported",
        throttle_state="unsupported",
    )


@pytest.mark.parametrize(
    ("levels", "hertz"),
    [
        ("0: 500Mhz \n1: 1637MHz *\n2: 2100Mhz ", 1637e6),
        ("S: 94Mhz *\n0: 500Mhz\n1: 2100Mhz", 94e6),
        ("0: 255Mhz\n1: 0Mhz *\n2: 2100Mhz", 0),
        ("4294967295: 500Mhz *\n1: 2100Mhz", 500e6),
        ("S: 0Mhz *\n1: 500Mhz \n2: 2100Mhz ", 0),
        ("F: 1637Mhz *\n0: 500Mhz \n1: 2100Mhz ", 1637e6),
        ("S: 500Mhz\n1: 2100Mhz", "invalid"),
        ("unavailable", "invalid"),
        ("", "unsupported"),
    ],
)
def test_a_level_is_found_by_its_star_and_never_by_its_index(machine, probe, levels, hertz):
    machine.add_gpu(NO_TABLE).write({"hwmon/freq1_input": None, "pp_dpm_sclk": levels})
    probe.expect(clock_core_hertz=hertz, clock_core_max_hertz=2100e6)


def test_a_list_without_a_star_is_gated_only_if_the_firmware_says_so(machine, probe):
    """The kernel also leaves the star out for a clock that runs between two levels."""
    gpu = machine.add_gpu(PHOENIX)
    gpu.write(
        dict.fromkeys(["pp_dpm_vclk", "pp_dpm_socclk", "pp_dpm_fclk"], "0: 400Mhz \n1: 800Mhz ")
    )
    gpu.set_metrics(average_vclk_frequency=0, average_socclk_frequency=644)
    clocks = probe.value("clock_domain_hertz")
    assert (clocks["vclk0"], clocks["soc0"], clocks["fabric"]) == (0, 644e6, "invalid")


def test_a_core_that_hwmon_says_is_gated_reads_zero(machine, probe):
    machine.add_gpu(NO_TABLE).write({"hwmon/freq1_input": 0, "pp_dpm_sclk": "0: 500Mhz "})
    probe.expect(clock_core_hertz=0)


def test_an_apus_fabric_clock_is_not_its_tables_copy_of_the_memory_clock(machine, probe):
    gpu = machine.add_gpu(PHOENIX)
    gpu.set_metrics(average_uclk_frequency=800, average_fclk_frequency=800)
    gpu.write({"pp_dpm_fclk": "0: 400Mhz \n1: 1600Mhz *"})
    assert probe.value("clock_domain_hertz")["fabric"] == 1600e6


@pytest.mark.parametrize("device_id", [0x150E, 0x1586, 0x1114])
def test_the_constants_that_strix_has_for_sensors_are_no_readings(machine, probe, device_id):
    gpu = machine.add_gpu(PHOENIX.but(device_id=device_id, revision="3.0"))
    gpu.write({"hwmon/in0_input": 0, "hwmon/in1_input": 0, "pp_dpm_dclk": "0: 800Mhz "})
    probe.expect(voltage_volts="unsupported")
    assert "dclk0" not in probe.value("clock_domain_hertz")


@pytest.mark.parametrize(
    ("device_id", "watts"), [(0x13FE, 150), (0x164E, "unsupported"), (0x13C0, "unsupported")]
)
def test_power_that_overflows_the_table_is_not_taken_from_it(machine, probe, device_id, watts):
    gpu = machine.add_gpu(PHOENIX.but(device_id=device_id))
    gpu.set_metrics(average_socket_power=150_000 % 2**16, average_cpu_power=2**16 - 1)
    gpu.write({"hwmon/power1_input": 150_000_000})
    probe.expect(power_watts=watts, power_rail_watts="unsupported")


def test_all_ones_in_a_file_is_no_value(machine, probe):
    ones = dict.fromkeys(["hwmon/freq1_input", "hwmon/power1_average"], 2**32 - 1)
    machine.add_gpu(NO_TABLE).write({**ones, "pp_dpm_sclk": "0: 500Mhz *"})
    probe.expect(power_watts="invalid", clock_core_hertz=500e6)


@pytest.mark.parametrize(("core", "thermal"), [(10, 1), (13, 0)])
def test_an_unlisted_chip_is_known_by_its_graphics_core(machine, probe, core, thermal):
    gpu = machine.add_gpu(RX6900XT.but(device_id=0xFFF0))
    gpu.write({"ip_discovery/die/0/11/0/major": core})
    gpu.set_metrics(indep_throttle_status=1 << 36)
    assert probe.value("throttle_state")["thermal"] == thermal


def expect_link(probe, speed, width, max_speed, max_width):
    probe.expect(
        pcie_speed_transfers_per_second=speed * 1e9,
        pcie_width_lanes=width,
        pcie_speed_max_transfers_per_second=max_speed * 1e9,
        pcie_width_max_lanes=max_width,
    )


def test_the_link_is_the_slots_and_not_the_one_behind_the_cards_switch(machine, probe):
    gpu = machine.add_gpu(NO_TABLE)
    write(gpu.switch, pcie_link(2.5, 4, 16, 16))
    write(gpu.slot, pcie_link(2.5, 4, 32, 8))
    expect_link(probe, 2.5, 4, 16, 8)


@pytest.mark.parametrize(
    ("outer", "inner", "is_own"),
    [
        ("1022:57ad", "1022:57a3", False),  # A chipset.
        ("1022:1470", "1022:1471", True),  # Vega 10.
        ("1022:14c7", "1002:14c8", True),  # MI210.
        ("1022:1500", "1002:1501", True),  # MI300X.
    ],
)
def test_a_cards_own_switch_is_told_from_the_boards(machine, probe, outer, inner, is_own):
    gpu = machine.add_gpu(NO_TABLE.but(device_id=0x67DF))
    for port, ids in ((gpu.switch, outer), (gpu.inner_port, inner)):
        write(port, {"vendor": f"0x{ids[:4]}", "device": f"0x{ids[5:]}"})
    write(gpu.switch, pcie_link(8, 4))
    expect_link(probe, *((8, 4, 8, 4) if is_own else (16, 16, 16, 16)))


@pytest.mark.parametrize(
    ("slot_speed", "busy", "codes"),
    [(16, 84, []), (32, 84, ["pcie_degraded"]), (32, 0, ["pcie_idle"])],
)
def test_an_instincts_link_is_judged_by_its_slot_and_under_load(machine, slot_speed, busy, codes):
    gpu = machine.add_gpu(MI300X.but(has_switch=True))
    gpu.set_metrics(pcie_link_speed=160, average_gfx_activity=busy)
    write(gpu.slot, pcie_link(16, 16, slot_speed))
    write(gpu.switch, {"vendor": "0x1022", "device": "0x1500", **pcie_link(16, 16, 32)})
    write(gpu.inner_port, pcie_link(32, 16))
    findings = project.gpugauge_json("health", "--root", machine.root, status=None)["findings"]
    assert [each["code"] for each in findings if "pcie" in each["code"]] == codes


def test_without_its_switch_a_card_takes_the_link_from_its_firmware(machine, probe):
    levels = "0: 2.5GT/s, x1 81Mhz *\n1: 8.0GT/s, x8 619Mhz "
    machine.add_gpu(NO_TABLE.but(has_switch=False)).write({"pp_dpm_pcie": levels})
    expect_link(probe, 2.5, 1, 8, 8)


def test_errors_are_counted_by_block_and_each_block_once(machine, probe):
    gpu = machine.add_gpu()
    gpu.write({"ras/umc_err_count": "ue: 1\nce: 20\nde: 3", "ras/aca_umc": "ue: 1\nce: 20\nde: 3"})
    gpu.write({"ras/gfx_err_count": "ue: 2\nce: 5", "ras/features": "feature mask: 0x3"})
    probe.expect(
        ras_corrected_errors={"umc": 20, "gfx": 5},
        ras_uncorrected_errors={"umc": 1, "gfx": 2},
        ras_deferred_errors={"umc": 3},
        ecc_corrected_errors=25,
        ecc_uncorrected_errors=3,
        ecc_memory_corrected_errors=20,
        ecc_memory_uncorrected_errors=1,
    )
    gpu.write({"ras/gfx_err_count": "Query currently inaccessible"})
    probe.expect(ras_corrected_errors={"umc": 20, "gfx": "invalid"}, ecc_corrected_errors="invalid")


def test_bad_pages_are_counted_however_many_there_are(machine, probe):
    lines = [
        f"0x{0xFF00 + i:08X} : 0x00001000 : {flag}" for i, flag in enumerate("R" * 400 + "PPF")
    ]
    machine.add_gpu().write({"ras/gpu_vram_bad_pages": "\n".join(lines)})
    probe.expect(retired_pages={"retired": 400, "pending": 2, "failed": 1})


def test_attributes_say_what_the_gpu_is(machine, probe):
    gpu = machine.add_gpu()
    expected = {"chip": "gfx942", "driver": "amdgpu", "driver_version": "6.10.5"}
    expected |= {"vbios": "113-M3000100-102", "serial": gpu.serial, "performance_level": "auto"}
    expected |= {"numa_node": "0", "socket": "0000:05:00", "compute_units": "304"}
    assert probe.ask("attributes", "gpu0").items() >= expected.items()
    assert project.devices("--root", machine.root)["gpu0"]["uuid"] == gpu.uuid


def test_an_apus_memory_is_unified_and_never_the_hosts_figure(machine, probe):
    machine.add_gpu(PHOENIX).write({"mem_info_gtt_total": 30 * GIB, "mem_info_gtt_used": 2 * GIB})
    machine.add_gpu()
    assert [each["unified_memory"] for each in probe.ask("refresh").values()] == [True, False]
    probe.expect(
        memory_total_bytes=GIB // 2,
        memory_used_bytes=GIB // 4,
        system_memory_total_bytes=30 * GIB,
        system_memory_used_bytes=2 * GIB,
    )


@pytest.mark.parametrize(
    ("device_id", "name", "needs"),
    [
        (0x75A3, "AMD Instinct MI355X", "/"),
        (0x73BF, "AMD Radeon RX 6800 XT", "/usr/share/libdrm/amdgpu.ids"),
        (0x6818, "AMD Pitcairn XT [Radeon HD 7870 GHz Edition]", "/usr/share/misc/pci.ids"),
        (0xFFF0, "AMD GPU 1002:fff0", "/"),
    ],
)
def test_a_card_that_does_not_name_itself_is_looked_up(machine, device_id, name, needs):
    if not Path(needs).exists():
        pytest.skip(f"there is no {needs}")
    machine.add_gpu(NO_TABLE.but(device_id=device_id)).write({"revision": "0xc1"})
    assert project.devices("--root", machine.root)["gpu0"]["name"] == name


def test_connectors_and_other_drivers_cards_are_passed_over(machine):
    gpu = machine.add_gpu(RX6900XT)
    other = machine.add_gpu(RX6900XT)
    link(machine.root / "sys/class/drm/card1-DP-1", gpu.folder / "drm/card1")
    other.write({"uevent": f"DRIVER=ast\nPCI_ID=1A03:2000\nPCI_SLOT_NAME={other.address}"})
    assert list(project.devices("--root", machine.root)) == ["gpu0"]


def test_a_gpu_without_its_driver_is_named_with_the_remedy(machine):
    gpu = machine.add_gpu(RX6900XT)
    (machine.root / "sys/class/drm/card1").unlink()
    complaint = project.gpugauge("status", "--root", machine.root, status=1).stderr
    assert gpu.address in complaint
    assert "modprobe amdgpu" in complaint
    link(gpu.folder / "driver", machine.root / "sys/bus/pci/drivers/vfio-pci")
    assert "modprobe" not in project.gpugauge("status", "--root", machine.root, status=1).stderr


def test_a_sample_is_one_read_of_each_file_and_nothing_else(machine, probe):
    machine.add_gpu()
    probe.read("basic")
    probe.ask("calls")
    for _ in range(10):
        probe.read("basic")
    assert probe.ask("calls") == {"reads": 20, "opens": 0, "allocations": 0}
