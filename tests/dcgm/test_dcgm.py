"""Metrics that come from DCGM, on stand-ins for it and for the GPUs' own libraries."""

import tarfile
from pathlib import Path

import pytest

from support import dcgm, nvml, project
from support.watching import watching

SM = "sm_active_ratio"
RATIOS = {name: value for name, (_, value) in dcgm.PROFILING.items() if name.endswith("ratio")}
BLANK_INT32, BLANK_INT64, BLANK_DOUBLE = 0x7FFFFFF0, 0x7FFFFFFFFFFFFFF0, 2.0**47


@pytest.fixture
def engine(tmp_path):
    return dcgm.Engine(tmp_path, nvml.Node(tmp_path, [dcgm.a100(0)]))


@pytest.fixture
def iluvatar(tmp_path):
    engine = dcgm.Engine(tmp_path, nvml.Node(tmp_path, [nvml.bi_v150(0)], "ixml"))
    engine.set({engine.key(140): "i 34"})
    return engine


def has(metric=SM):
    return lambda device: metric in device["metrics"]


def lacks(reason, metric=SM):
    return lambda device: device["missing"].get(metric) == reason


def is_settled(device):
    return not {"pending", "timeout"} & set(device["missing"].values())


def settled(engine, metrics=SM, index=0, **env):
    """A device once nothing is pending, however slow the machine."""
    with watching(metrics, engine.env | env) as until:
        return until(is_settled, index)


def test_every_profiling_metric_reaches_the_gpu_with_that_uuid(tmp_path):
    engine = dcgm.Engine(tmp_path, nvml.Node(tmp_path, [dcgm.a100(i) for i in range(3)]))
    names = [name for name in dcgm.PROFILING if not name.startswith("pcie")]  # NVML has those.
    with watching(",".join(names), engine.env) as until:
        for index in range(3):
            expected = {name: dcgm.PROFILING[name][1] / 2**index for name in names}
            assert until(is_settled, index)["metrics"] == expected
    assert engine.log("address") == ["address 127.0.0.1:5555 socket=0 persist=0"]


def test_a_gpu_with_gpm_needs_no_dcgm(tmp_path):
    engine = dcgm.Engine(tmp_path, nvml.Node(tmp_path, [nvml.h100()]))
    assert settled(engine, "*_active_ratio")["metrics"][SM] == 0.915
    assert engine.log() == []


@pytest.mark.parametrize("arguments", [["status"], ["watch", "--count", "2"]])
def test_the_default_tables_never_load_it(engine, iluvatar, arguments):
    project.gpugauge(*arguments, env=engine.env | iluvatar.env)
    assert engine.log() == iluvatar.log() == []


def test_of_the_quick_metrics_only_iluvatars_memory_temperature_needs_it(engine, iluvatar):
    with watching("quick", engine.env | iluvatar.env) as until:
        until(has("temperature_memory_celsius"), 1)
    assert (engine.log(), iluvatar.periods()) == ([], {140: 1_000_000})


def test_it_leaves_nothing_behind_and_embeds_nothing(engine):
    project.gpugauge("status", "--all", env=engine.env)
    assert len(engine.log("made")) == len(engine.log("removed")) >= 2
    assert len(engine.log("dcgmWatchFields")) == len(engine.log("dcgmUnwatchFields"))
    assert engine.log()[-1] == "dcgmDisconnect"
    assert not engine.log("dcgmStartEmbedded")


def test_an_engine_is_embedded_on_request(engine):
    env = engine.env | {"GPUGAUGE_DCGM_ENGINE": "embedded"}
    project.gpugauge("watch", "-m", SM, "--count", "3", env=env)
    assert engine.log("dcgmWatchFields")
    assert not engine.log("dcgmConnect")
    assert engine.log()[-1] == "dcgmStopEmbedded"


