"""Finds the live arrays whose buffers tracemalloc does not see, and the line that made each."""

from __future__ import annotations

import gc
import sys
import tracemalloc
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple


class Buffer(NamedTuple):
    device: str
    address: int
    nbytes: int
    origin: tracemalloc.Traceback | None


def forward(function: Any, args: Any, kwargs: Any) -> Any:
    """What is allocated at this line is the caller's, unlike all else in this file."""
    return function(*args, **kwargs)


class ArrayOrigins:
    """Lists the buffers of torch, Warp and JAX.

    On Python 3.11, tracemalloc loses the origin of an object that has attributes, such as a tensor. A weak reference
    that was made at the same line then stands in for it.
    """

    def __init__(self) -> None:
        self._stand_ins: dict[int, weakref.ref[Any]] = {}

    def _note(self, tensor: Any) -> None:
        if (known := self._stand_ins.get(id(tensor))) is None or known() is not tensor:
            self._stand_ins[id(tensor)] = weakref.ref(tensor)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Give each new tensor a stand-in, where that is needed. It makes a traced step about five times slower."""
        if sys.version_info >= (3, 12) or "torch" not in sys.modules:
            yield
            return
        import torch
        from torch.overrides import TorchFunctionMode

        note = self._note

        class Mode(TorchFunctionMode):
            def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
                result = forward(function, args, kwargs or {})
                for each in result if isinstance(result, tuple) else (result,):
                    if isinstance(each, torch.Tensor) and not (args and each is args[0]):
                        note(each)
                return result

        with ExitStack() as stack:
            if "torch._dynamo" in sys.modules:  # Compiled code would be traced anew, with the mode in it.
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            stack.enter_context(Mode())
            yield

    def _buffer(self, array: Any) -> Buffer | None:
        torch, warp, jax = map(sys.modules.get, ("torch", "warp", "jax"))
        kind, origin_of = type(array), tracemalloc.get_object_traceback  # `isinstance` would run a proxy's code.
        if torch and issubclass(kind, torch.Tensor):
            known, storage = self._stand_ins.get(id(array)), array.untyped_storage()
            origin = origin_of(known if known and known() is array else array)
            return Buffer(str(array.device), storage.data_ptr(), storage.nbytes(), origin)
        if warp and issubclass(kind, warp.array) and array.ptr:
            return Buffer(str(array.device), array.ptr, array.capacity, origin_of(array.ptr))
        if jax and str(kind.__module__).startswith("jax") and isinstance(array, jax.Array):
            (device,) = array.devices()
            name = "cpu" if device.platform == "cpu" else f"cuda:{device.local_hardware_id}"
            return Buffer(name, array.unsafe_buffer_pointer(), array.nbytes, origin_of(array))
        return None

    def buffers(self) -> list[Buffer]:
        """Views share a buffer, which counts once. If one of them has no origin, the buffer is older than the trace."""
        found: dict[tuple[str, int], Buffer] = {}
        for each in gc.get_objects():
            try:
                buffer = self._buffer(each)
            except (AttributeError, NotImplementedError, RuntimeError, ValueError):  # Sparse, deleted or half made.
                continue
            if buffer and (buffer.origin is None or buffer[:2] not in found):
                found[buffer[:2]] = buffer
        return list(found.values())
