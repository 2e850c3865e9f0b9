"""Reads Linux's /proc and /sys, and the limits of a control group. On other systems every value here is absent."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

PROC = Path("/proc")
SYS = Path("/sys")
_V1_NO_MEMORY_LIMIT = 2**62  # Version 1 writes "no limit" as a number just below 2**63.


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None


def read_counters(path: Path, *names: str) -> dict[str, int]:
    """Read those of the named counters that the file has. A line has the form `name 12` or `Name: 12 kB`."""
    rows = re.findall(rf"\n({'|'.join(names)}):?[ \t]+([0-9]+)", f"\n{read_text(path) or ''}")
    return {name: int(count) for name, count in rows}


@dataclass(frozen=True)
class Cgroup:
    """Reads the limits of a control group, v1 or v2, because psutil reports only the host's totals.

    It holds the folders of the group and of its ancestors, any of which can have the tightest limit.
    """

    cpu_folders: list[Path]
    memory_folders: list[Path]

    @classmethod
    def of(cls, pid: int) -> Cgroup:
        """Find the group of a process. Once the process has gone this is our group, which it inherited."""
        own = PROC / "self"
        groups = read_text(PROC / str(pid) / "cgroup") or read_text(own / "cgroup") or ""
        mounts = read_text(own / "mountinfo") or ""
        return cls(_folders("cpu", groups, mounts), _folders("memory", groups, mounts))

    def cpu_limit_cores(self) -> float | None:
        limits = []
        for folder in self.cpu_folders:
            words = _words(folder, "cpu.max") or _words(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us")
            if len(words) == 2 and all(word.isdecimal() for word in words):
                limits.append(int(words[0]) / int(words[1]))
        return min(limits, default=None)

    def memory_limit_bytes(self) -> int | None:
        words = [w for folder in self.memory_folders for w in _words(folder, "memory.max", "memory.limit_in_bytes")]
        return min((int(w) for w in words if w.isdecimal() and int(w) < _V1_NO_MEMORY_LIMIT), default=None)

    def throttled_s(self) -> float:
        """Return how long CPU quotas have held the group back so far, summed over CPUs."""
        files = (folder / "cpu.stat" for folder in self.cpu_folders)
        counters = [read_counters(file, "throttled_usec", "throttled_time") for file in files]
        return sum(c.get("throttled_usec", 0) / 1e6 + c.get("throttled_time", 0) / 1e9 for c in counters)


def _words(folder: Path, *names: str) -> list[str]:
    return [word for name in names for word in (read_text(folder / name) or "").split()]


def _folders(controller: str, groups: str, mounts: str) -> list[Path]:
    rows = [line.split(":", 2) for line in groups.splitlines()]
    paths = {name: row[2] for row in rows if len(row) == 3 for name in row[1].split(",")}
    # A controller that no v1 hierarchy claims belongs to v2, whose line names no controller.
    is_v1 = controller in paths
    group = paths.get(controller if is_v1 else "")
    if group is None:
        return []
    for line in mounts.splitlines():
        mount, _, filesystem = (part.split() for part in line.partition(" - "))
        if filesystem[:1] != ["cgroup" if is_v1 else "cgroup2"]:
            continue
        if is_v1 and controller not in filesystem[-1].split(","):
            continue
        root, mount_point = _unescape(mount[3]), Path(_unescape(mount[4]))
        # A container often has only its own part of the hierarchy mounted.
        if PurePosixPath(group).is_relative_to(root):
            inside = PurePosixPath(group).relative_to(root)
            return [mount_point / step for step in (inside, *inside.parents)]
    return []


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
