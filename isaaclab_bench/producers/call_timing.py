"""Times single calls, and synchronizes the device before and after each."""

from __future__ import annotations

import inspect
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from isaaclab_bench.envs.devices import TORCH_DEVICES, Wait, canonical_device, choose_device, device_waits
from isaaclab_bench.errors import UsageError

Call = Callable[[], object]


class Skipped(Exception):
    """The target does not offer the call. The message says why."""


def reject_coroutine(label: str, result: object) -> None:
    """Raise if a call returned a coroutine. None of its body has run, so there was nothing to time."""
    if inspect.iscoroutine(result):
        result.close()
        raise UsageError(f"{label} is async, so a call does none of its work. Wrap it in a function that runs it.")


def _waits_for(name: str) -> list[Wait]:
    device = canonical_device(name)
    if device == "cpu":
        return []
    if not device.startswith("cuda"):
        return device_waits(choose_device(device, kinds=TORCH_DEVICES, engine="A micro-benchmark"))
    # Both libraries synchronize the whole device, so a second wait would only add its own cost to each sample.
    warp, torch = sys.modules.get("warp"), sys.modules.get("torch")
    if warp and warp.is_cuda_available():
        return device_waits(device, torch=False, warp=True)
    if torch and torch.cuda.is_available():
        return device_waits(choose_device(device, kinds=TORCH_DEVICES, engine="A micro-benchmark"))
    raise UsageError(f"Cannot wait for {name}: no torch or Warp with CUDA is loaded. For the CPU, set device='cpu'.")


@contextmanager
def _during(label: str, stage: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if stage == "preflight" and isinstance(error, Skipped):
            raise
        if stage == "preflight" and isinstance(error, NotImplementedError):
            raise Skipped(f"NotImplementedError: {error}") from error
        raise RuntimeError(f"{label} failed during {stage}") from error


def time_calls(
    label: str, trial_call: Callable[[], Call], next_call: Callable[[], Call], device: str, warmup: int, count: int
) -> list[int]:
    """Time `count` calls, in nanoseconds. `trial_call` and `next_call` prepare a call, untimed, and return it."""
    with _during(label, "preflight"):
        result = trial_call()()
    reject_coroutine(label, result)
    del result  # It may hold device memory.
    waits = _waits_for(device)  # Only now, since the trial may be what loads the library.
    for number in range(warmup):
        with _during(label, f"warmup iteration {number}"):
            next_call()()
            for wait in waits:
                wait()
    samples = []
    for number in range(count):
        with _during(label, f"timed preparation iteration {number}"):
            call = next_call()
            for wait in waits:
                wait()
        with _during(label, f"timed iteration {number}"):
            began = time.perf_counter_ns()
            call()
            for wait in waits:
                wait()
            samples.append(time.perf_counter_ns() - began)
    return samples
