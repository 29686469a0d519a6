"""What /metrics and /health say of the devices."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import amd_tree, nvml, project, rdma_tree
from support.exporter import until

POWER = "gpugauge_power_watts"
ENERGY = "gpugauge_energy_consumed_joules_total"
ENERGY_CALL = "nvmlDeviceGetTotalEnergyConsumption"


@pytest.fixture
def root():
    return Path(os.environ["GPUGAUGE_ROOT"])


@pytest.fixture
def mixed_node(tmp_path, root):
    """gpu0 is AMD's, gpu1 and gpu2 NVIDIA's, and gpu3 Iluvatar's. Gives the environment."""
    amd_tree.AmdMachine(root).add_gpu(partitions=2)
    rdma_tree.add_nic(root, "mlx5_0", "0000:c1:00.0")
    nvidia = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100_with_mig(1)], log=False)
    return nvidia.env | nvml.Node(tmp_path, [nvml.mr_v100()], "ixml", log=False).env


def lint(promtool, text):
    result = subprocess.run(
        [promtool, "check", "metrics"], input=text, text=True, capture_output=True, check=False
    )
    return result.returncode, result.stdout + result.stderr


def catalogue():
    return project.gpugauge_json("metrics", "--simulate")["metrics"]


def exported_name(metric):
    return f"gpugauge_{metric['name']}{'' if metric['kind'] == 'gauge' else '_total'}"


def test_a_mixed_node_gives_each_vendors_values_in_base_units(serve, mixed_node):
    page = serve(env=mixed_node).scrape_all_ok("gpugauge_sm_active_ratio")

    assert page.by("device", POWER) == {"gpu0": 618, "gpu1": 612.5, "gpu2": 613.5, "gpu3": 37}
    assert page.by("kind", "gpugauge_devices") == {"gpu": 4, "partition": 4, "nic": 1}
    assert page.value("gpugauge_clock_xcd_hertz", device="gpu0", xcd="3") == 1630e6
    assert page.value("gpugauge_utilization_ratio", uuid=nvml.uuid(0)) == 0.97
    assert page.value("gpugauge_throttle_seconds_total", device="gpu1", cause="power") == 7015
    assert page.value("gpugauge_device_info", parent="gpu2", mig_profile="3g.40gb") == 1
    assert page.value("gpugauge_utilization_ratio", device="gpu2") is None  # Under MIG.
    assert "simulated" not in page.text


def test_promtool_finds_nothing_wrong_on_a_mixed_node(serve, mixed_node, promtool):
    page = serve("--processes", env=mixed_node).scrape_all_ok("gpugauge_sm_active_ratio")
    assert lint(promtool, page.text) == (0, "")


def test_promtool_finds_nothing_wrong_with_any_name_in_the_catalogue(promtool):
    text = ""
    for metric in catalogue():
        name, kind = exported_name(metric), "gauge" if metric["kind"] == "gauge" else "counter"
        text += f"# HELP {name} Help.\n# TYPE {name} {kind}\n{name} 1\n"
    assert lint(promtool, text) == (0, "")


def test_types_and_help_are_the_catalogues_and_a_rate_is_never_a_counter(serve):
    page = serve(scenario="").scrape_all_ok("gpugauge_links_transmit_bytes_per_second")
    metrics = [each for each in catalogue() if exported_name(each) in page.types]

    assert len(metrics) > 50
    for metric in metrics:
        assert page.types[exported_name(metric)] == metric["kind"]
        assert f"# HELP {exported_name(metric)} {metric['help']}\n" in page.text
    assert {kind for name, kind in page.types.items() if "per_second" in name} == {"gauge"}


def test_every_series_of_a_simulated_device_says_so(serve):
    page = serve(scenario="").scrape_all_ok()
    assert {each.labels.get("simulated") for each in page.samples if "device" in each.labels} == {
        "true"
    }


def test_a_count_stays_exact_beyond_what_a_double_holds(serve, root):
    counters = {"port_xmit_data": 2**58 + 1, "port_rcv_data": 0}
    rdma_tree.add_nic(root, "mlx5_0", "0000:c1:00.0", ports=[rdma_tree.port(counters=counters)])
    page = serve().scrape_all_ok("gpugauge_rdma_transmit_bytes_total")
    assert f'port="1"}} {2**60 + 4}\n' in page.text


