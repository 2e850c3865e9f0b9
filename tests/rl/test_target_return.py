"""The time to a return and the hyperparameters, with the real libraries."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from isaaclab_bench import plan_sweep
from isaaclab_bench.analysis.learning.comparison import compare_learning
from isaaclab_bench.rl.hyperparameters import hyperparameters
from isaaclab_bench.rl.settings import Settings
from tests.support import learning_tasks as tasks
from tests.support.learning_tasks import ROLLOUT


class Improves(tasks.Scripted):
    """Each iteration has 16 episodes of 8 steps, whose return is -80, then -72, and so on."""

    lengths = (8,)

    def work(self, actions):
        self.rewards = torch.full_like(self.rewards, (self.steps - 1) // ROLLOUT - 10)


class ImprovesUntilPoisoned(Improves):
    def work(self, actions):
        super().work(actions)
        self.rewards *= torch.nan if self.steps > 3 * ROLLOUT else 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "override", "expected"),
    [
        ("rsl_rl", "algorithm.num_mini_batches=999", {"algorithm.num_mini_batches": 64, "algorithm.optimizer": "adam"}),
        ("rl_games", "params.config.gamma=0.5", {"params.config.gamma": 0.5, "params.config.num_actors": 4}),
        ("skrl", "agent.learning_rate=3e-4", {"agent.learning_rate": 3e-4, "agent.kl_threshold": 0}),
        ("sb3", "n_minibatches=2", {"batch_size": 64, "target_kl": None, "policy_kwargs.ortho_init": True}),
    ],
)
def test_training_stops_at_the_return_and_records_its_config(run, tmp_path, library, override, expected):
    goal = ("--max_iterations", 9, "--target_return", -64, "--check_success")
    bundle = run("training", library, Improves, *goal, f"agent.{override}")
    target, values = bundle.evidence.training.return_target, bundle.evidence.agent.hyperparameters
    assert bundle.learning.reward.series_per_iter == [-80, -72, -64]
    assert (target.iteration, target.frames, target.episodes) == (3, 3 * ROLLOUT * 4, 16)
    assert (target.stops_training, target.holds_at_end) == (True, True)
    assert target.time_s == pytest.approx(bundle.runtime.total_wall_time_s)
    assert {key: values[key] for key in expected} == expected
    assert [word for word in (str(tmp_path), " at 0x", "seed") if word in json.dumps(values)] == []


@pytest.mark.slow
def test_a_target_chosen_afterwards_gives_the_same_time(run):
    bundle = run("training", "rsl_rl", Improves, "--max_iterations", 5, "--target_return", -70)
    target = bundle.evidence.training.return_target
    (seed,) = compare_learning(bundle, -69).tables[0].rows[0].seeds
    assert (bundle.runtime.iterations_completed, target.iteration, target.stops_training) == (5, 3, False)
    assert (seed.frames, seed.seconds, seed.final_return) == (target.frames, pytest.approx(target.time_s), -48)


@pytest.mark.slow
def test_the_return_takes_the_place_of_success_as_the_stop(run, refusal):
    goal = ("--max_iterations", 4, "--success_window", 1, "--check_success", "--target_return", 1000)
    bundle = run("training", "rsl_rl", tasks.SucceedsFromTheThirdIteration, *goal)
    figures = bundle.evidence.training
    assert (bundle.runtime.iterations_completed, figures.target.iteration, figures.target.stops_training) == (
        4,
        3,
        False,
    )
    assert (figures.return_target.time_s, figures.return_target.holds_at_end) == (None, False)
    assert "--target_return" in refusal("training", "rsl_rl", Improves, "--num_envs", 4, "--check_success")


@pytest.mark.slow
def test_seeds_that_really_fail_stay_in_their_row(run):
    goal = ("--max_iterations", 5, "--target_return", -50)
    bundles = [run("training", "rsl_rl", ImprovesUntilPoisoned, *goal, "--seed", seed, code=1) for seed in (1, 2)]
    (row,) = compare_learning(bundles, -50).tables[0].rows
    assert (row.reached, len(row.seeds), row.seconds.value) == (0, 2, None)


def test_a_sweep_takes_a_negative_return(tmp_path):
    options = "options: {task: CartPole-v1, rl_library: sb3}"
    (tmp_path / "sweep.yaml").write_text(f"workflow: training\n{options}\nmatrix: {{target_return: [-150, -1e3]}}")
    plan = plan_sweep(tmp_path / "sweep.yaml")
    assert [request.target_return for request in plan] == [-150, -1000]


def test_any_config_becomes_plain_json_without_its_secrets(tmp_path):
    config = {
        "seed": 1,
        "logs": tmp_path / "run_1",
        "clip": float("inf"),
        "rate": np.float32(0.5),
        "layers": [{"units": (8, 8), "kind": torch.nn.ELU}],
        "thing": object(),
        "logger": {"api_key": 123456, "url": "https://me:hunter2@example.org"},
    }
    trainer = SimpleNamespace(
        settings=Settings(config),
        library_defaults=lambda: {"clip": 1, "logger": None, "gamma": 0.9},
        setup=SimpleNamespace(folder=tmp_path / "run_1"),
        seed_key="seed",
        budget_key="max_iterations",
    )
    assert hyperparameters(trainer) == {
        "clip": "inf",
        "gamma": 0.9,
        "layers.0.kind": "torch.nn.modules.activation:ELU",
        "layers.0.units": [8, 8],
        "logger.api_key": "***",
        "logger.url": "https://me:***@example.org",
        "rate": 0.5,
        "thing": "builtins:object",
    }
