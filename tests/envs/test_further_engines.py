"""gymnax, Brax, MuJoCo Playground, EnvPool and ManiSkill, and the factories in `examples/`, all for real on the CPU."""

import ast
import importlib
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from benchmarks import bare_engines
from isaaclab_bench import plugins, read_bundles
from isaaclab_bench.envs.actions import ActionPool
from isaaclab_bench.envs.devices import choose_device
from isaaclab_bench.envs.frames import frame_of
from isaaclab_bench.envs.loading import load_task
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.workload import workload_of

ROOT = Path(__file__).parents[2]
real = pytest.mark.engines
each_engine = pytest.mark.parametrize("bare", bare_engines.LOOPS, ids=lambda kind: kind.task)
HELD = {
    "gymnax:Pendulum-v1": (0.05, None, "same_step", "new_in_every_step", "other"),
    "brax:ant": (0.05, 5, "same_step", "cached", "other"),
    "playground:CartpoleBalance": (0.01, 1, "same_step", "cached", "mujoco_warp"),
    "envpool:HalfCheetah-v4": (0.05, 5, "next_step", "new", "mujoco"),
    "mani_skill:PickCube-v1": (0.05, 5, "same_step", "new", "physx"),
}


@pytest.fixture(autouse=True)
def shared_compilations(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "jax"))


def count_of(bare):
    return min(bare.usual_count, 8)


def built(task, num_envs=8, *overrides):
    loaded = load_task(EnvOptions(task, 42, num_envs, overrides))
    loaded.configure()
    return loaded.create()


