"""Generates a machine with AMD GPUs, as a tree for --root.

    machine = AmdMachine(tmp_path)
    gpu = machine.add_gpu()  # An MI300X. Or add_gpu(RX6900XT), add_gpu(partitions=8)...
    gpu.set_metrics(curr_socket_power=300)
    machine.add_process(4242, {gpu: 2**30})

Files change in place, since the library keeps them open.
"""

import os
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from support import amd_metrics

GIB = 2**30


@dataclass(frozen=True)
class Model:
    """`metrics` has the kernel's names and units. `files` are under the PCI folder."""

    device_id: int
    revision: str | None  # Of gpu_metrics.
    gfx_version: int
    metrics: dict
    files: dict = field(default_factory=dict)
    xcds: int = 1
    has_switch: bool = False

    def but(self, **changes):
        return replace(self, **changes)


def hwmon(**files):
    return {f"hwmon/{name}": value for name, value in files.items()}


def pcie_link(speed, width, max_speed=None, max_width=None):
    return {
        "current_link_speed": f"{speed:.1f} GT/s PCIe",
        "current_link_width": width,
        "max_link_speed": f"{max_speed or speed:.1f} GT/s PCIe",
        "max_link_width": max_width or width,
    }


MI300X = Model(
    device_id=0x74A1,
    revision="1.8",
    gfx_version=90402,
    xcds=8,
    metrics={
        "temperature_hotspot": 71,
        "temperature_mem": 63,
        "temperature_vrsoc": 58,
        "curr_socket_power": 618,
        "energy_accumulator": 5_000_000 << 16,
        "average_gfx_activity": 84,
        "average_umc_activity": 37,
        "accumulation_counter": 900_000,
        "prochot_residency_acc": 100,
        "ppt_residency_acc": 20_000,
        "socket_thm_residency_acc": 3000,
        "vr_thm_residency_acc": 400,
        "hbm_thm_residency_acc": 500,
        "pcie_link_width": 16,
        "pcie_link_speed": 320,
        "pcie_bandwidth_acc": 123_456_789_012,
        "pcie_bandwidth_inst": 4321,
        "pcie_l0_to_recov_count_acc": 1,
        "pcie_replay_count_acc": 2,
        "pcie_replay_rover_count_acc": 3,
        "pcie_lc_perf_other_end_recovery": 6,
        "pcie_nak_sent_count_acc": 4,
        "pcie_nak_rcvd_count_acc": 5,
        "xgmi_link_width": 16,
        "xgmi_link_speed": 32,
        "xgmi_link_status": [2] + [1] * 7,
        "xgmi_read_data_acc": [1000 * link for link in range(8)],
        "xgmi_write_data_acc": [3000 * link for link in range(8)],
        "current_gfxclk": [1600 + 10 * xcd for xcd in range(8)],
        "current_socclk": [1140, 1141, 1142, 1143],
        "current_vclk0": [30, 31, 32, 33],
        "current_dclk0": [20, 21, 22, 23],
        "current_uclk": 1300,
        "num_partition": 1,
        "gfx_busy_inst": [80 + xcd for xcd in range(8)],
        "vcn_busy": [11, 12, 13, 14],
        "vcn_activity": [11, 12, 13, 14],
        "jpeg_busy": list(range(32)),
        "jpeg_activity": list(range(32)),
    },
    files={
        "product_name": "AMD Instinct MI300X OAM",
        "product_number": "102-G30211-00",
        "mem_info_vram_total": 192 * GIB,
        "mem_info_vram_used": 48 * GIB,
        "gpu_busy_percent": 83,
        "mem_busy_percent": 36,
        "pp_dpm_sclk": "0: 500Mhz\n1: 1601Mhz *\n2: 2100Mhz",
        "pp_dpm_mclk": "0: 900Mhz \n1: 1300Mhz *",
        "pp_dpm_fclk": "0: 1300Mhz \n1: 2000Mhz *",
        "current_compute_partition": "SPX",
        "current_memory_partition": "NPS1",
        "ras/umc_err_count": "ue: 0\nce: 0\nde: 0",
        "ras/gfx_err_count": "ue: 0\nce: 0",
        "ras/gpu_vram_bad_pages": b"",
        **pcie_link(32, 16),
        **hwmon(power1_input=617_000_000, power1_cap=750_000_000, power1_cap_min=0),
        **hwmon(power1_cap_default=750_000_000, power1_cap_max=750_000_000),
        **hwmon(temp2_input=70_000, temp2_crit=100_000, temp2_emergency=110_000),
        **hwmon(temp3_input=62_000, temp3_crit=105_000, temp3_emergency=115_000),
        **hwmon(freq1_input=1_601_000_000, freq2_input=1_300_000_000),
    },
)

