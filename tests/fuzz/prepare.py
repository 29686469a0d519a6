"""prepare.py TARGET COMMAND...: fill this folder for a fuzz target, and run a command in it.

The machines and the seed inputs, which go to seeds/, come from the tests' own generators.
"""

import os
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import amd_fabric, amd_metrics, amd_tree, nvml, proc_tree, rdma_tree, smi_log
from support.recording import from_fixed_sql

CONTAINER, POD = "0123456789abcdef" * 4, "01234567-89ab-cdef-0123-456789abcdef"


def for_part(letter, *inputs):
    return [letter.encode() + (x if isinstance(x, bytes) else x.encode()) for x in inputs]


def gpu_metrics():
    machines = [
        (amd_tree.MI300X, 1),
        (amd_tree.MI300X, 2),
        (amd_tree.RX6900XT, 1),
        (amd_tree.PHOENIX, 1),
    ]
    for number, (model, partitions) in enumerate(machines):
        machine = amd_tree.AmdMachine(Path(f"root{number}").resolve())
        gpu = machine.add_gpu(model.but(files={}), partitions=partitions)
        amd_tree.link(machine.root / "gpu_metrics", gpu.folder / "gpu_metrics")
        later = {
            n: v + 100 if "acc" in n and isinstance(v, int) else v for n, v in gpu.metrics.items()
        }
        for revision in amd_metrics.REVISIONS:
            tables = (amd_metrics.pack(revision, values) for values in (gpu.metrics, later))
            yield bytes([number]) + b"".join(tables)


def sysfs():
    root = Path("root").resolve()
    machine = amd_tree.AmdMachine(root)
    instinct = machine.add_gpu(amd_tree.MI300X.but(xcds=2), partitions=2)
    radeon = machine.add_gpu(amd_tree.RX6900XT.but(revision=None))
    bystander = machine.add_gpu(amd_tree.PHOENIX, bus=0xF0)
    amd_fabric.join_fabric(instinct)
    instinct.write(
        {
            "ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P",
            "ras/aca_umc": "ue: 1\nce: 2\nde: 3",
            "xgmi_hive_info/xgmi_hive_id": 1234567890123,
            "xgmi_physical_id": 1,
            "pp_od_clk_voltage": "OD_SCLK:\n0: 500Mhz\n1: 1900Mhz\nOD_RANGE:\nSCLK: 500Mhz 2100Mhz",
            "xgmi_port_num": "01:02 ->  02:03\n01:03 ->  03:02",
        }
    )
    machine.add_process(42, {(instinct, 1): 2**30, radeon: 2**20}, 5, queues=[radeon])
    proc_tree.add_reader(root)
    proc_tree.add_process(root, 42, arguments=["a"], cgroup=proc_tree.slurm_cgroup(7))
    proc_tree.add_drm_client(root, 42, 3, radeon.address, 9, kibibytes=4, gfx=5000, dma=20)
    rdma_tree.add_nic(root, "mlx5_0", "0000:40:00.0", bridges=["0000:3f:01.0"])
    Path("pci.ids").write_text(
        "# Names\n1002  AMD\n\t73bf  Navi 21\n\t\t1002 0e3a  Card\n\t74a1  Aqua\n"
        "15b3  Mellanox\n\t1021  MT2910 [ConnectX-7]\nC 03  Display\n\t00  VGA\n"
    )
    Path("amdgpu.ids").write_text("# Names\n1.0.0\n73BF,\tC0,\tRadeon\n15BF,\t00,\tAPU\n")
    radeon.write({"revision": "0xc0"})

    found = (Path(folder, name) for folder, _, names in os.walk(Path.cwd()) for name in names)
    paths = sorted(
        path.relative_to(Path.cwd())
        for path in found
        if not path.is_symlink() and bystander.slot not in path.parents
    )
    Path("files").write_text("\n".join(map(str, paths)))
    for path in paths:
        parts = (Path(*path.parts[start:]) for start in reversed(range(len(path.parts))))
        name = next(p for p in parts if sum(str(each).endswith(str(p)) for each in paths) == 1)
        yield f"\f{name}\n".encode() + path.read_bytes()


