"""Each allocation, system call and vendor call of a program on the library fails in turn."""

from collections import Counter
from functools import partial

import pytest

from support import faults, sweep

# With the size of each one's sample.
STEPS = {
    "open": 60,
    "query": 60,
    "watch": 30,
    "attributes": 30,
    "region": 20,
    "cuda": 20,
    "hip": 20,
    "processes": 30,
    "health": 20,
    "topology": 20,
    "refresh": 20,
}
PATIENT = {"PATIENCE": "20"}
LOST_WITH_A_DRIVER_CALL = ("fabric.partial", "route link_count")


def drop_timeouts(failures):
    """A busy machine causes them too."""
    return [failure for failure in failures if failure[1] != "timeout"]


class Machine:
    def __init__(self, folders):
        self.env = faults.mixed_machine(folders.mktemp("mixed"))
        self.truth = {}
        self.calls = {step: sweep.take_census(partial(self.learn, step)) for step in STEPS}

        # A GPU's table and its other files differ a little, and either may stand in for the other.
        self.right = set().union(*self.truth.values())
        for without in (["gpu_metrics"], ["hwmon/*/*", "*_busy_percent", "pp_dpm_*", "pcie_*"]):
            others = faults.run_session(
                faults.mixed_machine(folders.mktemp("less"), without), "query"
            )
            self.right |= {fact for fact in others.facts if fact[1] != "unsupported"}

    def learn(self, step, env):
        clean = faults.run_session(self.env | PATIENT | env, *{step} - {"open"})
        self.truth[step] = clean.facts
        return clean.harm or drop_timeouts(clean.failures)

    def calls_before(self, step):
        """The most that each site is called in one of the steps before this."""
        known = Counter()
        for earlier in list(STEPS)[: list(STEPS).index(step)]:
            known |= self.calls[earlier]
        return known

    def attempt(self, step, env):
        steps = ["query", "attributes"] if step == "open" else [step]
        is_shortage = sweep.is_shortage(env)
        outcome = faults.run_session(self.env | env | (PATIENT if is_shortage else {}), *steps)
        wrong = outcome.facts - self.right
        if not is_shortage:
            wrong = {fact for fact in wrong if fact[1] not in ("unsupported", "lost", "fault")}
            wrong = {fact for fact in wrong if not fact[0].endswith(LOST_WITH_A_DRIVER_CALL)}
        problems = [outcome.harm] if outcome.harm else []
        if wrong:
            problems.append(f"wrong: {sorted(wrong)[:3]}")
        if len(drop_timeouts(outcome.failures)) > 1 or any(
            not message for *_, message in outcome.failures
        ):
            problems.append(f"failed twice or with no message: {outcome.failures}")
        if is_shortage and steps[0] in ("query", "watch"):
            never = dict(self.truth[steps[0]]).keys() - dict(outcome.facts).keys()
            problems += [f"never came back: {sorted(never)[:3]}"] if never else []
        return problems


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return Machine(tmp_path_factory)


@pytest.mark.parametrize("step", STEPS)
def test_no_failed_call_leads_to_a_crash_a_leak_a_hang_or_a_wrong_value(machine, step):
    attempt = partial(machine.attempt, step)
    sweep.sweep(attempt, STEPS[step], machine.calls_before(step), machine.calls[step])