@pytest.mark.parametrize("name", ["jax_adapter", "gymnax", "brax", "playground", "envpool", "mani_skill"])
def test_an_engine_uses_only_the_plug_in_contract(name):
    """Beyond it, ours word their advice alike, share the JAX adapter, and may go by bare ids."""
    tree = ast.parse((ROOT / f"isaaclab_bench/envs/engines/{name}.py").read_text(encoding="utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    ours = [each for each in imports if each.module.startswith("isaaclab_bench") and "jax_adapter" not in each.module]
    used = {alias.name for each in ours for alias in each.names}
    assert "TaskInfo" in used
    assert used - set(plugins.__all__) <= {"UsageError", "extra_advice", "UnprefixedEngine"}


@pytest.mark.parametrize(
    ("task", "extra"),
    [
        ("brax:ant", "brax"),
        ("playground:X", "playground"),
        ("envpool:Ant-v4", "envpool"),
        ("mani_skill:X", "mani-skill"),
    ],
)
def test_a_missing_simulator_gets_the_command_that_installs_it(bench, task, extra):
    assert f'pip install ".[{extra}]"' in bench("runtime", "--task", task, "--in_process").refusal()


def test_an_engine_that_counts_its_own_gpus_needs_no_torch_for_them(monkeypatch):
    monkeypatch.setitem(importlib.import_module("sys").modules, "torch", None)
    engine = {"kinds": ("cpu", "cuda"), "engine": "it"}
    assert [choose_device(None, **engine, count_gpus=lambda count=count: count) for count in (0, 2)] == [
        "cpu",
        "cuda:0",
    ]
    assert choose_device("cuda:1", **engine, count_gpus=lambda: 2) == "cuda:1"
    with pytest.raises(UsageError, match="it sees cuda:0, cuda:1"):
        choose_device("cuda:2", **engine, count_gpus=lambda: 2)


@real
@each_engine
def test_runtime_records_what_a_frame_and_a_reset_hold(bench, bare):
    bundle = bench.bundle("runtime", "--task", bare.task, "--num_envs", count_of(bare), "--num_steps", 30)
    evidence, metrics = bundle.evidence, metrics_of(bundle)
    frame, reset = evidence.frame, evidence.reset
    held = (round(frame.step_s, 6), frame.frame_skip, reset.mode, reset.state, bundle.run.config.physics_backend)
    assert held == HELD[bare.task]
    assert (bundle.runtime.steps_per_iteration, evidence.state_finite) == (count_of(bare), True)
    assert (evidence.engine.name, bool(evidence.engine.version)) == (bare.task.partition(":")[0], True)
    assert metrics["simulated_s_per_s"].value == pytest.approx(metrics["total_fps"].value * frame.step_s)
    assert ("reset_state=cached" in workload_of(bundle).engine_settings) == (reset.state == "cached")


@real
@each_engine
def test_it_makes_the_steps_of_a_loop_written_by_hand_and_compiles_in_none(bare, caplog):
    import jax

    env, by_hand = built(bare.task, count_of(bare)), bare(count_of(bare), "cpu", 42)
    observations, _ = env.reset(seed=42), by_hand.reset(42)
    actions = list(ActionPool(env, observations, seed=1, steps=20))
    with jax.log_compiles():
        rewards = [env.step(batch)[1].tolist() for batch in actions]
    assert [each.message for each in caplog.records if "Compiling" in each.message] == []
    assert np.std(rewards) > 0
    np.testing.assert_allclose(rewards[:8], [by_hand.step(batch)[1] for batch in actions[:8]], rtol=1e-3, atol=1e-3)


@real
def test_the_wait_of_a_jax_engine_covers_each_step_and_reset():
    env = built("gymnax:Pendulum-v1", 2**20)
    for _ in range(2):
        observations = env.reset(seed=1)
        env.synchronize()
        assert observations.is_ready()
        results = [env.step(observations[:, :1])[:4] for _ in range(3)]
        env.synchronize()
        assert all(array.is_ready() for result in results for array in result)


@real
@pytest.mark.timeout(900)
@each_engine
def test_ab_and_explain_run_on_it(bench, bare):
    shared = ("--task", bare.task, "--num_envs", count_of(bare), "--json")
    judged = bench("ab", *shared, "--max_pairs", 4, "--threshold", 0.5).json()
    assert (judged["verdict"] in ("unchanged", "inconclusive"), judged["pairs"]) == (True, 4)
    parts = {each["name"] for each in bench("explain", *shared).json()["parts"]}
    assert parts & {"compiled_step", "receive", "physics"}


@real
@pytest.mark.parametrize("task", ["gymnax:CartPole-v1", "envpool:CartPole-v1"])
def test_rsl_rl_learns(bench, task):
    bundle = bench.bundle(
        "training", "--rl_library", "rsl_rl", "--task", task, "--num_envs", 256, "--max_iterations", 40
    )
    returns = [each for each in bundle.learning.reward.series_per_iter if each is not None]
    assert (returns[0] < 25, returns[-1] > 100) == (True, True)
    assert bundle.learning.ep_length.final_raw == pytest.approx(returns[-1])  # Each real step pays 1.


@real
def test_a_time_limit_of_brax_is_no_failure_and_restores_the_first_state():
    env = built("brax:inverted_pendulum", 4, "env.episode_length=2", "env.backend=spring", "env.action_repeat=2")
    first = env.reset(seed=1)
    observations, _, terminated, truncated, _ = env.step(np.zeros((4, 1), np.float32))
    assert (terminated.any(), truncated.all(), (observations == first).all()) == (False, True, True)
    assert frame_of(env.native)["step_s"] == pytest.approx(2 * 0.02)


@real
def test_a_full_reset_of_playground_is_recorded_as_such():
    env = built("playground:CartpoleBalance", 4, "env.impl=jax", "env.full_reset=true", "env.episode_length=1")
    first = env.reset(seed=1)
    assert (env.step(np.zeros((4, 1), np.float32))[0] != first).any()
    assert env.native.metadata["reset_state"] == "new_in_every_step"


@real
def test_the_list_of_brax_tasks_is_whole():
    from brax import envs

    from isaaclab_bench.envs.engines.brax import ENGINE

    assert set(ENGINE.tasks()) == set(envs._envs) - {"fast"}  # noqa: SLF001


@real
@pytest.mark.parametrize("version", ["v4", "v5"])
@pytest.mark.parametrize("name", ["Ant", "HalfCheetah", "Hopper", "Humanoid", "Swimmer", "Walker2d"])
def test_the_time_step_of_envpool_is_the_one_that_it_simulates(name, version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warnings to the working directory.
    env = built(f"envpool:{name}-{version}", 2, "env.frame_skip=3")
    env.reset()
    before, after = (env.step(np.full((2, *env.action_space.shape), 0.3))[4] for _ in range(2))
    moved = after["x_position"] - before["x_position"]
    assert frame_of(env.native)["step_s"] == pytest.approx((moved / after["x_velocity"])[0], rel=0.15)
    assert frame_of(env.native)["physics_step_s"] == gymnasium.make(f"{name}-v5").unwrapped.model.opt.timestep


@real
def test_a_time_step_that_envpool_does_not_state_is_unknown():
    assert frame_of(built("envpool:CheetahRun-v1").native) == {"frame_skip": 1}


@real
@pytest.mark.parametrize("task", ["PickCube-v1", "mani_skill.envs:PickCube-v1"])
def test_each_spelling_of_a_maniskill_id_gets_its_own_vector_env(task):
    assert type(built(task, 1, "env.control_mode=pd_joint_pos").native).__name__ == "ManiSkillVectorEnv"


@real
@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ("brax:antt", "Did you mean ant"),
        ("brax:ant env.backend=x", "Brax has no backend 'x'"),
        ("gymnax:Pendulum-v1 env.dt=fast", "env.dt takes a number"),
        ("gymnax:Pendulum-v1 --device cuda:7", "cannot be used: the engine gymnax sees"),
        ("playground:CartpoleBalance env.impl=c", "env.impl must be jax or warp"),
        ("envpool:Ant-v4 env.batch_size=2", "names no field"),
        ("PickCube-v1 env.control_mode=nope", "ManiSkill refuses env.control_mode=nope"),
        ("PickCube-v1 --num_envs 4 --device cpu", "ManiSkill simulates 1 environment"),
    ],
)
def test_a_mistake_is_refused(bench, tokens, cause):
    outcome = bench("runtime", "--in_process", "--task", *tokens.split())
    assert (outcome.code, cause in outcome.err.splitlines()[-1]) == (2, True), outcome


@real
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("task", "step_s", "settings"),
    [("pettingzoo_batch:simple_spread", 0.1, {}), ("genesis_arm:Arm", 0.02, {"self_collision": "True"})],
)
def test_an_example_factory_runs_past_a_reset(bench, monkeypatch, task, step_s, settings):
    monkeypatch.syspath_prepend(ROOT / "examples/factories")
    assert bench("runtime", "--task", task, "--num_envs", 4, "--num_steps", 200).code == 0
    (bundle,) = read_bundles(".")
    assert (bundle.evidence.frame.step_s, bundle.evidence.engine.settings) == (step_s, settings)
