"""The energy counter beside integrated power, and the CUDA example."""

import json
from datetime import datetime
from statistics import mean

from rig import PREFIX, output_of

NAMES = ("energy_joules", "power_watts")
SECONDS = 10


def compare(rig, kind, tolerance):
    """From the samples themselves: a report would pass over a counter that it distrusts."""
    with rig.load(kind) as address:
        span = ["--interval", "20ms", "--duration", f"{SECONDS * rig.pace}s"]
        lines = rig.gpugauge("watch", "-d", address, "-m", ",".join(NAMES), "--json", *span)
    rows = [(row["time"], row["devices"][0]) for row in map(json.loads, lines.splitlines())]
    if "unsupported" in rows[0][1]["missing"].values():
        rig.skip(f"{kind}: this GPU lacks a counter or a power sensor")
        return

    rows = [(time, gpu) for time, gpu in rows if not gpu["missing"]]
    times = [datetime.strptime(time, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() for time, _ in rows]
    joules, watts = ([gpu["metrics"][name] for _, gpu in rows] for name in NAMES)
    # The counter moves in steps, so take it from its first step to its last.
    steps = [i for i in range(1, len(rows)) if joules[i] != joules[i - 1]]
    if len(steps) < 2:
        rig.expect(False, f"{kind}: the counter does not move")
        return
    first, last = steps[0], steps[-1]
    counted = joules[last] - joules[first]
    integrated = mean(watts[first:last]) * (times[last] - times[first])
    rig.expect(
        abs(counted - integrated) <= tolerance * integrated,
        f"{kind}: {counted:.0f} J by the counter, {integrated:.0f} J by power",
    )


def run(rig):
    compare(rig, "gemm", 0.05)
    compare(rig, "square", 0.15)  # The sensor sees a part of each period.

    example = PREFIX / "examples/kernel_energy"
    if not example.exists():
        rig.skip("the CUDA example: this bundle was made where there is no nvcc")
        return
    printed = output_of(example)
    rig.expect("mJ a launch" in printed, "the CUDA example measures a kernel")
    rig.note(printed)
