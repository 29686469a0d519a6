"""Who uses which GPU."""

import os
from pathlib import Path

import pytest

from support import amd_tree, nvml, proc_tree
from support.exporter_kubelet import pod

PODS = "gpugauge_pod_info"
JOBS = "gpugauge_slurm_job_info"
POWER = "gpugauge_power_watts"


@pytest.fixture
def node(tmp_path):
    return nvml.Node(tmp_path, [nvml.h100(0), nvml.h100_with_mig(1)], log=False)


def owners(page, family=PODS, label="pod"):
    return {(each.labels["device"], each.labels[label]) for each in page.select(family)}


def test_a_pod_that_holds_an_idle_gpu_is_shown(serve, node, kubelet):
    kubelet.pods = [
        pod("web"),
        pod("train", nvml.uuid(0), "not-a-gpu", namespace="a", container="b"),
    ]
    page = serve(*kubelet.options, env=node.env).scrape_all_ok(PODS)

    assert page.value(PODS, device="gpu0", pod="train", namespace="a", container="b") == 1
    assert len(page.select(PODS)) == 1
    assert page.value("gpugauge_device_processes", device="gpu0") == 0
    assert page.value("gpugauge_kubelet_up") == 1


def test_a_shared_gpu_has_its_metrics_once_and_its_labels_never_change(serve, node, kubelet):
    exporter = serve(*kubelet.options, env=node.env)
    unused = exporter.scrape_all_ok(POWER).select(POWER)

    gpu = nvml.uuid(0)
    kubelet.pods = [pod("a", f"{gpu}::0", f"{gpu}::1"), pod("b", f"{gpu}::2")]
    page = exporter.scrape_all_ok(PODS)
    assert owners(page) == {("gpu0", "a"), ("gpu0", "b")}
    assert page.select(POWER) == unused
    assert {each.name for each in page.samples if "pod" in each.labels} == {PODS}


def test_each_device_plugins_ids_are_understood(serve, tmp_path, kubelet):
    machine = amd_tree.AmdMachine(os.environ["GPUGAUGE_ROOT"])
    whole, parted = machine.add_gpu(bus=1), machine.add_gpu(bus=2, partitions=4)
    swapped = [
        nvml.h100(0) | {"nvmlDeviceGetMinorNumber": 1},
        nvml.h100_with_mig(1) | {"nvmlDeviceGetMinorNumber": 0},
    ]
    env = nvml.Node(tmp_path, swapped).env | nvml.Node(tmp_path, [nvml.mr_v100()], "ixml").env
    devices = {
        whole.address: "gpu0",
        parted.address: "gpu1.0",
        parted.stub(2).name: "gpu1.2",
        "nvidia1": "gpu2",
        "nvidia1/vgpu3": "gpu2",
        nvml.uuid(0x48, "MIG"): "gpu3.0",
        "nvidia0/gi9": "gpu3.2",
        f"{nvml.uuid(0x20)}::1": "gpu4",
    }
    kubelet.pods = [pod(name, name) for name in (*devices, "", "nvidia7", "amdgpu_xcp_../..")]
    page = serve(*kubelet.options, env=env).scrape_all_ok(PODS)
    assert {name: device for device, name in owners(page)} == devices


def test_pods_are_unknown_while_the_kubelet_restarts(serve, node, kubelet):
    kubelet.stop()
    exporter = serve(*kubelet.options, env=node.env)
    for name in ("first", "second"):
        page = exporter.scrape(lambda page: page.value("gpugauge_kubelet_up") == 0)
        assert not page.select(PODS)
        exporter.scrape_all_ok(POWER)

        kubelet.pods = [pod(name, nvml.uuid(0))]
        kubelet.start()
        assert owners(exporter.scrape_all_ok(PODS)) == {("gpu0", name)}
        kubelet.stop()
    assert f"no pods from the kubelet at {kubelet.socket}: cannot connect" in exporter.log


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("refuse", "rate limit"),
        ("hang", "does not answer"),
        (b"\x0a\xff\xff", "not a list of pods"),
    ],
)
def test_a_kubelet_in_trouble_costs_only_the_pods(serve, node, kubelet, trouble, cause):
    kubelet.trouble = trouble
    exporter = serve(*kubelet.options, env=node.env)
    exporter.wait_for_log(cause)
    page = exporter.scrape(lambda page: page.select("gpugauge_kubelet_up") and page.select(POWER))
    assert page.value("gpugauge_kubelet_up") == 0


def test_an_answer_of_many_frames_arrives_whole(serve, node, kubelet):
    kubelet.pods = [*(pod(f"{n:0200}") for n in range(1000)), pod("last", nvml.uuid(0))]
    assert owners(serve(*kubelet.options, env=node.env).scrape_all_ok(PODS)) == {("gpu0", "last")}


@pytest.fixture
def busy_node(node):
    """Two processes of job 4711 are on gpu0."""
    proc_tree.add_reader(node.root)
    for pid, name in ((71, 'a"b\\c\nd'), (72, os.fsdecode(b"py\xff"))):
        cgroup = proc_tree.slurm_cgroup(4711)
        proc_tree.add_process(
            node.root, pid, name, arguments=["--key=s3cret"], uid=0, cgroup=cgroup
        )
    listed = nvml.processes((71, 2**30), (72, 2**20))
    node.change(0, {"nvmlDeviceGetComputeRunningProcesses_v3": listed})
    return node


def test_a_slurm_job_is_shown_once_and_nothing_else_of_its_processes(serve, busy_node):
    page = serve(env=busy_node.env).scrape_all_ok(JOBS)
    assert owners(page, JOBS, "slurm_job") == {("gpu0", "4711")}
    assert page.value("gpugauge_device_processes", device="gpu0") == 2
    assert not any(word in page.text for word in ("s3cret", "root", "pid="))


@pytest.mark.parametrize(
    ("option", "more"), [("--processes", ""), ("--users", "user"), ("--command-lines", "command")]
)
def test_processes_users_and_command_lines_each_come_only_on_request(
    serve, busy_node, option, more
):
    page = serve(option, env=busy_node.env).scrape_all_ok("gpugauge_process_info")

    assert page.by("name", "gpugauge_process_memory_bytes") == {
        'a"b\\c\nd': 2**30,
        "py\ufffd": 2**20,
    }
    assert ('user="root"' in page.text) == (more == "user")
    assert ("--key=s3cret" in page.text) == (more == "command")


def test_job_files_are_followed_and_agree_with_processes(serve, busy_node, tmp_path):
    jobs = tmp_path / "jobs"
    exporter = serve("--hpc-job-mapping-dir", jobs, env=busy_node.env)
    exporter.wait_for_log("no jobs from")

    new = Path(tmp_path, "new")
    (new / "1").mkdir(parents=True)
    for name, text in {
        "0": "4711\r\n\r\n 12 \n12",
        "1.9": "13\n",
        "7": "14",
        "0.tmp": "15",
    }.items():
        (new / name).write_text(text)
    new.rename(jobs)
    expected = {("gpu0", "4711"), ("gpu0", "12"), ("gpu1.2", "13")}
    exporter.scrape(lambda page: owners(page, JOBS, "slurm_job") == expected)
