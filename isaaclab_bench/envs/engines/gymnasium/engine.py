"""Builds a Gymnasium env through the vector API."""

from __future__ import annotations

import copy
import inspect
from inspect import Parameter
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import DependencyNotInstalled
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from isaaclab_bench.envs.engine import Engine, TaskInfo
from isaaclab_bench.envs.env import Env, autoreset_mode
from isaaclab_bench.envs.frames import with_frame_reader
from isaaclab_bench.envs.modules import load_entry_point, source_file
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.overrides import agreed_num_envs, parse_overrides
from isaaclab_bench.envs.video import FilmedEnv
from isaaclab_bench.errors import UsageError, did_you_mean

_TITLE = "Gymnasium"
_DEFAULT_NUM_ENVS = 64
_MODE_KEY = "vectorization_mode"
_NATIVE_MODE = "vector_entry_point"
_IMAGE_MODE = "rgb_array"
_TIME_LIMIT = Parameter("max_episode_steps", Parameter.KEYWORD_ONLY, annotation=int)


class GymnasiumEngine(Engine):
    options: EnvOptions

    def __init__(self, options: EnvOptions, spec: EnvSpec) -> None:
        super().__init__(options, spec)
        self._overrides = parse_overrides(options.overrides, engine=_TITLE, selectors=(_MODE_KEY,))
        # make_vec lets these keys of a spec beat its own arguments, so they are taken out and become defaults.
        self._spec = copy.copy(spec)
        self._spec.kwargs = dict(spec.kwargs)
        self._own_num_envs = self._spec.kwargs.pop("num_envs", _DEFAULT_NUM_ENVS)
        self._vector_kwargs = dict(self._spec.kwargs.pop("vector_kwargs", {}))
        self._mode = self._choose_mode(self._spec.kwargs.pop(_MODE_KEY, None))
        self._creator = self._import_creator()

    def configure(self, device: str) -> TaskInfo:
        options = self.options
        notices = self._apply_overrides()
        if options.extras.video:
            notices += self._prepare_video()
        self._num_envs = agreed_num_envs(self._overrides, "env.num_envs", options.num_envs) or self._own_num_envs
        settings = {_MODE_KEY: self._mode}
        if self._mode == _NATIVE_MODE:
            autoreset = autoreset_mode(self._creator)
        else:
            # Under Gymnasium's default, the step after an episode's end only resets, and would pass for a frame.
            autoreset = AutoresetMode(self._vector_kwargs.setdefault("autoreset_mode", AutoresetMode.SAME_STEP))
        if autoreset is not None:
            settings["autoreset_mode"] = autoreset.name.lower()
        return TaskInfo(
            num_envs=self._num_envs,
            physics_backend="mujoco" if _uses_mujoco(self._creator) else "other",
            settings=settings,
            source_file=source_file(self._creator),
            notices=notices,
        )

    def make(self) -> Env:
        if self._mode == "async":
            self._spec.kwargs["wrappers"] = [*(self._spec.kwargs.get("wrappers") or ()), with_frame_reader]
        native = gymnasium.make_vec(self._spec, self._num_envs, self._mode, self._vector_kwargs)
        if video := self.options.extras.video:
            shown = native.envs[0] if isinstance(native, SyncVectorEnv) else native
            return FilmedEnv(native, video, shown.render, task=self.options.task, device="cpu", resets_anew=True)
        return Env(native, task=self.options.task, device="cpu", resets_anew=True)

    def _prepare_video(self) -> tuple[str, ...]:
        parameters, takes_any = _keyword_parameters(self._creator)
        modes = getattr(self._creator, "metadata", {}).get("render_modes", [_IMAGE_MODE])
        if _IMAGE_MODE not in modes or not (takes_any or "render_mode" in parameters):
            raise UsageError(
                f"--video cannot be recorded: {self._spec.id} has no render mode {_IMAGE_MODE}.", field="video"
            )
        for override in self._overrides:
            if override.key == "env.render_mode" and override.value != _IMAGE_MODE:
                raise override.error(f"contradicts --video, which needs {_IMAGE_MODE}.")
        self._spec.kwargs["render_mode"] = _IMAGE_MODE
        if self._mode == "sync" or not self._spec.entry_point:
            return ()
        return (f"Every env is drawn for each frame of the video. With {_MODE_KEY}=sync only the first one is.",)

    def _choose_mode(self, registered: Any) -> str:
        spec = self._spec
        # A vector entry point can take no wrappers.
        modes = (
            [_NATIVE_MODE] if spec.vector_entry_point and not (spec.additional_wrappers and spec.entry_point) else []
        )
        modes += ["sync", "async"] if spec.entry_point else []
        mode = str(getattr(registered, "value", registered) or modes[0])
        for override in self._overrides:
            if override.key == _MODE_KEY:
                if override.text not in modes:
                    raise override.error(f"names no mode of {spec.id}, which has {', '.join(modes)}.")
                mode = override.text
        return mode

    def _import_creator(self) -> Any:
        entry_point = self._spec.vector_entry_point if self._mode == _NATIVE_MODE else self._spec.entry_point
        try:
            return load_entry_point(entry_point)
        except (DependencyNotInstalled, ModuleNotFoundError) as error:
            if not str(entry_point).startswith("gymnasium."):
                raise
            cause = " ".join(str(error).split())
            raise UsageError(f"The task {self._spec.id} needs a package that is not installed: {cause}") from None

    def _apply_overrides(self) -> tuple[str, ...]:
        parameters, takes_any = _keyword_parameters(self._creator)
        if self._mode != _NATIVE_MODE:
            parameters[_TIME_LIMIT.name] = _TIME_LIMIT
        known = {*parameters, *self._spec.kwargs}
        notices = []
        for override in self._overrides:
            name = override.key.removeprefix("env.")
            if override.key not in (_MODE_KEY, "env.num_envs"):
                if name not in known:
                    if not (takes_any and name.isidentifier()):
                        hint = did_you_mean(name, known) or f" It takes {', '.join(sorted(known)) or 'none'}."
                        raise override.error(f"names no argument of {self._spec.id}.{hint}")
                    notices.append(f"{self._spec.id} takes any keyword, so {override.token} could not be checked.")
                parameter = parameters.get(name, Parameter(name, Parameter.KEYWORD_ONLY))
                current = self._spec.kwargs.get(name, parameter.default)
                self._spec.kwargs[name] = override.value_for(current, [parameter.annotation])
        return tuple(notices)


def _keyword_parameters(creator: Any) -> tuple[dict[str, Parameter], bool]:
    """Return the keywords that `creator` names, also in its base classes, and whether it takes any other."""
    if isinstance(creator, type):
        functions = [vars(base)["__init__"] for base in creator.__mro__[:-1] if "__init__" in vars(base)]
    else:
        functions = [creator]
    named: dict[str, Parameter] = {}
    for function in functions:
        parameters = inspect.signature(function).parameters.values()
        by_keyword = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        named = {each.name: each for each in parameters if each.kind in by_keyword and each.name != "self"} | named
        if all(each.kind is not Parameter.VAR_KEYWORD for each in parameters):
            return named, False
    return named, bool(functions)


def _uses_mujoco(creator: Any) -> bool:
    return any(base.__module__.startswith("gymnasium.envs.mujoco") for base in getattr(creator, "__mro__", ()))
