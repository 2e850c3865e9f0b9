"""A task that is a callable: `name(num_envs=..., device=..., seed=...)`."""

from __future__ import annotations

import inspect
import numbers
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from isaaclab_bench.envs.adapter import AdaptedEnv, attribute, has_several_agents
from isaaclab_bench.envs.devices import TORCH_DEVICES, choose_device
from isaaclab_bench.envs.modules import source_file
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.protocol import Env, TaskInfo
from isaaclab_bench.envs.refusals import refuse_isaac_lab_options
from isaaclab_bench.envs.seeding import seed_globals
from isaaclab_bench.envs.video import FilmedEnv, require_encoder
from isaaclab_bench.errors import UsageError

_META_NOTICE = "The meta device computes nothing, so these times show the host's overhead alone."


class FactoryEngine:
    title = "a factory"
    default_num_envs = 64

    def __init__(self, options: EnvOptions, factory: Any) -> None:
        self._options = options
        self._factory = factory

    def configure(self) -> TaskInfo:
        options = self._options
        refuse_isaac_lab_options(options, engine=self.title)
        if options.overrides:
            raise UsageError(f"The override {options.overrides[0]!r} cannot be applied: {self.title} takes none.")
        self._device = choose_device(options.launcher.device, kinds=TORCH_DEVICES, engine=self.title)
        num_envs = options.num_envs or self.default_num_envs
        self._arguments = {"num_envs": num_envs, "device": self._device, "seed": options.seed}
        if problem := _call_problem(self._factory, **self._arguments):
            raise UsageError(f"{options.task} must be callable with num_envs, device and seed as keywords: {problem}.")
        if options.extras.video:
            require_encoder()
        return TaskInfo(
            engine="factory",
            engine_version=None,
            device=self._device,
            num_envs=num_envs,
            physics_backend="other",
            source_file=source_file(self._factory),
            notices=(_META_NOTICE,) if self._device == "meta" else (),
        )

    def launch(self) -> AbstractContextManager[object]:
        return nullcontext()

    def create(self) -> Env:
        seed_globals(self._options.seed)
        native = self._factory(**self._arguments)
        seed_globals(self._options.seed)  # The call may have been the first to import torch.
        video = self._options.extras.video
        if missing := _missing_parts(native, is_filmed=video is not None):
            if callable(getattr(native, "close", None)):
                native.close()
            raise UsageError(
                f"{self._options.task} returned a {type(native).__name__} that lacks {', '.join(missing)}."
            )
        if video:
            return FilmedEnv(native, video, native.render, task=self._options.task, device=self._device)
        return AdaptedEnv(native, task=self._options.task, device=self._device)


def _missing_parts(native: Any, *, is_filmed: bool) -> list[str]:
    if has_several_agents(native):
        spaces = ("observation_spaces", "action_spaces")
    else:
        spaces = ("single_observation_space", "single_action_space")
    missing = [name for name in ("num_envs", *spaces) if attribute(native, name) is None]
    missing += [f"{name}()" for name in ("reset", "step", "close") if not callable(getattr(native, name, None))]
    num_envs = attribute(native, "num_envs")
    if num_envs is not None and not (isinstance(num_envs, numbers.Integral) and int(num_envs) > 0):
        missing.append(f"a positive integer num_envs (it has {num_envs!r})")
    if "reset()" not in missing and _call_problem(native.reset, seed=0):
        missing.append("a seed keyword in reset()")
    if is_filmed and not callable(getattr(native, "render", None)):
        missing.append("render(), which --video needs")
    return missing


def _call_problem(function: Any, **keywords: object) -> str | None:
    """Why `function` cannot be called with `keywords`. Calling it to see would hide a TypeError from inside it."""
    if not callable(function):
        return f"it is a {type(function).__name__}"
    try:
        inspect.signature(function).bind(**keywords)
    except TypeError as error:
        return str(error)
    except ValueError:
        pass  # Compiled code may have no signature to check.
    return None
