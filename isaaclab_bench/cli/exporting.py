"""Writes all inputs of `convert` into one set of files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from isaaclab_bench._files import write_if_new
from isaaclab_bench._text import printable
from isaaclab_bench.analysis.exports.means import means_of
from isaaclab_bench.analysis.exports.records import distinct_rows
from isaaclab_bench.analysis.exports.tables import csv_files
from isaaclab_bench.analysis.exports.trackers import (
    bencher_files,
    github_action_files,
)
from isaaclab_bench.cli.inputs import check_inputs
from isaaclab_bench.schema import BenchmarkBundle, BundleError
from isaaclab_bench.schema.reading import doubts_about

_TRACKERS = {"bencher": bencher_files, "github-action": github_action_files}


def _warn(line: str) -> None:
    print(f"warning: {printable(line)}", file=sys.stderr)


def _bundles(paths: Sequence[str], errors: list[str]) -> Iterator[BenchmarkBundle]:
    for verdict in check_inputs(paths):
        if verdict.bundle is not None:
            if doubts := doubts_about(verdict.bundle, verdict.problems, verdict.source):
                _warn(doubts)
            yield verdict.bundle
        else:
            errors.append(str(BundleError(verdict.problems, verdict.source)))


def export(paths: Sequence[str], to: str, output: Path, written: list[Path], errors: list[str]) -> None:
    """Writes nothing if an input is bad, since a mean must not rest on what is left."""
    rows = distinct_rows(_bundles(paths, errors))
    if errors:
        return
    means, warnings = means_of([row.run for row in rows])
    for warning in warnings:
        _warn(warning)
    texts = _TRACKERS[to](means) if to in _TRACKERS else csv_files(rows, means)
    if not texts:
        errors.append("Nothing to export: the inputs hold no completed, normal run with a measured figure.")
        return
    files = {output / name: text for name, text in texts.items()}
    # Those that exist come first, so that a refusal leaves no new file beside an old one.
    for path in sorted(files, key=lambda path: not os.path.lexists(path)):
        try:
            write_if_new(path, files[path])
        except OSError as error:
            errors.append(f"cannot write {path}: {error.strerror}")
            return
        written.append(path)
