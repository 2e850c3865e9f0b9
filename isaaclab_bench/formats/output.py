"""Runs the formatters and writes their files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._files import write_atomically
from isaaclab_bench.formats import flat
from isaaclab_bench.formats.results import FlatResult
from isaaclab_bench.options.requests import BenchmarkFormatter
from isaaclab_bench.schema.storage.writing import bundle_json


@dataclass(frozen=True)
class Written:
    paths: tuple[Path, ...]
    failures: tuple[str, ...]
    """One line for each formatter that failed."""


def formatted(formatter: BenchmarkFormatter, report: FlatResult) -> dict[str, str]:
    """The text of each file, by what its name adds to the stem."""
    if formatter == "schema":
        if report.bundle is None:
            raise ValueError("it needs a bundle")
        return {"": bundle_json(report.bundle)}
    if formatter == "osmo":
        return flat.osmo(report)
    return {"": flat.omniperf(report) if formatter == "omniperf" else flat.phase_list(report)}


def write_formats(report: FlatResult, formatters: Sequence[BenchmarkFormatter], folder: Path, stem: str) -> Written:
    """Each file is whole or absent, and a formatter that fails does not stop the others."""
    paths, failures = [], []
    for formatter in formatters:
        name = f"{stem}_{formatter}" if len(formatters) > 1 else stem
        try:
            for suffix, text in formatted(formatter, report).items():
                path = folder / f"{name}{suffix}.json"
                write_atomically(path, text)
                paths.append(path)
        except (OSError, ValueError, TypeError) as error:
            failures.append(f"The {formatter} formatter could not write to {folder}: {error}")
    return Written(tuple(paths), tuple(failures))
