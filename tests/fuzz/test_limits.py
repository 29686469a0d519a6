"""What docs/limits.md promises: beyond a limit comes a clear refusal, for little memory or CPU."""

import resource
import shutil
import tarfile

import pytest

from support import amd_tree, nvml, proc_tree, project, smi_log
from support.exporter import Exporter
from support.exporter_kubelet import Kubelet
from support.recording import edited
from support.run import run_script

pytestmark = pytest.mark.plain_build  # A sanitizer's own memory is beyond any cap.

MIB = 2**20
MEMORY = 200 * MIB
CPU_SECONDS = 5


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def refusal(*arguments, **options):
    return project.gpugauge(*arguments, status=1, preexec_fn=cap, **options).stderr


def grow(path, size=1024 * MIB):
    """With a hole, which takes no room."""
    with path.open("ab") as file:
        file.truncate(size)
    return path


NIC = "n, 'nic' || n, 'nic'" + ", NULL" * 13 + ", 1"


def add_rows(table, total, values):
    """SQL that brings a table to so many rows. In `values`, n numbers them from the next on."""
    return (
        f"WITH RECURSIVE more(n) AS (SELECT count(*) FROM {table} UNION ALL "
        f"SELECT n + 1 FROM more WHERE n + 1 < {total}) "
        f"INSERT INTO {table} SELECT {values} FROM more"
    )


@pytest.mark.parametrize(
    ("table", "most", "values"),
    [
        ("devices", 4096, NIC),
        ("attributes", 250_000, "4, 'key', NULL"),
        ("series", 250_000, "n + 1000, 0, 'of_a_later_release', NULL, '', '', NULL, NULL"),
        ("layouts", 500_000, "0, n, 1, 0, NULL"),
        ("drops", 1_000_000, "0, 0, 1"),
        ("spans", 50_000, "n, 'a', 0, 0, NULL, NULL"),
        ("reasons", 50_000, "0, 'a', 'note', NULL, NULL, NULL"),
    ],
)
def test_a_recording_with_too_many_rows(tmp_path, table, most, values):
    path = edited(tmp_path / "a.db", add_rows(table, most + 1, values))

    for command in ("report", "--replay"):
        assert f"too large: table '{table}' has over {most} rows" in refusal(command, path)


def test_a_recording_with_the_most_devices_is_read(tmp_path):
    path = edited(tmp_path / "a.db", add_rows("devices", 4096, NIC))

    assert len(project.gpugauge_json("report", path)["regions"][0]["devices"]) == 4096


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("UPDATE spans SET name = hex(zeroblob(32769))", "a text of over 65536 bytes"),
        ("UPDATE devices SET name = hex(zeroblob(32769))", "a text of over 65536 bytes"),
        (
            "ALTER TABLE reasons DROP text; ALTER TABLE reasons ADD text AS (hex(zeroblob(4e8)))",
            "is damaged: bad kind of column",
        ),
        ("UPDATE polls SET time_ns = time_ns + 4e17 WHERE number > 600", "span over 10 years"),
        ("UPDATE spans SET end_ns = end_ns + 366 * 86400e9", "is damaged: bad region"),
    ],
)
def test_a_recording_with_too_much_in_a_cell(tmp_path, script, message):
    assert message in refusal("report", edited(tmp_path / "a.db", script))


def test_recordings_that_are_too_far_apart(tmp_path):
    earlier = edited(tmp_path / "a.db", "UPDATE recording SET unix_offset_ns = 0")

    assert "span over 10 years" in refusal("report", earlier, edited(tmp_path / "b.db"))


def log_of(*rows, header="timestamp, index, power.draw [W]"):
    return "".join(f"{line}\n" for line in (header, *rows))


def rows_of(year):
    return (f"{smi_log.stamp(n, smi_log.START.replace(year=year))}, 0, 50 W" for n in range(20))


