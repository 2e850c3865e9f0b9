"""Linux's /proc and /sys files. On other systems they are absent, and so is every value read here."""

from __future__ import annotations

import re
from pathlib import Path

PROC = Path("/proc")
SYS = Path("/sys")


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None


def read_counters(path: Path, *names: str) -> dict[str, int]:
    """Those of the named lines that the file has, of the form `name 12` or `Name: 12 kB`."""
    rows = re.findall(rf"\n({'|'.join(names)}):?[ \t]+([0-9]+)", f"\n{read_text(path) or ''}")
    return {name: int(count) for name, count in rows}
