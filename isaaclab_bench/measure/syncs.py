"""Sees each call that makes the host wait for a GPU. On the CPU it sees those that would."""

from __future__ import annotations

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import FrameType
from typing import Any, NamedTuple

from isaaclab_bench.measure.code import function_name, is_library, is_ours, line_digest, short_path
from isaaclab_bench.measure.timers import wrapped


class Sync(NamedTuple):
    call: str
    source: str
    function: str
    line_digest: str


# These give the host a value, or a tensor whose shape depends on values.
_CALLS = {
    **{name: name for name in ("item", "cpu", "tolist", "numpy", "equal", "allclose", "is_nonzero")},
    **{name: name for name in ("nonzero", "argwhere", "masked_select", "unique", "unique_consecutive", "bincount")},
    **{f"__{name}__": name for name in ("bool", "int", "float", "complex", "index")},
    **dict.fromkeys(("__repr__", "__format__"), "print"),
    "__contains__": "in",
}
# These take sizes, for which a tensor must be read. In the second group the first argument is none.
_MAKERS = frozenset(("zeros", "ones", "empty", "arange", "rand", "randn", "randint", "randperm", "eye"))
_RESHAPERS = frozenset(("view", "reshape", "expand", "repeat", "narrow", "topk", "new_zeros", "new_ones", "new_empty"))
_WARP_WAITS = ("synchronize", "synchronize_device", "synchronize_stream", "synchronize_event")
_ON_HOST = "_isaaclab_bench_on_host"


def _tensors(values: Iterable[object]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, sys.modules["torch"].Tensor):
            yield value
        elif isinstance(value, tuple | list):
            yield from _tensors(value)
        elif isinstance(value, slice):
            yield from _tensors((value.start, value.stop, value.step))


