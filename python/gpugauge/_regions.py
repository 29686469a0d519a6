"""Regions: what the GPUs did between two instants, or between two events on a stream."""

from __future__ import annotations

import os
import time
from ctypes import POINTER, c_void_p

from . import _abi
from ._context import chosen, name_list
from ._decorating import enclose
from ._library import (
    TYPE_CHECKING,
    ArgumentError,
    Error,
    ForkedError,
    check,
    encode,
    lib,
    nanoseconds,
    quick,
    unsigned,
    wait,
)
from ._resources import Default, Handle, Resource
from ._results import copy_result, copy_summary
from ._runtimes import hand_over
from ._sampling import DEFAULT_INTERVAL

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._context import Context, Devices, Metrics
    from ._decorating import F
    from ._results import DeviceResult, Energy, Reason, Result, Summary

_PATIENCE_AT_CLOSE = 2


class Meter(Resource):
    """Samples in the background for regions: by default the GPUs that CUDA or HIP could use.

    `metrics` are wanted besides those that the energy and the verdict need.
    """

    def __init__(
        self,
        devices: Devices = None,
        metrics: Metrics = None,
        *,
        interval: float = DEFAULT_INTERVAL,
        context: Context | None = None,
    ) -> None:
        self._context = chosen(context)
        given = (self._context._handle, name_list(devices), name_list(metrics))
        period = nanoseconds(interval, "an interval")
        self._names: dict[str | None, bytes] = {None: b"region"}
        super().__init__(Handle(lib.meter_open, lib.meter_close, *given, period))

    def close(self) -> None:
        """Stop sampling, after two seconds at most for the regions that have ended."""
        deadline = time.monotonic() + _PATIENCE_AT_CLOSE
        try:
            for name in list(self._names.values()):
                try:
                    self._summarize(name, max(deadline - time.monotonic(), 0))
                except Error:
                    continue  # The region itself tells whoever asks for its result.
        finally:
            super().close()

    def _summarize(self, name: bytes, timeout: float | None) -> Summary:
        def summarize(out: Handle) -> int:
            wait(lambda left_ns: lib.meter_summarize(self._handle, name, left_ns, out), timeout)
            return _abi.OK

        raw = Handle(summarize, lib.summary_free)
        return copy_summary(self._context, _abi.Summary.from_address(raw.value or 0))


_default_meter = Default(Meter)


