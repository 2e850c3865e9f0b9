"""Isaac Lab's own training entry point, unedited, and its library wrappers around a recorded env."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import only_bundle

pytestmark = pytest.mark.isaaclab

CARTPOLE = "Isaac-Cartpole-Direct"
ON_THE_CPU = {
    "rsl_rl": "agent.device=cpu agent.init_at_random_ep_len=false",
    "rl_games": "agent.params.config.device=cpu agent.params.config.device_name=cpu "
    "agent.params.config.minibatch_size=256 +agent.params.config.torch_compile=false",
    "skrl": "",
    "sb3": "",
}
WRAPPED = """
import gymnasium, isaaclab_bench, isaaclab_tasks, torch
from isaaclab.app import launch_simulation
from isaaclab_rl.rl_games import RlGamesVecEnvWrapper
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from isaaclab_rl.sb3 import Sb3VecEnvWrapper
from isaaclab_rl.skrl import SkrlVecEnvWrapper
from isaaclab_tasks.utils import resolve_task_config

config, _ = resolve_task_config("Isaac-Cartpole-Direct", None, overrides=[])
config.scene.num_envs, config.sim.device = 4, "cpu"
with launch_simulation(config, {"device": "cpu"}):
    env = gymnasium.make("Isaac-Cartpole-Direct", cfg=config)
    with isaaclab_bench.record(env, library="mine", output="out") as run:
        rl_games = RlGamesVecEnvWrapper(run.env, "cpu", 5.0, 1.0)
        for wrapper in (RslRlVecEnvWrapper(run.env), rl_games, SkrlVecEnvWrapper(run.env), Sb3VecEnvWrapper(run.env)):
            wrapper.reset()
            for _ in range(3):
                wrapper.step(torch.zeros(4, 1))
            run.iteration()
    env.close()
"""


def train(bench, library, task=CARTPOLE, iterations=6):
    options = f"--task {task} --num_envs 8 --max_iterations {iterations} --device cpu --seed 3 env.episode_length_s=0.5"
    arguments = f"train --rl_library {library} {options} {ON_THE_CPU[library]}".split()
    outcome = bench.process("record", "--output_path", "out", "-m", "isaaclab", *arguments)
    assert outcome.code == 0, outcome
    return outcome, only_bundle("out")


def test_the_curves_agree_with_what_rsl_rl_prints(bench):
    """rsl_rl prints the mean of its last 100 episodes, which here are all so far."""
    outcome, bundle = train(bench, "rsl_rl")
    run, evidence, counts = bundle.run, bundle.evidence, bundle.evidence.training.episodes_per_iter
    assert (run.task, run.framework, run.seed, run.num_envs, run.max_iterations) == (CARTPOLE, "rsl_rl", 3, 8, 6)
    assert (bundle.runtime.iterations_completed, bundle.runtime.steps_per_iteration) == (6, 8 * 16)
    assert (run.config.physics_backend, evidence.engine.name, evidence.frame.frame_skip) == (
        "newton_mjwarp",
        "isaaclab",
        2,
    )
    assert 24 <= sum(counts) <= 100
    for label, curve in (("reward", bundle.learning.reward), ("episode length", bundle.learning.ep_length)):
        totals = [count * (mean or 0) for count, mean in zip(counts, curve.series_per_iter, strict=True)]
        so_far = [sum(totals[:end]) / sum(counts[:end]) for end in range(1, 7) if sum(counts[:end])]
        printed = list(map(float, re.findall(rf"Mean {label}: +(\S+)", outcome.out)))
        assert printed == pytest.approx(so_far, abs=0.0051)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("library", "task", "steps"),
    [("rl_games", CARTPOLE, 32), ("skrl", CARTPOLE, 32), ("sb3", CARTPOLE, 16), ("rsl_rl", "Isaac-Cartpole", 16)],
)
def test_each_library_is_followed(bench, library, task, steps):
    _, bundle = train(bench, library, task, iterations=3)
    assert (bundle.run.framework, bundle.run.status, bundle.evidence.notices) == (library, "completed", [])
    assert (bundle.runtime.iterations_completed, bundle.runtime.steps_per_iteration) == (3, 8 * steps)
    assert 0 < bundle.learning.ep_length.final_raw <= 30


@pytest.mark.thorough
@pytest.mark.parametrize("library", ["rl_games", "skrl"])
def test_several_agents_are_followed(bench, library):
    _, bundle = train(bench, library, "Isaac-Pendulum-MARL-Direct", iterations=3)
    assert (bundle.run.num_envs, bundle.runtime.iterations_completed, bundle.evidence.notices) == (8, 3, [])
    assert 0 < bundle.learning.ep_length.final_raw <= 30


@pytest.mark.thorough
@pytest.mark.usefixtures("bench")
def test_isaac_labs_wrappers_take_the_recorded_env():
    Path("wrapped.py").write_text(WRAPPED)
    subprocess.run([sys.executable, "wrapped.py"], check=True)
    bundle = only_bundle("out")
    assert (bundle.run.task, bundle.runtime.iterations_completed, bundle.runtime.steps_per_iteration) == (
        CARTPOLE,
        4,
        12,
    )
