"""Machines for the stand-in libnvidia-ml and libixml. tests/standins/nvml/README.md has the form.

    node = nvml.Node(tmp_path, [nvml.h100(i) for i in range(8)])
    project.devices(env=node.env)
    node.say("gpu1 * ! hang")
    node.calls("nvmlDeviceGetPowerUsage")

A GPU is a dict from a function and its arguments to the answer. A key that starts with ".1 " is
for the MIG instance in that slot.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

from support import project

MIB = 1 << 20
NOT_MIG = 0xFFFFFFFF
UINT, ULONGLONG, INT = 1, 3, 5  # The types of fields.
LIBRARIES = {
    "nvml": project.STANDINS / "nvidia/libnvidia-ml.so.1",
    "ixml": project.STANDINS / "iluvatar/libixml.so",
}


def field(number, scope=0):
    return f"nvmlDeviceGetFieldValues {number} {scope}"


def address(index):
    return f"0000:{0x18 + 0x10 * index:02x}:00.0"


def uuid(index, kind="GPU"):
    return f"{kind}-{index + 1:02x}5e11aa-7c3b-4d2e-9f10-a1b2c3d4e5{index:02x}"


def memory(total, reserved, used):
    """Both versions' answers, from sizes in MiB."""
    free = total - reserved - used
    return {
        "nvmlDeviceGetMemoryInfo_v2": (total * MIB, reserved * MIB, free * MIB, used * MIB),
        "nvmlDeviceGetMemoryInfo": (total * MIB, free * MIB, (used + reserved) * MIB),
    }


def processes(*entries, size=24):
    """A list's answer, from (pid, bytes) or (pid, bytes, GPU instance, compute instance)."""
    return (size, *(number for entry in entries for number in (*entry, NOT_MIG, NOT_MIG)[:4]))


def nvlinks(count, peer=None):
    """Links that are up, to a switch or to the GPU at an address."""
    answers = {field(91): (UINT, count)}
    for link in range(count):
        answers |= {
            f"nvmlDeviceGetNvLinkState {link}": 1,
            f"nvmlDeviceGetNvLinkRemoteDeviceType {link}": 0 if peer else 2,
            f"nvmlDeviceGetNvLinkRemotePciInfo_v2 {link}": (peer or "none", 0),
            field(164, link): (UINT, 26562),
            field(138, link): (ULONGLONG, 1000 + link),
            field(139, link): (ULONGLONG, 2000 + link),
            **{field(number, link): (ULONGLONG, 0) for number in (161, 162, 163)},
        }
    return answers


