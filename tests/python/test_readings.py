"""Devices, snapshots and watches."""

import json
import math
import select
import time

import pytest

import gpugauge
from support import nvml, project
from support.run import wait_for


@pytest.fixture
def node(tmp_path, hardware):
    """Its library keeps state, so each test has a copy of its own."""
    node = nvml.Node(tmp_path, [nvml.h100(0), nvml.h100(1)])
    copy = tmp_path / "libnvidia-ml.so.1"
    copy.write_bytes(nvml.LIBRARIES["nvml"].read_bytes())
    hardware(node.env | {"GPUGAUGE_NVML_LIBRARY": copy})
    return node


def test_devices_are_those_of_the_command(simulate):
    simulate("gpus=3,partitions=2")
    members = ("id", "kind", "vendor", "name", "uuid", "pci", "parent")
    expected = [{name: each[name] for name in members} for each in project.devices().values()]

    assert [device.to_dict() for device in gpugauge.devices()] == expected
    assert gpugauge.device(1) == gpugauge.device(expected[3]["uuid"]) != gpugauge.device("gpu0")


def test_a_snapshot_has_the_values_of_the_command(node):
    metrics = "power_*,memory_*_bytes,temperature_celsius,link_transmit_bytes,fan_speed_rpm"
    expected = project.devices("-m", metrics)["gpu1"]

    for snapshot in (gpugauge.read(metrics=metrics), gpugauge.Query(metrics=metrics).read()):
        values = json.loads(json.dumps(snapshot["gpu1"]))
        assert values == expected["metrics"] | dict.fromkeys(expected["missing"])
        assert values["power_watts"] == 613.5
        assert not snapshot.simulated
    assert gpugauge.attributes(0)["vbios"] == "96.00.99.00.01"


def test_a_single_read_waits_for_a_rate(node):
    assert gpugauge.read(0, "sm_active_ratio").values() == [0.915]


def test_counts_stay_exact_beyond_what_a_float_holds(node):
    node.change(0, {nvml.field(138, 0): (nvml.ULONGLONG, 2**50 + 1)})

    snapshot = gpugauge.read(0, "link_transmit_bytes")

    assert snapshot[0]["link_transmit_bytes"]["0"] == 2**60 + 1024
    assert snapshot.reading(0, "link_transmit_bytes", "1").value == 1001 * 1024


def test_a_query_follows_values_that_change_go_and_come_back(node):
    query = gpugauge.Query(metrics=["temperature_celsius", "fan_speed_rpm"])
    first = query.read()
    node.change(0, {"nvmlDeviceGetTemperatureV": 70})
    node.say("gpu1 * ! error 15")
    second = query.read()
    node.say("gpu1 * ! none")

    assert first.values() == [61, None, 61, None]
    assert second.values() == [70, None, None, None]
    assert second.states == {"gpu0": "ok", "gpu1": "lost"}
    assert second.reading("gpu1", "temperature_celsius").status == "lost"
    assert second.reading("gpu0", "fan_speed_rpm").status == "unsupported"
    assert abs(second.reading(0, "DCGM_FI_DEV_GPU_TEMP").time - time.time()) < 60
    wait_for(lambda: query.read().values() == [70, None, 61, None])


@pytest.mark.parametrize(("fault", "state"), [("hang", "timeout"), ("asleep", "asleep")])
def test_one_sick_gpu_costs_that_gpu_only(simulate, fault, state):
    simulate(f"{fault}=gpu1")

    snapshot = gpugauge.read(["gpu0", "gpu1"], "power_watts")

    assert snapshot.states == {"gpu0": "ok", "gpu1": state}
    assert [each.value is None for each in snapshot] == [False, True]
    assert state in str(snapshot)


