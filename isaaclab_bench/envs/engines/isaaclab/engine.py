"""Builds an Isaac Lab env, and offers its agent configs."""

from __future__ import annotations

import copy
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium
import torch  # noqa: F401  # Loaded here so that it counts as an import, and is seeded.
from gymnasium import Space, spaces
from gymnasium.envs.registration import EnvSpec
from isaaclab.app import launch_simulation
from isaaclab.utils import to_dict, validate
from isaaclab_tasks.utils import load_cfg_from_registry, resolve_task_config

from isaaclab_bench._installed import installed_version
from isaaclab_bench.envs.devices import seed_globals
from isaaclab_bench.envs.engine import Engine, TaskInfo
from isaaclab_bench.envs.engines.gymnasium import ISAAC_LAB_CONFIG_KEY
from isaaclab_bench.envs.engines.isaaclab.backends import physics_backend, physics_settings, rendering_backend
from isaaclab_bench.envs.engines.isaaclab.extras import RecordedEnv, make_env, prepare_extras
from isaaclab_bench.envs.engines.isaaclab.launcher import check_launch, launcher_arguments
from isaaclab_bench.envs.engines.isaaclab.presets import SELECTORS, PresetSelection
from isaaclab_bench.envs.env import Env, Method, ProfileScope
from isaaclab_bench.envs.managers import parts_of, scene_and_manager_parts
from isaaclab_bench.envs.modules import load_entry_point, source_file
from isaaclab_bench.envs.options import AgentChoice, EnvOptions
from isaaclab_bench.envs.overrides import apply_override, parse_overrides, set_count_and_seed
from isaaclab_bench.errors import UsageError, as_usage_error, did_you_mean
from isaaclab_bench.measure.parts import Part

_TITLE = "Isaac Lab"
# Isaac Lab's guide has a task override these.
_DIRECT_HOOKS = ("_pre_physics_step", "_apply_action", "_get_dones", "_get_rewards", "_get_observations", "_get_states")
_RESET_HOOK = "_reset_idx"


class IsaacLabEngine(Engine):
    options: EnvOptions

    def __init__(self, options: EnvOptions, spec: EnvSpec) -> None:
        super().__init__(options, spec)
        self._task_id = spec.id
        # Isaac Lab finds a config by id. This also lets a script's spec replace a stock one.
        gymnasium.registry[spec.id] = spec

    def configure(self, device: str) -> TaskInfo:
        options = self.options
        overrides = parse_overrides(options.overrides, engine=_TITLE, selectors=SELECTORS)

        seed_globals(options.seed)
        declared = load_cfg_from_registry(self._task_id, ISAAC_LAB_CONFIG_KEY)
        agent = _declared_agent(self._task_id, options.agent)
        presets = PresetSelection(declared, options.presets, overrides, agent)
        agent_key = options.agent.entry if options.agent and agent is not None else None
        config, self._agent = self._resolve(presets.tokens, agent_key)
        self._config = config
        # These are set here because Isaac Lab would assign any value to any name.
        for override in presets.other_overrides:
            if override.key == "env.benchmark_mode" and not hasattr(config, "benchmark_mode"):
                config.benchmark_mode = None  # Unlocks profiling on any task, declared or not.
            apply_override(config, override)
        set_count_and_seed(config, options, overrides)
        config.sim.device = device

        prepare_extras(config, options)
        self._launcher_arguments = launcher_arguments(options.launcher, device)
        if options.distributed and device != "cpu":  # On the CPU, Isaac Lab would swap the device for a GPU.
            self._launcher_arguments["distributed"] = True
        if options.extras.video or options.extras.sensors:
            self._launcher_arguments["enable_cameras"] = True
        with as_usage_error(ValueError, prefix=f"{self._task_id} rejects this configuration"):
            validate(config)
        check_launch(config, options, self._launcher_arguments)
        return TaskInfo(
            num_envs=config.scene.num_envs,
            physics_backend=physics_backend(config),
            rendering_backend=rendering_backend(config),
            presets=presets.in_effect,
            settings=physics_settings(config) | ({"frontend": "warp"} if options.extras.frontend == "warp" else {}),
            source_file=_task_file(self.task, declared),
        )

    def agent_config(self) -> dict[str, Any] | None:
        choice = self.options.agent
        return None if self._agent is None or choice is None else _as_library_config(self._agent, choice)

    def published_checkpoint(self) -> str | None:
        from isaaclab_rl.entrypoints.common import resolve_published_checkpoint

        assert self.options.agent is not None
        with as_usage_error(
            ValueError, RuntimeError, prefix="The published policy could not be fetched", field="checkpoint"
        ):
            path: str | None = resolve_published_checkpoint(self.options.agent.library, self._task_id, self._config)
        return path

    @contextmanager
    def launch(self) -> Iterator[None]:
        # While Kit starts, the launcher hides each module with "lab" in its name. If the start fails or is stopped,
        # they stay hidden, and without ours the failure could not be reported.
        ours = {name: module for name, module in sys.modules.copy().items() if name.startswith("isaaclab_bench")}
        with ExitStack() as stack:
            try:
                stack.enter_context(launch_simulation(self._config, self._launcher_arguments))
            finally:
                sys.modules.update(ours)
            yield

    def make(self) -> Env:
        native = make_env(self._task_id, self._config, self.options)
        return (RecordedEnv if self.options.extras.video else Env)(
            native,
            task=self.options.task,
            device=self._config.sim.device,
            warp=True,
            resets_anew=True,
            convert_space=_as_stepped,
            profile_scopes=_profile_scopes(native.unwrapped),
        )

    def parts(self, env: Any) -> Iterator[Part]:
        inner = env.unwrapped
        yield from scene_and_manager_parts(inner)
        yield from parts_of("rendering", inner.sim, "render")
        if hasattr(inner, "action_manager"):
            yield from parts_of("resets", inner, _RESET_HOOK, is_rare=True)
            return
        yield from parts_of(_RESET_HOOK, inner, _RESET_HOOK, is_rare=True)
        for hook in _DIRECT_HOOKS:
            yield from parts_of(hook, inner, hook)

    def _resolve(self, preset_tokens: list[str], agent_key: str | None) -> Any:
        spec = gymnasium.registry[self._task_id]
        registered = spec.kwargs[ISAAC_LAB_CONFIG_KEY]
        # Resolving works in place, which would spoil a registered instance for the next run in this process.
        spec.kwargs[ISAAC_LAB_CONFIG_KEY] = copy.deepcopy(registered)
        try:
            with as_usage_error(ValueError, prefix="These presets cannot be applied", field="presets"):
                return resolve_task_config(self._task_id, agent_key, overrides=preset_tokens)
        finally:
            spec.kwargs[ISAAC_LAB_CONFIG_KEY] = registered


