"""Turns any Gymnasium space into the flat vectors that a default policy takes and gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces

from isaaclab_bench.errors import UsageError

_Decoder = Callable[[torch.Tensor], Any]


def _parts(space: Space[Any]) -> list[tuple[Any, Space[Any]]] | None:
    if isinstance(space, spaces.Dict):
        return list(space.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def _choices(space: spaces.Discrete[Any] | spaces.MultiDiscrete[Any]) -> list[tuple[int, int]]:
    """Return the count and the first value of each choice."""
    counts = space.nvec if isinstance(space, spaces.MultiDiscrete) else space.n
    return list(zip(np.ravel(counts).tolist(), np.ravel(space.start).tolist(), strict=True))


def flat_size(space: Space[Any]) -> int:
    if (parts := _parts(space)) is not None:
        return sum(flat_size(part) for _, part in parts)
    if not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        raise UsageError(
            f"A policy cannot work with a {type(space).__name__} space. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of them."
        )
    return int(spaces.flatdim(space))


def unbounded(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def flatten(
    space: Space[Any], batch: Any, to_tensor: Callable[[Any], torch.Tensor], *, copy: bool = True
) -> torch.Tensor:
    """Return a float tensor with a row for each env. A choice becomes a one-hot vector.

    One that is kept past the next step needs the `copy`, since an env may write into the same buffer again.
    """
    is_box = isinstance(space, spaces.Box)
    if not is_box and (parts := _parts(space)) is not None:
        return torch.cat([flatten(part, batch[key], to_tensor) for key, part in parts], dim=1)
    values = to_tensor(batch)
    rows = values if values.dim() == 2 else values.reshape(len(values), -1)
    if not is_box and isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        columns = (
            rows[:, index, None] == torch.arange(first, first + count, device=rows.device)
            for index, (count, first) in enumerate(_choices(space))
        )
        return torch.cat(list(columns), dim=1).float()
    return rows.to(torch.float32, copy=True) if copy else rows.float()


def has_choices(space: Space[Any]) -> bool:
    parts = _parts(space)
    return not isinstance(space, spaces.Box) if parts is None else any(has_choices(part) for _, part in parts)


def flat_action_space(space: Space[Any]) -> spaces.Box:
    """Return one number for each of a Box, with its bounds, and a score for each alternative of a choice."""
    if (parts := _parts(space)) is not None:
        boxes = [flat_action_space(part) for _, part in parts]
        return spaces.Box(np.concatenate([box.low for box in boxes]), np.concatenate([box.high for box in boxes]))
    if isinstance(space, spaces.Box):
        return spaces.Box(space.low.astype(np.float32).ravel(), space.high.astype(np.float32).ravel())
    return unbounded(flat_size(space))


def with_finite_bounds(box: spaces.Box) -> spaces.Box:
    """Close the box for a library that scales or clips to it. An open end lies 2 from the other, or 1 from zero."""
    has_low, has_high = np.abs(box.low) < 1e18, np.abs(box.high) < 1e18
    low = np.where(has_low, box.low, np.where(has_high, box.high - 2, -1))
    return spaces.Box(low.astype(np.float32), np.where(has_high, box.high, low + 2).astype(np.float32))


def _box_decoder(box: spaces.Box, device: torch.device, clamp: bool) -> _Decoder:
    low, high = (torch.as_tensor(bound.astype(np.float32), device=device) for bound in (box.low, box.high))
    clamp = clamp and bool(box.bounded_below.any() or box.bounded_above.any())
    dtype = torch.from_numpy(np.zeros(0, box.dtype)).dtype
    is_flat = len(box.shape) == 1

    def decode(flat: torch.Tensor) -> torch.Tensor:
        actions = flat if is_flat else flat.reshape(len(flat), *box.shape)
        actions = actions.clamp(low, high) if clamp else actions
        if actions.dtype is dtype:
            return actions
        return (actions if dtype.is_floating_point else actions.round()).to(dtype)

    return decode


def action_decoder(space: Space[Any], device: torch.device, *, clamp: bool) -> _Decoder:
    """Return what turns a batch of `flat_action_space` into one of `space`. The best-scored alternative wins."""
    if (parts := _parts(space)) is not None:
        decoders = {key: action_decoder(part, device, clamp=clamp) for key, part in parts}
        sizes = [flat_size(part) for _, part in parts]

        def decode_parts(flat: torch.Tensor) -> Any:
            pieces = zip(decoders.items(), torch.split(flat, sizes, dim=1), strict=True)
            actions = {key: decode(piece) for (key, decode), piece in pieces}
            return actions if isinstance(space, spaces.Dict) else tuple(actions.values())

        return decode_parts
    if isinstance(space, spaces.Box):
        return _box_decoder(space, device, clamp)
    shape = space.shape or ()
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return lambda flat: (flat > 0).to(torch.int8).reshape(len(flat), *shape)
    counts, firsts = zip(*_choices(space), strict=True)

    def decode_choices(flat: torch.Tensor) -> torch.Tensor:
        chosen = [
            scores.argmax(dim=1) + first
            for scores, first in zip(torch.split(flat, list(counts), 1), firsts, strict=True)
        ]
        return torch.stack(chosen, dim=1).reshape(len(flat), *shape)

    return decode_choices
