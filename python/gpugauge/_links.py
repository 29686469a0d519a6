"""How GPUs and NICs are connected, and the state of their links."""

from __future__ import annotations

from . import _abi
from ._context import chosen, list_addresses
from ._library import TYPE_CHECKING, lib, quick
from ._records import Record
from ._resources import Handle
from ._sampling import read
from ._tables import Table

if TYPE_CHECKING:
    from typing import Any

    from ._context import Context, Device, Devices

# The member of a Link that each metric gives.
_MEMBERS = {
    "link_up_state": "up",
    "link_speed_bytes_per_second": "speed_bytes_per_second",
    "link_transmit_bytes": "transmit_bytes",
    "link_receive_bytes": "receive_bytes",
    "rdma_port_up_state": "up",
    "rdma_port_speed_bytes_per_second": "speed_bytes_per_second",
    "rdma_transmit_bytes": "transmit_bytes",
    "rdma_receive_bytes": "receive_bytes",
}


class Link(Record):
    """A GPU's link or a NIC's port. The counts of bytes are totals: watch them for rates."""

    device: Device
    name: str
    up: bool | None
    speed_bytes_per_second: float | None
    transmit_bytes: int | None
    receive_bytes: int | None


class Route(Record):
    """`pcie` is what traffic has to cross. `link_type` is set if links join the two devices."""

    pcie: str
    link_type: str | None
    link_count: int | None
    through_switch: bool


class Place(Record):
    """Where a device is. `routes` leads to each device, by id."""

    device: Device
    numa_node: int | None
    nearest_nic: Device | None
    routes: dict[str, Route]


def links(devices: Devices = None, *, context: Context | None = None) -> Table[Link]:
    """Every NVLink, XGMI or IXLink link and every RDMA port, as it is now."""
    snapshot = read(devices, _MEMBERS, context=context)
    found: dict[tuple[Device, str], dict[str, Any]] = {}
    missing = {}
    for reading in snapshot:
        if reading.status not in ("ok", "unsupported"):
            missing[reading.device.id] = reading.status
        if reading.instance is not None and reading.value is not None:
            link = (reading.device, reading.instance)
            members = found.setdefault(link, dict.fromkeys(_MEMBERS.values()))
            member = _MEMBERS[reading.metric]
            members[member] = bool(reading.value) if member == "up" else reading.value
    rows = [Link(device=device, name=name, **members) for (device, name), members in found.items()]
    return Table(Link, rows, snapshot.simulated, missing)


def _copy_route(raw: Any) -> Route:
    return Route._copy(raw, pcie=_abi.PATH[raw.pcie], link_count=raw.link_count or None)


def topology(*, context: Context | None = None) -> Table[Place]:
    """The place of every device, in the order of devices()."""
    context = chosen(context)
    handle = context._handle
    addresses = list_addresses(handle)
    survey = Handle(lib.topology_read, lib.topology_free, handle)

    def place_of(address: int) -> Place:
        device, node = context._device_at(address), quick.topology_get_numa_node(survey, address)
        nic = None if device.kind == "nic" else quick.topology_get_nearest_nic(survey, address)
        return Place(
            device=device,
            numa_node=node if node >= 0 else None,
            nearest_nic=context._optional_device_at(nic),
            routes={
                context._device_at(other).id: _copy_route(route[0])
                for other in addresses
                if (route := quick.topology_get_route(survey, address, other))
            },
        )

    return Table(Place, map(place_of, addresses), context.simulated)
