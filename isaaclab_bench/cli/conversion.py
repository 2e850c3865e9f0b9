"""Converts bundles one by one, into files that are named after their sources and never replace another."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from isaaclab_bench._files import write_if_new
from isaaclab_bench.cli.inputs import check_inputs, no_bundle
from isaaclab_bench.formats.bundle_rows import bundle_report
from isaaclab_bench.formats.names import BenchmarkFormatter
from isaaclab_bench.formats.output import formatted
from isaaclab_bench.schema import BenchmarkBundle, Checked
from isaaclab_bench.schema.folders import check_files
from isaaclab_bench.schema.writing import bundle_json

_EXTENSION = re.compile(r"(\.(json|jsonl|ndjson))?(\.gz)?$", re.IGNORECASE)


def _files_at(path: str, output: Path) -> Iterator[tuple[Path, list[Checked]]]:
    """The verdicts of each file, with its path relative to the input."""
    if path == "-":
        yield Path("stdin"), list(check_inputs([path]))
        return
    root, output, found = Path(path), output.resolve(), False
    for file, verdicts in check_files(root):
        is_earlier_output = output in file.resolve().parents and root.resolve() in output.parents
        if not is_earlier_output:
            found = True
            yield Path(file.name) if file == root else file.relative_to(root), verdicts
    if not found:
        yield root, [no_bundle(path)]


class Conversion:
    def __init__(self, formatter: BenchmarkFormatter, output: Path) -> None:
        self._formatter = formatter
        self._output = output
        self._taken: set[str] = set()

    def sources(self, paths: Sequence[str]) -> Iterator[tuple[Checked, Path]]:
        """Each bundle's verdict, with the stem of its new files. Folders keep their layout."""
        for path in paths:
            for relative, verdicts in _files_at(path, self._output):
                stem = str(relative.parent / _EXTENSION.sub("", relative.name, count=1))
                names = itertools.chain([stem] * (len(verdicts) == 1), (f"{stem}_{n}" for n in itertools.count(1)))
                for verdict in verdicts:
                    name = next(name for name in names if name.casefold() not in self._taken)
                    self._taken.add(name.casefold())
                    yield verdict, self._output / name

    def write(self, bundle: BenchmarkBundle, stem: Path) -> Iterator[Path]:
        if self._formatter == "schema":
            files = {"": bundle_json(bundle)}
        else:
            texts = formatted(self._formatter, bundle_report(bundle))
            files = {f"_{self._formatter}{suffix}": text for suffix, text in texts.items()}
        for suffix, text in files.items():
            path = Path(f"{stem}{suffix}.json")
            write_if_new(path, text)
            yield path
