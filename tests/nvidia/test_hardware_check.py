"""tests/gpu/check itself, on stand-ins: it passes when all agrees, and fails when not."""

import os
import shutil
import subprocess
import sys

import pytest

from support import nvml, project
from support.nvml import MIB, UINT, field

pytestmark = pytest.mark.plain_build

SMI_LOG = f"""<nvidia_smi_log><gpu id="00000000:18:00.0">
<product_name>NVIDIA H100 80GB HBM3</product_name><uuid>{nvml.uuid(0)}</uuid>
<serial>1654823007100</serial><vbios_version>96.00.99.00.01</vbios_version>
<minor_number>0</minor_number><pci><pci_bus_id>00000000:18:00.0</pci_bus_id></pci>
<fan_speed>N/A</fan_speed><performance_state>P0</performance_state>
<fb_memory_usage><total>81559 MiB</total><used>61441 MiB</used></fb_memory_usage>
<temperature><gpu_temp>62 C</gpu_temp></temperature><clocks><sm_clock>1965 MHz</sm_clock></clocks>
<gpu_power_readings><instant_power_draw>609.10 W</instant_power_draw></gpu_power_readings>
<clocks_event_reasons_counters><clocks_event_reasons_counters_sw_power_cap>7015000000 us
</clocks_event_reasons_counters_sw_power_cap></clocks_event_reasons_counters>
<fabric><state>Completed</state></fabric>
<processes><process_info><pid>4000001</pid><used_memory>570 MiB</used_memory></process_info>
</processes></gpu></nvidia_smi_log>"""
SMI = f"""#!/bin/sh
case $1 in
-q) case " $* " in *" -d "*) exit 2 ;; esac  # The real one refuses -d with -x.
    echo '{SMI_LOG}' ;;
nvlink) seq -f 'Link %g: 26.562 GB/s' 0 17 ;;
--query-gpu=*) echo 'name, uuid' ;;
*) exit 2 ;;
esac
"""
COMPUTE = "nvmlDeviceGetComputeRunningProcesses_v3"


@pytest.fixture
def check(tmp_path):
    """Runs from a copy, as from a bundle: one without the CUDA example, which needs a GPU."""
    bundle = tmp_path / "bundle"
    shutil.copytree(project.BUILD / "tests/gpu", bundle / "tests/gpu")
    for folder in ("bin", "lib"):
        (bundle / folder).symlink_to(project.BUILD / folder)
    (tmp_path / "nvidia-smi").write_text(SMI)
    (tmp_path / "nvidia-smi").chmod(0o755)

    def check(*parts, changes=None, **more):
        gpu = nvml.h100() | {COMPUTE: nvml.processes((4000001, 570 * MIB))} | (changes or {})
        check.node = nvml.Node(tmp_path, [gpu])
        env = {
            **os.environ,
            **check.node.env,
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(project.STANDINS / "idle_cuda"),
            "GPUGAUGE_NVPERF_LIBRARY": str(tmp_path / "absent.so"),
            **more,
        }
        pace = "0.4" if "energy" in parts else "0.02"
        command = [sys.executable, bundle / "tests/gpu/check", "--pace", pace, *parts]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    check.folder = bundle / "tests/gpu"
    return check


def failures(result):
    return [line for line in result.stdout.splitlines() if line.startswith("FAIL")]


@pytest.mark.parametrize(
    "part",
    [
        "readings",
        "profiling",
        "links",
        "processes",
        "energy",
        "sources",
        "machine",
        "clocks",
        "nvml",
        "events",
    ],
)
def test_it_passes_where_all_agrees_and_sets_nothing(check, part):
    result = check(part)

    assert (result.returncode, failures(result)) == (0, []), result.stdout
    assert not [call for call in check.node.calls() if "LockedClocks" in call.function]


@pytest.mark.parametrize(
    ("part", "changes", "words"),
    [
        ("readings", {field(186): (UINT, 612)}, "busy power_watts: 0.612"),
        ("readings", {"nvmlDeviceGetClockInfo 1": "error 3"}, "busy clock_core_hertz: -"),
        ("readings", {"nvmlDeviceGetSerial": "1"}, "its serial differs"),
        ("readings", {"nvmlDeviceGetDecoderUtilization": (900, 1)}, "ratio is invalid"),
        ("profiling", {"nvmlGpmMetricsGet 2": 0}, "sm_active_ratio: 0 busy"),
        ("links", {"nvmlDeviceGetNvLinkState 3": 0}, "17 links up, of 18"),
        ("processes", {COMPUTE: nvml.processes((4000001, MIB))}, "holds 1 MiB"),
        ("energy", {"nvmlDeviceGetTotalEnergyConsumption": "1+300000/s"}, "J by the counter"),
        ("nvml", {field(74): (3, 7_015_000_000)}, "field 74 is in nanoseconds"),
    ],
)
def test_it_fails_where_a_value_is_wrong(check, part, changes, words):
    result = check(part, changes=changes)

    assert result.returncode == 1
    assert any(words in line for line in failures(result)), result.stdout
    assert words in result.stdout.partition("== what failed")[2]


@pytest.mark.parametrize(("part", "call"), [("profiling", "cuInit"), ("events", "cuEventQuery")])
def test_it_fails_where_cuda_does(check, part, call):
    result = check(part, IDLE_CUDA_FAILS=call)

    assert (result.returncode, len(failures(result))) == (1, 1)
    assert "999" in result.stdout


def test_it_times_both_loops_with_and_without_the_sampler(check):
    result = check("overhead")

    assert "gemm slows by" in result.stdout
    assert "launches slows by" in result.stdout
    assert check.node.calls("nvmlDeviceGetTotalEnergyConsumption")


@pytest.mark.parametrize(
    ("slowdowns", "verdict"),
    [((0.0001, 0.0002, 0), True), ((0.02, 0.021, 0.019), False), ((-0.05, 0.05, 0), None)],
)
def test_a_slowdown_is_judged_only_where_it_stands_out_from_the_noise(
    monkeypatch, slowdowns, verdict
):
    monkeypatch.syspath_prepend(project.SOURCE / "tests/gpu")
    from check_overhead import judge

    assert judge([(2, 2 * (1 + each)) for each in slowdowns], 0.001)[2] is verdict


def test_a_new_part_is_found_and_runs_read_only_and_a_crash_costs_it_alone(check):
    (check.folder / "check_new.py").write_text(
        "import os\ndef run(rig):\n"
        "    rig.expect(os.environ['GPUGAUGE_READ_ONLY'] == '1', 'read-only')\n"
        "    os.kill(os.getpid(), 9)\n"
    )
    result = check("new", "nvperf", "events")

    assert "2 passed, 1 failed, 1 skipped" in result.stdout


def test_the_kernels_assemble(tmp_path):
    ptxas = shutil.which("ptxas", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if not ptxas:
        pytest.skip("ptxas is not installed")
    kernels = project.SOURCE / "tests/gpu/kernels.ptx"

    subprocess.run([ptxas, "-arch=sm_90", kernels, "-o", tmp_path / "kernels.cubin"], check=True)
