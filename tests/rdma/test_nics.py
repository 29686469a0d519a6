"""RDMA NICs on generated trees."""

import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from support import project
from support.amd_tree import write
from support.rdma_tree import BROADCOM, INTEL, PENSANDO, add_nic, port
from support.watching import watching

ADDRESS = "0000:1a:00.0"
HAS_PCI_IDS = any(Path("/usr/share", each, "pci.ids").exists() for each in ("misc", "hwdata"))


@pytest.fixture
def root():
    return Path(os.environ["GPUGAUGE_ROOT"])


def nic(name="mlx5_0"):
    return project.devices("--all")[name]


def traffic(device):
    return [device["metrics"].get(f"rdma_{way}_bytes") for way in ("transmit", "receive")]


def test_a_nic_has_its_identity_state_and_links(root):
    add_nic(root, "mlx5_0", ADDRESS, numa_node=1)
    device = nic()
    assert (device["kind"], device["vendor"], device["pci"]) == ("nic", "mellanox", ADDRESS)
    assert device["missing"] == {}
    assert device["metrics"]["rdma_port_up_state"] == {"1": 1}
    assert device["metrics"]["rdma_port_speed_bytes_per_second"] == {"1": 50e9}
    assert device["metrics"]["pcie_speed_transfers_per_second"] == 32e9
    assert device["metrics"]["pcie_width_max_lanes"] == 16
    expected = {
        "pci_id": "15b3:1021",
        "firmware_version": "28.41.1000",
        "node_type": "CA",
        "node_guid": "a088:c203:001a:5e3c",
        "numa_node": "1",
        "interface": "ibp26s0",
        "ports": "1",
        "port.1.state": "ACTIVE",
        "port.1.physical_state": "LinkUp",
        "port.1.link_layer": "InfiniBand",
        "port.1.address": "a0:88:c2:1a:5e:00",
    }
    assert expected.items() <= device["attributes"].items()


@pytest.mark.skipif(not HAS_PCI_IDS, reason="this system has no pci.ids")
def test_each_product_is_named_from_the_pci_list(root):
    for index, product in enumerate([0x1021, 0x101B, 0x1021]):
        add_nic(root, f"mlx5_{index}", f"0000:1{index}:00.0", ids=(0x15B3, product))
    found = project.devices("--all").values()
    assert [each["name"] for each in found] == ["ConnectX-7", "ConnectX-6", "ConnectX-7"]
    assert {each["attributes"]["vendor_name"] for each in found} == {"Mellanox Technologies"}


def test_the_public_api_gives_an_ai_nics_product_interface_ports_and_statistics(root):
    statistics = {
        "tx_rdma_ucast_bytes": 2**60 + 1,
        "tx_rdma_mcast_bytes": 2,
        "rx_rdma_ucast_bytes": 30,
        "rx_rdma_mcast_bytes": 4,
        "rx_rdma_cnp_pkts": 5,
        "req_rx_pkt_seq_err": 6,
    }
    ports = [port(hw_counters={**statistics, "lifespan": 10}), port(hw_counters={"x": 7})]
    directory = add_nic(
        root, "ionic_0", ADDRESS, ids=(PENSANDO, 0xFFF0), ports=ports, interfaces=["enp26s0"]
    )
    write(directory, {"hca_type": "Pollara 400"})
    output = subprocess.check_output([project.BUILD / "examples/nics"], text=True).splitlines()
    assert output[0] == "ionic_0"
    assert dict(line.strip().split(": ") for line in output[1:]) == {
        "product": "Pollara 400",
        "vendor": "pensando",
        "interface": "enp26s0",
        "ports": "2",
        "rdma_transmit_bytes 1": str(2**60 + 3),
        "rdma_receive_bytes 1": "34",
        **{f"rdma_statistic_raw 1.{name}": str(value) for name, value in statistics.items()},
        "rdma_statistic_raw 2.x": "7",
    }


