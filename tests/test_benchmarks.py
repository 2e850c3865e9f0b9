"""The benchmarks' own arithmetic. What they measure is never asserted in a test."""

import sys

import pytest

from benchmarks.figures import Figure, report
from benchmarks.rounds import interleaved, median_ratio
from benchmarks.turns import in_turns


def test_rivals_take_turns_at_going_first():
    order = []
    interleaved({name: lambda name=name: order.append(name) for name in "ab"}, rounds=3)
    assert "".join(order) == "abbaab"


def test_commands_in_turns_run_to_their_end_with_their_children():
    child = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'print(2)'], start_new_session=True)"
    found = in_turns({"alone": (sys.executable, "-c", "print(1)"), "parent": (sys.executable, "-c", child)})
    assert {name: each.json() for name, each in found.items()} == {"alone": 1, "parent": 2}


def test_a_command_that_fails_in_its_turn_gives_no_figure():
    with pytest.raises(RuntimeError, match="exited with 1:\nbroken"):
        in_turns({"only": (sys.executable, "-c", "raise SystemExit('broken')")})


def test_a_ratio_is_taken_within_each_round():
    assert median_ratio([2, 30, 4], [1, 10, 4]) == (2, "3 rounds, 1 to 3")


@pytest.mark.parametrize(("value", "code", "word"), [(0.97, 1, "MISSED"), (1.0, 0, "ok"), (1.03, 1, "MISSED")])
def test_a_missed_bound_fails_the_run(capsys, value, code, word):
    assert report([Figure("x", value, "x", at_least=0.98, at_most=1.02)]) == code
    assert capsys.readouterr().out.startswith(word)


def test_a_figure_without_a_bound_or_a_detail_ends_with_its_value():
    assert str(Figure("errors", 0.25, "share")).endswith("errors: 25.00%")
