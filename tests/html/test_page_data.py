"""What a page carries, read without a browser."""

import itertools
import json
import re

import pytest

from support import smi_log
from support.project import gpugauge, gpugauge_json
from support.recording import FORMAT_1, edited, long_recording, query, record

BLOCK = r'<script type="application/json" id="(\w+)">(.*?)</script>'


class Page:
    def __init__(self, folder, *arguments):
        self.path = folder / "page.html"
        self.report = gpugauge_json("report", *arguments, "--html", self.path)
        blocks = re.findall(BLOCK, self.path.read_text(), re.DOTALL)
        self.blocks = {name: json.loads(text) for name, text in blocks}
        self.facts = self.blocks["facts"]

    def bins(self, device, metric):
        """Each is (begin, end, mean, low, high). The metric None gives the device's absences."""
        number = next(each["number"] for each in self.facts["devices"] if each["id"] == device)
        packed = next(
            bins
            for series, bins in zip(self.facts["series"], self.blocks["bins"], strict=True)
            if (series["device"], series.get("metric")) == (number, metric)
        )
        tick, reached, bins = self.facts["tick"], 0, []
        for gap, length, mean, *extremes in packed:
            begin, reached = reached + gap, reached + gap + length
            bins.append((begin * tick, reached * tick, mean, *(extremes or (mean, mean))))
        return bins

    def gaps(self, device, metric):
        pairs = itertools.pairwise(self.bins(device, metric))
        return [(earlier[1], later[0]) for earlier, later in pairs if later[0] > earlier[1]]


def power_log(folder, rows):
    """Of (seconds, watts)."""
    path = folder / "log.csv"
    table = [["timestamp", "index", "power.draw [W]"]]
    path.write_text(smi_log.text(table + [[smi_log.stamp(s), "0", str(w)] for s, w in rows]))
    return path


def test_the_page_has_the_figures_of_the_report(tmp_path):
    page = Page(tmp_path, FORMAT_1)
    whole, *marked = page.report["regions"]

    shown = page.blocks["report"]["regions"][0]
    assert (shown["verdict"], shown["reasons"]) == (whole["verdict"], whole["reasons"])
    assert shown["energy"] == pytest.approx(whole["energy"])
    assert marked
    assert sorted(r["name"] for r in page.facts["regions"]) == sorted(r["name"] for r in marked)


def test_a_short_recording_keeps_every_change_of_a_value(tmp_path):
    sql = "SELECT value FROM samples WHERE device = 'gpu0' AND metric = 'power_watts' ORDER BY time"
    changes = [value for (value,), _ in itertools.groupby(query(FORMAT_1, sql))]

    bins = Page(tmp_path, FORMAT_1).bins("gpu0", "power_watts")

    assert len(changes) > 3
    assert [mean for _, _, mean, _, _ in bins] == pytest.approx(changes, rel=1e-4)


def test_thinning_keeps_the_peaks_the_mean_and_a_short_gap(tmp_path):
    spikes = {123_457: 999, 200_001: 1}
    rows = [(i / 10, spikes.get(i, 200 + i % 2 * 100)) for i in range(300_000)]
    del rows[250_000:250_005]

    page = Page(tmp_path, power_log(tmp_path, rows))
    bins = page.bins("gpu0", "power_watts")

    assert len(bins) <= 80_000
    (peak,) = (each for each in bins if each[4] > 300)
    (trough,) = (each for each in bins if each[3] < 200)
    assert (peak[4], trough[3]) == (999, 1)
    assert peak[0] <= 12_345.7 < peak[1] <= peak[0] + page.facts["bin_seconds"]
    joules = sum((end - begin) * mean for begin, end, mean, _, _ in bins)
    assert joules == pytest.approx(250 * 30_000, rel=1e-4)
    assert page.gaps("gpu0", "power_watts") == [pytest.approx((24_999.9, 25_000.5), abs=1e-3)]


@pytest.mark.plain_build
def test_a_sensor_that_fails_at_every_other_reading_does_not_swell_the_page(tmp_path):
    rows = [(i / 10, "[N/A]" if i % 2 else 200) for i in range(200_000)]

    assert len(Page(tmp_path, power_log(tmp_path, rows)).bins("gpu0", "power_watts")) <= 80_000


def test_an_absent_value_is_a_gap_and_never_zero(tmp_path):
    rows = [(i / 10, "[N/A]" if 20 <= i < 22 else 200) for i in range(50)]

    page = Page(tmp_path, power_log(tmp_path, rows))

    assert page.bins("gpu0", "power_watts") == [
        pytest.approx((0, 2, 200, 200, 200)),
        pytest.approx((2.2, 4.9, 200, 200, 200)),
    ]


def test_a_slow_log_has_no_gaps(tmp_path):
    page = Page(tmp_path, power_log(tmp_path, [(60 * i, 200 + i) for i in range(9)]))

    assert len(page.bins("gpu0", "power_watts")) == 9
    assert page.gaps("gpu0", "power_watts") == []


