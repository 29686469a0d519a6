"""Traces, read with Perfetto's own definitions."""

import itertools
import time
from collections import defaultdict

import pytest
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from support.project import gpugauge, gpugauge_json
from support.recording import FORMAT_1, column, edited, from_fixed_sql, query, record

Event = protos.TrackEvent


class Trace:
    def __init__(self, folder, *arguments):
        path = folder / "trace.pftrace"
        self.report = gpugauge_json("report", *arguments, "--perfetto", path)
        trace = protos.Trace.FromString(path.read_bytes())
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == path.stat().st_size

        self.tracks = {}
        self.events = defaultdict(list)
        self.clocks = {}
        for packet in trace.packet:
            assert packet.trusted_packet_sequence_id > 1
            if packet.HasField("track_descriptor"):
                track = packet.track_descriptor
                assert track.uuid not in self.tracks
                assert not track.HasField("parent_uuid") or track.parent_uuid in self.tracks
                self.tracks[track.uuid] = track
            elif packet.HasField("track_event"):
                track = self.tracks[packet.track_event.track_uuid]
                assert track.HasField("counter") == (packet.track_event.type == Event.TYPE_COUNTER)
                self.events[track.name].append((packet.timestamp, packet.track_event))
            self.clocks |= {each.clock_id: each.timestamp for each in packet.clock_snapshot.clocks}

    def counter(self, name):
        return [
            (when, getattr(event, event.WhichOneof("counter_value_field")))
            for when, event in self.events[name]
        ]

    def slices(self, name):
        events = self.events[name]
        for (_, begin), (_, end) in zip(events[::2], events[1::2], strict=True):
            assert (begin.type, end.type) == (Event.TYPE_SLICE_BEGIN, Event.TYPE_SLICE_END)
            assert begin.track_uuid == end.track_uuid
        return [(b, e, event) for (b, event), (e, _) in zip(events[::2], events[1::2], strict=True)]

    def groups(self):
        return {track.name for track in self.tracks.values() if not track.parent_uuid}


def details(event):
    return {each.name: getattr(each, each.WhichOneof("value")) for each in event.debug_annotations}


@pytest.fixture
def trace(tmp_path):
    return Trace(tmp_path, FORMAT_1)


def test_each_series_is_a_track_with_each_change_at_its_recorded_time(trace):
    series = defaultdict(list)
    for name, when, value in query(
        FORMAT_1,
        "SELECT device || ' ' || metric || coalesce('.' || instance, ''), time_ns, value "
        "FROM samples WHERE status = 'ok' ORDER BY time_ns",
    ):
        series[name].append((when, value))

    assert len(series) > 100
    for name, samples in series.items():
        changes = [next(run) for _, run in itertools.groupby(samples, key=lambda each: each[1])]
        assert trace.counter(name) == sorted({*changes, samples[-1]})


def test_tracks_have_units_and_lie_under_their_device_which_says_that_it_is_simulated(trace):
    (power,) = (track for track in trace.tracks.values() if track.name == "gpu2 power_watts")

    assert power.counter.unit_name == "watts"
    assert trace.tracks[power.parent_uuid].name == "gpu2: AMD Instinct MI300X (simulated)"
    assert all(name.endswith(" (simulated)") for name in trace.groups())


def test_traffic_has_a_rate_over_the_time_in_which_it_flowed(trace):
    (begin, before), (end, after) = trace.counter("mlx5_0 rdma_transmit_bytes.1")[:2]

    assert trace.counter("mlx5_0 rdma_transmit_bytes.1 rate")[0] == (
        begin,
        pytest.approx((after - before) / (end - begin) * 1e9),
    )


def test_regions_are_slices_with_their_results_and_never_cross_on_a_track(trace):
    slices = trace.slices("regions")

    assert [(begin, end, event.name) for begin, end, event in slices] == query(
        FORMAT_1, "SELECT begin_ns, end_ns, name FROM regions"
    )
    for (*_, event), region in zip(slices, trace.report["regions"], strict=True):
        assert details(event)["verdict"] == region["verdict"]
        assert details(event)["joules"] == pytest.approx(region["energy"]["joules"])
    for (_, end, one), (begin, _, other) in itertools.combinations(slices, 2):
        assert one.track_uuid != other.track_uuid or end < begin


