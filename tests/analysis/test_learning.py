"""`learning`, on recorded runs whose curves are then replaced by known ones."""

import io
from pathlib import Path

import pandas as pd
import pytest

import isaaclab_bench as api
from isaaclab_bench.analysis.learning.comparison import compare_learning
from tests.support.bundles import FIXTURES
from tests.support.runs import runs, saved
from tests.support.trainings import FRAMES, TRAINING, trained

CRASHED = {"/run/status": "crashed", "/evidence/failure": {"cause": "exception", "message": "it blew up"}}
INTERRUPTED = {"/run/status": "interrupted", "/evidence/failure": {"cause": "interrupt", "message": "Ctrl-C"}}


def rising(at, end=100.0, length=10):
    """It passes 50 in iteration `at`."""
    return [10.0 if number < at else end for number in range(1, length + 1)]


def seeds(library, *ats, end=100.0, changes=None, **more):
    return [trained(library, seed, rising(at, end + seed), changes, **more) for seed, at in enumerate(ats)]


def stored_target(threshold, iteration, *, stops=False):
    reached = {"iteration": iteration, "frames": iteration * FRAMES, "time_s": float(iteration)} if iteration else {}
    return {f"{TRAINING}/return_target": {"threshold": threshold, "episodes": 100, "stops_training": stops, **reached}}


def table(bundles, target=50):
    (only,) = compare_learning(bundles, target).tables
    return only


def said(result, words):
    return any(words in note for note in result.notes)


def test_it_says_who_is_first_in_seconds_and_in_frames(bench):
    saved(".", [*seeds("quick", 8, 9, 9, seconds=0.1), *seeds("frugal", 3, 3, 4, end=200), *runs([1000])])
    lines = bench("learning", ".", "--target_return", 50).out.splitlines()
    assert (
        lines[0] == "Walk: quick reaches a return of 50 first, in a median of 900 ms; frugal needs the fewest frames."
    )
    assert [" ".join(line.split()) for line in lines[1:4]] == [
        "Agent Reached Seconds Frames Final return P(improvement)",
        "quick 3 of 3 0.9 [0.8, 0.9] 28,800 [25,600, 28,800] 101 [100, 102] -",
        "frugal 3 of 3 3 [3, 4] 9,600 [9,600, 12,800] 201 [200, 202] 1.00 [1.00, 1.00]",
    ]
    assert "an interval of 75% for 3 seeds" in lines[4]


def test_close_rows_and_single_seeds_have_no_winner():
    for bundles in ([*seeds("a", 3, 4, 6), *seeds("b", 5, 7, 8)], [*seeds("a", 1), *seeds("b", 9)]):
        result = table(bundles)
        assert (result.winner, result.answer.startswith("The seeds cannot tell")) == (None, True)


def test_a_row_that_never_gets_there_is_behind(bench):
    saved(".", [*seeds("a", 3, 3, 4), *seeds("b", 9, 99, 99)])
    printed = " ".join(bench("learning", ".", "--target_return", 50).out.split())
    assert "a reaches a return of 50 first" in printed
    assert "b 1 of 3 > 10 > 32,000" in printed
    assert bench("learning", ".", "--target_return", 500).out.startswith(
        "Walk: No seed is known to reach a return of 500"
    )


def test_a_crashed_seed_counts_against_its_row():
    diverged = trained("a", 1, [10.0, 20.0], CRASHED | {f"{TRAINING}/diverged_at_iteration": 2})
    unstarted = trained(
        "a", 2, [], CRASHED | {"/run/num_envs": None, "/evidence/agent": None, "/evidence/engine": None}
    )
    result = table([*seeds("a", 3), diverged, unstarted])
    (row,) = result.rows
    assert (row.reached, len(row.seeds), row.seconds.value, row.seconds.more_than) == (1, 3, None, None)
    assert (result.final_frames, row.iqm.value) == (10 * FRAMES, (100 + 20) / 2)
    assert said(result, "Seed 1 of a diverged after 2 iterations (it blew up). It counts as never reaching the target")
    assert said(result, "lacks 1 of its 3 seeds")


