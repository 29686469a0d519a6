"""Readings, the snapshots of one moment, and histories."""

from __future__ import annotations

import ctypes
import struct

from . import _abi
from ._catalogue import metric as find_metric
from ._catalogue import metric_at
from ._library import TYPE_CHECKING, NotFoundError, decode, decode_optional, quick, status_name
from ._records import Record
from ._tables import Table, Tabular

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ._context import Context, Device, DeviceName, MetricName
    from ._tables import Row

_SIZE = ctypes.sizeof(_abi.Reading)
_WORDS = _SIZE // 8
# What gives a reading's status and series, and what unpacks its `value` or its `integer`.
_LAST_WORD = slice(_WORDS - 1, None, _WORDS)
_VALUE, _INTEGER = "32xd16x", "40xQ8x"


class Reading(Record):
    """`value` is None unless `status` is "ok". `time` is in seconds since 1970.

    `text` puts an event, such as an XID, into words.
    """

    time: float
    device: Device
    metric: str
    instance: str | None
    value: float | None
    status: str
    text: str | None


def _describe_event(raw: Any) -> str:
    buffer = ctypes.create_string_buffer(512)
    quick.event_describe(raw, buffer, len(buffer))
    return decode(buffer.value)


def copy_reading(context: Context, raw: Any) -> Reading:
    metric = metric_at(raw.metric)
    return Reading(
        time=context._unix_time(raw.time_ns),
        device=context._device_at(raw.device),
        metric=metric.name,
        instance=decode_optional(raw.instance),
        value=None if raw.status else raw.integer if metric.is_integer else raw.value,
        status=status_name(raw.status),
        text=_describe_event(raw) if metric.kind == "event" and not raw.status else None,
    )


def _id_of(device: object) -> str:
    return f"gpu{device}" if isinstance(device, int) else str(device)