class Region:
    """See measure(). Its figures wait for the result, which comes soon after its end."""

    # Until an instance has its own. Setting only what differs keeps a region cheap.
    _stream: Any = None
    _event: Any = None  # This and the next stay referenced for as long as the library polls them.
    _end_event: Any = None
    _runtime: str | None = None
    _handle: c_void_p | None = None
    _calls = quick
    _ended = False
    _result: Result | None = None

    def __init__(self, name: str | None, iterations: int | None, meter: Meter | None) -> None:
        self._name = name
        self._meter = meter
        self.iterations = iterations

    def begin(self) -> Region:
        """Begin, as `with` does. The first region of a process starts the sampling."""
        if self._handle:
            raise ArgumentError("a region begins once; call measure() again for another")
        if self.iterations is not None:
            unsigned(self.iterations, "iterations")  # Now, and not after hours of work.
        meter = self._meter = self._meter or _default_meter.get()
        name = meter._names.get(self._name)
        if name is None:
            name = meter._names[self._name] = encode(self._name)
        handle = self._handle = c_void_p()
        if self._stream is None and self._event is None:
            if status := quick.region_begin(meter._handle, name, handle):
                check(status)
        else:
            self._begin_on_gpu(meter._handle, name, handle)
        return self

    __enter__ = begin

    def _begin_on_gpu(self, meter: Handle, name: bytes, handle: c_void_p) -> None:
        self._calls = lib
        if self._event is not None:
            thing, kind, begin = self._event, "event", lib.region_begin_at_event
        else:
            self._stream = self._stream() if callable(self._stream) else self._stream
            thing, kind, begin = self._stream, "stream", lib.region_begin_on_stream
        check(hand_over(thing, kind, self._runtime, lambda *at: begin(meter, name, *at, handle)))

    def end(self, event: object = None) -> None:
        """End now, after the work on its stream, or at an event just recorded. Does not wait."""
        handle = self._handle
        if not handle:
            raise ArgumentError("the region has not begun; use `with`, or call begin()")
        count = 0 if self.iterations is None else unsigned(self.iterations, "iterations")
        if event is not None:
            self._calls, end = lib, lib.region_end_at_event
            check(hand_over(event, "event", self._runtime, lambda *at: end(handle, count, *at)))
            self._end_event = event
        elif status := self._calls.region_end(handle, count):
            check(status)
        self._ended = True

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            if not self._ended:
                if kind is not None:
                    self.iterations = None  # How many of them it did is not known.
                self.end()
        except ForkedError:
            pass  # A forked child is leaving its parent's block.

    def __del__(self) -> None:
        self._calls.region_free(self._handle)

    def __call__(self, function: F) -> F:
        """Measure each call as a region, by default under the function's name. See summary()."""
        name = self._name or getattr(function, "__qualname__", type(function).__name__)

        def make_region() -> Region:
            return measure(
                name,
                stream=self._stream,
                event=self._event,
                iterations=self.iterations,
                runtime=self._runtime,
                meter=self._meter,
            )

        measured = enclose(function, make_region)
        vars(measured)["_gpugauge_regions"] = name, self._meter
        return measured

    def __reduce__(self) -> str:
        raise TypeError("a Region stays in its process; pass on its result")

    def wait(self, timeout: float | None = None) -> Result:
        """Wait until the end has come and the sensors have reported past it."""
        if self._result is None:
            if not self._handle or not self._meter:
                raise ArgumentError("the region has not begun; use `with`, or call begin()")
            raw = POINTER(_abi.Result)()
            wait(lambda timeout_ns: lib.region_wait(self._handle, timeout_ns, raw), timeout)
            self._result = copy_result(self._meter._context, raw[0])
        return self._result

    @property
    def result(self) -> Result:
        return self.wait()

    @property
    def seconds(self) -> float:
        return self.wait().seconds

    @property
    def energy(self) -> Energy | None:
        return self.wait().energy

    @property
    def verdict(self) -> str:
        return self.wait().verdict

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return self.wait().reasons

    @property
    def devices(self) -> dict[str, DeviceResult]:
        return self.wait().devices

    def __repr__(self) -> str:
        state = "ended" if self._ended else "open" if self._handle else "not begun"
        return f"<Region {self._name or 'region'!r}, {state}>"

    def __str__(self) -> str:
        return str(self.wait()) if self._ended else repr(self)

    def _repr_html_(self) -> str | None:
        return self.wait()._repr_html_() if self._ended else None


def measure(
    name: str | None = None,
    *,
    stream: object = None,
    event: object = None,
    iterations: int | None = None,
    runtime: str | None = None,
    meter: Meter | None = None,
) -> Region:
    """A region, for a `with` block or as a decorator. Regions may nest, overlap and repeat.

    stream: measure its GPU alone, from after the work that is on it at the begin to after that at
        the end. It may be a function that gives the stream. Nothing is synchronised.
    event: begin at this one, which has just been recorded. Region.end() takes the other.
    iterations: how often the block does its work. It can also be set on the region. If the block
        raises, they do not count.
    runtime: "cuda" or "hip", for a stream or an event that is given as a plain handle.
    meter: for other devices, metrics or intervals than the default.
    """
    if callable(name):
        raise TypeError("as a decorator, it takes parentheses: @gpugauge.measure()")
    region = Region(name, iterations, meter)
    if stream is not None or event is not None or runtime is not None:
        if stream is not None and event is not None:
            raise ArgumentError("a region begins on a stream or at an event; give one of them")
        region._stream, region._event, region._runtime = stream, event, runtime
    return region


def summary(
    name: str | Callable[..., object] = "region",
    *,
    timeout: float | None = None,
    meter: Meter | None = None,
) -> Summary:
    """Wait for the ended regions of a name, or of a decorated function, and summarise them."""
    if hasattr(name, "_gpugauge_regions"):
        name, meter = name._gpugauge_regions
    elif callable(name):
        raise ArgumentError(f"{name!r} is not decorated with @gpugauge.measure()")
    return (meter or _default_meter.get())._summarize(encode(name), timeout)


class Mark:
    """See mark()."""

    def __init__(self, name: str) -> None:
        self._name = encode(name)

    def __enter__(self) -> None:
        self._pid = os.getpid()
        check(lib.mark_begin(self._name))

    def __exit__(self, *exception: object) -> None:
        if self._pid == os.getpid():
            check(lib.mark_end(self._name))

    def __call__(self, function: F) -> F:
        return enclose(function, lambda: self)


def mark(name: str) -> Mark:
    """A phase for `gpugauge run` to report, as a `with` block or a decorator. Else it is idle."""
    return Mark(name)
