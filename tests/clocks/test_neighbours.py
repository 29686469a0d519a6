"""A lock reaches only the GPUs of whoever asks for it."""

import os

import pytest

from support import amd_tree, nvml, proc_tree
from support.clocks import ALICE, AmdMachine, NvidiaMachine


def locked_gpus(machine, devices=None, **variables):
    locking, _ = machine.cycle(devices, 1500e6, env=variables)
    return sorted({line.split()[0] for line in locking})


def add_process(machine, uid):
    status = f"Name:\tpython\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n"
    amd_tree.write(machine.root, {"proc/4242/status": status})


@pytest.mark.parametrize(
    ("kind", "variable"),
    [
        (NvidiaMachine, "CUDA_VISIBLE_DEVICES"),
        (AmdMachine, "ROCR_VISIBLE_DEVICES"),
        (AmdMachine, "HIP_VISIBLE_DEVICES"),
    ],
)
def test_several_gpus_must_be_named_or_chosen_by_a_variable(tmp_path, kind, variable):
    machine = kind(tmp_path, gpus=3)
    assert "3 GPUs are visible" in machine.refusal(None, 1500e6)
    assert machine.changes() == []
    assert locked_gpus(machine, **{variable: "1"}) == ["gpu1"]
    assert locked_gpus(machine, **{variable: "2,0"}) == ["gpu0", "gpu2"]
    assert locked_gpus(machine, "gpu1,gpu2") == ["gpu1", "gpu2"]


def test_a_variable_that_does_not_settle_it_is_not_enough(tmp_path):
    machine = NvidiaMachine(tmp_path, [nvml.h100(0), nvml.h100(1) | {"nvmlDeviceGetName": "A100"}])
    for env in ({"CUDA_VISIBLE_DEVICES": "0"}, {"HIP_VISIBLE_DEVICES": "0,1"}):
        assert "2 GPUs are visible" in machine.refusal(None, env=env)
    assert machine.changes() == []


def test_a_partition_does_not_lock_the_rest_of_its_gpu(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.gpus[0].set_partitions(4)
    assert "the device: 'gpu0'" in machine.refusal(None, 1500e6, env={"HIP_VISIBLE_DEVICES": "1"})
    assert "the device: 'gpu0'" in machine.refusal("gpu0.1", 1500e6)
    assert [state["id"] for state in machine.states("-d", "gpu0.1")] == ["gpu0"]
    assert locked_gpus(machine, "gpu0") == ["gpu0"]
    machine.tree.add_process(4242, {(machine.gpus[0], 2): 2**30})
    add_process(machine, ALICE)
    assert "process 4242" in machine.refusal("gpu0", 1500e6)


def test_another_users_gpu_is_refused(tmp_path):
    machine = NvidiaMachine(tmp_path, gpus=2)
    machine.node.change(1, {"nvmlDeviceGetComputeRunningProcesses_v3": nvml.processes((4242, 1))})
    assert "process 4242 of another user" in machine.refusal("gpus")  # As under hidepid.
    add_process(machine, ALICE)
    assert f"gpu1: process 4242 of user {ALICE}" in machine.refusal("gpus")
    assert machine.changes() == []
    assert locked_gpus(machine, "gpu0") == ["gpu0"]
    if os.geteuid() == 0:
        assert locked_gpus(machine, "gpu1", SUDO_UID=str(ALICE)) == ["gpu1"]
    add_process(machine, os.geteuid())
    assert locked_gpus(machine, "gpu1") == ["gpu1"]


def test_in_a_container_more_processes_than_it_has_itself_are_refused(tmp_path):
    def compute(*pids):
        listed = nvml.processes(*((pid, 1) for pid in pids))
        machine.node.change(0, {"nvmlDeviceGetComputeRunningProcesses_v3": listed})

    machine = NvidiaMachine(tmp_path)
    proc_tree.add_reader(machine.root, 7, namespace=proc_tree.CONTAINER_NAMESPACE)
    proc_tree.add_descriptor(machine.root, 7, 3, "/dev/nvidiactl")
    proc_tree.add_descriptor(machine.root, 8, 3, "/dev/null")
    compute(4242)
    assert locked_gpus(machine) == ["gpu0"]  # That may be the program that asks, but never `run`.
    refusal = machine.gpugauge("run", "--lock-clocks", "true", status=1).stderr
    assert "a process from outside this container is running on it" in refusal
    compute(4242, 4243)
    assert machine.refusal(None).startswith("busy")
    proc_tree.add_descriptor(machine.root, 8, 4, "/dev/nvidia0")
    assert locked_gpus(machine) == ["gpu0"]


def test_a_second_locker_is_told_who_holds_the_lock(tmp_path):
    machine = NvidiaMachine(tmp_path, gpus=2)
    with machine.owner("gpu1") as first:
        before = machine.changes()
        refusal = machine.refusal("gpus")
        assert refusal.startswith("busy")
        assert f"gpu1: process {first.pid} of user {os.geteuid()} holds" in refusal
        assert machine.unlock() == ["nothing", "held"]
        assert machine.unlock("-d", "gpu1", status=1) == ["held"]
        assert machine.unlock("--force", "-d", "gpu1", status=1) == ["held"]
        assert machine.changes() == before
        assert locked_gpus(machine, "gpu0") == ["gpu0"]


def test_of_many_lockers_at_once_exactly_one_wins(tmp_path):
    machine = NvidiaMachine(tmp_path)
    for _ in range(8):
        owners = [machine.owner(None, wait=False) for _ in range(6)]
        statuses = sorted(owner.listen() for owner in owners)
        for owner in owners:
            owner.communicate()
        assert statuses == ["busy"] * 5 + ["ok"]


def test_read_only_refuses_set_and_reset_alike(tmp_path):
    machine = AmdMachine(tmp_path)
    machine.leave_stale(None, 1500e6)
    before = machine.changes(), machine.journals()
    machine.env["GPUGAUGE_READ_ONLY"] = "1"
    for words in ("run --lock-clocks=1500 echo ran", "clocks unlock", "clocks unlock --force"):
        result = machine.gpugauge(*words.split(), status=1)
        assert "GPUGAUGE_READ_ONLY" in result.stderr
        assert result.stdout == ""
    assert machine.states()[0]["holder"]["stale"]
    assert (machine.changes(), machine.journals()) == before
