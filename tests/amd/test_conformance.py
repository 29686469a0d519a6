"""Against what others made: captures of real GPUs, and AMD's own rocm-smi."""

import csv
import json
import subprocess
import sys

import pytest

from support import project
from support.amd_tree import RX6900XT

# From a capture's name for a value to our metric, its instance, and the size of the capture's unit.
METRICS = {
    "busy": ("utilization_ratio", None, 0.01),
    "link_speed": ("pcie_speed_transfers_per_second", None, 1e9),
    "link_width": ("pcie_width_lanes", None, 1),
    "temp.1": ("temperature_celsius", None, 1),
    "temp.1.crit": ("temperature_slowdown_celsius", "gpu", 1),
    "temp.edge": ("temperature_edge_celsius", None, 1),
    "temp.junction": ("temperature_hotspot_celsius", None, 1),
    "temp.mem": ("temperature_memory_celsius", None, 1),
    "temp.edge.crit": ("temperature_slowdown_celsius", "edge", 1),
    "temp.junction.crit": ("temperature_slowdown_celsius", "hotspot", 1),
    "temp.mem.crit": ("temperature_slowdown_celsius", "memory", 1),
    "temp.vrgfx": ("temperature_sensor_celsius", "vr_gfx", 1),
    "temp.vrsoc": ("temperature_sensor_celsius", "vr_soc", 1),
    "temp.vrmem": ("temperature_sensor_celsius", "vr_memory", 1),
    "temp.soc": ("temperature_sensor_celsius", "soc", 1),
    "temp.skin": ("temperature_sensor_celsius", "skin", 1),
    "power.average": ("power_average_watts", None, 1),
    "power.current": ("power_watts", None, 1),
    "power.cap_current": ("power_limit_watts", None, 1),
    "power.cap_default": ("power_limit_default_watts", None, 1),
    "power.cap_min": ("power_limit_min_watts", None, 1),
    "power.cap_max": ("power_limit_max_watts", None, 1),
    "power.apu": ("power_rail_watts", "apu", 1),
    "power.gfx": ("power_rail_watts", "gfx", 1),
    "power.soc": ("power_rail_watts", "soc", 1),
    "power.core": ("power_rail_watts", "cpu", 1),
    "clock.sclk": ("clock_core_hertz", None, 1e6),
    "clock.mclk": ("clock_memory_hertz", None, 1e6),
    "clock.current_gfxclk": ("clock_core_hertz", None, 1e6),
    "clock.current_uclk": ("clock_memory_hertz", None, 1e6),
    "clock.current_socclk": ("clock_domain_hertz", "soc0", 1e6),
    "clock.current_vclk": ("clock_domain_hertz", "vclk0", 1e6),
    "clock.current_dclk": ("clock_domain_hertz", "dclk0", 1e6),
    "clock.current_dclk1": ("clock_domain_hertz", "dclk1", 1e6),
    "fan.speed_current": ("fan_speed_rpm", "0", 1),
    "fan.speed_max": ("fan_speed_max_rpm", "0", 1),
    "fan.pwm_current": ("fan_speed_ratio", "0", 1 / 255),
    "voltage.gfx": ("voltage_volts", "gfx", 1e-3),
    "voltage.soc": ("voltage_volts", "soc", 1e-3),
    "voltage.northbridge": ("voltage_volts", "soc", 1e-3),
    "voltage.mem": ("voltage_volts", "memory", 1e-3),
    "vram.total": ("memory_total_bytes", None, 1),
    "vram.used": ("memory_used_bytes", None, 1),
    "node1.mem_bank0.size_in_bytes": ("memory_total_bytes", None, 1),
    "average_gfx_activity": ("utilization_ratio", None, 0.01),
    "average_socket_power": ("power_watts", None, 1),
    "average_gfx_power": ("power_rail_watts", "gfx", 1),
    "average_cpu_power": ("power_rail_watts", "cpu", 1),
    "current_gfxclk": ("clock_core_hertz", None, 1e6),
    "current_uclk": ("clock_memory_hertz", None, 1e6),
    "temperature_edge": ("temperature_edge_celsius", None, 1),
    "temperature_gfx": ("temperature_celsius", None, 1),
    "temperature_soc": ("temperature_sensor_celsius", "soc", 1),
    "power_throttled": ("throttle_state", "power", 1),
    "current_throttled": ("throttle_state", "current", 1),
    "thermal_throttled": ("throttle_state", "thermal", 1),
}
ATTRIBUTES = {"driver": "driver", "vbios": "vbios", "perf_level": "performance_level"}
NOT_READINGS = ("dpm.", "pci_", "node1.mem_bank0.flags")  # The indexes of levels, and ids.

