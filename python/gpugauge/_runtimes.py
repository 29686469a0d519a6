"""Streams and events of PyTorch and CuPy, taken from the modules that the program has imported."""

from __future__ import annotations

import sys

from . import _abi
from ._library import TYPE_CHECKING, ArgumentError

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _is_hip(framework: str) -> bool:
    module = sys.modules[framework]
    return bool(module.version.hip if framework == "torch" else module.cuda.runtime.is_hip)


def _framework_of(thing: object) -> str | None:
    packages = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return next((name for name in ("torch", "cupy") if name in packages), None)


def runtime_number(runtime: str | None, framework: str | None = None) -> int:
    """That named; else that of the framework, or of any that is imported; else CUDA."""
    if runtime is None:
        frameworks = [framework] if framework else {"torch", "cupy"} & sys.modules.keys()
        runtime = "hip" if any(map(_is_hip, frameworks)) else "cuda"
    if runtime not in _abi.RUNTIME:
        raise ArgumentError(f"runtime is 'cuda' or 'hip', not {runtime!r}")
    return _abi.RUNTIME.index(runtime)


def _is_on_gpu(thing: object) -> bool:
    return getattr(getattr(thing, "device", None), "type", None) == "cuda"


def _address_of(thing: Any, kind: str) -> int:
    if isinstance(thing, int) and not isinstance(thing, bool) and thing >= 0:
        return thing
    if hasattr(thing, f"cuda_{kind}"):
        return int(getattr(thing, f"cuda_{kind}") or 0)
    # Those of torch.accelerator, which may be of any kind of device. To PyTorch, HIP is "cuda".
    generic = "native_handle" if kind == "stream" else "event_id"
    if _framework_of(thing) == "torch" and _is_on_gpu(thing) and hasattr(thing, generic):
        return int(getattr(thing, generic))
    # CuPy's streams, events and memory all have a `ptr`.
    if _framework_of(thing) == "cupy" and any(
        base.__name__.lower().endswith(kind) for base in type(thing).__mro__
    ):
        return int(thing.ptr)
    if kind == "stream" and hasattr(thing, "__cuda_stream__"):
        return int(thing.__cuda_stream__()[1])
    raise TypeError(
        f"{kind}= takes a GPU's {kind}, of PyTorch or CuPy, or its handle; not {thing!r}"
    )


def hand_over(thing: Any, kind: str, runtime: str | None, call: Callable[[int, int], int]) -> int:
    """Make a call with the runtime and the handle of a "stream" or an "event"."""
    address = _address_of(thing, kind)
    if kind == "event" and not address:
        raise ArgumentError("the event has not been recorded; call its record() first")
    framework = _framework_of(thing)
    number = runtime_number(runtime, framework)
    if framework != "torch":
        return call(number, address)
    # Neither an event's handle nor the default stream's, 0 on every GPU, tells its device.
    with sys.modules["torch"].cuda.device(thing.device):
        return call(number, address)
