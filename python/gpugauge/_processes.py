"""Who is on which GPU."""

from __future__ import annotations

from . import _abi
from ._context import chosen, list_addresses, name_list
from ._library import TYPE_CHECKING, check, each, lib, quick, status_name
from ._records import Record
from ._resources import Handle, Resource
from ._tables import Table

if TYPE_CHECKING:
    from typing import Any

    from ._context import Context, Device, Devices


class Process(Record):
    """One process on one device. With `outside_namespace`, `pid` is that on the host."""

    device: Device
    pid: int
    name: str | None
    memory_bytes: int | None
    utilization_ratio: float | None
    engine_seconds: float | None
    sdma_ratio: float | None
    sdma_seconds: float | None
    uid: int | None
    user: str | None
    command_line: str | None
    slurm_job: str | None
    container_id: str | None
    pod_uid: str | None
    outside_namespace: bool
    graphics_only: bool


class ProcessQuery(Resource):
    """Lists processes again and again, which also gives rates where a driver only counts time.

    users: look their names up, which may ask a directory server.
    arguments: read command lines, which can hold secrets.
    graphics: also search for the clients that drivers omit.
    """

    def __init__(
        self,
        devices: Devices = None,
        *,
        users: bool = False,
        arguments: bool = False,
        graphics: bool = False,
        context: Context | None = None,
    ) -> None:
        self._context = chosen(context)
        flags = bool(users) * _abi.PROCESSES_USERS | bool(graphics) * _abi.PROCESSES_GRAPHICS
        flags |= bool(arguments) * _abi.PROCESSES_ARGUMENTS
        given = (self._context._handle, name_list(devices), flags)
        super().__init__(Handle(lib.processes_open, lib.processes_close, *given))

    def read(self) -> Table[Process]:
        """The table's `missing` tells a GPU that could not say from one that is idle."""
        handle, context = self._handle, self._context
        with self._lock:
            check(lib.processes_read(handle))
            found = [self._copy(raw[0]) for raw in each(quick.processes_get, handle)]
            missing = {
                context._device_at(device).id: status_name(status)
                for device in list_addresses(context._handle)
                if (status := quick.processes_get_status(handle, device))
                and status != _abi.E_NOT_FOUND
            }
        return Table(Process, found, context.simulated, missing)

    def _copy(self, raw: Any) -> Process:
        return Process._copy(
            raw,
            device=self._context._device_at(raw.device),
            uid=raw.uid if raw.uid >= 0 else None,
            memory_bytes=int(raw.memory_bytes) if raw.memory_bytes >= 0 else None,
        )


def processes(
    devices: Devices = None,
    *,
    users: bool = False,
    arguments: bool = False,
    graphics: bool = False,
    context: Context | None = None,
) -> Table[Process]:
    """The processes now, by device and then pid. See ProcessQuery."""
    return ProcessQuery(
        devices, users=users, arguments=arguments, graphics=graphics, context=context
    ).read()