@pytest.mark.parametrize("rate", ["400 Gb/sec (4X NDR)", "25 Gb/sec (1X EDR)", "120 Gb/sec (12X)"])
def test_infiniband_data_is_words_of_four_bytes_whatever_the_lanes(root, rate):
    words = {"port_xmit_data": 2**55 + 1, "port_rcv_data": 7}
    add_nic(root, "mlx5_0", ADDRESS, ports=[port(rate=rate, counters=words)])
    device = nic()
    assert traffic(device) == [{"1": 2**57 + 4}, {"1": 28}]
    assert device["metrics"]["rdma_statistic_raw"]["1.port_rcv_data"] == 7


NO_PMA = dict.fromkeys(["port_xmit_data", "port_rcv_data", "link_downed"], "N/A (no PMA)")


def test_text_in_a_counter_is_unsupported_not_zero(root):
    add_nic(root, "mlx5_0", ADDRESS, ports=[port(counters=NO_PMA)])
    missing = nic()["missing"]
    assert missing["rdma_transmit_bytes"] == missing["rdma_statistic_raw"] == "unsupported"
    assert missing["rdma_statistic_saturated_state"] == "unsupported"


@pytest.mark.parametrize(
    ("vendor", "name", "counters"),
    [
        (BROADCOM, "broadcom", {"tx_bytes": 11, "rx_bytes": 22}),
        (0x1DED, "alibaba", {"tx_bytes_cnt": 11, "rx_bytes_cnt": 22}),
        (0x1DED, "alibaba", {"hw_tx_bytes_cnt": 11, "hw_rx_bytes_cnt": 22}),
        (
            INTEL,
            "intel",
            {"ip4OutOctets": 10, "ip6OutOctets": 1, "ip4InOctets": 20, "ip6InOctets": 2},
        ),
    ],
)
def test_drivers_own_traffic_counters_are_bytes(root, vendor, name, counters):
    ports = [port(counters=NO_PMA, hw_counters=counters)]
    add_nic(root, "roce0", ADDRESS, ids=(vendor, 1), ports=ports)
    device = nic("roce0")
    assert (device["vendor"], traffic(device)) == (name, [{"1": 11}, {"1": 22}])


def test_a_narrow_counter_at_its_maximum_is_marked(root):
    counters = {"link_downed": 255, "symbol_error": 255, "local_link_integrity_errors": 15}
    add_nic(root, "mlx5_0", ADDRESS, ports=[port(counters=counters, hw_counters={"x": 255})])
    assert nic()["metrics"]["rdma_statistic_saturated_state"] == {
        "1.link_downed": 1,
        "1.local_link_integrity_errors": 1,
        "1.symbol_error": 0,
    }


def test_stuck_traffic_is_absent_not_idle(root):
    counters = {"port_xmit_data": 2**32 - 1, "port_rcv_data": 2**32}
    add_nic(root, "mlx5_0", ADDRESS, ports=[port(counters=counters)])
    device = nic()
    assert device["missing"]["rdma_transmit_bytes"] == "invalid"
    assert device["metrics"]["rdma_receive_bytes"] == {"1": 2**34}
    saturated = device["metrics"]["rdma_statistic_saturated_state"]
    assert saturated == {"1.port_xmit_data": 1, "1.port_rcv_data": 0}


@pytest.mark.parametrize("text", ["", "-1", "12 monkeys", 2**62, 2**64 - 1, 2**64])
def test_a_garbled_counter_costs_that_reading_only(root, text):
    add_nic(
        root, "mlx5_0", ADDRESS, ports=[port(counters={"port_xmit_data": text, "port_rcv_data": 1})]
    )
    device = nic()
    assert (device["state"], device["missing"]["rdma_transmit_bytes"]) == ("ok", "invalid")
    assert device["metrics"]["rdma_receive_bytes"] == {"1": 4}


def test_counters_of_one_name_are_told_apart(root):
    add_nic(root, "mlx5_0", ADDRESS, ports=[port(counters={"x": 1}, hw_counters={"x": 2})])
    assert nic()["metrics"]["rdma_statistic_raw"] == {"1.x": 1, "1.hw_counters.x": 2}


