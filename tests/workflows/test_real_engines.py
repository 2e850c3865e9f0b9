"""The command on the real Isaac Lab and the real mjlab."""

import json
from pathlib import Path

import pytest

from isaaclab_bench.schema import check_path
from tests.support.commands import only_bundle
from tests.support.isaac_keys import missing_keys
from tests.support.node import validate_with_ajv

SHORT = ("--num_steps", 10, "--warmup_steps", 2)


def measured(bench, *tokens):
    outcome = bench("runtime", "--device", "cpu", "--output_path", "out", *tokens)
    assert outcome.code == 0, outcome.err
    (path,) = Path("out").glob("benchmark_*.json")
    assert [verdict.problems for verdict in check_path(path)] == [()]
    assert missing_keys(json.loads(path.read_text()), "runtime.json") == []
    assert validate_with_ajv(path).returncode == 0
    return only_bundle(path)


@pytest.mark.isaaclab
def test_the_direct_cartpole_with_the_default_steps(bench):
    bundle = measured(bench, "--task", "Isaac-Cartpole-Direct", "--num_envs", 256)
    assert (bundle.runtime.iterations_completed, bundle.runtime.steps_per_iteration) == (1000, 256)
    assert (bundle.run.config.physics_backend, bundle.run.config.presets) == ("newton_mjwarp", ["newton_mjwarp"])
    assert bundle.evidence.engine.version == "3.0.0"
    assert bundle.versions.isaaclab != "unknown"
    frame = bundle.evidence.frame
    assert (frame.step_s, frame.physics_step_s, frame.frame_skip, frame.substeps) == pytest.approx(
        (1 / 60, 1 / 120, 2, 1)
    )
    assert bundle.evidence.state_finite is True


@pytest.mark.isaaclab
@pytest.mark.parametrize(
    "name", [pytest.param("Isaac-Cartpole", marks=pytest.mark.thorough), "Isaac-Pendulum-MARL-Direct"]
)
def test_manager_based_and_multi_agent_tasks(bench, name):
    assert measured(bench, "--task", name, "--num_envs", 8, *SHORT, "--in_process").runtime.iterations_completed == 10


@pytest.mark.isaaclab
def test_a_camera_task_with_both_profile_scopes_and_the_breakdown(bench, monkeypatch):
    monkeypatch.setenv("ISAACLAB_PHYSICS_PROFILE", "1")
    monkeypatch.setenv("ISAACLAB_RENDER_PROFILE", "1")
    camera = ("--task", "Isaac-Cartpole-Camera-Direct", "--num_envs", 2, "env.benchmark_mode=render")
    bundle = measured(bench, *camera, *SHORT, "--measure_sync_step", "--in_process")
    assert bundle.run.config.rendering_backend == "newton"
    assert bundle.runtime.environment_step_timing.simulation_step_calls == bundle.extra["physics_calls"] >= 10
    timings = json.loads(Path("out/profile_timings.json").read_text())["timings_ms"]
    renders = [ms for scope, ms in timings if scope == "IsaacLab::Renderer::render"]
    assert (len(renders), max(renders)) == (bundle.extra["render_calls"], bundle.extra["render_max_ms"])
    assert len(timings) == len(renders) + bundle.extra["physics_calls"]


@pytest.mark.isaaclab
def test_a_mistake_is_refused_in_one_line(bench):
    assert "env.nope=1" in bench.process("runtime", "--task", "Isaac-Cartpole-Direct", "env.nope=1").refusal()
    assert not list(Path().glob("*.json"))


@pytest.mark.mjlab
def test_an_mjlab_task(bench):
    bundle = measured(bench, "--task", "Mjlab-Cartpole-Balance", "--num_envs", 256, *SHORT)
    assert (bundle.run.config.physics_backend, bundle.runtime.steps_per_iteration) == ("mujoco_warp", 256)
    frame = bundle.evidence.frame
    assert (frame.step_s, bundle.evidence.state_finite) == (
        pytest.approx(frame.physics_step_s * frame.frame_skip),
        True,
    )