@pytest.mark.parametrize(
    ("choice", "logged"),
    [
        ("localhost", "localhost:5555 socket=0"),
        ("localhost:6000", "localhost:6000 socket=0"),
        ("[::1]", "[::1]:5555 socket=0"),
        ("/run/engine.socket", "/run/engine.socket socket=1"),
    ],
)
def test_another_address_can_be_named(engine, choice, logged):
    assert settled(engine, GPUGAUGE_DCGM_ENGINE=choice)["metrics"] == {SM: 0.792}
    assert engine.log("address") == [f"address {logged} persist=0"]


def test_it_can_be_turned_off(engine):
    assert lacks("unsupported")(settled(engine, GPUGAUGE_DCGM_ENGINE="off"))
    assert engine.log() == []


def test_no_library_or_no_engine_is_quietly_unsupported(engine):
    assert lacks("unsupported")(settled(engine, GPUGAUGE_DCGM_LIBRARY=""))
    engine.set({"fail dcgmConnect_v2": -21})
    assert lacks("unsupported")(settled(engine))
    assert lacks("invalid")(settled(engine, GPUGAUGE_DCGM_ENGINE="localhost:6000"))
    assert not engine.log("dcgmStartEmbedded")


def test_a_library_that_is_named_wrongly_is_reported(engine):
    result = project.gpugauge("status", env=engine.env | {"GPUGAUGE_DCGM_LIBRARY": "/no/such.so"})
    assert "/no/such.so, which GPUGAUGE_DCGM_LIBRARY names: No such file" in result.stderr
    assert "gpu0" in result.stdout


@pytest.mark.parametrize(
    ("call", "result", "reason"),
    [
        ("dcgmWatchFields", -29, "permission"),
        ("dcgmWatchFields", -33, "unsupported"),
        ("dcgmWatchFields", -34, "invalid"),
        ("dcgmFieldGroupCreate", -24, "invalid"),
        ("dcgmProfGetSupportedMetricGroups", -36, "unsupported"),
        ("dcgmGetDeviceAttributes", -8, "unsupported"),
        ("dcgmGetLatestValuesForFields", -18, "invalid"),
    ],
)
def test_a_refusal_says_why_and_leaves_no_group(engine, call, result, reason):
    engine.set({f"fail {call}": result})
    with watching(f"{SM},power_watts", engine.env) as until:
        device = until(lambda device: lacks(reason)(device) and has("power_watts")(device))
    assert device["state"] == "ok"
    assert len(engine.log("made")) == len(engine.log("removed"))


def test_a_listing_beyond_its_buffer_or_a_uuid_without_end_is_not_trusted(engine):
    engine.set({"count": 4000})
    assert lacks("invalid")(settled(engine))
    engine.set({"count": None, "uuid 1 0": nvml.uuid(0).ljust(256, "0")})
    assert lacks("unsupported")(settled(engine))


@pytest.mark.parametrize(
    ("first", "kind"), [(BLANK_DOUBLE, "d"), (BLANK_INT64, "i"), (BLANK_INT32, "i")]
)
def test_no_blank_is_ever_a_number(engine, first, kind):
    fields = {
        "sm_occupancy_ratio": "unsupported",
        "tensor_active_ratio": "unsupported",
        "links_receive_bytes_per_second": "permission",
    }
    blanks = {"links_transmit_bytes_per_second": "invalid", **fields}
    for offset, name in enumerate(blanks):
        engine.set({engine.key(dcgm.PROFILING[name][0]): f"{kind} {first + offset}"})
    with watching(",".join([SM, *blanks]), engine.env) as until:
        assert until(is_settled)["missing"] == blanks
    assert {name for sample in until.seen for name in sample[0]["metrics"]} == {SM}


@pytest.mark.parametrize("answer", ["d nan", "d 1.5", "d -0.1", "s 0", "e -8"])
def test_a_bad_value_costs_that_reading_only(engine, answer):
    engine.set({engine.key(1002): answer})
    device = settled(engine, f"{SM},dram_active_ratio")
    assert (device["missing"], device["metrics"]) == ({SM: "invalid"}, {"dram_active_ratio": 0.622})


