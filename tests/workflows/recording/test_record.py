"""`record` around a loop in the calling process."""

import copy
import gc
import pickle
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import isaaclab_bench as api
from isaaclab_bench.schema.metrics import metrics_of
from tests.support.commands import only_bundle
from tests.support.recorded_tasks import Five, Known, Queueing

pytestmark = pytest.mark.usefixtures("bench")


def recorded(env, rollouts, *, update=lambda: None, action=None, **options):
    with api.record(env, **options) as run:
        for steps in rollouts:
            for _ in range(steps):
                run.env.step(action)
            update()
            run.iteration()
    return run.result.bundle


def curves(bundle):
    learning = bundle.learning
    return (
        learning.reward.series_per_iter,
        learning.ep_length.series_per_iter,
        bundle.evidence.training.episodes_per_iter,
    )


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
def test_frames_and_returns_are_exact(bench, library):
    bundle = recorded(Known(library), [2] * 3, library="cleanrl", output="out", labels={"a": "b"})
    # Step 3 ends env 0, step 4 env 1, and step 6 envs 0 and 2.
    assert curves(bundle) == ([None, (3 + 8) / 2, (3 + 18) / 2], [None, 3.5, 4.5], [0, 2, 2])
    assert (bundle.runtime.iterations_completed, bundle.runtime.steps_per_iteration, bundle.run.num_envs) == (3, 6, 3)
    assert (bundle.kind, bundle.run.status, bundle.evidence.rl_library) == ("training", "completed", "cleanrl")
    assert (only_bundle("out"), bundle.evidence.labels) == (bundle, {"a": "b"})
    assert bench("validate", "--strict", "out").code == 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_random_episodes_agree_with_a_plain_count(mode):
    envs = gymnasium.make_vec("CartPole-v1", 5, "sync", {"autoreset_mode": mode})
    counted = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs, buffer_length=1000)
    counted.reset(seed=1)
    with api.record(envs) as run:
        for actions in np.random.default_rng(0).integers(2, size=(300, 5)):
            counted.step(actions)
        run.iteration()
    returns = [pytest.approx(np.mean(counted.return_queue))]
    assert curves(run.result.bundle) == (returns, returns, [len(counted.return_queue)])  # Each step pays 1.


@pytest.mark.parametrize("dtypes", [["f4"], ["i8"], ["f8", "f4", "i2"]])
def test_a_long_episode_is_exact_whatever_the_type_of_its_rewards_and_though_their_array_is_reused(dtypes):
    class Long:
        num_envs, steps = 100, 0
        buffers = tuple(np.zeros(100, dtype) for dtype in dtypes)

        def step(self, actions):
            self.steps += 1
            rewards = self.buffers[self.steps % len(dtypes)]
            rewards[:] = self.steps
            return np.zeros((100, 1)), rewards, np.full(100, self.steps == 300), np.zeros(100, bool), {}

    assert curves(recorded(Long(), [150, 150])) == ([None, 300 * 301 / 2], [None, 300], [0, 100])


def test_a_thread_inside_the_loops_process_samples_once_a_second():
    began = time.monotonic()
    samples = recorded(Known(), [1] * 3, update=lambda: time.sleep(0.4)).evidence.host.ram_samples
    assert 2 <= samples <= 2 + (time.monotonic() - began)


def test_an_iteration_holds_its_update_and_its_rollout_does_not():
    bundle = recorded(Known(), [4] * 3, update=lambda: time.sleep(0.1))
    figures = bundle.evidence.training
    assert all(
        total - rollout >= 0.1
        for total, rollout in zip(figures.iteration_times_s, figures.collection_times_s, strict=True)
    )
    assert bundle.runtime.total_fps.mean == pytest.approx(36 / sum(figures.iteration_times_s))
    assert (bundle.evidence.steps.count, bundle.evidence.steps.max_s < 0.1) == (11, True)
    assert bundle.evidence.rl_library == "custom"


def test_iterations_of_any_length_give_frames_over_time():
    bundle = recorded(Known(), [1, 0, 2, 4])
    figures = bundle.evidence.training
    assert (figures.frames_per_iter, figures.total_frames, bundle.runtime.iterations_completed) == ([3, 6, 12], 21, 3)
    uneven = recorded(Known(), [1, 2])
    assert metrics_of(uneven)["total_fps"].value == pytest.approx(9 / uneven.runtime.total_wall_time_s)


