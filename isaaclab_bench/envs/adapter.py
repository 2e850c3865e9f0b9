"""The one implementation of `Env`, around any object with Gymnasium's vector interface."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from gymnasium import Space, spaces
from gymnasium.vector import AutoresetMode

from isaaclab_bench.envs.arrays import device_of, library_of, representative
from isaaclab_bench.envs.devices import Wait, device_waits
from isaaclab_bench.envs.protocol import Method, ProfileScope
from isaaclab_bench.errors import UsageError


class AdaptedEnv:
    """Describes `native` to the workflows. Steps go straight to it."""

    def __init__(
        self,
        native: Any,
        *,
        task: str,
        device: str,
        warp: bool = False,
        convert_space: Callable[[Any], Space[Any]] = lambda space: space,
        profile_scopes: Mapping[ProfileScope, Sequence[Method]] | None = None,
    ) -> None:
        self.native = native
        self._task = task
        self._seen_observations = False
        self.device = device
        self.notices: tuple[str, ...] = ()
        self._profile_scopes = profile_scopes or {}
        self.step: Callable[[Any], tuple[Any, Any, Any, Any, Any]] = native.step
        self.num_envs = int(attribute(native, "num_envs"))
        self.agents = tuple(attribute(native, "action_spaces")) if has_several_agents(native) else ()
        self.observation_space = self._space("observation", convert_space)
        self.action_space = self._space("action", convert_space)
        own_wait = attribute(native, "synchronize")
        # The env's own wait goes first, since a host thread that it joins may still submit work to the device.
        self._waits: list[Wait] = ([own_wait] if callable(own_wait) else []) + device_waits(device, warp=warp)
        self.asynchronous = bool(self._waits) or device != "cpu"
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
        if not self._seen_observations:
            self._seen_observations = True
            self._follow(representative(observations))
        return observations

    def _follow(self, array: Any) -> None:
        """An env may ignore the device that it was given. The result must name, and wait for, the one at work."""
        library, actual = library_of(array), device_of(array)
        if library == "jax":
            self._waits.append(_wait_for_jax)  # JAX returns early on the CPU too.
        if actual != self.device:
            self.notices = (f"{self._task} was given the device {self.device}, but its observations are on {actual}.",)
            if actual != "cpu":  # Observations on the CPU may be copies of work done elsewhere.
                self.device = actual
                self._waits += device_waits(actual, torch=library == "torch", warp=library == "warp")
        self.asynchronous = bool(self._waits) or self.device != "cpu"

    def synchronize(self) -> None:
        for wait in self._waits:
            wait()

    def stepping(self) -> AbstractContextManager[object]:
        torch = sys.modules.get("torch")
        return nullcontext() if torch is None else torch.inference_mode()

    def simulation_step(self) -> Method | None:
        simulation = attribute(self.native, "sim")
        return (simulation, "step") if callable(getattr(simulation, "step", None)) else None

    def profile_scopes(self) -> Mapping[ProfileScope, Sequence[Method]]:
        return self._profile_scopes

    def finish_recording(self) -> None:
        pass

    def close(self) -> None:
        self.native.close()


def attribute(native: Any, name: str) -> Any:
    """An attribute of an env, or else of the env inside its wrappers, or else None."""
    value = getattr(native, name, None)
    return getattr(getattr(native, "unwrapped", None), name, None) if value is None else value


def has_several_agents(native: Any) -> bool:
    return attribute(native, "single_action_space") is None and attribute(native, "action_spaces") is not None


def autoreset_mode(env_or_class: Any) -> AutoresetMode | None:
    """The mode that a vector env declares, if it declares one."""
    metadata = getattr(env_or_class, "metadata", None)
    declared = metadata.get("autoreset_mode") if isinstance(metadata, Mapping) else None
    return next((mode for mode in AutoresetMode if declared in (mode, mode.value)), None)


def _wait_for_jax() -> None:
    jax = sys.modules["jax"]
    jax.block_until_ready(jax.live_arrays())