def h100(index=0):
    """A busy H100 on an HGX board."""
    gpm = {1: 98, 2: 91.5, 3: 37.5, 5: 62.5, 10: 41, 11: 0, 12: 12.5, 13: 3}
    gpm |= {20: 120, 21: 2048, 60: 9000, 61: 8000}
    zero_fields = (3, 4, 5, 6, 11, 12, 75, 76, 77, 78, 79, 94, 95, 169, 174, 177, 269, 270, 271)
    return {
        "nvmlDeviceGetName": "NVIDIA H100 80GB HBM3",
        "nvmlDeviceGetUUID": uuid(index),
        "nvmlDeviceGetSerial": f"16548230071{index:02}",
        "nvmlDeviceGetVbiosVersion": "96.00.99.00.01",
        "nvmlDeviceGetPciInfo_v3": (address(index), 0x233010DE),
        "nvmlDeviceGetIndex": index,
        "nvmlDeviceGetMinorNumber": index,
        "nvmlDeviceGetArchitecture": 9,
        "nvmlDeviceGetBrand": 14,
        "nvmlDeviceGetGridLicensableFeatures_v4": 0,
        "nvmlDeviceGetCudaComputeCapability": (9, 0),
        "nvmlDeviceGetPersistenceMode": 1,
        "nvmlDeviceGetEccMode": (1, 1),
        "nvmlDeviceGetMigMode": (0, 0),
        field(186): (UINT, 612_500 + 1000 * index),
        field(185): (UINT, 600_250),
        field(185, 2): (UINT, 48_000),
        "nvmlDeviceGetPowerUsage": 600_250,
        "nvmlDeviceGetEnforcedPowerLimit": 700_000,
        "nvmlDeviceGetPowerManagementLimit": 700_000,
        "nvmlDeviceGetPowerManagementDefaultLimit": 700_000,
        "nvmlDeviceGetPowerManagementLimitConstraints": (200_000, 700_000),
        "nvmlDeviceGetTotalEnergyConsumption": f"5000000000+{612_500 + 1000 * index}/s",
        "nvmlDeviceGetTemperatureV": 61,
        "nvmlDeviceGetTemperature 0": 61,
        "nvmlDeviceGetMarginTemperature": 26,
        field(82): (UINT, 55),
        **{f"nvmlDeviceGetTemperatureThreshold {i}": c for i, c in enumerate((92, 89, 95, 87))},
        **{f"nvmlDeviceGetClockInfo {i}": c for i, c in enumerate((1965, 1965, 2619, 1755))},
        **{f"nvmlDeviceGetMaxClockInfo {i}": c for i, c in enumerate((1980, 1980, 2619, 1545))},
        "nvmlDeviceGetSupportedMemoryClocks": (2619, 1593),
        "nvmlDeviceGetSupportedGraphicsClocks 2619": tuple(range(1980, 344, -15)),
        "nvmlDeviceGetSupportedGraphicsClocks 1593": tuple(range(1980, 344, -15)),
        "nvmlDeviceGetPerformanceState": 0,
        "nvmlDeviceGetCurrentClocksEventReasons": 0,
        "nvmlDeviceGetUtilizationRates": (97, 44),
        "nvmlDeviceGetEncoderUtilization": (0, 200_000),
        "nvmlDeviceGetDecoderUtilization": (7, 200_000),
        **memory(total=81559, reserved=480, used=61440),
        "nvmlDeviceGetCurrPcieLinkWidth": 16,
        "nvmlDeviceGetMaxPcieLinkWidth": 16,
        "nvmlDeviceGetCurrPcieLinkGeneration": 5,
        "nvmlDeviceGetMaxPcieLinkGeneration": 5,
        "nvmlDeviceGetPcieThroughput 0": 122_880,
        "nvmlDeviceGetPcieThroughput 1": 2_097_152,
        "nvmlDeviceGetPcieReplayCounter": 0,
        field(74): (ULONGLONG, 7_015_000_000_000),
        **{field(number): (ULONGLONG, 0) for number in zero_fields},
        **{field(number): (UINT, 0) for number in (142, 143, 144, 145, 230)},
        **nvlinks(18),
        "nvmlDeviceGetGpuFabricInfoV": ("00000000-0000-0000-0000-000000000000", 0, 0, 3, 0, 0),
        "nvmlGpmQueryDeviceSupport": 1,
        **{f"nvmlGpmMetricsGet {number}": value for number, value in gpm.items()},
        "nvmlDeviceGetComputeRunningProcesses_v3": processes(),
        "nvmlDeviceGetGraphicsRunningProcesses_v3": processes(),
        "nvmlDeviceGetMPSComputeRunningProcesses_v3": processes(),
    }


def mig_instance(slot, profile, gpu_instance, total_mib, used_mib=16, compute_instance=0, gpu=0):
    answers = {
        "nvmlDeviceGetName": f"NVIDIA H100 80GB HBM3 MIG {profile}",
        "nvmlDeviceGetUUID": uuid(0x40 + 8 * gpu + slot, "MIG"),
        "nvmlDeviceGetGpuInstanceId": gpu_instance,
        "nvmlDeviceGetComputeInstanceId": compute_instance,
        **memory(total=total_mib, reserved=0, used=used_mib),
        "nvmlGpmMetricsGet 2": 10 * gpu_instance,
        "nvmlDeviceGetComputeRunningProcesses_v3": processes(),
    }
    return {
        f"nvmlDeviceGetMigDeviceHandleByIndex {slot}": "",
        **{f".{slot} {call}": answer for call, answer in answers.items()},
    }


