"""What a region came to. A figure that is unknown is None."""

from __future__ import annotations

from ._catalogue import metric_at
from ._library import TYPE_CHECKING, decode, decode_optional, quick
from ._records import Record
from ._tables import Tabular, figure, flatten

if TYPE_CHECKING:
    from typing import Any

    from ._context import Context, Device
    from ._tables import Row

_MEANS_SHOWN = ("power_watts", "clock_core_hertz", "utilization_ratio", "temperature_celsius")


class Energy(Record):
    """Of the GPUs alone. The truth lies from low to high at least 95 times in 100.

    `method` is "counter" or "power". A `partial` figure lacks a device or a part of the time, and
    a `shared` one comes from a sensor that covers other GPUs too.
    """

    joules: float
    low_joules: float
    high_joules: float
    noise_joules: float
    method: str
    partial: bool
    shared: bool

    def __str__(self) -> str:
        interval = f"{figure(self.low_joules)} to {figure(self.high_joules)}"
        return f"{figure(self.joules)} J ({interval}{', partial' if self.partial else ''})"


class Reason(Record):
    """Why the verdict is what it is. `effect` is "note", "inconclusive" or "disturbed"."""

    code: str
    effect: str
    device: Device | None
    text: str
    remedy: str | None

    def __str__(self) -> str:
        subject = f"{self.device}: " if self.device else ""
        return f"{subject}{self.text}{f'; {self.remedy}' if self.remedy else ''}"


class Statistics(Record):
    """A gauge has `mean` to `deviation`, weighted by time; a counter `increase` and `rate`.

    With no sample inside the region, a gauge's figures are those of one `age_seconds` away.
    """

    samples: int
    age_seconds: float
    mean: float | None
    min: float | None
    max: float | None
    deviation: float | None
    increase: float | None
    rate: float | None


class DeviceResult(Record):
    """`metrics` is by name. `instances` has those that have instances, by name and instance."""

    device: Device
    energy: Energy | None
    metrics: dict[str, Statistics]
    instances: dict[str, dict[str, Statistics]]


class Result(Tabular, Record):
    """`verdict` is "steady", "inconclusive" or "disturbed", for the `reasons`, the worst first.

    `devices` is by id, and `begin` and `end` are in seconds since 1970. `iterations_needed` is set
    if the region was too short for its sensors.
    """

    name: str
    simulated: bool
    begin: float
    end: float
    seconds: float
    verdict: str
    reasons: tuple[Reason, ...]
    energy: Energy | None
    devices: dict[str, DeviceResult]
    iterations: int | None
    seconds_per_iteration: float | None
    energy_per_iteration: Energy | None
    iterations_needed: int | None

    def _notes(self) -> list[str]:
        energy = self.energy or "energy unknown"
        notes = [f"{self.name}: {self.verdict}, {figure(self.seconds)} s, {energy}"]
        if self.seconds_per_iteration is not None:
            energy = self.energy_per_iteration or "energy unknown"
            seconds = figure(self.seconds_per_iteration)
            notes.append(f"each of {self.iterations} iterations: {seconds} s, {energy}")
        return notes + [f"{reason.effect}: {reason}" for reason in self.reasons]

    def _rows(self) -> list[Row]:
        return [
            {
                "device": part.device.id,
                "name": part.device.name,
                **_energy_cells(part.energy),
                **{name: getattr(part.metrics.get(name), "mean", None) for name in _MEANS_SHOWN},
            }
            for part in self.devices.values()
        ]


class Spread(Record):
    """One figure over the repeats. `deviation` takes two of them."""

    mean: float | None
    min: float | None
    max: float | None
    deviation: float | None


class Summary(Tabular, Record):
    """The regions of one name. Figures are for one repeat, or one iteration if it had any."""

    name: str
    simulated: bool
    repeats: int
    iterations: int
    verdict: str
    inconclusive_repeats: int
    disturbed_repeats: int
    seconds: Spread
    joules: Spread
    energy: Energy | None

    def _notes(self) -> list[str]:
        energy = self.energy or "energy unknown"
        return [f"{self.name}: {self.verdict}, {self.repeats} repeats, {energy}"]

    def _rows(self) -> list[Row]:
        return [{"figure": name, **flatten(getattr(self, name))} for name in ("seconds", "joules")]


def _energy_cells(energy: Energy | None) -> Row:
    return {name: getattr(energy, name, None) for name in ("joules", "low_joules", "high_joules")}


def _copy_energy(pointer: Any) -> Energy | None:
    if not pointer:
        return None
    return Energy._copy(pointer[0], method=decode(quick.energy_method_name(pointer[0].method)))


def _copy_reason(context: Context, raw: Any) -> Reason:
    effect = decode(quick.effect_name(raw.effect))
    return Reason._copy(raw, effect=effect, device=context._optional_device_at(raw.device))


def _copy_device_result(context: Context, raw: Any) -> DeviceResult:
    device, energy = context._device_at(raw.device), _copy_energy(raw.energy)
    result = DeviceResult(device=device, energy=energy, metrics={}, instances={})
    for pointer in raw.statistics[: raw.statistics_count]:
        name, instance = metric_at(pointer[0].metric).name, decode_optional(pointer[0].instance)
        if instance is None:
            result.metrics[name] = Statistics._copy(pointer[0])
        else:
            result.instances.setdefault(name, {})[instance] = Statistics._copy(pointer[0])
    return result


def copy_result(context: Context, raw: Any) -> Result:
    parts = [_copy_device_result(context, part[0]) for part in raw.devices[: raw.device_count]]
    return Result._copy(
        raw,
        simulated=context.simulated,
        begin=context._unix_time(raw.begin_ns),
        end=context._unix_time(raw.end_ns),
        verdict=decode(quick.verdict_name(raw.verdict)),
        reasons=tuple(_copy_reason(context, item[0]) for item in raw.reasons[: raw.reason_count]),
        energy=_copy_energy(raw.energy),
        devices={part.device.id: part for part in parts},
        iterations=raw.iterations or None,
        energy_per_iteration=_copy_energy(raw.energy_per_iteration),
        iterations_needed=raw.iterations_needed or None,
    )


def copy_summary(context: Context, raw: Any) -> Summary:
    return Summary._copy(
        raw,
        simulated=context.simulated,
        verdict=decode(quick.verdict_name(raw.verdict)),
        seconds=Spread._copy(raw.seconds),
        joules=Spread._copy(raw.joules),
        energy=_copy_energy(raw.energy),
    )
