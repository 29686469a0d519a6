"""What the compute driver knows of processes, and its events."""

import errno
import time

import pytest

from support import proc_tree, project
from support.amd_probe import eventually, files_opened
from support.amd_tree import GIB


def test_a_process_is_listed_where_it_has_memory_or_a_queue(machine):
    first, second, third = machine.add_gpu(), machine.add_gpu(), machine.add_gpu(partitions=2)
    machine.add_process(101, {first: 3 * GIB}, sdma_microseconds=2_500_000)
    machine.add_process(102, {}, queues=[second])
    machine.add_process(103, {(third, 1): GIB})
    machine.add_process(104, {})
    rows = project.gpugauge_json("ps", "--root", machine.root)["processes"]
    assert [
        (row["device"], row["pid"], row["memory_bytes"], row["sdma_seconds"]) for row in rows
    ] == [
        ("gpu0", 101, 3 * GIB, 2.5),
        ("gpu1", 102, 0, 0),
        ("gpu2.1", 103, GIB, 0),
    ]


def test_copy_engine_time_does_not_fall_when_a_process_exits(machine, probe):
    gpu = machine.add_gpu()
    machine.add_process(101, {gpu: GIB}, sdma_microseconds=2_000_000)
    machine.add_process(102, {gpu: GIB}, sdma_microseconds=3_000_000)
    probe.expect(sdma_busy_seconds=5)
    machine.remove_process(101)
    machine.add_process(102, {gpu: GIB}, sdma_microseconds=4_000_000)
    probe.expect(sdma_busy_seconds=6)
    machine.add_process(102, {gpu: GIB}, sdma_microseconds="")  # A read that fails.
    probe.expect(sdma_busy_seconds=6)
    machine.add_process(102, {gpu: GIB}, sdma_microseconds=4_500_000)
    probe.expect(sdma_busy_seconds=6.5)


def test_copy_engine_time_is_never_counted_twice(machine, probe):
    gpu = machine.add_gpu()
    # It frees all and comes back; and as it exits, the kernel gives 0 and then a part.
    for size, seconds in ((GIB, 4), (0, 4), (GIB, 4), (GIB, 0), (GIB, 3)):
        machine.add_process(101, {gpu: size}, sdma_microseconds=seconds * 1_000_000)
        probe.expect(sdma_busy_seconds=4)


def test_the_copy_engines_are_not_asked_about_a_process_on_another_gpu(machine):
    used, other = machine.add_gpu(), machine.add_gpu()
    machine.add_process(101, {used: GIB})
    opened = files_opened(
        [machine.kfd / "proc/101"], lambda: project.gpugauge("ps", "--root", machine.root)
    )
    assert f"sdma_{used.gpu_id()}" in opened
    assert f"sdma_{other.gpu_id()}" not in opened


@pytest.mark.parametrize("partitions", [1, 2])
def test_each_fault_and_reset_is_an_event(machine, probe, partitions):
    gpu = machine.add_gpu(partitions=partitions)
    machine.add_process(101, {})
    probe.ask("watch", "gpu0", "page_fault_events,reset_events")
    last = gpu.gpu_id(partitions - 1)
    probe.ask("emit", last, "1 3e8:train\n2 1:1\n11 an id from the future\n1 3e9:tr")
    probe.ask("emit", last, "3 ain\n")
    mask = probe.ask("emit", gpu.gpu_id(), "3 1 a hang\n4 1\n")
    heard = []

    def hear():
        heard.extend((metric, value) for _, metric, _, value, *_ in probe.ask("news"))
        assert sorted(heard) == [("page_fault_events", 1)] * 2 + [("reset_events", 1)]

    eventually(hear)
    assert mask % 2**64 == 1 << 63 | 0b101


def test_a_watcher_is_never_the_first_compute_process(machine):
    machine.add_gpu()

    def opened():
        arguments = ["--root", machine.root, "--", "sleep", "0.3"]
        return files_opened([machine.root / "dev"], lambda: project.gpugauge("run", *arguments))

    assert "kfd" not in opened()
    machine.add_process(101, {})
    assert "kfd" in opened()
    proc_tree.log(machine.root, "Linux version 6.12.0")
    assert "kfd" not in opened()


def test_waiting_for_a_compute_process_lists_no_folder(machine):
    machine.add_gpu()
    if (machine.kfd / "proc").stat().st_nlink != 2:
        pytest.skip("this file system does not count a folder's links, as sysfs does")
    arguments = ["--root", machine.root, "-m", "reset_events", "--duration", "300ms"]
    assert "proc" not in files_opened([machine.kfd], lambda: project.gpugauge("watch", *arguments))


def test_events_come_from_the_kernels_log_where_that_may_be_read(machine, probe):
    gpu, other = machine.add_gpu(), machine.add_gpu()
    fault = "amdgpu: [gfxhub0] retry page fault (src_id:0 ring:0)"
    proc_tree.log(machine.root, f"amdgpu {gpu.address}: {fault}")  # Before anyone watched.
    probe.ask("watch", "gpu0", "page_fault_events,reset_events")
    heard = set()

    def hear():
        proc_tree.log(machine.root, f"amdgpu {other.address}: {fault}")
        proc_tree.log(machine.root, f"amdgpu {gpu.address}: amdgpu: GPU reset begin!")
        heard.update(row[1] for row in probe.ask("news"))
        assert heard == {"reset_events"}

    eventually(hear)


def test_a_shortage_does_not_make_a_watcher_give_up_the_log(machine, probe):
    gpu = machine.add_gpu()
    machine.add_process(101, {})
    proc_tree.log(machine.root, "Linux version 6.12.0")
    probe.ask("refresh")
    probe.ask("fail_opens", "dev/kmsg", errno.EMFILE)
    probe.ask("calls")
    probe.ask("watch", "gpu0", "page_fault_events")

    def try_to_open():
        assert probe.ask("calls")["opens"] > 0

    def hear():
        proc_tree.log(machine.root, f"amdgpu {gpu.address}: GPU fault detected: 146 0x0c80440c")
        assert probe.ask("news")

    eventually(try_to_open)
    probe.ask("fail_opens", "", 0)
    eventually(hear)


def test_an_event_from_between_two_watches_does_not_pass_for_a_new_one(machine, probe):
    gpu = machine.add_gpu()
    machine.add_process(101, {})

    def hear():
        news = probe.ask("news")
        assert news
        return news[0]

    probe.ask("watch", "gpu0", "reset_events")
    probe.ask("emit", gpu.gpu_id(), "3 1\n")
    eventually(hear)
    probe.ask("unwatch")
    time.sleep(1.1)
    probe.ask("emit", gpu.gpu_id(), "3 2\n")
    reopened = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    probe.ask("watch", "gpu0", "reset_events")
    assert eventually(hear)[5] < reopened