def test_a_value_out_of_range_is_left_out_and_counted(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100()], log=False)
    exporter = serve(env=node.env)
    assert exporter.scrape_all_ok().value("gpugauge_device_invalid_readings_total") == 0

    node.change(0, {"nvmlDeviceGetUtilizationRates": (2619, 44)})
    page = exporter.scrape(lambda page: page.value("gpugauge_device_invalid_readings_total"))
    assert page.value("gpugauge_utilization_ratio") is None


def test_each_value_that_is_left_out_is_counted_once(serve, tmp_path):
    garbage = {"nvmlDeviceGetUtilizationRates": (2619, 808334905)}
    node = nvml.Node(tmp_path, [nvml.h100(0) | garbage, nvml.h100(1)], log=False)
    exporter = serve("-m", "utilization_ratio,memory_activity_ratio", env=node.env, interval="1h")
    family = "gpugauge_device_invalid_readings_total"
    page = exporter.scrape(
        lambda page: page.value(family, device="gpu0") and page.select("gpugauge_utilization_ratio")
    )
    assert page.by("device", family) == {"gpu0": 2, "gpu1": 0}
    assert page.by("device", "gpugauge_utilization_ratio") == {"gpu1": 0.97}


def test_a_slow_sources_bad_value_is_not_counted_again_in_each_round(serve, tmp_path):
    family, call = "gpugauge_device_invalid_readings_total", "nvmlDeviceGetMaxClockInfo"
    node = nvml.Node(tmp_path, [nvml.h100() | {f"{call} 2": 2**32 - 1}])
    exporter = serve("-m", "clock_memory_max_hertz,power_watts", env=node.env)
    exporter.scrape(lambda page: page.value(family))
    for watts in range(100, 105):
        node.change(0, {nvml.field(186): (nvml.UINT, watts * 1000)})
        page = exporter.scrape(lambda page, watts=watts: page.value(POWER) == watts)
    assert page.value(family) <= len(node.calls(call))


def test_a_metric_that_stops_on_a_healthy_gpu_has_its_age_until_it_returns(serve, tmp_path):
    family, call = "gpugauge_missing_metric_age_seconds", "nvmlDeviceGetUtilizationRates"
    node = nvml.Node(tmp_path, [nvml.h100()], log=False)
    exporter = serve("-m", "utilization_ratio", env=node.env)

    for percent in (50, 60):  # The second age must not count from the first value.
        changed = time.monotonic()
        node.change(0, {call: (percent, 44)})
        page = exporter.scrape(
            lambda page, ratio=percent / 100: page.value("gpugauge_utilization_ratio") == ratio
        )
        assert not page.select(family)

        node.change(0, {call: "error 999"})
        page = exporter.scrape(lambda page: (page.value(family) or 0) > 0.5)
        assert page.value(family, metric="utilization_ratio") < time.monotonic() - changed
        assert page.value("gpugauge_utilization_ratio") is None
        assert page.states() == {"gpu0": "ok"}


def test_devices_and_metrics_can_be_chosen(serve):
    page = serve("-d", "gpu0", "-d", "2", "-m", "clock_core_hertz", scenario="").scrape_all_ok()
    assert set(page.by("device", "gpugauge_clock_core_hertz")) == {"gpu0", "gpu2"}
    assert not re.search("celsius|watts|joules", page.text)


def test_a_device_that_does_not_exist_is_a_usage_error():
    result = project.gpugauge("serve", "--simulate", "--listen", "0", "-d", "gpu9", status=2)
    assert "no device 'gpu9'" in result.stderr


def test_a_scrape_calls_no_driver(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100()])
    exporter = serve(env=node.env, interval="1h")
    exporter.scrape_all_ok(POWER)
    for _ in range(200):
        assert exporter.request("/metrics").status == 200
    assert len(node.calls("nvmlDeviceGetUtilizationRates")) <= 3


def test_sick_gpus_lose_only_their_own_series(serve):
    exporter = serve(scenario="nics=0,lost=gpu0,hang=gpu1,asleep=gpu2")
    states = {"gpu0": "lost", "gpu1": "timeout", "gpu2": "asleep", "gpu3": "ok"}
    page = exporter.scrape(lambda page: page.states() == states)

    sick = {each.name for each in page.samples if each.labels.get("device", "gpu3") != "gpu3"}
    assert sick == {f"gpugauge_device_{n}" for n in ("info", "state", "invalid_readings_total")}
    assert page.value(POWER, device="gpu3") > 0
    exporter.wait_for_health(200)