ROW = f"{smi_log.stamp(0)}, 0, 50 W"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: log_of(ROW, "x" * MIB), "a line is longer than 262144 bytes"),
        (lambda: "a title\n" * 200 + log_of(ROW), "in the first 200 lines"),
        (lambda: "x" * MIB, "no header: a line is longer than 262144 bytes"),
        (lambda: log_of(*(ROW.replace(" 0,", f" {n},") for n in range(4097))), "than 4096 GPUs"),
        (lambda: log_of(*rows_of(2026), *rows_of(2076)), "span over 10 years"),
        (
            lambda: log_of(ROW + ", 1" * 510, header="timestamp, index, power.draw" + ", x" * 510),
            "more cells than the header's 512",
        ),
    ],
)
def test_a_log_beyond_a_limit(tmp_path, make, message):
    (path := tmp_path / "log.csv").write_text(make())

    assert message in refusal("report", path)


@pytest.mark.parametrize(
    ("path", "message"), [("/dev/zero", "over 64 MiB of NULs"), ("/dev/urandom", "header")]
)
def test_a_stream_that_never_ends_and_is_no_log(path, message):
    assert message in refusal("report", path)


def test_a_rotated_log_is_read_behind_a_hole_of_any_length(tmp_path):
    (path := tmp_path / "log.csv").write_text(log_of())
    with grow(path, 80 * MIB).open("a") as log:
        log.writelines(f"{row}\n" for row in rows_of(2026))

    assert project.gpugauge_json("report", path)["regions"][0]["seconds"] == 19


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (grow, "File too large"),
        (
            lambda path: path.write_text("DCGM_FI_DEV_SM_CLOCK, gauge" + ",a" * 500_000),
            "4096 bytes",
        ),
        (
            lambda path: path.write_text("".join(f"DCGM_FI_PROF_NV{n}\n" for n in range(45_000))),
            "line 4097: there are more than 4096 fields",
        ),
    ],
)
def test_a_counters_file_beyond_a_limit(tmp_path, make, message):
    make(path := tmp_path / "counters.csv")

    assert message in refusal("serve", "--simulate", "--listen=127.0.0.1:0", "--dcgm", "-f", path)


@pytest.mark.parametrize("large", ["--token-file", "--tls-cert", "--tls-key"])
def test_a_secret_that_is_too_large(tmp_path, large):
    files = {option: tmp_path / option for option in ("--token-file", "--tls-cert", "--tls-key")}
    for path in files.values():
        path.write_text("secret")
    options = (f"{option}={path}" for option, path in files.items())
    grow(files[large], MIB + 1)

    assert f"{large}: File too large" in refusal(
        "serve", "--simulate", "--listen=127.0.0.1:0", *options
    )


def check_goes_on_serving(exporter, message):
    exporter.wait_for_log(message)
    exporter.scrape()
    assert exporter.kibibytes("VmHWM") * 1024 < MEMORY


@pytest.mark.parametrize(
    ("empty_pods", "message"),
    [(9 * MIB, "its answer is over 16 MiB"), (4 * MIB, "would take over 64 MiB")],
)
def test_a_kubelet_that_says_too_much(tmp_path, empty_pods, message):
    with Kubelet() as kubelet:
        kubelet.trouble = b"\n\0" * empty_pods
        with Exporter(tmp_path, "--simulate", *kubelet.options) as exporter:
            check_goes_on_serving(exporter, message)


def test_a_job_file_that_is_too_large(tmp_path):
    (jobs := tmp_path / "jobs").mkdir()
    grow(jobs / "0")

    with Exporter(tmp_path, "--simulate", "--hpc-job-mapping-dir", jobs) as exporter:
        check_goes_on_serving(exporter, "the job file 0: File too large")


def test_a_gpu_that_reports_too_many_different_xids(tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100()])
    with Exporter(tmp_path, env=node.env) as exporter:
        exporter.scrape(lambda page: page.select("gpugauge_xid_last_code"))
        node.say(*(f"gpu0 xid = {code}" for code in [*range(1, 131), 1]))
        page = exporter.scrape(lambda page: page.value("gpugauge_xid_events_total", xid="1") == 2)

    assert set(page.by("xid", "gpugauge_xid_events_total")) == set(map(str, range(1, 129)))


