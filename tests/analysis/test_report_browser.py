"""The page in real browsers, with no network, at the widths of a desktop, a tablet and a phone."""

import io
import random
import re
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

from isaaclab_bench import write_report
from tests.support import browser, reports
from tests.support.browser import firefox_screenshot
from tests.support.bundles import BUNDLE_FILES
from tests.support.reports import CRASH, FIRST_NIGHT, commit_of
from tests.support.runs import around, checkout, nights, run_at, runs, saved
from tests.support.trainings import trained

chromium, open_page = browser.chromium, browser.open_page
pytestmark = pytest.mark.slow

SCREENS = {"desktop": (1440, 900), "tablet": (768, 1024), "phone": (375, 667)}
NAMES = [
    "</script><script>document.title=1</script>",
    "=1+1",
    "'\"></text></svg><img src=x>",
    "{{ 7*7 }} &amp; \\u003c `ab`",
    "W" * 200,
]
SPILLS = """() => [...document.querySelectorAll("svg > text")].filter(text => {
  const inner = text.getBoundingClientRect(), outer = text.closest(".part").getBoundingClientRect();
  return inner.left < outer.left || inner.right > outer.right;
}).map(text => text.textContent)"""
OVERLAPS = """() => [...document.querySelectorAll("figure svg")].flatMap(svg => {
  const boxes = [...svg.querySelectorAll(":scope > text")].map(it => [it.textContent, it.getBoundingClientRect()]);
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
  return boxes.filter(([, a], at) => boxes.slice(at + 1).some(([, b]) => overlap(a, b))).map(([name]) => name);
})"""
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
PLACE_OF = """(svg, index) => {
  svg.scrollIntoView({block: "center"});
  const [x, y] = JSON.parse(svg.dataset.readouts)[0][index];
  const point = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM());
  return [point.x, point.y];
}"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    old, new = reports.pull_request()
    crashed = saved(folder / "crashed", [run_at(FIRST_NIGHT, 1, {"/run/task": "Falls", **CRASH})])
    others = [*BUNDLE_FILES, *runs(around(1000)), *runs(around(1500), {"/run/num_envs": 128}), crashed]
    return {
        "pull request": write_report(new, folder / "pr.html", baseline=old).path,
        "nightly": write_report(reports.nightly(), folder / "nightly.html").path,
        "training": write_report(reports.two_libraries(), folder / "training.html").path,
        "others": write_report(others, folder / "others.html").path,
    }


@pytest.fixture(params=SCREENS)
def opened(request, open_page, files):
    """`opened(name)` gives that page on each kind of screen. It must raise no error, and ask for no address."""
    tabs = []

    def open_file(name, **options):
        tabs.append(open_page(files.get(name, name), viewport=SCREENS[request.param], **options))
        return tabs[-1].page

    yield open_file
    assert [(tab.errors, tab.requests) for tab in tabs] == [([], [])] * len(tabs)


def is_on_the_screen(locator):
    box, screen = locator.bounding_box(), locator.page.viewport_size
    return (
        min(box["x"], box["y"]) >= 0
        and box["x"] + box["width"] <= screen["width"]
        and box["y"] + box["height"] <= screen["height"]
    )


def workload(page, task):
    return page.locator("tbody[data-entry]", has=page.locator("summary", has_text=task))


def chart(within, title):
    return within.locator("figure").filter(
        has=getattr(within, "page", within).get_by_role("heading", name=title, exact=True)
    )


def tasks_shown(page):
    return [each.split()[0] for each in page.locator("tbody[data-entry]:visible summary").all_inner_texts()]


def test_a_pull_request_opens_with_its_verdict_its_regressions_and_the_next_step(opened):
    page = opened("pull request")
    cube, humanoid = (
        "Isaac-Lift-Cube (runtime, 64 envs) is 25.2% slower",
        "Isaac-Humanoid (runtime, 64 envs) is 10.0% slower",
    )
    for text in (
        "FAIL",
        "2 of 8 workloads regressed.",
        "What to do: Find the commit",
        "isaaclab-bench bisect --good",
        cube,
        humanoid,
    ):
        assert is_on_the_screen(page.locator("#answer").get_by_text(text)), text
    page.locator("#answer").get_by_text(cube).click()
    assert is_on_the_screen(workload(page, "Lift-Cube").get_by_text("Against the baseline: regression"))
    for note, task in (("warp: 1.5 -> 1.6", "Isaac-Ant"), ("the baseline lacks this workload", None)):
        owners = page.locator("tbody[data-entry]", has_text=note).locator("summary").all_text_contents()
        assert (page.get_by_text(note).count(), [each.split()[0] for each in owners]) == (1, [task] if task else [])


def test_a_nightly_opens_with_what_slowed_when_and_by_how_much(opened):
    page = opened("nightly")
    assert page.locator(".banner").inner_text().split("\n")[0] == "SLOWER"
    findings = page.locator(".findings li")
    told = [re.search(r"(Isaac\S+) .* got (.*) on (\S+),", each).groups() for each in findings.all_inner_texts()]
    assert told == [
        ("Isaac-Lift-Cube", "20.0% slower", "2026-03-21"),
        ("Isaac-Humanoid", "12.0% slower", "2026-04-10"),
        ("Isaac-Reach", "15.1% faster", "2026-03-31"),
    ]
    assert all(map(is_on_the_screen, findings.all()))
    assert page.locator(".workloads").bounding_box()["y"] < 1.25 * page.viewport_size["height"]
    loss, gain = (chart(workload(page, task), "History") for task in ("Humanoid", "Reach"))
    page.evaluate(OPEN_ALL)
    markers = [each.locator("svg > path[stroke-dasharray]").first for each in (loss, gain)]
    assert all(len({each.get_attribute(name) for each in markers}) == 2 for name in ("stroke", "stroke-dasharray"))


@pytest.mark.parametrize("way", ["hover", "tap", "tab"])
def test_a_point_of_a_history_tells_its_value_date_and_commit(opened, way):
    page = opened("nightly", has_touch=way == "tap")
    summary = workload(page, "Humanoid").locator("summary")
    summary.click()
    history = chart(workload(page, "Humanoid"), "History").locator("svg")
    if way == "tab":
        for key in ("Tab", "Home", *["PageDown"] * 4, "ArrowRight", "ArrowLeft"):
            page.keyboard.press(key)
            assert page.locator("#readout").is_visible()
    else:
        (page.touchscreen.tap if way == "tap" else page.mouse.move)(*history.evaluate(PLACE_OF, 40))
    value, *rest = page.locator("#readout").inner_text().split("\n")
    assert re.fullmatch("17[456],000 frames/s", value)
    assert rest == ["2026-04-10 02:02 UTC", f"commit {commit_of(40)[:12]}"]
    assert is_on_the_screen(page.locator("#readout"))
    assert re.search("2026-03-01.*2026-04-29Date of the run", history.text_content())


def test_a_filter_leaves_one_task_which_opens_into_all_its_charts(opened):
    page = opened("nightly")
    assert page.locator("#throughput figure").count() == 1
    page.get_by_role("searchbox").fill("REACH")
    assert (tasks_shown(page), page.locator("#count").inner_text()) == (["Isaac-Reach"], "1 of 8")
    workload(page, "Reach").locator("summary").click()
    assert page.locator("figure:visible h4").all_inner_texts() == [
        "History",
        "Step time",
        "RAM over time",
        "Startup, by phase",
    ]
    page.get_by_role("searchbox").fill("regression")
    assert tasks_shown(page) == ["Isaac-Lift-Cube", "Isaac-Humanoid"]
    page.locator(".findings a", has_text="Isaac-Reach").click()
    assert (len(tasks_shown(page)), is_on_the_screen(chart(workload(page, "Reach"), "History"))) == (8, True)


def test_the_table_sorts_by_its_figures(opened):
    page = opened("nightly")
    page.get_by_role("button", name="Now").click()
    assert tasks_shown(page)[::7] == ["Isaac-Repose-Cube", "Isaac-Cartpole"]
    for first in (
        ["Isaac-Lift-Cube", "Isaac-Humanoid", "Isaac-Reach"],
        ["Isaac-Reach", "Isaac-Humanoid", "Isaac-Lift-Cube"],
    ):
        page.get_by_role("button", name="Change").click()
        assert tasks_shown(page)[:3] == first


def test_two_libraries_share_a_chart_and_its_time_axis(opened):
    page = opened("training")
    both = chart(page.locator("#learning"), "Episode return by training time").locator("svg")
    assert {"rsl_rl", "skrl", "Training time (s)"} <= {*both.locator(":scope > text").all_text_contents()}
    lines = both.locator("path[stroke-width='2.2']").all()
    assert len({each.get_attribute("stroke") for each in lines}) == 2
    assert lines[1].bounding_box()["width"] == pytest.approx(2 * lines[0].bounding_box()["width"], rel=0.05)
    both.focus()
    assert page.locator("#readout").inner_text().split("\n")[1:] == ["after 80.0 s", "skrl"]
    page.keyboard.press("ArrowUp")
    assert page.locator("#readout").inner_text().split("\n")[1:] == ["after 40.0 s", "rsl_rl"]


def test_where_training_ended_agrees_with_the_curve_and_states_the_target(opened):
    page = opened("training")
    row = page.locator("#learning tr", has_text="rsl_rl")
    assert row.locator("[data-column='Final success rate']").inner_text().split()[0] == "0.860"
    assert row.locator("[data-column='Reached a success of 0.8 (20 times in a row)']").inner_text() == "0 of 3"
    curve = chart(page.locator("#learning"), "Success rate by frames").locator("svg")
    page.mouse.move(*curve.evaluate(PLACE_OF, 39))
    assert page.locator("#readout").inner_text().startswith("0.860 ")
    workload(page, "rsl_rl").locator("summary").click()
    facts = " ".join(workload(page, "rsl_rl").locator("dl").inner_text().split())
    assert "Success rate, latest 0.860" in facts
    assert "not reached the target is a success of 0.8 (20 times in a row)" in facts
    assert "0.430" not in facts


def saved_chart(page, folder):
    with page.expect_download() as download:
        chart(page.locator("#learning"), "Success rate by frames").get_by_role("button").click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def colours_in(png):
    return {colour for _, colour in Image.open(io.BytesIO(png)).convert("RGB").getcolors(2**24)}


def test_a_saved_chart_has_a_name_a_title_a_legend_and_paper_of_its_own(opened, open_page, tmp_path):
    path = saved_chart(opened("training", color_scheme="dark"), tmp_path)
    assert path.name == "Walk_Success-rate-by-frames.svg"
    texts = {each.text for each in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}
    assert {"Walk", "Success rate by frames", "rsl_rl", "skrl", "Target: 0.8"} <= texts
    alone = open_page(path).page
    assert all(map(is_on_the_screen, alone.locator("text").all()))
    (tmp_path / "dark.html").write_text(f"<body bgcolor=black><img src={path.name}>")
    colours = colours_in(open_page(tmp_path / "dark.html").page.locator("img").screenshot())
    assert {(255, 255, 255), (0x1B, 0x1F, 0x24), (0, 0x72, 0xB2)} <= colours


def test_a_crash_leads_to_its_phase_its_traceback_and_its_file(opened, files):
    page = opened("others")
    page.locator(".findings a", has_text="crashed in the warm-up: IndexError").click()
    (bundle,) = (files["others"].parent / "crashed").iterdir()
    for text in ("Phase: the warm-up", f"File: {bundle}", 'File "myrobot/terms.py", line 13, in neighbour'):
        assert is_on_the_screen(page.locator("#failures").get_by_text(text)), text
    assert page.locator("#failures pre").inner_text().rstrip("\n") == reports.TRACEBACK


@pytest.mark.parametrize("name", ["pull request", "nightly", "training", "others"])
def test_commits_verdicts_and_all_else_stay_within_the_screen(opened, name):
    page = opened(name)
    page.evaluate(OPEN_ALL)
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('td')].map(td => td.getBoundingClientRect().right))")
        <= width
    )
    assert (page.evaluate(SPILLS), page.evaluate(OVERLAPS)) == ([], [])
    if name == "nightly":
        row = workload(page, "Humanoid").locator(".row")
        row.scroll_into_view_if_needed()
        texts = "regression", f"{commit_of(39)[:12]}..{commit_of(40)[:12]}"
        assert [is_on_the_screen(row.get_by_text(text)) for text in texts] == [True, True]
        assert page.locator(".workloads").bounding_box()["width"] > 0.9 * width


def test_findings_tables_and_charts_need_no_script(opened):
    page = opened("pull request", java_script_enabled=False)
    assert (page.locator(".findings li:visible").count(), len(tasks_shown(page))) == (4, 8)
    assert page.locator("input:visible, button:visible, .panel:visible").count() == 0
    page.locator(".findings a").first.click()
    workload(page, "Ant").locator("summary").click()
    for task in ("Lift-Cube", "Ant"):
        assert workload(page, task).locator(".panel table:visible, .panel svg:visible").count() == 5


def test_a_dark_page_prints_in_light_colours_with_the_evidence_of_its_problems(open_page, files):
    page = open_page(files["pull request"], color_scheme="dark", viewport=(720, 1000)).page
    ink = "getComputedStyle(document.querySelector('svg > text.f-ink')).fill"
    assert page.evaluate(ink) == "rgb(230, 234, 239)"
    page.emulate_media(media="print")
    assert page.evaluate(ink) == "rgb(27, 31, 36)"
    assert (page.locator(".panel:visible").count(), page.locator("input:visible").count()) == (2, 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 720


def test_text_from_users_stays_text(opened, tmp_path):
    def named(name):
        return {"/run/task": name, "/versions/torch": name, **checkout(name)}

    failure = {"cause": "exception", "message": NAMES[2], "phase": NAMES[0], "details": "\n".join(NAMES)}
    old = [run for name in NAMES for run in runs(around(1000), named(name))]
    new = [run for name in NAMES for run in nights(around(500, 6), changes=named(name))]
    new += [
        *runs([1], {"/run/status": "crashed", "/evidence/failure": failure}),
        *(trained(name, 1, [1, 2]) for name in NAMES),
    ]
    page = opened(write_report(new, tmp_path / "r.html", baseline=old, title=NAMES[0]).path)
    page.evaluate(OPEN_ALL)
    assert page.title() == page.locator("h1").text_content() == NAMES[0]
    for section in ("answer", "workloads", "failures", "learning"):
        text = page.locator(f"#{section}").text_content()
        assert [name for name in NAMES if name not in text] == [], section
    page.locator("#comparison svg").focus()
    read = []
    for _ in NAMES:
        read.append(page.locator("#readout").text_content())
        page.keyboard.press("ArrowDown")
    assert [name for name in NAMES if name[:100] not in "".join(read)] == []
    page.get_by_role("button", name="Workload").click()
    page.get_by_role("searchbox").fill(NAMES[2])
    assert page.locator("tbody[data-entry]:visible").count() == 2
    with page.expect_download() as download:
        page.locator("figure:visible button").first.click()
    assert re.fullmatch(r"[\w-]+\.svg", download.value.suggested_filename)
    assert {each.tag.partition("}")[2] for each in ElementTree.parse(download.value.path()).iter()} == {
        "svg",
        "g",
        "path",
        "text",
    }
    page.get_by_role("searchbox").fill("")
    assert (page.locator("script").count(), page.locator("img").count(), page.evaluate(SPILLS)) == (1, 0, [])
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.mark.parametrize(
    ("count", "workloads"), [(1200, 1), (1000, 1000), pytest.param(10_000, 100, marks=pytest.mark.thorough)]
)
def test_many_bundles_make_a_small_page_that_says_what_it_left_out(open_page, tmp_path, count, workloads):
    noise = random.Random(0)
    bundles = (
        run_at(
            FIRST_NIGHT + timedelta(days=number // workloads),
            noise.gauss(1000, 20),
            {"/run/task": f"Task-{number % workloads}", **checkout(commit_of(number // workloads))},
        )
        for number in range(count)
    )
    result = write_report(bundles, tmp_path / "r.html")
    tab = open_page(result.path)
    assert (result.runs, result.workloads, tab.page.locator(".row").count()) == (count, workloads, workloads)
    assert result.path.stat().st_size < 10**7 / 2
    said = {
        1: "The last 1,000 are drawn.",
        100: "Left out: 64 of 100 bars",
        1000: "Only the first 120 workloads have charts.",
    }
    assert said[workloads] in tab.page.locator("main").text_content()
    assert tab.errors == []


@pytest.mark.thorough
def test_the_page_and_a_saved_chart_open_in_firefox(open_page, files, tmp_path):
    bad, orange = (0xBF, 0x3A, 0x12), (0xD9, 0x82, 0)
    assert bad in colours_in(firefox_screenshot(files["pull request"], tmp_path))
    assert orange in colours_in(firefox_screenshot(saved_chart(open_page(files["training"]).page, tmp_path), tmp_path))
    assert bad not in colours_in(firefox_screenshot(Path(files["training"]), tmp_path))
