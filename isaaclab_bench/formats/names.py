"""Names of formatters and files."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, get_args

from isaaclab_bench._text import file_name_part
from isaaclab_bench.errors import UsageError, did_you_mean

BenchmarkFormatter = Literal["schema", "omniperf", "osmo", "json", "summary"]
FORMATTERS: tuple[BenchmarkFormatter, ...] = get_args(BenchmarkFormatter)
OLDER_NAMES: dict[str, BenchmarkFormatter] = {
    "JSONFileMetrics": "json",
    "LocalLogMetrics": "summary",
    "OmniPerfKPIFile": "omniperf",
    "OsmoKPIFile": "osmo",
}


def parse_formatters(names: str | Iterable[str]) -> tuple[BenchmarkFormatter, ...]:
    """The formatters in a list or a comma-separated string, in order and without repeats."""
    known = {str(name): name for name in FORMATTERS} | OLDER_NAMES
    wanted = [part.strip() for name in ([names] if isinstance(names, str) else names) for part in str(name).split(",")]
    for name in filter(None, wanted):
        if name not in known:
            choices = ", ".join(FORMATTERS)
            raise UsageError(f"Unknown formatter {name!r}.{did_you_mean(name, known)} Choose from {choices}.")
    return tuple(dict.fromkeys(known[name] for name in wanted if name))


def get_default_output_filename(prefix: str = "benchmark") -> str:
    """A file name without extension that no other run has: the prefix, the local time and eight random digits."""
    return f"{file_name_part(prefix)}_{datetime.now():%Y-%m-%d_%H-%M-%S-%f}_{os.urandom(4).hex()}"


def phase_file_parts(phase_names: Iterable[str]) -> list[str]:
    """A distinct piece of a file name for each phase: its name, less what some file system refuses."""
    parts: dict[str, str] = {}
    for name in phase_names:
        safe = re.sub(r'[\x00-\x1f/\\:*?"<>|\ud800-\udfff]', "_", name).encode()[:80].decode(errors="ignore")
        candidates = itertools.chain([safe], (f"{safe}_{number}" for number in itertools.count(2)))
        part = next(part for part in candidates if part.casefold() not in parts)
        parts[part.casefold()] = part
    return list(parts.values())