def test_lines_that_are_too_long_for_marks_cost_no_other_mark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = f"""
        truncate --size 300M "$GPUGAUGE_MARKS"
        printf '\\n1 1 begin %01001d\\n1 1 begin a%%00b\\n' 0 >> "$GPUGAUGE_MARKS"
        {project.GPUGAUGE} mark begin kept && {project.GPUGAUGE} mark end kept
    """
    regions, errors = run_script(script, preexec_fn=cap)

    assert [region["name"] for region in regions] == ["sh", "kept"]
    assert "passed over 3 of the lines" in errors


def test_a_library_that_claims_too_many_gpus(tmp_path):
    node = nvml.Node(tmp_path, [nvml.h100()])
    node.say("system nvmlDeviceGetCount_v2 = 4000000000")

    assert "claims to have 4000000000 GPUs" in refusal("status", env=node.env)


def test_a_library_that_claims_too_many_processes(tmp_path):
    call = "nvmlDeviceGetComputeRunningProcesses_v3"
    gpus = [
        nvml.h100(index) | {call: nvml.processes(*((4_000_000 + n, 1) for n in range(count)))}
        for index, count in enumerate([65_537, 1])
    ]
    listed = project.gpugauge_json("ps", env=nvml.Node(tmp_path, gpus).env, preexec_fn=cap)

    assert [each["device"] for each in listed["processes"]] == ["gpu1"]


def test_an_amd_gpu_with_too_many_partitions(tmp_path):
    machine = amd_tree.AmdMachine(tmp_path)
    machine.add_gpu(amd_tree.MI300X.but(xcds=10)).partitions = 10
    machine.gpus[0].write({"current_compute_partition": "CPX"})
    machine.write_topology()
    nodes = machine.kfd / "topology/nodes"
    for number in (9, 10):  # An address has no room for a ninth function.
        shutil.copy(nodes / "8/properties", nodes / str(number))

    assert list(project.devices("--root", tmp_path)) == ["gpu0", *(f"gpu0.{n}" for n in range(8))]


def test_an_attribute_that_is_too_long(tmp_path):
    path = edited(tmp_path / "a.db", "UPDATE attributes SET value = hex(zeroblob(5000))")
    attributes = project.devices("--all", "--replay", path)["gpu0"]["attributes"]

    assert attributes["serial"] == "0" * 8191


def test_a_command_line_that_is_too_long(tmp_path):
    machine = amd_tree.AmdMachine(tmp_path)
    machine.add_process(42, {machine.add_gpu(): MIB})
    proc_tree.add_reader(tmp_path)
    grow(proc_tree.add_process(tmp_path, 42, "a", arguments=["b" * 5000]) / "cmdline")
    listed = project.gpugauge_json("ps", "--arguments", "--root", tmp_path, preexec_fn=cap)

    assert [each["command_line"] for each in listed["processes"]] == ["a " + "b" * 4093]


def test_a_file_that_is_too_large_for_a_capture(tmp_path):
    gpu = amd_tree.AmdMachine(root := tmp_path / "root").add_gpu(amd_tree.RX6900XT)
    grow(gpu.folder / "pp_dpm_sclk", MIB + 1)
    project.gpugauge("capture", "--root", root, tmp_path / "a.tar", preexec_fn=cap)
    with tarfile.open(tmp_path / "a.tar") as archive:
        sizes = {member.name.rpartition("/")[2]: member.size for member in archive}

    assert sizes["pp_dpm_sclk"] == 0 < sizes["pp_dpm_mclk"]


def test_no_file_of_a_machine_is_read_whole(tmp_path):
    gpu = amd_tree.AmdMachine(root := tmp_path / "root").add_gpu(amd_tree.RX6900XT)
    for path in root.rglob("*"):
        if path.is_file() and not path.is_symlink():
            grow(path)
    devices = project.devices("--all", "--root", root, preexec_fn=cap)
    shutil.rmtree(root)

    assert devices["gpu0"]["pci"] == gpu.address
    assert devices["gpu0"]["metrics"]["power_watts"] == 212
