"""Whether the hardware is fit for work."""

from __future__ import annotations

from ._context import chosen, name_list
from ._library import TYPE_CHECKING, decode, each, lib, nanoseconds, quick
from ._records import Record
from ._resources import Handle
from ._tables import Tabular, columns_of, flatten

if TYPE_CHECKING:
    from typing import Any

    from ._context import Context, Device, Devices
    from ._tables import Row


class Finding(Record):
    """`device` is None for the whole machine. An event has a `count`, and the latest's `time`."""

    device: Device | None
    severity: str
    code: str
    text: str
    remedy: str | None
    count: int | None
    time: float | None
    xid: int | None


class Health(Tabular, Record):
    """`severity` is the worst finding's: "ok", "unknown", "warning" or "fault".

    Only a fault is a reason to take a node out of service. `devices` has each one's own, by id.
    """

    simulated: bool
    severity: str
    devices: dict[str, str]
    findings: tuple[Finding, ...]

    def _notes(self) -> list[str]:
        return [", ".join(f"{device}: {severity}" for device, severity in self.devices.items())]

    def _rows(self) -> list[Row]:
        return [flatten(finding) for finding in self.findings]

    def _columns(self) -> list[str]:
        return columns_of(Finding)


def _copy_finding(context: Context, raw: Any) -> Finding:
    return Finding._copy(
        raw,
        device=context._optional_device_at(raw.device),
        severity=decode(quick.severity_name(raw.severity)),
        count=raw.count or None,
        time=context._unix_time(raw.time_ns) if raw.time_ns else None,
        xid=raw.xid or None,
    )


def health(
    devices: Devices = None, *, max_age: float | None = None, context: Context | None = None
) -> Health:
    """Examine devices and the kernel's log, passing over events older than `max_age` seconds."""
    context = chosen(context)
    handle, age = context._handle, nanoseconds(max_age, "max_age")
    report = Handle(lib.health_check, lib.health_free, handle, name_list(devices), age)

    def severity_of(device: int | None) -> str:
        return decode(quick.severity_name(quick.health_get_severity(report, device)))

    examined, findings = (
        each(quick.health_get_device, report),
        each(quick.health_get_finding, report),
    )
    return Health(
        simulated=context.simulated,
        severity=severity_of(None),
        devices={context._device_at(device).id: severity_of(device) for device in examined},
        findings=tuple(_copy_finding(context, raw[0]) for raw in findings),
    )
