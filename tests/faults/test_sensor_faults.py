"""Sensors that mislead, from the real drivers through to what the user is told."""

import json
import os
import re
import subprocess

import pytest

from support import amd_tree, faults, nvml, proc_tree, project

ENERGY = "nvmlDeviceGetTotalEnergyConsumption"


@pytest.fixture
def amd():
    return amd_tree.AmdMachine(os.environ["GPUGAUGE_ROOT"])


def run(*words, env=None):
    """The whole run's region, with its reasons by code."""
    region = json.loads(project.gpugauge("run", "--json", *words, env=env).stderr)["regions"][0]
    return region | {"reasons": {reason["code"]: reason for reason in region["reasons"]}}


def assert_energy_is_from_power(region, watts):
    assert region["devices"][0]["energy"]["method"] == "power"
    assert region["energy"]["joules"] == pytest.approx(watts * region["seconds"], rel=0.01)


def test_an_amd_counter_that_steps_back_is_no_wrap(amd, tmp_path):
    gpu = amd.add_gpu()
    table = gpu.folder / "gpu_metrics"
    gpu.set_metrics(energy_accumulator=4736943791)
    (tmp_path / "later").write_bytes(table.read_bytes())
    gpu.set_metrics(energy_accumulator=4750896266)
    script = 'sleep 0.5; cat "$0" 1<> "$1"; sleep 0.5'
    region = run("sh", "-c", script, tmp_path / "later", table)

    assert_energy_is_from_power(region, 618)
    assert "stepped back" in region["reasons"]["energy_counter_unsound"]["text"]


def test_a_gpu_without_a_counter_has_its_energy_from_power_and_never_zero(tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100() | {ENERGY: "error 3"}], log=False)
    assert_energy_is_from_power(run("sleep", 0.2, env=node.env), 612.5)

    node.change(0, {"nvmlDeviceGetPowerUsage": "error 3"})
    node.change(0, dict.fromkeys((nvml.field(185), nvml.field(186)), "error 3"))
    assert run("true", env=node.env)["energy"] is None


def test_a_job_on_an_mi250s_second_die_is_not_free_and_the_card_counts_once(amd):
    amd.add_gpu(amd_tree.MI250X)
    second = amd.add_gpu(amd_tree.MI250X)
    second.set_metrics(average_socket_power=0, energy_accumulator=0)
    second.write({"hwmon/power1_cap": 0})
    for devices in ("gpu1", "gpus"):
        region = run("-d", devices, "sleep", 0.2)
        assert_energy_is_from_power(region, 480)
        assert "shared_power" in region["reasons"]


def test_a_card_with_no_bridge_that_was_capped_for_an_instant_is_healthy(tmp_path):
    unlinked = {f"nvmlDeviceGetNvLinkState {link}": 0 for link in range(18)}
    unlinked |= {nvml.field(n, link): (nvml.ULONGLONG, 0) for n in (138, 139) for link in range(18)}
    node = nvml.Node(tmp_path, [nvml.h100() | unlinked | {nvml.field(74): (nvml.ULONGLONG, 1)}])
    proc_tree.log(node.root, "nothing has gone wrong")

    assert project.gpugauge_json("health", env=node.env)["findings"] == []


def test_every_driver_reads_the_same_in_a_host_whose_locale_has_commas_and_a_dotless_i(tmp_path):
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "tr_TR"], check=True)
    env = faults.mixed_machine(tmp_path) | {"PATIENCE": "20", "LOCPATH": str(tmp_path)}
    plain, turkish = (
        faults.run_session(env | {"LC_ALL": name}, "query", "attributes", "processes", "cuda")
        for name in ("C", "tr_TR")
    )

    assert (plain.harm, turkish.harm) == ("", "")
    # The stand-ins read their own scripts' fractions, which are all for profiling, in the locale.
    changed = {f for f in turkish.facts ^ plain.facts if not re.search("active|occupancy", f[0])}
    assert changed == {("decimal point", "."), ("decimal point", ",")}
