"""The devices of one machine."""

from __future__ import annotations

import os
from ctypes import c_void_p

from . import _abi
from ._library import (
    TYPE_CHECKING,
    ArgumentError,
    check,
    decode,
    decode_optional,
    each,
    encode,
    lib,
    quick,
    unsigned,
)
from ._records import Record
from ._resources import Default, Handle, Resource
from ._runtimes import runtime_number
from ._tables import Table

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Union

    from ._catalogue import Metric

    DeviceName = Union["Device", str, int]
    Devices = Union[DeviceName, Iterable[DeviceName], None]
    MetricName = Union[Metric, str, int]
    Metrics = Union[MetricName, Iterable[MetricName], None]


class Device(Record):
    """`kind` is "gpu", "partition" or "nic". `parent` is the id of a partition's GPU."""

    id: str
    kind: str
    vendor: str | None
    name: str | None
    uuid: str | None
    pci: str | None
    parent: str | None

    def __str__(self) -> str:
        return self.id


class Context(Resource):
    """A machine. Functions that are given none share one, as the environment describes it.

    `simulate` and `root` replace GPUGAUGE_SIMULATE and GPUGAUGE_ROOT.
    """

    def __init__(
        self, *, simulate: bool | None = None, root: str | os.PathLike[str] | None = None
    ) -> None:
        options = Handle(lib.options_new, lib.options_free)
        if root is not None:
            check(lib.options_set_root(options, encode(os.fspath(root))))
        if simulate is not None:
            lib.options_set_simulated(options, simulate)
        super().__init__(Handle(lib.context_open, lib.context_close, options))
        self.simulated: bool = quick.context_is_simulated(self._handle)
        self._unix_offset_ns: int = quick.context_to_unix_time(self._handle, 0)
        self._devices: dict[int, Device] = {}

    def refresh(self) -> None:
        """Look for drivers and devices that have appeared since."""
        check(lib.context_refresh(self._handle))

    def check_drivers(self) -> None:
        """Raise an error that says why, if there is no device or a driver does not work."""
        check(lib.context_check_drivers(self._handle))

    def _device_at(self, address: int) -> Device:
        if address not in self._devices:
            parent = quick.device_get_parent(address)
            self._devices[address] = Device(
                id=decode(quick.device_get_id(address)),
                kind=_abi.DEVICE[quick.device_get_kind(address)],
                vendor=decode_optional(quick.device_get_vendor(address)),
                name=decode_optional(quick.device_get_name(address)),
                uuid=decode_optional(quick.device_get_uuid(address)),
                pci=decode_optional(quick.device_get_pci_address(address)),
                parent=decode(quick.device_get_id(parent)) if parent else None,
            )
        return self._devices[address]

    def _optional_device_at(self, address: int | None) -> Device | None:
        return self._device_at(address) if address else None

    def _unix_time(self, time_ns: int) -> float:
        return (time_ns + self._unix_offset_ns) / _abi.SECOND


default_context = Default(Context)


def chosen(context: Context | None) -> Context:
    return context or default_context.get()


def name_list(names: Devices | Metrics) -> bytes | None:
    """One name or several, as the library takes them."""
    if names is None:
        return None
    listed: list[object]
    if isinstance(names, (str, int, Record)):
        listed = [names]
    elif hasattr(names, "__iter__") and not isinstance(names, bytes):
        listed = list(names)
    else:
        raise TypeError(f"a name is a str, not {names!r}; for cuda:N, see device_of_ordinal()")
    if not listed:
        raise ArgumentError("the list of names is empty; give None for the default")
    return encode(",".join(map(str, listed)))


def find_address(context_handle: Handle, name: DeviceName) -> int:
    """It is valid while the caller holds the handle."""
    found = c_void_p()
    check(lib.context_find_device(context_handle, encode(str(name)), found))
    return found.value or 0


def list_addresses(context_handle: Handle) -> list[int]:
    addresses = list(each(lib.context_get_device, context_handle))
    if not addresses and lib.context_check_drivers(context_handle) == _abi.E_FORKED:
        check(_abi.E_FORKED)
    return addresses


def devices(*, context: Context | None = None) -> Table[Device]:
    """GPUs in PCI order, each before its partitions; then NICs. There may be none."""
    context = chosen(context)
    handle = context._handle
    return Table(Device, map(context._device_at, list_addresses(handle)), context.simulated)


def device(name: DeviceName, *, context: Context | None = None) -> Device:
    """Find a device by id, PCI address or UUID. A number N is gpuN, not CUDA's ordinal."""
    context = chosen(context)
    handle = context._handle
    return context._device_at(find_address(handle, name))


def device_of_ordinal(
    ordinal: int, *, runtime: str | None = None, context: Context | None = None
) -> Device:
    """The device that CUDA or HIP, and so PyTorch or CuPy, knows by this number."""
    context = chosen(context)
    handle, found = context._handle, c_void_p()
    number = min(unsigned(ordinal, "an ordinal"), 2**31 - 1)
    check(lib.context_find_ordinal(handle, runtime_number(runtime), number, found))
    return context._device_at(found.value or 0)


def attributes(device: DeviceName, *, context: Context | None = None) -> dict[str, str]:
    """Facts about a device that are text, such as "vbios" and "driver_version"."""
    handle = chosen(context)._handle
    facts = Handle(lib.attributes_read, lib.attributes_free, find_address(handle, device))
    keys = each(quick.attributes_get_key, facts)
    return {decode(key): decode(quick.attributes_get(facts, key)) for key in keys}
