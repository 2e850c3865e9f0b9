"""What the page says, read from its markup."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, strategies as st

from isaaclab_bench import UsageError, compare, parse_bundle, write_report
from isaaclab_bench.analysis.report.drawing.axes import linear_axis, log_axis
from isaaclab_bench.schema.storage.writing import to_data
from tests.support.bundles import BUNDLE_FILES, changed, fixture
from tests.support.runs import around, runs, saved

CRASHED = {"/run/status": "crashed", "/evidence/failure": {"cause": "signal", "message": "killed by SIGSEGV"}}


class Page:
    def __init__(self, path):
        self.markup = Path(path).read_text(encoding="utf-8")
        self.sections = dict(re.findall(r'<section id="(.*?)">(.*?)</section>', self.markup, re.S))

    def text(self, name):
        return " ".join(html.unescape(re.sub("<.*?>", " ", self.sections[name], flags=re.S)).split())

    def charts(self, name):
        return [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", self.sections[name], re.S)]


@pytest.fixture
def report(tmp_path):
    return lambda bundles, **keywords: Page(write_report(bundles, tmp_path / "report.html", **keywords).path)


def drawn(chart, width):
    """The points of each blue line of that width, in the units of the axes, read off the ticks."""

    def number(text):
        return float(text.replace(",", "").replace("k", "e3").replace("M", "e6"))

    def reader(ticks):
        (start, low), *_, (end, high) = ticks
        return lambda at: low + (at - start) / (end - start) * (high - low)

    labels = [each for each in chart.iter("text") if each.get("class") == "fill-muted"]
    x = reader([(float(it.get("x")), number(it.text)) for it in labels if it.get("text-anchor") == "middle"])
    y = reader([(float(it.get("y")) - 4, number(it.text)) for it in labels if it.get("text-anchor") == "end"])
    lines = chart.findall(f"path[@class='line-main'][@stroke-width='{width}']")
    return [[(x(float(a)), y(float(b))) for a, b in re.findall(r"[ML]([\d.]+) ([\d.]+)", it.get("d"))] for it in lines]


def near(points):
    return [pytest.approx(point, rel=0.01, abs=0.05) for point in points]


def trained(rewards, seconds, seed):
    changes = {
        "/run/seed": seed,
        "/runtime/steps_per_iteration": 1000,
        "/learning/reward/series_per_iter": rewards,
        "/learning/success_rate": None,
        "/evidence": {"kind": "training", "training": {"iteration_times_s": seconds}},
    }
    return parse_bundle(changed(fixture("training-rsl_rl"), changes))


def test_throughput_has_its_interval_and_counts_a_copy_once(report):
    bundles = runs([900, 1000, 1100])
    # 4.303 * 100 / sqrt(3)
    assert "1,000 frames/s ± 248 frames/s 3 " in report(bundles + bundles).text("throughput")


def test_sections_without_data_are_left_out(report):
    assert list(report(runs([1000])).sections) == ["throughput", "step-time", "startup", "resources", "setup"]
    assert list(report(parse_bundle(fixture("startup"))).sections) == ["startup", "setup"]


def test_workloads_are_not_pooled_and_scale_only_with_their_own_kind(report):
    other = {"/run/num_envs": 128, "/hardware/cpu_name": "Other"}
    page = report(runs([1000]) + runs([3000], other))
    assert "1,000 frames/s 1 " in page.text("throughput")
    assert "3,000 frames/s 1 " in page.text("throughput")
    assert "scaling" not in page.sections
    page = report(runs([1000]) + runs([3000], other) + runs([1500], {"/run/num_envs": 128}))
    assert "Highest mean: 1,500 frames/s with 128 envs" in page.text("scaling")


def test_a_failed_run_is_listed_and_in_no_figure(report):
    page = report(runs([1000]) + runs([5], CRASHED))
    assert "crashed killed by SIGSEGV" in page.text("failures")
    assert "1,000 frames/s 1 " in page.text("throughput")
    assert list(report(runs([5], CRASHED)).sections) == ["failures"]


def test_what_was_not_measured_is_not_drawn(report):
    page = report(parse_bundle(fixture("runtime")))
    assert page.text("resources").endswith("GiB n/a n/a")
    assert [chart.findtext("title") for chart in page.charts("resources")] == [
        "Resources: CPU use",
        "Resources: RAM, peak",
    ]


def test_times_that_are_not_what_they_seem_are_labelled(report):
    assert "Diagnostic rate (frames/s)" in report(parse_bundle(fixture("runtime-sync-breakdown"))).text("throughput")
    gpu = {"/hardware/gpu_devices": [{"name": "L40", "mem_gb": 48.0, "compute_cap": "8.9"}]}
    assert "Timed without synchronizing" in report(parse_bundle(changed(fixture("runtime"), gpu))).text("throughput")
    assert "under the profiler" in report(parse_bundle(fixture("startup"))).text("startup")
    page = report(runs([1000], {"/evidence/steps/basis": "submission"}))
    assert "submission time" in page.text("throughput")
    assert "Step submission time (" in page.text("step-time")


def test_step_times_stand_at_their_steps(report):
    steps = {"count": 25, "sample_block_steps": 10, "sample_s": [0.002, 0.008, 0.004]}
    page = report(runs([1000], {f"/evidence/steps/{name}": value for name, value in steps.items()}))
    assert "Step time (ms)" in page.text("step-time")
    assert drawn(page.charts("step-time")[0], 1.6) == [near([(10, 2), (20, 8), (25, 4)])]


def test_learning_is_drawn_against_frames_and_seconds_without_its_gaps(report):
    page = report([trained([None, 10, 20, 30], [1, 1, 1, 1], 1), trained([10, 20, 40, 60], [2, 2, 2, 2], 2)])
    frames, seconds = page.charts("learning")
    assert drawn(frames, 1)[0] == near([(2000, 10), (3000, 20), (4000, 30)])
    assert drawn(seconds, 1)[1] == near([(2, 10), (4, 20), (6, 40), (8, 60)])
    for chart, ends in ((frames, [(2000, 15), (4000, 45)]), (seconds, [(2, 10), (4, 25)])):
        (mean,) = drawn(chart, 2.2)
        assert [mean[0], mean[-1]] == near(ends)
    assert "2 runs. 2 seeds." in page.text("learning")


def test_isaac_labs_entries_are_not_passed_off_as_iterations(report):
    page = report(runs([1000, 1100], like=fixture("training-skrl")))
    assert "Logged entry (not an iteration)" in page.text("learning")
    assert "(frames)" not in page.text("learning")
    assert drawn(page.charts("learning")[0], 2.2) == []


def test_history_marks_a_shift_and_no_mean_spans_it(report):
    page = report(runs(around(1000, 5) * 4) + runs(around(800, 5) * 2, {"/versions/torch": "99"}))
    assert "run 21 -20.0% regression" in page.text("history")
    assert "-> 99" in page.text("history")
    assert "20 earlier runs left out. 800 frames/s" in page.text("throughput")


def test_the_comparison_is_that_of_compare(tmp_path):
    baseline, candidate = runs(around(1000)), runs(around(900))
    for threshold, verdict in ((0.05, "regression"), (0.2, "unchanged")):
        result = write_report(candidate, tmp_path / "r.html", baseline=baseline, threshold=threshold)
        assert result.comparison == compare(baseline, candidate, threshold)
        assert f"-10.0%, {verdict}" in Page(result.path).text("comparison")


def test_an_empty_baseline_is_said(report):
    assert "The baseline holds no completed run" in report(runs([1000]), baseline=[]).text("comparison")


@pytest.mark.parametrize("value", [0.0, 5e-324, 1e-90, 1e90, 1.7e308])
def test_absurd_figures_give_no_broken_chart(report, value):
    places = ("/runtime/total_wall_time_s", "/resources/ram_gb/peak", "/runtime/startup_time_s/first_step")
    changes = dict.fromkeys(places, value) | {"/resources/ram_gb/mean": 0.0, "/evidence/steps/sample_s": [value] * 3}
    bundles = runs(around(1000, 6)) + runs([1000], {"/run/num_envs": 1})
    bundles = [parse_bundle(changed(to_data(bundle), changes)) for bundle in bundles]
    page = report([*bundles, *(trained([value, -value], [value] * 2, seed) for seed in (1, 2))], baseline=runs([9, 8]))
    assert not re.search(r'[ML ](nan|-?inf)[ L"]', page.markup)


@given(st.lists(st.floats(-1e99, 1e99), min_size=1, max_size=4), st.booleans(), st.booleans())
@example([3e-71], True, False)
@example([-3e-71], True, True)
def test_an_axis_holds_its_values_and_tells_its_ticks_apart(values, whole, tight):
    positive = [max(abs(value), 1e-99) for value in values]
    for axis, held in ((linear_axis("", values, whole=whole, tight=tight), values), (log_axis("", positive), positive)):
        slack = (axis.high - axis.low) * 1e-6
        assert axis.low - slack <= min(held) <= max(held) <= axis.high + slack
        assert 1 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 9


def test_the_command_reads_every_file_of_isaac_lab(bench):
    found = bench("report", *BUNDLE_FILES, "--output", "new/r.html", "--json").json()
    # Two of the files are copies of others.
    assert (found["runs"], found["failed_runs"], found["verdict"]) == (len(BUNDLE_FILES) - 2, 0, None)
    assert found["sections"] == list(Page(found["path"]).sections)


def test_a_regression_is_printed_and_is_no_error(bench):
    old, new = saved("old", runs(around(1000))), saved("new", runs(around(500)))
    outcome = bench("report", new, "--baseline", old, "--output", "r.html")
    assert (outcome.code, outcome.out) == (0, "Wrote r.html: 5 runs of 1 workload\nVerdict: regression\n")


def test_mistakes_are_refused_and_nothing_is_lost(bench):
    (bundle,) = Path(saved("out", runs([1000]))).iterdir()
    before = bundle.read_bytes()
    assert "Will not replace" in bench("report", "out", "--output", bundle).refusal()
    assert bundle.read_bytes() == before
    assert "folder" in bench("report", "out", "--output", "out").refusal()
    assert "name of a file" in bench("report", "out", "--output", "-").refusal()
    assert "gone" in bench("report", "out", "--baseline", "gone", "--output", "r.html").refusal()
    assert "fraction" in bench("report", "out", "--threshold", "5", "--output", "r.html").refusal()
    Path("bad.json").write_text("{")
    assert bench("report", "out", "bad.json", "--output", "r.html").code == 1
    with pytest.raises(UsageError, match="no bundle"):
        write_report([], "r.html")
    assert not Path("r.html").exists()


def test_the_comparison_takes_the_options_of_compare(bench):
    old = runs(around(1000), {"/hardware/cpu_name": "Other", "/resources/ram_gb": {"mean": 1, "std": 0, "peak": 1}})
    new = runs(around(1000), {"/resources/ram_gb": {"mean": 2, "std": 0, "peak": 2}})
    command = ("report", saved("new", new), "--output", "report.html", "--json")
    options = [("--baseline", saved("old", old)), ("--allow_different", "cpu,gpu"), ("--metric", "memory=0.5")]
    verdicts = [bench(*command, *sum(options[:count], ())).json()["verdict"] for count in (1, 2, 3)]
    assert verdicts == ["not_comparable", "unchanged", "regression"]
    assert "without a baseline" in bench(*command, "--metric", "memory").refusal()


def test_a_hundred_packages_hide_neither_the_main_versions_nor_one_that_differs(report):
    packages = {f"a-package-with-a-long-name-{number}": "10.20.30" for number in range(100)}
    sides = [{"/versions/warp": "1.5", "/evidence/packages": packages | {"zarr": version}} for version in "23"]
    text = report([bundle for side in sides for bundle in runs(around(1000), side)]).text("setup")
    assert re.search(r"Versions that differ: zarr 2 or 3\. Versions: .*warp 1\.5\. Other packages: a-package", text)
