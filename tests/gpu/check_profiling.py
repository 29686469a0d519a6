"""GPM: a GEMM loop must show as busy SMs."""

from rig import Skipped

NAMES = ("graphics_engine_active", "sm_active", "sm_occupancy", "fp32_active", "fp64_active")
NAMES += ("fp16_active", "tensor_active", "dram_active")
BOUNDS = {
    "graphics_engine_active": (0.8, 1),
    "sm_active": (0.7, 1),
    "sm_occupancy": (0.2, 1),
    "fp32_active": (0.01, 1),
    "fp64_active": (0, 0.01),
}


def run(rig):
    with rig.load() as address:
        busy = rig.gpus("-d", address)[address]
    rig.sleep(2)
    idle = rig.gpus("-d", address)[address]

    if busy["missing"].get("sm_active_ratio") == "unsupported":
        raise Skipped(f"{busy['name']} has no GPM, and no DCGM answers for it")
    if (busy["attributes"] or {}).get("mig.mode") == "enabled":
        raise Skipped("under MIG the load has only a part of the GPU")
    for name in NAMES:
        metric = f"{name}_ratio"
        values = [gpu["metrics"].get(metric, gpu["missing"].get(metric)) for gpu in (busy, idle)]
        line = f"{metric}: {values[0]} busy, {values[1]} idle"
        if name in BOUNDS:
            low, high = BOUNDS[name]
            rig.expect(low <= busy["metrics"].get(metric, -1) <= high, line)
        else:
            rig.note(line)
