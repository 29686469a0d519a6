"""GPUs that sleep, reset, hang, leave and return."""

import errno
import os
import shutil

import pytest

from support import project, rdma_tree
from support.amd_probe import eventually, files_opened
from support.amd_tree import GIB, MI250X, RX6900XT, write

IDENTITY = {"class", "uevent", "hwmon", "unique_id", "product_name", "revision"}


def test_a_sleeping_gpu_is_shown_so_and_no_sensor_of_it_is_opened(machine):
    gpu = machine.add_gpu(RX6900XT)
    gpu.set_asleep()

    def look():
        device = project.devices("--all", "--root", machine.root)["gpu0"]
        assert (device["state"], device["metrics"]) == ("asleep", {})
        assert device["missing"]["power_watts"] == "asleep"

    opened = files_opened([gpu.folder, gpu.folder / "hwmon/hwmon0"], look)
    assert "uevent" in opened
    assert opened <= IDENTITY


@pytest.mark.parametrize(
    "command", ["ps -g", "health", "links", "clocks", "metrics", "watch -n2 -i10ms", "run true"]
)
def test_no_command_opens_what_would_wake_a_sleeping_gpu(machine, command):
    gpu = machine.add_gpu(RX6900XT)
    gpu.set_asleep()
    name, *arguments = command.split()
    folders = [gpu.folder, gpu.folder / "hwmon/hwmon0", machine.root / "dev/dri"]

    opened = files_opened(
        folders, lambda: project.gpugauge(name, "--root", machine.root, *arguments)
    )
    assert opened <= IDENTITY | {"vendor", "class", "numa_node", "serial_number", "vbios_version"}


def test_a_gpu_that_falls_asleep_is_left_alone_until_it_wakes(machine, probe):
    gpu = machine.add_gpu(RX6900XT)
    probe.expect(power_watts=212)
    gpu.set_asleep()
    probe.await_values(power_watts="asleep")
    probe.ask("calls")
    probe.expect(power_watts="asleep")
    assert probe.ask("calls")["reads"] == 0
    assert "performance_level" not in probe.ask("attributes", "gpu0")
    gpu.set_asleep(False)
    probe.expect(power_watts=212)


def test_a_lost_gpu_stays_listed_and_is_picked_up_under_another_card_number(machine, probe):
    gpu = machine.add_gpu()
    machine.add_gpu()
    probe.expect(power_watts=618, ecc_corrected_errors=0)
    gpu.unplug()
    probe.await_values(power_watts="lost", ecc_corrected_errors="lost")
    probe.expect("gpu1", power_watts=618)
    gpu.card = 77
    gpu.plug_in()
    gpu.set_metrics(curr_socket_power=90)
    gpu.write({"ras/gfx_err_count": "ue: 0\nce: 4"})
    probe.await_values(power_watts=90, ecc_corrected_errors=4)
    assert list(probe.ask("refresh")) == ["gpu0", "gpu1"]


def test_a_gpu_that_left_before_the_start_keeps_its_place(machine, probe):
    gpu = machine.add_gpu()
    machine.add_gpu()
    gpu.unplug()
    devices = project.devices("--root", machine.root)
    assert [(each["uuid"], each["state"]) for each in devices.values()] == [
        (gpu.uuid, "lost"),
        (machine.gpus[1].uuid, "ok"),
    ]
    probe.expect(power_watts="lost")
    gpu.plug_in()
    probe.await_values(power_watts=618, energy_joules=5e6)


def test_files_that_are_made_anew_are_opened_anew(machine, probe):
    gpu = machine.add_gpu(RX6900XT)
    probe.expect(power_watts=212, fan_speed_ratio={"0": 0.4})
    gpu.write({"gpu_metrics": None})
    gpu.set_metrics(average_socket_power=90)
    probe.await_values(power_watts=90, fan_speed_ratio={"0": 0.4})
    shutil.rmtree(gpu.folder / "hwmon/hwmon0")
    write(gpu.folder, {"hwmon/hwmon9/pwm1": 51})
    probe.await_values(power_watts=90, fan_speed_ratio={"0": 0.2})
    write(gpu.folder, {"power/next": "suspended"})
    (gpu.folder / "power/next").replace(gpu.folder / "power/runtime_status")
    probe.await_values(power_watts="asleep")


def test_a_gpu_that_reads_as_all_ones_has_fallen_off_the_bus(machine):
    gpu = machine.add_gpu()
    machine.add_gpu()
    gpu.write({"gpu_metrics": b"\xff" * 3872, "config": b"\xff" * 64})
    devices = project.devices("--root", machine.root)
    assert (devices["gpu0"]["state"], devices["gpu0"]["metrics"]) == ("lost", {})
    assert devices["gpu1"]["metrics"]["power_watts"] == 618


