import csv
import math
import os
import random
import shlex
import statistics
from datetime import datetime
from pathlib import Path

import pytest

from isaaclab_bench import history
from isaaclab_bench.analysis.history.levels import find_levels
from isaaclab_bench.cli.commands.workflow import parse_workflow
from isaaclab_bench.options.flags import flags_for
from isaaclab_bench.options.values import recorded_request
from isaaclab_bench.workflows.preparation import prepare
from tests.support.repositories import commit
from tests.support.runs import around, checkout, nights, run_at, runs, saved


def noisy(*levels):
    draw = random.Random(len(levels))
    return [fps * draw.gauss(1, 0.01) for fps, count in levels for _ in range(count)]


def at(commit, warp):
    return {"/evidence/task_repository": {"commit": commit}, "/versions/warp": warp}


def test_a_shift_comes_with_its_size_its_commits_and_its_versions(bench):
    rates = noisy((1000, 12), (900, 10))
    bundles = (
        runs(rates[:12], at("aaa", "1.0")) + runs(rates[12:], at("bbb", "1.1")) + runs([1], {"/run/status": "crashed"})
    )
    (found,) = history(bundles[::-1])
    (shift,) = found.shifts
    assert (shift.index, shift.verdict, shift.commit_range, found.left_out) == (12, "regression", "aaa..bbb", 1)
    assert shift.ratio == pytest.approx(0.9, abs=0.015)
    printed = bench("history", saved("out", bundles)).out
    assert ("commits: aaa..bbb" in printed, "version: warp: 1.0 -> 1.1" in printed) == (True, True)
    assert bench("history", "out", "--json").json()["workloads"][0]["shifts"][0]["commit_range"] == "aaa..bbb"


@pytest.mark.parametrize(
    ("rates", "shifts"),
    [
        (noisy((1000, 40), (900, 8), (1000, 40)), [(40, "regression"), (48, "improvement")]),
        (noisy((1000, 5), (500, 5), (1000, 5)), [(5, "regression"), (10, "improvement")]),
        (noisy((1000, 4), (780, 3), (1000, 6)), [(4, "regression"), (7, "improvement")]),
        (noisy((1000, 50), (500, 3), (1000, 50)), [(50, "regression"), (53, "improvement")]),
        (noisy((1000, 3), (500, 3), (750, 3)), [(3, "regression"), (6, "improvement")]),
        (noisy((1000, 30), (300, 1), (1000, 30), (300, 1)), []),
        (noisy((1000, 50), (990, 50)), []),
        ([1000] * 10 + [2000] * 10, [(10, "improvement")]),
        ([1000] * 20, []),
        ([1000, 1000, 500, 500], []),
    ],
    ids=[
        "a dip",
        "in a short series",
        "of three runs",
        "in a long series",
        "half mended",
        "lone outliers",
        "below the threshold",
        "no noise",
        "constant",
        "too few",
    ],
)
def test_what_counts_as_a_shift(rates, shifts):
    assert [(shift.index, shift.verdict) for shift in history(runs(rates))[0].shifts] == shifts


def test_other_hardware_is_a_history_of_its_own():
    found = history(runs(noisy((1000, 8))) + runs(noisy((500, 8)), {"/hardware/cpu_name": "Slow"}))
    assert [(len(each.points), each.shifts) for each in found] == [(8, ()), (8, ())]
    assert found[1].title.endswith("cpu Slow)")


def test_close_shifts_and_a_stair_of_one_run_are_each_placed():
    rates = noisy((100, 30), (115, 7), (210, 4), (260, 5), (320, 1), (1160, 9), (680, 25), (560, 3), (780, 4))
    assert [shift.index for shift in history(runs(rates))[0].shifts] == [30, 37, 41, 46, 47, 56, 81, 84]


def test_the_repeats_of_a_night_are_one_sample_across_midnight():
    draw = random.Random(0)
    flat = [history(nights([1000 * draw.gauss(1, 0.04) for _ in range(12)], repeats=5))[0] for _ in range(20)]
    assert {(len(each.points), each.samples) for each in flat} == {(60, 12)}
    assert sum(bool(each.shifts) for each in flat) <= 1
    (found,) = history(nights(noisy((1000, 8), (800, 4)), repeats=5, commits=["a" * 40] * 12))
    assert [(shift.index, shift.first_after.sample, shift.commit_range) for shift in found.shifts] == [(40, 8, None)]


def test_the_repeats_of_a_commit_are_one_sample_on_a_machine_that_never_rests():
    bundles = [run for number in range(10) for run in runs(around(1000), at(f"{number}" * 7, "1.0"))]
    assert history(bundles)[0].samples == 10