def test_without_an_iteration_it_is_a_runtime_bundle_whose_window_leaves_out_the_first_step_and_the_tail():
    class Compiling(Known):
        def work(self):
            time.sleep(0.5 * (self.steps == 1))

    with api.record(Compiling(), library="cleanrl") as run:
        time.sleep(0.5)
        for _ in range(11):
            run.env.step(None)
            time.sleep(0.002)
        time.sleep(0.5)
    runtime = run.result.bundle.runtime
    assert (run.result.bundle.kind, runtime.iterations_completed, runtime.steps_per_iteration) == ("runtime", 10, 3)
    assert 0.018 <= runtime.total_wall_time_s < 0.5 <= runtime.startup_time_s.first_step
    assert runtime.environment_step_timing.environment_step_time_s.mean < runtime.iteration_time_s.mean
    tail, whole = run.result.bundle.evidence.notices
    assert ("A last update there is not counted" in tail, "whole loop" in whole) == (True, True)


@pytest.mark.parametrize("warmup_steps", [0, 1, 4])
def test_queued_work_is_waited_for_at_the_ends_alone(warmup_steps):
    with api.record(env := Queueing(), warmup_steps=warmup_steps) as run:
        for _ in range(40 + warmup_steps):
            run.env.step(None)
    runtime = run.result.bundle.runtime
    assert (runtime.iterations_completed, env.waits <= 4) == (40, True)
    assert runtime.total_fps.mean <= 3 * 200
    assert run.result.bundle.evidence.steps.basis == "submission"


def test_time_after_the_last_queued_step_counts_and_is_named():
    with api.record(Queueing()) as run:
        for _ in range(5):
            run.env.step(None)
        time.sleep(0.3)
    assert run.result.bundle.runtime.total_wall_time_s >= 0.3
    assert "That counts, since work may have been queued" in run.result.bundle.evidence.notices[0]


def test_a_queued_rollout_is_timed_once_its_length_is_known():
    bundle = recorded(env := Queueing(), [10] * 4)
    assert bundle.runtime.collection_fps.mean <= 3 * 200
    assert (bundle.evidence.training.collection_times_s, env.waits <= 10) == (None, True)
    assert metrics_of(recorded(Queueing(), [10]))["collection_fps"].value is None


def test_no_step_reads_a_value_back():
    reads = []

    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            reads.append(function)
            return function(*args, **(kwargs or {}))

    class OnNoDevice(Known):
        def step(self, actions):
            values = torch.zeros(3, device="meta")  # Reading any of these raises.
            return values[:, None], values, values > 0, values > 0, {"log": {"Metrics/success_rate": values.mean()}}

    with api.record(OnNoDevice()) as run, Watching():
        for _ in range(5):
            run.env.step(None)
    assert (len(reads) > 50, run.result.bundle.run.status) == (True, "completed")
    assert [text for text in run.result.bundle.evidence.notices if "counted" in text] == []


def test_a_rollout_in_inference_mode_and_rewards_with_a_gradient_are_counted():
    class Differentiable(Known):
        def step(self, actions):
            observations, rewards, *rest = super().step(actions)
            return observations, rewards * actions, *rest

    weight = torch.ones((), requires_grad=True)
    with api.record(Differentiable("torch")) as run:
        for mode in (True, False):
            with torch.inference_mode(mode):
                for _ in range(3):
                    run.env.step(weight)
            run.iteration()
    assert curves(run.result.bundle)[2] == [1, 3]


@pytest.mark.parametrize(
    ("error", "status"), [(ValueError("diverged"), "crashed"), (KeyboardInterrupt(), "interrupted")]
)
def test_an_exception_leaves_a_bundle_and_goes_on_up(error, status):
    def loop():
        with api.record(Known(), library="cleanrl") as run:
            for _ in range(2):
                run.env.step(None)
                run.iteration()
            raise error

    with pytest.raises(type(error)) as raised:
        loop()
    bundle = only_bundle()
    assert (raised.value, bundle.run.status, bundle.runtime.iterations_completed) == (error, status, 2)
    assert (bundle.evidence.failure.phase, "raise error" in bundle.evidence.failure.details) == ("timed_window", True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"paid": lambda self: [1, np.nan, 1]}, "NaN in rewards of 1 of 3 envs"),
        ({"step": lambda self, actions: (0, 1)}, "returned 2 values"),
        ({"step": lambda self, actions: (0, *np.zeros((3, 2)), {})}, "for its 3 environments"),
    ],
)
def test_work_that_is_not_what_it_claims_has_no_rate_and_the_loop_goes_on(changes, cause, capsys):
    bundle = recorded(type("Wrong", (Known,), changes)(), [2, 2])
    assert (bundle.run.status, metrics_of(bundle)["total_fps"].value) == ("crashed", None)
    assert cause in bundle.evidence.failure.message
    assert cause in capsys.readouterr().err


