"""Training and play on the real Isaac Lab and the real mjlab. Most runs share this process, to save the imports."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml
from imageio.v3 import imread

import isaaclab_bench as api
from isaaclab_bench.schema import check_path
from tests.support.clips import decoded, shows_motion
from tests.support.isaac_keys import missing_keys

CARTPOLE = "Isaac-Cartpole-Direct"
MANAGED = "Isaac-Cartpole"
CAMERA = "Isaac-Cartpole-Camera-Direct"
TWO_AGENTS = "Isaac-Pendulum-MARL-Direct"
MJLAB = "Mjlab-Cartpole-Balance"
UNCOMPILED = "agent.params.config.torch_compile=False"
SB3_FOR_FEW_ENVS = "n_steps=32 batch_size=256 n_epochs=10 learning_rate=2e-3 gamma=0.98 ent_coef=0.0"
HALF_A_SECOND = "env.episode_length_s=0.5"


@pytest.fixture
def train_and_play(run):
    def both(library, task, *shared, training=("--max_iterations", 2), num_envs=8, num_steps=32):
        shared = ("--device", "cpu", *shared, *[UNCOMPILED] * (library == "rl_games"))
        trained = run("training", library, task, *shared, *training, num_envs=num_envs)
        policy = ("--checkpoint", trained.checkpoint_path, "--num_steps", num_steps)
        return trained, run("play", library, task, *shared, *policy, num_envs=max(num_envs // 2, 2))

    return both


@pytest.mark.isaaclab
@pytest.mark.parametrize(
    ("library", "steps", "adjusted"), [("rsl_rl", 16, 0), ("rl_games", 32, 1), ("skrl", 32, 0), ("sb3", 16, 1)]
)
def test_each_library_trains_and_plays_with_the_tasks_own_config(train_and_play, library, steps, adjusted):
    trained, played = train_and_play(library, CARTPOLE, HALF_A_SECOND)
    agent = trained.evidence.agent
    assert (agent.config, len(agent.adjustments)) == (f"{library}_cfg_entry_point", adjusted)
    assert (trained.runtime.iterations_completed, trained.runtime.steps_per_iteration) == (2, 8 * steps)
    assert 0 < trained.learning.ep_length.final_raw <= 30
    assert 0 < played.ep_length.mean <= 30
    assert played.reward.peak <= 0.5  # The task pays 1 a second at most.
    assert 0 <= played.success_rate <= 1


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_more_physics_steps_are_a_regression_in_lockstep(bench):
    task = ("--task", CARTPOLE, "--num_envs", 8, "--device", "cpu", "--duration", 2, "--warmup_steps", 5)
    outcome = bench("ab", *task, "--candidate_args", "env.decimation=8", "--quiet", "--json")
    result = outcome.json()
    assert (outcome.code, result["verdict"], result["failures"]) == (1, "regression", [])
    assert all(bundle.evidence.lockstep.turns > 1 for bundle in api.read_bundles(result["folder"]))
    assert "Warp" in Path(result["folder"], "engine.log").read_text()


@pytest.mark.isaaclab
@pytest.mark.parametrize("algorithm", ["IPPO", "MAPPO", "PPO"])
@pytest.mark.thorough
def test_several_agents_train_apart_or_joined(train_and_play, algorithm):
    import torch

    trained, played = train_and_play("skrl", TWO_AGENTS, "--algorithm", algorithm, HALF_A_SECOND)
    assert trained.evidence.agent.algorithm == played.evidence.agent.algorithm == algorithm.lower()
    saved = torch.load(trained.checkpoint_path, weights_only=True)
    assert (set(saved) == {"cart", "pendulum"}) == (algorithm != "PPO")
    assert 0 < played.ep_length.mean <= 30


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_a_manager_based_task_with_another_agent_config_exports_its_descriptors(train_and_play):
    entry = "rsl_rl_with_symmetry_cfg_entry_point"
    training = ("--max_iterations", 1, "--export_io_descriptors")
    trained, _ = train_and_play("rsl_rl", MANAGED, "--agent", entry, training=training, num_steps=2)
    assert trained.evidence.agent.config == entry
    exported = Path(trained.checkpoint_path).parent / "io_descriptors" / "IO_descriptors.yaml"
    assert yaml.safe_load(exported.read_text())["actions"][0]["joint_names"] == ["slider_to_cart"]


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_a_camera_gives_the_video_and_the_sensor_frames(train_and_play):
    training = ("--max_iterations", 1, "--video_length", 20, "--video_interval", 60)
    sensors = ("--capture_env_sensors", 2, "--capture_env_sensors_length", 3, "--capture_env_sensors_format", "file")
    trained, played = train_and_play("rsl_rl", CAMERA, "--video", training=training + sensors, num_envs=2, num_steps=5)
    clips = decoded(trained.video_path) + decoded(played.video_path)
    assert [len(clip) for clip in clips] == [20, 4, 6]
    assert shows_motion(clips[0])
    images = [imread(path) for path in Path(trained.checkpoint_path).parent.glob("sensor_frames/train/*/rgb/*.png")]
    assert len(images) == 3
    assert all(image.std() > 5 and image.size >= 2 * clips[0][0].size for image in images)


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_the_warp_frontend_runs_and_is_recorded(train_and_play):
    for bundle in train_and_play("rsl_rl", CARTPOLE, "--frontend", "warp", HALF_A_SECOND):
        assert bundle.evidence.engine.settings == {"frontend": "warp"}
    assert 0 < bundle.ep_length.mean <= 30
    assert "isaaclab_tasks_experimental.core.cartpole.cartpole_warp_env" in sys.modules


@pytest.mark.isaaclab
@pytest.mark.parametrize(
    ("workflow", "task", "tokens", "cause"),
    [
        ("play", CARTPOLE, [], "No published policy"),  # The rig's asset root is a local folder.
        ("training", CARTPOLE, ["--video"], "nothing to record from"),
        ("training", CAMERA, ["--video", "--frontend", "warp"], "with --frontend warp"),
        ("training", CARTPOLE, ["--capture_env_sensors", 1], "has none"),
        ("training", CAMERA, ["--capture_env_sensors", 3], "the env count is 2"),
        ("training", CARTPOLE, ["--export_io_descriptors"], "manager-based"),
        ("training", MANAGED, ["--export_io_descriptors", "--frontend", "warp"], "--frontend torch"),
        ("training", TWO_AGENTS, ["--frontend", "warp"], "cannot run"),
        ("training", CARTPOLE, ["--agent", "skrl_cfg_entry_point"], "no on-policy config of rsl_rl"),
    ],
    ids=str,
)
def test_what_a_task_cannot_do_is_refused(bench, workflow, task, tokens, cause):
    assert Path(os.environ["ISAACSIM_ASSET_ROOT"]).is_dir()
    size = ("--device", "cpu", "--num_envs", 2, "--in_process")
    outcome = bench(workflow, "--rl_library", "rsl_rl", "--task", task, *size, *tokens)
    assert (outcome.code, list(Path().iterdir())) == (2, [])
    assert cause in outcome.err.splitlines()[-1]  # Without a worker, Isaac Lab's own lines come first.


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_the_python_api_hands_a_checkpoint_from_one_worker_to_the_next(tmp_path):
    shared = {"backend": "rsl_rl", "task": CARTPOLE, "num_envs": 8, "seed": 42, "presets": ("newton_mjwarp",)}
    shared |= {"warmup_steps": 50, "launcher": api.BenchmarkLauncherConfig(device="cpu", visualizers=())}
    shared |= {"output": api.BenchmarkOutputConfig(tmp_path, ("schema", "summary"))}
    training = api.run_training_benchmark(api.BenchmarkTrainingRequest(max_iterations=4, **shared))
    checkpoint = training.bundle.checkpoint_path
    play = api.run_play_benchmark(api.BenchmarkPlayRequest(checkpoint=checkpoint, num_steps=260, **shared))
    assert play.bundle.checkpoint_path == checkpoint
    for result, sample in ((training, "training-rsl_rl.json"), (play, "play.json")):
        assert result.bundle.runtime.collection_fps.mean > 0
        schema_file, _ = result.output_paths
        assert [verdict.problems for verdict in check_path(schema_file)] == [()]
        assert missing_keys(json.loads(schema_file.read_text()), sample) == []


@pytest.mark.mjlab
def test_rsl_rl_trains_plays_and_films_an_mjlab_task(train_and_play):
    view = ("height=96", "width=128", "enable_shadows=false", "enable_reflections=false")
    small = (*(f"env.viewer.{setting}" for setting in view), "--video", "--video_length", 12)
    trained, played = train_and_play("rsl_rl", MJLAB, HALF_A_SECOND, *small)
    assert (trained.evidence.agent.config, trained.runtime.iterations_completed) == ("rsl_rl_cfg_entry_point", 2)
    assert trained.learning.ep_length.final_raw == played.ep_length.mean == 10
    clips = decoded(trained.video_path) + decoded(played.video_path)
    assert [clip.shape for clip in clips] == [(12, 96, 128, 3)] * 2
    assert shows_motion(clips[0])


@pytest.mark.mjlab
def test_mjlab_refuses_a_video_without_opengl(bench, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    assert "needs OpenGL" in bench("training", "--rl_library", "rsl_rl", "--task", MJLAB, "--video").refusal()


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("library", "iterations", "overrides"),
    [
        ("rsl_rl", 70, []),
        ("skrl", 80, []),
        ("rl_games", 80, ["agent.params.config.minibatch_size=512"]),
        ("sb3", 60, [f"agent.{setting}" for setting in SB3_FOR_FEW_ENVS.split()]),
    ],
)
def test_each_library_learns_to_balance(train_and_play, capsys, library, iterations, overrides):
    budget = ("--max_iterations", iterations)
    trained, played = train_and_play(
        library, CARTPOLE, "--seed", 1, *overrides, training=budget, num_envs=128, num_steps=300
    )
    best = max(value for value in trained.learning.reward.series_per_iter if value is not None)
    with capsys.disabled():
        print(f"\n{library}: a return of {best:.2f} at best in training, and of {played.reward.mean:.2f} in play")
    assert min(best, played.reward.mean) >= 4.5