RX6900XT = Model(
    device_id=0x73BF,
    revision="1.3",
    gfx_version=100300,
    has_switch=True,
    metrics={
        "temperature_edge": 56,
        "temperature_hotspot": 66,
        "temperature_mem": 60,
        "temperature_vrgfx": 49,
        "temperature_vrsoc": 47,
        "temperature_vrmem": 51,
        "average_gfx_activity": 64,
        "average_umc_activity": 9,
        "average_mm_activity": 7,
        "average_socket_power": 212,
        "energy_accumulator": 17_000_000,
        "average_gfxclk_frequency": 2173,
        "average_uclk_frequency": 994,
        "current_gfxclk": 2165,
        "current_socclk": 800,
        "current_uclk": 1000,
        "current_vclk0": 41,
        "current_dclk0": 42,
        "current_vclk1": 43,
        "current_dclk1": 44,
        "throttle_status": 0,
        "indep_throttle_status": 0,
        "current_fan_speed": 1210,
        "pcie_link_width": 16,
        "pcie_link_speed": 160,
        "voltage_soc": 987,
        "voltage_gfx": 1025,
        "voltage_mem": 1356,
    },
    files={
        "mem_info_vram_total": 16 * GIB,
        "mem_info_vram_used": 3 * GIB,
        "gpu_busy_percent": 63,
        "mem_busy_percent": 8,
        "pcie_replay_count": 0,
        "pp_dpm_sclk": "0: 500Mhz \n1: 2160Mhz *\n2: 2660Mhz ",
        "pp_dpm_mclk": "0: 96Mhz \n1: 1000Mhz *",
        **pcie_link(16, 16),
        **hwmon(power1_average=211_000_000, power1_cap=289_000_000, in0_input=1020),
        **hwmon(temp1_input=55_000, temp2_input=65_000, temp3_input=59_000),
        **hwmon(temp1_crit=100_000, temp2_crit=110_000, temp3_crit=100_000),
        **hwmon(fan1_input=1200, fan1_max=3400, pwm1=102),
        **hwmon(freq1_input=2_160_000_000, freq2_input=1_000_000_000),
    },
)

MI250X = Model(
    device_id=0x7408,
    revision="1.3",
    gfx_version=90010,
    metrics={
        **RX6900XT.metrics,
        "average_socket_power": 480,
        "energy_accumulator": 70_000 << 16,
        "current_fan_speed": 0,
        "temperature_hbm": [61, 62, 63, 64],
    },
    files={
        "mem_info_vram_total": 64 * GIB,
        "mem_info_vram_used": GIB,
        **hwmon(power1_cap=560_000_000),
    },
)

PHOENIX = Model(
    device_id=0x15BF,
    revision="2.1",
    gfx_version=110003,
    metrics={
        "temperature_gfx": 4525,
        "temperature_soc": 4737,
        "temperature_core": [5000, 5125],
        "temperature_l3": [4900, 0],
        "temperature_skin": 3598,
        "average_gfx_activity": 79,
        "average_mm_activity": 12,
        "average_vcn_activity": 12,
        "average_socket_power": 13_401,
        "average_gfx_power": 5850,
        "average_soc_power": 743,
        "average_cpu_power": 2499,
        "average_all_core_power": 2499,
        "average_gfxclk_frequency": 801,
        "average_socclk_frequency": 402,
        "average_uclk_frequency": 403,
        "average_fclk_frequency": 404,
        "average_vclk_frequency": 805,
        "current_coreclk": [1400, 0],
    },
    files={
        "mem_info_vram_total": GIB // 2,
        "mem_info_vram_used": GIB // 4,
        **hwmon(power1_input=13_103_000, in0_input=814, in1_input=615),
    },
)