def h100_with_mig(index=0):
    """With a 3g.40gb instance in slot 0 and a 1g.10gb in slot 2."""
    return {
        **h100(index),
        "nvmlDeviceGetMigMode": (1, 1),
        "nvmlDeviceGetMaxMigDeviceCount": 7,
        "nvmlDeviceGetUtilizationRates": "error 3",
        **mig_instance(0, "3g.40gb", 2, 40448, gpu=index),
        **mig_instance(2, "1g.10gb", 9, 9984, gpu=index),
    }


def h100_in_seven(index=0):
    """With as many MIG instances as it can have."""
    gpu = h100_with_mig(index)
    for slot in range(7):
        gpu |= mig_instance(slot, "1g.10gb", 7 + slot, 9984, gpu=index)
    return gpu


def mr_v100(index=0):
    """An idle Iluvatar MR-V100, with what one was seen to report."""
    return {
        "nvmlDeviceGetName": "Iluvatar MR-V100",
        "nvmlDeviceGetUUID": uuid(0x20 + index),
        "nvmlDeviceGetSerial": f"232302611100{index:02}",
        "nvmlDeviceGetVbiosVersion": "2.0.17",
        "nvmlDeviceGetBoardPartNumber": "MR-V100-00",
        "nvmlDeviceGetPciInfo_v3": (f"0000:{0xA5 + 3 * index:02x}:00.0", 0x00021E3E),
        "nvmlDeviceGetIndex": index,
        "nvmlDeviceGetMinorNumber": 3 + index,
        "nvmlDeviceGetBoardId": 0x1400 + index,
        "nvmlDeviceGetEccMode": (1, 0),
        "nvmlDeviceGetPowerUsage": 37,
        "nvmlDeviceGetEnforcedPowerLimit": 150,
        "nvmlDeviceGetTemperature 0": 35,
        **{f"nvmlDeviceGetTemperatureThreshold {i}": c for i, c in ((0, 105), (1, 100), (3, 95))},
        "nvmlDeviceGetClockInfo 1": 1500,
        "nvmlDeviceGetClockInfo 2": 1600,
        "nvmlDeviceGetMaxClockInfo 1": 1600,
        "nvmlDeviceGetMaxClockInfo 2": 1600,
        "nvmlDeviceGetPerformanceState": 0,
        "nvmlDeviceGetCurrentClocksEventReasons": 0,
        "nvmlDeviceGetUtilizationRates": (0, 1),
        "nvmlDeviceGetMemoryInfo": (32768 * MIB, 32700 * MIB, 68 * MIB),
        "nvmlDeviceGetCurrPcieLinkWidth": 16,
        "nvmlDeviceGetMaxPcieLinkWidth": 16,
        "nvmlDeviceGetCurrPcieLinkGeneration": 4,
        "nvmlDeviceGetMaxPcieLinkGeneration": 4,
        "nvmlDeviceGetPcieThroughput 0": 0,
        "nvmlDeviceGetPcieThroughput 1": 0,
        "nvmlDeviceGetPcieReplayCounter": 0,
        "ixmlDeviceGetEccErros": (0, 0),
        "ixmlDeviceGetHealth": 0,
        "nvmlDeviceGetComputeRunningProcesses": processes(size=16),
    }


def bi_v150(index=0):
    """One chip of a two-chip board: 0 and 1 share the first, and are linked."""
    return {
        **mr_v100(index),
        "nvmlDeviceGetName": "Iluvatar BI-V150",
        "nvmlDeviceGetBoardId": 0x1300 + index // 2,
        "ixmlDeviceGetBoardPosition": index % 2,
        "ixmlDeviceGetBoardPowerUsage": 103 + index // 2,
        "nvmlDeviceGetPowerUsage": 13 + index,
        "nvmlDeviceGetEnforcedPowerLimit": 350,
        f"ixmlDeviceGetIxLinkInfo {index ^ 1}": (0, 1),
        **{f"nvmlDeviceGetNvLinkState {link}": int(link < 2) for link in range(6)},
        "nvmlGpmQueryDeviceSupport": 1,
        **{f"nvmlGpmMetricsGet {number}": 0 for number in (2, 3, 10)},
    }