class Layout:
    """All of a snapshot but its times and values. It serves until a series or a status changes."""

    def __init__(self, context: Context, address: int, data: bytes, key: bytes) -> None:
        raws = (_abi.Reading * (len(data) // _SIZE)).from_buffer_copy(data)
        self.key = key
        self.simulated = context.simulated
        self.unix_offset_ns = context._unix_offset_ns
        self.readings = [copy_reading(context, raw) for raw in raws]
        self.format = "".join(
            _INTEGER if metric_at(raw.metric).is_integer else _VALUE for raw in raws
        )
        self.states = {
            context._device_at(device).id: status_name(quick.snapshot_get_state(address, device))
            for device in dict.fromkeys(raw.device for raw in raws)
        }
        self.absent = [i for i, raw in enumerate(raws) if raw.status]

        # By device: where each metric is, and where the instances of those that have them are.
        self.places: dict[str, dict[str, int]] = {device: {} for device in self.states}
        self.instances: dict[tuple[str, str], dict[str, int]] = {}
        for i, reading in enumerate(self.readings):
            self.places[reading.device.id].setdefault(reading.metric, i)
            if reading.instance is not None:
                series = (reading.device.id, reading.metric)
                self.instances.setdefault(series, {})[reading.instance] = i


class Snapshot(Tabular):
    """The readings of one moment. `snapshot["gpu0"]["power_watts"]` is a number, or None.

    A metric that has instances is a dict of them. Iterating gives each Reading.
    """

    def __init__(self, context: Context, address: int, earlier: Layout | None) -> None:
        size = quick.snapshot_get_count(address) * _SIZE
        data = ctypes.string_at(quick.snapshot_get_readings(address), size)
        key = memoryview(data).cast("Q")[_LAST_WORD].tobytes()
        self._data = data
        self._layout = (
            earlier if earlier and earlier.key == key else Layout(context, address, data, key)
        )
        self._by_device: dict[str, dict[str, Any]] | None = None

    @property
    def simulated(self) -> bool:
        return self._layout.simulated

    @property
    def states(self) -> dict[str, str]:
        """By id, whether each device is "ok", "asleep", "lost" or "timeout"."""
        return dict(self._layout.states)

    def values(self) -> list[float | None]:
        """Every value, in the order of the readings."""
        values = list(struct.unpack(self._layout.format, self._data))
        for i in self._layout.absent:
            values[i] = None
        return values

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """The values by device and metric."""
        layout, values = self._layout, self.values()
        result: dict[str, dict[str, Any]] = {
            device: {metric: values[i] for metric, i in places.items()}
            for device, places in layout.places.items()
        }
        for (device, metric), places in layout.instances.items():
            result[device][metric] = {instance: values[i] for instance, i in places.items()}
        return result

    def __getitem__(self, device: DeviceName) -> dict[str, Any]:
        if self._by_device is None:
            self._by_device = self.to_dict()
        return self._by_device[self._find_id(device)]

    def __contains__(self, device: object) -> bool:
        return _id_of(device) in self._layout.states

    def reading(
        self, device: DeviceName, metric: MetricName, instance: str | None = None
    ) -> Reading:
        """One reading, whose `status` says why a value is absent. By default the first instance."""
        layout = self._layout
        device, metric = self._find_id(device), find_metric(metric).name
        place = layout.places[device].get(metric)
        if place is None:
            raise NotFoundError(f"{metric} was not asked of {device}; add it to the metrics")
        if instance is not None and find_metric(metric).instance_label is None:
            raise NotFoundError(f"{metric} has one value, and no instances")
        instances = layout.instances.get((device, metric))
        if instances and instance is not None:
            place = instances.get(str(instance))
            if place is None:
                raise NotFoundError(f"{device} has {metric} for {', '.join(instances)} only")
        return self._reading_at(place, self.values()[place])

    def __iter__(self) -> Iterator[Reading]:
        return (self._reading_at(i, value) for i, value in enumerate(self.values()))

    def __len__(self) -> int:
        return len(self._layout.readings)

    def __repr__(self) -> str:
        return f"Snapshot({self.to_dict()}, simulated={self.simulated})"

    def _reading_at(self, i: int, value: float | None) -> Reading:
        layout = self._layout
        time_ns = _abi.Reading.from_buffer_copy(self._data, i * _SIZE).time_ns
        time = (time_ns + layout.unix_offset_ns) / _abi.SECOND
        return Reading._copy(layout.readings[i], time=time, value=value)

    def _find_id(self, device: DeviceName) -> str:
        known, name = self._layout.states, _id_of(device)
        if name not in known:
            raise NotFoundError(f"{name} is not in this snapshot, which has {', '.join(known)}")
        return name

    def _rows(self) -> list[Row]:
        """A row for each metric, and a column for each device."""
        rows: dict[str, Row] = {}
        for reading in self:
            name = ".".join(filter(None, (reading.metric, reading.instance)))
            if reading.status != "unsupported":
                row = rows.setdefault(name, {"metric": name, **dict.fromkeys(self.states)})
                row[reading.device.id] = reading.status if reading.value is None else reading.value
        return list(rows.values())

    def to_pandas(self) -> Any:
        """A row for each reading, as for a History."""
        return History(list(self), self.simulated, dropped=0).to_pandas()


class History(Table["Reading"]):
    """Readings in order of arrival. `dropped` counts those that had left the history already."""

    def __init__(self, readings: list[Reading], simulated: bool, dropped: int) -> None:
        super().__init__(Reading, readings, simulated)
        self.dropped = dropped

    def _notes(self) -> list[str]:
        return [f"{self.dropped} earlier readings were dropped."] if self.dropped else []

    def to_pandas(self) -> Any:
        """A row for each reading. `time` is in UTC, and `value` a float, which is NaN if absent."""
        import pandas

        frame = super().to_pandas()
        frame["time"] = pandas.to_datetime(frame["time"], unit="s", utc=True)
        frame["value"] = frame["value"].astype(float)
        frame.attrs["dropped"] = self.dropped
        return frame