# Where the capture's figure is from a source that is wrong, or was read a moment apart.
OTHERWISE = {
    # The capture's figure is cut down to whole megahertz.
    "rx580": {"clock.sclk": 798.08},
    # The link behind the card's own switch, rather than the slot's.
    "rx5500xt": {"link_speed": 8, "link_width": 8},
    "rx6600xt": {"link_speed": 8, "link_width": 8},
    "rx9070": {"link_speed": 16},
    # This chip's table holds its present core clock at 1200 MHz.
    "rx7600s": {"clock.current_gfxclk": 0},
    # On APUs hwmon has the fraction of a watt wrong.
    "phoenix": {"power.average": 3.401, "power.current": 3.401},
    "strixpoint": {"power.average": 9.839, "power.current": 9.839, "clock.sclk": 849},
}

# Where the kernel prints a constant in place of a sensor.
PLACEHOLDERS = {("strixpoint", "voltage.gfx"), ("strixpoint", "voltage.northbridge")}

TREES = """hd7870 r7-240 rx580 vega56 rx5500xt rx6600xt rx6900xt rx7600s rx7700s rx7900xtx rx9070
    vangogh phoenix strixpoint kfd-vega10"""


def check_capture(captures, name, probe):
    values, attributes = probe.read(), probe.ask("attributes", "gpu0")
    with (captures / "amd" / name / "expected.tsv").open() as file:
        rows = {row["key"]: row["value"] for row in csv.DictReader(file, delimiter="\t")}
    if "pci_device" in rows:
        assert attributes["pci_id"] == f"{rows['pci_vendor']}:{rows['pci_device']}".lower()
    for key, text in rows.items():
        if key in ATTRIBUTES:
            assert attributes[ATTRIBUTES[key]] == text
        elif (name, key) in PLACEHOLDERS:
            assert values[METRICS[key][0]] == "unsupported"
        elif not key.startswith(NOT_READINGS):
            metric, instance, unit = METRICS[key]
            ours = (values[metric][instance] if instance else values[metric]) / unit
            theirs = OTHERWISE.get(name, {}).get(key, float(text.split()[0]))
            # They cut temperatures down to whole degrees.
            assert (int(ours) if "celsius" in metric else ours) == pytest.approx(theirs), key


@pytest.mark.parametrize("name", TREES.split())
def test_a_captured_tree_gives_its_values(captures, unpack, start_probe, name):
    check_capture(captures, name, start_probe(unpack(name)))


def add_captured_table(captures, machine, name, device_id):
    gpu = machine.add_gpu(RX6900XT.but(device_id=device_id, files={}))
    gpu.write({"gpu_metrics": (captures / "amd" / name / "gpu_metrics").read_bytes()})


@pytest.mark.parametrize(("name", "chip"), [("blob-v1.3-dgpu", 0x73FF), ("blob-v2.2-apu", 0x163F)])
def test_a_captured_table_gives_its_values(captures, machine, probe, name, chip):
    add_captured_table(captures, machine, name, chip)
    check_capture(captures, name, probe)


@pytest.mark.parametrize(
    ("name", "chip", "watts", "megahertz", "busy"),
    [
        ("blob-v1.3-rx7600", 0x7480, 19, 1480, 0.27),
        ("blob-v2.2-5600g", 0x1638, 22, 400, 0.0002),
        ("blob-v3.0-ai365", 0x150E, 8.991, 845, 0.03),
    ],
)
def test_a_captured_table_has_its_chips_quirks(
    captures, machine, probe, name, chip, watts, megahertz, busy
):
    add_captured_table(captures, machine, name, chip)
    probe.expect(power_watts=watts, clock_core_hertz=megahertz * 1e6, utilization_ratio=busy)
    assert probe.value("throttle_state")["thermal"] != 1


def test_the_mi210_nodes_order_is_the_compute_drivers(unpack, start_probe):
    root = unpack("kfd-mi210-x8")
    probe, devices = start_probe(root), project.devices("--root", root)
    buses = [devices[each]["pci"][5:7] for each in probe.ask("visible")]
    assert buses == ["63", "43", "03", "26", "e3", "c3", "83", "a3"]
    hive = probe.ask("attributes", "0000:63:00.0")["link.peers"]
    assert sorted(hive.split(",")) == ["0000:03:00.0", "0000:26:00.0", "0000:43:00.0"]


def test_the_cpx_node_has_63_partitions_under_8_gpus(unpack, start_probe):
    root = unpack("kfd-mi300x-cpx")
    devices = project.devices("--root", root).values()
    partitions = [each["id"] for each in devices if each["kind"] == "partition"]
    assert (len(devices), len(partitions)) == (8 + 63, 63)
    assert {each["pci"][-2:] for each in devices} == {".0"}
    assert sorted(start_probe(root).ask("visible")) == partitions


