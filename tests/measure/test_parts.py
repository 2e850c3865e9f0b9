"""The timer of a step's parts, on a clock that the test moves."""

import sys
import threading
import time
from types import SimpleNamespace

import pytest

from isaaclab_bench.measure.cuda import QueuingDevice, time_kernels
from isaaclab_bench.measure.parts import DEVICE, OUTSIDE, UNATTRIBUTED, Part, PartTimer
from isaaclab_bench.measure.turns import CpuTimes


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(ns=0, queued=0)
    clock.work = lambda ns: setattr(clock, "ns", clock.ns + ns)
    clock.wait = lambda: (clock.work(clock.queued), setattr(clock, "queued", 0))
    monkeypatch.setattr(time, "perf_counter_ns", lambda: clock.ns)
    return clock


class Term:
    def __init__(self, work, cost):
        self.work, self.cost = work, cost

    def __call__(self):
        self.work(self.cost)

    @property
    def data(self):
        return self.work(self.cost)


def run(timer, step, *parts):
    env = SimpleNamespace(step=step)
    with timer.around([*parts, Part(UNATTRIBUTED, env, "step")]):
        env.step()
    return {name: ns for name, ns in timer.own_ns.items() if ns and name != OUTSIDE}


def test_time_counts_for_the_innermost_part_alone(clock):
    sensor, other = Term(clock.work, 5), Term(clock.work, 100)
    config = SimpleNamespace(func=lambda: (clock.work(2), sensor.data, other.data))
    parts = Part("observations.a", config, "func"), Part("sensors.a", sensor, "data")
    found = run(PartTimer(), lambda: (clock.work(1), config.func(), config.func()), *parts)
    assert found == {UNATTRIBUTED: 1, "observations.a": 204, "sensors.a": 10}


def test_terms_of_one_class_are_told_apart_and_stay_what_they_are(clock):
    first, second = (SimpleNamespace(func=Term(clock.work, cost)) for cost in (3, 4))
    before = dict(vars(Term))

    def step():
        assert (type(first.func), first.func.cost) == (Term, 3)
        first.func(), second.func()

    assert run(PartTimer(), step, Part("a", first, "func"), Part("b", second, "func")) == {"a": 3, "b": 4}
    assert dict(vars(Term)) == before
    assert Part("a", first, "func").source.endswith(f"test_parts.py:{Term.__call__.__code__.co_firstlineno}")
    assert Part("a", first.func, "data").source.endswith(f":{Term.data.fget.__code__.co_firstlineno + 1}")


def test_a_method_of_an_object_with_slots_is_timed(clock):
    class Sim:
        __slots__ = ()

        def step(self):
            clock.work(6)

    sim = Sim()
    assert run(PartTimer(), lambda: sim.step(), Part("physics", sim, "step")) == {"physics": 6}


def test_a_term_that_the_env_swaps_meanwhile_stays_swapped(clock):
    config = SimpleNamespace(func=print)
    run(PartTimer(), lambda: setattr(config, "func", len), Part("a", config, "func"))
    assert config.func is len


def test_a_call_from_another_thread_is_not_booked(clock):
    config, timer = SimpleNamespace(func=lambda: clock.work(7)), PartTimer()

    def step():
        (thread := threading.Thread(target=config.func)).start()
        thread.join()

    assert run(timer, step, Part("a", config, "func")) == {UNATTRIBUTED: 7}


def test_queued_work_counts_for_the_part_that_queued_it(clock):
    def queue(ns):
        clock.queued += ns

    sim, terms = SimpleNamespace(step=lambda: queue(50)), SimpleNamespace(read=clock.wait)
    parts = Part("physics", sim, "step"), Part("rewards", terms, "read")
    found = run(PartTimer(QueuingDevice("cpu", clock.wait)), lambda: (sim.step(), terms.read(), queue(9)), *parts)
    assert found == {"physics": 50, DEVICE: 9}


def test_an_interruption_is_left_out_and_a_sleep_is_not(clock, monkeypatch):
    monkeypatch.setattr(time, "thread_time_ns", lambda: 0)
    scheduling = SimpleNamespace(times=lambda: CpuTimes(0, 0, clock.queued))

    def interrupted():
        clock.work(5_000_000)
        clock.queued += 4_000_000

    calls = SimpleNamespace(a=interrupted, b=lambda: clock.work(3_000_000))
    parts = Part("a", calls, "a"), Part("b", calls, "b")
    assert run(PartTimer(None, scheduling), lambda: (calls.a(), calls.b()), *parts) == {"a": 1_000_000, "b": 3_000_000}


@pytest.mark.parametrize("library", ["torch", "warp"])
def test_on_cuda_parts_get_ranges_and_a_capture_gets_no_wait(library, monkeypatch):
    log, card = [], SimpleNamespace(is_capturing=False, by_torch=False)
    nvtx = SimpleNamespace(range_push=log.append, range_pop=lambda: log.append("pop"))
    cuda = SimpleNamespace(is_initialized=lambda: True, is_current_stream_capturing=lambda: card.by_torch, nvtx=nvtx)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.setitem(sys.modules, "warp", SimpleNamespace(is_cuda_available=lambda: True, get_device=lambda _: card))
    sim, flag = SimpleNamespace(step=tuple), "by_torch" if library == "torch" else "is_capturing"

    def step():
        setattr(card, flag, True)
        sim.step()
        setattr(card, flag, False)

    run(PartTimer(QueuingDevice("cuda:0", lambda: log.append("wait"))), step, Part("physics", sim, "step"))
    assert log == ["wait", UNATTRIBUTED, "physics", "pop", "pop", "wait"]


def test_kernels_are_the_profilers_events_on_the_device(monkeypatch):
    """The real profiler runs on the CPU, and two of its events are relabelled as a card's."""
    import torch

    real = torch.profiler.profile

    class OnCard(real):
        def __init__(self, activities):
            assert activities == [torch.profiler.ProfilerActivity.CUDA]
            super().__init__(activities=[torch.profiler.ProfilerActivity.CPU])

        def key_averages(self):
            events = super().key_averages()
            for event in events:
                if microseconds := {"aten::add": 40, "aten::mul": 400}.get(event.key):
                    event.device_type, event.device_time_total = torch.autograd.DeviceType.CUDA, microseconds
            return events

    monkeypatch.setattr(torch.profiler, "profile", OnCard)
    values = torch.ones(2)
    kernels = time_kernels(lambda: (values + values + values) * values.sum(), tuple, 4)
    assert [tuple(vars(each).values()) for each in kernels] == [("aten::mul", 1e-4, 1), ("aten::add", 1e-5, 2)]