def _task_file(spec: EnvSpec, config: object) -> str | None:
    """A function may build its config from a stock class. The task is then defined where that function is."""
    registered = spec.kwargs[ISAAC_LAB_CONFIG_KEY]
    maker = None if isinstance(registered, str) and registered.endswith(".yaml") else load_entry_point(registered)
    return source_file(maker if inspect.isfunction(maker) else config)


def _as_stepped(space: Space[Any]) -> Space[Any]:
    """Isaac Lab holds a Discrete value in a column, `[num_envs, 1]`, which is the shape of a MultiDiscrete."""
    if isinstance(space, spaces.Discrete):
        return spaces.MultiDiscrete([int(space.n)], start=[int(space.start)])
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _as_stepped(child)) for key, child in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_as_stepped, space.spaces))
    return space


def _profile_scopes(env: Any) -> Mapping[ProfileScope, Sequence[Method]]:
    if getattr(env.cfg, "benchmark_mode", None) is None:
        return {}
    # `physics_manager` can be a lazy reference to the class, and an attribute set on that would intercept nothing.
    scopes: dict[ProfileScope, Sequence[Method]] = {"physics": [(env.sim.physics_manager.step.__self__, "step")]}
    # Asked with a camera's own config, the simulation returns the renderer that the camera already has.
    configs = [getattr(sensor.cfg, "renderer_cfg", None) for sensor in env.scene.sensors.values()]
    renderers = [env.sim.get_or_create_backend(config) for config in configs if config is not None]
    if distinct := {id(renderer): renderer for renderer in renderers}:
        scopes["render"] = [(renderer, "render_batch") for renderer in distinct.values()]
    return scopes


def _declared_agent(task_id: str, choice: AgentChoice | None) -> Any:
    """Return the config with its presets still open, or None if the task has none and a default may stand in."""
    if choice is None:
        return None
    keys = gymnasium.registry[task_id].kwargs
    entries = sorted(key for key in keys if key.endswith("_entry_point") and key != ISAAC_LAB_CONFIG_KEY)
    if choice.entry in entries:
        return load_cfg_from_registry(task_id, choice.entry)
    if choice.is_required:
        hint = did_you_mean(choice.entry, entries) or f" It has {', '.join(entries) or 'none'}."
        raise UsageError(f"{task_id} has no agent config {choice.entry!r}.{hint}", field="agent")
    return None


def _as_library_config(config: Any, choice: AgentChoice) -> dict[str, Any]:
    if choice.library == "rsl_rl" and hasattr(config, "num_steps_per_env"):
        from isaaclab_rl.rsl_rl import handle_deprecated_rsl_rl_cfg

        config = handle_deprecated_rsl_rl_cfg(copy.deepcopy(config), installed_version("rsl-rl-lib"))
    return copy.deepcopy(config) if isinstance(config, dict) else dict(to_dict(config))
