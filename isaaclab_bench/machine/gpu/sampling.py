"""Samples every visible GPU, and tells which of them the run uses."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from typing import Literal, TypeVar

from isaaclab_bench.machine.gpu import cuda_ordinal
from isaaclab_bench.machine.gpu.cuda_order import UnknownGpu, visible_gpus
from isaaclab_bench.machine.gpu.nvml import NVML_ERRORS, PERMANENT_ERRORS, Gpu, Nvml, error_name
from isaaclab_bench.machine.memory import GIB
from isaaclab_bench.machine.memory_log import MemoryUse
from isaaclab_bench.machine.other_work import GpuListing
from isaaclab_bench.machine.process_tree import ProcessTree
from isaaclab_bench.measure.aggregates import Aggregator
from isaaclab_bench.measure.statistics import RunningStats
from isaaclab_bench.schema.models.identity import GpuDeviceInfo
from isaaclab_bench.schema.models.machine import Disturbance, GpuFigures
from isaaclab_bench.schema.models.measured import GpuResources

_T = TypeVar("_T")

_Query = Literal["memory", "utilization", "compute processes", "graphics processes", "throttling", "power limit"]

LONGEST_UTILIZATION_PERIOD_S = 1.0
_TOO_SHORT = (
    f"The window ended before NVML had a reading of it: one can describe the last {LONGEST_UTILIZATION_PERIOD_S:g} s."
)
_NOT_LISTED = "NVML gave no memory for the run's PIDs, as in a container that hides them or under Windows WDDM."


class GpuProbe:
    """Keeps the samples of one GPU: memory in bytes, and utilization in percent.

    Each query fails by itself, and a failed one leaves a gap.
    """

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.memory = RunningStats()
        self.utilization = RunningStats()
        self.process_memory = RunningStats()
        self.at_power_cap = RunningStats()
        self.power_limit_w: float | None = None
        self.listings: set[GpuListing] = set()
        self.missed = 0
        self.latest: list[MemoryUse] = []
        """The last sample found these: the run's own memory, and then the whole device's."""
        self._failures: dict[_Query, str] = {}
        self._answered: set[_Query] = set()
        self._given_up: set[_Query] = set()
        self._throttled: Counter[str] = Counter()

    def failure(self, query: _Query) -> str | None:
        """Return why a query last failed, or None if it never did."""
        return self._failures.get(query)

    def sample_memory(self) -> None:
        self.latest = []
        if (memory := self._query("memory", self.gpu.memory)) is not None:
            self.memory.add(memory.used)
            self.latest = [MemoryUse(memory.used, max(memory.total - memory.used, 0), scope="device")]

    def give_up_memory(self, why: str) -> None:
        """Drop the samples so far, and take no more."""
        self.memory, self._failures["memory"] = RunningStats(), why
        self._given_up.add("memory")

    def sample_utilization(self) -> None:
        if (percent := self._query("utilization", self.gpu.utilization_percent)) is not None:
            self.utilization.add(percent)

    def sample_clocks(self) -> None:
        if (clocks := self._query("throttling", self.gpu.clocks)) is not None:
            self.at_power_cap.add(clocks.at_power_cap)
            self._throttled.update(clocks.throttling)
        if self.power_limit_w is None:
            self.power_limit_w = self._query("power limit", self.gpu.power_limit_w)

    def sample_processes(self, own_pids: Set[int], own_count: int) -> None:
        """`own_pids` has every PID that the run ever had, and `own_count` is how many processes it has now."""
        missed_before = self.missed
        compute = self._query("compute processes", lambda: self.gpu.processes("Compute"))
        if compute is None:
            return
        listed = (self._query("graphics processes", lambda: self.gpu.processes("Graphics")) or {}) | compute
        held = [used for pid, used in listed.items() if pid in own_pids]
        if held and None not in held and self.missed == missed_before:
            self.process_memory.add(own := sum(used or 0 for used in held))
            self.latest.insert(0, MemoryUse(own, self.latest[-1].free if self.latest else None))
        self.listings.add(GpuListing(frozenset(compute.keys() - own_pids), hidden_own=0 if held else own_count))

    def disturbances(self, device: str) -> list[Disturbance]:
        causes = ", ".join(f"{why} in {n} of {self.at_power_cap.n} samples" for why, n in self._throttled.items())
        detail = f"{device} ran at lowered clocks: {causes}."
        return [Disturbance(kind="gpu_throttled", detail=detail)] if causes else []

    def _query(self, query: _Query, call: Callable[[], _T]) -> _T | None:
        if query in self._given_up:
            return None
        try:
            answer = call()
        except NVML_ERRORS as error:
            self._failures[query] = f"NVML's query for {query} failed ({error_name(error)})."
            # A query that has answered before is supported, so its silence is a gap that must be counted.
            if isinstance(error, PERMANENT_ERRORS) and query not in self._answered:
                self._given_up.add(query)
            else:
                self.missed += 1
            return None
        self._answered.add(query)
        return answer


@dataclass(frozen=True)
class GpuUsage:
    devices: list[GpuDeviceInfo]
    of_run: GpuResources
    by_ordinal: dict[str, GpuResources]
    figures: list[GpuFigures]
    disturbances: list[Disturbance]
    listings: frozenset[GpuListing]


class GpuSampler:
    """The GPU half of a `ResourceWatch`, with a probe for each visible GPU."""

    def __init__(self) -> None:
        self._nvml = Nvml()
        self._visible = visible_gpus(self._nvml)
        self._device: str | None = None
        self._probes: dict[str, GpuProbe] = {}
        self._opened_at = 0.0

    def close(self) -> None:
        self._nvml.close()

    def use_device(self, device: str, cuda_uuids: Sequence[str]) -> None:
        self._device = device
        self._visible = visible_gpus(self._nvml, cuda_uuids)

    def open_window(self) -> None:
        self._probes = {}
        self._opened_at = time.perf_counter()

    def sample(self, tree: ProcessTree) -> None:
        describes_window = time.perf_counter() - self._opened_at >= LONGEST_UTILIZATION_PERIOD_S
        for ordinal, gpu in enumerate(self._visible.by_ordinal):
            if isinstance(gpu, UnknownGpu):
                continue
            probe = self._probe(gpu)
            probe.sample_memory()
            if describes_window:
                probe.sample_utilization()
            if ordinal == cuda_ordinal(self._device):
                probe.sample_processes(tree.pids_seen, len(tree.members))
                probe.sample_clocks()

    def memory(self, tree: ProcessTree, *, is_sampled: bool) -> list[MemoryUse]:
        """Return that of the run's GPU. A reading outside a window must not count among the window's samples."""
        if isinstance(gpu := self._gpu_of_run(), UnknownGpu):
            return []
        probe = self._probe(gpu) if is_sampled else GpuProbe(gpu)
        if not is_sampled:
            probe.sample_memory()
            probe.sample_processes(tree.pids_seen, len(tree.members))
        latest, probe.latest = probe.latest, []
        return latest

    def _gpu_of_run(self) -> Gpu | UnknownGpu:
        gpus, ordinal = self._visible.by_ordinal, cuda_ordinal(self._device)
        return gpus[ordinal] if ordinal is not None and ordinal < len(gpus) else UnknownGpu("", self._why_no_gpu())

    def usage(self, aggregator: Aggregator, why_no_sample: str | None) -> GpuUsage:
        """Return what has been measured so far. `why_no_sample` is None if the window was sampled."""
        gpus = self._visible.by_ordinal
        ordinal = cuda_ordinal(self._device)
        if not self._visible.is_known or (ordinal is not None and not gpus):
            aggregator.unmeasured["/hardware/gpu_devices"] = self._visible.why_none
        run_gpu = self._gpu_of_run()
        probe = self._probe(run_gpu) if isinstance(run_gpu, Gpu) else None
        return GpuUsage(
            devices=[_identify(aggregator, f"/hardware/gpu_devices/{i}", gpu) for i, gpu in enumerate(gpus)],
            of_run=self._resources(aggregator, "/resources/gpu_", run_gpu, why_no_sample),
            by_ordinal={
                str(i): self._resources(aggregator, f"/resources/devices/{i}/", gpu, why_no_sample)
                for i, gpu in enumerate(gpus)
            },
            figures=[self._figures(aggregator, i, gpu, why_no_sample) for i, gpu in enumerate(gpus)],
            disturbances=probe.disturbances(f"cuda:{ordinal}") if probe else [],
            listings=frozenset(probe.listings if probe else ()),
        )

    def _probe(self, gpu: Gpu) -> GpuProbe:
        if gpu.uuid not in self._probes:
            self._probes[gpu.uuid] = GpuProbe(gpu)
        return self._probes[gpu.uuid]

    def _why_no_gpu(self) -> str:
        if not self._visible.by_ordinal:
            return self._visible.why_none
        if self._device is None:
            return "The run ended before it named its device."
        if cuda_ordinal(self._device) is None:
            return f"The run's device is {self._device}, which is not a CUDA device."
        return f"{self._device} is not among the {len(self._visible.by_ordinal)} visible GPUs."

    def _resources(
        self, aggregator: Aggregator, prefix: str, gpu: Gpu | UnknownGpu, why_no_sample: str | None
    ) -> GpuResources:
        if isinstance(gpu, UnknownGpu):
            return GpuResources(
                util_pct=aggregator.mean_std(f"{prefix}util_pct", RunningStats(), gpu.reason),
                mem_gb=aggregator.mean_std_peak(f"{prefix}mem_gb", RunningStats(), gpu.reason, divisor=GIB),
            )
        probe = self._probe(gpu)
        why_no_utilization = why_no_sample or _why_no_utilization(probe)
        why_no_memory = why_no_sample or probe.failure("memory") or "The device was identified after the window."
        return GpuResources(
            util_pct=aggregator.mean_std(f"{prefix}util_pct", probe.utilization, why_no_utilization),
            mem_gb=aggregator.mean_std_peak(f"{prefix}mem_gb", probe.memory, why_no_memory, divisor=GIB),
        )

    def _figures(
        self, aggregator: Aggregator, ordinal: int, gpu: Gpu | UnknownGpu, why_no_sample: str | None
    ) -> GpuFigures:
        if isinstance(gpu, UnknownGpu):
            return GpuFigures(ordinal=ordinal, uuid=gpu.uuid, driver_version=self._nvml.driver_version)
        probe = self._probe(gpu)
        process_mem_gb = None
        if ordinal == cuda_ordinal(self._device):
            why = why_no_sample or probe.failure("compute processes") or _NOT_LISTED
            pointer = f"/evidence/gpus/{ordinal}/process_mem_gb"
            process_mem_gb = aggregator.mean_std_peak(pointer, probe.process_memory, why, divisor=GIB)
        return GpuFigures(
            ordinal=ordinal,
            uuid=gpu.uuid,
            driver_version=self._nvml.driver_version,
            cuda_version=self._nvml.cuda_version,
            mig=gpu.is_mig_instance,
            util_peak_pct=probe.utilization.peak if probe.utilization.n else None,
            util_samples=probe.utilization.n,
            mem_samples=probe.memory.n,
            missed_samples=probe.missed,
            mem_source=probe.gpu.memory_source if probe.memory.n else None,
            process_mem_gb=process_mem_gb if probe.process_memory.n else None,
            power_limit_w=probe.power_limit_w,
            power_capped_fraction=probe.at_power_cap.mean if probe.at_power_cap.n else None,
        )


def _why_no_utilization(probe: GpuProbe) -> str:
    if probe.gpu.is_mig_instance:
        return "NVML gives no utilization for a MIG instance."
    return probe.failure("utilization") or _TOO_SHORT


def _identify(aggregator: Aggregator, pointer: str, gpu: Gpu | UnknownGpu) -> GpuDeviceInfo:
    if isinstance(gpu, UnknownGpu):
        aggregator.unmeasured |= {f"{pointer}/{field}": gpu.reason for field in GpuDeviceInfo.model_fields}
        return GpuDeviceInfo(name="unknown", mem_gb=0.0, compute_cap="unknown")
    if gpu.total_memory is None:
        aggregator.unmeasured[f"{pointer}/mem_gb"] = (
            "NVML gave no capacity. A GPU that shares the host's memory has none."
        )
    for field, value in (("name", gpu.name), ("compute_cap", gpu.compute_capability)):
        if not value:
            aggregator.unmeasured[f"{pointer}/{field}"] = "NVML did not say."
    return GpuDeviceInfo(
        name=gpu.name or "unknown",
        mem_gb=(gpu.total_memory or 0) / GIB,
        compute_cap=gpu.compute_capability or "unknown",
    )