def test_a_loop_that_never_steps_does_not_pass_for_a_run():
    assert recorded(Known(), [0, 0]).evidence.failure.message.startswith("the loop ended before a step was")


def test_the_env_stays_itself_and_its_copies_are_not_recorded():
    env = Known()
    before = set(vars(env))
    with api.record(env) as run:
        assert run.env is env
        for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
            twin.step(None)
            assert (twin.steps, env.steps) == (1, 0)
        kept = env.step
        kept(None)
        run.iteration()
    kept(None)
    run.iteration()
    assert (set(vars(env)), run.result.bundle.runtime.steps_per_iteration) == (before, 3)


def test_methods_that_are_the_envs_own_are_given_back_and_one_that_cannot_be_replaced_is_left():
    env = type("Fixed", (Known,), {"close": property(lambda self: list)})()
    own = env.step = env.step
    assert recorded(env, [2]).runtime.steps_per_iteration == 6
    assert (vars(env)["step"] is own, "reset" in vars(env)) == (True, False)


def test_the_env_is_not_made_to_build_the_dict_that_slows_its_attributes():
    def has_built_it(each):
        return any(isinstance(held, dict) and "num_envs" in held for held in gc.get_referents(each))

    envs = type("Batch", (gymnasium.vector.SyncVectorEnv,), {})([Five] * 2)
    envs.reset()
    recorded(envs, [2, 2], action=np.zeros((2, 1)))
    assert not has_built_it(envs)
    vars(envs)
    assert has_built_it(envs)


def test_a_reset_of_all_envs_drops_their_open_episodes_and_one_with_a_mask_does_not():
    with api.record(Known()) as run:
        for options in (None, {"reset_mask": np.zeros(3, bool)}):
            run.env.reset()
            for step in range(5):
                run.env.step(None)
                if step == 1:
                    run.env.reset(options=options)
            run.iteration()
    assert curves(run.result.bundle) == ([3, 5.5], [3, 3.5], [1, 2])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_gymnasium_batch_is_described_and_a_reset_is_no_step_of_an_episode(mode):
    envs = gymnasium.make_vec("Five-v0", 2, "sync", {"autoreset_mode": mode})
    envs.reset()
    bundle = recorded(envs, [12, 12], action=np.zeros((2, 1)), seed=7)
    assert curves(bundle)[:2] == ([10, 10], [5, 5])
    evidence = bundle.evidence
    assert (bundle.run.task, bundle.run.seed, evidence.engine.name, evidence.frame.step_s) == (
        "Five-v0",
        7,
        "gymnasium",
        0.1,
    )
    assert (evidence.reset.state, evidence.reset.mode.replace("_", "")) == ("new", mode.lower())


def test_one_env_that_the_loop_resets_itself():
    with api.record(Five()) as run:
        for _ in range(3):
            run.env.reset(seed=11)
            while not run.env.step(None)[2]:
                pass
            run.iteration()
    bundle = run.result.bundle
    assert (curves(bundle), bundle.run.num_envs, bundle.run.seed) == (([10] * 3, [5] * 3, [1] * 3), 1, 11)


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
def test_success_flags_give_the_rate_and_the_time_to_it(library):
    class Succeeding(Known):
        def info(self):
            return {"is_success": self.convert(np.array([True, False, False]))} if self.steps > 3 else {}

    bundle = recorded(Succeeding(library), [6, 6], success_threshold=0.4, success_window=1)
    assert bundle.learning.success_rate.series_per_iter == [1 / 4, 2 / 5]
    assert (bundle.evidence.training.target.iteration, bundle.evidence.training.target.frames) == (2, 36)


def test_a_recorded_loop_has_a_time_to_its_target_return():
    target = recorded(Known(), [12, 6, 6], target_return=1).evidence.training.return_target
    assert (target.episodes, target.iteration, target.frames, target.stops_training) == (12, 2, 54, False)


def test_what_was_not_seen_is_unmeasured_and_the_run_is_no_repeat_of_ours(bench):
    bundle = recorded(Known(), [2, 2], task="Bench-Cartpole-v0")
    assert {"/run/seed", "/runtime/startup_time_s/app_launch"} <= set(bundle.evidence.unmeasured)
    assert metrics_of(bundle)["startup_time_s"].value is None
    envs = gymnasium.make_vec("CartPole-v1", 4)
    envs.reset()
    with api.record(envs, output="own") as run:
        for _ in range(20):
            run.env.step(np.zeros(4, int))
    assert bench("runtime", "--task", "CartPole-v1", "--num_envs", 4, "--in_process", "--output_path", "ours").code == 0
    outcome = bench("compare", "ours", "own")
    assert (outcome.code, "recorded" in outcome.out) == (3, True)


