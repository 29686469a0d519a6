"""Calling the C library: its functions, text, times and errors."""

from __future__ import annotations

import ctypes
import os
import time

from . import _abi

TYPE_CHECKING = False  # Importing `typing` would take longer than all of this package.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

FOREVER = 2**63 - 1
_WAIT_SLICE_NS = 50_000_000


class Library:
    """The functions by name, each declared at its first use."""

    def __init__(self, loader: type[ctypes.CDLL]) -> None:
        self._loaded = loader(os.path.join(os.path.dirname(__file__), "libgpugauge.so"))

    def __getattr__(self, name: str) -> Any:
        if name not in _abi.PROTOTYPES:
            raise AttributeError(name)
        function: Any = self._loaded[f"gpugauge_{name}"]
        function.restype, *function.argtypes = _abi.PROTOTYPES[name]
        setattr(self, name, function)
        return function


lib = Library(ctypes.CDLL)
# These keep the GIL, which a busy thread could take for 5 ms. For calls that never block.
quick = Library(ctypes.PyDLL)


class Error(Exception):
    """A call failed. The message gives the cause and the remedy; `status` is a word for it."""

    status = "system"


class ArgumentError(Error, ValueError):
    """The request makes no sense."""

    status = "argument"


class NotFoundError(Error, LookupError):
    """No such device, metric, file or driver."""

    status = "not_found"


class UnsupportedError(Error):
    """The device or its driver cannot do it."""


class PermissionDeniedError(Error, PermissionError):
    """This user may not do it."""


class TimedOutError(Error, TimeoutError):
    """No answer came in time."""

    status = "timeout"


class BusyError(Error):
    """Someone else holds what was asked for."""


class ForkedError(Error):
    """The object belongs to the parent process."""


_ERRORS: dict[int, type[Error]] = {
    _abi.E_ARGUMENT: ArgumentError,
    _abi.E_NOT_FOUND: NotFoundError,
    _abi.E_UNSUPPORTED: UnsupportedError,
    _abi.E_PERMISSION: PermissionDeniedError,
    _abi.E_TIMEOUT: TimedOutError,
    _abi.E_BUSY: BusyError,
    _abi.E_FORKED: ForkedError,
}


def check(status: int) -> None:
    if status:
        error = _ERRORS.get(status, Error)(decode(quick.error_message()))
        error.status = status_name(status)
        raise error


def status_name(status: int) -> str:
    return decode(quick.status_name(status))


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def decode_optional(text: bytes | None) -> str | None:
    return None if text is None else decode(text)


def encode(text: object) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"a name is a str, not {text!r}")
    if "\0" in text:
        raise ArgumentError(f"a name cannot hold a NUL, as {text!r} does")
    return text.encode(errors="surrogateescape")


def nanoseconds(seconds: float | None, what: str) -> int:
    """None is for ever."""
    if seconds is None:
        return FOREVER
    if isinstance(seconds, str) or not seconds >= 0:
        raise ArgumentError(f"{what} is a number of seconds from 0 on, not {seconds!r}")
    return round(min(seconds * _abi.SECOND, FOREVER))


def unsigned(count: int, what: str) -> int:
    """Refuse what ctypes would wrap around without a word."""
    if not hasattr(count, "__index__") or not 0 <= count <= FOREVER:
        raise ArgumentError(f"{what} is a whole number from 0 on, not {count!r}")
    return int(count)


def wait(attempt: Callable[[int], int], timeout: float | None) -> None:
    """Repeat a call that takes a timeout, in slices, so that Python can act on signals."""
    deadline = time.monotonic_ns() + nanoseconds(timeout, "a timeout")
    while True:
        left = max(deadline - time.monotonic_ns(), 0)
        status = attempt(min(left, _WAIT_SLICE_NS))
        if status != _abi.E_TIMEOUT or left <= _WAIT_SLICE_NS:
            return check(status)


def each(getter: Callable[..., Any], *owner: object) -> Iterator[Any]:
    """The items of a getter that takes an index, and gives NULL after the last."""
    index = 0
    while item := getter(*owner, index):
        yield item
        index += 1
