"""Regions between instants on the host."""

import asyncio
import json
import os
import pickle
import re
import time

import pytest

import gpugauge
from support import package, project


def test_a_region_gives_energy_and_a_verdict(simulate):
    simulate("gpus=2,vendors=amd,load=50")
    watts = sum(gpugauge.read("gpus", "power_watts").values())

    with gpugauge.measure("work") as run:
        time.sleep(0.3)

    assert run.seconds >= 0.3
    assert run.energy.joules == pytest.approx(watts * run.seconds, rel=0.15)
    assert run.energy.low_joules < run.energy.joules < run.energy.high_joules
    assert re.fullmatch(r"\d+ J \(\d+ to \d+\)", str(run.energy))
    assert run.verdict in ("steady", "inconclusive")  # The latter on a machine starved of CPU.
    assert run.devices["gpu1"].metrics["power_watts"].mean == pytest.approx(watts / 2, rel=0.15)
    assert run.devices["gpu1"].metrics["power_watts"].rate is None
    assert run.devices["gpu1"].instances["throttle_state"]["thermal"].max == 0
    assert run.result.end - run.result.begin == pytest.approx(run.seconds, abs=1e-3)


def test_a_disturbed_region_says_why(simulate):
    simulate("gpus=1,vendors=amd,hot=gpu0")
    with gpugauge.measure() as run:
        time.sleep(0.3)

    assert run.verdict == "disturbed"
    assert (run.reasons[0].code, run.reasons[0].device.id) == ("thermal_throttled", "gpu0")
    assert str(run.reasons[0]) in str(run)


def test_unknown_energy_is_none_with_a_reason(simulate):
    simulate("gpus=1,asleep=gpu0")
    with gpugauge.measure() as run:
        time.sleep(0.05)

    assert run.energy is None
    assert run.verdict != "steady"
    assert "all_asleep" in [reason.code for reason in run.reasons]
    assert "energy unknown" in str(run)


def test_regions_nest_and_repeat():
    with gpugauge.measure("epoch") as epoch:
        for _ in range(3):
            with gpugauge.measure("step", iterations=2) as step:
                time.sleep(0.02)
                step.iterations = 4

    steps = gpugauge.summary("step")
    assert (steps.repeats, steps.iterations) == (3, 12)
    assert 0.005 <= steps.seconds.min <= step.result.seconds_per_iteration == step.seconds / 4
    assert epoch.seconds >= 12 * steps.seconds.mean
    assert gpugauge.summary("epoch").seconds.deviation is None


def test_a_decorator_spans_the_work_of_each_kind_of_function():
    @gpugauge.measure()
    def plain(depth):
        time.sleep(0.02)
        return plain(depth - 1) if depth else "done"

    @gpugauge.measure("coroutine")
    async def coroutine():
        return await asyncio.sleep(0.02, "done")

    @gpugauge.measure()
    def generator():
        time.sleep(0.02)
        yield "done"

    assert [plain(1), asyncio.run(coroutine()), *generator()] == ["done"] * 3
    summaries = [gpugauge.summary(name) for name in (plain, "coroutine", generator)]
    assert [each.repeats for each in summaries] == [2, 1, 1]
    assert min(each.seconds.min for each in summaries) >= 0.019
    assert plain.__name__ == "plain"


def test_a_decorated_function_has_its_summary_whatever_its_name_and_meter():
    class Model:
        def __call__(self):
            pass

    with gpugauge.Meter("gpu2") as meter:
        functions = [
            gpugauge.measure("named")(lambda: None),
            gpugauge.measure(meter=meter)(lambda: None),
            gpugauge.measure()(Model()),
        ]
        for function in functions:
            function()
            assert gpugauge.summary(function).repeats == 1


def test_an_exception_ends_the_region_and_its_iterations_do_not_count():
    with gpugauge.measure("step", iterations=10) as whole:
        time.sleep(0.01)
    with pytest.raises(ZeroDivisionError), gpugauge.measure("step", iterations=10) as cut:
        1 / 0  # noqa: B018

    assert cut.seconds > 0
    assert cut.result.seconds_per_iteration is None
    assert gpugauge.summary("step").seconds.mean == whole.result.seconds_per_iteration


def test_a_result_outlives_its_meter_and_is_plain_data():
    with (
        gpugauge.Context() as context,
        gpugauge.Meter("gpu2", "clock_xcd_hertz", context=context) as meter,
        gpugauge.measure(meter=meter) as run,
    ):
        time.sleep(0.05)

    assert list(run.devices) == ["gpu2"]
    assert "0" in run.devices["gpu2"].instances["clock_xcd_hertz"]
    assert pickle.loads(pickle.dumps(run.result)) == run.result
    assert json.loads(json.dumps(run.result.to_dict(), allow_nan=False))["simulated"]
    with pytest.raises(TypeError, match="its result"):
        pickle.dumps(run)


@pytest.mark.parametrize(
    ("call", "error", "remedy"),
    [
        (lambda: gpugauge.measure().energy, ValueError, "has not begun"),
        (lambda: gpugauge.measure().end(), ValueError, "has not begun"),
        (lambda: gpugauge.measure().begin().energy, ValueError, "end it first"),
        (lambda: gpugauge.measure().begin().begin(), ValueError, "begins once"),
        (lambda: gpugauge.measure("").begin(), ValueError, "needs a name"),
        (lambda: gpugauge.measure(7).begin(), TypeError, "str"),
        (lambda: gpugauge.measure(iterations=-1).begin(), ValueError, "whole number"),
        (lambda: gpugauge.measure(iterations=1.5).begin(), ValueError, "whole number"),
        (lambda: gpugauge.measure(print), TypeError, "parentheses"),
        (lambda: gpugauge.measure(stream="cuda:0").begin(), TypeError, "takes a GPU's stream"),
        (lambda: gpugauge.measure(stream=0, runtime="sycl").begin(), ValueError, "'hip'"),
        (lambda: gpugauge.measure(stream=0).begin(), gpugauge.Error, "CUDA"),
        (lambda: gpugauge.summary("never"), LookupError, "never"),
        (lambda: gpugauge.summary(print), ValueError, "not decorated"),
        (lambda: gpugauge.Meter(interval="1s"), ValueError, "number of seconds"),
        (lambda: gpugauge.Meter(0.0), TypeError, "device_of_ordinal"),
        (lambda: gpugauge.lock_clocks(1410e6, "gpu0"), ValueError, "MHz, such as 1410;"),
        (lambda: gpugauge.lock_clocks("gpu0"), ValueError, "MHz, such as 1410;"),
    ],
)
def test_misuse_is_an_error_that_names_the_remedy(call, error, remedy):
    with pytest.raises(error, match=remedy):
        call()


def test_marks_reach_the_run_command():
    program = "with gpugauge.mark('phase'): gpugauge.mark('inner')(time.sleep)(0.01)"
    command = package.command(program)

    report = project.gpugauge("run", "--json", "-o", "-", "--", *command, env=package.ENV).stdout

    names = [region["name"] for region in json.loads(report)["regions"]]
    assert names == [os.path.basename(command[0]), "phase", "inner"]