def test_stale_values_are_left_out_and_fail_the_health_check(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100()], log=False)
    exporter = serve(env=node.env)
    exporter.scrape_all_ok(POWER)

    node.say("gpu0 * ! hang")
    page = exporter.scrape(lambda page: (page.value("gpugauge_device_age_seconds") or 0) > 2)
    assert page.states() == {"gpu0": "timeout"}
    assert not page.select(POWER) + page.select(ENERGY) + page.select("gpugauge_power_peak_watts")
    exporter.wait_for_health(503, "stale")

    node.say("gpu0 * ! none")
    exporter.wait_for_health(200)


@pytest.mark.parametrize("choice", [(), ("-d", "gpu0")])
def test_a_driver_that_loads_later_is_found_and_until_then_health_fails(
    serve, root, tmp_path, choice
):
    exporter = serve(*choice)
    exporter.wait_for_log("no GPU found")
    exporter.wait_for_health(503, "no device")
    assert exporter.scrape(bool).value("gpugauge_devices", kind="gpu") == 0

    amd_tree.AmdMachine(tmp_path / "later").add_gpu()
    for folder in ("dev", "sys"):
        (tmp_path / "later" / folder).rename(root / folder)
    exporter.wait_for_health(200)
    assert exporter.scrape_all_ok(POWER).value("gpugauge_devices", kind="gpu") == 1
    assert exporter.log.count("no GPU found") == 1


def test_a_driver_that_hangs_as_it_starts_holds_up_neither_requests_nor_the_exit(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100()])
    node.say("system nvmlInit_v2 ! hang", "system nvmlInitWithFlags ! hang")
    exporter = serve(env=node.env)
    exporter.wait_for_health(503, "no device")
    assert not exporter.scrape(bool).select(POWER)


def test_signals_release_the_devices_and_take_them_again(serve, root, tmp_path):
    amd_tree.AmdMachine(root).add_gpu()
    node = nvml.Node(tmp_path, [nvml.h100()])
    exporter = serve(env=node.env)
    exporter.scrape_all_ok(POWER)

    def holds_files():
        files = Path(f"/proc/{exporter.process.pid}/fd").iterdir()
        return any(os.path.realpath(each).startswith(str(root)) for each in files)

    assert holds_files()
    exporter.process.send_signal(signal.SIGUSR1)
    exporter.wait_for_health(503, "released")
    until(lambda: node.calls("nvmlShutdown") and not holds_files())

    exporter.process.send_signal(signal.SIGHUP)
    assert len(exporter.scrape_all_ok(POWER).select(POWER)) == 2


def test_series_follow_a_change_of_partitions(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100_with_mig()], log=False)
    exporter = serve(env=node.env)

    def profiles(page):
        found = page.select("gpugauge_device_info", kind="partition")
        return {each.labels.get("mig_profile") for each in found}

    exporter.scrape(lambda page: profiles(page) == {"3g.40gb", "1g.10gb"})
    node.change(0, nvml.mig_instance(3, "2g.20gb", 5, 20096))
    node.change(0, {"nvmlDeviceGetMigDeviceHandleByIndex 2": "error 6"})
    page = exporter.scrape(lambda page: profiles(page) == {"3g.40gb", "2g.20gb"})
    assert sorted(page.by("device", "gpugauge_memory_total_bytes", kind="partition").values()) == [
        20096 * nvml.MIB,
        40448 * nvml.MIB,
    ]


def test_gpus_on_one_power_sensor_count_once_in_a_sum(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.bi_v150(chip) for chip in range(4)], "ixml", log=False)
    exporter = serve(env=node.env)
    page = exporter.scrape_all_ok(POWER)
    for family in (POWER, ENERGY, "gpugauge_power_peak_watts"):
        assert set(page.by("device", family)) == {"gpu0", "gpu2"}
    assert page.by("device", POWER) == {"gpu0": 103, "gpu2": 104}
    domains = [each.labels["power_domain"] for each in page.select("gpugauge_device_info")]
    assert domains[0] == domains[1] != domains[2] == domains[3]

    node.say("gpu0 * ! error 15")
    page = exporter.scrape(
        lambda page: page.states()
        == {"gpu0": "lost"} | dict.fromkeys(("gpu1", "gpu2", "gpu3"), "ok")
    )
    assert page.by("device", POWER) == {"gpu1": 103, "gpu2": 104}


