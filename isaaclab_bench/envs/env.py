"""A batch of environments as the workflows see it, around any object with Gymnasium's vector interface."""

from __future__ import annotations

import inspect
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

from gymnasium import Space, spaces
from gymnasium.vector import AutoresetMode

from isaaclab_bench.envs.arrays import Library, arrays_in, device_of, library_of, representative
from isaaclab_bench.envs.devices import Wait, device_waits
from isaaclab_bench.envs.results import batch_problem, is_batched
from isaaclab_bench.errors import UsageError

ProfileScope = Literal["physics", "render"]
Method = tuple[object, str]
"""An object and the name of one of its methods, which a timer may wrap for a while."""

RESET_STATES = ("new", "new_in_every_step", "cached")


class SteppedEnv:
    """What timing needs to know of `native`, whoever steps it: its count, its device, and how to wait for it.

    What the env returns settles `device`, `notices` and `asynchronous`, which says whether a step can return with work
    still queued. With `resets_anew`, the engine is known to draw a new state for each episode.
    """

    def __init__(
        self,
        native: Any,
        *,
        task: str,
        device: str,
        num_envs: int,
        torch: bool = True,
        warp: bool = False,
        resets_anew: bool = False,
    ) -> None:
        self.native = native
        self.num_envs = num_envs
        self._task = task
        self._has_batched_observations: bool | None = None
        self.device = self._given_device = device
        self._has_seen_its_device = False
        self.notices: tuple[str, ...] = ()
        own_wait = attribute(native, "synchronize")
        self.has_own_wait = callable(own_wait)
        # A wrapper passes the metadata on, and may queue work of its own.
        is_outermost = callable(getattr(native, "synchronize", None))
        self._own_wait_is_all = is_outermost and from_metadata(native, "synchronize_is_complete")
        self._followed: set[tuple[object, str | None]] = {*[("torch", device)] * torch, *[("warp", device)] * warp}
        # The env's own wait goes first, since a host thread that it joins may still submit work to the device.
        self._waits: list[Wait] = [own_wait] * self.has_own_wait + device_waits(device, torch=torch, warp=warp)
        self.asynchronous = bool(self._waits) or device != "cpu"
        self.resets_on_next_step = autoreset_mode(native) is AutoresetMode.NEXT_STEP
        self.resets_anew = resets_anew
        self.repeated: tuple[Any, int] | None = None
        """A step was seen to step this env inside it this many times."""

    def follow(self, returned: Any) -> bool:
        """Wait from now on for each library and device that has a part in `returned`. Say whether any is new.

        An env may ignore the device that it was given. The result must name, and wait for, the one at work.
        """
        known = len(self._waits)
        places = {(library_of(array) or type(array), device_of(array)): None for _, array in arrays_in(returned)}
        for owner, device in (place for place in places if place not in self._followed):
            if isinstance(owner, type):
                self._follow_foreign(f"{owner.__module__}.{owner.__qualname__}", device)
            elif device is not None and not self._own_wait_is_all:
                self._waits += _library_waits(owner, device)
        self._followed |= places.keys()
        accelerators = [device for _, device in places if device and device != "cpu"]
        if accelerators and self.device not in accelerators and not self._has_seen_its_device:
            self.notices += (
                f"{self._task} was given the device {self.device}, but its arrays are on {accelerators[0]}.",
            )
            self.device = accelerators[0]
        self._has_seen_its_device |= bool(accelerators)
        self.asynchronous = bool(self._waits) or self.device != "cpu"
        return len(self._waits) > known

    @property
    def libraries(self) -> set[object]:
        """These array libraries have, or may have, a part in what the env returns."""
        return {owner for owner, _ in self._followed}

    def _follow_foreign(self, kind: str, device: str | None) -> None:
        if self.has_own_wait or (device != "cpu" and device == self._given_device):
            return  # Waiting for a CUDA device covers the work of every library.
        remedy = "a synchronize() method that waits for that work"
        if device not in ("cpu", None):
            raise UsageError(
                f"{self._task} returns a {kind} on {device}, whose library cannot be waited for. "
                f"Give the env {remedy}, or return arrays of torch, JAX, Warp or CuPy.",
                field="task",
            )
        self.notices += (f"{self._task} returns a {kind}. If its library queues work, the env needs {remedy}.",)

    def step_problem(self, result: Any) -> str | None:
        """Say why a step is not the batch that it would be credited with."""
        if (count := attribute(self.native, "num_envs")) not in (None, self.num_envs):
            return f"The num_envs of {self._task} went from {self.num_envs} to {count}."
        found = batch_problem(result, self.num_envs, has_batched_observations=bool(self._has_batched_observations))
        return found and f"step() of {self._task} returned {found}."

    def synchronize(self) -> None:
        """Wait until all queued work is done."""
        for wait in self._waits:
            wait()


