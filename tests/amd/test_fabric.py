"""XGMI links, and the scale-up fabric's info and telemetry."""

import os
import subprocess

import pytest

from support import project
from support.amd_fabric import CATEGORIES, TELEMETRY, join_fabric, set_telemetry
from support.amd_tree import MI300X, RX6900XT

WRITES = "station#0/IFOE_SDP_TX_PACK_WR_REQ#0x1"
NAMELESS = "station#0/UNKNOWN#0xff"
LINK_UPS = "port#5/NETPORT_LINK_UP_COUNT#0x2"


def items(category):
    return {name: 100 * category + i for i, name in enumerate((WRITES, NAMELESS, LINK_UPS), 1)}


def attributes(probe, prefix, device="gpu0"):
    found = probe.ask("attributes", device)
    return {key.removeprefix(prefix): found[key] for key in found if key.startswith(prefix)}


def test_xgmi_peers_are_gpus_and_not_partitions_or_the_gpu_itself(machine, probe):
    machine.add_gpu(partitions=2)
    peers = [machine.add_gpu(partitions=4), machine.add_gpu()]
    machine.add_gpu(RX6900XT)
    expected = ",".join(peer.address for peer in peers)
    assert attributes(probe, "link.") == {"type": "xgmi", "peers": expected}
    assert attributes(probe, "link.", "gpu3") == {}


def test_a_links_peer_is_found_by_its_place_in_the_same_hive(machine, probe):
    wires = [
        "02:04 ->  01:07\n02:0a ->  03:01",
        "03:01 ->  02:0a",
        "01:07 ->  02:04",
        "01:01 ->  02:01",
    ]
    for hive, text in zip((11, 11, 11, 12), wires, strict=True):
        gpu = machine.add_gpu(MI300X.but(revision="1.9"))
        gpu.write({"xgmi_port_num": text, "xgmi_hive_info/xgmi_hive_id": hive})
    found = attributes(probe, "link.")
    assert (found["4.peer"], found["10.peer"]) == (machine.gpus[2].address, machine.gpus[1].address)
    assert found["peers"] == f"{machine.gpus[1].address},{machine.gpus[2].address}"


INNER_ORDER = [0, 3, 1, 2, 7, 6, 4, 5]  # The port of each of the table's links.


@pytest.mark.parametrize(
    ("revision", "ports"),
    [
        ("1.4", dict(enumerate(INNER_ORDER))),
        ("1.7", dict(enumerate(INNER_ORDER))),
        ("1.8", {f"port{port}": port for port in range(8)}),  # It has had both orders.
        ("1.9", {port: port for port in range(8)}),
    ],
)
def test_a_peer_has_the_number_that_its_traffic_has(machine, probe, revision, ports):
    gpus = [machine.add_gpu(MI300X.but(revision=revision)) for _ in range(9)]
    gpus[0].write({"xgmi_port_num": "\n".join(f"09:0{n} ->  0{n + 1}:01" for n in range(8))})
    for port, peer in enumerate(gpus[1:]):
        peer.write({"xgmi_port_num": f"0{port + 1}:01 ->  09:0{port}"})
    found = {key: peer for key, peer in attributes(probe, "link.").items() if "." in key}
    assert found == {f"{link}.peer": gpus[port + 1].address for link, port in ports.items()}


def test_a_link_that_is_down_differs_from_one_that_was_never_there(machine, probe):
    machine.add_gpu().set_metrics(xgmi_link_status=[0xFFFF, 1, 0, 2])
    probe.expect(link_up_state={"1": 1, "2": 0})


def test_fabric_info_has_every_fact(machine, probe):
    join_fabric(machine.add_gpu())
    machine.add_gpu()
    assert attributes(probe, "fabric.") == {
        "version": "1",
        "endpoint": "0000:05:00.1",
        "type": "UALoE",
        "state": "active",
        "accelerator_id": "7",
        "bandwidth_megabits_per_second": "800000",
        "latency_nanoseconds": "250",
        "physical_pod_id": "00112233-4455-6677-8899-aabbccddeeff",
        "physical_pod_size": "72",
        "virtual_pod_id": "3",
        "virtual_pod_size": "8",
        "active_accelerators": "4,5,6,7",
        "local_accelerators": "6,7",
        "address_mode": "source-aliasing",
    }
    assert attributes(probe, "socket") == {"": "0000:05:00"}
    assert attributes(probe, "fabric.", "gpu1") == {}