def test_one_commit_in_one_night_is_too_little_to_judge(bench):
    printed = bench("history", saved("out", runs(noisy((1000, 4), (500, 4)), at("aaa", "1.0")))).out
    assert "8 runs in 1 sample, too few to judge" in printed


def test_two_commits_show_a_large_shift_with_a_caution_and_no_small_one():
    def shifts(fps):
        return history(runs(around(1000), at("aaa", "1.0")) + runs(around(fps), at("bbb", "1.0")))[0].shifts

    assert (shifts(950), "cannot show how much nights differ" in shifts(700)[0].notes[-1]) == ((), True)


def test_commits_are_ordered_by_their_dates_whenever_they_were_measured():
    bundles = [
        run
        for day in reversed(range(10, 22))
        for run in runs(around(1000 if day < 17 else 670, 2), checkout(f"{day}" * 20, f"2025-03-{day}T10:00:00+02:00"))
    ]
    (shift,) = history(bundles)[0].shifts
    assert (shift.verdict, shift.first_after.commit, shift.ratio) == ("regression", "17" * 20, pytest.approx(0.67))


def test_the_repository_orders_commits_of_one_date_and_gives_their_subjects(bench):
    commits = [commit({"file": str(number)}, "code", f"Change {number} \x1b[31m`|<b>") for number in range(12)]
    for number in reversed(range(12)):
        if number != 5:
            saved("out", runs([1000 if number < 5 else 670], checkout(commits[number], "2025-03-01T10:00:00Z")))
    printed = bench("history", "out", "--repository", "code", "--markdown", "page.md").out
    assert "run 6: regression, Total FPS -33.0%" in printed
    assert [line.split()[1:4] for line in printed.splitlines() if "commit:" in line] == [
        [commits[number][:12], "Change", str(number)] for number in (6, 5)
    ]
    assert f"find it: isaaclab-bench bisect --good {commits[4]} --bad {commits[6]} --task CartPole-v1" in printed
    assert ("\x1b" in printed, "Change 5 \\x1b[31m`|<b> ``" in Path("page.md").read_text()) == (False, True)
    assert "no folder" in bench("history", "out", "--repository", "absent").refusal()


def test_a_commit_that_looks_like_an_option_gets_no_command():
    (shift,) = history(nights(noisy((1000, 4), (500, 4)), commits=[f"--output={n}" for n in range(8)]))[0].shifts
    assert (shift.commands, shift.commits) == ((), ())


def test_a_change_of_packages_gets_a_command_with_a_threshold_below_the_loss():
    old, new = ({"/versions/warp": each, "/evidence/packages/python": f"3.{each}"} for each in ("1.9.0", "1.11.0"))
    (shift,) = history(nights([1000] * 5, changes=old) + nights([940] * 5, first=5, changes=new))[0].shifts
    (command,) = shift.commands
    assert command.startswith("isaaclab-bench bisect --package warp-lang==1.9.0..1.11.0 --threshold 0.03 --task Cart")


@pytest.mark.parametrize(
    "words",
    [
        "runtime --task 'a b' --num_envs 8 --device cpu --enable_cameras --viz none --duration 2.5 a=[1,2]",
        "startup --task T --top_n 0 --kit_args '--x --y'",
        "training --rl_library rsl_rl --task T --video --video_interval 0 --no_series --logger wandb",
        "play --rl_library sb3 --task T --checkpoint model.zip --num_steps 7",
    ],
)
def test_the_flags_in_a_command_ask_for_the_same_work(words):
    workflow, *tokens = shlex.split(words)
    recorded = recorded_request(prepare(parse_workflow(workflow, tokens)[0]))
    again = recorded_request(prepare(parse_workflow(workflow, flags_for(recorded))[0]))
    assert again == recorded


@pytest.mark.parametrize(("newest", "words"), [([650], "sample lies"), ([650, 660], "2 samples lie"), ([1001], None)])
def test_newest_samples_outside_the_level_are_no_shift_yet(bench, newest, words):
    outcome = bench("history", saved("out", nights(noisy((1000, 12)) + newest, repeats=3)), "--fail_on_regression")
    assert (outcome.code, "0 shifts" in outcome.out) == (0, True)
    assert (
        f"The newest {words} outside the level: Total FPS -3" in outcome.out if words else "outside" not in outcome.out
    )


def test_the_shift_that_the_noise_could_hide_is_the_one_that_is_found_half_of_the_time():
    draw = random.Random(0)

    def series(ratio):
        return [[draw.gauss(math.log(each), 0.03)] for each in [1] * 27 + [ratio] * 3]

    (found,) = history(nights([1000 * math.exp(each) for (each,) in series(1)]))
    assert found.noise == pytest.approx(0.03, abs=0.008)
    hidden = statistics.fmean(find_levels(series(1)).hidden_shift() for _ in range(100))
    assert 0.35 < statistics.fmean(len(find_levels(series(math.exp(-hidden))).means) > 1 for _ in range(300)) < 0.65
    assert found.hidden_shift == pytest.approx(hidden, rel=0.3)


