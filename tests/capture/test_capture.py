import io
import json
import os
import re
import resource
import signal
import socket
import subprocess
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import nvml, proc_tree, rdma_tree
from support.amd_tree import GIB, RX6900XT, AmdMachine
from support.proc_tree import add_drm_client, add_process
from support.project import GPUGAUGE, devices, gpugauge, gpugauge_json

CONTAINER = "3f4e8b1c9d2a7f6e" * 4
POD = "2c48913c-b29f-11e7-9350-020968147796"
CLUSTER = "9d1c7e52-40ab-4f11-8c3e-77aa01b2c3d4"
HIVE = 17_293_822_569_102_704_641
STEADY = {"nvmlDeviceGetTotalEnergyConsumption": 5_000_000_000}


def make_machine(folder):
    """All three vendors and a NIC, with partitions, processes and an XID."""
    root = folder / "a [root]*"
    amd = AmdMachine(root)
    instinct, radeon = amd.add_gpu(partitions=2), amd.add_gpu(RX6900XT)
    instinct.write({"xgmi_hive_info/xgmi_hive_id": HIVE})
    h100 = nvml.h100(0) | STEADY | {"nvmlDeviceGetGpuFabricInfoV": (CLUSTER, 0, 7, 3, 0, 1)}
    h100["nvmlDeviceGetComputeRunningProcesses_v3"] = nvml.processes((71, GIB), (72, GIB))
    nvidia = nvml.Node(folder, [h100, nvml.h100_with_mig(1) | STEADY], root=root)
    iluvatar = nvml.Node(folder, [nvml.mr_v100()], "ixml", root=root)
    rdma_tree.add_nic(root, "mlx5_0", "0000:e0:00.0", interfaces=["enxa088c2e05e00"])

    job = {"uid": 54321, "cgroup": proc_tree.slurm_cgroup(8675309), "arguments": ["--key=hunter2"]}
    add_process(root, 71, "skunkworks", **job)
    add_process(root, 72, "skunkworks", **job)
    add_process(root, 73, "moonshot", uid=0, cgroup=proc_tree.pod_cgroup(POD, CONTAINER))
    add_process(root, 74, "videochat")
    add_process(root, 75, "bystander")
    amd.add_process(73, {(instinct, 1): 2 * GIB}, sdma_microseconds=500)
    add_drm_client(root, 74, 9, radeon.address, 4, kibibytes=64, dec=10**9)
    with (root / "proc/74/fdinfo/9").open("a") as fdinfo:
        fdinfo.write("drm-client-name:\tvideochat\n")
    proc_tree.log(root, proc_tree.xid_message(nvml.address(0), 31, "pid=71, name=skunkworks, MMU"))
    proc_tree.log(root, "audit: bystander logged in")
    return SimpleNamespace(root=root, amd=amd, nvidia=nvidia, env=nvidia.env | iluvatar.env)


def capture(folder, env):
    """Unpack a capture. Returns the tree, the environment that plays it, and what was said."""
    archive, tree = folder / "node.tar.gz", folder / "unpacked"
    said = gpugauge("capture", archive, env=env).stderr
    tree.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", tree], check=True)
    replay = {"GPUGAUGE_ROOT": tree}
    for answers in tree.glob("answers/*"):
        replay[f"GPUGAUGE_{answers.name.upper()}_LIBRARY"] = nvml.LIBRARIES[answers.name]
        replay[f"{answers.name.upper()}_STANDIN_ANSWERS"] = answers
    return SimpleNamespace(archive=archive, tree=tree, env=replay, said=said)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    machine = make_machine(folder)
    return machine, capture(folder, machine.env)


def shape(text):
    return re.sub("[0-9A-Za-z]", "x", text)


def test_a_capture_gives_the_same_readings(mixed):
    identifying = re.compile("uuid|serial|guid|address|hive|cluster|interface")
    before, after = (devices("--all", env=each.env) for each in mixed)

    assert list(after) == list(before)
    assert len(after) == 10
    for device, copy in zip(before.values(), after.values(), strict=True):
        facts, copied = (each | each.pop("attributes") for each in (device, copy))
        assert facts.keys() == copied.keys()
        for key in facts.keys() - {"attributes", "metrics", "missing"}:
            if facts[key] and identifying.search(key):
                assert copied[key] != facts[key], key
                assert shape(copied[key]) == shape(facts[key])
            else:
                assert copied[key] == facts[key], key
        for each in (device, copy):  # It stays pending for a second.
            each["metrics"].pop("xid_last_code", None)
            each["missing"].pop("xid_last_code", None)
        assert (copy["metrics"], copy["missing"]) == (device["metrics"], device["missing"])