def write(folder, files):
    """Bytes as they are, None to remove a file, and anything else as a line of text."""
    for name, value in files.items():
        path = folder / name
        if value is None:
            path.unlink(missing_ok=True)
            continue
        data = value if isinstance(value, bytes) else f"{value}\n".encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b", buffering=0) as file:  # A reader never finds it empty.
            file.write(data)
            file.truncate()


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def properties(**items):
    return "\n".join(f"{key} {value}" for key, value in items.items())


class AmdGpu:
    def __init__(self, machine, model, bus, partitions):
        self.machine, self.model, self.bus, self.partitions = machine, model, bus, partitions
        self.index = len(machine.gpus)
        self.address = f"0000:{bus:02x}:00.0"
        self.unique_id = 0xD8006ADF91B75800 | bus << 48 | bus
        self.uuid = f"GPU-{self.unique_id:016x}"
        self.serial = f"69240{bus:07d}"
        self.card = 1 + 8 * self.index
        self.metrics = dict(model.metrics)

        # From the slot's port, through the card's own switch if it has one.
        self.slot = machine.root / f"sys/devices/pci0000:00/0000:00:{self.index + 1:02x}.1"
        self.switch = self.slot / f"0000:{bus - 2:02x}:00.0"
        self.inner_port = self.switch / f"0000:{bus - 1:02x}:00.0"
        self.folder = (self.inner_port if model.has_switch else self.slot) / self.address
        self._add_function(self.slot, 0x1022, 0x1483, 0x060400, pcie_link(32, 16))
        if model.has_switch:
            self._add_function(self.switch, 0x1002, 0x1478, 0x060400, pcie_link(16, 16))
            self._add_function(self.inner_port, 0x1002, 0x1479, 0x060400, pcie_link(16, 16))
        self.plug_in()

    def _add_function(self, folder, vendor, device, kind, files):
        ids = {"vendor": f"{vendor:#06x}", "device": f"{device:#06x}", "class": f"{kind:#08x}"}
        write(folder, {**ids, **files})
        link(self.machine.root / "sys/bus/pci/devices" / folder.name, folder)

    def add_drm_node(self, name, parent):
        link(parent / "drm" / name / "device", parent)
        link(self.machine.root / "sys/class/drm" / name, parent / "drm" / name)
        write(self.machine.root, {f"dev/dri/{name}": b""})

    def gpu_id(self, partition=0):
        """Its key in the compute driver, which changes with the number of partitions."""
        return 1000 * (self.index + 1) + 10 * self.partitions + partition

    def render_minor(self, partition=0):
        return 128 + 8 * self.index + partition

    def write(self, files):
        """Under the PCI folder, where "hwmon/" stands for the hwmon device."""
        sensors = f"hwmon/hwmon{self.index}/"
        write(self.folder, {name.replace("hwmon/", sensors): v for name, v in files.items()})

    def set_metrics(self, **values):
        self.metrics.update(values)
        if self.model.revision:
            self.write({"gpu_metrics": amd_metrics.pack(self.model.revision, self.metrics)})

    def set_asleep(self, asleep=True):
        self.write({"power/runtime_status": "suspended" if asleep else "active"})

    def hang(self):
        """Opening its table now blocks, as a read does in a stuck driver."""
        (self.folder / "gpu_metrics").unlink()
        os.mkfifo(self.folder / "gpu_metrics")

    def unplug(self):
        (self.machine.root / f"sys/class/drm/card{self.card}").unlink()
        shutil.rmtree(self.folder)

    def plug_in(self):
        device = self.model.device_id
        self._add_function(self.folder, 0x1002, device, 0x030000, {})
        self.write(
            {
                "uevent": f"DRIVER=amdgpu\nPCI_ID=1002:{device:04X}\nPCI_SLOT_NAME={self.address}",
                "unique_id": f"{self.unique_id:016x}",
                "serial_number": self.serial,
                "vbios_version": "113-M3000100-102",
                "numa_node": self.index // 4,
                "power_dpm_force_performance_level": "auto",
                "hwmon/name": "amdgpu",
                **self.model.files,
            }
        )
        self.set_asleep(False)
        self.set_metrics()
        self.add_drm_node(f"renderD{self.render_minor()}", self.folder)
        self.add_drm_node(f"card{self.card}", self.folder)

    def set_partitions(self, count):
        """Partition p's dies are 10 * (p + 1) percent busy, and its video engine p percent."""
        self.partitions = count
        each = self.model.xcds // count
        self.metrics = {name: v for name, v in self.metrics.items() if not name.startswith("xcp")}
        for p in range(count if count > 1 else 0):
            prefix = f"xcp{p}." if p else ""
            self.metrics[f"{prefix}gfx_busy_inst"] = [10 * (p + 1)] * each
            self.metrics[f"{prefix}vcn_busy"] = [p]
            self.metrics[f"{prefix}jpeg_busy"] = [p + 1] * 4
        self.set_metrics(num_partition=count)
        self.write({"current_compute_partition": {1: "SPX", 2: "DPX", 4: "QPX", 8: "CPX"}[count]})
        self.machine.write_topology()

    def stub(self, partition):
        """The platform device that a partition after the first has in place of a PCI function."""
        return self.machine.root / f"sys/devices/platform/amdgpu_xcp_{7 * self.index + partition}"


