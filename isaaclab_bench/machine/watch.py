"""Watches the resources of a worker process from outside, over one timed window."""

from __future__ import annotations

import os
import socket
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import psutil

from isaaclab_bench.machine import other_work
from isaaclab_bench.machine.cpu import UNKNOWN_CPU, CpuProbe, cpu_family, cpu_name, usable_cpus
from isaaclab_bench.machine.gpu import cuda_ordinal
from isaaclab_bench.machine.gpu.sampling import GpuSampler
from isaaclab_bench.machine.host_load import HostLoad
from isaaclab_bench.machine.linux import Cgroup
from isaaclab_bench.machine.memory import (
    GIB,
    MemoryProbe,
    UnsharedMemory,
    free_bytes,
    high_water_mark,
    resident_by_process,
    unshared_memory,
)
from isaaclab_bench.machine.memory_log import MemoryUse
from isaaclab_bench.machine.other_work import Footprint, OtherWork
from isaaclab_bench.machine.process_tree import ProcessTree
from isaaclab_bench.measure.aggregates import Aggregator
from isaaclab_bench.measure.statistics import RunningStats
from isaaclab_bench.schema.models.identity import Hardware
from isaaclab_bench.schema.models.machine import Disturbance, GpuFigures, HostFigures
from isaaclab_bench.schema.models.measured import MeanStd, Resources

_NO_WINDOW = "The run had no timed window."
_NO_SAMPLE = "The worker ended before it could be sampled."


@dataclass(frozen=True)
class ResourceUsage:
    hardware: Hardware
    resources: Resources
    host: HostFigures
    gpus: list[GpuFigures]
    disturbances: list[Disturbance]
    unmeasured: dict[str, str]
    """Maps the JSON Pointer of each unmeasured value to the reason. A pointer covers all that lies inside it."""
    ordinal: int | None
    """This is the CUDA ordinal of the run's GPU."""
    footprint: Footprint
    others: OtherWork

    def beside(self, ranks: Sequence[Footprint]) -> ResourceUsage:
        """Return it with the work of the run's other ranks on this host as a fact, and no disturbance."""
        of_run = {"other_ranks": self.others.ranks_on_gpu(ranks)}
        remaining = [each for each in self.disturbances if each.kind not in other_work.KINDS]
        return replace(
            self,
            host=self.host.model_copy(update={"other_ranks_cores": sum(rank.cores for rank in ranks)}),
            gpus=[gpu.model_copy(update=of_run) if gpu.ordinal == self.ordinal else gpu for gpu in self.gpus],
            disturbances=self.others.disturbances(ranks) + remaining,
        )

    def without_gpu_memory(self, ordinals: Collection[int], why: str) -> ResourceUsage:
        """Return it with the memory of those GPUs marked as unmeasured."""
        nothing = MeanStd(mean=0.0, std=0.0, peak=0.0)
        devices, pointers, of_run = dict(self.resources.devices), [], {}
        for key in devices.keys() & map(str, ordinals):
            devices[key] = devices[key].model_copy(update={"mem_gb": nothing})
            pointers.append(f"/resources/devices/{key}/mem_gb")
            if key == str(self.ordinal):
                of_run["gpu_mem_gb"] = nothing
                pointers += ["/resources/gpu_mem_gb", f"/evidence/gpus/{key}/process_mem_gb"]
        no_samples = {"mem_samples": 0, "mem_source": None, "process_mem_gb": None}
        return replace(
            self,
            resources=self.resources.model_copy(update={"devices": devices, **of_run}),
            gpus=[gpu.model_copy(update=no_samples) if gpu.ordinal in ordinals else gpu for gpu in self.gpus],
            unmeasured=self.unmeasured | dict.fromkeys(sorted(pointers), why),
        )


@dataclass
class _Window:
    memory: MemoryProbe
    host_load: HostLoad
    cpu: CpuProbe
    is_open: bool = True
    own_cpu_s: float | None = None
    elapsed_s: float | None = None
    unshared: UnsharedMemory | None = None


