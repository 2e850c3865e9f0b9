"""Finds and reads the bundles in a folder."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from isaaclab_bench.schema.bundles import BenchmarkBundle
from isaaclab_bench.schema.problems import BundleError, BundleWarning, unreadable
from isaaclab_bench.schema.reading import Checked, check_file, doubts_about

_SUFFIXES = tuple(suffix + packed for suffix in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz"))


def json_files(folder: Path, unlisted: list[OSError]) -> Iterator[Path]:
    """The JSON files at any depth, in a fixed order. Hidden ones are temporary files or a system's own."""
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and name.lower().endswith(_SUFFIXES):
                yield Path(parent, name)


def check_files(path: Path) -> Iterator[tuple[Path, list[Checked]]]:
    """Each file at `path` with its verdicts. In a folder, the files of the other formatters are passed over."""
    if not path.is_dir():
        yield path, list(check_file(path))
        return
    unlisted: list[OSError] = []
    for file in json_files(path, unlisted):
        verdicts = list(check_file(file))
        if not all(verdict.is_other_format for verdict in verdicts):
            yield file, verdicts
    for error in unlisted:
        problems = unreadable("unreadable", f"cannot be listed: {error.strerror}").problems
        yield Path(error.filename), [Checked(error.filename, None, problems)]


def check_path(path: str | os.PathLike[str]) -> Iterator[Checked]:
    """The errors and warnings of each bundle in a file or folder. Bad data is a result here, not an exception."""
    for _, verdicts in check_files(Path(path)):
        yield from verdicts


def read_bundles(path: str | os.PathLike[str]) -> list[BenchmarkBundle]:
    """All bundles in a folder, or in a file that holds one or many. Raises `BundleError` at the first bad one."""
    Path(path).stat()
    bundles = []
    for verdict in check_path(path):
        if verdict.bundle is None:
            raise BundleError(verdict.problems, verdict.source)
        if doubts := doubts_about(verdict.bundle, verdict.problems, verdict.source):
            warnings.warn(doubts, BundleWarning, stacklevel=2)
        bundles.append(verdict.bundle)
    return bundles