def test_the_engine_is_never_asked_to_sample_faster_than_is_valid(engine):
    with watching(SM, engine.env, interval="1ms") as until:
        until(has())
    assert engine.periods()[1002] == 100_000
    # Its first sample, which covers no time, reads 0.
    assert {sample[0]["metrics"].get(SM) for sample in until.seen} == {None, 0.792}


@pytest.mark.parametrize(
    ("metrics", "interval", "named"),
    [
        (SM, "1ms", SM),
        (f"{SM},sm_occupancy_ratio,power_watts", "50ms", f"{SM} and 1 more"),
        (SM, "100ms", None),
    ],
)
def test_watch_says_once_what_cannot_keep_up_with_its_interval(engine, metrics, interval, named):
    said = project.gpugauge("watch", "-m", metrics, "-i", interval, "-n3", env=engine.env).stderr
    note = "can be read only every 100 ms; rows in between repeat the latest value"
    assert said == (f"gpugauge: {named} {note}\n" if named else "")


def test_groups_that_take_turns_each_get_a_valid_period(engine):
    engine.set({"groups 0": "1 1002 1003 1004, 1 1006, 1 1007 1008, 2 1005, 4 1001"})
    assert settled(engine, f"{SM},dram_active_ratio")["missing"] == {}
    assert engine.periods()[1002] == 100_000
    assert settled(engine, "*_active_ratio")["missing"] == {}
    assert engine.periods()[1002] == 300_000


def test_zeros_from_a_busy_gpu_are_invalid_until_a_new_watch_cures_them(engine):
    with watching(SM, engine.env) as until:
        until(has())
        engine.set({"zeroed": dcgm.now_us() + 10**9})  # No new watch helps yet.
        until(lacks("invalid"))
        until.seen.clear()
        until(lambda _: len(engine.log("dcgmWatchFields")) >= 2)
        until(lacks("invalid"))
        engine.set({"zeroed": dcgm.now_us()})
        assert until(has())["metrics"] == {SM: 0.792}
    assert all(sample[0]["metrics"].get(SM) != 0 for sample in until.seen)


def test_a_stale_sample_is_absent_and_its_watch_is_made_anew(engine):
    with watching(SM, engine.env) as until:
        until(has())
        engine.set({"stopped": dcgm.now_us(), engine.key(1002): "d 0.5"})
        until(lambda device: not has()(device))
        assert until(has())["metrics"] == {SM: 0.5}
    assert len(engine.log("dcgmWatchFields")) >= 2


def test_an_idle_gpu_keeps_its_zeros(engine):
    engine.set({engine.key(1001): "d 0", engine.key(1002): "d 0", engine.key(203): "i 0"})
    with watching(SM, engine.env, interval="100ms") as until:
        until(has())
        until.seen.clear()
        until(lambda _: len(until.seen) == 30)
    assert not any(lacks("invalid")(sample[0]) for sample in until.seen)
    assert len(engine.log("dcgmWatchFields")) == 1


def test_an_engine_that_restarts_is_found_again(engine):
    with watching(SM, engine.env) as until:
        until(has())
        engine.set({"run": 2, "fail dcgmConnect_v2": -21})
        until(lacks("invalid"))
        # It now numbers the GPU differently.
        renumbered = {"gpus": 5, "uuid 1 5": nvml.uuid(0), "groups 5": "1 1002"}
        engine.set({**renumbered, "value 1 5 1002": "d 0.25", "fail dcgmConnect_v2": None})
        assert until(has())["metrics"] == {SM: 0.25}


def test_an_engine_that_hangs_costs_its_metrics_only(engine):
    with watching(f"{SM},power_watts,ecc_corrected_errors", engine.env) as until:
        until(has())
        engine.set({"hang dcgmGetLatestValuesForFields": 1})
        device = until(lambda each: lacks("timeout")(each) and len(each["metrics"]) == 2)
        assert device["state"] == "ok"
        engine.set({"hang dcgmGetLatestValuesForFields": None})
        until(has())


