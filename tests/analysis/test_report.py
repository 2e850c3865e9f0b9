"""The figures and the charts of the page, read from its markup, and the command."""

import re
from pathlib import Path

import pytest
from hypothesis import example, given, strategies as st

from isaaclab_bench import UsageError, compare, parse_bundle, write_report
from isaaclab_bench._text import quantity, typeset
from isaaclab_bench.analysis.report.drawing.axes import linear_axis, log_axis
from isaaclab_bench.schema.storage.writing import to_data
from tests.support import pages
from tests.support.bundles import BUNDLE_FILES, changed, fixture
from tests.support.pages import Page
from tests.support.reports import CRASH, two_libraries
from tests.support.runs import around, nights, runs, saved
from tests.support.trainings import trained

report = pages.report


def near(points):
    return [pytest.approx(point, rel=0.01, abs=0.05) for point in points]


def learnt(rewards, seconds, seed):
    changes = {
        "/run/seed": seed,
        "/runtime/steps_per_iteration": 1000,
        "/learning/reward/series_per_iter": rewards,
        "/learning/success_rate": None,
        "/evidence": {"kind": "training", "training": {"iteration_times_s": seconds}},
    }
    return parse_bundle(changed(fixture("training-rsl_rl"), changes))


@pytest.mark.parametrize(
    ("value", "unit", "on_a_page", "in_a_terminal"),
    [
        (1_462_193, "frames/s", "1,460,000 frames/s", "1,462,193 frames/s"),
        (2.5e-5, "s", "25.0 µs", "25 us"),
        (0.9999, "s", "1.00 s", "1 s"),
        (99.97, "%", "100%", "100%"),
        (0.0612, "GiB", "62.7 MiB", "0.0612 GiB"),
        (2048, "B/step", "1.95 MiB in 1,000 steps", "2.0 KiB/step"),
        (0.86, "", "0.860", "0.86"),
        (1024, "", "1,024", "1,024"),
        (1234.5, "", "1,230", "1,234"),
        (None, "s", "n/a", "n/a"),
    ],
)
def test_a_figure_has_three_significant_digits(value, unit, on_a_page, in_a_terminal):
    with typeset():
        assert quantity(value, unit) == on_a_page
    assert quantity(value, unit) == in_a_terminal


def test_throughput_has_its_interval_and_counts_a_copy_once(report):
    bundles = runs([900, 1000, 1100])
    # 4.303 * 100 / sqrt(3) is 248.
    assert report(bundles + bundles).rows == ["CartPole-v1 (runtime, 64 envs) 1,000 frames/s 752 to 1,250 frames/s 3"]


def test_no_interval_reaches_beyond_what_its_figure_can_be(report):
    assert "550 frames/s 0 to 6,270 frames/s" in report(runs([100, 1000])).rows[0]
    assert "0.860 0.646 to 1 " in report(two_libraries()).section("learning")
    syncs = [
        [runs([1000], {"/evidence/syncs": {"per_step": count, "steps": 10}})[0] for count in counts]
        for counts in ((9, 11), (0, 1))
    ]
    page = report(syncs[1], baseline=syncs[0], metrics=["syncs"])
    assert re.search(r"Host syncs a step 10 0.500 -95.0% -100.0% to ", page.panels[0])


def test_the_sections_of_the_first_release_are_still_named_and_anchored(tmp_path):
    def sections(bundles, **keywords):
        result = write_report(bundles, tmp_path / "r.html", **keywords)
        assert [name for name in result.sections if Page(result.path).markup.count(f'id="{name}"') != 1] == []
        return result.sections

    assert sections(runs([1000])) == ("throughput", "step-time", "startup", "resources", "setup")
    assert sections(parse_bundle(fixture("startup"))) == ("startup", "setup")
    assert sections(runs([5], CRASH)) == ("failures",)
    everything = [*runs(around(1000, 6)), *runs([9], {"/run/num_envs": 1}), *runs([5], CRASH), *two_libraries()]
    assert sections(everything, baseline=runs([1000])) == (
        *("comparison", "failures", "throughput", "scaling", "step-time"),
        *("learning", "startup", "resources", "history", "setup"),
    )