@pytest.mark.parametrize(
    ("error", "watts"),
    [
        (errno.EPERM, "lost"),
        (errno.EBUSY, "lost"),
        (errno.ENODEV, "lost"),
        (errno.ETIME, "timeout"),
        (errno.EIO, 617),
        (errno.EOPNOTSUPP, 617),
    ],
)
def test_a_failed_read_says_why_and_passes(machine, probe, error, watts):
    machine.add_gpu()
    probe.expect(power_watts=618)
    probe.ask("fail_reads", "/gpu_metrics", error)
    probe.expect(power_watts=watts)
    probe.ask("fail_reads", "", 0)
    probe.await_values(power_watts=618)


@pytest.mark.parametrize(
    ("device", "metric", "file"),
    [("gpu0", "power_watts", "/gpu_metrics"), ("mlx5_0", "rdma_port_up_state", "/state")],
)
def test_a_kept_file_that_the_kernel_removed_is_opened_anew(machine, probe, device, metric, file):
    gpu = machine.add_gpu()
    nic = rdma_tree.add_nic(machine.root, "mlx5_0", "0000:c1:00.0")
    value = probe.value(metric, device)

    def read_again():
        probe.await_values(device, **{metric: value})

    probe.ask("fail_reads", file, errno.ENODEV)
    assert probe.value(metric, device) in ("lost", {"1": "lost"})
    probe.ask("fail_reads", "", 0)
    assert file[1:] in files_opened([gpu.folder, nic / "ports/1"], read_again)


def test_a_file_that_may_not_be_opened_says_so(machine, probe):
    machine.add_gpu()
    probe.ask("fail_opens", "gpu_metrics", errno.EACCES)
    probe.expect(energy_joules="permission", power_watts=617)


@pytest.mark.parametrize("file", ["card9/", "product_name", "gpu_id", "mem_banks", "device/vendor"])
def test_what_is_first_found_during_a_shortage_is_found_whole_later(machine, probe, file):
    probe.ask("refresh")
    machine.add_gpu(MI250X)
    machine.add_gpu(MI250X)
    gpu = machine.add_gpu(partitions=2)
    machine.add_process(7, {(gpu, 1): GIB})
    rdma_tree.add_nic(machine.root, "mlx5_0", "0000:c1:00.0")
    probe.ask("fail_opens", file, errno.EMFILE)
    assert "Too many open files" in probe.ask("refresh")
    probe.ask("fail_opens", "", 0)
    devices = probe.ask("refresh")
    assert "" != devices["gpu0"]["power_domain"] == devices["gpu1"]["power_domain"]
    assert devices["gpu2"]["name"] == "AMD Instinct MI300X OAM"
    assert probe.ask("attributes", "mlx5_0")["pci_id"] == "15b3:1021"
    probe.expect("gpu2.1", memory_total_bytes=96 * GIB, memory_used_bytes=GIB)


def test_a_shortage_retires_no_partition(machine, probe):
    machine.add_gpu(partitions=2)
    probe.expect("gpu0.1", utilization_ratio=0.2)
    probe.ask("fail_opens", "properties", errno.EMFILE)
    assert "Too many open files" in probe.ask("refresh")
    probe.expect("gpu0.1", utilization_ratio=0.2)


def test_a_hung_gpu_costs_status_that_gpu_only(machine):
    machine.add_gpu().hang()
    machine.add_gpu()
    devices = project.devices("--root", machine.root)
    assert (devices["gpu0"]["state"], devices["gpu0"]["metrics"]) == ("timeout", {})
    assert (devices["gpu1"]["state"], devices["gpu1"]["metrics"]["power_watts"]) == ("ok", 618)


def test_a_watch_goes_on_beside_a_hung_gpu_and_takes_it_up_again(machine, probe):
    hung = machine.add_gpu()
    machine.add_gpu()
    hung.hang()
    probe.ask("watch", "all", "power_watts")
    heard = []

    def hear(device, times):
        heard.extend(row[0] for row in probe.ask("news") if row[3] == 618)
        assert heard.count(device) >= times

    eventually(lambda: hear("gpu1", 5))
    assert "gpu0" not in heard
    stuck = (hung.folder / "gpu_metrics").rename(hung.folder / "stuck")
    hung.set_metrics()
    release = os.open(stuck, os.O_RDWR)
    eventually(lambda: hear("gpu0", 1))
    os.close(release)
