"""A comparison as a person reads it."""

import re

import pytest
from hypothesis import given, strategies

from isaaclab_bench import compare
from isaaclab_bench.analysis.comparison.judging import judge
from isaaclab_bench.analysis.comparison.wording import format_change
from tests.support.runs import around, runs, saved


def suite(*rates, noise=0.005):
    return [
        run for count, rate in enumerate(rates, 1) for run in runs(around(rate, noise=noise), {"/run/num_envs": count})
    ]


def test_the_first_line_names_what_regressed_and_the_worst_comes_first(bench):
    old, new = suite(1000, 1000, 1000, 1000), suite(1200, 900, 990, 700)
    command = ("compare", saved("old", old), saved("new", new))
    printed = bench(*command).out
    first, _, *rows, last = printed.splitlines()
    assert first == "FAIL: CartPole-v1 (runtime, 4 envs) is 30.0% slower; CartPole-v1 (runtime, 2 envs) is 10.0% slower"
    assert [re.search(r"[-+][\d.]+%", row)[0] for row in rows] == ["-30.0%", "-10.0%", "-1.0%", "+20.0%"]
    assert last == "Verdict: regression (4 workloads: 2 regression, 1 unchanged, 1 improvement)"
    assert printed == f"{compare(old, new)}\n"
    assert ("RAM, peak" in printed, "RAM, peak" in bench(*command, "--details").out) == (False, True)
    assert bench(*command, "--markdown", "-").out.startswith("## Benchmark FAIL: ` CartPole-v1 (runtime, 4 envs) ` is")


@pytest.mark.parametrize(
    ("rate", "noise", "flags", "line"),
    [
        (1000, 0.005, (), "PASS: CartPole-v1 (runtime, 1 env) is not slower by 5% or more"),
        (1200, 0.005, (), "PASS: nothing regressed, and CartPole-v1 (runtime, 1 env) is 20.0% faster"),
        (1000, 0.1, (), "FAIL: cannot tell yet about CartPole-v1 (runtime, 1 env)"),
        (1000, 0.1, ("--allow_inconclusive",), "PASS, as allowed: cannot tell yet about CartPole-v1 (runtime, 1 env)"),
    ],
)
def test_the_first_line_agrees_with_the_exit_code(bench, rate, noise, flags, line):
    outcome = bench("compare", saved("old", suite(1000, noise=noise)), saved("new", suite(rate, noise=noise)), *flags)
    assert (outcome.out.splitlines()[0], outcome.code == 0) == (line, line.startswith("PASS"))


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ([1000], [1000], "One run has no spread: use `ab`"),
        (around(1000, noise=0.03), around(1000, noise=0.03), "Add about 1 run to each side."),
        (around(1000, noise=0.2), around(1000, noise=0.2), "Too noisy: use `ab`"),
        ([1, 1000], [2, 1500], "Too noisy: use `ab`"),
        (around(1000), around(951), "Total FPS is worse by about 4.9%, which is next to the threshold"),
    ],
)
def test_the_advice_is_one_action_and_no_figure_is_absurd(old, new, advice):
    found = compare(runs(old), runs(new))
    assert (found.verdict, found.advice[: len(advice)], str(found).count("Advice")) == ("inconclusive", advice, 1)
    assert not re.search(r"\de\+|1,000|\d{4}", str(found))


def test_a_pass_says_if_it_may_be_faster_or_is_a_little_slower():
    notes = [
        compare(runs(around(1000)), runs(new)).workloads[0].metrics[0].note
        for new in (around(1080, noise=0.04), around(970), around(1000))
    ]
    assert notes == ["it may be faster", "slower, but by less than the threshold", ""]


def test_an_assertion_fails_with_the_table():
    compare(suite(1000), suite(1000)).assert_passed()
    for found in (compare(suite(1000), suite(800)), compare(*runs([1000, 1000]))):
        with pytest.raises(AssertionError) as raised:
            found.assert_passed()
        assert str(raised.value) == str(found)


@pytest.mark.parametrize(
    ("ratio", "text"),
    [(0.9504, "-4.96%"), (0.95, "-5.0%"), (0.9996, "-0.04%"), (1, "+0.0%"), (1e-4, "-99.99%"), (31.4, "31 times")],
)
def test_rounding_never_moves_a_change_onto_the_threshold(ratio, text):
    assert format_change(ratio, 0.05) == text


values = strategies.lists(strategies.floats(0.7, 1.4), min_size=2, max_size=6)


@given(values, values, strategies.floats(0.01, 0.3), strategies.booleans(), strategies.integers(1, 5))
def test_the_interval_shows_why_the_verdict_is_what_it_is(old, new, threshold, higher_is_better, analyses):
    found = judge(old, new, threshold=threshold, higher_is_better=higher_is_better, analyses=analyses)
    worst, best = (found.low - 1, found.high - 1) if higher_is_better else (1 - found.high, 1 - found.low)
    shows = {
        "unchanged": worst > -threshold,
        "improvement": worst > 0,
        "regression": best < 0,
        "inconclusive": worst <= -threshold + 1e-12 and best > -threshold,
    }
    assert shows[found.verdict]
