"""The files of deploy/, before their real validators and a real Prometheus."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.parse
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml

from support import clocks, project
from support.exporter import DEBS, PATIENCE, Process, until
from support.exporter_kubelet import pod

DEPLOY = project.SOURCE / "deploy"
ALERTS = DEPLOY / "prometheus/alerts.yml"
GPU_NODE = "NodeName=n1\n   Gres=gpu:h100:4(S:0-1)\n   State=IDLE ThreadsPerCore=1"

pytestmark = pytest.mark.plain_build


def check(program, *arguments, **options):
    """The output of a validator that is content."""
    path = shutil.which(program, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if not path:
        pytest.skip(f"{program} is not installed")
    result = subprocess.run(
        [path, *arguments], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_every_alert_passes_its_tests(promtool):
    cases = Path(__file__).with_name("alerts_test.yml")
    check(promtool, "check", "rules", ALERTS)
    check(promtool, "test", "rules", cases)

    tests = [
        each
        for case in yaml.safe_load(cases.read_text())["tests"]
        for each in case["alert_rule_test"]
    ]
    fired = {each["alertname"] for each in tests if each["exp_alerts"]}
    assert fired == set(re.findall(r"- alert: (\w+)", ALERTS.read_text()))


def test_systemd_accepts_the_unit_and_rates_it_well(tmp_path):
    unit = tmp_path / "gpugauge.service"
    text = (DEPLOY / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("ExecStart=gpugauge", f"ExecStart={project.GPUGAUGE}"))
    assert unit.name not in check("systemd-analyze", "verify", unit)
    check("systemd-analyze", "security", "--offline=true", "--threshold=30", unit)


def test_hadolint_accepts_the_dockerfile():
    assert check("hadolint", DEPLOY / "Dockerfile") == ""


def test_the_daemonset_fits_the_schema_of_kubernetes():
    assert "passed" in check(
        "kubernetes-validate", "--strict", DEPLOY / "kubernetes/daemonset.yaml"
    )


@pytest.fixture
def slurm(tmp_path):
    """Runs one of Slurm's scripts on a simulated node, and gives what scontrol has been told."""
    told = tmp_path / "told"
    told.touch()
    scontrol = f'if [ $1 = show ]; then echo "$NODE"; else echo "$@" >> {told}; fi'
    (tmp_path / "scontrol").write_text(f"#!/bin/sh\n{scontrol}\n")
    (tmp_path / "scontrol").chmod(0o755)

    def run(script, job="", gpus="", scenario="", simulate="1", node=GPU_NODE):
        env = {
            "PATH": f"{tmp_path}:{project.GPUGAUGE.parent}:{os.environ['PATH']}",
            "GPUGAUGE_JOBS": str(tmp_path / "jobs"),
            "GPUGAUGE_SIMULATE": simulate,
            "GPUGAUGE_SCENARIO": scenario,
            "NODE": node,
            "SLURMD_NODENAME": "n1",
            "SLURM_JOB_ID": job,
            "SLURM_JOB_GPUS": gpus,
        }
        check(DEPLOY / "slurm" / script, env=os.environ | env)
        return told.read_text()

    return run


def test_the_health_check_drains_only_a_node_that_is_at_fault(slurm):
    assert slurm("health-check") == ""
    assert slurm("epilog", "7", "1", scenario="lost=gpu1") == (
        "update NodeName=n1 State=DRAIN Reason=gpugauge: gpu1 lost\n"
    )
    assert slurm("health-check", simulate="0").endswith("no GPU can be read\n")


def test_the_health_check_leaves_alone_a_node_without_gpus_and_one_that_is_drained(slurm):
    assert slurm("health-check", simulate="0", node="NodeName=gpu1 Gres=(null) State=IDLE") == ""
    drained = GPU_NODE.replace("IDLE", "IDLE+DRAIN")
    assert slurm("health-check", scenario="lost=gpu1", node=drained) == ""


def test_the_epilog_undoes_a_lock_that_was_killed_with_its_job(slurm, tmp_path, monkeypatch):
    machine = clocks.AmdMachine(tmp_path / "machine")
    machine.leave_stale("gpu0", 1500e6)
    for name, value in machine.env.items():
        monkeypatch.setenv(name, str(value))
    assert machine.level(0) != "auto"

    assert slurm("epilog", "7", "0", simulate="0") == ""
    assert machine.level(0) == "auto"


