"""Moves batches between an env's array library and torch."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from isaaclab_bench.envs.arrays import library_of, representative


def map_leaves(function: Callable[[Any], Any], nested: Any) -> Any:
    if isinstance(nested, torch.Tensor):
        return function(nested)
    if isinstance(nested, Mapping):
        return {key: map_leaves(function, child) for key, child in nested.items()}
    return tuple(map_leaves(function, child) for child in nested) if isinstance(nested, tuple) else function(nested)


class Tensors:
    def __init__(self, observations: Any, device: torch.device) -> None:
        self._example = representative(observations)
        self._library = library_of(self._example)
        self._device = device

    def to_torch(self, values: Any) -> torch.Tensor:
        if not isinstance(values, torch.Tensor):
            values = torch.from_dlpack(values) if library_of(values) else torch.from_numpy(np.array(values))  # type: ignore[attr-defined]
        tensor: torch.Tensor = values if values.device == self._device else values.to(self._device)
        return tensor

    def to_env(self, actions: Any) -> Any:
        """In the array type, and on the device, of the env's observations."""
        return map_leaves(self._leaf_to_env, actions)

    def _leaf_to_env(self, tensor: torch.Tensor) -> Any:
        tensor = tensor.detach() if tensor.requires_grad else tensor
        if self._library == "torch":
            return tensor if tensor.device == self._example.device else tensor.to(self._example.device)
        if self._library is None:
            return tensor.cpu().numpy()
        module = sys.modules[self._library]
        tensor = tensor.contiguous()
        return module.from_torch(tensor) if self._library == "warp" else module.dlpack.from_dlpack(tensor)
