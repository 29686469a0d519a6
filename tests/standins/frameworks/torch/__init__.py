"""A stand-in for as much of PyTorch as the package, its examples and tests/gpu/check use."""

from types import SimpleNamespace

import runtime

from . import cuda

__version__ = "stand-in"
version = SimpleNamespace(hip="6.4" if runtime.IS_HIP else None)
float16 = "float16"


class Stream:
    """As torch.accelerator gives it, without torch.cuda's members."""

    def __init__(self, kind, index):
        self.device = SimpleNamespace(type=kind, index=index)
        self.native_handle = runtime.stream_new(index)


class Event:
    def __init__(self, kind):
        self.device, self.event_id = SimpleNamespace(type=kind, index=None), 0

    def record(self, stream):
        self.device = stream.device
        with cuda.device(stream.device):
            self.event_id = runtime.event_record(stream.native_handle, False)


class Tensor:
    def __matmul__(self, other):
        runtime.launch(cuda.current_stream().cuda_stream, 2_000_000)
        return Tensor()


def randn(*shape, device, dtype=None):
    return Tensor()
