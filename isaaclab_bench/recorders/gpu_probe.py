"""The samples of one GPU. Each query fails by itself, and a failed one leaves a gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Set
from typing import Literal, TypeVar

from isaaclab_bench.measure.running import RunningStats
from isaaclab_bench.recorders.nvml import NVML_ERRORS, PERMANENT_ERRORS, Gpu, describe
from isaaclab_bench.schema.machine import Disturbance

T = TypeVar("T")

Query = Literal["memory", "utilization", "compute processes", "graphics processes", "throttling"]

LONGEST_UTILIZATION_PERIOD_S = 1.0


class GpuProbe:
    """Memory is in bytes and utilization in percent."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.memory = RunningStats()
        self.utilization = RunningStats()
        self.process_memory = RunningStats()
        self.missed = 0
        self._failures: dict[Query, str] = {}
        self._answered: set[Query] = set()
        self._given_up: set[Query] = set()
        self._throttle_samples = 0
        self._throttled: Counter[str] = Counter()
        self._most_strangers = 0

    def failure(self, query: Query) -> str | None:
        """Why a query last failed, if it ever did."""
        return self._failures.get(query)

    def sample_memory(self) -> None:
        if (memory := self._ask("memory", self.gpu.memory)) is not None:
            self.memory.add(memory.used)

    def sample_utilization(self) -> None:
        if (percent := self._ask("utilization", self.gpu.utilization_percent)) is not None:
            self.utilization.add(percent)

    def sample_throttling(self) -> None:
        if (reasons := self._ask("throttling", self.gpu.throttle_reasons)) is not None:
            self._throttle_samples += 1
            self._throttled.update(reasons)

    def sample_processes(self, own_pids: Set[int], own_count: int) -> None:
        """`own_pids` has every PID that the run ever had, and `own_count` is how many processes it has now."""
        missed_before = self.missed
        compute = self._ask("compute processes", lambda: self.gpu.processes("Compute"))
        if compute is None:
            return
        listed = (self._ask("graphics processes", lambda: self.gpu.processes("Graphics")) or {}) | compute
        held = [used for pid, used in listed.items() if pid in own_pids]
        if held and None not in held and self.missed == missed_before:
            self.process_memory.add(sum(used or 0 for used in held))
        # If none of our PIDs is listed, they may be there under the host's numbers.
        strangers = len(compute.keys() - own_pids) - (0 if held else own_count)
        self._most_strangers = max(self._most_strangers, strangers)

    def disturbances(self, device: str) -> list[Disturbance]:
        found = []
        if self._throttled:
            causes = ", ".join(
                f"{why} in {n} of {self._throttle_samples} samples" for why, n in self._throttled.items()
            )
            found.append(Disturbance(kind="gpu_throttled", detail=f"{device} ran at lowered clocks: {causes}."))
        if self._most_strangers:
            detail = f"Other processes computed on {device}: at least {self._most_strangers}."
            found.append(Disturbance(kind="gpu_shared", detail=detail))
        return found

    def _ask(self, query: Query, call: Callable[[], T]) -> T | None:
        if query in self._given_up:
            return None
        try:
            answer = call()
        except NVML_ERRORS as error:
            self._failures[query] = f"NVML's query for {query} failed ({describe(error)})."
            # A query that has answered before is supported, so its silence is a gap that must be counted.
            if isinstance(error, PERMANENT_ERRORS) and query not in self._answered:
                self._given_up.add(query)
            else:
                self.missed += 1
            return None
        self._answered.add(query)
        return answer