def test_each_port_has_its_state_and_only_a_linked_one_a_speed(root):
    ports = [
        port(rate="2.5 Gb/sec (1X SDR)"),
        port(state="1: DOWN", rate="10 Gb/sec (4X SDR)"),
        port(state="2: INIT"),
        port(state="garbage", rate="400 furlongs"),
    ]
    add_nic(root, "mlx5_0", ADDRESS, ports=ports, interfaces=["ib9", "ib8", "ib7", "ib6"])
    device = nic()
    assert device["metrics"]["rdma_port_up_state"] == {"1": 1, "2": 0, "3": 0}
    assert device["metrics"]["rdma_port_speed_bytes_per_second"] == {"1": 312.5e6, "3": 50e9}
    assert [device["attributes"][f"port.{n}.interface"] for n in (1, 2)] == ["ib9", "ib8"]


def test_a_roce_port_names_its_bond(root):
    write(add_nic(root, "mlx5_0", ADDRESS), {"ports/1/gid_attrs/ndevs/0": "bond0"})
    assert nic()["attributes"]["interface"] == "bond0"


def test_a_software_device_and_a_stray_entry_do_no_harm(root):
    write(root / "sys/class/infiniband/rxe0/ports/1", port(hw_counters={"sent_pkts": 3}))
    write(root / "sys/class/infiniband", {"half_made/fw_ver": 1})
    (device,) = project.devices("--all").values()
    assert (device["id"], device["pci"], device["vendor"]) == ("rxe0", None, None)
    assert device["missing"]["pcie_width_lanes"] == "unsupported"
    assert device["metrics"]["rdma_statistic_raw"] == {"1.sent_pkts": 3}


def test_plain_status_queries_no_counter(root):
    directory = add_nic(root, "mlx5_0", ADDRESS)
    for path in directory.glob("ports/1/*counters/*"):
        path.unlink()
        os.mkfifo(path)  # Opening it would never return.
    assert "up 400G" in project.gpugauge("status").stdout


def test_a_counter_query_that_hangs_costs_that_nics_counters_only(root):
    stuck = add_nic(root, "mlx5_0", ADDRESS) / "ports/1/counters/port_xmit_data"
    add_nic(root, "mlx5_1", "0000:3c:00.0")
    stuck.unlink()
    os.mkfifo(stuck)
    found = project.devices()
    assert found["mlx5_0"]["missing"]["rdma_transmit_bytes"] == "timeout"
    assert found["mlx5_0"]["metrics"]["rdma_port_up_state"] == {"1": 1}
    assert traffic(found["mlx5_1"]) == [{"1": 0}, {"1": 0}]


def test_all_counters_of_sixteen_nics_need_few_descriptors(root):
    for index in range(16):
        add_nic(root, f"mlx5_{index}", f"0000:{0x10 + index:x}:00.0")
    found = project.devices(
        "--all", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
    )
    assert list(found) == [f"mlx5_{index}" for index in range(16)]
    assert {len(each["metrics"]["rdma_statistic_raw"]) for each in found.values()} == {26}


def test_a_watch_follows_traffic_and_a_driver_that_reloads(root):
    directory = add_nic(root, "mlx5_0", ADDRESS)
    with watching("rdma_*") as until:
        until(lambda device: traffic(device)[0] == {"1": 0})
        write(directory, {"ports/1/counters/port_xmit_data": 25})
        until(lambda device: traffic(device)[0] == {"1": 100})
        shutil.rmtree(directory)
        until(lambda device: device["state"] == "lost")
        add_nic(root, "mlx5_0", ADDRESS)
        until(lambda device: device["state"] == "ok")


def test_a_capture_plays_back_with_other_guids_and_addresses(root, tmp_path):
    ports = [port(counters={"port_xmit_data": 9, "link_downed": 255}, hw_counters={"x": 3}), port()]
    add_nic(root, "mlx5_0", ADDRESS, ports=ports, interfaces=["ib0", "ib1"], numa_node=1)
    project.gpugauge("capture", tmp_path / "node.tar")
    shutil.unpack_archive(tmp_path / "node.tar", tmp_path / "node")
    original, played = nic(), project.devices("--all", "--root", tmp_path / "node")["mlx5_0"]
    for key in ("node_guid", "system_guid", "port.1.address", "port.2.address"):
        secret = original["attributes"].pop(key)
        assert played["attributes"].pop(key) != secret
        assert secret.encode() not in (tmp_path / "node.tar").read_bytes()
    assert played == original
