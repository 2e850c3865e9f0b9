"""The recorders' rows, rebuilt from a stored bundle."""

from __future__ import annotations

from isaaclab_bench.measure.records import Measurement, MeasurementData, MetadataBase
from isaaclab_bench.recorders import rows
from isaaclab_bench.recorders.device_name import cuda_ordinal
from isaaclab_bench.schema.bundles import BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.evidence import Evidence
from isaaclab_bench.schema.machine import GitState, GpuFigures, HostFigures
from isaaclab_bench.schema.measured import GpuResources, Resources
from isaaclab_bench.schema.stats import MeanStd
from isaaclab_bench.schema.unmeasured import Figures


def bundle_recorder_data(bundle: BenchmarkBundle) -> dict[str, MeasurementData]:
    """By phase. What the bundle lacks or did not measure has no row, except for the peaks and their count of 0."""
    stored = _StoredFigures(bundle)
    return {
        "runtime": MeasurementData(measurements=stored.measurements()),
        "hardware_info": MeasurementData(metadata=stored.hardware_metadata()),
        "version_info": MeasurementData(metadata=stored.version_metadata()),
    }


class _StoredFigures:
    def __init__(self, bundle: BenchmarkBundle) -> None:
        self._hardware, self._versions = bundle.hardware, bundle.versions
        self._evidence = bundle.evidence or Evidence(kind=bundle.kind)
        self._host = self._evidence.host
        self._resources = None if isinstance(bundle, StartupBundle) else bundle.resources
        self._why_unmeasured = Figures(bundle).why_unmeasured

    def measurements(self) -> list[Measurement]:
        resources, host = self._resources, self._host or HostFigures()
        cpu = rss = rows.Series()
        if resources:
            # A window too short for a sample is itself the one reading behind the mean.
            cpu_samples = max(host.cpu_samples, 1) if self._host else None
            cpu = self._figures("/resources/cpu_util_pct", resources.cpu_util_pct, cpu_samples)
            rss = self._figures("/resources/ram_gb", resources.ram_gb, host.ram_samples or None)
        vms = self._figures("/evidence/host/vms_gb", host.vms_gb, host.ram_samples or None)
        uss = rows.Series() if host.uss_gb is None else rows.Series(host.uss_gb, 0.0, host.uss_gb, 1)
        gpus = [
            self._gpu_load(resources, ordinal) if resources else rows.GpuLoad()
            for ordinal in range(len(self._hardware.gpu_devices))
        ]
        return rows.cpu_rows(cpu) + rows.gpu_rows(gpus) + rows.memory_rows(rss, vms, uss)

    def hardware_metadata(self) -> list[MetadataBase]:
        hardware = self._hardware
        gpus = [
            rows.gpu_description(
                gpu.name, self._value(f"/hardware/gpu_devices/{i}/mem_gb", gpu.mem_gb), gpu.compute_cap
            )
            for i, gpu in enumerate(hardware.gpu_devices)
        ]
        return [
            *rows.cpu_metadata(hardware.cpu_name, hardware.cpu_count or None),
            *rows.gpu_metadata(gpus, self._run_ordinal(), self._evidence.packages.get("cuda")),
            *rows.memory_metadata(self._value("/hardware/ram_gb", hardware.ram_gb) or None),
        ]

    def version_metadata(self) -> list[MetadataBase]:
        versions, checkout = self._versions, None
        if versions.git_commit:
            checkout = GitState(commit=versions.git_commit, branch=versions.git_branch, dirty=versions.git_dirty)
        table = rows.version_table(versions, self._evidence.packages)
        return rows.version_metadata(table, rows.checkout_table(checkout))

    def _run_ordinal(self) -> int | None:
        """A file that names no device still shows which one's figures it gives as the run's."""
        if self._evidence.engine and self._evidence.engine.device:
            return cuda_ordinal(self._evidence.engine.device)
        if len(self._hardware.gpu_devices) == 1:
            return 0
        if self._resources is None:
            return None
        of_run = _load_of_run(self._resources)
        keys = [key for key, load in self._resources.devices.items() if load == of_run and key.isdecimal()]
        return int(keys[0]) if len(keys) == 1 else None

    def _gpu_load(self, resources: Resources, ordinal: int) -> rows.GpuLoad:
        if str(ordinal) in resources.devices:
            prefix, load = f"/resources/devices/{ordinal}/", resources.devices[str(ordinal)]
        elif ordinal == self._run_ordinal():  # Before schema 1.4, a file held only the run's GPU.
            prefix, load = "/resources/gpu_", _load_of_run(resources)
        else:
            return rows.GpuLoad()
        extra = next((gpu for gpu in self._evidence.gpus if gpu.ordinal == ordinal), GpuFigures(ordinal=ordinal))
        return rows.GpuLoad(
            memory=self._figures(f"{prefix}mem_gb", load.mem_gb, extra.mem_samples or None),
            utilization=self._figures(
                f"{prefix}util_pct", load.util_pct, extra.util_samples or None, extra.util_peak_pct
            ),
        )

    def _figures(self, pointer: str, stats: MeanStd | None, n: int | None, peak: float | None = None) -> rows.Series:
        if stats is None or self._value(f"{pointer}/mean", stats.mean) is None:
            return rows.Series()
        if peak is None:
            peak = self._value(f"{pointer}/peak", stats.peak)
        return rows.Series(stats.mean, self._value(f"{pointer}/std", stats.std), peak, n)

    def _value(self, pointer: str, value: float | None) -> float | None:
        return None if self._why_unmeasured(pointer) else value


def _load_of_run(resources: Resources) -> GpuResources:
    return GpuResources(util_pct=resources.gpu_util_pct, mem_gb=resources.gpu_mem_gb)
