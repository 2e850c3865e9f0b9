"""Makes a vector env of a JAX simulator's pure functions. gymnax, Brax and MuJoCo Playground share it."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from isaaclab_bench.envs.engine import Engine, TaskInfo
from isaaclab_bench.measure.parts import Part

_DEFAULT_NUM_ENVS = 64


def count_gpus() -> int:
    import jax

    try:
        return len(jax.devices("cuda"))
    except RuntimeError:  # It has no such backend.
        return 0


@dataclass(frozen=True)
class Simulation:
    """A batch of one task. Its `step` restarts finished episodes itself.

    The state holds the observations, where the simulator's own step returns them. XLA schedules its work by the order
    of the results, and another order made gymnax's pendulum a tenth slower on a CPU.
    """

    reset: Callable[[Any], Any]
    """It takes a key for each env, and returns the state."""
    step: Callable[[Any, Any], tuple[Any, tuple[Any, ...]]]
    """It takes the state and the actions, and returns the next state and the last four of Gymnasium's results."""
    observations: Callable[[Any], Any]
    """It picks them out of a state."""
    action_space: Any
    reset_state: str
    frame: Mapping[str, float | None] = field(default_factory=dict)
    """These become attributes of the env, such as `dt`."""


def wrapped_for_brax(env: Any, *, reset_state: str, dt: float, physics_dt: float) -> Simulation:
    """Return the simulation of an env in the wrappers that Brax trains with, whose actions are from -1 to 1."""
    from gymnasium import spaces

    def step(state: Any, actions: Any) -> tuple[Any, tuple[Any, ...]]:
        state = env.step(state, actions)
        truncated = state.info["truncation"] > 0
        return state, (state.reward, (state.done > 0) & ~truncated, truncated, {})

    frame = {"dt": dt, "physics_dt": physics_dt, "frame_skip": round(dt / physics_dt)}
    return Simulation(env.reset, step, attrgetter("obs"), spaces.Box(-1.0, 1.0, (env.action_size,)), reset_state, frame)


def _space_of(batch: Any) -> Any:
    from gymnasium import spaces

    if isinstance(batch, Mapping):
        return spaces.Dict({key: _space_of(each) for key, each in batch.items()})
    return spaces.Box(-math.inf, math.inf, batch.shape[1:])


class JaxEnv:
    """Both functions are compiled here, ahead of time. Unlike `jit`, such a function never compiles a second time."""

    def __init__(self, simulation: Simulation, num_envs: int, device: Any, cfg: Mapping[str, Any]) -> None:
        import jax

        self.num_envs, self.cfg, self._device = num_envs, cfg, device
        self.single_action_space = space = simulation.action_space
        self.metadata = {
            "autoreset_mode": "SameStep",
            "reset_state": simulation.reset_state,
            "synchronize_is_complete": True,
        }
        self._observations = simulation.observations
        self._queued: Any = None
        vars(self).update(simulation.frame)
        actions = jax.numpy.zeros((num_envs, *space.shape), jax.dtypes.canonicalize_dtype(space.dtype), device=device)

        def reset(key: Any) -> Any:
            state = simulation.reset(jax.random.split(key, num_envs))
            stepped = jax.eval_shape(simulation.step, state, actions)[0]  # A reset may leave an integer for a float.
            return jax.tree.map(lambda new, later: new.astype(later.dtype), state, stepped)

        self._reset = jax.jit(reset).lower(self._key(0)).compile()
        self.single_observation_space = _space_of(self.reset()[0])
        self._step = jax.jit(simulation.step).lower(self._state, actions).compile()
        self.step(actions)  # Warp compiles its kernels only when they first run.
        self.synchronize()

    def _key(self, seed: int) -> Any:
        import jax

        return jax.device_put(jax.random.PRNGKey(seed), self._device)

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        self._state = self._queued = self._reset(self._key(seed or 0))
        return self._observations(self._state), {}

    def compiled_step(self, actions: Any) -> Any:
        self._state, result = self._queued = self._step(self._state, actions)
        return self._observations(self._state), *result

    def step(self, actions: Any) -> Any:
        return self.compiled_step(actions)  # A profile replaces that method, and the timed loop has bound this one.

    def synchronize(self) -> None:
        """A state can have hundreds of arrays, and a profile waits several times a step. So each is waited for once."""
        if self._queued is not None:
            import jax

            jax.block_until_ready(self._queued)  # type: ignore[no-untyped-call]
            self._queued = None

    def close(self) -> None:
        """There is nothing to release."""


class JaxEngine(Engine):
    config: dict[str, Any]

    @abstractmethod
    def describe(self, num_envs: int) -> TaskInfo:
        """Set `config`, with the overrides applied."""

    @abstractmethod
    def simulation(self) -> Simulation:
        """Build the task from `config`."""

    def configure(self, device: str) -> TaskInfo:
        import jax

        kind, _, index = device.partition(":")
        self._device = jax.devices(kind)[int(index or 0)]
        self._num_envs = self.options.num_envs or _DEFAULT_NUM_ENVS
        return self.describe(self._num_envs)

    def make(self) -> JaxEnv:
        import jax

        with jax.default_device(self._device):
            return JaxEnv(self.simulation(), self._num_envs, self._device, self.config)

    def parts(self, env: Any) -> Iterator[Part]:
        yield Part("compiled_step", env, "compiled_step")