def test_an_event_is_an_instant_and_a_lost_gpu_a_slice(trace):
    ((when, event),) = trace.events["gpu0 events"]
    ((begin, _, gap),) = trace.slices("gpu3 no readings")

    assert (event.type, event.name[:7], details(event)["value"]) == (
        Event.TYPE_INSTANT,
        "XID 48:",
        48,
    )
    assert [when] == column(FORMAT_1, "SELECT time_ns FROM events")
    assert gap.name == "lost"
    assert [begin] == column(FORMAT_1, "SELECT min(time_ns) FROM samples WHERE status = 'lost'")


def test_each_spell_without_readings_is_a_slice_even_if_the_device_said_nothing(tmp_path):
    hang = "DELETE FROM polls WHERE layout = 1 AND time_ns BETWEEN 1001.1e9 AND 1002.9e9"
    trace = Trace(tmp_path, from_fixed_sql(tmp_path / "a.db", hang))

    def spells(device):
        found = trace.slices(f"{device} no readings")
        return [(begin / 1e9, end / 1e9, event.name) for begin, end, event in found]

    assert spells("gpu1") == [(1001, 1003, "silent")]
    assert spells("mlx5_0") == [
        (1004.6, 1004.7, "asleep"),
        (1004.7, 1004.8, "lost"),
        (1004.8, 1004.8, "timeout"),
    ]
    assert "gpu0 no readings" not in trace.events


def test_its_clocks_are_those_of_the_machine(tmp_path):
    clocks = {
        protos.BUILTIN_CLOCK_BOOTTIME: time.CLOCK_BOOTTIME,
        protos.BUILTIN_CLOCK_MONOTONIC: time.CLOCK_MONOTONIC,
        protos.BUILTIN_CLOCK_REALTIME: time.CLOCK_REALTIME,
    }
    before = {name: time.clock_gettime_ns(clock) for name, clock in clocks.items()}
    record(path := tmp_path / "a.db")
    after = {name: time.clock_gettime_ns(clock) for name, clock in clocks.items()}
    trace = Trace(tmp_path, path)
    boot = protos.BUILTIN_CLOCK_BOOTTIME

    assert all(before[name] < trace.clocks[name] < after[name] for name in clocks)
    assert all(before[boot] < when < after[boot] for when, _ in trace.counter("gpu0 power_watts"))


def test_nodes_are_told_apart_and_names_may_be_any_bytes(tmp_path):
    other = edited(
        tmp_path / "b.db",
        "UPDATE recording SET host = 'node2';"
        "UPDATE devices SET uuid = uuid || 'b', name = CAST(x'41ff' AS TEXT);"
        f"UPDATE spans SET name = CAST(x'{'fe' * 900}' AS TEXT) WHERE number = 1",
    )
    trace = Trace(tmp_path, FORMAT_1, other, "-d2")

    assert {"node1 gpu2: AMD Instinct MI300X (simulated)", "node2 gpu2: A\ufffd (simulated)"} < (
        trace.groups()
    )
    assert "\ufffd" * 900 in [event.name for *_, event in trace.slices("regions")]


def test_a_log_makes_a_trace_that_starts_at_zero(tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "timestamp, index, power.draw [W]\n"
        + "".join(f"2027/01/02 12:00:0{i}.000, 0, {100 + i}.50 W\n" for i in range(3))
    )

    assert Trace(tmp_path, log).counter("gpu0 power_watts") == [
        (i * 10**9, 100.5 + i) for i in range(3)
    ]


def test_a_trace_never_replaces_a_recording_or_is_left_half_written(tmp_path):
    precious = edited(tmp_path / "a.db")
    damaged = edited(tmp_path / "b.db", "UPDATE polls SET layout = 9999 WHERE number = 300")

    assert "holds readings" in gpugauge("report", "--perfetto", precious, FORMAT_1, status=1).stderr
    assert precious.read_bytes() == FORMAT_1.read_bytes()
    gpugauge("report", damaged, "--perfetto", tmp_path / "trace", status=1)
    assert not (tmp_path / "trace").exists()
    assert "No space" in gpugauge("report", FORMAT_1, "--perfetto=/dev/full", status=1).stderr
