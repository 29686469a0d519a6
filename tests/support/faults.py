"""A machine with every driver at work, and what tests/faults/session.c is told about it."""

import os
import subprocess
from dataclasses import dataclass, field

from support import amd_fabric, amd_tree, dcgm, nvml, proc_tree, rdma_tree, sweep

SESSION = sweep.FAULTY / "session"


def mixed_machine(folder, without=()):
    """Nothing on it moves, so each fact has one right value. Returns its environment.

    `without` has patterns of the files that its AMD GPUs lack.
    """
    root = folder / "root"
    amd = amd_tree.AmdMachine(root)
    # Without ticks, no throttle state awaits a second table.
    table = {key: value for key, value in amd_tree.MI300X.metrics.items() if "residency" not in key}
    del table["accumulation_counter"]
    instinct = amd.add_gpu(amd_tree.MI300X.but(metrics=table), partitions=2)
    radeon = amd.add_gpu(amd_tree.RX6900XT)
    for path in [path for gpu in amd.gpus for each in without for path in gpu.folder.glob(each)]:
        path.unlink()
    amd_fabric.join_fabric(instinct)
    amd.add_process(700, {(instinct, 1): 1 << 30, radeon: 1 << 20})
    still = {"nvmlDeviceGetTotalEnergyConsumption": 5_000_000_000}
    busy = {"nvmlDeviceGetComputeRunningProcesses_v3": nvml.processes((700, 1 << 31))}
    gpus = [dcgm.a100(0) | still | busy, nvml.h100_with_mig(1) | still]
    nvidia = dcgm.Engine(folder, nvml.Node(folder, gpus, root=root, log=False))
    iluvatar = nvml.Node(folder, [nvml.bi_v150(0), nvml.bi_v150(1)], "ixml", root=root, log=False)
    rdma_tree.add_nic(root, "mlx5_0", "0000:e0:00.0")
    proc_tree.add_reader(root)
    proc_tree.add_process(root, 700, arguments=["train.py"], cgroup=proc_tree.slurm_cgroup(42))
    proc_tree.add_drm_client(root, 700, 5, radeon.address, 9, kibibytes=1024, gfx=5000)
    proc_tree.log(root, "nothing has gone wrong")
    return {**nvidia.env, **iluvatar.env, **amd_fabric.set_telemetry(instinct)}


@dataclass
class Outcome:
    facts: set = field(default_factory=set)  # Of (subject, value).
    failures: list = field(default_factory=list)  # Of (step, status, message).
    harm: str = ""  # A crash, a leak or a hang.


def run_session(env, *steps):
    outcome = Outcome()
    try:
        result = subprocess.run(
            [SESSION, *steps],
            env={**os.environ, **env},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Outcome(harm="it hung")
    for kind, *rest in (line.split("\t") for line in result.stdout.splitlines()):
        if kind == "fact":
            outcome.facts.add(tuple(rest))
        elif kind == "failed":
            outcome.failures.append(tuple(rest))
    if result.returncode or result.stderr:
        outcome.harm = f"status {result.returncode}: {result.stderr}"
    return outcome
