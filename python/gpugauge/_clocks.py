"""The state of the clocks, and a lock on them that undoes itself."""

from __future__ import annotations

from ctypes import c_int

from . import _abi
from ._context import chosen, find_address, name_list
from ._library import TYPE_CHECKING, ArgumentError, check, decode, each, lib, quick, status_name
from ._records import Record
from ._resources import Handle, Resource
from ._tables import Table

if TYPE_CHECKING:
    from typing import Any

    from ._context import Context, Device, DeviceName, Devices

_MEGAHERTZ = range(1, 100_000)


class LockHolder(Record):
    """Who took a gpugauge lock, and when. A `stale` one is for unlock_clocks() to clear."""

    uid: int
    pid: int
    guardian_pid: int
    stale: bool
    time: float
    method: str | None
    hertz: float | None

    def __str__(self) -> str:
        return f"pid {self.pid}{', stale' if self.stale else ''}"


class ClockState(Record):
    """If `mode` is "unknown", `status` and `detail` say why."""

    device: Device
    mode: str
    status: str
    detail: str | None
    locked_hertz: float | None
    core_hertz: float | None
    core_max_hertz: float | None
    memory_hertz: float | None
    lowest_hertz: float | None
    highest_hertz: float | None
    supported_hertz: tuple[float, ...]
    holder: LockHolder | None


class LockedGpu(Record):
    """`hertz` is None at the rated level. With `ceiling`, the clock may also run lower."""

    device: Device
    method: str
    hertz: float | None
    ceiling: bool


class ClockLock(Resource):
    """See lock_clocks(). `gpus` says how each is held."""

    def __init__(self, context: Context, devices: Devices, hertz: float) -> None:
        handle = Handle(
            lib.lock_acquire, lib.lock_release, context._handle, name_list(devices), hertz
        )
        super().__init__(handle)
        self.gpus = [
            LockedGpu._copy(raw[0], device=context._device_at(raw[0].device))
            for raw in each(quick.lock_get, handle)
        ]
        _held.add(self)

    def check(self) -> None:
        """Raise an error if the lock is no longer in place."""
        with self._lock:
            check(lib.lock_check(self._handle))

    def close(self) -> None:
        """Put the earlier state back and wait for that, or raise an error."""
        with self._lock:
            handle, self._open_handle = self._open_handle, None
            _held.discard(self)
            if handle is not None:
                address, handle.value = handle.value, None
                check(lib.lock_release(address))


# A lock that nobody refers to must still hold, or a benchmark would go on without it.
_held: set[ClockLock] = set()


def lock_clocks(
    megahertz: float | None = None, devices: Devices = None, *, context: Context | None = None
) -> ClockLock:
    """Hold core clocks steady until the block, or this process, ends by whatever means.

    By default at the level that the vendor rates as sustainable, and on the GPU that CUDA or HIP
    could use here. If that is several, name them.
    """
    if megahertz is not None and megahertz not in _MEGAHERTZ:
        raise ArgumentError(f"a clock is a whole number of MHz, such as 1410; not {megahertz!r}")
    hertz = _abi.LOCK_RATED if megahertz is None else megahertz * 1e6
    return ClockLock(chosen(context), devices, hertz)


def _copy_state(context: Context, raw: Any) -> ClockState:
    holder = raw.holder[0] if raw.holder else None
    return ClockState._copy(
        raw,
        device=context._device_at(raw.device),
        mode=decode(quick.clock_mode_name(raw.mode)),
        status=status_name(raw.status),
        supported_hertz=tuple(raw.supported_hertz[: raw.supported_count]),
        holder=holder and LockHolder._copy(holder, time=context._unix_time(holder.time_ns)),
    )


def clocks(devices: Devices = None, *, context: Context | None = None) -> Table[ClockState]:
    """The clock state of GPUs. It changes nothing."""
    context = chosen(context)
    handle = context._handle
    states = Handle(lib.clocks_read, lib.clocks_free, handle, name_list(devices))
    found = [_copy_state(context, raw[0]) for raw in each(quick.clocks_get, states)]
    return Table(ClockState, found, context.simulated)


def unlock_clocks(
    device: DeviceName, *, force: bool = False, context: Context | None = None
) -> str:
    """Undo a lock that was left behind, or with `force` return the GPU to its default.

    Gives "nothing", "restored", "unconfirmed", "reset" or "partly_reset".
    """
    handle, outcome = chosen(context)._handle, c_int()
    check(lib.clocks_unlock(find_address(handle, device), force, outcome))
    return _abi.UNLOCK[outcome.value]
