import threading
import time
from contextlib import contextmanager

import runtime

_current = threading.local()


class Stream:
    def __init__(self, device=0, default=False):
        self.device = device
        self.cuda_stream = 0 if default else runtime.stream_new(device)

    def synchronize(self):
        done = runtime.launch(self.cuda_stream, 0)
        time.sleep(max(done - time.clock_gettime_ns(time.CLOCK_BOOTTIME), 0) / 1e9)


class Event:
    def __init__(self, enable_timing=False):
        self.timed, self.cuda_event, self.device = enable_timing, 0, None

    def record(self, stream=None):
        stream = stream or current_stream()
        self.device = stream.device
        with device(stream.device):
            self.cuda_event = runtime.event_record(stream.cuda_stream, self.timed)
            self.time_ns = runtime.launch(stream.cuda_stream, 0)

    def elapsed_time(self, later):
        return (later.time_ns - self.time_ns) / 1e6


class CUDAGraph:
    def capture_begin(self):
        runtime.begin_capture(current_stream().cuda_stream)

    def capture_end(self):
        if not runtime.end_capture():
            raise RuntimeError("operation failed due to a previous error during capture")

    def replay(self):
        runtime.launch(current_stream().cuda_stream, 2_000_000)


def is_available():
    return True


def default_stream(device=0):
    return Stream(device, default=True)


def current_stream():
    return getattr(_current, "stream", None) or default_stream()


def synchronize():
    current_stream().synchronize()


@contextmanager
def device(which):
    earlier = runtime.get_device()
    runtime.use_device(getattr(which, "index", which))
    try:
        yield
    finally:
        runtime.use_device(earlier)


@contextmanager
def stream(chosen):
    earlier, _current.stream = current_stream(), chosen
    try:
        yield
    finally:
        _current.stream = earlier