class _TorchCalls:
    """On the CPU, each tensor stands for one on a GPU, unless it stems from `.cpu()`."""

    def __init__(self, device: str) -> None:
        self._torch = sys.modules["torch"]
        self._is_on_cpu = device == "cpu"
        self._has_copies = False

    def _on_device(self, values: Iterable[object]) -> list[Any]:
        if self._is_on_cpu:
            return [each for each in _tensors(values) if not hasattr(each, _ON_HOST)]
        return [each for each in _tensors(values) if each.device.type != "cpu"]

    def _of_index(self, index: object, assigned: Sequence[object]) -> str | None:
        indices = self._on_device([index])
        if any(each.dtype == self._torch.bool for each in indices):
            # torch fills a single mask with a number in place, and needs no indices for that.
            is_fill = bool(assigned) and len(indices) == 1 and not self._on_device(assigned)
            return None if is_fill else "boolean mask"
        return "index" if any(not each.dim() for each in indices) else None

    def _of_copy(self, source: Any, arguments: Sequence[Any]) -> str | None:
        """On the CPU, `.to("cpu")` cannot be told from `.to(env.device)`."""
        places = (each.device if isinstance(each, self._torch.Tensor) else each for each in arguments)
        is_to_host = any(isinstance(each, str | self._torch.device) and str(each).startswith("cpu") for each in places)
        return "cpu" if is_to_host and not self._is_on_cpu and self._on_device([source]) else None

    def waiting_calls(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[str]:
        if name in ("tensor", "as_tensor") and args and isinstance(args[0], list | tuple):
            return ["tensor of tensors" for _ in self._on_device(args[0])]
        if name in _MAKERS or name in _RESHAPERS:
            return ["size" for _ in self._on_device(args[name in _RESHAPERS :])]
        return [call] if (call := self._waiting_call(name, args, kwargs)) else []

    def _waiting_call(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str | None:
        if name in _CALLS or (name == "where" and len(args) + len(kwargs) == 1):
            return _CALLS.get(name, name) if self._on_device([*args, *kwargs.values()]) else None
        if name in ("__getitem__", "__setitem__"):
            return self._of_index(args[1], args[2:])
        if name == "repeat_interleave" and kwargs.get("output_size") is None:
            return name if self._on_device([kwargs.get("repeats", args[1:2] or args)]) else None
        if name == "to":
            return self._of_copy(args[0], [*args[1:], *kwargs.values()])
        return self._of_copy(args[1], args[:1]) if name == "copy_" and len(args) > 1 else None

    def marked(self, name: str, args: Sequence[Any], result: Any) -> Any:
        """On the CPU a move returns the tensor itself, so a view stands for the copy."""
        if name == "to":
            return result[...] if hasattr(result, _ON_HOST) else result
        if self._is_on_cpu and name == "cpu":
            self._has_copies, result = True, result[...]
        elif not (self._has_copies and any(True for _ in _tensors(args)) and not self._on_device(args)):
            return result
        for tensor in _tensors([result]):
            setattr(tensor, _ON_HOST, True)
        return result


def _watching_torch(device: str, see: Callable[[str], None]) -> AbstractContextManager[object]:
    from torch.overrides import TorchFunctionMode

    calls = _TorchCalls(device)

    class Mode(TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            name, kwargs = getattr(function, "__name__", ""), kwargs or {}
            for call in calls.waiting_calls(name, args, kwargs):
                see(call)
            return calls.marked(name, args, function(*args, **kwargs))

    return Mode()


class SyncWatch:
    """It sees the calls of the thread that made it, and none of ours. Each is reported before it is made."""

    def __init__(self, device: str, report: Callable[[Sync], None]) -> None:
        self._device = device
        self._report = report
        self._thread = threading.get_ident()
        self._is_inside = False

    def _see(self, call: str) -> None:
        if self._is_inside or threading.get_ident() != self._thread:
            return
        frame: FrameType | None = inspect.currentframe()
        while frame and (frame.f_code.co_filename == __file__ or is_library(frame.f_code.co_filename)):
            frame = frame.f_back
        if frame and not is_ours(file := frame.f_code.co_filename):
            function, line = function_name(file, frame.f_code.co_qualname), frame.f_lineno
            self._report(Sync(call, f"{short_path(file)}:{line}", function, line_digest(file, line)))

    def _around(self, owner: object, name: str, call: str, *, of_array: bool = False) -> AbstractContextManager[None]:
        def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(function)
            def seen(*args: Any, **kwargs: Any) -> Any:
                if not of_array or self._device == "cpu" or getattr(args[0].device, "is_cuda", False):
                    self._see(call)
                was_inside, self._is_inside = self._is_inside, True  # One wait may be made of others.
                try:
                    return function(*args, **kwargs)
                finally:
                    self._is_inside = was_inside

            return seen

        return wrapped(owner, name, wrap)

    def _watches(self, own_wait_of: object) -> Iterator[AbstractContextManager[object]]:
        if hasattr(own_wait_of, "__dict__") and callable(getattr(own_wait_of, "synchronize", None)):
            yield self._around(own_wait_of, "synchronize", "synchronize")
        if warp := sys.modules.get("warp"):
            yield from (self._around(warp.array, name, f"warp {name}", of_array=True) for name in ("numpy", "list"))
            yield from (self._around(warp, name, f"warp {name}") for name in _WARP_WAITS)
        if torch := sys.modules.get("torch"):
            for owner in (torch.cuda, torch.cuda.Stream, torch.cuda.Event, torch.accelerator):
                yield self._around(owner, "synchronize", "synchronize")
            if "torch._dynamo" in sys.modules:  # Compiled code would be traced anew, with the watch in it.
                yield torch.compiler.set_stance("force_eager")
            yield _watching_torch(self._device, self._see)

    @contextmanager
    def watching(self, own_wait_of: object = None) -> Iterator[None]:
        """A call of the `synchronize` method of `own_wait_of` counts too."""
        with ExitStack() as stack:
            for watch in self._watches(own_wait_of):
                stack.enter_context(watch)
            yield
