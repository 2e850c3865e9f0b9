"""Random actions, drawn before anything is timed."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from isaaclab_bench.envs.arrays import (
    arrays_in,
    convert_like,
    copy_of,
    library_of,
    representative,
    to_numpy,
    with_operators,
)
from isaaclab_bench.envs.env import Env
from isaaclab_bench.errors import UsageError

POOL_BYTES = 32 * 2**20
_MOST_BATCHES = 1024
_MOST_PASSES = 32
_CHUNK_BYTES = 2**20
# A batch starts at a multiple of this, as a new array would. Kernels load such memory faster, and JAX shares no other.
_ALIGNMENT = 64
_HUGE_BOUND = 1e18
# Keeps the actions independent of an env that seeds a NumPy generator with the same number.
_ACTION_STREAM, _ORDER_STREAM = 1, 2


def _map(function: Callable[[Any], Any], nested: Any) -> Any:
    """Apply the function to each part of a space, or of a batch."""
    if isinstance(nested, Mapping):
        return {key: _map(function, child) for key, child in nested.items()}
    if isinstance(nested, tuple | spaces.Tuple):
        return tuple(_map(function, child) for child in nested)
    return function(nested)


def _parts(nested: Any) -> list[Any]:
    return [array for _, array in arrays_in(nested)]


class ActionPool(Sequence[Any]):
    """Holds one block of random rows, with the array type and on the device of `observations`. A batch is a view of it.

    Where the batches of a run do not fit into `POOL_BYTES` side by side, they overlap. Each env then still gets
    another row at every step, which a cycle through a few whole batches would not give it.
    """

    def __init__(self, env: Env, observations: Any, *, seed: int, steps: int) -> None:
        self._space, self._num_envs, self._seed = env.action_space, env.num_envs, seed
        self._example = representative(observations)
        self._is_jax = library_of(self._example) == "jax"
        order = np.random.default_rng([seed, _ORDER_STREAM])
        self._rows, self._starts = self._layout(min(steps, _MOST_BATCHES), order)
        count, are_apart = len(self._starts), self._rows >= len(self._starts) * self._num_envs
        passes = [np.arange(count), *(order.permutation(count) for _ in range(min(steps // count, _MOST_PASSES)))]
        self._order: list[int] = np.concatenate(passes).tolist()
        self._is_reused = steps > count or not are_apart
        self.copies_because: str | None = None
        """This says why each step pays for a batch of its own. It is None if none does."""
        drawn = self._draw()
        self.nbytes = sum(int(part.nbytes) for part in _parts(drawn))
        self._block, self._batches = self._place(drawn, are_apart=are_apart)

    def _layout(self, count: int, order: np.random.Generator) -> tuple[int, list[int]]:
        """Return the number of rows, and the row at which each batch starts."""
        one_row = _map(partial(self._draw_part, order, 1), self._space)
        row_bytes = [max(part.nbytes, 1) for part in _parts(one_row)] or [1]
        unit = max(_ALIGNMENT // math.gcd(_ALIGNMENT, size) for size in row_bytes)
        stride = unit * math.ceil(self._num_envs / unit)
        batches = max(POOL_BYTES // (sum(row_bytes) * self._num_envs), 2)
        if count * stride <= (rows := batches * self._num_envs):
            return count * stride, list(range(0, count * stride, stride))
        unit = unit if rows - self._num_envs >= unit else 1
        places = (rows - self._num_envs) // unit + 1
        return rows, (unit * order.choice(places, count, replace=places < count)).tolist()

    def _draw_part(self, generator: np.random.Generator, rows: int, space: Space[Any]) -> NDArray[Any]:
        empty = _draw_batch(space, 0, generator)
        dtype = sys.modules["jax"].dtypes.canonicalize_dtype(empty.dtype) if self._is_jax else empty.dtype
        row_bytes = math.prod(empty.shape[1:]) * dtype.itemsize
        memory = np.empty(rows * row_bytes + _ALIGNMENT, np.uint8)
        memory = memory[-memory.ctypes.data % _ALIGNMENT :][: rows * row_bytes]
        part = memory.view(dtype).reshape(rows, *empty.shape[1:])
        for chunk in np.array_split(part, memory.size // _CHUNK_BYTES + 1):  # NumPy draws in doubles.
            chunk[...] = _draw_batch(space, len(chunk), generator)
        return part

    def _draw(self) -> Any:
        return _map(
            partial(self._draw_part, np.random.default_rng([self._seed, _ACTION_STREAM]), self._rows), self._space
        )

    def _views(self, block: Any) -> list[Any]:
        return [_map(lambda part: part[start : start + self._num_envs], block) for start in self._starts]  # noqa: B023

    def _place(self, drawn: Any, *, are_apart: bool) -> tuple[Any, list[Any] | None]:
        """Return the block and its batches. JAX has no views, but on the CPU its arrays can share NumPy's memory."""
        convert = partial(_map, partial(convert_like, example=self._example))
        if not self._is_jax:
            return (block := convert(drawn)), self._views(block)
        views = self._views(drawn)
        if are_apart or all(map(_shares_memory, _parts(views[-1]), _parts(convert(views[-1])))):
            return drawn, list(map(convert, views))
        jax = sys.modules["jax"]
        self._cut = jax.jit(partial(jax.lax.dynamic_slice_in_dim, slice_size=self._num_envs))
        self.copies_because = "JAX has no views of an array on this device"
        return convert(drawn), None

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        if self._batches is None:
            return _map(lambda part: self._cut(part, self._starts[index]), self._block)
        return self._batches[index]

    def warm_up(self, steps: int) -> Iterator[Any]:
        """Yield copies, and look at each after its step. An env that changes them must never get the pool itself."""
        for index in itertools.islice(itertools.cycle(self._order), steps):
            batch = self[index]
            yield (given := batch if self._is_jax else _map(copy_of, batch))
            if not (self._is_jax or self.copies_because) and any(map(_differ, _parts(given), _parts(batch))):
                self.copies_because = "the env changes its actions in place"

    def after(self, warmup_steps: int) -> Iterator[Any]:
        """Return the batches that follow the warm-up, without end. Each pass over them has another order."""
        first = warmup_steps % len(self._order)
        order = self._order[first:] + self._order[:first]
        if self._batches is None:
            return map(self.__getitem__, itertools.cycle(order))
        batches = itertools.cycle([self._batches[index] for index in order])
        return map(partial(_map, copy_of), batches) if self.copies_because else batches

    def spoilt_share(self) -> float:
        """Return the share of the pool's values that the env has changed, if a later step could get them."""
        parts = _parts(self._block)
        if (
            self._is_jax
            or self.copies_because
            or not self._is_reused
            or any(with_operators(each) is None for each in parts)
        ):
            return 0.0
        changed = [to_numpy(part) != drawn for part, drawn in zip(parts, _parts(self._draw()), strict=True)]
        return sum(int(each.sum()) for each in changed) / max(sum(each.size for each in changed), 1)


def _shares_memory(view: NDArray[Any], array: Any) -> bool:
    return len(array.devices()) == 1 and bool(array.unsafe_buffer_pointer() == view.ctypes.data)


def _differ(given: Any, original: Any) -> bool:
    first, second = with_operators(given), with_operators(original)
    return first is not None and (first.shape != second.shape or bool((first != second).any()))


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