@pytest.mark.parametrize("call", ["dcgmConnect_v2", "dcgmWatchFields", "dcgmDisconnect"])
def test_status_ends_wherever_the_engine_hangs(engine, call):
    engine.set({f"hang {call}": 1})
    device = project.devices("-m", f"{SM},power_watts", env=engine.env)["gpu0"]
    assert has("power_watts")(device)
    assert engine.log()[-1] == call


def partitioned(tmp_path, count):
    """GPUs of seven instances. The SM activity of the nth instance is n percent."""
    gpus = [
        {call: answer for call, answer in nvml.h100_in_seven(index).items() if "Gpm" not in call}
        for index in range(count)
    ]
    engine = dcgm.Engine(tmp_path, nvml.Node(tmp_path, gpus))
    uuids = [gpu[f".{slot} nvmlDeviceGetUUID"] for gpu in gpus for slot in range(7)]
    lines = {"instances": " ".join(str(99 - n) for n in range(len(uuids)))}
    for n, uuid in enumerate(uuids):
        lines |= {f"uuid 4 {99 - n}": uuid, f"value 4 {99 - n} 1002": f"d {n / 100}"}
    engine.set(lines)
    return engine


def test_mig_instances_have_their_own_activity_and_share_their_gpus_group(tmp_path):
    engine = partitioned(tmp_path, 8)
    places = [index for index in range(64) if index % 8]
    with watching(SM, engine.env, interval="200ms") as until:
        until(lambda _: all(map(has(), until.seen[-1])))
        assert [until.seen[-1][place]["metrics"][SM] for place in places] == [
            n / 100 for n in range(56)
        ]
        assert len(engine.log("made")) - len(engine.log("removed")) <= 2 * 8


@pytest.mark.parametrize("is_alone", [False, True])
def test_an_instance_never_gets_its_neighbours_value_when_their_ids_shift(tmp_path, is_alone):
    engine = partitioned(tmp_path, 1)
    kept = [6] if is_alone else range(1, 7)
    shifted = {"instances": "99 98 97 96 95 94", "uuid 4 93": None, "value 4 93 1002": None}
    for n in range(1, 7):  # The first instance is destroyed, and each other takes the id before.
        shifted[f"uuid 4 {100 - n}"] = engine.lines[f"uuid 4 {99 - n}"]
        shifted[f"value 4 {100 - n} 1002"] = f"d {n / 10}"
    if is_alone:  # No neighbour has a reading that could give the change away.
        engine.set({"instances": 93})
    with watching(SM, engine.env, interval="100ms") as until:
        until(lambda _: all(has()(until.seen[-1][n + 1]) for n in kept))
        engine.set(shifted)
        for n in kept:
            until(lambda device, n=n: device["metrics"].get(SM) == n / 10, n + 1)
        until(lacks("unsupported"), 1)
    for n in range(7):
        values = {sample[n + 1]["metrics"].get(SM) for sample in until.seen}
        assert values <= {None, n / 100, n / 10}


def test_an_instance_without_samples_does_not_cost_the_others_their_watch(tmp_path):
    engine = partitioned(tmp_path, 1)
    engine.set({"value 4 99 1002": "e -14"})
    with watching(SM, engine.env, interval="100ms") as until:
        until(lacks("invalid"), 1)
        watches = len(engine.log("dcgmWatchFields"))
        until.seen.clear()
        until(lambda device: len(until.seen) > 25 and has()(device), 2)
        assert len(engine.log("dcgmWatchFields")) == watches


@pytest.mark.parametrize(("vendor", "name"), [("engine", "dcgm"), ("iluvatar", "ixdcgm")])
def test_a_capture_plays_the_engine_again(request, tmp_path, vendor, name):
    engine = request.getfixturevalue(vendor)
    engine.set({engine.key(1311): "i 7", engine.key(1003): f"d {BLANK_DOUBLE + 3}"})
    project.gpugauge("capture", tmp_path / "node.tar", env=engine.env)
    with tarfile.open(tmp_path / "node.tar") as archive:
        archive.extractall(tmp_path / "copy")
    answers = tmp_path / "copy/answers"
    script, library = {"dcgm": ("", "nvml"), "ixdcgm": ("_IX", "ixml")}[name]
    copy = {
        f"DCGM_STANDIN{script}": str(answers / name),
        f"{library.upper()}_STANDIN_ANSWERS": str(answers / library),
    }
    metrics = f"{SM},sm_occupancy_ratio,link_errors,temperature_memory_celsius"
    played, real = settled(engine, metrics, **copy), settled(engine, metrics)

    assert (played["metrics"], played["missing"]) == (real["metrics"], real["missing"])
    assert real["uuid"] not in (answers / name).read_text()
    assert Path(f"{answers / name}.log").exists()


