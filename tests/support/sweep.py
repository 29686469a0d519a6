"""Fails a program's calls one at a time. tests/faults/inject.h says what a site is.

FAULT_DEPTH says which: "sample", the default; "sites", for one call of every site; or "calls", for
every call. FAULT_SEED picks the sample, and the call of a site.
"""

import os
import random
import re
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from support import project

FAULTY = project.STANDINS / "faulty"
DEPTH = os.environ.get("FAULT_DEPTH", "sample")
SEED = os.environ.get("FAULT_SEED", "1")
SANITIZED = re.search(r"SANITIZE:STRING=(.*)", (project.BUILD / "CMakeCache.txt").read_text())[1]

READS = ("read", "pread", "readlink", "lseek", "fstat", "stat", "lstat", "faccessat", "ioctl")
VENDORS = ("nvml", "ixml", "dcgm", "amdsmi", "NVPW")


def is_shortage(env):
    """Whether the fault is ours. If not, a device that answers with an error may be believed."""
    return not env.get("FAULT", " ").split(" ", 1)[1].startswith(READS + VENDORS)


@contextmanager
def _log():
    with tempfile.NamedTemporaryFile() as file:
        yield Path(file.name)


def take_census(attempt):
    """How often each site is called. `attempt(env)` runs the program and lists what was wrong."""
    with _log() as log:
        problems = attempt({"FAULT_LOG": str(log)})
        assert not problems, problems
        return Counter(log.read_text().splitlines())


def _choose(calls, known, sample):
    if DEPTH == "calls":
        return [(nth + 1, site) for site in calls for nth in range(known[site], calls[site])]
    # Not seeded by the callers' addresses, which differ from build to build.
    chance = random.Random(SEED)
    faults = [
        (chance.randint(1, calls[site]), site) for site in sorted(calls.keys() - known.keys())
    ]
    if DEPTH == "sites":
        return faults
    # A run is many times slower under ThreadSanitizer.
    size = sample // 4 + 1 if SANITIZED == "thread" else sample
    return chance.sample(faults, min(len(faults), size))


def _locate(program, callers, *options):
    command = ["addr2line", *options, "-e", FAULTY / program]
    return subprocess.check_output(command, input="\n".join(callers), text=True).splitlines()


def _spell(site):
    function, program, *callers = site.split()
    return " < ".join([function, *_locate(program, callers, "--basenames")])


def keep_tools(calls):
    """The part of a census whose sites have a caller in tools/."""
    kept = Counter()
    for program in {site.split()[1] for site in calls}:
        sites = {site: site.split()[2:] for site in calls if site.split()[1] == program}
        callers = list(set().union(*sites.values()))
        places = zip(callers, _locate(program, callers), strict=True)
        in_tools = {caller for caller, place in places if "/tools/" in place}
        kept.update({site: calls[site] for site in sites if in_tools.intersection(sites[site])})
    return kept


def sweep(attempt, sample, known=None, calls=None):
    """Attempt with each fault. `known` is the census of the calls that another sweep fails."""

    def try_fault(nth, site):
        with _log() as log:
            problems = attempt({"FAULT_LOG": str(log), "FAULT": f"{nth} {site}"})
            return bool(log.read_text()), [f"call {nth} of {_spell(site)}: {p}" for p in problems]

    faults = _choose(calls or take_census(attempt), known or Counter(), sample)
    with ThreadPoolExecutor(8) as pool:  # A run mostly sleeps.
        results = list(pool.map(lambda fault: try_fault(*fault), faults))
    problems = [problem for _, found in results for problem in found]
    struck = sum(struck for struck, _ in results)
    print(f"{struck} of {len(faults)} faults struck")

    assert not problems, "\n".join(problems)
    # How often a sampler makes a call varies, so a few faults may never be reached.
    assert faults
    assert len(faults) - struck <= max(len(faults) / 2, min(5, len(faults) - 1))
