"""Fixed facts about the host's processor."""

from __future__ import annotations

import platform

import psutil

from isaaclab_bench.recorders import procfs
from isaaclab_bench.recorders.process_tree import UNREADABLE


def cpu_name() -> str:
    for line in (procfs.read_text(procfs.PROC / "cpuinfo") or "").splitlines():
        key, _, value = line.partition(":")
        if key.strip() == "model name":
            return value.strip()
    return platform.processor() or "Unknown"


def usable_cpus(pid: int) -> list[int] | None:
    """The logical CPUs that a process may run on, or None if the system does not say."""
    try:
        process = psutil.Process(pid)
        return process.cpu_affinity() if hasattr(process, "cpu_affinity") else None  # macOS has none.
    except UNREADABLE:
        return None


def count_cpus(usable: list[int] | None) -> int:
    return len(usable) if usable else psutil.cpu_count() or 1
