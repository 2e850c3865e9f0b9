"""The memory that a search may use, and the guard that ends a run which takes more."""

from __future__ import annotations

import re
from dataclasses import dataclass

from isaaclab_bench._text import size
from isaaclab_bench.envs.task import ConfiguredTask
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.gpu import cuda_ordinal
from isaaclab_bench.machine.memory_log import MemoryUse
from isaaclab_bench.workflows.events import RunFailure
from isaaclab_bench.workflows.listener import Listener, NoticesOnce

RAM, GPU = "RAM", "GPU memory"
DEFAULT_SHARE = 0.85
_LARGEST_SHARE = 0.97

_UNITS = {"": 2**30, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}
_SIZE = re.compile(r"([0-9]*\.?[0-9]+) *([a-z%]*)")
_LARGEST_BARE_GIB = 2**14


def memory_of(device: str | None) -> str:
    return RAM if cuda_ordinal(device) is None else GPU


@dataclass(frozen=True)
class MemoryLimit:
    """The user's limit holds on the run's device. Other memory has the default one."""

    bytes: float | None = None
    share: float = DEFAULT_SHARE

    @classmethod
    def of(cls, given: str | float | None) -> MemoryLimit:
        """Read `8GiB`, `500 MB` or `50%`. A bare number is in GiB."""
        if given is None:
            return cls()
        if (match := _SIZE.fullmatch(str(given).strip().lower())) and (number := float(match[1])):
            if match[2] == "%" and number <= 100:
                return cls(share=number / 100)
            if match[2] in _UNITS and (match[2] or number <= _LARGEST_BARE_GIB):
                return cls(number * _UNITS[match[2]])
        raise UsageError(f"max_memory must be a size such as 8GiB or 500MB, or a share such as 50%, not {given!r}.")

    def on(self, kind: str, device: str | None, available: int) -> int:
        """`available` is what the run holds plus what is free."""
        if device is None or kind != memory_of(device):
            return int(DEFAULT_SHARE * available)
        return int(min(self.bytes or self.share * available, _LARGEST_SHARE * available))


class Guard(NoticesOnce):
    """A prediction can be wrong. This listens to one run, and has it killed before the machine runs out."""

    def __init__(self, listener: Listener, told: set[str], limit: MemoryLimit) -> None:
        super().__init__(listener, told)
        self.limits: dict[str, int] = {}
        self.device: str | None = None
        self._limit = limit
        self._passed: RunFailure | None = None

    def configured(self, task: ConfiguredTask) -> None:
        self.device = task.device

    def memory(self, ram: MemoryUse | None, gpu: MemoryUse | None) -> None:
        for kind, use in ((RAM, ram), (GPU, gpu)):
            if use is None or use.free is None:
                continue
            self.limits[kind] = limit = self._limit.on(kind, self.device, use.used + use.free)
            if (used := max(use.used, use.peak)) > limit:
                message = f"{kind} reached {size(used)}, over the limit of {size(limit)}"
                self._passed = self._passed or RunFailure("signal", message, "SIGKILL", is_urgent=True)

    def cancel(self) -> RunFailure | None:
        return self._passed