class Env(SteppedEnv):
    """Describes `native`, the engine's own object, which restarts finished episodes by itself.

    `step` is the engine's own bound method, so that the timed loop pays for no layer of ours. The spaces are those of
    one environment, and with several `agents` they are Dicts keyed by agent.
    """

    def __init__(
        self,
        native: Any,
        *,
        task: str,
        convert_space: Callable[[Any], Space[Any]] = lambda space: space,
        profile_scopes: Mapping[ProfileScope, Sequence[Method]] | None = None,
        **description: Any,
    ) -> None:
        super().__init__(native, task=task, num_envs=int(attribute(native, "num_envs")), **description)
        self._profile_scopes = profile_scopes or {}
        self.step: Callable[[Any], tuple[Any, Any, Any, Any, Any]] = native.step
        self.agents = tuple(attribute(native, "action_spaces")) if _has_several_agents(native) else ()
        self.observation_space = self._space("observation", convert_space)
        self.action_space = self._space("action", convert_space)
        if autoreset_mode(native) is AutoresetMode.DISABLED:
            native.close()
            raise UsageError(f"{task} has autoreset disabled, but a benchmark needs finished episodes to restart.")

    def _space(self, role: str, convert: Callable[[Any], Space[Any]]) -> Space[Any]:
        if not self.agents:
            return convert(attribute(self.native, f"single_{role}_space"))
        by_agent = attribute(self.native, f"{role}_spaces")
        return spaces.Dict([(agent, convert(by_agent[agent])) for agent in self.agents])

    def reset(self, *, seed: int | None = None) -> Any:
        result = self.native.reset(seed=seed)
        with_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)
        observations = result[0] if with_info else result
        if self._has_batched_observations is None:
            self._has_batched_observations = is_batched(observations, self.num_envs)
            given, example = self.device, representative(observations)
            self.follow(result)
            if given == self.device != "cpu" and (example is None or device_of(example) == "cpu"):
                # They may be copies of work done on the device, so the run still waits for that.
                self.notices += (f"{self._task} was given the device {given}, but its observations are on cpu.",)
        return observations

    def stepping(self) -> AbstractContextManager[object]:
        """Return the context to step in when no gradient is needed."""
        torch = sys.modules.get("torch")
        return nullcontext() if torch is None else torch.inference_mode()

    def simulation_step(self) -> Method | None:
        """Return the call that advances the physics inside `step`, where the engine has one."""
        simulation = attribute(self.native, "sim")
        return (simulation, "step") if callable(getattr(simulation, "step", None)) else None

    def profile_scopes(self) -> Mapping[ProfileScope, Sequence[Method]]:
        return self._profile_scopes

    def finish_recording(self) -> None:
        """Write the video clip that is under way, if there is one."""

    def close(self) -> None:
        self.native.close()


def attribute(native: Any, name: str) -> Any:
    """Return an attribute of an env, or else of the env inside its wrappers, or else None."""
    value = getattr(native, name, None)
    return getattr(getattr(native, "unwrapped", None), name, None) if value is None else value


def _has_several_agents(native: Any) -> bool:
    return attribute(native, "single_action_space") is None and attribute(native, "action_spaces") is not None


def from_metadata(env_or_class: Any, key: str) -> Any:
    metadata = getattr(env_or_class, "metadata", None)
    return metadata.get(key) if isinstance(metadata, Mapping) else None


def autoreset_mode(env_or_class: Any) -> AutoresetMode | None:
    """Return the mode that a vector env declares, if it declares one."""
    declared = from_metadata(env_or_class, "autoreset_mode")
    return next((mode for mode in AutoresetMode if declared in (mode, mode.value)), None)


def _library_waits(library: Library, device: str) -> list[Wait]:
    kind, _, index = device.partition(":")
    if library == "jax":  # It returns early on the CPU too, and has no call that waits for a whole device.
        jax = sys.modules["jax"]
        return [lambda: jax.block_until_ready(jax.live_arrays("gpu" if kind == "cuda" else kind))]
    if library == "cupy":
        return [sys.modules["cupy"].cuda.Device(int(index)).synchronize]
    return device_waits(device, torch=library == "torch", warp=library == "warp")


def call_problem(function: Any, **keywords: object) -> str | None:
    """Say why `function` cannot be called with `keywords`. Calling it to see would hide a TypeError from inside it."""
    if not callable(function):
        return f"it is a {type(function).__name__}"
    try:
        inspect.signature(function).bind(**keywords)
    except TypeError as error:
        return str(error)
    except ValueError:
        pass  # Compiled code may have no signature to check.
    return None


def require_interface(native: Any, task: str, *, is_filmed: bool) -> None:
    """Close and refuse an object that is no vector env, naming all that it lacks."""
    if _has_several_agents(native):
        spaces = ("observation_spaces", "action_spaces")
    else:
        spaces = ("single_observation_space", "single_action_space")
    missing = [name for name in ("num_envs", *spaces) if attribute(native, name) is None]
    missing += [f"{name}()" for name in ("reset", "step", "close") if not callable(getattr(native, name, None))]
    num_envs = attribute(native, "num_envs")
    if num_envs is not None and not (isinstance(num_envs, numbers.Integral) and int(num_envs) > 0):
        missing.append(f"a positive integer num_envs (it has {num_envs!r})")
    if "reset()" not in missing and call_problem(native.reset, seed=0):
        missing.append("a seed keyword in reset()")
    if from_metadata(native, "reset_state") not in (None, *RESET_STATES):
        missing.append(f"one of {', '.join(RESET_STATES)} as the reset_state of its metadata")
    if is_filmed and not callable(getattr(native, "render", None)):
        missing.append("render(), which --video needs")
    if missing:
        if "close()" not in missing:
            native.close()
        raise UsageError(f"{task} returned a {type(native).__name__} that lacks {', '.join(missing)}.")