def test_a_capture_carries_the_status_that_it_gives(mixed):
    _, copy = mixed
    carried = json.loads((copy.tree / "status.json").read_text())

    assert carried["devices"] == list(devices(env=copy.env).values())
    assert carried["host"] != socket.gethostname()
    assert shape(carried["host"]) == shape(socket.gethostname())


def test_a_capture_holds_no_secret(mixed):
    machine, copy = mixed
    with tarfile.open(copy.archive) as archive:
        members = archive.getmembers()
        parts = [f"{each.name} {each.linkname} {each.uname}".encode() for each in members]
        parts += [archive.extractfile(each).read() for each in members if each.isfile()]
    everything = re.sub(rb"[-:]", b"", b"\n".join(parts).lower()).decode("latin-1")
    secrets = ["skunkworks", "moonshot", "videochat", "bystander", "hunter2", "8675309"]
    secrets += [
        "\t54321",
        POD,
        CONTAINER,
        CLUSTER,
        HIVE,
        "a0:88:c2:e0:5e:00",
        "a088:c203:00e0:5e3c",
    ]
    secrets += [nvml.uuid(index)[4:] for index in (0, 1, 0x20, 0x48, 0x4A)]
    secrets += ["1654823007100", "1654823007101", "23230261110000", machine.root.parent.name]
    for gpu in machine.amd.gpus:
        secrets += [gpu.serial, gpu.unique_id, f"{gpu.unique_id:016x}"]

    assert [each for each in secrets if re.sub("[-:]", "", str(each)) in everything] == []
    assert not any(each.linkname.startswith("/") for each in members)


def test_one_id_has_one_pseudonym_in_every_spelling(mixed):
    machine, copy = mixed
    function = copy.tree / "sys/bus/pci/devices" / machine.amd.gpus[0].address
    in_kfd = (copy.tree / "sys/class/kfd/kfd/topology/nodes/1/properties").read_text()
    [interface] = copy.tree.glob("sys/class/infiniband/mlx5_0/device/net/*")

    assert f"unique_id {int((function / 'unique_id').read_text(), 16)}\n" in in_kfd
    assert int((function / "xgmi_hive_info/xgmi_hive_id").read_text()) < 2**64
    assert interface.name == "enx" + (interface / "address").read_text().strip().replace(":", "")


def test_processes_keep_their_figures_and_relations(mixed):
    names = ("uid", "user", "name", "slurm_job", "container_id", "pod_uid")
    before, after = (gpugauge_json("ps", "-g", env=each.env)["processes"] for each in mixed)

    assert len(after) == 4
    for row, copy in zip(before, after, strict=True):
        assert copy == row | {name: copy[name] for name in names}
    for name in names:
        pairs = {(row[name], copy[name]) for row, copy in zip(before, after, strict=True)}
        assert len(pairs) == len(dict(pairs)) == len({new for _, new in pairs})
        assert all(shape(str(old)) == shape(str(new)) for old, new in pairs if name != "user")


def test_a_job_that_is_named_by_its_sluid_stays_a_job(tmp_path):
    amd = AmdMachine(tmp_path / "root")
    amd.add_process(7, {amd.add_gpu(): GIB})
    add_process(amd.root, 7, "train", cgroup="0::/slurmstepd.scope/sEKNKTV3WPV500/step_0")
    copy = capture(tmp_path, {"GPUGAUGE_ROOT": amd.root})
    [row] = gpugauge_json("ps", env=copy.env)["processes"]

    assert re.fullmatch("s[0-9A-Z]{13}", row["slurm_job"])
    assert row["slurm_job"] != "sEKNKTV3WPV500"


def test_health_finds_the_same(mixed):
    before, after = (gpugauge_json("health", env=each.env)["findings"] for each in mixed)

    assert 31 in [finding["xid"] for finding in after]
    assert [each | {"time": None} for each in after] == [each | {"time": None} for each in before]


def trap(path):
    """Opening this blocks for ever, which the capture would report."""
    path.unlink(missing_ok=True)
    os.mkfifo(path)


