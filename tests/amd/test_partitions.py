import errno

import pytest

from support import amd_metrics, project
from support.amd_probe import eventually, files_opened
from support.amd_tree import GIB, MI300X, write


@pytest.mark.parametrize("revision", ["1.6", "1.7", "1.8"])
def test_partitions_have_their_own_activity_and_the_board_keeps_its_own(machine, probe, revision):
    gpu = machine.add_gpu(MI300X.but(revision=revision), partitions=4)
    machine.add_process(7, {(gpu, 2): 5 * GIB})
    machine.add_process(8, {(gpu, 2): GIB, (gpu, 3): GIB})
    probe.expect(
        "gpu0.2",
        utilization_ratio=0.3,
        utilization_xcd_ratio={"0": 0.3, "1": 0.3},
        vcn_activity_ratio={"0": 0.02},
        jpeg_activity_ratio=dict.fromkeys("0123", 0.03),
        clock_core_hertz=1645e6,
        memory_total_bytes=48 * GIB,
        memory_used_bytes=6 * GIB,
        power_watts="unsupported",
        temperature_celsius="unsupported",
    )
    probe.expect(
        power_watts=618,
        memory_total_bytes=192 * GIB,
        utilization_xcd_ratio={str(xcd): (xcd // 2 + 1) / 10 for xcd in range(8)},
    )


def test_a_partitions_memory_is_absent_while_a_part_of_it_is_unreadable(machine, probe):
    gpu = machine.add_gpu(partitions=2)
    machine.add_process(7, {(gpu, 1): GIB})
    machine.add_process(8, {(gpu, 1): ""})
    probe.expect("gpu0.1", memory_used_bytes="invalid")
    write(machine.kfd, {f"proc/8/vram_{gpu.gpu_id(1)}": None})  # It may not use that partition.
    probe.expect("gpu0.1", memory_used_bytes=GIB)


def test_a_process_is_looked_for_on_other_partitions_only_when_memory_changed_hands(machine, probe):
    gpu = machine.add_gpu(partitions=8)
    machine.add_process(7, {(gpu, 2): GIB})

    def sample():
        return probe.read_all("memory_used_bytes", "partitions")

    def sample_again():
        assert files_opened([machine.kfd / "proc/7"], sample) == {f"vram_{gpu.gpu_id(2)}"}

    eventually(sample_again)
    machine.add_process(7, {(gpu, 2): GIB, (gpu, 5): 3 * GIB})
    gpu.write({"mem_info_vram_used": 51 * GIB})
    assert sample()["gpu0.5"]["memory_used_bytes"] == 3 * GIB


def test_one_read_of_the_table_serves_every_partition(machine, probe):
    machine.add_gpu(partitions=8)
    metrics = "clock_core_hertz,clock_xcd_hertz,utilization_xcd_ratio,vcn_activity_ratio"
    probe.ask("refresh")
    probe.ask("calls")
    probe.read_all(metrics)
    assert probe.ask("calls")["reads"] < 8 * 3  # Not one for each device and metric.

    def sample():
        probe.read_all(metrics)
        assert probe.ask("calls")["reads"] == 1

    eventually(sample)


def test_every_partition_of_every_gpu_is_listed_with_one_schema(machine):
    gpus = [machine.add_gpu(partitions=2) for _ in range(8)]
    devices = project.devices("--root", machine.root)
    assert list(devices) == [f"gpu{n}{part}" for n in range(8) for part in ("", ".0", ".1")]
    for n, gpu in enumerate(gpus):
        first, second = devices[f"gpu{n}.0"], devices[f"gpu{n}.1"]
        assert (second["kind"], second["parent"]) == ("partition", f"gpu{n}")
        assert second["pci"] == gpu.address
        assert first["metrics"].keys() == second["metrics"].keys()


@pytest.mark.parametrize("revision", ["xcp-1.0", "xcp-1.1"])
def test_a_partitions_own_table_comes_before_its_share_of_the_gpus(machine, probe, revision):
    gpu = machine.add_gpu(MI300X.but(revision="1.9"), partitions=2)
    gpu.set_metrics(gfx_busy_inst=[10] * 4 + [20] * 4)
    own = {"current_gfxclk": [900] * 4, "gfx_busy_inst": [1, 2, 3, 2], "vcn_busy": [7, 8]}
    write(gpu.stub(1), {"xcp/xcp_metrics": amd_metrics.pack(revision, own)})
    probe.expect("gpu0.0", utilization_ratio=0.1, clock_core_hertz=1615e6)
    probe.expect(
        "gpu0.1",
        utilization_ratio=0.02,
        clock_core_hertz=900e6,
        vcn_activity_ratio={"0": 0.07, "1": 0.08},
    )


def test_the_gpus_activity_never_stands_in_for_a_partitions(machine, probe):
    machine.add_gpu(MI300X.but(revision="1.5"), partitions=2)
    probe.expect("gpu0.1", utilization_ratio="unsupported", clock_core_hertz=1655e6)


def test_a_partition_follows_changes_of_the_table(machine, probe):
    gpu = machine.add_gpu(partitions=2)
    probe.expect("gpu0.1", utilization_ratio=0.2)
    gpu.set_metrics(**{"xcp1.gfx_busy_inst": [90] * 4})
    probe.expect("gpu0.1", utilization_ratio=0.9)


def test_ordinals_resolve_to_partitions(machine, start_probe):
    machine.add_gpu(partitions=2, bus=0x40)
    machine.add_gpu(bus=0x20)
    assert start_probe().ask("visible") == ["gpu1.0", "gpu1.1", "gpu0"]
    assert start_probe(HIP_VISIBLE_DEVICES=1).ask("visible") == ["gpu1.1"]


def test_a_container_with_the_first_partition_alone_is_not_given_the_gpu(machine, probe):
    machine.add_gpu(partitions=2)
    probe.ask("fail_opens", "nodes/2/", errno.EPERM)
    assert probe.ask("visible") == ["gpu0.0"]


def test_rediscovery_follows_a_change_of_mode(machine, probe):
    gpu = machine.add_gpu(partitions=2)
    machine.add_gpu(partitions=2)
    probe.expect("gpu0.1", clock_core_hertz=1655e6)
    gpu.set_partitions(8)
    assert len(probe.ask("refresh")) == 2 + 8 + 2
    assert probe.ask("read")[0][3] == "lost"  # The query has the partition that is no more.
    probe.expect("gpu0.1", clock_core_hertz=1610e6, utilization_ratio=0.2)
    assert probe.ask("attributes", "gpu1.0")["kfd_node"] == "9"
    gpu.set_partitions(1)
    assert list(probe.ask("refresh")) == ["gpu0", "gpu1", "gpu1.0", "gpu1.1"]