@pytest.mark.parametrize(
    ("levels", "flags", "code"),
    [
        (((1000, 12), (800, 4)), ["--fail_on_regression"], 1),
        (((1000, 12), (800, 4)), [], 0),
        (((1000, 12), (800, 8)), ["--fail_on_regression"], 0),
        (((1000, 12), (800, 8)), ["--fail_on_regression", "--recent", 8], 1),
        (((1000, 12), (800, 3), (1000, 3)), ["--fail_on_regression"], 0),
        (((1000, 12), (600, 3), (800, 3)), ["--fail_on_regression"], 1),
        (((1000, 12), (1200, 4)), ["--fail_on_regression"], 0),
        (((1000, 12),), ["--recent", 8], 2),
    ],
    ids=["recent", "not asked", "old", "asked for longer", "mended", "half mended", "a gain", "half a flag"],
)
def test_only_a_recent_regression_that_lasts_fails(bench, levels, flags, code):
    outcome = bench("history", saved("out", nights(noisy(*levels))), *flags)
    assert (outcome.code, "FAIL" in outcome.out) == (code, code == 1)


@pytest.mark.skipif("NIGHTLY_SERIES" not in os.environ, reason="NIGHTLY_SERIES names no folder of real series")
def test_the_plain_steps_of_real_series_are_placed_on_their_commits():
    """Each CSV file has the columns commit, timestamp and steps_per_second."""
    placed, shifts, files = [], 0, sorted(Path(os.environ["NIGHTLY_SERIES"]).glob("*.csv"))
    for path in files:
        rows = list(csv.DictReader(path.read_text().splitlines()))
        rates = [float(row["steps_per_second"]) for row in rows]
        bundles = [
            run_at(datetime.fromisoformat(row["timestamp"]), rate, checkout(row["commit"], row["timestamp"]))
            for row, rate in zip(rows, rates, strict=True)
        ]
        found = {shift.first_after.commit for shift in history(bundles)[0].shifts}
        shifts += len(found)
        for index in range(3, len(rates) - 2):
            before, after = rates[index - 3 : index], rates[index : index + 3]
            if min(after) > 1.1 * max(before) or max(after) < 0.9 * min(before):
                placed.append(rows[index]["commit"] in found)
    print(f"{sum(placed)} of {len(placed)} plain steps placed, with {shifts} shifts in all")
    assert (statistics.fmean(placed) >= 0.95, shifts <= 14 * len(files)) == (True, True)


def test_a_shift_says_what_else_could_be_its_cause():
    def notes(after):
        before = {"/evidence/steps/p50_s": 1e-9}
        sides = (1000, "a", "2025-03-01T00:00:00Z", before), (500, "b", "2025-03-02T00:00:00Z", after)
        bundles = [
            run
            for first, (fps, name, day, changes) in zip((0, 4), sides, strict=True)
            for run in nights([fps] * 4, first=first, changes=checkout(name * 40, day) | changes)
        ]
        return " ".join(history(bundles)[0].shifts[0].notes)

    slower = {"/evidence/steps/p50_s": 2e-9}
    assert notes(slower) == ""
    assert "lies in a few slow steps" in notes({"/evidence/steps/p50_s": 1e-9})
    assert "just after had uncommitted edits" in notes(slower | {"/evidence/task_repository/edited": True})


def test_an_order_that_is_a_guess_is_said_to_be_one_even_if_it_hides_the_shift(bench, monkeypatch):
    commits = [commit({"file": str(number)}, "code") for number in range(10)]
    commit({"file": ""}, "other")
    for number in (9, 0, 4, 7, 2, 8, 1, 3):
        saved("out", runs([1000 if number < 6 else 670], checkout(commits[number], "2025-03-01T10:00:00Z")))
    saved("new", runs([1000]))
    guess = "8 commits share their dates, and their repository is not at hand"
    printed = bench("history", "out", "--markdown", "page.md").out
    assert ("0 shifts" in printed, guess in printed, guess in Path("page.md").read_text()) == (True, True, True)
    assert guess in bench("history", "out", "--json").json()["workloads"][0]["notes"][0]
    assert guess in bench("compare", "out", "new").out
    bench("report", "out", "--output", "page.html")
    assert guess in Path("page.html").read_text()
    assert "holds none of the runs' commits" in bench("history", "out", "--repository", "other").refusal()
    monkeypatch.chdir("code")
    printed = bench("history", "../out").out + bench("compare", "../out", "../new").out
    assert ("1 shift\n" in printed, "guess" in printed) == (True, False)
