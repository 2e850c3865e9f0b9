from types import SimpleNamespace

import pytest

from isaaclab_bench.measure import timers
from isaaclab_bench.measure.timers import CallTimer


@pytest.fixture
def device(monkeypatch):
    """Queued work passes on the timer's clock when the device is synchronized."""
    state = SimpleNamespace(now=0, queued=0)

    def synchronize():
        state.now, state.queued = state.now + state.queued, 0

    state.synchronize = synchronize
    monkeypatch.setattr(timers, "time", SimpleNamespace(perf_counter_ns=lambda: state.now))
    return state


class Base:
    def method(self, value):
        return self, value

    @classmethod
    def of_class(cls, value):
        return cls, value

    @staticmethod
    def static(value):
        return value


class Derived(Base):
    pass


def test_a_call_is_charged_its_own_queued_work_alone(device):
    def step(work):
        device.queued += work

    simulation, each = SimpleNamespace(step=step), []
    timer = CallTimer(device.synchronize, each.append)
    with timer.around(simulation, "step"):
        for work in (5, 7):
            device.queued += 1000
            simulation.step(work=work)
    simulation.step(9)
    assert (timer.calls, timer.total_ns, each) == (2, 12, [5, 7])
    assert simulation.step is step


def test_a_timed_call_inside_another_counts_once(device):
    renderer = SimpleNamespace(inner=lambda: setattr(device, "queued", 5), outer=lambda: renderer.inner())
    timer = CallTimer(device.synchronize)
    with timer.around(renderer, "inner"), timer.around(renderer, "outer"):
        renderer.outer()
    assert (timer.calls, timer.total_ns) == (1, 5)


@pytest.mark.parametrize("name", ["method", "of_class", "static"])
@pytest.mark.parametrize("place", ["instance", "defining class", "subclass"])
def test_a_wrapped_method_behaves_as_before_and_is_restored_exactly(device, place, name):
    instance = Derived()
    owner = {"instance": instance, "defining class": Base, "subclass": Derived}[place]
    members, expected = dict(vars(owner)), getattr(instance, name)(3)
    timer = CallTimer(device.synchronize)
    with timer.around(owner, name):
        assert getattr(instance, name)(3) == expected
    assert timer.calls == 1
    assert dict(vars(owner)) == members


def test_a_call_that_raises_is_not_counted_and_the_method_is_restored(device):
    simulation, timer = Base(), CallTimer(device.synchronize)
    with pytest.raises(TypeError), timer.around(simulation, "method"):
        simulation.method()
    assert (vars(simulation), timer.calls) == ({}, 0)
    with timer.around(simulation, "method"):
        simulation.method(1)
    assert timer.calls == 1
