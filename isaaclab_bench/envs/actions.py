"""Random actions, drawn before anything is timed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from isaaclab_bench.envs.arrays import convert_like, leaves, representative
from isaaclab_bench.envs.env import Env
from isaaclab_bench.errors import UsageError

POOL_BYTES = 32 * 2**20
_ARRAY_OVERHEAD_BYTES = 1024
_HUGE_BOUND = 1e18
# Keeps the actions independent of an env that seeds a NumPy generator with the same number.
_ACTION_STREAM = 1


def draw_actions(env: Env, observations: Any, *, seed: int, count: int) -> list[Any]:
    """Draw up to `count` batches of actions, with the array type and on the device of `observations`.

    There are fewer, though never fewer than two for that reason, when they would exceed `POOL_BYTES`.
    """
    generator = np.random.default_rng([seed, _ACTION_STREAM])
    example = representative(observations)

    def draw(space: Space[Any]) -> NDArray[Any]:
        return _draw_batch(space, env.num_envs, generator)

    batch_bytes = sum(array.nbytes + _ARRAY_OVERHEAD_BYTES for array in leaves(_map_spaces(draw, env.action_space)))
    size = min(count, max(2, POOL_BYTES // max(batch_bytes, _ARRAY_OVERHEAD_BYTES)))
    return [_map_spaces(lambda space: convert_like(draw(space), example), env.action_space) for _ in range(size)]


def _map_spaces(function: Callable[[Space[Any]], Any], space: Space[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _map_spaces(function, child) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_map_spaces(function, child) for child in space.spaces)
    return function(space)


def _draw_batch(space: Space[Any], num_envs: int, generator: np.random.Generator) -> NDArray[Any]:
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = _box_range(space)
    elif isinstance(space, spaces.Discrete):
        low, high = int(space.start), int(space.start) + int(space.n) - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + (space.nvec - 1)
    elif isinstance(space, spaces.MultiBinary):
        low, high = 0, 1
    else:
        raise UsageError(
            f"Random actions cannot be drawn from a {type(space).__name__} space. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of them."
        )
    shape = (num_envs, *(space.shape or ()))
    if np.dtype(space.dtype).kind == "f":
        return generator.uniform(low, high, shape).astype(space.dtype)
    return generator.integers(low, high, shape, endpoint=True).astype(space.dtype)


def _box_range(box: spaces.Box) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the bounds where both are real ones, and elsewhere the stretch of length 2 nearest to [-1, 1]."""
    dtype = np.dtype(box.dtype)
    wide = np.float64 if dtype.kind == "f" else np.int64
    huge = _smallest_stand_in_for_infinity(dtype)
    open_below = ~box.bounded_below | (box.low.astype(np.float64) <= -huge)
    open_above = ~box.bounded_above | (box.high.astype(np.float64) >= huge)
    low, high = box.low.astype(wide), box.high.astype(wide)
    start = np.where(open_above, np.maximum(low, -1), np.where(open_below, np.minimum(high, 1) - 2, low))
    stop = np.where(open_above | open_below, start + 2, high)
    return np.maximum(start, low), np.where(box.high < stop, high, stop)


def _smallest_stand_in_for_infinity(dtype: np.dtype[Any]) -> float:
    if dtype.kind == "f":
        return min(_HUGE_BOUND, float(np.finfo(dtype).max))
    # A short integer type is often used in full, as in 0 to 255.
    return min(_HUGE_BOUND, float(np.iinfo(dtype).max)) if dtype.itemsize >= 4 else _HUGE_BOUND