def test_sb3_is_followed_through_its_own_wrappers_and_saves_as_ever():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    with api.record(DummyVecEnv([Five] * 2), library="sb3") as run:
        model = PPO("MlpPolicy", VecNormalize(run.env), n_steps=10, batch_size=20, n_epochs=1, seed=3)
        for _ in range(2):
            model.learn(40, lambda *_: model.save("model") or True, reset_num_timesteps=False)
            run.iteration()
    bundle = run.result.bundle
    assert (curves(bundle), bundle.run.framework, bundle.run.max_iterations) == (([10] * 4, [5] * 4, [4] * 4), "sb3", 4)
    assert not hasattr(PPO.train, "__wrapped__")
    assert PPO.load("model").n_steps == 10


def test_an_off_policy_training_has_blocks_for_iterations_and_ends_before_its_evaluation():
    from stable_baselines3 import SAC
    from stable_baselines3.common.evaluation import evaluate_policy

    with api.record(Five(), library="sb3") as run:
        model = SAC("MlpPolicy", run.env, learning_starts=295, seed=3).learn(300)
        evaluate_policy(model, model.get_env(), 4)
    bundle = run.result.bundle
    assert (bundle.evidence.training.frames_per_iter, curves(bundle)[0], bundle.run.seed) == ([250, 50], [10, 10], 3)
    assert (bundle.evidence.agent.algorithm, metrics_of(bundle)["collection_fps"].value) == ("sac", None)


def test_a_second_agent_is_no_part_of_the_first_ones_training():
    from stable_baselines3 import PPO

    with api.record(Five(), library="sb3") as run:
        for frames in (20, 50):
            PPO("MlpPolicy", run.env, n_steps=10, batch_size=10, n_epochs=1).learn(frames)
    bundle = run.result.bundle
    assert (bundle.runtime.iterations_completed, bundle.run.max_iterations) == (2, 2)
    assert bundle.evidence.notices == ["Another agent began to train later. Only the first one is recorded."]


@pytest.mark.parametrize("batch", ["SameStep", "NextStep", "sb3", "one"])
def test_returns_that_a_wrapper_reports_count_in_place_of_scaled_ones(batch):
    from stable_baselines3.common.vec_env import DummyVecEnv

    def scaled():
        return gymnasium.wrappers.NormalizeReward(gymnasium.wrappers.RecordEpisodeStatistics(Five()))

    if batch in ("sb3", "one"):
        env = DummyVecEnv([scaled] * 2) if batch == "sb3" else scaled()
    else:
        env = gymnasium.vector.SyncVectorEnv([scaled] * 2, autoreset_mode=batch)
    env.reset()
    bundle = recorded(env, [2, 3], action=np.zeros((2, 1)))
    assert (curves(bundle), bundle.evidence.notices) == (([None, 10], [None, 5], [0, 1 if batch == "one" else 2]), [])


def test_scaled_returns_that_no_wrapper_reports_are_named():
    (env := gymnasium.wrappers.NormalizeReward(Five())).reset()
    assert "NormalizeReward has scaled" in recorded(env, [5]).evidence.notices[0]


@pytest.mark.parametrize(
    ("env", "options", "cause"),
    [
        ("CartPole-v1", {}, "needs an env with a step method, not a str"),
        (type("Slotted", (), {"__slots__": (), "step": print})(), {}, "cannot be replaced"),
        (type("Forwarding", (), {"step": property(lambda self: print)})(), {}, "cannot be replaced"),
        (Known(), {"warmup_steps": -1}, "warmup_steps must be"),
        (Known(), {"library": ""}, "library must be"),
        (Known(), {"output": "file/out"}, "file"),
    ],
)
def test_a_mistake_is_refused_before_the_loop(env, options, cause):
    Path("file").touch()
    with pytest.raises(api.UsageError, match=cause), api.record(env, **options):
        pytest.fail("The loop must not start.")


def test_the_files_go_where_the_output_was_when_the_loop_began(monkeypatch, tmp_path):
    Path("elsewhere").mkdir()
    recorded(Known(), [1], update=lambda: monkeypatch.chdir("elsewhere"), output="out")
    assert only_bundle(tmp_path / "out").run.status == "completed"


@pytest.mark.slow
def test_it_needs_no_torch_and_a_fork_writes_no_second_bundle():
    script = """
import os, sys, isaaclab_bench
from tests.support.recorded_tasks import Known
with isaaclab_bench.record(Known()) as run:
    run.env.step(None)
    if not (child := os.fork()):
        run.env.step(None), run.iteration(), sys.exit()
    os.waitpid(child, 0)
    run.iteration()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert only_bundle().runtime.steps_per_iteration == 3
