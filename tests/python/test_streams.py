"""Regions on the streams and events of stand-ins for PyTorch and CuPy, on both runtimes."""

import functools
import os
import subprocess
import sys
import textwrap

import pytest

from support import package, project
from support.package import run_python


@pytest.fixture(params=["cuda", "hip"])
def run(request):
    def run(program):
        prelude = "import runtime, pytest, gc\nHOUR = 3600 * 10**9\n"
        ending = "assert runtime.count_calls(b'Synchronize') == 0\nprint('done')"
        assert python(prelude + textwrap.dedent(program) + ending) == "done\n"

    python = functools.partial(run_python, STANDIN_RUNTIME=request.param)
    return run


def test_a_region_follows_its_stream_and_measures_that_gpu(run):
    run("""
        import torch
        stream = torch.cuda.Stream()
        with gpugauge.measure(stream=stream) as region:
            runtime.launch(stream.cuda_stream, HOUR)
        with pytest.raises(TimeoutError):
            region.wait(0.1)
        runtime.finish(stream.cuda_stream)
        assert 0.1 <= region.seconds < 100
        assert list(region.devices) == ["gpu1"] == [gpugauge.device_of_ordinal(0).id]

        with gpugauge.measure(stream=torch.cuda.default_stream(1)) as other:
            pass
        assert list(other.devices) == ["gpu0"]
        assert runtime.get_device() == 0

        gpugauge.measure("call", stream=torch.cuda.current_stream)(lambda: None)()
        assert gpugauge.summary("call").repeats == 1
    """)


def test_events_are_kept_alive_and_give_the_duration(run):
    run("""
        import torch, weakref
        stream = torch.cuda.Stream(1)
        start, stop = torch.cuda.Event(True), torch.cuda.Event(True)
        with pytest.raises(ValueError, match="record"):
            gpugauge.measure(event=start).begin()
        runtime.launch(stream.cuda_stream, HOUR)
        start.record(stream)
        with gpugauge.measure(event=start) as region:
            stop.record(stream)
            region.end(stop)
        alive = [weakref.ref(start), weakref.ref(stop)]
        del start, stop
        gc.collect()
        assert all(event() for event in alive)
        runtime.finish(stream.cuda_stream)
        assert list(region.devices) == ["gpu0"]
        assert region.seconds < 0.01
    """)


def test_streams_and_events_of_torch_accelerator_serve_if_they_are_a_gpus(run):
    run("""
        import torch
        stream, event = torch.Stream("cuda", 1), torch.Event("cuda")
        event.record(stream)
        for edge in ({"stream": stream}, {"event": event}):
            with gpugauge.measure(**edge) as region:
                pass
            assert list(region.devices) == ["gpu0"]
        with pytest.raises(TypeError, match="a GPU's stream"):
            gpugauge.measure(stream=torch.Stream("xpu", 0)).begin()
    """)


def test_cupy_and_plain_handles_serve_without_torch(run):
    run("""
        import cupy
        stream, event = cupy.cuda.Stream(), cupy.cuda.Event()
        event.record(stream)
        for edge in ({"stream": stream}, {"event": event}, {"stream": stream.ptr}):
            with gpugauge.measure(**edge) as region:
                pass
            assert list(region.devices) == ["gpu1"]
        with pytest.raises(TypeError):
            gpugauge.measure(stream=event).begin()
        assert "torch" not in sys.modules
    """)


def test_a_capture_and_a_kernel_fault_are_errors(run):
    run("""
        import torch
        with torch.cuda.stream(torch.cuda.Stream()):
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin()
            with pytest.raises(gpugauge.BusyError, match="graph's launch"):
                gpugauge.measure(stream=torch.cuda.current_stream()).begin()
            graph.capture_end()

        stream = torch.cuda.Stream()
        with gpugauge.measure(stream=stream) as region:
            runtime.launch(stream.cuda_stream, HOUR)
        runtime.fail(stream.cuda_stream, 700)
        with pytest.raises(gpugauge.Error, match="700"):
            region.wait()
    """)


def test_the_hardware_check_of_pytorch_runs_on_the_stand_in(tmp_path):
    command = [sys.executable, project.BUILD / "tests/gpu/check", "--pace", "0.2", "torch"]
    env = os.environ | package.ENV

    report = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    # A starved machine can fail the one comparison of times that has a bound.
    outcomes = [line[:4] for line in report.splitlines() if not line.endswith("by PyTorch")]
    assert (outcomes.count("ok  "), outcomes.count("FAIL")) == (7, 0), report