@pytest.mark.parametrize(
    ("call", "error", "remedy"),
    [
        (lambda: gpugauge.read(metrics="power_wats"), LookupError, "power_watts"),
        (lambda: gpugauge.read("gpu9"), gpugauge.NotFoundError, "gpu9"),
        (lambda: gpugauge.read([]), ValueError, "None for the default"),
        (lambda: gpugauge.read("gpu0\0,gpu1"), ValueError, "NUL"),
        (lambda: gpugauge.read(b"gpu0"), TypeError, "str"),
        (lambda: gpugauge.read(0)["gpu1"], LookupError, "which has gpu0"),
        (lambda: gpugauge.read(0, "power_watts").reading(0, "energy_joules"), LookupError, "add"),
        (lambda: gpugauge.Watch(interval=-1), ValueError, "seconds"),
        (lambda: gpugauge.Watch(interval=math.nan), ValueError, "seconds"),
        (lambda: gpugauge.Watch(keep_readings=-1), ValueError, "whole number"),
        (lambda: gpugauge.Context(simulate=False, root="/no/such"), gpugauge.Error, "/no/such"),
    ],
)
def test_bad_input_is_an_error_that_names_the_cause(call, error, remedy):
    with pytest.raises(error, match=remedy):
        call()


def test_a_machine_without_gpus_says_so_and_is_never_simulated(hardware):
    hardware({})

    assert gpugauge.devices() == []
    for call in (gpugauge.read, gpugauge.measure().begin, gpugauge.Context().check_drivers):
        with pytest.raises(gpugauge.NotFoundError, match="no GPU found"):
            call()
    with gpugauge.Context(simulate=True) as context:
        assert gpugauge.read(context=context).simulated


def test_take_gives_each_reading_once_and_history_gives_them_all():
    with gpugauge.Watch("gpu2", "power_watts", interval=0.01) as watch:
        taken = []
        while len(taken) < 5:
            assert select.select([watch], [], [], 60)[0]
            taken += watch.take()
        history = watch.history()

    assert history[: len(taken)] == taken
    assert len({reading.time for reading in taken}) == len(taken)
    with pytest.raises(ValueError, match="closed"):
        watch.latest()


def test_a_long_history_comes_whole_and_what_is_dropped_is_counted():
    with gpugauge.Watch(interval=0.01, keep_readings=2500) as watch:
        while not (history := watch.history()).dropped:
            watch.wait()

    assert len(history) == 2500
    assert f"{history.dropped} earlier" in str(history)


def test_history_converts_to_a_data_frame(simulate):
    simulate("lost=gpu1")
    with gpugauge.Watch([0, 1], "power_watts") as watch:
        for _ in zip(range(3), watch, strict=False):
            history = watch.history()
    frame = history.to_pandas()

    assert len(frame) == len(history)
    assert frame[frame.device == "gpu0"].value.min() > 50
    assert frame[frame.device == "gpu1"].value.isna().all()
    assert set(frame[frame.device == "gpu1"].status) == {"lost"}
    assert frame.time[0].timestamp() == pytest.approx(history[0].time, abs=1e-3)
    assert frame.attrs["simulated"]
    assert list(gpugauge.History([], False, 0).to_pandas().columns) == list(frame.columns)


def test_an_event_comes_in_words(simulate):
    simulate("xid=gpu0@200ms,xid_code=79")
    with gpugauge.Watch("gpu0", "xid_event_code") as watch:
        wait_for(lambda: any(reading.value for reading in watch.history()))

        (event,) = (reading for reading in watch.history() if reading.value)
    assert event.value == 79
    assert "fell off the bus" in event.text


def test_the_catalogue_is_that_of_the_command():
    rows = project.gpugauge("metrics", "--format", "csv").stdout.splitlines()[1:]

    assert [[each.name, each.unit, each.kind] for each in gpugauge.metrics()] == [
        row.split(",")[:3] for row in rows
    ]


def test_a_snapshot_takes_devices_and_metrics_as_the_other_calls_give_them():
    snapshot = gpugauge.read(gpugauge.device(0), gpugauge.metric("power_watts"))

    assert [each in snapshot for each in (0, "gpu0", gpugauge.device(0), 1)] == [1, 1, 1, 0]
    assert list(snapshot[0]) == ["power_watts"]
    with pytest.raises(LookupError, match="no instances"):
        snapshot.reading(0, "power_watts", "7")