def test_an_interrupted_seed_might_still_have_got_there():
    (row,) = table([*seeds("a", 3, 5), trained("a", 2, [10.0], INTERRUPTED)]).rows
    assert (row.reached, row.seconds.value, row.seconds.low, row.seconds.high, row.iqm.value) == (2, 4, 1, None, 100.5)


def test_repeats_of_a_seed_are_one_sample():
    result = table([trained("a", 0, [1.0], CRASHED), *seeds("a", 3), *seeds("a", 4), *seeds("a", 5)])
    assert (len(result.rows[0].seeds), result.rows[0].seconds.value) == (1, 3)
    assert said(result, "Left out 3 runs of a whose seed is already counted, 1 of them crashed")


def test_final_returns_are_taken_at_the_same_frames_and_not_from_runs_that_stopped():
    longer = [trained("longer", seed, [*rising(5, 60.0), 900.0]) for seed in range(3)]
    stopping = [trained("stops", seed, rising(2, length=2), stored_target(50, 2, stops=True)) for seed in range(2)]
    stopping.append(trained("stops", 2, rising(99), stored_target(50, None, stops=True)))
    result = table([*seeds("plain", 4, 4, 4), *longer, *stopping], None)
    assert (result.target_return, result.final_frames) == (50, 10 * FRAMES)
    assert {row.name: row.iqm and row.iqm.value for row in result.rows} == {"stops": None, "plain": 101, "longer": 60}
    assert said(result, "The budgets differ, from 32,000 to 35,200 frames")
    assert said(result, "no final return for stops, since runs stopped")


def test_without_one_target_there_are_still_final_returns():
    bundles = [
        *seeds("a", 3, 3, 3, changes=stored_target(50, 3)),
        *seeds("b", 3, 3, 3, end=70, changes=stored_target(60, 3)),
    ]
    result = table(bundles, None)
    assert result.answer == "a ends highest, with an IQM of 101 after 32,000 frames."
    assert (result.rows[1].seconds, result.rows[1].improvement_over["a"].value) == (None, 0)
    assert said(result, "different targets: a return of 50 and a return of 60. For times, give --target_return")


def test_the_runs_own_success_stands_in():
    target = {"threshold": 0.3, "window": 2, "stops_training": False, "iteration": 7, "frames": 22400, "time_s": 7.0}
    result = table(seeds("a", 3, 3, changes={f"{TRAINING}/target": target}), None)
    assert result.answer == "a reaches a success of 0.3 (2 times in a row) with 2 of 2 seeds, in a median of 7 s."


def test_a_run_without_series_tells_only_of_its_own_target():
    bare = {"/learning/reward/series_per_iter": None, "/learning/ep_length/series_per_iter": None, TRAINING: {}}
    bundles = seeds("a", 3, 3, changes=bare | stored_target(50, 3))
    assert (table(bundles).rows[0].seconds.value, table(bundles).rows[0].iqm.value) == (3, 100.5)
    assert (table(bundles, 60).rows[0].reached, said(table(bundles, 60), "no times for a")) == (None, True)


def test_isaac_labs_own_files_have_no_times(bench):
    """The first entries of its rsl_rl curve are above 0, and the next twelve are not."""
    files = sorted(FIXTURES.glob("training-*.json"))
    result = table(files, 0.0)
    assert [(row.reached, row.frames, row.seconds) for row in result.rows] == [(None, None, None)] * 4
    assert (result.winner, said(result, "which Isaac Lab's own files lack")) == (None, True)
    curves = pd.read_csv(io.StringIO(bench("learning", *files, "--csv", "-").out))
    assert curves["seconds"].isna().all()


def test_uneven_iterations_count_their_own_frames():
    uneven = {f"{TRAINING}/frames_per_iter": [1000, 2000, 3000], f"{TRAINING}/total_frames": 6000}
    result = table([trained("a", 0, rising(2, length=3), uneven)])
    assert (result.rows[0].frames.value, result.final_frames) == (3000, 6000)


