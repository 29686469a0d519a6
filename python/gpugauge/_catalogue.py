"""The catalogue of metrics."""

from __future__ import annotations

from ctypes import c_void_p

from . import _abi
from ._library import check, decode, decode_optional, each, encode, quick
from ._records import Record
from ._tables import Table


class Metric(Record):
    """`kind` is "gauge", "counter" or "event". `instance_label` is what it has one value for."""

    name: str
    kind: str
    unit: str
    instance_label: str | None
    is_integer: bool
    help: str

    def __str__(self) -> str:
        return self.name


_metrics: dict[int, Metric] = {}


def metric_at(address: int) -> Metric:
    if address not in _metrics:
        _metrics[address] = Metric(
            name=decode(quick.metric_get_name(address)),
            kind=_abi.METRIC[quick.metric_get_kind(address)],
            unit=decode(quick.metric_get_unit(address)),
            instance_label=decode_optional(quick.metric_get_instance_label(address)),
            is_integer=quick.metric_is_integer(address),
            help=decode(quick.metric_get_help(address)),
        )
    return _metrics[address]


def metrics() -> Table[Metric]:
    """Every metric, whether or not this machine has it."""
    return Table(Metric, map(metric_at, each(quick.catalogue_get_metric)))


def metric(name: Metric | str | int) -> Metric:
    """Find a metric by its name, or by DCGM's name or id for it."""
    found = c_void_p()
    text = str(name) if isinstance(name, (Metric, int)) else name
    check(quick.catalogue_find_metric(encode(text), found))
    return metric_at(found.value or 0)