@pytest.mark.parametrize(("pace", "pause"), [(0.1, 2), (10, 50)])
def test_a_silence_is_an_absence_whatever_the_pace(tmp_path, pace, pause):
    times = [tick * pace + (pause - pace) * (tick > 10) for tick in range(20)]
    page = Page(tmp_path, power_log(tmp_path, [(time, 100) for time in times]))
    ((begin, end, state, *_),) = page.bins("gpu0", None)

    assert (begin, end) == pytest.approx((10 * pace, 10 * pace + pause), abs=2e-3)
    assert page.facts["states"][state] == "silent"


def test_a_lost_gpu_has_one_absence_and_no_values(tmp_path):
    record(tmp_path / "r.db", "--count=40", scenario="lost=gpu1")

    page = Page(tmp_path, tmp_path / "r.db")

    ((_, _, state, _, _),) = page.bins("gpu1", None)
    assert page.facts["states"][state] == "lost"
    with pytest.raises(StopIteration):
        page.bins("gpu1", "power_watts")


def test_a_counter_of_bytes_is_a_rate_and_another_an_increase(tmp_path):
    page = Page(tmp_path, FORMAT_1)
    rise = "SELECT max(value) - min(value) FROM samples WHERE device = ? AND metric = ?"
    ((sent,),) = query(FORMAT_1, rise, "mlx5_0", "rdma_transmit_bytes")
    ((joules,),) = query(FORMAT_1, rise, "gpu2", "energy_joules")

    rates = page.bins("mlx5_0", "rdma_transmit_bytes")
    energy = page.bins("gpu2", "energy_joules")

    assert page.facts["metrics"]["rdma_transmit_bytes"]["unit"] == "bytes_per_second"
    assert sum((b[1] - b[0]) * b[2] for b in rates) == pytest.approx(sent, rel=1e-3)
    assert (energy[0][2], energy[-1][2]) == pytest.approx((0, joules), rel=1e-4)


def test_a_counter_goes_on_counting_through_a_gap(tmp_path):
    joules = long_recording(tmp_path / "whole.db", 1, 30)
    lost = ", ".join(f"c{cell} = 'lost'" for cell in range(16))
    script = f"UPDATE polls SET {lost} WHERE time_ns BETWEEN 1010e9 AND 1020e9"

    page = Page(tmp_path, edited(tmp_path / "r.db", script, original=tmp_path / "whole.db"))

    assert page.gaps("gpu0", "energy_joules") == [pytest.approx((10, 20.1))]
    assert page.bins("gpu0", "energy_joules")[-1][2] == pytest.approx(joules, rel=0.06)


def test_options_narrow_the_page(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(smi_log.text([smi_log.HEADER, *smi_log.rows()]))

    page = Page(tmp_path, log, "-d", "gpu1", "-m", "power_watts", "--from=2", "--to=4")

    assert list(page.facts["metrics"]) == ["power_watts"]
    assert (page.facts["begin"], page.facts["end"]) == (2, 4)
    assert page.bins("gpu1", "power_watts") == [pytest.approx((2.001, 3.901, *[200.5] * 3))]
    assert len(page.facts["devices"]) == 1


@pytest.mark.plain_build
def test_a_long_job_with_many_regions_makes_a_page_under_5_mb(tmp_path):
    long_recording(tmp_path / "long.db", 8, 900)
    regions = """
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3500)
        INSERT INTO spans (number, name, begin_ns, end_ns)
        SELECT i, 'step ' || i, 1000e9 + 25e7 * i, 1000e9 + 25e7 * i + 5e4 * i FROM n
    """

    page = Page(tmp_path, edited(tmp_path / "r.db", regions, original=tmp_path / "long.db"))

    assert page.path.stat().st_size < 5e6
    assert page.facts["region_count"] == 3500
    assert {each["name"] for each in page.facts["regions"]} >= {"step 3500", "step 501"}


def test_a_failed_report_leaves_no_page(tmp_path):
    gpugauge("report", FORMAT_1, "-d", "gpu9", "--html", tmp_path / "page.html", status=None)

    assert list(tmp_path.iterdir()) == []


def test_an_earlier_page_gives_way_only_to_a_whole_one(tmp_path):
    (page := tmp_path / "page.html").write_text("earlier")
    page.chmod(0o600)
    (link := tmp_path / "link").symlink_to(page)

    gpugauge("report", FORMAT_1, "-d", "gpu9", "--html", page, status=2)
    assert page.read_text() == "earlier"
    gpugauge("report", FORMAT_1, "--html", link)
    assert "<html" in page.read_text()
    assert page.stat().st_mode & 0o777 == 0o600
    assert set(tmp_path.iterdir()) == {page, link}


def test_a_recording_is_not_replaced_by_a_page(tmp_path):
    other = edited(tmp_path / "other.db")

    result = gpugauge("report", "--html", other, FORMAT_1, status=1)

    assert "holds readings" in result.stderr
    assert other.read_bytes() == FORMAT_1.read_bytes()


def test_a_page_that_cannot_be_written_is_a_failure(tmp_path):
    for path, cause in (("/dev/full", "No space left"), (tmp_path / "no/page", "No such file")):
        assert cause in gpugauge("report", FORMAT_1, "--html", path, status=1).stderr


def test_a_page_and_a_trace_cannot_share_a_file(tmp_path):
    both = ("--html", tmp_path / "out", "--perfetto", f"{tmp_path}/./out")

    assert "a file each" in gpugauge("report", FORMAT_1, *both, status=2).stderr
    assert list(tmp_path.iterdir()) == []
