"""Tells the array libraries apart, and converts to them, without importing any."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from typing import Any, Literal

Library = Literal["torch", "jax", "warp"]

_ARRAY_CLASSES: dict[Library, str] = {"torch": "Tensor", "jax": "Array", "warp": "array"}


def leaves(nested: Any) -> Iterator[Any]:
    """Yield the values inside any nesting of mappings, tuples and lists."""
    if isinstance(nested, Mapping | tuple | list):
        for child in nested.values() if isinstance(nested, Mapping) else nested:
            yield from leaves(child)
    else:
        yield nested


def library_of(value: object) -> Library | None:
    """Return the library that owns `value`, or None for NumPy and plain Python."""
    for library, class_name in _ARRAY_CLASSES.items():
        if isinstance(value, getattr(sys.modules.get(library), class_name, ())):
            return library
    return None


def representative(observations: Any) -> Any:
    """Return the array that shows where an env computes: one on an accelerator if there is one. None means NumPy."""
    arrays = [leaf for leaf in leaves(observations) if library_of(leaf)]
    return min(arrays, key=lambda array: device_of(array) == "cpu", default=None)


def device_of(array: Any) -> str:
    """Return the device of a torch, JAX or Warp array, in torch's spelling. None stands for NumPy."""
    if array is None:
        return "cpu"
    if library_of(array) != "jax":
        return str(array.device)
    device = min(array.devices(), key=lambda candidate: candidate.id)
    return "cpu" if device.platform == "cpu" else f"{device.platform.replace('gpu', 'cuda')}:{device.id}"


def convert_like(values: Any, example: Any) -> Any:
    """Convert a NumPy array to one of the same library, and on the same device, as `example`."""
    library = library_of(example)
    if library is None:
        return values
    module = sys.modules[library]
    if library == "torch":
        return module.tensor(values, device=example.device)
    if library == "jax":
        return module.device_put(values, example.sharding)
    return module.array(values, dtype=module.dtype_from_numpy(values.dtype), device=example.device)
