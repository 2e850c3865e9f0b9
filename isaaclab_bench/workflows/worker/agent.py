"""What training and play share: from a request to an agent on its env."""

from __future__ import annotations

import dataclasses
import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isaaclab_bench._text import file_name_part
from isaaclab_bench.envs.devices import seed_globals
from isaaclab_bench.envs.engine import Engine
from isaaclab_bench.envs.options import Extras, SensorCapture, Video
from isaaclab_bench.envs.overrides import Override
from isaaclab_bench.envs.task import AgentSource
from isaaclab_bench.errors import UsageError, blaming, format_error
from isaaclab_bench.measure.timers import CallTimer
from isaaclab_bench.measure.window import StepCalls
from isaaclab_bench.options.requests import AgentRequest, BenchmarkPlayRequest, BenchmarkTrainingRequest
from isaaclab_bench.rl.checkpoints import SELECTORS, Checkpoint, newest_checkpoint, refusing_misfit
from isaaclab_bench.rl.hyperparameters import hyperparameters
from isaaclab_bench.rl.library import load_trainer
from isaaclab_bench.rl.loading import configured_trainer, open_checkpoint
from isaaclab_bench.rl.trainer import Setup, Trainer, has_finite_weights
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.worker.session import Session, needing_gpus, no_breakdown

if TYPE_CHECKING:
    from isaaclab_bench.envs.env import Env
    from isaaclab_bench.rl.env import LearnerEnv


def _task_folder(root: Path, request: AgentRequest) -> Path:
    """Return the folder that holds one for each training run of this library on this task."""
    return root.absolute() / "logs" / request.backend / file_name_part(request.task)


def _run_folder(request: AgentRequest, options: Mapping[str, Any]) -> Path:
    stamp = getattr(request, "run_timestamp", None) or f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    parts = filter(None, (stamp, options.get("experiment_name"), options.get("run_name")))
    name = f"{file_name_part('_'.join(parts))}_{os.urandom(4).hex()}"
    if isinstance(request, BenchmarkPlayRequest):
        return request.output.path.absolute() / "videos" / "play" / name
    return _task_folder(request.output.path, request) / name


def _extras_of(request: AgentRequest, folder: Path) -> Extras:
    if isinstance(request, BenchmarkPlayRequest):
        return Extras(Video(folder, request.video_length) if request.video else None, frontend=request.frontend)
    sensors = SensorCapture(
        folder / "sensor_frames" / "train",
        request.capture_env_sensors,
        request.capture_env_sensors_length,
        request.capture_env_sensors_interval,
        request.capture_env_sensors_format,
    )
    return Extras(
        video=Video(folder / "videos", request.video_length, request.video_interval) if request.video else None,
        sensors=sensors if request.capture_env_sensors else None,
        io_descriptors=folder if request.export_io_descriptors else None,
        frontend=request.frontend,
    )


@dataclass(frozen=True)
class Agent:
    env: LearnerEnv
    trainer: Trainer
    calls: StepCalls
    iterations: int | None
    checkpoint_path: Path | None
    """The agent was loaded from this file."""


def _quietly(request: AgentRequest) -> AbstractContextManager[object]:
    """Hide what the libraries print: their networks and settings."""
    return nullcontext() if request.launcher.verbose else redirect_stdout(io.StringIO())


def _joining_ranks(request: AgentRequest) -> AbstractContextManager[object]:
    return needing_gpus(request.launcher.device) if request.distributed else nullcontext()


def _checkpoint(request: AgentRequest, engine: Engine, trainer: Trainer) -> Checkpoint | None:
    named = request.checkpoint
    if named is None and request.workflow == "training":
        return None
    if named is None and isinstance(engine, AgentSource):
        with _quietly(request):
            named = engine.published_checkpoint()
    if named is None:
        raise UsageError(f"No published policy was found for {request.task}. Give --checkpoint a file, or latest.")
    path = Path(named).expanduser()
    if named in SELECTORS:
        folders = [_task_folder(root, request) for root in (request.output.path, Path())]
        path = newest_checkpoint(folders, trainer.checkpoint_name)
    return open_checkpoint(path.absolute(), request.backend, trusted=request.trust_checkpoint)


def _budget(request: AgentRequest, trainer: Trainer, num_envs: int) -> int | None:
    if not isinstance(request, BenchmarkTrainingRequest):
        return None
    if (iterations := request.max_iterations or trainer.own_iterations(num_envs)) < 1:
        raise UsageError(f"agent.{trainer.budget_key} sets no budget. Give --max_iterations.", field="max_iterations")
    return iterations