@pytest.fixture(params=["1.6", "1.7", "1.8"])
def node(request, tmp_path):
    if not project.CHECKERS:
        pytest.skip("GPUGAUGE_CHECKERS does not name a folder with amd-node")
    make = [project.CHECKERS / "amd-node", "make", tmp_path / "node", "--metrics", request.param]
    subprocess.run(make, check=True)
    return tmp_path / "node"


def test_a_generated_node_gives_the_values_that_were_put_in(node):
    gpus = json.loads((node / "expected.json").read_text())["gpus"]
    devices = project.devices("--all", "--root", node).values()
    for gpu, device in zip(gpus, devices, strict=True):
        table = gpu["gpu_metrics"]
        assert (device["pci"], device["name"]) == (gpu["bdf"], gpu["name"])
        assert device["uuid"] == f"GPU-{gpu['unique_id']}"
        assert device["attributes"]["serial"] == gpu["serial_number"]
        expected = {
            "power_watts": table["curr_socket_power"],
            "power_limit_watts": gpu["power_cap_uw"] / 1e6,
            "energy_joules": table["energy_accumulator"] / 2**16,
            "temperature_celsius": table["temperature_hotspot"],
            "temperature_memory_celsius": table["temperature_mem"],
            "utilization_ratio": table["average_gfx_activity"] / 100,
            "memory_activity_ratio": table["average_umc_activity"] / 100,
            "clock_core_hertz": sum(table["current_gfxclk"]) / 8 * 1e6,
            "clock_xcd_hertz": by_index(table["current_gfxclk"], 1e6),
            "utilization_xcd_ratio": by_index(table["xcp0_gfx_busy_inst"], 0.01),
            "clock_memory_hertz": table["current_uclk"] * 1e6,
            "memory_total_bytes": gpu["vram_total_bytes"],
            "memory_used_bytes": gpu["vram_used_bytes"],
            "system_memory_used_bytes": gpu["gtt_used_bytes"],
            "pcie_bandwidth_accumulated_raw": table["pcie_bandwidth_acc"],
            "pcie_replays": table["pcie_replay_count_acc"],
            "link_receive_bytes": by_index(table["xgmi_read_data_acc"], 1024),
            "link_transmit_bytes": by_index(table["xgmi_write_data_acc"], 1024),
            "ras_corrected_errors": {block: counts["ce"] for block, counts in gpu["ras"].items()},
            "ras_uncorrected_errors": {block: counts["ue"] for block, counts in gpu["ras"].items()},
        }
        for metric, value in expected.items():
            assert device["metrics"][metric] == pytest.approx(value, rel=1e-12), metric


def by_index(values, scale):
    return {str(i): value * scale for i, value in enumerate(values)}


@pytest.mark.plain_build
def test_a_generated_node_reads_as_it_does_in_rocm_smi(node):
    if not project.ROCM_SMI:
        pytest.skip("GPUGAUGE_ROCM_SMI does not name an installation")
    on_node = [project.CHECKERS / "amd-node", "run", node, "--"]
    if subprocess.run([*on_node, "true"], check=False).returncode:
        pytest.skip("this user may not make a mount namespace")
    shown = "bus uniqueid power maxpower temp use memuse clocks energycounter meminfo=vram"
    rocm_smi = [sys.executable, project.ROCM_SMI / "bin/rocm-smi", "--json"]
    output = subprocess.check_output([*on_node, *rocm_smi, *(f"--show{s}" for s in shown.split())])
    cards = {card["PCI Bus"].lower(): card for card in json.loads(output).values()}
    devices = project.devices("--root", node).values()
    assert len(cards) == len(devices) == 8
    for device in devices:
        card, ours = cards[device["pci"]], device["metrics"]
        assert int(card["Unique ID"], 16) == int(device["uuid"][4:], 16)
        for key, value in {
            "Current Socket Graphics Package Power (W)": ours["power_watts"],
            "Max Graphics Package Power (W)": ours["power_limit_watts"],
            "Energy counter": ours["energy_joules"] * 2**16,
            "Temperature (Sensor junction) (C)": ours["temperature_hotspot_celsius"],
            "Temperature (Sensor memory) (C)": ours["temperature_memory_celsius"],
            "GPU use (%)": ours["utilization_ratio"] * 100,
            "GPU Memory Read/Write Activity (%)": ours["memory_activity_ratio"] * 100,
            "sclk clock speed:": ours["clock_xcd_hertz"]["0"] / 1e6,
            "mclk clock speed:": ours["clock_memory_hertz"] / 1e6,
            "fclk clock speed:": ours["clock_domain_hertz"]["fabric"] / 1e6,
            "VRAM Total Memory (B)": ours["memory_total_bytes"],
            "VRAM Total Used Memory (B)": ours["memory_used_bytes"],
        }.items():
            assert float(card[key].strip("(Mhz)")) == pytest.approx(value, rel=1e-12), key