class AmdMachine:
    def __init__(self, root):
        self.root = Path(root)
        self.kfd = self.root / "sys/devices/virtual/kfd/kfd"
        self.gpus = []
        (self.kfd / "proc").mkdir(parents=True)
        link(self.root / "sys/class/kfd/kfd", self.kfd)
        write(self.root, {"dev/kfd": b"", "sys/module/amdgpu/version": "6.10.5"})

    def add_gpu(self, model=MI300X, bus=None, partitions=1):
        """The runtime counts GPUs in the order in which they are added, whatever their buses."""
        gpu = AmdGpu(self, model, bus or 0x05 + 0x10 * len(self.gpus), partitions)
        self.gpus.append(gpu)
        for p in range(1, model.xcds):
            gpu.add_drm_node(f"card{gpu.card + p}", gpu.stub(p))
            gpu.add_drm_node(f"renderD{gpu.render_minor(p)}", gpu.stub(p))
        if partitions > 1:
            gpu.set_partitions(partitions)
        else:
            self.write_topology()
        return gpu

    def write_topology(self):
        """Node 0 is the CPU. Instinct GPUs are all joined by XGMI."""
        folder = self.kfd / "topology/nodes"
        nodes = [(gpu, p) for gpu in self.gpus for p in range(gpu.partitions)]
        linked = [n for n, (gpu, _) in enumerate(nodes, 1) if gpu.model.gfx_version // 10000 == 9]
        shutil.rmtree(folder, ignore_errors=True)
        write(folder / "0", {"gpu_id": 0, "properties": properties(simd_count=0)})
        for number, (gpu, p) in enumerate(nodes, 1):
            xcds = gpu.model.xcds // gpu.partitions
            memory = gpu.model.files.get("mem_info_vram_total", 0) // gpu.partitions
            peers = [other for other in linked if other != number and number in linked]
            links = [(2, 0)] + [(11, peer) for peer in peers]
            files = {
                "gpu_id": gpu.gpu_id(p),
                "mem_banks/0/properties": properties(heap_type=1, size_in_bytes=memory),
                "properties": properties(
                    simd_count=152 * xcds,
                    simd_per_cu=4,
                    gfx_target_version=gpu.model.gfx_version,
                    device_id=gpu.model.device_id,
                    location_id=gpu.bus << 8 | p,
                    domain=0,
                    drm_render_minor=gpu.render_minor(p),
                    max_engine_clk_fcompute=2100,
                    unique_id=gpu.unique_id,
                    num_xcc=xcds,
                ),
            }
            for i, (kind, peer) in enumerate(links):
                files[f"io_links/{i}/properties"] = properties(type=kind, node_to=peer)
            write(folder / str(number), files)

    def add_process(self, pid, memory, sdma_microseconds=0, queues=()):
        """`memory` maps a GPU, or (GPU, partition), to bytes. Call it again to change them."""

        def gpu_id(key):
            return key[0].gpu_id(key[1]) if isinstance(key, tuple) else key.gpu_id()

        used = {gpu_id(key): size for key, size in memory.items()}
        files = {f"queues/{i}/gpuid": str(gpu_id(key)).encode() for i, key in enumerate(queues)}
        for each in (gpu.gpu_id(p) for gpu in self.gpus for p in range(gpu.partitions)):
            files[f"vram_{each}"] = used.get(each, 0)
            files[f"sdma_{each}"] = sdma_microseconds if each in used else 0
        write(self.kfd / f"proc/{pid}", files)

    def remove_process(self, pid):
        shutil.rmtree(self.kfd / f"proc/{pid}")
