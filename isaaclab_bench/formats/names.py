"""Names of formatters and files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, get_args

from isaaclab_bench._text import file_name_part
from isaaclab_bench.errors import UsageError, did_you_mean

BenchmarkFormatter = Literal["schema", "summary"]
FORMATTERS: tuple[BenchmarkFormatter, ...] = get_args(BenchmarkFormatter)


def parse_formatters(names: str | Iterable[str]) -> tuple[BenchmarkFormatter, ...]:
    """The formatters in a list or a comma-separated string, in order and without repeats."""
    known = {str(name): name for name in FORMATTERS}
    wanted = [part.strip() for name in ([names] if isinstance(names, str) else names) for part in str(name).split(",")]
    for name in filter(None, wanted):
        if name not in known:
            raise UsageError(f"Unknown formatter {name!r}.{did_you_mean(name, known)} Choose from {', '.join(known)}.")
    return tuple(dict.fromkeys(known[name] for name in wanted if name))


def get_default_output_filename(prefix: str = "benchmark") -> str:
    """A file name without extension that no other run has: the prefix, the local time and eight random digits."""
    return f"{file_name_part(prefix)}_{datetime.now():%Y-%m-%d_%H-%M-%S-%f}_{os.urandom(4).hex()}"
