import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from isaaclab_bench import BenchmarkTrainingRequest, SuccessRateTracker
from isaaclab_bench.envs.engines.cartpole import Cartpole
from isaaclab_bench.envs.env import Env
from isaaclab_bench.envs.outcomes import Outcomes
from isaaclab_bench.measure.episodes import EpisodeMeans
from isaaclab_bench.measure.probe import EpisodeProbe
from isaaclab_bench.rl.env import LearnerEnv
from isaaclab_bench.workflows.assembly.agents import add_training
from isaaclab_bench.workflows.events import AgentReady, IterationEnded
from isaaclab_bench.workflows.facts import RunFacts


def probe_of(num_envs, device="cpu", *, resets_on_next_step=False):
    return EpisodeProbe(num_envs, torch.device(device), resets_on_next_step=resets_on_next_step, spreads=True)


def record(probe, rewards, done, truncated=None, success=None):
    flags = [torch.tensor(each, dtype=torch.bool) for each in (done, truncated or [0] * len(done))]
    probe.record(torch.tensor(rewards), *flags, success)


@pytest.mark.parametrize("resets_on_next_step", [False, True])
def test_no_step_reads_anything_back(resets_on_next_step):
    probe = probe_of(4, "meta", resets_on_next_step=resets_on_next_step)
    probe.expect_early_time_limits(within_steps=1)
    done = torch.empty(4, dtype=torch.bool, device="meta")
    for success in (None, 0.5, torch.empty((), device="meta")):
        probe.record(torch.empty(4, device="meta"), done, done, success)
    with pytest.raises(NotImplementedError, match="meta"):  # So a read would have failed above.
        probe.take()


@pytest.mark.parametrize("is_play", [False, True])
def test_nor_does_the_env_around_it(is_play):
    env = Env(Cartpole(num_envs=4, device="meta", seed=0), task="", device="meta")
    learner = LearnerEnv(env, env.reset(), env.step, keeps_groups=False, is_play=is_play)
    learner.step_flat(torch.empty(4, 1, device="meta"))
    assert (learner.groups()["policy"].device.type, learner.done.device.type) == ("meta", "meta")


def test_the_mean_is_over_episodes():
    probe = probe_of(1)
    for reward in (-30.0, -20.0, -10.0):
        record(probe, [reward], [1])
    summary = probe.summary()
    assert (summary.count, summary.reward.mean, summary.reward.std, summary.reward.peak) == (3, -20, 10, -10)
    assert (probe.take(), probe.take()) == (EpisodeMeans(3, -20, 1, None), EpisodeMeans(0, None, None, None))


def test_success_is_weighted_by_the_episodes_and_not_by_the_wait():
    probe = probe_of(4)
    for done, success in (([0] * 4, math.nan), ([1, 0, 0, 0], 1.0), ([0] * 4, 1.0), ([0, 1, 1, 1], torch.tensor(0.0))):
        record(probe, [1.0] * 4, done, success=success)
    assert probe.take().success == 0.25


def test_a_first_episode_cut_short_by_a_set_clock_is_left_out():
    probe = probe_of(2)
    probe.expect_early_time_limits(within_steps=3)
    record(probe, [1.0, 5.0], [1, 1], truncated=[1, 0])
    record(probe, [7.0, 0.0], [1, 0], truncated=[1, 0])
    assert probe.take() == EpisodeMeans(2, 6, 1, None)


@pytest.mark.parametrize("resets_on_next_step", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_flags_on_the_host_spare_work_and_change_no_figure(resets_on_next_step, seed, monkeypatch):
    random = np.random.default_rng(seed)
    quick, full = (probe_of(3, resets_on_next_step=resets_on_next_step) for _ in range(2))
    on_host, in_torch = (Outcomes(probe, 3, torch.as_tensor, torch.bool) for probe in (quick, full))
    recorded, ends = [], 0
    monkeypatch.setattr(quick, "record", lambda *step: recorded.append(EpisodeProbe.record(quick, *step)))
    for probe in (quick, full):
        probe.expect_early_time_limits(within_steps=8)
    for _ in range(200):
        step = random.normal(size=3), *(random.random((2, 3)) < 0.04)
        info = {"is_success": random.random(3) < 0.5} if random.random() < 0.1 else {}
        on_host.record(*step, info)
        in_torch.record(*map(torch.as_tensor, step), info)
        ends += np.any(step[1:])
    assert 0 < len(recorded) == ends < 100
    assert quick.summary() == full.summary()


def test_a_nan_reward_spoils_its_own_episode_alone():
    probe = probe_of(2)
    record(probe, [math.nan, 1.0], [0, 1])
    assert probe.take().reward == 1
    record(probe, [1.0, 1.0], [1, 0])
    assert math.isnan(probe.take().reward)
    record(probe, [2.0, 1.0], [1, 0])
    assert probe.take().reward == 2


def test_a_long_training_run_keeps_every_iteration():
    facts = RunFacts(BenchmarkTrainingRequest("rsl_rl", "x", num_envs=1))
    facts.add(AgentReady("ppo", "default", 1, 12_000, ()))
    for index in range(12_000):
        facts.add(IterationEnded(0.001, 0.009 if index % 2 else 0.001, EpisodeMeans(1, 1.0, 1.0, None)))
    machine = SimpleNamespace(resources=None)
    draft = SimpleNamespace(facts=facts, usage=machine, fields={}, evidence={}, unmeasured={}, non_finite={})
    draft.finite = lambda location, value: value
    add_training(draft)
    runtime = draft.fields["runtime"]
    assert (runtime.iterations_completed, len(draft.fields["learning"].reward.series_per_iter)) == (12_000, 12_000)
    assert (runtime.total_wall_time_s, runtime.total_fps.mean) == (pytest.approx(60), pytest.approx(200))


def test_the_success_tracker_judges_the_last_window():
    tracker = SuccessRateTracker(threshold=0.5, window=2, num_steps_per_env=2)
    seen = []
    for values in ((0.0, 0.5), (1.0, torch.tensor(0.5)), (None, None), (0.5, None)):
        for value in values:
            tracker.record_step({} if value is None else {"log": {"Metrics/success_rate": value}})
        tracker.all_reduce_iteration("cpu")
        seen.append((tracker.at_iteration_boundary, tracker.end_iteration(), tracker.converged))
    assert seen == [(True, 0.25, False), (True, 0.75, False), (True, None, False), (True, 0.5, True)]
    assert (tracker.current_iteration, tracker.tail_mean) == (3, 0.625)
