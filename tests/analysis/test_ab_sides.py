"""The stored runs of an A/B test, in the commands that read them later."""

import pytest

from isaaclab_bench import compare, history, to_records, write_report
from isaaclab_bench.analysis.ab_tests import AbPlace
from tests.support.runs import runs

# The load doubles from pair to pair, which hides the drop from all but a paired interval.
BASELINE = (1000, 2000, 1010, 2020)
CANDIDATE = (900, 1802, 908, 1819)


def side(name, rates, test="one", **changes):
    places = (AbPlace(test, name, pair, 16).labels() for pair in range(1, len(rates) + 1))
    return [runs([rate], {"/evidence/labels": labels | changes})[0] for rate, labels in zip(rates, places, strict=True)]


def test_its_sides_are_compared_in_pairs_whatever_the_order_of_the_files():
    old, new = side("baseline", BASELINE), side("candidate", CANDIDATE)
    found = compare(old, new[::-1])
    assert (found.verdict, found.confidence) == ("regression", pytest.approx(1 - 0.01 / 5))
    assert compare(new, old).verdict == "improvement"


@pytest.mark.parametrize(
    "changes", [{"test": "two"}, {"ab_side": "baseline"}, {"ab_pair": "1"}, {"ab_max_pairs": "many"}, {"ab_pair": "²"}]
)
def test_runs_that_are_not_its_pairs_are_compared_as_any_others(changes):
    found = compare(side("baseline", BASELINE), side("candidate", CANDIDATE, **changes))
    assert (found.verdict, found.confidence) == ("inconclusive", 0.99)


def test_a_missing_partner_ends_the_pairing():
    assert compare(side("baseline", BASELINE), side("candidate", CANDIDATE[:3])).verdict == "inconclusive"


def test_a_report_of_one_test_holds_its_verdict_and_its_candidate(tmp_path):
    result = write_report(
        [*side("baseline", BASELINE), *side("candidate", CANDIDATE)], tmp_path / "ab.html", metrics=["memory"]
    )
    assert (result.comparison.verdict, result.runs, result.workloads) == ("regression", 4, 1)


def test_among_other_runs_its_sides_are_never_averaged(tmp_path):
    mixed = [*side("baseline", BASELINE), *side("candidate", CANDIDATE), *runs([5000])]
    result = write_report(mixed, tmp_path / "all.html")
    assert (result.comparison.verdict, result.runs, result.workloads) == ("regression", 5, 2)
    assert [[round(point.value) for point in each.points] for each in history(mixed)] == [
        [*BASELINE],
        [*CANDIDATE],
        [5000],
    ]
    assert len({record["benchmark"] for record in to_records(mixed)}) == 3
    assert compare(mixed, runs([5000])).workloads[0].metrics[0].baseline_runs == 1