def test_the_prolog_and_the_epilog_tell_the_exporter_of_jobs(slurm, serve, tmp_path):
    exporter = serve("--hpc-job-mapping-dir", tmp_path / "jobs", scenario="")

    def jobs(page):
        found = (each.labels for each in page.select("gpugauge_slurm_job_info"))
        return {(each["device"], each["slurm_job"]) for each in found if len(each["slurm_job"]) < 3}

    slurm("prolog", "7", "0,2")
    slurm("prolog", "77", "2")
    slurm("prolog", "8", "")
    exporter.scrape(lambda page: jobs(page) == {("gpu0", "7"), ("gpu2", "7"), ("gpu2", "77")})
    slurm("epilog", "7", "0,2")
    exporter.scrape(lambda page: jobs(page) == {("gpu2", "77")})


def start_prometheus(stack, folder, exporters):
    """Returns a function that makes a query."""
    targets = [f"127.0.0.1:{each.port}" for each in exporters]
    configuration = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "gpugauge", "static_configs": [{"targets": targets}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(configuration))
    command = [
        *(DEBS / "prometheus", f"--config.file={folder}/prometheus.yml"),
        *(f"--storage.tsdb.path={folder}/data", "--web.listen-address=127.0.0.1:0"),
    ]
    prometheus = stack.enter_context(Process(folder, command))
    port = int(prometheus.wait_for_log(r'"Listening on" address=127\.0\.0\.1:(\d+)')[1])
    prometheus.wait_for_log("Server is ready")

    def query(expression):
        connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        connection.request("GET", f"/api/v1/query?query={urllib.parse.quote(expression)}")
        answer = json.load(connection.getresponse())
        connection.close()
        assert answer["status"] == "success", (expression, answer)
        return answer["data"]["result"]

    return query


def dashboard_queries():
    dashboard = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    variables = {"$node": ".*", "$__rate_interval": "1m", "$__range": "1h"}
    return [
        re.sub(r"\$\w+", lambda name: variables[name[0]], target["expr"])
        for panel in dashboard["panels"]
        for target in panel["targets"]
    ]


@pytest.mark.usefixtures("promtool")
def test_prometheus_scrapes_a_fleet_fills_the_dashboard_and_alerts_on_a_lost_gpu(
    stack, serve, kubelet, tmp_path
):
    kubelet.pods = [pod("train", project.devices("--simulate")["gpu0"]["uuid"])]
    (tmp_path / "2").write_text("4711\n")
    fleet = [
        serve(scenario="seed=1,lost=gpu2", interval="1s"),
        serve(scenario="seed=2,xid=gpu0,xid_code=31", interval="1s"),
        serve(*kubelet.options, scenario="", interval="1s"),
        serve("--hpc-job-mapping-dir", tmp_path, scenario="seed=3", interval="1s"),
        *(serve(scenario=f"seed={seed}", interval="1s") for seed in range(4, 16)),
    ]
    query = start_prometheus(stack, tmp_path, fleet)

    until(lambda: len(query("up == 1 and on (instance) gpugauge_power_watts")) == 16, pause=0.5)
    assert query('sum(gpugauge_devices{kind="gpu"})')[0]["value"][1] == "64"
    assert len(dashboard_queries()) > 20
    for expression in dashboard_queries():
        until(lambda expression=expression: query(expression), pause=0.5)

    (alert,) = until(lambda: query('ALERTS{alertstate="firing"}'), pause=0.5)
    fired = {name: alert["metric"][name] for name in ("alertname", "instance", "device")}
    assert fired == {
        "alertname": "GpuLost",
        "instance": f"127.0.0.1:{fleet[0].port}",
        "device": "gpu2",
    }


def test_alerts_and_the_dashboard_name_only_series_that_exist(serve, kubelet, tmp_path):
    kubelet.pods = [pod("train", "0000:10:00.0")]
    (tmp_path / "2").write_text("4711\n")
    exporter = serve(*kubelet.options, "--hpc-job-mapping-dir", tmp_path, scenario="xid=gpu0")
    known = set(exporter.scrape_all_ok("gpugauge_xid_events_total").types)
    for metric in project.gpugauge_json("metrics")["metrics"]:
        known.add(f"gpugauge_{metric['name']}{'_total' * (metric['kind'] == 'counter')}")
    assert set(re.findall(r"gpugauge_\w+", ALERTS.read_text() + str(dashboard_queries()))) <= known
