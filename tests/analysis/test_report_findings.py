"""The verdict and the findings at the top of a report."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from isaaclab_bench import BundleWarning, parse_bundle, write_report
from isaaclab_bench.analysis.ab_tests import AbPlace
from isaaclab_bench.schema.storage.writing import to_data
from tests.support import pages
from tests.support.bundles import changed
from tests.support.reports import CRASH, FIRST_NIGHT, ab_test, commit_of, pull_request
from tests.support.repositories import commit
from tests.support.runs import around, checkout, nights, run_at, runs, saved

report = pages.report
TITLE = "CartPole-v1 (runtime, 64 envs)"


def growth(verdict, rate=None):
    return {"/evidence/memory/ram_growth": {"verdict": verdict, "summary": f"RAM is {verdict}", "bytes_per_step": rate}}


def test_runs_alone_say_what_was_measured(report):
    page = report(runs([900, 1000, 1100]))
    assert page.answer.startswith(f"MEASURED {TITLE} runs at 1,000 frames/s, as the mean of 3 runs. What to do: ")
    assert page.findings == []


def test_findings_come_worst_first(report):
    page = report(ab_test({"Small": 0.9, "Faster": 1.3, "Same": 1, "Large": 0.5}))
    assert page.answer.startswith("FAIL 2 of 4 workloads regressed. What to do: Run the test again with --explain")
    assert [" ".join(each.split()[:2]) for each in page.findings] == [
        "Regression Large",
        "Regression Small",
        "Improvement Faster",
    ]
    assert [row.split()[0] for row in page.rows] == ["Large", "Small", "Faster", "Same"]


def test_a_pass_says_what_is_ruled_out(report):
    assert report(ab_test({"a": 1, "b": 1})).answer.startswith("PASS None of 2 workloads is slower by 5% or more.")
    assert report(ab_test({"lower": 1})).answer.startswith("PASS lower (runtime, 64 envs) is not slower by 5% or more.")


def test_a_pass_does_not_wave_through_what_it_did_not_judge(report):
    page = report(runs(around(1000), growth("growing", 2048)), baseline=runs(around(1000)))
    assert (page.answer[:4], "But see the findings. What to do: Run explain" in page.answer, page.findings[0][:4]) == (
        "PASS",
        True,
        "Leak",
    )


def test_an_open_verdict_gives_the_advice_of_compare(report):
    page = report(runs([900, 1100]), baseline=runs([950, 1050]))
    assert page.answer.startswith("CANNOT TELL The workload is not settled. What to do: Too noisy: use ab")
    assert page.findings[0].startswith(f"Inconclusive Cannot tell yet about {TITLE}: Total FPS changed by ")


def test_sides_that_do_not_fit_say_how_they_differ(report):
    page = report(
        runs(around(1000), {"/hardware/cpu_name": "New"}), baseline=runs(around(1000), {"/hardware/cpu_name": "Old"})
    )
    assert (
        "CANNOT TELL The workload cannot be compared. What to do: If that is on purpose, add --allow_different cpu"
        in page.answer
    )
    assert page.findings == [f"Not comparable Nothing is shown about {TITLE}: the sides differ in cpu: Old -> New."]
    assert len(page.rows) == 1


def test_the_search_starts_at_the_newest_commit_of_the_baseline_whatever_the_order_of_its_files(report):
    old = nights(around(1000, 8), commits=list(map(commit_of, range(8))))
    page = report(nights([500], 3, first=8, commits=[commit_of(8)]), baseline=old[::-1])
    assert f"--good {commit_of(7)[:12]} --bad {commit_of(8)[:12]} " in page.answer


def test_an_empty_baseline_is_said(report):
    assert "CANNOT TELL The baseline holds no completed run." in report(runs([1000]), baseline=[]).answer


def test_a_workload_that_the_candidate_lacks_fails_it(report):
    old, new = pull_request()
    page = report([run for run in new if run.run.task in ("Isaac-Ant", "Isaac-Cartpole")], baseline=old[:15])
    assert page.answer.startswith("FAIL 1 of 3 workloads is missing.")
    assert page.findings == ["Missing Isaac-Humanoid (runtime, 64 envs): the candidate lacks this workload."]


def test_of_several_tests_of_a_workload_the_newest_counts(report):
    page = report(ab_test({"Mended": 0.5, "Kept": 1}, "first") + ab_test({"Mended": 1}, "second"))
    assert page.answer.startswith("PASS None of 2 workloads")
    assert "Left out: 1 older A/B test (1 failed) of a workload that was tested again." in page.section("answer")
    assert report(ab_test({"a": 1}, "first") + ab_test({"b": 0.5}, "second")).answer.startswith("FAIL 1 of 2")


@pytest.mark.parametrize("side", ["baseline", "candidate"])
def test_a_test_that_crashed_in_its_first_run_is_a_test_like_any_other(report, side):
    def crashed(name):
        return runs([1], {"/run/task": "Walk", "/evidence/labels": AbPlace(name, side, 1, 16).labels(), **CRASH})

    page = report(ab_test({"Walk": 1}, "first") + crashed("second"))
    assert (page.answer.startswith("FAIL The workload did not complete."), len(page.rows)) == (True, 1)
    assert page.findings[0].startswith("Crash The baseline of Walk" if side == "baseline" else "Crash Walk")
    page = report(crashed("first") + crashed("second") + ab_test({"Walk": 1}, "third"))
    assert (page.answer[:4], page.findings, len(page.rows)) == ("PASS", [], 1)
    assert "2 older A/B tests (2 failed)" in page.section("answer")


@pytest.mark.parametrize("change", [{"hydra_args": ["env.camera=true"]}, {"launcher": {"enable_cameras": True}}])
def test_a_later_test_with_other_settings_does_not_hide_a_failure(report, change):
    other = [
        changed(to_data(run), {f"/evidence/request/{key}": value for key, value in change.items()})
        for run in ab_test({"Walk": 0.5}, "first")
    ]
    page = report([*map(parse_bundle, other), *ab_test({"Walk": 1}, "second")])
    assert page.answer.startswith("FAIL 1 of 2 workloads regressed.")


def test_a_test_that_passed_does_not_hide_a_nightly_loss(report):
    page = report(nights([1000] * 10 + [800] * 10) + ab_test({"Walk": 1}))
    assert page.answer.startswith("SLOWER 1 of 2 workloads got slower. The A/B test passed.")


def test_small_steps_that_add_up_are_a_loss(report, bench):
    stairs = nights([rate for step in range(6) for rate in around(1000 * 0.983**step, 4, 0.0005) * 2])
    page = report(stairs)
    assert page.answer.startswith(f"SLOWER {TITLE} has crept 8.2% slower, in steps that are each under 2%.")
    assert "regression -8.2% 918 frames/s the newest 3 runs" in page.rows[0]
    assert "under the threshold add up to -8.2%." in bench("history", saved("out", stairs)).out
    assert report(stairs + nights([1500] * 8, first=48)).answer.startswith("STEADY")
    assert report(stairs, threshold=0.1).answer.endswith("A recent loss of up to 10.0% would not show.")


def test_a_workload_that_has_stopped_running_is_not_called_steady(report):
    before = nights(around(1000) * 2, changes={"/hardware/cpu_name": "Old"})
    page = report(before + nights(around(500) * 2, first=10, changes={"/hardware/cpu_name": "New"}))
    assert page.answer.startswith("CAUTION ")
    assert "has not run since 2025-01-10, and its later runs are not compared with it (cpu: Old -> New)." in page.answer
    assert report(before + nights([500] * 6, first=5, changes={"/run/task": "Other"})).answer.startswith("STEADY")


def test_a_steady_nightly_says_what_noise_could_hide(report):
    page = report(nights(around(1000, 5) * 4))
    assert page.answer.startswith(
        f"STEADY {TITLE} has not slowed for good. What to do: Nothing. A recent loss of up to 2.0%"
    )
    assert report(nights([1000] * 3)).answer.startswith("MEASURED")


def test_a_loss_that_was_mended_is_no_regression(report):
    page = report(nights([1000] * 10 + [800] * 10 + [1000] * 10))
    assert page.answer.startswith("STEADY")
    assert page.findings == [f"Recovered {TITLE} got 20.0% slower on 2025-01-11, and has recovered since."]
    assert "recovered +0.0% 1,000 frames/s 2025-01-11" in page.rows[0]


def test_one_slow_night_is_neither_steady_nor_a_regression(report):
    page = report(nights([*around(1000, 5) * 4, 700]))
    assert page.answer.startswith(f"CANNOT TELL {TITLE} has been 30.0% slower since 2025-01-21")
    assert "inconclusive -30.0% 700 frames/s the newest 1 run" in page.rows[0]


def test_commits_that_were_measured_later_go_by_their_own_dates_and_show_their_subjects(report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hashes = [commit({"file": str(number)}, subject=f"Change {number}") for number in range(12)]
    bundles = [
        run_at(
            FIRST_NIGHT - timedelta(days=number),
            1000 if number < 6 else 800,
            checkout(each, f"2024-05-{number + 1:02}T12:00:00Z"),
        )
        for number, each in enumerate(hashes)
    ]
    page = report(bundles)
    assert f"got 20.0% slower on 2024-05-07, in commits {hashes[5][:12]}..{hashes[6][:12]}." in page.answer
    (chart,) = page.charts("History")
    assert "2024-05-12 Date of the commit (UTC)" in chart.text
    assert chart.readouts[0][6][::2] == ["800 frames/s", f"commit {hashes[6][:12]} Change 6"]


def test_a_crash_is_over_only_once_a_later_night_has_completed(report):
    crash = run_at(FIRST_NIGHT, 1, CRASH | checkout(commit_of(0)))
    same_night, next_night = (
        run_at(FIRST_NIGHT + timedelta(hours=hours), 1000, checkout(commit_of(0))) for hours in (1, 24)
    )
    assert report([crash, same_night]).answer.startswith(f"CRASHED {TITLE} crashed in the warm-up: IndexError")
    assert report([crash, next_night]).findings[0].startswith("Recovered On 2026-03-01, ")


def test_a_short_run_does_not_undo_a_leak_but_a_stable_one_does(report):
    leaking = runs([1000], growth("growing", 2048))
    page = report(leaking + runs([1000], growth("unknown")))
    assert page.answer.startswith(f"LEAK {TITLE} leaks 1.95 MiB of RAM in 1,000 steps. What to do: Run explain")
    assert report(leaking + runs([1000], growth("stable", 0))).answer.startswith("MEASURED")


def test_a_sweep_over_counts_names_one_only_if_its_curve_is_flat(report):
    def swept(counts):
        return [run for count in counts for run in runs(around(min(count, 256) * 100, 3), {"/run/num_envs": count})]

    assert report(swept([32, 64, 128, 256, 512, 1024, 2048])).answer.startswith(
        "ENV COUNT For CartPole-v1 (runtime), use 256 envs"
    )
    page = report(
        swept([32, 64, 128, 256, 512, 1024]) + runs(around(25600), {"/run/num_envs": 2048, **checkout("ab12")})
    )
    assert (page.answer[:8], "last ran on different commits" in page.section("scaling")) == ("MEASURED", True)
    page = report(swept([32, 64, 128]))
    assert (page.answer[:8], "Still rising at 128 envs" in page.section("scaling")) == ("MEASURED", True)


@pytest.mark.parametrize(("ratio", "kinds"), [(1, ["Recovered"]), (0.5, ["Regression", "Culprit", "Cause"])])
def test_a_culprit_stands_until_a_test_against_the_good_end_passes(report, ratio, kinds):
    search = Path(__file__).parents[1] / "fixtures/released/bisect-1"
    good = yaml.safe_load(next(search.glob("*/search-result.yaml")).read_text())["bisection"]["good"]
    test = ab_test({"robot:Balance": ratio}, baseline_commit=good)
    test = [parse_bundle(changed(to_data(run), {"/evidence/engine/settings": {}})) for run in test]
    assert [each.split()[0] for each in report([search, *test]).findings] == kinds


@pytest.mark.slow
def test_a_search_for_the_count_is_reported_as_it_answered_even_after_a_move(bench, report):
    found = bench(
        "scale", "--task", "tests.support.hungry_tasks:RaisesAbove40", "--num_envs", 16, "--num_steps", 20, "--json"
    ).json()
    shutil.move(found["folder"], "moved")
    page = report("moved")
    assert found["summary"].split(". ")[0][1:] in page.answer
    assert ("out of memory" in page.section("scaling"), "CRASHED" in page.answer) == (True, False)
    Path("moved/search-result.yaml").write_text("format_version: 2")
    with pytest.warns(BundleWarning, match="search-result.yaml: it is damaged, or of a later release"):
        assert "Only the counts that ran are judged" in report("moved").section("scaling")


@pytest.mark.slow
def test_a_traced_leak_is_named_by_its_line(bench, report):
    line = bench(
        "explain", "--memory", "--task", "tests.support.hungry_tasks:Leaks", "--output_path", "out", "--json"
    ).json()["lines"][0]["source"]
    page = report("out")
    assert (len(page.rows), f"in 1,000 steps at {line}" in page.answer, f"Look at {line}" in page.answer) == (
        1,
        True,
        True,
    )
    assert "RAM grows by" in page.charts("RAM over time")[0].text


@pytest.mark.slow
def test_a_regression_is_followed_by_its_cause_until_it_is_mended(bench, report):
    tasks = "tests.support.explained_tasks"
    Path("env.py").write_text(f"from {tasks} import SlowerReward as Env\n")
    Path("old").mkdir()
    Path("old/env.py").write_text(f"from {tasks} import TwoCosts as Env\n")
    test = ("ab", "--task", "env:Env", "--num_steps", 40, "--warmup_steps", 2, "--output_path", "out")
    assert bench(*test, "--baseline_dir", "old", "--explain").code == 1
    page = report("out")
    assert [each.split()[0] for each in page.findings] == ["Regression", "Cause"]
    assert "Look at tests/support/explained_tasks.py:" in page.answer
    (tree,), (changes,) = page.charts("The parts of a step"), page.charts("What changed in a step")
    assert all(re.fullmatch(r"(new|n/a|[\d.]+ .s) → [\d.]+ .s", figure) for figure, *_ in tree.readouts[0])
    added, name, *_ = changes.readouts[0][0]
    assert (added[0], name.endswith("SlowerReward.reward")) == ("+", True)
    assert re.match(r"CAUSE env:Env \(.*\) is [\d.]+% slower, and ", report(Path("out").glob("explain_*")).answer)
    bench(*test, "--threshold", 0.5)
    page = report("out")
    assert (page.answer[:4], page.findings, "before this comparison" in page.panels[0]) == ("PASS", [], True)
    assert write_report("out", "r.html").sections[:2] == ("comparison", "explanation")