def lines():
    Path("dev").mkdir()
    address = "0000:05:00.0"
    proc_tree.log(
        ".",
        "NVRM: loading NVIDIA UNIX Open Kernel Module",
        proc_tree.xid_message(address, 79),
        proc_tree.xid_message(address, 145, "RLW_RXPIPE Nonfatal XC0 i0 Link 00"),
        f"amdgpu {address}: amdgpu: GPU reset begin!",
        f"amdgpu {address}: amdgpu: [gfxhub] page fault (src_id:0 ring:24)",
    )
    proc_tree.add_drm_client(".", 1, 3, address, 9, kibibytes=4, gfx=5000, compute=1, dma=20)
    journal = "phase pid guardian_pid method mhz earlier earlier_lowest_mhz earlier_highest_mhz"
    return [
        *for_part("k", Path("dev/kmsg").read_bytes()),
        *for_part("d", "S: 94Mhz *\n0: 500Mhz\n1: 2100Mhz", "0: 2.5GT/s, x1 81Mhz *"),
        *for_part("e", "1 2a:python3\n3 1 hang\n4 1\n"),
        *for_part("f", Path("proc/1/fdinfo/3").read_bytes()),
        *for_part("c", proc_tree.slurm_cgroup(7), proc_tree.pod_cgroup(POD, CONTAINER)),
        *for_part("c", "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0\n"),
        *for_part("m", "1000 42 begin warm%0Aup 100%25", "2000 42 end a", "1 1 end " + "a" * 999),
        *for_part("n", "warm\nup 100%"),
        *for_part("j", "gpugauge-clocks.a\n" + "".join(f"{k}   2\n" for k in journal.split())),
    ]


def lists():
    machine = amd_tree.AmdMachine(Path("root").resolve())
    uuid = machine.add_gpu(partitions=2).uuid
    machine.add_gpu(amd_tree.RX6900XT)
    gpus = [nvml.h100(0), nvml.h100_with_mig(1), {**nvml.h100(2), "nvmlDeviceGetName": "A100"}]
    os.environ.update(nvml.Node(Path.cwd(), gpus, root=machine.root, log=False).env)
    instances = f"{nvml.uuid(0x48, 'MIG')},MIG-{nvml.uuid(1)}/9/0"
    return [
        *for_part("d", "0, gpu0.1", f"{uuid},{nvml.uuid(0)[:9]},05:00.0", "visible,nics", "gpus"),
        *for_part("m", "basic,clock_*", "power_watts DCGM_FI_DEV_GPU_TEMP,155", "[a-m]*_ratio"),
        *for_part("v", "1,0", f"{nvml.uuid(0)},2\n{uuid},2\n1,0\nPCI_BUS_ID", instances),
        *for_part(
            "s",
            "gpus=1,nics=1 vendors=amd+nvidia+iluvatar,partitions=2,load=50,sensor_hertz=200",
            "gpus=2,nics=0,seed=7,visible=1,lost=gpu1@500ms-2s,hot=0,xid=gpu0,xid_code=79",
            "hang=gpu3@1s,asleep=gpu2,neighbor=gpu0",
        ),
    ]


def smi_log_seeds():
    table = [smi_log.HEADER, *smi_log.rows(0.5)]
    plain = smi_log.text(table)
    wide = [
        "timestamp, uuid, pci.bus_id, pstate, power.draw.instant [W], power.limit [W], "
        "clocks_throttle_reasons.active, fan.speed [%], total_energy_consumption [mJ]",
        *(
            f"{smi_log.stamp(t)}, {nvml.uuid(0)}, 00000000:18:00.0, P0, 61.5 W, [N/A], 0x4, 30, {t}"
            for t in (0, 1, 2, 3603)
        ),
    ]
    yield from (text.encode() for text in (plain, plain + plain, "\n".join(wide)))
    yield smi_log.text(smi_log.without(table, "index", "name")).encode()
    yield smi_log.text([[f'"{cell}"' for cell in row] for row in table], ",", "\r\n").encode()
    yield ("\ufeffsep=;\n" + smi_log.text(table, ";").replace(".25", ",25")).encode()
    yield smi_log.text(table[:5], "\t").replace("2026/07/14 ", "2026-07-14T").encode("utf-16")