class ResourceWatch:
    """Samples a process and its descendants. Any thread may call it, and the process may die at any time."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._tree = ProcessTree(pid)
        self._lock = threading.Lock()
        self._gpus = GpuSampler()
        self._window: _Window | None = None
        self._ordinal: int | None = None
        self._cpus: list[int] | None = None
        self._cgroup: Cgroup | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            if self._window:
                self._window.is_open = False
            self._gpus.close()

    @property
    def is_of_this_process(self) -> bool:
        return self._pid == os.getpid()

    def follow(self, pid: int) -> None:
        """Watch this process instead, from the next window on."""
        with self._lock:
            if pid != self._pid:
                self._pid, self._tree = pid, ProcessTree(pid)

    def use_device(self, device: str, cuda_uuids: Sequence[str] = ()) -> None:
        """Name the run's device. `cuda_uuids`, by CUDA ordinal, overrule what the environment variables imply."""
        with self._lock:
            self._ordinal = cuda_ordinal(device)
            self._gpus.use_device(device, cuda_uuids)

    def open_window(self) -> None:
        """Start afresh, and reset the kernel's high-water marks. Call it while the worker waits."""
        with self._lock:
            self._cpus, self._cgroup = usable_cpus(self._pid), Cgroup.of(self._pid)
            self._tree.refresh()
            memory = MemoryProbe(self._tree, reset_marks=True)
            self._gpus.open_window()
            if self._tree.root_is_alive():
                memory.sample()
                self._gpus.sample(self._tree)
            # The CPU counters start last and stop first, to keep our own work out of the window.
            self._window = _Window(memory, HostLoad(self._pid, self._cpus, self._cgroup), CpuProbe(self._tree))

    def sample(self) -> None:
        """Take a sample, if a window is open."""
        with self._lock:
            if self._window and self._window.is_open:
                self._sample(self._window)

    def close_window(self, *, own_cpu_s: float | None = None, elapsed_s: float | None = None) -> None:
        """Take the last sample. The arguments are the worker's own CPU time and wall time over the window."""
        with self._lock:
            if self._window and self._window.is_open:
                window = self._window
                window.is_open, window.own_cpu_s, window.elapsed_s = False, own_cpu_s, elapsed_s
                if self._sample(window):
                    window.unshared = unshared_memory(self._tree)

    def ram(self, *, in_full: bool) -> MemoryUse | None:
        """Return what the processes hold now, or None once the worker is dead. Without `in_full` it is quick."""
        with self._lock:
            if in_full and not self._window:
                self._tree.refresh()
            held = resident_by_process(self._tree)
            if not (root := self._tree.root) or not (of_root := held.get(root)):
                return None
            used = sum(held.values())
            if not in_full:
                return MemoryUse(used)
            if self._window:
                return MemoryUse(used, free_bytes(used), int(self._window.memory.rss.peak))
            # The mark of this very process may be from before the run.
            mark = None if self.is_of_this_process else high_water_mark(root.pid)
            return MemoryUse(used, free_bytes(used), used - of_root + (mark or 0))

    def gpu_memory(self) -> list[MemoryUse]:
        """Return the run's own and the whole device's, where known. In a window, they are its last sample's."""
        with self._lock:
            return self._gpus.memory(self._tree, is_sampled=self._window is not None)

    def usage(self) -> ResourceUsage:
        """Return what has been measured so far."""
        with self._lock:
            window, aggregator = self._window, Aggregator()
            rss = window.memory.rss if window else RunningStats()
            why_no_sample = _NO_SAMPLE if window else _NO_WINDOW
            gpus = self._gpus.usage(aggregator, None if rss.n else why_no_sample)
            logical_cores = psutil.cpu_count()
            if logical_cores is None:
                aggregator.unmeasured["/hardware/cpu_count"] = "The system does not say how many CPUs it has."
            if (name := cpu_name()) == UNKNOWN_CPU:
                aggregator.unmeasured["/hardware/cpu_name"] = "The system does not name the model of its CPU."
            own_cores, other_cores = window.host_load.cores(window.cpu.cpu_s) if window else (0.0, None)
            others = OtherWork(self._cpus, other_cores, f"cuda:{self._ordinal}", gpus.listings)
            return ResourceUsage(
                hardware=Hardware(
                    hostname=socket.gethostname(),
                    gpu_devices=gpus.devices,
                    cpu_name=name,
                    cpu_count=logical_cores or 0,
                    ram_gb=psutil.virtual_memory().total / GIB,
                ),
                resources=Resources(
                    gpu_util_pct=gpus.of_run.util_pct,
                    gpu_mem_gb=gpus.of_run.mem_gb,
                    cpu_util_pct=self._cpu_percent(aggregator, why_no_sample),
                    ram_gb=aggregator.mean_std_peak("/resources/ram_gb", rss, why_no_sample, divisor=GIB),
                    devices=gpus.by_ordinal,
                ),
                host=self._host_figures(aggregator, why_no_sample),
                gpus=gpus.figures,
                disturbances=others.disturbances() + window.host_load.disturbances() + gpus.disturbances
                if window
                else [],
                unmeasured=aggregator.unmeasured,
                ordinal=self._ordinal,
                footprint=Footprint(
                    own_cores, sorted(self._tree.pids_seen), window.memory.most_processes if window else 0
                ),
                others=others,
            )

    def _sample(self, window: _Window) -> bool:
        """Return False without sampling once the worker is dead: the sample would describe an idle machine."""
        if not self._tree.root_is_alive():
            return False
        self._tree.refresh()
        window.cpu.sample()
        window.host_load.sample()
        window.memory.sample()
        self._gpus.sample(self._tree)
        return True

    def _cpu_percent(self, aggregator: Aggregator, why_no_sample: str) -> MeanStd:
        pointer, window = "/resources/cpu_util_pct", self._window
        if window and (mean := window.cpu.mean_percent(window.own_cpu_s, window.elapsed_s)) is not None:
            aggregator.mark_deviation(pointer, window.cpu.percent.n)
            return MeanStd(mean=mean, std=window.cpu.percent.std)
        too_short = "The window was too short to count the CPU time of the run's processes."
        why = too_short if window and window.cpu.wall_s else why_no_sample
        return aggregator.mean_std(pointer, RunningStats(), why)

    def _host_figures(self, aggregator: Aggregator, why_no_sample: str) -> HostFigures:
        window = self._window
        memory = window.memory if window and window.memory.rss.n else None
        unshared = window.unshared if window else None
        if memory and not unshared:
            aggregator.unmeasured["/evidence/host/uss_gb"] = "It is read after the window, which was not possible."
        vms = memory.vms if memory else RunningStats()
        vms_gb = aggregator.mean_std_peak("/evidence/host/vms_gb", vms, why_no_sample, divisor=GIB)
        cgroup = self._cgroup or Cgroup.of(self._pid)
        cpus = self._cpus or usable_cpus(self._pid) or usable_cpus(os.getpid())
        ram_limit = cgroup.memory_limit_bytes()
        return HostFigures(
            physical_cores=psutil.cpu_count(logical=False),
            logical_cores=psutil.cpu_count(),
            cpu_family=cpu_family(),
            usable_cores=len(cpus) if cpus else None,
            cpu_limit_cores=cgroup.cpu_limit_cores(),
            ram_limit_gb=None if ram_limit is None else ram_limit / GIB,
            processes=memory.most_processes if memory else None,
            cpu_samples=window.cpu.percent.n if window else 0,
            ram_samples=memory.rss.n if memory else 0,
            ram_peak_source=memory.peak_source if memory else None,
            vms_gb=vms_gb if vms.n else None,
            uss_gb=unshared.uss / GIB if unshared else None,
            pss_gb=unshared.pss / GIB if unshared and unshared.pss is not None else None,
        )