def test_each_model_gives_the_fields_that_it_was_seen_to_support(captures, tmp_path):
    names = {"GR_ENGINE": "graphics_engine", "SM": "sm", "DRAM": "dram"}
    names |= {f"PIPE_{pipe}": pipe.lower() for pipe in ("TENSOR", "FP64", "FP32", "FP16")}
    models = sorted((captures / "nvidia/dcgm-field-support").glob("*.yaml"))
    engine = dcgm.Engine(tmp_path, nvml.Node(tmp_path, [dcgm.a100(i) for i in range(len(models))]))
    expected = []
    for index, model in enumerate(models):
        listed = model.read_text().split("unsupported_fields")[0]
        metrics = {f"{ours}_active_ratio" for key, ours in names.items() if f"F_{key}_A" in listed}
        fields = [dcgm.PROFILING[name][0] for name in metrics]
        groups = " ".join(map(str, [1, *fields])) if fields else None
        engine.set({engine.key(f, index): None for f in range(1001, 1013) if f not in fields})
        engine.set({f"groups {engine.ids[index]}": groups})
        expected.append(metrics)
    assert sorted(map(len, expected)) == [0, 0, 6, 7, 7, 7, 7]
    with watching("*_active_ratio", engine.env) as until:
        for index, metrics in enumerate(expected):
            device = until(is_settled, index)
            assert set(device["metrics"]) == metrics
            assert set(device["missing"].values()) <= {"unsupported"}


def test_iluvatar_memory_temperature_comes_when_it_is_asked_for(iluvatar):
    metric = "temperature_memory_celsius"
    assert settled(iluvatar, metric)["metrics"] == {metric: 34}
    assert iluvatar.log("address") == ["address localhost:5777 socket=0 persist=0"]
    assert iluvatar.periods() == {140: 1_000_000}
    iluvatar.set({iluvatar.key(140): "i 0"})
    assert lacks("unsupported", metric)(settled(iluvatar, metric))


def test_ixlink_errors_are_named_by_link_and_type(iluvatar):
    iluvatar.set({iluvatar.key(field): f"i {field}" for field in (1311, 1317, 1320, 1358)})
    assert settled(iluvatar, "link_errors")["metrics"]["link_errors"] == {
        "0.bad_tlp": 1311,
        "0.crc": 1317,
        "3.crc": 1320,
        "5.completion_timeout": 1358,
    }


def test_both_flavours_serve_one_process(engine, tmp_path):
    iluvatar = dcgm.Engine(tmp_path, nvml.Node(tmp_path, [nvml.mr_v100()], "ixml"))
    iluvatar.set({iluvatar.key(1002): "d 0.5"})
    with watching("*_active_ratio,sm_occupancy_ratio", engine.env | iluvatar.env) as until:
        assert until(is_settled, 0)["metrics"] == RATIOS
        expected = {SM: 0.5, "sm_occupancy_ratio": 0.222, "dram_active_ratio": 0.622}
        assert until(is_settled, 1)["metrics"] == expected


def test_profiling_that_fails_leaves_the_sensors_working(tmp_path):
    engine = dcgm.Engine(tmp_path, nvml.Node(tmp_path, [nvml.mr_v100()], "ixml"))
    engine.set({engine.key(1002): None, engine.key(140): "i 34"})
    device = settled(engine, f"{SM},temperature_memory_celsius")
    assert device["missing"] == {SM: "unsupported"}
    assert device["metrics"] == {"temperature_memory_celsius": 34}