def test_a_sleeping_gpu_and_files_with_side_effects_are_not_touched(tmp_path):
    amd = AmdMachine(os.environ["GPUGAUGE_ROOT"])
    awake, asleep = amd.add_gpu(), amd.add_gpu(RX6900XT)
    nvidia = nvml.Node(tmp_path, [nvml.h100()])
    nvidia.set_power_state(0, "suspended")
    asleep.set_asleep()
    for name in ("gpu_metrics", "pp_dpm_sclk", "current_link_speed", "hwmon/hwmon1/temp1_input"):
        trap(asleep.folder / name)
    for name in ("xgmi_error", "pcie_bw", "rom", "vpd"):
        trap(awake.folder / name)
    (awake.folder / "mem_info_alias").symlink_to("xgmi_error")
    copy = capture(tmp_path, nvidia.env)

    assert "does not answer" not in copy.said
    assert f"{asleep.address} is suspended" in copy.said
    assert nvidia.calls(subject="gpu0") == []
    assert [gpu["state"] for gpu in devices(env=copy.env).values()] == ["ok", "asleep", "asleep"]


def test_a_hung_gpu_costs_only_its_own_part(tmp_path):
    amd = AmdMachine(os.environ["GPUGAUGE_ROOT"])
    hung, _ = amd.add_gpu(), amd.add_gpu()
    hung.hang()
    trap(hung.folder / "pp_dpm_sclk")
    nvidia = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100(1)])
    nvidia.say("gpu0 * ! hang")
    copy = capture(tmp_path, nvidia.env)
    power = [gpu["metrics"].get("power_watts") for gpu in devices(env=copy.env).values()]

    assert copy.said.count("does not answer") == 1
    assert hung.address in (copy.tree / "notes.txt").read_text()
    assert power == [None, 618, None, 613.5]


def test_a_gpu_without_a_driver_is_worth_capturing(tmp_path):
    files = {"vendor": "0x10de", "class": "0x030200"}
    rdma_tree.add_pci_function(os.environ["GPUGAUGE_ROOT"], "0000:c1:00.0", files=files)
    copy = capture(tmp_path, {})

    assert "0000:c1:00.0" in gpugauge("health", env=copy.env, status=3).stdout


def test_so_is_a_machine_on_which_nothing_is_found(tmp_path):
    copy = capture(tmp_path, {})
    notes = (copy.tree / "notes.txt").read_text()
    reasons = gpugauge("status", status=1).stderr.splitlines()[1:]

    assert reasons
    assert notes.splitlines()[1:] == ["no device was found", *map(str.strip, reasons)]
    assert "--simulate" not in copy.said


def test_a_link_out_of_the_root_is_not_followed(tmp_path):
    gpu = AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu()
    (tmp_path / "private").write_text("diary")
    (gpu.folder / "mem_info_a").symlink_to(tmp_path / "private")
    (gpu.folder / "mem_info_b").symlink_to(os.path.relpath(tmp_path / "private", gpu.folder))
    copy = capture(tmp_path, {})

    assert copy.said.count("leads out of the root") == 2
    assert not list(copy.tree.rglob("mem_info_[ab]"))


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_one(tmp_path):
    AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu()
    target = tmp_path / "node.tar"
    target.write_text("precious")

    assert "--force" in gpugauge("capture", target, status=1).stderr
    failed = gpugauge("capture", "-f", target, status=1, preexec_fn=limit_file_size)
    assert "File too large" in failed.stderr
    assert target.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [target]
    gpugauge("capture", "--force", target)
    assert tarfile.is_tarfile(target)


def test_a_dash_is_standard_output(tmp_path):
    AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu()
    output = subprocess.check_output([GPUGAUGE, "capture", "-"], cwd=tmp_path)

    with tarfile.open(fileobj=io.BytesIO(output)) as archive:
        assert "status.json" in archive.getnames()
    assert output.endswith(bytes(1024))
    assert list(tmp_path.iterdir()) == []


def test_what_cannot_be_captured_leaves_no_file(tmp_path):
    target = tmp_path / "node.tar"

    simulated = gpugauge("capture", target, env={"GPUGAUGE_SIMULATE": 1}, status=2)

    assert "unset GPUGAUGE_SIMULATE" in simulated.stderr
    assert "--simulate" not in gpugauge("capture", "--help").stdout
    assert "name the file" in gpugauge("capture", status=2).stderr
    AmdMachine(Path(os.environ["GPUGAUGE_ROOT"])).add_gpu()
    assert "No such file" in gpugauge("capture", tmp_path / "no/node.tar", status=1).stderr
    assert "not a plain file" in gpugauge("capture", "-f", tmp_path, status=1).stderr
    assert list(tmp_path.iterdir()) == []
