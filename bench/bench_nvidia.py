"""NVIDIA, on the stand-in library. The calls are what costs time on a real GPU."""

import subprocess

from harness import BUILD, GPUGAUGE, Report, environment, process_cost, program_json
from support import nvml

GPUS = 8
SAMPLE = "power_watts,temperature_celsius,clock_core_hertz,clock_memory_hertz,utilization_ratio,"
SAMPLE += "memory_used_bytes"
PROGRAM = BUILD / "bench/query"


def make_node(report: Report, count: int, log: bool) -> nvml.Node:
    gpus = [nvml.h100(index) for index in range(count)]
    return nvml.Node(report.scratch, gpus, root=report.scratch / f"root{count}", log=log)


def count_calls(report: Report) -> None:
    def calls_for(metrics: str, reads: int) -> tuple[int, int]:
        node = make_node(report, 1, log=True)
        values = program_json([PROGRAM, "gpu0", metrics, str(reads)], node.env)["values"]
        return len(node.calls()), values

    for title, metrics in (
        ("power", "power_watts"),
        ("power, temperature, clocks, utilisation and memory", SAMPLE),
        ("all quick metrics", "quick"),
        ("ECC, remapped rows and throttle times", "ecc_*,remapped_*,row_*,throttle_seconds"),
        ("traffic, speed and errors of 18 links", "link_*_bytes,link_speed_*,link_errors"),
    ):
        (more, values), (fewer, _) = calls_for(metrics, 11), calls_for(metrics, 1)
        report.note(f"NVML calls a sample: {title} ({values} values)", (more - fewer) / 10, "calls")


def count_calls_of_a_run(report: Report) -> None:
    node = make_node(report, 1, log=True)
    command = [str(GPUGAUGE), "run", "--output", "/dev/null", "--", "sleep", "3"]
    subprocess.run(command, env=environment(node.env), check=True)
    calls = node.calls()
    begin = calls[0].time_ns + 500_000_000
    steady = sum(begin <= call.time_ns < begin + 2_000_000_000 for call in calls)
    report.note("NVML calls a second for each GPU under `run`", steady / 2, "calls")


def time_sick_gpus(report: Report) -> None:
    for title, trouble in (
        ("is lost", "gpu3 * ! error 15"),
        ("hangs from the start", "gpu3 * ! hang"),
        ("hangs when it is read", "gpu3 nvmlDeviceGetClockInfo ! hang"),
    ):
        node = make_node(report, GPUS, log=False)
        node.say(trouble)
        seconds = process_cost([GPUGAUGE, "status"], 1, node.env).seconds
        report.at_most(f"`status` on {GPUS} NVIDIA GPUs, when one {title}", seconds, "s", 2)


def run(report: Report) -> None:
    count_calls(report)
    count_calls_of_a_run(report)

    node = make_node(report, GPUS, log=False)
    seconds = program_json([PROGRAM, "gpu0", SAMPLE, "100000"], node.env)["seconds"]
    report.note("A sample of six NVML metrics, with the stand-in's own time", seconds, "s")
    seconds = process_cost([GPUGAUGE, "status"], 21, node.env).seconds
    report.note(f"`status` on {GPUS} NVIDIA GPUs, whole process", seconds, "s")
    time_sick_gpus(report)
