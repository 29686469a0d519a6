"""Processes, links, health and clocks, and how results are shown."""

import gc
import os
from xml.etree import ElementTree

import pytest

import gpugauge
from support import clocks, package, project


def test_processes_tell_an_idle_gpu_from_one_that_cannot_say(simulate):
    simulate("gpus=2,lost=gpu1")
    context = gpugauge.Context(simulate=True, root="/")  # For the real /proc.

    found = gpugauge.processes(context=context)

    (own,) = (each for each in found if each.pid == os.getpid())
    assert (own.device.id, own.uid, own.user, own.command_line) == ("gpu0", os.getuid(), None, None)
    assert own.memory_bytes > 2**30
    assert found.missing == {"gpu1": "lost"}
    assert gpugauge.processes(0, users=True, arguments=True, context=context)[0].command_line


def test_links_and_topology(simulate):
    simulate("gpus=3,vendors=nvidia,lost=gpu2")

    links, places = gpugauge.links(), gpugauge.topology()

    assert [link.name for link in links if link.device.id == "gpu0"] == [*map(str, range(18))]
    assert (links[-1].device.id, links[-1].up) == ("mlx5_1", True)
    assert links[-1].speed_bytes_per_second == 50e9
    assert links.missing == {"gpu2": "lost"}
    assert (places[1].numa_node, places[1].nearest_nic.id) == (1, "mlx5_1")
    assert places[0].routes["gpu1"] == gpugauge.Route(
        pcie="system", link_type="nvlink", link_count=18, through_switch=True
    )


def test_health_names_the_fault_and_the_remedy(simulate):
    simulate("gpus=2,nics=0,xid=gpu1,xid_code=79")

    health = gpugauge.health()

    assert (health.severity, health.devices) == ("fault", {"gpu0": "ok", "gpu1": "fault"})
    assert (health.findings[0].xid, health.findings[0].device.id) == (79, "gpu1")
    assert "reboot" in health.findings[0].remedy


def test_a_lock_holds_for_its_block():
    with gpugauge.lock_clocks(1410, "gpu0") as lock:
        lock.check()
        assert [(gpu.device.id, gpu.hertz) for gpu in lock.gpus] == [("gpu0", 1410e6)]
        assert gpugauge.clocks(0)[0].locked_hertz == 1410e6
        with pytest.raises(gpugauge.BusyError):
            gpugauge.lock_clocks(devices=0)

    assert gpugauge.clocks(0)[0].mode == "unlocked"
    assert gpugauge.unlock_clocks(0) == "nothing"
    with pytest.raises(gpugauge.ArgumentError, match="MHz"):
        gpugauge.lock_clocks(0)


@pytest.mark.parametrize("scenario", ["gpus=2", "gpus=1,partitions=2"])
def test_a_lock_that_needs_a_name_says_how_to_give_it(simulate, scenario):
    simulate(scenario)

    with pytest.raises(gpugauge.ArgumentError, match="device.*'gpu0'") as refusal:
        gpugauge.lock_clocks(1410)
    assert "-d " not in str(refusal.value)


def test_a_lock_that_nobody_refers_to_still_holds():
    gpugauge.lock_clocks(1410, "gpu0")
    gc.collect()

    assert gpugauge.clocks(0)[0].mode == "locked"


@pytest.mark.parametrize("ending", ["", "os._exit(0)"])
def test_the_guardian_undoes_a_lock_however_the_program_ends(tmp_path, hardware, ending):
    machine = clocks.NvidiaMachine(tmp_path, gpus=1)
    hardware(machine.env)
    program = f"""
        lock = gpugauge.lock_clocks(1410)
        if os.fork() == 0:
            with lock:
                sys.exit()
        os.wait()
        lock.check()
        assert gpugauge.clocks()[0].holder.pid == os.getpid()
        {ending}
    """

    package.run_python(program)

    clocks.wait_until(lambda: not machine.guardians())
    assert machine.changes() == ["gpu0 lock 1410 1410", "gpu0 reset"]


def test_every_result_shows_as_a_labelled_table(simulate):
    simulate("hot=gpu0")
    with gpugauge.measure() as run:
        pass
    calls = "devices read processes links topology health clocks summary"

    for shown in (run, *(getattr(gpugauge, name)() for name in calls.split())):
        page = ElementTree.fromstring(shown._repr_html_())
        assert page[0].text == str(shown).splitlines()[0]
        assert page[0].text.startswith("Simulated")
        assert page.findall("table/tr/td")


def test_a_table_has_its_columns_even_with_no_rows(simulate):
    pytest.importorskip("pandas")

    def frames(scenario, *calls):
        gpugauge.close()
        simulate(scenario)
        return {name: getattr(gpugauge, name)().to_pandas() for name in calls}

    full = frames("xid=gpu0", "devices", "topology", "processes", "links", "health")
    empty = frames("gpus=0,nics=0", "devices", "topology")
    empty |= frames("gpus=1,nics=0,lost=gpu0", "processes", "links")
    empty |= frames("gpus=1", "health")

    for name, frame in full.items():
        assert (frame.empty, empty[name].empty) == (False, True)
        assert list(empty[name].columns) == list(frame.columns)
    assert list(empty["topology"].columns) == ["device", "numa_node", "nearest_nic"]


def test_a_result_has_its_columns_even_with_no_readings(simulate):
    pytest.importorskip("pandas")
    simulate("gpus=1,asleep=gpu0")
    with gpugauge.measure() as run:
        pass

    assert run.result.to_pandas()[["joules", "power_watts"]].isna().all(axis=None)


def test_a_metric_goes_by_any_name_that_read_takes():
    found = gpugauge.metric(155)

    assert found == gpugauge.metric("155") == gpugauge.metric(found)
    assert gpugauge.read(0, 155).reading(0, 155).metric == found.name


def test_text_stays_text_in_a_notebook_and_a_terminal():
    with gpugauge.measure("<b>&\x1b[2J\n\udcff") as run:
        pass

    assert "<b>&?[2J?\ufffd" in ElementTree.fromstring(run._repr_html_())[1].text
    assert "\x1b" not in str(run)


@pytest.mark.parametrize(
    ("joules", "text"),
    [
        (412.4, "412"),
        (99.96, "100"),
        (12345.6, "12346"),
        (1.2345, "1.23"),
        (0.00123, "0.00123"),
    ],
)
def test_energy_reads_well_at_any_size(joules, text):
    members = dict.fromkeys(("joules", "low_joules", "high_joules"), joules)

    assert str(gpugauge.Energy(**members, partial=True)) == f"{text} J ({text} to {text}, partial)"


def test_the_version_is_that_of_the_command():
    assert project.gpugauge("--version").stdout.split() == ["gpugauge", gpugauge.__version__]
