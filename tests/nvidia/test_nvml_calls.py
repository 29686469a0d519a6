"""How many calls each command makes: on real hardware they are its cost."""

from collections import Counter

import pytest

from support import nvml, project

pytestmark = pytest.mark.plain_build

NODES = {"one": [nvml.h100()], "partitioned": [nvml.h100_in_seven(index) for index in range(8)]}


def calls_of(tmp_path, gpus, *arguments):
    node = nvml.Node(tmp_path, gpus)
    project.gpugauge(*arguments, env=node.env, status=None)
    return node.calls()


@pytest.mark.parametrize("node", NODES)
def test_ps_asks_for_each_list_once_and_reads_no_sensor(tmp_path, node):
    made = Counter(call[1:] for call in calls_of(tmp_path, NODES[node], "ps"))
    lists = [function for _, function, _ in made if "RunningProcesses" in function]

    assert len(lists) == 3 * {"one": 1, "partitioned": 64}[node]
    assert {function for (_, function, _), count in made.items() if count > 1} == {
        "nvmlDeviceGetMigMode"
    }
    assert not {function for _, function, _ in made} & {"nvmlDeviceGetTemperatureV"}


@pytest.mark.parametrize("command", ["links", "health"])
def test_link_states_take_no_call_each(tmp_path, command):
    made = [call[2:] for call in calls_of(tmp_path, NODES["one"], command)]

    assert ("nvmlDeviceGetFieldValues", (18,)) in made
    assert "nvmlDeviceGetNvLinkState" not in {function for function, _ in made}


def test_a_run_reads_settings_once_a_second(tmp_path):
    made = calls_of(tmp_path, NODES["one"], "run", "--", "sleep", "0.5")
    seconds = (made[-1].time_ns - made[0].time_ns) / 1e9
    counts = Counter(call.function for call in made)

    assert 1 <= counts["nvmlDeviceGetEnforcedPowerLimit"] <= seconds + 2
    assert 1 <= counts["nvmlDeviceGetMaxClockInfo"] <= seconds + 2
