import pytest

from benchmarks import history
from benchmarks.verdicts import error_rates


@pytest.mark.slow
def test_the_error_rates_hold_in_a_small_simulation():
    found = list(error_rates(trials=600, noises=(0.026, 0.13), counts=((3, 3), (10, 3))))
    assert (len(found), [str(figure) for figure in found if not figure.holds]) == (11, [])


@pytest.mark.slow
def test_those_of_a_history_do_too():
    found = list(history.error_rates(trials=400, lengths=(6, 20)))
    assert (len(found), [str(figure) for figure in found if not figure.holds]) == (13, [])
