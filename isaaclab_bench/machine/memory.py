"""Reads the memory of a process tree, with a peak that the kernel keeps between samples."""

from __future__ import annotations

import contextlib
import os
import sys
from dataclasses import dataclass, replace
from typing import Literal

import psutil

from isaaclab_bench.machine import linux
from isaaclab_bench.machine.process_tree import UNREADABLE, ProcessTree
from isaaclab_bench.measure.statistics import RunningStats

# Sizes are in bytes. Isaac Lab's files say "GB" and mean GiB.
_KIB = 2**10
MIB = 2**20
GIB = 2**30
_SMALLEST_SPIKE = MIB


_PeakSource = Literal["kernel", "kernel_lifetime", "samples"]


@dataclass(frozen=True)
class _Reading:
    rss: int
    vms: int
    high_water: int | None


@dataclass(frozen=True)
class UnsharedMemory:
    uss: int
    pss: int | None


def resident_by_process(tree: ProcessTree) -> dict[psutil.Process, int]:
    held = {}
    for process in tree.members:
        with contextlib.suppress(*UNREADABLE):
            held[process] = process.memory_info().rss
    return held


def resident_bytes(pid: int) -> int:
    """Return what a process and its descendants hold now."""
    tree = ProcessTree(pid)
    tree.refresh()
    return sum(resident_by_process(tree).values())


def free_bytes(held: int) -> int:
    """Return what a further process could take. `held` is what ours hold already of a container's limit."""
    limit = linux.Cgroup.of(os.getpid()).memory_limit_bytes()
    available: int = psutil.virtual_memory().available
    return available if limit is None else max(min(available, limit - held), 0)


class MemoryProbe:
    """Sums the memory of the tree's members, in bytes. The caller refreshes the tree.

    A high-water mark that rose since the last sample was reached since then. That holds without a reset too, but a
    spike below an older mark then goes unseen.
    """

    def __init__(self, tree: ProcessTree, *, reset_marks: bool) -> None:
        self._rss = RunningStats()
        self.vms = RunningStats()
        self._rss_peak = 0
        self.most_processes = 0
        self._tree = tree
        resets = [reset_marks and _reset_high_water(process.pid) for process in tree.members]
        self._resets_work = bool(resets) and resets[0]
        readings = self._read_all()
        self._last_marks = {process: reading.high_water or 0 for process, reading in readings.items()}
        self._marks_rose = False

    @property
    def rss(self) -> RunningStats:
        """The sampled RSS. Its peak includes the spikes that the kernel saw between samples."""
        return replace(self._rss, peak=self._rss_peak)

    @property
    def peak_source(self) -> _PeakSource:
        if self._resets_work:
            return "kernel"
        return "kernel_lifetime" if self._marks_rose else "samples"

    def sample(self) -> None:
        readings = self._read_all()
        if self._tree.root not in readings:
            return
        peak = sum(self._peak_since_last_sample(process, reading) for process, reading in readings.items())
        self._rss_peak = max(self._rss_peak, peak)
        self._rss.add(sum(reading.rss for reading in readings.values()))
        self.vms.add(sum(reading.vms for reading in readings.values()))
        self.most_processes = max(self.most_processes, len(readings))
        self._last_marks = {process: reading.high_water or 0 for process, reading in readings.items()}
        if self._resets_work and len(readings) > 1:
            self._reset_stale_marks(readings)

    def _peak_since_last_sample(self, process: psutil.Process, reading: _Reading) -> int:
        if reading.high_water is None or reading.high_water <= self._last_marks.get(process, 0):
            return reading.rss
        self._marks_rose |= process == self._tree.root
        return max(reading.high_water, reading.rss)

    def _reset_stale_marks(self, readings: dict[psutil.Process, _Reading]) -> None:
        """A spike below a process's earlier one can still be the peak of the sum, so the mark must come down."""
        for process, reading in readings.items():
            if self._last_marks[process] > reading.rss + _SMALLEST_SPIKE and _reset_high_water(process.pid):
                self._last_marks[process] = reading.rss

    def _read_all(self) -> dict[psutil.Process, _Reading]:
        readings = {}
        for process in self._tree.members:
            with contextlib.suppress(*UNREADABLE):
                info = process.memory_info()
                if info.rss:  # A process that is ending has given up its memory already.
                    high_water = high_water_mark(process.pid) or getattr(info, "peak_wset", None)
                    readings[process] = _Reading(info.rss, info.vms, high_water)
        return readings


def unshared_memory(tree: ProcessTree) -> UnsharedMemory | None:
    """Read USS and PSS, or return None if a process denies them.

    This walks the page tables, which stalls the processes for tens of milliseconds.
    """
    if psutil.MACOS:  # The query is usually denied there, and can hang.
        return None
    infos = []
    for process in tree.members:
        try:
            infos.append(process.memory_full_info())
        except (psutil.NoSuchProcess, ProcessLookupError):
            if process == tree.root:
                return None
        except UNREADABLE:
            return None
    if not infos or not hasattr(infos[0], "uss"):
        return None
    pss = None
    if sys.platform == "linux" and hasattr(infos[0], "pss"):
        pss = sum(info.pss for info in infos)
    return UnsharedMemory(sum(info.uss for info in infos), pss)


def high_water_mark(pid: int) -> int | None:
    kib = linux.read_counters(linux.PROC / str(pid) / "status", "VmHWM").get("VmHWM")
    return None if kib is None else kib * _KIB


def _reset_high_water(pid: int) -> bool:
    try:
        (linux.PROC / str(pid) / "clear_refs").write_bytes(b"5")
    except OSError:
        return False
    return high_water_mark(pid) is not None  # Some sandboxes take the write and keep no mark.