def exporter():
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    Path("jobs").mkdir()
    os.environ["GPUGAUGE_SCENARIO"] = "partitions=2"
    resource = field(1, b"nvidia.com/gpu") + field(2, nvml.uuid(0).encode()) + field(2, b"1")
    pod = field(1, b"train") + field(2, b"lab") + field(3, field(1, b"main") + field(2, resource))
    message = field(1, pod) * 2
    counters = (
        "# Format\nDCGM_FI_DEV_SM_CLOCK, gauge, SM clock, in MHz.\nDCGM_FI_DRIVER_VERSION, label\n",
        '\ufeffsep=;\r\nField;Type;Help\r\n;"dcgm_fi_dev_xid_errors";counter;"a ""b"""\r\n',
        "DCGM_FI_PROF_PCIE_TX_BYTES\thistogram\nDCGM_EXP_XID_ERRORS_COUNT\nDCGM_FI_DEV_ECC_SBE_VOL_L1",
    )
    return [
        *for_part("c", *counters),
        *for_part("a", len(message).to_bytes(5, "big") + message),
        *for_part("m", message),
        *for_part("j", "0\n4711\n4712\n4711\n", '2.1\n\ufeff 7_1\r\n"a\\b"\u00a0\r\n'),
    ]


def recording():
    from_fixed_sql(
        "sound.db",
        """
        DELETE FROM polls WHERE time_ns % 500000000 AND time_ns < 1004600000000;
        UPDATE recording SET period_ns = 500000000;
        UPDATE spans SET begin_ns = begin_ns + 100000000 * number;
        PRAGMA page_size = 512;
        VACUUM;
        """,
    )
    values = [b"\1", struct.pack("q", -(10**9)), struct.pack("d", 0.5), b"lost", *[b""] * 3, b"x"]
    for action, value in enumerate(values):
        for table in range(10):
            edit = bytes([action, table, 3 + action, 0, action % 2, len(value)]) + value
            yield from for_part("jjmwr"[(action + table) % 5], edit)


def capture():
    small = {call: answer for call, answer in nvml.h100_with_mig().items() if "Link" not in call}
    small |= nvml.nvlinks(2, peer=nvml.address(1))
    small["nvmlDeviceGetComputeRunningProcesses_v3"] = nvml.processes((42, 2**30, 2, 0))
    machines = {"nvml": [small], "ixml": [nvml.bi_v150(0), nvml.bi_v150(1)]}
    for library, gpus in machines.items():
        answers = nvml.Node(".", gpus, library, root="root").answers.read_text().splitlines()
        os.environ[f"{library.upper()}_STANDIN_ANSWERS"] = "answers"
        groups = ("\n".join(answers[start : start + 3]) for start in range(0, len(answers), 3))
        yield from for_part(library[0], *groups)
    yield from for_part(
        "p",
        "1654823117111\nanswers\ngpu0 nvmlDeviceGetSerial = 1654823117111\n" + nvml.uuid(0),
        "d8f16adf91b7584a\na/unique_id\nunique_id 15632393300839454794\n0xD8F16ADF91B7584A",
        "node7\nnode7/node_desc\na088:c203:0040:5e3c fe80:0000:0000:0000:a088:c203:0040:5e3c",
        "N/A\naddress\na0:88:c2:40:5e:00",
    )


TARGETS = {
    "capture": capture,
    "recording": recording,
    "exporter": exporter,
    "gpu_metrics": gpu_metrics,
    "lines": lines,
    "lists": lists,
    "smi_log": smi_log_seeds,
    "sysfs": sysfs,
}


def main(target, *command):
    seeds = {f"seeds/{number}": seed for number, seed in enumerate(TARGETS[target]())}
    amd_tree.write(Path.cwd(), seeds)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
