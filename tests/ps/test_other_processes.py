"""Who counts as someone else on a GPU. The reader is pid 500, and the process in question 900."""

import json
import os
import subprocess

import pytest

from support import proc_tree
from support.amd_tree import GIB, AmdMachine
from support.proc_tree import add_process, add_reader, docker_cgroup, pod_cgroup, slurm_cgroup
from support.project import GPUGAUGE, devices

CONTAINER = "3f4e8b1c9d2a7f6e" * 4
POD, OTHER_POD = (f"2c48913c-b29f-11e7-9350-02096814779{last}" for last in "67")
YOUNGER, OLDER = {"started": 2000}, {"started": 10}
SHELL = {100: {"name": "bash"}}
LAUNCHER = {100: {"name": "torchrun"}}

OWN = {
    "a child": ({}, {"parent": 500, "uid": 0}, {}),
    "a grandchild": ({}, {"parent": 600, "uid": 0}, {600: {"name": "sudo", "parent": 500}}),
    "the parent": ({"parent": 900}, OLDER, {}),
    "a grandparent": ({"parent": 100}, OLDER, {100: {"name": "sh", "parent": 900}}),
    "another step of the job": (
        {"cgroup": slurm_cgroup(5)},
        {"cgroup": slurm_cgroup(5).replace("step_0", "step_1"), **OLDER},
        {},
    ),
    "another container of the pod": (
        {"cgroup": pod_cgroup(POD, CONTAINER)},
        {"cgroup": pod_cgroup(POD, "a" * 64), **OLDER},
        {},
    ),
    "a sibling rank": ({"parent": 100}, {"parent": 100, **OLDER}, LAUNCHER),
    "a rank under its own wrapper": (
        {"parent": 100},
        {"parent": 501, **OLDER},
        {**LAUNCHER, 501: {"name": "gpugauge", "parent": 100}},
    ),
    "a command of the same script": (
        {"parent": 100, "group": 100},
        {"parent": 100, "group": 100, **OLDER},
        SHELL,
    ),
    "a container that it may have started": (
        {},
        {"cgroup": docker_cgroup(CONTAINER), "uid": 0, **YOUNGER},
        {},
    ),
    "a daemon that it may have started": ({}, YOUNGER, {}),
    "the MPS server": ({}, {"name": "nvidia-cuda-mps", "uid": 0, **OLDER}, {}),
}
STRANGERS = {
    "another user's": ({}, {"uid": 1001, **YOUNGER}, {}),
    "another user's under one launcher": ({"parent": 100}, {"parent": 100, "uid": 7}, LAUNCHER),
    "another job": ({"cgroup": slurm_cgroup(5)}, {"cgroup": slurm_cgroup(6), **YOUNGER}, {}),
    "a job, from outside any": ({}, {"cgroup": slurm_cgroup(6), **YOUNGER}, {}),
    "another pod": (
        {"cgroup": pod_cgroup(POD, CONTAINER)},
        {"cgroup": pod_cgroup(OTHER_POD, "a" * 64), **YOUNGER},
        {},
    ),
    "an older container": ({}, {"cgroup": docker_cgroup(CONTAINER), **OLDER}, {}),
    "a leftover of one's own": ({}, OLDER, {}),
    "another command at the prompt": (
        {"parent": 100, "terminal": 34816},
        {"parent": 100, "terminal": 34816, **YOUNGER},
        SHELL,
    ),
    "another pane": (
        {"parent": 100, "terminal": 34816},
        {"parent": 100, "terminal": 34817, **YOUNGER},
        {100: {"name": "tmux: server"}},
    ),
}


@pytest.fixture
def machine():
    machine = AmdMachine(os.environ["GPUGAUGE_ROOT"])
    machine.add_gpu()
    return machine


def count():
    gpu = devices("-m", "other_processes")["gpu0"]
    return {**gpu["metrics"], **gpu["missing"]}["other_processes"]


@pytest.mark.parametrize("case", [*OWN, *STRANGERS])
def test_only_known_strangers_count(machine, case):
    reader, process, others = {**OWN, **STRANGERS}[case]
    add_reader(machine.root, 500, **reader)
    for pid, facts in {900: process, **others}.items():
        add_process(machine.root, pid, **facts)
    for pid in (500, 900):
        machine.add_process(pid, {machine.gpus[0]: GIB})

    assert count() == (case in STRANGERS)


def test_a_process_that_only_looked_or_has_exited_does_not_count(machine):
    add_reader(machine.root)
    add_process(machine.root, 900, uid=1001)
    machine.add_process(900, {machine.gpus[0]: 2 << 20})
    machine.add_process(901, {machine.gpus[0]: GIB})

    assert count() == 0


@pytest.mark.parametrize(("has_queue", "expected"), [(False, "invalid"), (True, 1)])
def test_a_process_whose_memory_is_unreadable_counts_only_with_a_queue(
    machine, has_queue, expected
):
    add_reader(machine.root)
    add_process(machine.root, 900, uid=1001)
    machine.add_process(900, {machine.gpus[0]: ""}, queues=machine.gpus[:has_queue])

    assert count() == expected


def test_in_a_container_nobody_can_be_told_apart(machine):
    add_reader(machine.root, namespace=proc_tree.CONTAINER_NAMESPACE)
    add_process(machine.root, 900, uid=1001)
    machine.add_process(900, {machine.gpus[0]: GIB})

    assert count() == "unsupported"


def test_a_stranger_disturbs_a_run(machine):
    add_reader(machine.root)
    add_process(machine.root, 900, uid=1001)
    machine.add_process(900, {machine.gpus[0]: GIB})
    report = machine.root / "report.json"
    subprocess.run([GPUGAUGE, "run", "--json", "-o", report, "--", "sleep", "1.5"], check=True)
    [region] = json.loads(report.read_text())["regions"]

    assert region["verdict"] == "disturbed"
    assert "other_process" in [reason["code"] for reason in region["reasons"]]


def test_real_ancestors_and_siblings_are_own_and_an_unrelated_process_is_not(machine):
    if os.readlink("/proc/self/ns/pid") != proc_tree.HOST_NAMESPACE:
        pytest.skip("the tests run in a pid namespace")
    (machine.root / "proc").symlink_to("/proc")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as sibling:
        for pid in (os.getpid(), sibling.pid):
            machine.add_process(pid, {machine.gpus[0]: GIB})
        assert count() == 0
    machine.add_process(2, {machine.gpus[0]: GIB})
    assert count() == 1


@pytest.mark.plain_build
def test_a_process_that_hidepid_hides_is_another_users(machine):
    """Init is root's, and this proc/ does not show it."""

    def become_the_reader():
        add_reader(machine.root, os.getpid())
        if os.getuid() == 0:
            os.setuid(65534)

    machine.add_process(1, {machine.gpus[0]: GIB})
    machine.root.chmod(0o755)
    options = {"cwd": machine.root, "preexec_fn": become_the_reader}
    try:
        gpu = devices("--root", ".", "-m", "other_processes", **options)["gpu0"]
    except PermissionError:
        pytest.skip("only root can reach the build")
    if os.stat("/proc/1").st_uid != 0:
        pytest.skip("init is not root's here")

    assert gpu["metrics"] == {"other_processes": 1}