def lines(index, gpu):
    for call, answer in gpu.items():
        text = " ".join(map(str, answer)) if isinstance(answer, tuple | list) else answer
        yield f"gpu{index}{'' if call.startswith('.') else ' '}{call} = {text}"


class Call(NamedTuple):
    time_ns: int
    subject: str
    function: str
    arguments: tuple[int, ...]


class Node:
    """Answers in `folder`, and the GPUs' PCI functions in `root`: by default GPUGAUGE_ROOT's.

    Run a program with `env` added to its environment. Two vendors' nodes may share a root.
    """

    def __init__(self, folder, gpus, library="nvml", driver=None, root=None, log=True):
        self.root = Path(root or os.environ.get("GPUGAUGE_ROOT") or Path(folder) / "root")
        self.answers = Path(folder) / f"{library}.txt"
        self.log = Path(folder) / f"{library}.log"
        self.library = library
        self.gpus = gpus
        self.env = {
            "GPUGAUGE_ROOT": str(self.root),
            f"GPUGAUGE_{library.upper()}_LIBRARY": str(LIBRARIES[library]),
            f"{library.upper()}_STANDIN_ANSWERS": str(self.answers),
        }
        if log:
            self.env[f"{library.upper()}_STANDIN_LOG"] = str(self.log)
        self.root.mkdir(parents=True, exist_ok=True)
        self.answers.write_text("")
        self.log.write_text("")
        driver = driver or {"nvml": "580.105.08", "ixml": "4.4.0"}[library]
        self.say(
            f"system nvmlSystemGetDriverVersion = {driver}",
            f"system nvmlSystemGetNVMLVersion = {'13.' * (library == 'nvml')}{driver}",
            f"system nvmlDeviceGetCount_v2 = {len(gpus)}",
            *(line for index, gpu in enumerate(gpus) for line in lines(index, gpu)),
        )
        for index in range(len(gpus)):
            self._plug_in(index)

    def function(self, index):
        """The sysfs folder of a GPU."""
        return self.root / "sys/bus/pci/devices" / self.gpus[index]["nvmlDeviceGetPciInfo_v3"][0]

    def _plug_in(self, index):
        function = self.function(index)
        device, vendor = divmod(self.gpus[index]["nvmlDeviceGetPciInfo_v3"][1], 1 << 16)
        files = {
            "vendor": f"0x{vendor:04x}",
            "device": f"0x{device:04x}",
            "class": "0x030200" if self.library == "nvml" else "0x120000",
            "numa_node": index // 4,
            "power/runtime_status": "active",
            "msi_irqs/200": "msix",
        }
        for name, text in files.items():
            (function / name).parent.mkdir(parents=True, exist_ok=True)
            (function / name).write_text(f"{text}\n")

    def say(self, *new_lines):
        """Add lines, which hold for every call that begins after this returns."""
        with self.answers.open("a") as file:
            file.write("".join(f"{line}\n" for line in new_lines))
        time.sleep(0.002)

    def change(self, index, answers):
        self.say(*lines(index, answers))

    def set_power_state(self, index, state):
        """To "suspended" or "active", in place: the driver keeps the file open."""
        with (self.function(index) / "power/runtime_status").open("r+") as file:
            file.write(f"{state:<15}\n")

    def drop_symbols(self, *names):
        """Switch `env` to a copy of the library that lacks these functions."""
        variable = f"GPUGAUGE_{self.library.upper()}_LIBRARY"
        image = Path(self.env[variable]).read_bytes()
        for name in names:
            symbol = b"\0" + name.encode() + b"\0"
            assert symbol in image, name
            image = image.replace(symbol, b"\0_" + symbol[2:], 1)
        copy = self.answers.with_name(f"without-{names[0]}.so")
        copy.write_bytes(image)
        self.env[variable] = str(copy)

    def calls(self, function=None, subject=None):
        """The calls so far. That for field values has their number as its argument."""
        logged = (line.split() for line in self.log.read_text().split("\n")[:-1])
        return [
            Call(int(time_ns), who, what, tuple(map(int, arguments)))
            for time_ns, who, what, *arguments in logged
            if function in (None, what) and subject in (None, who)
        ]