def test_partial_fabric_info_says_what_it_lacks(machine, probe):
    gaps = {"accel_id": 2**32 - 1, "latency": None, "ppod_id": "12-34", "addr_mode": "invalid"}
    join_fabric(machine.add_gpu(), **gaps, vpod_active_accels=b"", local_accels="")
    found = attributes(probe, "fabric.")
    lacking = "accelerator_id,latency_nanoseconds,physical_pod_id,active_accelerators,address_mode"
    assert (found["partial"], found["local_accelerators"]) == (lacking, "none")
    assert not found.keys() & set(lacking.split(","))


@pytest.mark.parametrize("major", [26, 27])
def test_telemetry_has_every_category_and_allocates_its_storage_once(machine, start_probe, major):
    gpu = machine.add_gpu()
    env = set_telemetry(gpu, major=major)
    probe = start_probe(**env)
    probe.await_values(
        **{f"fabric_{name}_raw": items(n) for n, name in enumerate(CATEGORIES)},
        fabric_generations={name: 10 + n for n, name in enumerate(CATEGORIES)},
    )
    set_telemetry(gpu, [line.replace(" 301", f" {2**60 + 1}") for line in TELEMETRY])
    probe.expect(fabric_pfc_raw=items(3) | {WRITES: 2**60 + 1})
    assert len((env["AMD_SMI_STANDIN_FILES"] / "allocations").read_text().splitlines()) == 7


def test_a_library_whose_layouts_are_unknown_costs_its_metrics_only(machine, start_probe):
    env = set_telemetry(machine.add_gpu(), major=28)
    start_probe(**env).await_values(fabric_ualoe_raw="unsupported", power_watts=618)
    assert not (env["AMD_SMI_STANDIN_FILES"] / "allocations").exists()


def test_a_category_that_fails_costs_that_category_only(machine, start_probe):
    env = set_telemetry(machine.add_gpu(), [*TELEMETRY, "status 1 2", "status 2 10", "status 3 12"])
    machine.add_gpu()
    probe = start_probe(**env)
    probe.await_values(
        fabric_ualoe_raw=items(0),
        fabric_switch_raw="unsupported",
        fabric_crypto_raw="permission",
        fabric_pfc_raw="invalid",
    )
    probe.await_values("gpu1", fabric_ualoe_raw="unsupported", fabric_generations="unsupported")


def test_telemetry_that_is_refused_names_the_privilege(machine):
    env = set_telemetry(machine.add_gpu(), [*TELEMETRY, "status 2 10", "status 3 10"])
    said = project.gpugauge("links", "--telemetry=all", "--root", machine.root, env=env).stderr
    [line] = said.splitlines()
    assert "fabric_crypto_raw of gpu0 needs root, or access to the ifoe" in line


def test_garbage_from_the_library_costs_those_readings_only(machine, start_probe):
    gpu = machine.add_gpu()
    unterminated = "n" * 32
    lines = [f"item 0 {unterminated} 65 2 9", f"item 0 port 5 2 {2**64 - 1}"]
    probe = start_probe(**set_telemetry(gpu, lines + TELEMETRY[4:]))
    probe.await_values(
        fabric_ualoe_raw={f"{unterminated}#65/NETPORT_LINK_UP_COUNT#0x2": 9, LINK_UPS: "invalid"}
    )
    probe.expect(fabric_switch_raw=items(1))
    set_telemetry(gpu, [*TELEMETRY, f"overstate 1 {2**31}"])
    probe.expect(fabric_switch_raw={WRITES: "invalid", NAMELESS: "invalid", LINK_UPS: 103})
    set_telemetry(gpu, ["item 1 station 0 255 7"])  # The items have moved.
    probe.expect(fabric_switch_raw=dict.fromkeys(items(1), "invalid"))


def test_without_the_library_telemetry_is_quietly_unsupported(machine, probe):
    join_fabric(machine.add_gpu())
    probe.expect(fabric_ualoe_raw="unsupported", power_watts=618)


def test_the_example_prints_info_and_telemetry(machine):
    gpu = machine.add_gpu()
    join_fabric(gpu)
    env = {**os.environ, **set_telemetry(gpu), "GPUGAUGE_ROOT": machine.root}
    output = subprocess.check_output([project.BUILD / "examples/fabric"], env=env, text=True)
    assert "gpu0 in socket 0000:05:00" in output
    assert "fabric.virtual_pod_size: 8" in output
    assert f"fabric_netport_raw {LINK_UPS}: 403" in output
