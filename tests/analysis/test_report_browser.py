"""The page in Chromium, with no network."""

import random
from xml.etree import ElementTree

import pytest

from isaaclab_bench import BenchmarkOutputConfig, BenchmarkTrainingRequest, run_benchmark, write_report
from tests.support import browser
from tests.support.bundles import BUNDLE_FILES
from tests.support.runs import around, runs

chromium, open_page = browser.chromium, browser.open_page
pytestmark = pytest.mark.slow

NAMES = ["<script>document.title=1</script>", "=1+1", '"></text></svg><img src=x>', "{{ 7*7 }}", "A" * 200]
SPILLS = """() => [...document.querySelectorAll("svg text")].filter(text => {
  const inner = text.getBoundingClientRect(), outer = text.closest("figure").getBoundingClientRect();
  return inner.left < outer.left || inner.right > outer.right;
}).map(text => text.textContent)"""
DRAWN = """() => [...document.querySelectorAll("svg")].map(svg =>
  [...svg.querySelectorAll(".line-main, .line-accent")].some(path => path.getTotalLength() > 0))"""


@pytest.fixture(scope="module")
def full_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    output = BenchmarkOutputConfig(folder / "runs")
    training = BenchmarkTrainingRequest(
        backend="rsl_rl", task="Bench-Cartpole-v0", num_envs=16, max_iterations=3, output=output
    )
    bundles = [run_benchmark(training).bundle, *BUNDLE_FILES, *runs(around(1000) * 2 + around(800) * 2)]
    bundles += runs(around(1500), {"/run/num_envs": 128}) + runs([1], {"/run/status": "crashed"})
    return write_report(bundles, folder / "report.html", baseline=runs(around(2000), {"/run/num_envs": 128}))


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 360)])
def test_every_section_is_drawn_and_fits(open_page, full_report, scheme, width):
    tab = open_page(full_report.path, color_scheme=scheme, viewport=(width, 800))
    assert len(full_report.sections) == tab.page.locator("section").count() == 10
    for name in set(full_report.sections) - {"failures", "setup"}:
        assert tab.page.locator(f"#{name} svg").first.is_visible()
    assert "Training time (s)" in tab.page.locator("#learning").text_content()
    assert all(tab.page.evaluate(DRAWN))
    assert tab.page.evaluate(SPILLS) == []
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    assert (tab.errors, tab.requests) == ([], [])


def test_a_dark_page_prints_and_saves_in_light_colours(open_page, full_report):
    page = open_page(full_report.path, color_scheme="dark").page
    ink = "getComputedStyle(document.querySelector('text.fill-ink')).fill"
    assert page.evaluate(ink) == "rgb(230, 234, 239)"
    with page.expect_download() as download:
        page.locator("#scaling button").click()
    svg = ElementTree.parse(download.value.path()).getroot()
    labels = {text.text: text.get("fill") for text in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert labels["Throughput (frames/s)"] == "#1b1f24"
    page.emulate_media(media="print")
    assert page.evaluate(ink) == "rgb(27, 31, 36)"


def test_text_from_users_stays_text(open_page, tmp_path):
    failure = {"/run/status": "crashed", "/evidence/failure": {"cause": "exception", "message": NAMES[2]}}
    sides = [
        [bundle for name in NAMES for bundle in runs(around(1000, 6), {"/run/task": name, "/versions/torch": name})]
        for _ in range(2)
    ]
    path = write_report(sides[1] + runs([1], failure), tmp_path / "r.html", baseline=sides[0], title=NAMES[0]).path
    tab = open_page(path, viewport=(360, 800))
    assert tab.page.title() == tab.page.locator("h1").text_content() == NAMES[0]
    for section in ("comparison", "throughput", "history", "setup"):
        text = tab.page.locator(f"#{section}").text_content()
        assert [name for name in NAMES if name not in text] == []
    assert (tab.page.locator("script").count(), tab.page.locator("img").count()) == (1, 0)
    assert tab.page.evaluate(SPILLS) == []
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (tab.errors, tab.requests) == ([], [])


@pytest.mark.parametrize("workloads", [1, 125, 1000])
def test_a_thousand_bundles_make_a_small_page(open_page, tmp_path, workloads):
    noise = random.Random(0)
    bundles = [
        bundle
        for index in range(workloads)
        for bundle in runs([noise.gauss(1000, 20) for _ in range(1000 // workloads)], {"/run/task": f"Task-{index}"})
    ]
    result = write_report(bundles, tmp_path / "r.html")
    tab = open_page(result.path)
    assert (result.runs, result.workloads) == (1000, workloads)
    assert result.path.stat().st_size < 1_500_000
    assert tab.page.locator("*").count() < 12_000
    said = "The last 8 of 1,000 runs" if workloads == 1 else f"Left out: {workloads - 24:,} of {workloads:,} charts."
    assert said in tab.page.locator("#step-time").text_content()
    assert tab.errors == []
