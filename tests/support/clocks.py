"""Machines whose clocks can be locked, and programs that lock them. All are stand-ins.

machine = NvidiaMachine(folder, gpus=2)
with machine.owner("gpu0", 1410e6) as owner:
    assert owner.status == "ok"
assert machine.changes() == ["gpu0 lock 1410 1410", "gpu0 reset"]
"""

import os
import re
import signal
import struct
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support import amd_tree, nvml, project

ALICE, BOB = 61001, 61002
RATED = f"{0xFFFFFF01} {0xFFFFFF01}"
OWNER = project.STANDINS / "lock_owner_shared"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can play several users")


@pytest.fixture(autouse=True)
def sanitizer_reports(monkeypatch, tmp_path_factory):
    """A guardian has no standard error, so what a sanitizer finds in it has to go to a file."""
    folder = tmp_path_factory.mktemp("sanitizers")
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        monkeypatch.setenv(name, f"{os.environ.get(name, '')}:log_path={folder}/report")
    yield
    reports = [path.read_text() for path in folder.iterdir()]
    assert not [report for report in reports if "SUMMARY" in report or "runtime error" in report]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.002)


def as_user(user):
    return {} if user is None else {"user": user, "group": user, "extra_groups": []}


class Owner(subprocess.Popen):
    """A lock_owner, in a session of its own. Leaving a `with` releases its lock."""

    def __init__(self, machine, devices, hertz, *, user, env, program, wait):
        super().__init__(
            [program, devices or "-", str(hertz)],
            env={**os.environ, **machine.env, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **as_user(user),
        )
        if wait:
            self.listen()

    def __exit__(self, kind, *rest):
        if kind:
            self.kill()
        return super().__exit__(kind, *rest)

    def listen(self):
        self.status, _, self.message = self.stdout.readline().strip().partition(" ")
        return self.status

    def tell(self, line):
        print(line, file=self.stdin, flush=True)

    def ask(self, line):
        self.tell(line)
        return self.listen()


class Machine:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.root = self.folder / "root"
        self.journal_folder = self.root / "run/lock"
        self.journal_folder.mkdir(parents=True)
        self.journal_folder.chmod(0o1777)
        self.env = {"GPUGAUGE_ROOT": str(self.root)}

    def owner(self, devices, hertz=0, *, user=None, env=None, program=OWNER, wait=True):
        return Owner(self, devices, hertz, user=user, env=env, program=program, wait=wait)

    def refusal(self, devices, hertz=0, **options):
        """The status and the message of a lock that must fail."""
        with self.owner(devices, hertz, **options) as owner:
            assert owner.status != "ok"
            return f"{owner.status}: {owner.message}"

    def cycle(self, devices, hertz=0, **options):
        """Lock and release. Returns the changes that each made."""
        before = len(self.changes())
        with self.owner(devices, hertz, **options) as owner:
            assert owner.status == "ok", owner.message
            locked = len(self.changes())
            assert owner.ask("release") == "ok", owner.message
        return self.changes()[before:locked], self.changes()[locked:]

    def gpugauge(self, *arguments, env=None, user=None, **options):
        return project.gpugauge(*arguments, env=self.env | (env or {}), **as_user(user), **options)

    def states(self, *arguments, **options):
        return project.gpugauge_json("clocks", *arguments, env=self.env, **options)["devices"]

    def unlock(self, *arguments, user=None, **options):
        """Each GPU's outcome."""
        return [d["outcome"] for d in self.states("unlock", *arguments, **as_user(user), **options)]

    def journals(self):
        return sorted(self.journal_folder.iterdir())

    def guardians(self):
        """One look can miss a guardian, in the instant in which it forks and its parent ends."""
        return self._look_for_guardians() or self._look_for_guardians()

    def _look_for_guardians(self):
        """Those of this machine alone, which have its root among their arguments."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                words = Path("/proc", pid, "cmdline").read_bytes().split(b"\0")
                if words[0].endswith(b"/gpugauge-guardian") and bytes(self.root.resolve()) in words:
                    found.append(int(pid))
        return found

    def kill_guardians(self):
        def none_is_left():
            guardians = self.guardians()
            for pid in guardians:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not guardians and self._no_journal_is_live()

        wait_until(none_is_left)

    def _no_journal_is_live(self):
        """A process loses its arguments a moment before it loses its files."""
        inodes = {f":{path.lstat().st_ino} " for path in self.journals()}
        locks = Path("/proc/locks").read_text().splitlines()
        return not any(inode in line for inode in inodes for line in locks if "OFDLCK" in line)

    def leave_stale(self, devices, hertz=0, **options):
        with self.owner(devices, hertz, **options) as owner:
            assert owner.status == "ok", owner.message
            self.kill_guardians()
            owner.kill()
        return owner.pid


class NvidiaMachine(Machine):
    """H100s. NvPerf has them in the reverse of NVML's order."""

    NAMES = {  # noqa: RUF012
        "nvmlDeviceSetGpuLockedClocks": "lock",
        "nvmlDeviceResetGpuLockedClocks": "reset",
        "NVPW_Device_SetClockSetting": "nvperf",
    }
    DEVICE = struct.Struct("6I")

    def __init__(self, folder, gpus=1, nvperf=True):
        super().__init__(folder)
        gpus = [nvml.h100(i) for i in range(gpus)] if isinstance(gpus, int) else gpus
        idle = {"nvmlDeviceGetComputeRunningProcesses_v3": nvml.processes()}
        self.node = nvml.Node(folder, [gpu | idle for gpu in gpus], root=self.root)
        self.env |= self.node.env
        self.nvperf = self.folder / "nvperf"
        self.nvperf.touch()
        for index in range(len(gpus)):
            self.set_nvperf(index)
        for path in (self.nvperf, self.node.log):
            path.chmod(0o666)
        if nvperf:
            library = project.STANDINS / "nvperf/libnvperf_target.so"
            self.env["GPUGAUGE_NVPERF_LIBRARY"] = str(library)
            self.env["NVPERF_STANDIN_DEVICES"] = str(self.nvperf)

    def _offset(self, index):
        return (len(self.node.gpus) - 1 - index) * self.DEVICE.size

    def set_nvperf(self, index, status=5, level=0, get_result=0, set_result=0):
        bus = int(nvml.address(index)[5:7], 16)
        with self.nvperf.open("r+b") as file:
            file.seek(self._offset(index))
            file.write(self.DEVICE.pack(index, bus, status, level, get_result, set_result))

    def get_nvperf(self, index):
        """The status and the level."""
        return self.DEVICE.unpack_from(self.nvperf.read_bytes(), self._offset(index))[2:4]

    def deny_nvml(self, subject="*"):
        """As it does any user but root."""
        self.node.say(f"{subject} nvmlDevice*GpuLockedClocks ! error 4")

    def changes(self):
        return [
            " ".join([call.subject, self.NAMES[call.function], *map(str, call.arguments)])
            for call in self.node.calls()
            if call.function in self.NAMES
        ]


class AmdMachine(Machine):
    """Cards under tests/clocks/amdgpu_kernel.c. A Radeon's model makes one take the ioctl."""

    LEVEL = "power_dpm_force_performance_level"

    def __init__(self, folder, gpus=1, model=amd_tree.MI300X):
        super().__init__(folder)
        self.tree = amd_tree.AmdMachine(self.root)
        self.gpus = [self.tree.add_gpu(model) for _ in range(gpus)]
        self.log = self.folder / "amdgpu.log"
        self.log.touch()
        self.log.chmod(0o666)
        self.env |= {
            "LD_PRELOAD": str(project.STANDINS / "libamdgpu_kernel.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "AMDGPU_STANDIN_LOG": str(self.log),
        }
        if model is amd_tree.MI300X:
            self.env["AMDGPU_STANDIN_REFUSE"] = "* ioctl 6 *"
            for index in range(gpus):
                self.set_level(index, "auto", 500, 2100)

    def set_level(self, index, level, lowest=None, highest=None, staged_memory=0):
        self.gpus[index].write({self.LEVEL: level})
        if highest:
            table = f"OD_SCLK:\n0: {lowest}Mhz\n1: {highest}Mhz\n\0\0\0"
            table += f"OD_STAGED: 0 0 {staged_memory}\n"
            self.gpus[index].write({"pp_od_clk_voltage": table.encode()})

    def limits(self, index):
        """The core's lowest and highest MHz: those in force, and those that are staged."""
        table = (self.gpus[index].folder / "pp_od_clk_voltage").read_text()
        mhz = [int(number) for number in re.findall(r" (\d+)", table)]
        return mhz[:2], mhz[2:4]

    def level(self, index):
        return (self.gpus[index].folder / self.LEVEL).read_text().strip()

    def changes(self):
        text = self.log.read_text()
        for index, gpu in enumerate(self.gpus):
            text = text.replace(gpu.address, f"gpu{index}")
        return text.splitlines()