def test_a_gpu_with_no_counter_gets_its_energy_from_power(serve, tmp_path):
    started = time.monotonic()
    exporter = serve(env=nvml.Node(tmp_path, [nvml.mr_v100()], "ixml", log=False).env)
    page = exporter.scrape(lambda page: (page.value(ENERGY, method="power") or 0) > 20)
    assert page.value(ENERGY) < 37 * (time.monotonic() - started)
    assert not page.select("gpugauge_energy_joules_total")


def test_energy_does_not_follow_a_counter_that_steps_back(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100()], log=False)
    exporter = serve(env=node.env)
    before = exporter.scrape(lambda page: page.value(ENERGY, method="counter")).value(ENERGY)

    node.change(0, {ENERGY_CALL: 1000})
    page = exporter.scrape(lambda page: page.value("gpugauge_energy_joules_total") == 1)
    assert before <= page.value(ENERGY) < 1e6


def test_a_peak_between_scrapes_is_kept(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.mr_v100()], "ixml", log=False)
    exporter = serve(env=node.env)
    for watts, celsius in ((140, 88), (40, 50)):
        node.change(0, {"nvmlDeviceGetPowerUsage": watts, "nvmlDeviceGetTemperature 0": celsius})
        page = exporter.scrape(
            lambda page, wanted=(watts, celsius): wanted
            == (page.value(POWER), page.value("gpugauge_temperature_celsius"))
        )
    assert page.value("gpugauge_power_peak_watts") == 140
    assert page.value("gpugauge_temperature_peak_celsius") == 88


def test_throttling_is_timed_on_a_gpu_that_only_has_flags(serve):
    exporter = serve(scenario="gpus=1,vendors=iluvatar,load=50,hot=gpu0")
    family = "gpugauge_throttle_seconds_total"
    page = exporter.scrape(lambda page: (page.value(family, cause="thermal") or 0) > 0.2)
    assert page.value(family, cause="power") == 0


def test_each_xid_is_counted_and_outlasts_its_gpu(serve, tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100(1)])
    exporter = serve(env=node.env)
    exporter.scrape(lambda page: len(page.select("gpugauge_xid_last_code")) == 2)
    started = time.time()
    node.say("gpu1 xid = 31", "gpu1 xid = 31", "gpu1 xid = 79")
    counts = {"31": 2, "79": 1}
    exporter.scrape(lambda page: page.by("xid", "gpugauge_xid_events_total") == counts)

    node.say("gpu1 * ! error 15")
    page = exporter.scrape(lambda page: page.states()["gpu1"] == "lost")
    assert page.by("xid", "gpugauge_xid_events_total", device="gpu1") == counts
    when = page.value("gpugauge_xid_event_timestamp_seconds", xid="79", severity="fatal")
    assert started - 2 <= when <= time.time()


def test_awkward_names_stay_text_and_never_make_two_series_alike(serve, root, promtool):
    names = ['a"b\\c [us]', "é}{,=", os.fsdecode(b"x\xfe"), os.fsdecode(b"x\xff")]
    ports = [rdma_tree.port(hw_counters=dict.fromkeys(names, 7))]
    rdma_tree.add_nic(root, 'mlx"5', "0000:c1:00.0", ports=ports)

    def counters(page):
        return {each.labels["counter"] for each in page.samples if each.value == 7}

    page = serve().scrape(counters)
    assert counters(page) == {'1.a"b\\c [us]', "1.é}{,=", "1.x\ufffd"}
    assert page.value("gpugauge_device_info", device='mlx"5') == 1
    assert lint(promtool, page.text) == (0, "")


def test_gpus_that_are_alike_in_every_way_still_have_their_own_labels(serve, root):
    machine = amd_tree.AmdMachine(root)
    for _ in range(4):
        machine.add_gpu(amd_tree.RX6900XT).write({"unique_id": None, "serial_number": None})
    assert len(serve().scrape_all_ok(POWER).select(POWER)) == 4