def test_workloads_are_not_pooled_and_scale_only_with_their_own_kind(report):
    other = runs([3000], {"/run/num_envs": 128, "/hardware/cpu_name": "Other"})
    page = report(runs([1000]) + other)
    assert [row.partition(") ")[2] for row in page.rows] == ["1,000 frames/s 1", "3,000 frames/s 1"]
    assert page.section("scaling") == ""
    (chart,) = report(runs([1000]) + other + runs([1500], {"/run/num_envs": 128})).charts("CartPole-v1 (runtime)")
    assert chart.readouts == [[["1,000 frames/s", "64 envs, 1 run"], ["1,500 frames/s", "128 envs, 1 run"]]]


def test_all_workloads_share_one_scale(report):
    bundles = [run for number in range(1, 16) for run in runs([1000 * number], {"/run/task": f"Task-{number}"})]
    first, second = report(bundles).charts("Throughput of each workload")
    assert [len(chart.readouts[0]) for chart in (first, second)] == [12, 3]
    assert all("0 5k 10k 15k Throughput (frames/s)" in chart.text for chart in (first, second))


def test_a_failed_run_is_in_no_figure(report):
    assert report(runs([1000]) + runs([5], CRASH)).rows == [
        "CartPole-v1 (runtime, 64 envs) crash 1,000 frames/s 2 1 failed"
    ]


def test_what_was_not_measured_is_not_drawn(report):
    page = report(parse_bundle(fixture("runtime")))
    assert "GPU use n/a GPU memory, peak n/a" in page.panels[0]
    assert page.charts("RAM over time") == page.charts("Step time") == []


def test_times_that_are_not_what_they_seem_are_labelled(report):
    assert (
        "Diagnostic run: its rates are no throughput" in report(parse_bundle(fixture("runtime-sync-breakdown"))).answer
    )
    gpu = {"/hardware/gpu_devices": [{"name": "L40", "mem_gb": 48.0, "compute_cap": "8.9"}]}
    page = report(parse_bundle(changed(fixture("runtime"), gpu)))
    assert ("unsynchronized rate" in page.rows[0], "Timed without synchronizing" in page.panels[0]) == (True, True)
    assert "under the profiler" in report(parse_bundle(fixture("startup"))).rows[0]
    (chart,) = report(runs([1000], {"/evidence/steps/basis": "submission"})).charts("Step submission time")
    assert "to queue a step, not to finish it" in chart.text


def test_step_times_stand_at_their_steps(report):
    steps = {"count": 25, "sample_block_steps": 10, "sample_s": [0.002, 0.008, 0.004]}
    (chart,) = report(runs([1000], {f"/evidence/steps/{name}": value for name, value in steps.items()})).charts(
        "Step time"
    )
    assert "Step time (ms)" in chart.text
    assert chart.lines(1.6) == [near([(10, 2), (20, 8), (25, 4)])]
    assert chart.readouts[0][1] == ["8.00 ms", "Timed step 20", "Latest run"]


def test_both_sides_of_a_comparison_are_on_one_chart(report):
    old, new = (runs(around(1000), {"/evidence/steps/sample_s": [seconds] * 3}) for seconds in (0.001, 0.002))
    (chart,) = report(new, baseline=old).charts("Step time")
    assert [series[0][::2] for series in chart.readouts] == [["1.00 ms", "Baseline"], ["2.00 ms", "Candidate"]]


def test_learning_is_drawn_against_frames_and_seconds_without_its_gaps(report):
    page = report([learnt([None, 10, 20, 30], [1, 1, 1, 1], 1), learnt([10, 20, 40, 60], [2, 2, 2, 2], 2)])
    for title, ends in (("frames", [(2000, 15), (4000, 45)]), ("training time", [(2, 10), (4, 25)])):
        (chart,) = page.charts(f"Episode return by {title}")
        (mean,) = chart.lines(2.2)
        assert [mean[0], mean[-1]] == near(ends)
    assert chart.readouts[0][-1] == ["25 (20 to 30)", "after 4.00 s", "Mean of 2 runs"]


