"""Against the real mjlab, on the rig in tests/rigs/mjlab."""

from unittest.mock import patch

import pytest

from isaaclab_bench.envs.loading import load_task, pack_task
from isaaclab_bench.envs.options import EnvOptions

pytestmark = pytest.mark.mjlab

CARTPOLE = "Mjlab-Cartpole-Balance"


def test_a_task_describes_itself(configure):
    info = configure(CARTPOLE)
    assert (info.engine, info.physics_backend, info.num_envs) == ("mjlab", "mujoco_warp", 1)
    assert "--num_envs" in info.notices[0]
    assert configure("Mjlab-Lift-Cube-Yam-Rgb").settings == {"renderer": "mujoco_warp"}


def test_options_and_overrides_reach_the_running_env(create, roll_out):
    env = create(CARTPOLE, "env.decimation=3", num_envs=4, seed=9)
    assert (env.native.cfg.seed, env.num_envs, env.action_space.shape) == (9, 4, (1,))
    simulation, name = env.simulation_step()
    with patch.object(simulation, name, wraps=getattr(simulation, name)) as simulation_step:
        assert roll_out(env, 2)[-1][1].shape == (4,)
    assert simulation_step.call_count == 6


@pytest.mark.parametrize(
    ("overrides", "keywords", "cause"),
    [
        (("env.decimaton=1",), {}, "Did you mean decimation"),
        (("env.sim.mujoco.timestep=abc",), {}, "takes a number"),
        (("env.sim.mujoco.solver=nope",), {}, "'newton'"),
        (("env.scene.num_envs=8",), {"num_envs": 4}, "contradicts"),
        (("env.auto_reset=false",), {}, "auto_reset"),
        (("physics=newton",), {}, "not one that mjlab takes"),
        ((), {"presets": ("newton",)}, "no presets"),
        ((), {"enable_cameras": True}, "enable_cameras"),
    ],
    ids=str,
)
def test_what_cannot_run_is_refused(configure, refusal, overrides, keywords, cause):
    assert cause in refusal(configure, CARTPOLE, *overrides, **keywords)


def test_an_unknown_task_gets_near_names(configure, refusal):
    assert CARTPOLE in refusal(configure, "Mjlab-Cartpole-Balanse")


def test_a_modules_own_task_is_found_and_can_travel(user_module, configure, tmp_path):
    user_module(
        """
        from mjlab.tasks.registry import load_env_cfg, load_rl_cfg, register_mjlab_task

        config = load_env_cfg("Mjlab-Cartpole-Balance")
        config.scene.num_envs = 3
        register_mjlab_task("Own-Cartpole", config, config, load_rl_cfg("Mjlab-Cartpole-Balance"))
        """
    )
    assert configure("mine:Own-Cartpole").source_file == str(tmp_path / "mine.py")
    assert load_task(EnvOptions(CARTPOLE, 0, packed_task=pack_task("Own-Cartpole"))).configure().num_envs == 3


def test_gymnasiums_mujoco_envs_are_labelled(configure):
    assert configure("Hopper-v5", "env.frame_skip=2").physics_backend == "mujoco"
