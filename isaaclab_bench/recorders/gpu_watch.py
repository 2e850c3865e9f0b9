"""The GPU half of a resource watch: every visible GPU, and which of them the run uses."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from isaaclab_bench.measure.running import RunningStats
from isaaclab_bench.recorders.cuda_order import UnknownGpu, visible_gpus
from isaaclab_bench.recorders.device_name import cuda_ordinal
from isaaclab_bench.recorders.gpu_probe import LONGEST_UTILIZATION_PERIOD_S, GpuProbe
from isaaclab_bench.recorders.nvml import Gpu, Nvml
from isaaclab_bench.recorders.process_tree import ProcessTree
from isaaclab_bench.recorders.summary import Summary
from isaaclab_bench.recorders.units import GIB
from isaaclab_bench.schema.identity import GpuDeviceInfo
from isaaclab_bench.schema.machine import Disturbance, GpuFigures
from isaaclab_bench.schema.measured import GpuResources

_TOO_SHORT = (
    f"The window ended before NVML had a reading of it: one can describe the last {LONGEST_UTILIZATION_PERIOD_S:g} s."
)
_NOT_LISTED = "NVML gave no memory for the run's PIDs, as in a container that hides them or under Windows WDDM."


@dataclass(frozen=True)
class GpuReport:
    inventory: list[GpuDeviceInfo]
    of_run: GpuResources
    by_ordinal: dict[str, GpuResources]
    figures: list[GpuFigures]
    disturbances: list[Disturbance]


class GpuWatch:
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
                probe.sample_throttling()

    def report(self, summary: Summary, why_no_sample: str | None) -> GpuReport:
        """`why_no_sample` is None if the window was sampled."""
        gpus = self._visible.by_ordinal
        ordinal = cuda_ordinal(self._device)
        if not self._visible.is_known or (ordinal is not None and not gpus):
            summary.unmeasured["/hardware/gpu_devices"] = self._visible.why_none
        run_gpu = gpus[ordinal] if ordinal is not None and ordinal < len(gpus) else UnknownGpu("", self._why_no_gpu())
        return GpuReport(
            inventory=[_identify(summary, f"/hardware/gpu_devices/{i}", gpu) for i, gpu in enumerate(gpus)],
            of_run=self._load(summary, "/resources/gpu_", run_gpu, why_no_sample),
            by_ordinal={
                str(i): self._load(summary, f"/resources/devices/{i}/", gpu, why_no_sample)
                for i, gpu in enumerate(gpus)
            },
            figures=[self._figures(summary, i, gpu, why_no_sample) for i, gpu in enumerate(gpus)],
            disturbances=self._probe(run_gpu).disturbances(f"cuda:{ordinal}") if isinstance(run_gpu, Gpu) else [],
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

    def _load(self, summary: Summary, prefix: str, gpu: Gpu | UnknownGpu, why_no_sample: str | None) -> GpuResources:
        if isinstance(gpu, UnknownGpu):
            return GpuResources(
                util_pct=summary.percent(f"{prefix}util_pct", RunningStats(), gpu.reason),
                mem_gb=summary.gib(f"{prefix}mem_gb", RunningStats(), gpu.reason),
            )
        probe = self._probe(gpu)
        why_no_memory = why_no_sample or probe.failure("memory") or "The device was identified after the window."
        return GpuResources(
            util_pct=summary.percent(f"{prefix}util_pct", probe.utilization, why_no_sample or _why_no_load(probe)),
            mem_gb=summary.gib(f"{prefix}mem_gb", probe.memory, why_no_memory),
        )

    def _figures(self, summary: Summary, ordinal: int, gpu: Gpu | UnknownGpu, why_no_sample: str | None) -> GpuFigures:
        if isinstance(gpu, UnknownGpu):
            return GpuFigures(ordinal=ordinal, uuid=gpu.uuid, driver_version=self._nvml.driver_version)
        probe = self._probe(gpu)
        process_mem_gb = None
        if ordinal == cuda_ordinal(self._device):
            why = why_no_sample or probe.failure("compute processes") or _NOT_LISTED
            process_mem_gb = summary.optional_gib(f"/evidence/gpus/{ordinal}/process_mem_gb", probe.process_memory, why)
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
            process_mem_gb=process_mem_gb,
        )


def _why_no_load(probe: GpuProbe) -> str:
    if probe.gpu.is_mig_instance:
        return "NVML gives no utilization for a MIG instance."
    return probe.failure("utilization") or _TOO_SHORT


def _identify(summary: Summary, pointer: str, gpu: Gpu | UnknownGpu) -> GpuDeviceInfo:
    if isinstance(gpu, UnknownGpu):
        summary.unmeasured[f"{pointer}/mem_gb"] = gpu.reason
        return GpuDeviceInfo(name="unknown", mem_gb=0.0, compute_cap="unknown")
    if gpu.total_memory is None:
        summary.unmeasured[f"{pointer}/mem_gb"] = "NVML gave no capacity. A GPU that shares the host's memory has none."
    return GpuDeviceInfo(
        name=gpu.name or "unknown",
        mem_gb=(gpu.total_memory or 0) / GIB,
        compute_cap=gpu.compute_capability or "unknown",
    )