def test_a_long_curve_ends_where_its_table_does(report):
    page = report([trained("skrl", 1, [*range(1000, 1999), 5000])])
    assert page.charts("Episode return by frames")[0].readouts[0][-1][0] == "5,000"
    assert "Final return skrl 1 seed 5,000" in page.section("learning")


def test_of_a_seed_that_runs_every_night_the_newest_counts(report):
    old, new = (
        [trained(name, 1, [end] * 5) for name, end in ends] for ends in ([("sb3", 90), ("skrl", 50)], [("sb3", 10)])
    )
    assert "skrl 1 seed 50 sb3 1 seed 10 " in report([*new, *old]).section("learning")


def test_a_target_return_gives_times(report):
    assert (
        "rsl_rl reaches a return of 100 first, in a median of 30.0 s"
        in report(two_libraries(), target_return=100).answer
    )


def test_isaac_labs_entries_are_not_passed_off_as_iterations(report):
    page = report(runs([1000, 1100], like=fixture("training-skrl")))
    (chart,) = page.charts("Episode return by logged entry")
    assert ("(not an iteration)" in chart.text, chart.readouts[0][0][2]) == (True, "Latest run")
    assert page.charts("Episode return by frames") == []


def test_no_mean_spans_a_shift(report):
    page = report(nights([1000] * 20) + nights([800] * 10, first=20, changes={"/versions/torch": "99"}))
    assert "regression -20.0% 800 frames/s 2025-01-21 torch: " in page.rows[0]
    assert "Figures of 10 runs, since the last shift Total FPS 800 frames/s" in page.panels[0]


def test_the_comparison_is_that_of_compare(tmp_path):
    baseline, candidate = runs(around(1000)), runs(around(900))
    for threshold, verdict in ((0.05, "regression"), (0.2, "unchanged")):
        result = write_report(candidate, tmp_path / "r.html", baseline=baseline, threshold=threshold)
        assert result.comparison == compare(baseline, candidate, threshold)
        assert f"-10.0%, {verdict}" in Page(result.path).section("comparison")


@pytest.mark.parametrize("value", [0.0, 5e-324, 1e-90, 1e90, 1.7e308])
def test_absurd_figures_give_no_broken_chart(report, value):
    places = ("/runtime/total_wall_time_s", "/resources/ram_gb/peak", "/runtime/startup_time_s/first_step")
    changes = dict.fromkeys(places, value) | {"/resources/ram_gb/mean": 0.0, "/evidence/steps/sample_s": [value] * 3}
    bundles = runs(around(1000, 6)) + runs([1000], {"/run/num_envs": 1})
    bundles = [parse_bundle(changed(to_data(bundle), changes)) for bundle in bundles]
    page = report([*bundles, *(learnt([value, -value], [value] * 2, seed) for seed in (1, 2))], baseline=runs([9, 8]))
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
    page = Page(found["path"])
    assert found["sections"] == ["throughput", "learning", "startup", "resources", "setup"]
    assert [name for name in found["sections"] if page.markup.count(f'id="{name}"') != 1] == []


def test_a_regression_is_printed_and_is_no_error(bench):
    old, new = saved("old", runs(around(1000))), saved("new", runs(around(500)))
    outcome = bench("report", new, "--baseline", old, "--output", "r.html")
    assert (outcome.code, outcome.out) == (
        0,
        "Wrote r.html: 5 runs of 1 workload\nFAIL: CartPole-v1 is 50.0% slower.\nVerdict: regression\n",
    )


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
    text = report([bundle for side in sides for bundle in runs(around(1000), side)]).section("setup")
    assert re.search(r"Versions that differ: zarr 2 or 3\. Versions: .*warp 1\.5\. Other packages: a-package", text)
