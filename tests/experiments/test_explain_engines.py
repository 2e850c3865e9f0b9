"""`explain` on the real Isaac Lab and the real mjlab."""

import inspect
from pathlib import Path

import pytest

from benchmarks.plants import PLANTS, TASKS, Plant, make_repository

SHORT = ("--num_envs", 4, "--num_steps", 20, "--warmup_steps", 20, "--output_path", "../results")
_READS = "for each in env.episode_length_buf: each.item()  # planted\n"
_RECORDING = """
import gymnasium, isaaclab_tasks
from isaaclab.envs import ManagerBasedRLEnv

class Recording(ManagerBasedRLEnv):
    def step(self, actions):
        result = super().step(actions)
        with open("rewards.txt", "a") as file:
            print(result[1].tolist(), file=file)
        return result

gymnasium.register("Recording", Recording, disable_env_checker=True, kwargs=gymnasium.spec("Isaac-Cartpole").kwargs)
"""


@pytest.fixture
def planted(bench, monkeypatch):
    def planted(plant):
        line = make_repository(Path("project"), plant)
        monkeypatch.chdir("project")
        monkeypatch.setenv("PLANTED_SECONDS", "0.02")
        monkeypatch.setenv("PLANTED_LOOPS", "500000")
        return line

    return planted


def definition(file, text):
    return f"{file}:{next(n for n, line in enumerate(Path(file).read_text().splitlines(), 1) if text in line)}"


@pytest.mark.parametrize(
    ("task", "group"),
    [
        pytest.param("isaac_manager", "policy", marks=pytest.mark.isaaclab),
        pytest.param("mjlab_manager", "actor", marks=pytest.mark.mjlab),
    ],
)
def test_a_manager_based_step_is_a_tree_down_to_its_terms(bench, planted, task, group):
    line = planted(Plant(task, "reads", {"termination": _READS}))
    result = bench("explain", "--task", TASKS[task], *SHORT, "--json").json()
    parts = {part["name"]: part for part in result["parts"]}
    top = {name: part["share"] for name, part in parts.items() if part["parent"] is None}
    assert top.keys() >= {"physics", "scene", "resets", "actions", "rewards", "terminations", "events", "observations"}
    assert (sum(top.values()), max(top, key=top.get)) == (pytest.approx(1), "physics")
    assert {"scene.read", "scene.write", "unattributed"} <= parts.keys()
    for name, text, calls in (
        ("rewards.effort", "def effort", 1),
        (f"observations.{group}.clock", "def clock", 1),
        ("rewards.smoothness", "def __call__", 1.05),  # With its reset.
        ("events.push", "def push", 0.2),
        ("events.place", "def place", 0.05),
    ):
        assert (parts[name]["source"], parts[name]["calls_per_step"]) == (definition("robot/terms.py", text), calls)
    syncs = [(each["source"], each["call"], each["part"], each["per_step"]) for each in result["syncs"]]
    assert syncs[0] == (line, "item", "terminations.stuck", 4)
    assert [each[1:] for each in syncs if each[2] == "unattributed"] == [("nonzero", "unattributed", 1)]


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_the_rewards_are_those_without_profiling(bench):
    Path("recording.py").write_text(inspect.cleandoc(_RECORDING))
    rewards = {}
    for command in ("runtime", "explain"):
        assert bench(command, "--task", "recording:Recording", "--num_envs", 4, "--num_steps", 400).code == 0
        rewards[command] = Path("rewards.txt").read_text().splitlines()
        Path("rewards.txt").unlink()
    # They cover the 300 counted steps, with their resets, and 100 of the timed ones.
    assert rewards["explain"][:450] == rewards["runtime"]
    assert len({*rewards["runtime"]}) > 400


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_each_sensor_is_a_part_in_training_too(bench):
    flags = ("--rl_library", "rsl_rl", "--num_envs", 2, "--max_iterations", 1, "agent.num_steps_per_env=4")
    camera = ("--task", "Isaac-Cartpole-Camera-Direct", "renderer=newton_renderer")
    parts = {part["name"]: part for part in bench("explain", "training", *camera, *flags, "--json").json()["parts"]}
    assert {name for name, part in parts.items() if part["parent"] == "env"} >= {"physics", "sensors", "_get_rewards"}
    (sensor,) = (part for part in parts.values() if part["parent"] == "sensors")
    assert sensor["seconds_per_step"] > 0


def _cases():
    chosen = {
        "plain, property": [pytest.mark.slow],
        "plain, package": [pytest.mark.slow],
        "isaac_direct, reward": [pytest.mark.isaaclab, pytest.mark.thorough],
        "isaac_manager, property": [pytest.mark.isaaclab, pytest.mark.thorough],
        "mjlab_manager, class": [pytest.mark.mjlab],
    }
    return [pytest.param(plant, id=plant.title, marks=chosen[plant.title]) for plant in PLANTS if plant.title in chosen]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("plant", _cases())
def test_a_planted_cause_ranks_first_at_its_line(bench, planted, plant):
    line = planted(plant)
    length = ("--num_envs", 4, "--num_steps", 10, "--warmup_steps", 2, "--max_pairs", 4, "--output_path", "../results")
    result = bench("explain", "--task", TASKS[plant.task], "--baseline_ref", "main", *length, "--json").json()
    assert (result["causes"][0]["name"], result["causes"][0]["line"]) == (plant.cause, line)
    assert result["config"] == []
