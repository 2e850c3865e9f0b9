"""What a profile adds on a device that queues work: safe waits and, on CUDA, NVTX ranges and the kernels' times."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass


class QueuingDevice:
    def __init__(self, name: str, synchronize: Callable[[], None]) -> None:
        self._synchronize = synchronize
        self.is_cuda = name.startswith("cuda")
        torch, warp = (sys.modules.get(each) if self.is_cuda else None for each in ("torch", "warp"))
        self._cuda = torch.cuda if torch and torch.cuda.is_initialized() else None
        self._of_warp = warp.get_device(name) if warp and warp.is_cuda_available() else None

    def _is_capturing(self) -> bool:
        by_torch = self._cuda is not None and self._cuda.is_current_stream_capturing()
        return by_torch or (self._of_warp is not None and self._of_warp.is_capturing)

    def wait(self) -> None:
        """A wait while a CUDA graph is being captured would end the capture with an error."""
        if not self._is_capturing():
            self._synchronize()

    def open_range(self, name: str) -> None:
        if self._cuda:
            self._cuda.nvtx.range_push(name)

    def close_range(self) -> None:
        if self._cuda:
            self._cuda.nvtx.range_pop()


@dataclass(frozen=True)
class KernelTime:
    name: str
    seconds_per_step: float
    calls_per_step: float


def time_kernels(step: Callable[[], object], wait: Callable[[], None], steps: int) -> list[KernelTime]:
    """Return the costliest first. torch's profiler sees the kernels of every library, inside a graph too."""
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(steps):
            step()
        wait()
    on_device = (each for each in profiler.key_averages() if each.device_type.name == "CUDA")
    kernels = [KernelTime(each.key, each.device_time_total / 1e6 / steps, each.count / steps) for each in on_device]
    return sorted(kernels, key=lambda each: -each.seconds_per_step)