def _notices(request: AgentRequest, engine: Engine, agent: Agent) -> Iterator[str]:
    from isaaclab_bench.rl.spaces import has_choices

    env, trainer = agent.env, agent.trainer
    if trainer.config_name is None and isinstance(engine, AgentSource):
        yield f"{request.task} has no config for {request.backend}, so the default one is used."
    if env.env.agents and trainer.algorithm not in ("ippo", "mappo"):
        yield "The agents are joined into one, whose reward is the sum of theirs."
    if has_choices(env.env.action_space) and not (trainer.learns_choices and env.choice_space) and not env.keeps_groups:
        yield "The policy is Gaussian: it scores each discrete action, and the best score is taken."
    frames = env.num_envs * trainer.steps_per_env
    for key, configured, used in trainer.settings.adjustments:
        yield f"agent.{key} is {used}, since {configured} does not fit a rollout of {frames:,} frames."


def _make_deterministic() -> None:
    torch = sys.modules["torch"]
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.benchmark = False
    torch.use_deterministic_algorithms(True)


def _timed_calls(session: Session, request: AgentRequest, env: Env, wrapped: ExitStack) -> StepCalls:
    simulation = None
    if request.measure_synchronized_step_breakdown:
        if (method := env.simulation_step()) is None:
            raise no_breakdown(request.task)
        simulation = CallTimer(env.synchronize)
        wrapped.enter_context(simulation.around(*method))

    def on_first(seconds: float, result: Any) -> None:
        session.end_first_step(env, result, seconds)
        if simulation and not simulation.calls:
            raise no_breakdown(request.task)

    return StepCalls(session.step_log, env.step, env.synchronize, simulation, on_first)


def _finish_video(session: Session, env: Env, video: Video) -> None:
    try:
        env.finish_recording()
    except Exception as error:  # noqa: BLE001 - the measurement stands
        session.send(events.Notice(f"The last video clip could not be written: {format_error(error)}"))
    if any(video.folder.glob("*")):
        session.send(events.VideoRecorded(str(video.folder)))
    else:
        session.send(events.Notice("A video was asked for, but no frame was recorded."))


def _build(session: Session, request: AgentRequest, agent: Agent, checkpoint: Checkpoint | None) -> None:
    trainer = agent.trainer
    with session.phase("agent_creation"), _quietly(request), _joining_ranks(request):
        seed_globals(session.seed)
        trainer.build(agent.env, agent.iterations)
        if checkpoint:
            with blaming("checkpoint"), refusing_misfit(checkpoint.path):
                trainer.load(checkpoint)
            if not has_finite_weights(trainer):
                raise UsageError(
                    f"{checkpoint.path} holds weights that are not finite: its policy had diverged.", field="checkpoint"
                )
    if request.launcher.deterministic:
        _make_deterministic()
    if checkpoint and request.workflow == "play":
        session.send(events.CheckpointKnown(str(checkpoint.path)))
    adjustments, values = tuple(trainer.settings.adjustments), hyperparameters(trainer)
    name = trainer.config_name or "default"
    session.send(
        events.AgentReady(trainer.algorithm, name, trainer.steps_per_env, agent.iterations, adjustments, values)
    )


@contextmanager
def agent_on_env(session: Session, request: AgentRequest) -> Iterator[Agent]:
    """Whatever can be refused without the env is refused before it is launched."""
    choice, options = session.job.agent, session.job.library_options
    assert choice is not None, "the job of training or play names an agent"
    folder = _run_folder(request, options)
    overrides, extras = [Override.of(token) for token in request.hydra_args], _extras_of(request, folder)
    for_env = tuple(each.token for each in overrides if not each.is_for_agent)
    loaded = session.load(dataclasses.replace(session.env_options(), overrides=for_env, agent=choice, extras=extras))
    with session.phase("library_imports"), _joining_ranks(request):
        kind = load_trainer(request.backend)
        from isaaclab_bench.rl.env import LearnerEnv
    task = session.configure(loaded)
    for_agent = [each for each in overrides if each.is_for_agent]
    setup = Setup(task.device, session.seed, folder, options, request.distributed)
    budget = getattr(request, "max_iterations", None)
    trainer = configured_trainer(kind, loaded.engine, choice, setup, for_agent, budget)
    _budget(request, trainer, task.num_envs)
    with blaming("checkpoint"):
        checkpoint = _checkpoint(request, loaded.engine, trainer)

    env, observations = session.start(loaded, task)
    session.describe(env, {})
    with ExitStack() as stack:
        if extras.video:
            stack.callback(partial(_finish_video, session, env, extras.video))
        calls = _timed_calls(session, request, env, stack)
        is_own, is_play = trainer.config_name is not None, request.workflow == "play"
        learner_env = LearnerEnv(env, observations, calls, keeps_groups=is_own, is_play=is_play)
        session.last_result = lambda: learner_env.last_result
        iterations = _budget(request, trainer, env.num_envs)
        agent = Agent(learner_env, trainer, calls, iterations, checkpoint.path if checkpoint else None)
        _build(session, request, agent, checkpoint)
        for text in _notices(request, loaded.engine, agent):
            session.send(events.Notice(text))
        yield agent
