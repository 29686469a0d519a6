"""The commands with few descriptors, with nobody reading, and without root."""

import contextlib
import http.client
import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import amd_tree, exporter, faults, proc_tree, project, recording
from support.clocks import AmdMachine, wait_until

NOBODY = 65534


def with_few_descriptors(limit, *words, env):
    command = ["prlimit", f"--nofile={limit}", project.GPUGAUGE, *map(str, words)]
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=60, check=False
    )


@pytest.mark.plain_build
def test_a_lack_of_descriptors_is_an_error_or_invalid_and_never_a_fact(tmp_path):
    env = faults.mixed_machine(tmp_path)
    plenty = project.devices(env=env)
    outcomes = set()
    for limit in (*range(4, 16), 20, 28, 40, 200):
        result = with_few_descriptors(limit, "status", "--json", env=env)
        if result.returncode:
            assert result.returncode == 1, limit
            assert "Too many open files" in result.stderr, limit
            outcomes.add("error")
            continue
        for device in json.loads(result.stdout)["devices"]:
            if device["id"].startswith("mlx") or device["vendor"] == "amd":
                truth = plenty[device["id"]]
                unsupported = {
                    key for key, why in device["missing"].items() if why == "unsupported"
                }
                assert device["state"] != "lost", limit
                assert unsupported <= truth["missing"].keys(), limit
                outcomes.update(device["missing"].values())
    assert outcomes >= {"error", "invalid"}


@pytest.mark.plain_build
@pytest.mark.parametrize("command", ["ps", "links", "health", "clocks", "watch --count=1"])
def test_a_lack_of_descriptors_is_named_and_is_no_fault_of_the_node(tmp_path, command):
    env = faults.mixed_machine(tmp_path)
    results = [with_few_descriptors(n, *command.split(), env=env) for n in (4, 5, 7, 10, 20, 200)]

    assert {result.returncode for result in results} == {0, 1}
    assert all("Too many open files" in each.stderr for each in results if each.returncode)


@pytest.mark.plain_build
def test_with_few_descriptors_a_command_runs_locked_or_not_at_all_and_no_lock_stays(tmp_path):
    machine = AmdMachine(tmp_path)
    level = machine.gpus[0].folder / machine.LEVEL
    outcomes = set()
    for limit in (*range(4, 16), 18, 22, 200):
        words = ("run", "--lock-clocks=1635", "--record", tmp_path / f"{limit}.db", "cat", level)
        result = with_few_descriptors(limit, *words, env=machine.env)
        wait_until(lambda: not machine.guardians())

        assert result.stdout or (result.returncode == 1 and "gpugauge: " in result.stderr), limit
        assert (machine.level(0), machine.journals()) == ("auto", []), limit
        outcomes.add(result.stdout)
    assert outcomes == {"", "perf_determinism\n"}


@pytest.mark.plain_build
def test_an_exporter_whose_clients_took_its_last_descriptors_serves_again(tmp_path):
    amd_tree.AmdMachine(os.environ["GPUGAUGE_ROOT"]).add_gpu()
    with exporter.Exporter(tmp_path) as server:
        server.scrape_all_ok()
        pid = server.process.pid
        limit = len(os.listdir(f"/proc/{pid}/fd")) + 4
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))
        with contextlib.ExitStack() as clients:
            for _ in range(12):
                clients.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            wait_until(lambda: len(os.listdir(f"/proc/{pid}/fd")) >= limit)

        assert server.scrape_all_ok("gpugauge_power_watts").value("gpugauge_power_watts") == 618


@pytest.mark.parametrize("disposition", ["--default-signal=PIPE", "--ignore-signal=PIPE"])
@pytest.mark.parametrize(
    "command",
    ["status", "metrics", "ps", "links", "health", "clocks", "watch", "watch --json", "report"],
)
def test_a_closed_pipe_ends_a_command_and_is_no_success(command, disposition):
    reader, writer = os.pipe()
    os.close(reader)
    source = recording.FORMAT_1 if command == "report" else "--simulate"
    result = subprocess.run(
        ["env", disposition, project.GPUGAUGE, *command.split(), source],
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
        timeout=60,
        check=False,
    )
    os.close(writer)

    assert result.returncode == -signal.SIGPIPE or (result.returncode == 1 and result.stderr)


def test_an_exporter_outlives_the_reader_of_its_log():
    command = [project.GPUGAUGE, "serve", "--simulate", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        address = re.search(r"http://(127\.0\.0\.1:\d+)/", server.stderr.readline())[1]
        server.stderr.close()
        server.send_signal(signal.SIGUSR1)  # Which it logs.

        def is_released():
            with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as client:
                client.request("GET", "/health")
                return b"released" in client.getresponse().read()

        try:
            wait_until(is_released)
        finally:
            server.terminate()

    assert server.returncode == 0


@pytest.fixture
def public_folder():
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o1777)
        yield Path(name)


def test_a_user_without_root_reads_all_that_is_open_and_is_told_of_the_rest(public_folder):
    root = public_folder / "root"
    gpu = amd_tree.AmdMachine(root).add_gpu()
    proc_tree.add_reader(root)
    proc_tree.log(root, "for root alone")
    for secret in (root / "dev/kmsg", gpu.folder / "mem_info_vram_used"):
        secret.chmod(0)
    (root / f"dev/dri/renderD{gpu.render_minor()}").chmod(0o666)
    options = {
        "executable": shutil.copy(project.GPUGAUGE, public_folder),
        "env": {"GPUGAUGE_ROOT": root, "TMPDIR": public_folder},
        "cwd": public_folder,
        **({"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}),
    }
    device = project.devices(**options)["gpu0"]
    report = json.loads(project.gpugauge("run", "--json", "--", "true", **options).stderr)

    assert device["metrics"]["power_watts"] == 618
    assert device["missing"]["memory_used_bytes"] == "permission"
    assert report["regions"][0]["devices"][0]["metrics"]["power_watts"]["mean"] == 618
    for command in ("ps", "links", "health", "clocks"):
        assert project.gpugauge_json(command, **options)["schema"] == 1
    project.gpugauge("watch", "--count=1", "--record", "watch.db", **options)
    assert set(recording.values(public_folder / "watch.db", "gpu0", "power_watts")) == {618}
    shutil.copy(project.BUILD / "bin/gpugauge-capture", public_folder)
    assert "Saved" in project.gpugauge("capture", "machine.tar", **options).stdout
