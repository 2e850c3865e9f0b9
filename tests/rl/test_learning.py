"""The shipped defaults learn, with the real libraries."""

import os
import sys
from pathlib import Path

import pytest
import torch

from isaaclab_bench.envs.engines.cartpole import Cartpole
from tests.support.commands import only_bundle
from tests.support.learning_tasks import LIBRARIES

pytestmark = pytest.mark.slow

NEWER_RSL_RL = Path(sys.prefix) / "rsl-rl-6"


def random_return():
    env, episodes = Cartpole(num_envs=256, device="cpu", seed=0), 0
    for _ in range(400):
        _, _, terminated, truncated, _ = env.step(torch.rand(256, 1) * 2 - 1)
        episodes += int((terminated | truncated).sum())
    return 400 * 256 / episodes


@pytest.mark.parametrize(
    "library", [each if each == "rsl_rl" else pytest.param(each, marks=pytest.mark.thorough) for each in LIBRARIES]
)
def test_the_defaults_learn_the_cart_pole_and_a_new_process_plays_it(run, library):
    trained = run("training", library, "Bench-Cartpole-v0", "--max_iterations", 30, num_envs=256)
    checkpoint = ("--checkpoint", trained.checkpoint_path, "--num_steps", 400)
    played = run("play", library, "Bench-Cartpole-v0", *checkpoint, num_envs=64, in_process=False)
    assert played.reward.mean >= 3 * random_return()
    assert (played.checkpoint_path, played.run.framework) == (trained.checkpoint_path, library)

    resumed = run("training", library, "Bench-Cartpole-v0", *checkpoint[:2], "--max_iterations", 4, num_envs=256)
    assert resumed.runtime.iterations_completed == 4
    assert sum(resumed.evidence.training.episodes_per_iter) < sum(trained.evidence.training.episodes_per_iter[:4]) / 2


@pytest.mark.parametrize("library", LIBRARIES)
def test_discrete_actions_are_learnt_too(run, library):
    run("training", library, "CartPole-v1", "--max_iterations", 15, num_envs=64)
    played = run("play", library, "CartPole-v1", "--checkpoint", "latest", "--num_steps", 520, num_envs=16)
    assert played.reward.mean > 60  # Random actions score 22.
    assert played.reward.mean == played.ep_length.mean  # A step that only resets is no part of an episode.


@pytest.mark.thorough
def test_the_next_major_version_of_rsl_rl_works(bench):
    assert NEWER_RSL_RL.is_dir(), "run `make setup` first"
    env = os.environ | {"PYTHONPATH": str(NEWER_RSL_RL)}
    task = ("--rl_library", "rsl_rl", "--task", "Bench-Cartpole-v0", "--num_envs", 256)
    for workflow, *more in (
        ("training", "--max_iterations", 20, "--logger", "tensorboard"),
        ("play", "--checkpoint", "latest", "--num_steps", 400, "--schema_v1_output", "play.json"),
    ):
        outcome = bench.process(workflow, *task, *more, env=env)
        assert outcome.code == 0, outcome
    played = only_bundle("play.json")
    assert played.versions.rsl_rl.startswith("6.1")
    assert played.reward.mean >= 3 * random_return()
