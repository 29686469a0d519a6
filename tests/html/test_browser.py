"""The page in headless Chromium, with a mouse."""

import re

import pytest

from support import smi_log
from support.browser import CHROMIUM, Browser
from support.project import gpugauge_json
from support.recording import FORMAT_1, edited, long_recording

pytestmark = [
    pytest.mark.plain_build,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed"),
]

POWER = "#charts .plot"
WINDOWS = "[lanesGraph, ...[...charts.values()].map((c) => c.graph)].map((g) => g.xAxisRange())"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a report, and returns its JSON. No page may complain or fetch."""
    page = tmp_path / "page.html"

    def show(*arguments, **options):
        report = gpugauge_json("report", *arguments, "--html", page)
        browser.open(page, **options)
        return report

    yield show
    assert browser.problems == []
    assert [url for url in browser.requests if not url.startswith("data:")] == [page.as_uri()]


@pytest.fixture
def job(tmp_path):
    """100 s of two GPUs, with a region from 20 s to 40 s and no readings from 60 s to 70 s."""
    long_recording(tmp_path / "plain.db", 2, 100)
    script = """
        INSERT INTO spans (number, name, begin_ns, end_ns) VALUES (1, 'epoch', 1020e9, 1040e9);
        DELETE FROM polls WHERE time_ns BETWEEN 1060e9 AND 1070e9;
    """
    return edited(tmp_path / "job.db", script, original=tmp_path / "plain.db")


def point(browser, seconds, selector=POWER, down=40):
    place = browser.place(selector)
    x = browser.evaluate(f"charts.get('power_watts').graph.toDomXCoord({seconds})")
    return place["x"] + x, place["y"] + down


def window(browser):
    """The span of time in sight, which has to be the same on every chart."""
    first, *others = browser.evaluate(WINDOWS)
    assert others
    assert all(other == first for other in others)
    return pytest.approx(tuple(first), abs=0.3)


def tooltip(browser, *place):
    browser.hover(*place)
    return browser.text("#tooltip")


def has_ink(browser, seconds, height=120):
    """Whether the power chart has a line there, within its top `height` pixels.

    Its grid and marks are grey or faint.
    """
    return browser.evaluate(f"""{{
        const {{ graph }} = charts.get('power_watts');
        const copy = new OffscreenCanvas(6, {height}).getContext('2d');
        copy.drawImage(graph.hidden_, 3 - Math.round(graph.toDomXCoord({seconds})), 0);
        const {{ data }} = copy.getImageData(0, 0, 6, {height});
        data.some((_, i) => i % 4 == 0 && data[i + 3] > 50 && Math.abs(data[i] - data[i + 2]) > 90)
    }}""")


def test_the_verdict_and_the_energy_come_first(browser, show):
    run = show(FORMAT_1)["regions"][0]
    verdict = run["verdict"]
    energy, low, high = (f"{run['energy'][f'{end}joules']:.0f} J" for end in ("", "low_", "high_"))

    above_charts = browser.text("body").split("Whole run")[0]

    assert above_charts.startswith("Simulated devices")
    assert re.search(
        rf"Verdict\s+{verdict}\s.*\s{energy}\s+{low} to {high}", above_charts, re.DOTALL
    )
    assert "Permission is hereby granted" in browser.evaluate("document.body.textContent")


def test_a_drag_zooms_every_chart_and_a_double_click_shows_it_all(browser, show, job):
    show(job)
    assert window(browser) == (0, 100)

    (left, y), (right, _) = point(browser, 10), point(browser, 30)
    browser.drag(left, right, y)
    assert window(browser) == (10, 30)

    browser.drag(point(browser, 25)[0], point(browser, 15)[0], y, shift=True)
    assert window(browser) == (20, 40)

    browser.click(left, y, times=2)
    assert window(browser) == (0, 100)


def test_the_buttons_zoom_and_stop_at_the_whole_run(browser, show, job):
    show(job)

    browser.press("#zoom-in")
    assert window(browser) == (25, 75)
    browser.press("#zoom-out")
    browser.press("#zoom-out")
    assert window(browser) == (0, 100)


def test_a_region_tells_of_itself_and_a_click_zooms_to_it(browser, show, job):
    show(job)
    region = point(browser, 30, "#lanes", down=8)

    assert re.match(r"epoch \w+\n20.0 s, [\d.]+ kJ", tooltip(browser, *region))
    browser.click(*region)
    assert window(browser) == (19, 41)


def test_throttling_and_silence_are_on_the_lane_of_their_gpu(browser, show, job):
    show(job)

    assert tooltip(browser, *point(browser, 30, "#lanes", down=44)) == "gpu1 throttled: power"
    assert tooltip(browser, *point(browser, 65, "#lanes", down=26)) == "gpu0 silent"
    assert browser.text("#key") == "at its power or current limit\nno readings"


def test_a_gap_is_drawn_as_a_gap(browser, show, job):
    show(job)

    assert [has_ink(browser, seconds) for seconds in (55, 65, 75)] == [True, False, True]
    assert "gpu0 no reading" in tooltip(browser, *point(browser, 65))
    assert re.search(r"gpu0 \d+ W", tooltip(browser, *point(browser, 75)))


def test_a_peak_of_one_sample_in_an_hour_is_drawn(browser, show, tmp_path):
    rows = [[smi_log.stamp(i / 10), "900" if i == 12_345 else "200"] for i in range(36_000)]
    (tmp_path / "log.csv").write_text(smi_log.text([["timestamp", "power.draw [W]"], *rows]))
    show(tmp_path / "log.csv")

    assert browser.evaluate("charts.get('power_watts').graph.yAxisRange()[1]") >= 900
    assert [has_ink(browser, seconds, height=30) for seconds in (1234.5, 2000)] == [True, False]
    assert "Simulated" not in browser.text("body")


def test_devices_can_be_hidden_and_more_metrics_shown(browser, show, job):
    show(job)

    browser.press("#legend button")
    assert "gpu0" not in tooltip(browser, *point(browser, 50))
    assert "gpu1" in browser.text("#tooltip")
    browser.press("#legend button:last-child")
    while browser.evaluate("byId('more').children.length"):
        browser.press("#more button")
    browser.press("#legend button")
    assert "energy_joules" in browser.text("#charts")
    assert re.search(r"gpu0 \d+ W", tooltip(browser, *point(browser, 50)))


def test_it_is_light_or_dark_as_the_system_is_and_can_be_switched(browser, show):
    def is_dark():
        color = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", color)[0]) < 128

    show(FORMAT_1, scheme="light")
    assert not is_dark()
    show(FORMAT_1, scheme="dark")
    assert is_dark()
    browser.press("#theme")
    assert not is_dark()


def test_it_fits_a_phone(browser, show):
    show(FORMAT_1, size=(390, 800))

    assert browser.evaluate("document.documentElement.scrollWidth") <= 390


def test_one_sample_makes_a_page(browser, show, tmp_path):
    (tmp_path / "log.csv").write_text(smi_log.text([smi_log.HEADER, *smi_log.rows(0, gpus=1)]))
    show(tmp_path / "log.csv")

    assert "inconclusive" in browser.text("#figures")


def test_the_devices_of_several_hosts_are_told_apart(browser, show, tmp_path):
    script = "UPDATE recording SET host = '{0}'; UPDATE devices SET uuid = '{0}' || number"
    show(*(edited(tmp_path / f"{host}.db", script.format(host)) for host in ("n1", "n2")))

    assert {"n1:gpu0", "n2:gpu0"} <= set(browser.text("#legend").split())


@pytest.mark.parametrize(
    "name", ["</script><img src=x onerror=alert(1)>", "<!--<script>", "<b>&amp;\"'\\", "__proto__"]
)
def test_names_stay_text(browser, show, job, tmp_path, name):
    text = "'" + name.replace("'", "''") + "'"
    script = f"""
        UPDATE spans SET name = {text};
        UPDATE recording SET host = {text}, job = {text};
        UPDATE devices SET name = {text};
        UPDATE devices SET id = {text} WHERE id = 'gpu1';
        INSERT INTO spans (number, name, begin_ns, end_ns) VALUES (0, {text}, 1000e9, 1100e9);
        INSERT INTO reasons VALUES (0, 'odd', 'note', {text}, {text}, NULL);
    """
    show(edited(tmp_path / "odd.db", script, original=job))

    assert browser.text("h1") == name
    for part in ("#origin", "#reasons", "#legend", "#tables"):
        assert name in browser.text(part)
    assert name[-11:] in browser.text("#lanes")
    assert name in tooltip(browser, *point(browser, 30, "#lanes", down=8))
    assert name in tooltip(browser, *point(browser, 30))
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 5]


def test_a_name_that_is_not_utf8_is_shown_as_far_as_it_can_be(browser, show, tmp_path):
    show(edited(tmp_path / "r.db", "UPDATE spans SET name = CAST(x'61ff62c3a9' AS TEXT)"))

    assert browser.text("h1") == "a\ufffdbé"
