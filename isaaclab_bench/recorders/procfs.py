"""Linux's /proc and /sys files. On other systems they are absent, and so is every value read here."""

from __future__ import annotations

from pathlib import Path

PROC = Path("/proc")
SYS = Path("/sys")


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None


def read_counters(path: Path) -> dict[str, int]:
    """The lines of the form `name 12` or `Name: 12 kB`."""
    rows = (line.split() for line in (read_text(path) or "").splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}