def test_unlike_runs_are_kept_apart_or_named():
    resumed = seeds("a", 1, changes={"/evidence/request/checkpoint": "latest"})
    diagnostic = seeds("a", 2, changes={"/evidence/request/profile": True})
    elsewhere = seeds("b", 8, 8, 9, seconds=0.01, changes={"/hardware/cpu_name": "Other"})
    comparison = compare_learning([*seeds("a", 3, 3, 4), *elsewhere, *resumed, *diagnostic], 50)
    plain, further = comparison.tables
    assert (further.title, len(comparison.notes)) == ("Walk, resumed from checkpoints", 1)
    assert (plain.ranked_by, plain.winner, plain.rows[1].name) == ("frames", plain.rows[0].name, "b cpu=Other")
    assert said(plain, "different hardware (cpu)")


def test_rows_are_named_by_what_differs(bench):
    plain, edited = (seeds("a", 3, 4, config={"lr": 0.1, "gamma": gamma}) for gamma in (0.99, 0.9))
    saved(".", [*plain, *edited, *seeds("a", 5, 6, overrides=["agent.lr=0.2"], config={"lr": 0.2, "gamma": 0.99})])
    rows = bench("learning", ".", "--json").json()["tables"][0]["rows"]
    assert {row["name"]: row["differing"] for row in rows} == {
        "a gamma=0.99": {"gamma": 0.99, "lr": 0.1},
        "a gamma=0.9": {"gamma": 0.9, "lr": 0.1},
        "a agent.lr=0.2": {"gamma": 0.99, "lr": 0.2},
    }
    assert "gamma=0.99, lr=0.2" in bench("learning", ".").out


def test_a_value_that_follows_the_seed_does_not_split_a_row():
    result = table([trained("a", seed, rising(3), config={"noise_seed": seed}) for seed in range(3)])
    assert (len(result.rows), said(result, "differ in noise_seed")) == (1, True)


def test_the_csv_holds_every_iteration(bench):
    saved(".", [trained("a", 7, [float(number) for number in range(500)], seconds=0.5)])
    assert bench("learning", ".", "--csv", "out/curves.csv").code == 0
    curves = pd.read_csv("out/curves.csv")
    last = curves.iloc[-1][["seed", "iteration", "frames", "seconds", "episodes", "return", "recent_return"]]
    assert (len(curves), last.tolist()) == (500, [7, 500, 500 * FRAMES, 250, 100, 499, 499])


ODD = "x=\\input{a} 5% & $b_c^d ~#|<i>`@me\x1b[2J \u65e5\u00e9"


@pytest.fixture
def odd_files(bench):
    named = {"/run/task": "=Walk_*"}
    crashed = named | CRASHED | {"/evidence/failure/message": "see <b>www.example.org</b> @you"}
    odd = seeds("b", 4, 99, end=-5, changes=named, overrides=[ODD], config={"k": ODD})
    saved(
        "in",
        [*seeds("b", 3, 3, changes=named, config={"k": 1}), trained("b", 5, [1.0], crashed, config={"k": 1}), *odd],
    )
    return bench("learning", "in", "--target_return", 50, "--csv", "t.csv", "--markdown", "t.md", "--latex", "t.tex")


def test_text_from_users_stays_text(odd_files):
    markdown, latex = (Path(name).read_text(encoding="utf-8") for name in ("t.md", "t.tex"))
    assert "\x1b" not in odd_files.out + markdown + latex
    assert pd.read_csv("t.csv")["task"][0] == "'=Walk_*"
    assert "ahead of `` b x=" in markdown
    assert "` <b>www.example.org</b> ` ` @you). `" in markdown
    assert {line.replace("\\|", "").count("|") for line in markdown.splitlines() if line.startswith("|")} == {7}
    assert r"x=\textbackslash{}input\{a\} 5\% \& \$b\_c\textasciicircum{}d \textasciitilde{}\#\textbar{}" in latex
    assert "\\textless{}U+65E5\\textgreater{}\u00e9" in latex


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (["--target_return", "nan"], "must be a number"),
        (["--csv", "-", "--json"], "Only one of"),
        (["--csv", "a", "--latex", "./a"], "a file each"),
        (["--latex", "kept.json"], "may hold results"),
        (["--csv", "."], "it is a folder"),
        ([], "no training run"),
    ],
)
def test_bad_input_gets_one_line(bench, tokens, words):
    api.write_bundle_file(runs([1000])[0], "kept.json")
    assert words in bench("learning", ".", *tokens).refusal()
