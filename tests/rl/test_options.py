import sys
from pathlib import Path

import pytest

from isaaclab_bench import BenchmarkPlayRequest, BenchmarkTrainingRequest, UsageError, run_training_benchmark
from isaaclab_bench.measure.episodes import EpisodeMeans
from isaaclab_bench.rl.settings import nearest_divisor
from isaaclab_bench.workflows.events import AgentReady, IterationEnded
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.monitor import progress_of
from isaaclab_bench.workflows.preparation import prepare
from tests.support import learning_tasks as tasks
from tests.support.tasks import task


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "tokens", "words"),
    [
        ("rsl_rl", ["agent.algorithm.learning_rte=0.1"], "Did you mean learning_rate"),
        ("rsl_rl", ["agent.num_steps_per_env=many"], "wrong type"),
        ("rsl_rl", ["agent.num_steps_per_env=0"], "at least 1"),
        ("rsl_rl", ["agent.device=cuda:0"], "contradicts the run's device"),
        ("rsl_rl", ["agent.seed=7"], "contradicts the run's seed"),
        ("rsl_rl", ["agent.max_iterations=2", "--max_iterations", 3], "Give one of them"),
        ("rsl_rl", ["--algorithm", "PPO"], "option of skrl"),
        ("rsl_rl", ["--agent", "other_cfg_entry_point"], "no agent config"),
        ("rsl_rl", ["--check_success"], "reports none"),
        ("rsl_rl", ["--measure_sync_step"], "makes none"),
        ("rsl_rl", ["--video_length", 5], "without --video"),
        ("rsl_rl", ["--ema_alpha", 2], "from 0 to 1"),
        ("rsl_rl", ["--log_project_name", "x"], "needs --logger"),
        ("skrl", ["--ml_framework", "jax"], "not supported"),
        ("skrl", ["--algorithm", "MAPPO"], "this task has one"),
        ("skrl", ["--algorithm", "AMP"], "no default one"),
    ],
)
def test_what_cannot_work_is_refused(refusal, library, tokens, words):
    assert words in refusal("training", library, tasks.Scripted, *tokens)


def test_a_missing_library_names_its_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "rl_games", None)
    assert '".[rl-games]"' in refusal("training", "rl_games", tasks.Scripted)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "override", "used"),
    [
        ("rsl_rl", "agent.algorithm.num_mini_batches=1000", 48),
        ("rl_games", "+agent.params.config.minibatch_size=1000", 96),
        ("skrl", "agent.agent.mini_batches=1000", 48),
        ("sb3", "agent.batch_size=1000", 96),
    ],
)
def test_a_batch_size_that_does_not_fit_is_adjusted_on_record(run, library, override, used):
    evidence = run("training", library, tasks.Scripted, override, "--max_iterations", 1, num_envs=3).evidence
    ((key, configured, adjusted),) = [(each.key, each.configured, each.used) for each in evidence.agent.adjustments]
    assert (f"agent.{key}=" in override, configured, adjusted) == (True, 1000, used)
    assert any(key in notice for notice in evidence.notices)


def test_the_nearest_divisor_is_nearest_by_ratio():
    assert [nearest_divisor(96, 40), nearest_divisor(97, 8), nearest_divisor(96, 5, multiple_of=8)] == [48, 97, 8]


@pytest.mark.slow
@pytest.mark.parametrize("library", tasks.LIBRARIES)
def test_one_env_trains(run, library):
    assert run("training", library, tasks.Scripted, "--max_iterations", 2, num_envs=1).learning.ep_length.final_raw == 3


@pytest.mark.slow
def test_backend_args_reach_the_library(bench):
    tokens = ("--logger", "tensorboard", "--run-name=night", "agent.num_steps_per_env=8", "agent.max_iterations=3")
    request = BenchmarkTrainingRequest("rsl_rl", task(tasks.Scripted), num_envs=4, backend_args=tokens, in_process=True)
    bundle = run_training_benchmark(request).bundle
    folder = Path(bundle.checkpoint_path).parent
    assert (bundle.runtime.steps_per_iteration, bundle.run.max_iterations) == (32, 3)
    assert "night" in folder.name
    assert list(folder.glob("events.out.tfevents*"))


@pytest.mark.slow
def test_sb3_prints_its_log_on_request(bench):
    tokens = ("--task", task(tasks.Scripted), "--max_iterations", 2, "--log_interval", 100, "--keep_all_info")
    assert "total_timesteps" in bench("training", "--rl_library", "sb3", "--in_process", *tokens).err


@pytest.mark.slow
def test_a_seed_repeats_a_run(run):
    curves = [
        run("training", "skrl", "Bench-Cartpole-v0", "--max_iterations", 3, "--seed", seed, num_envs=16).learning.reward
        for seed in (1, 1, 2)
    ]
    assert curves[0] == curves[1] != curves[2]


def test_isaac_labs_way_of_passing_flags_without_a_field_works():
    prepared = prepare(
        BenchmarkPlayRequest("sb3", "x", backend_args=("--video", "--video_length", "9", "--keep-all-info"))
    )
    assert (prepared.video, prepared.video_length, prepared.library_options) == (True, 9, {"keep_all_info": True})
    assert prepare(prepared) == prepared
    with pytest.raises(UsageError, match="Did you mean --logger"):
        prepare(BenchmarkTrainingRequest("rsl_rl", "x", backend_args=("--loger", "wandb")))


def test_progress_shows_iteration_rate_and_the_latest_reward():
    facts = RunFacts(BenchmarkTrainingRequest("sb3", "x", num_envs=100))
    facts.add(AgentReady("ppo", "default", 10, 50, ()))
    facts.add(IterationEnded(0.1, 0.25, EpisodeMeans(2, 12.5, 3, None)))
    facts.add(IterationEnded(0.1, 0.5, EpisodeMeans(0, None, None, None)))
    assert progress_of(facts, 0, 1.0) == (2, 50, "iterations, 2,000 FPS, reward 12.5")
