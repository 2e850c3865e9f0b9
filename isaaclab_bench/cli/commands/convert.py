"""`convert` upgrades bundles and imports flat files one by one, or exports them all together."""

from __future__ import annotations

import argparse
import functools
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from isaaclab_bench._files import real_path, require_writable_folder, write_if_new
from isaaclab_bench._text import printable
from isaaclab_bench.analysis.exports.benchmarks import means_of
from isaaclab_bench.analysis.exports.tables import csv_files, in_table_order
from isaaclab_bench.analysis.exports.trackers import bencher_files, github_action_files
from isaaclab_bench.analysis.runs import load_runs
from isaaclab_bench.cli.inputs import add_paths, check_inputs, no_bundle, note_strays, require_existing, warn
from isaaclab_bench.cli.output import ExitCode, print_error, print_json
from isaaclab_bench.formats.bundle_rows import flat_result
from isaaclab_bench.formats.formatters import format_files
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import FORMATTERS, BenchmarkFormatter
from isaaclab_bench.schema import BenchmarkBundle, BundleError, Checked
from isaaclab_bench.schema.storage.reading import check_files, doubts_about
from isaaclab_bench.schema.storage.writing import bundle_json

_EXTENSION = re.compile(r"(\.(json|jsonl|ndjson))?(\.gz)?$", re.IGNORECASE)
_TRACKERS = {"bencher": bencher_files, "github-action": github_action_files}
_EXPORTS = ("csv", *_TRACKERS)


def _is_earlier_output(file: Path, root: Path, output: Path) -> bool:
    """The output folder may lie inside the input by its name, or by where its links lead."""
    forms = (real_path, Path.absolute)
    return any(form(output) in form(file).parents and form(root) in form(output).parents for form in forms)


def _files_at(path: str, output: Path, strays: list[Path]) -> Iterator[tuple[Path, list[Checked]]]:
    """Yield the verdicts of each file, with its path relative to the input."""
    if path == "-":
        yield Path("stdin"), list(check_inputs([path]))
        return
    root, found = Path(path), False
    is_earlier = functools.partial(_is_earlier_output, root=root, output=output)
    for file, verdicts in check_files(root, strays, importing=True, skips=is_earlier):
        found = True
        yield Path(file.name) if file == root else file.relative_to(root), verdicts
    if not found:
        yield root, [no_bundle(path)]


class _Conversion:
    def __init__(self, formatter: BenchmarkFormatter, output: Path) -> None:
        self._formatter = formatter
        self._output = output
        self._taken: set[str] = set()

    def sources(self, paths: Sequence[str]) -> Iterator[tuple[Checked, Path]]:
        """Yield each bundle's verdict, with the stem of its new files. Folders keep their layout."""
        strays: list[Path] = []
        for path in paths:
            for relative, verdicts in _files_at(path, self._output, strays):
                stem = str(relative.parent / _EXTENSION.sub("", relative.name, count=1))
                stem += "_schema" * self._would_replace_flat_file(verdicts[0], stem)
                names = itertools.chain([stem] * (len(verdicts) == 1), (f"{stem}_{n}" for n in itertools.count(1)))
                for verdict in verdicts:
                    name = next(name for name in names if name.casefold() not in self._taken)
                    self._taken.add(name.casefold())
                    yield verdict, self._output / name
        note_strays(strays)

    def _would_replace_flat_file(self, verdict: Checked, stem: str) -> bool:
        """Its bundle may lie beside it, under the name that it would have got from the run."""
        is_its_place = real_path(self._output / f"{stem}.json") == real_path(Path(verdict.source or ""))
        return self._formatter == "schema" and verdict.is_from_flat_file and is_its_place

    def write(self, bundle: BenchmarkBundle, stem: Path) -> Iterator[Path]:
        if self._formatter == "schema":
            files = {"": bundle_json(bundle)}
        else:
            texts = format_files(self._formatter, flat_result(bundle))
            files = {f"_{self._formatter}{suffix}": text for suffix, text in texts.items()}
        for suffix, text in files.items():
            path = Path(f"{stem}{suffix}.json")
            write_if_new(path, text)
            yield path


def _accepted(verdict: Checked, errors: list[str]) -> BenchmarkBundle | None:
    """Return the bundle, with a warning if it is doubtful. An input without one is added to `errors`."""
    if verdict.bundle is None:
        errors.append(str(BundleError(verdict.problems, verdict.source)))
    elif doubts := doubts_about(verdict.bundle, verdict.problems, verdict.source):
        warn(doubts)
    return verdict.bundle


def _export(paths: Sequence[str], to: str, output: Path, written: list[Path], errors: list[str]) -> None:
    """Write nothing if an input is bad, since a mean must not rest on what is left."""
    runs = in_table_order(load_runs(each for each in check_inputs(paths) if _accepted(each, errors) is not None))
    if errors:
        return
    means, warnings = means_of(runs)
    for warning in warnings:
        warn(warning)
    texts = _TRACKERS[to](means) if to in _TRACKERS else csv_files(runs, means)
    if not texts:
        errors.append("Nothing to export: the inputs hold no completed, normal run with a measured figure.")
        return
    files = {output / name: text for name, text in texts.items()}
    # Those that exist come first, so that an error leaves no new file beside an old one.
    for path in sorted(files, key=lambda path: not os.path.lexists(path)):
        try:
            write_if_new(path, files[path])
        except OSError as error:
            errors.append(f"cannot write {path}: {error.strerror}")
            return
        written.append(path)


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    parser.add_argument(
        "--to",
        required=True,
        choices=(*FORMATTERS, *_EXPORTS),
        help=f"schema upgrades a bundle or imports a flat file; {', '.join(_EXPORTS)} take all inputs together",
    )
    parser.add_argument("--output_path", type=Path, required=True, metavar="DIR", help="no file in it is overwritten")
    parser.add_json_flag()


def _convert_each(args: argparse.Namespace, written: list[Path], errors: list[str]) -> None:
    conversion = _Conversion(args.to, args.output_path)
    for verdict, stem in conversion.sources(args.paths):
        if (bundle := _accepted(verdict, errors)) is None:
            continue
        try:
            written += conversion.write(bundle, stem)
        except OSError as error:
            errors.append(f"{verdict.source}: cannot write {error.filename}: {error.strerror}")
        except ValueError as error:
            errors.append(f"{verdict.source}: cannot be written as {args.to}: {error}")


def run(args: argparse.Namespace) -> int:
    require_existing(args.paths)
    require_writable_folder(args.output_path)
    written: list[Path] = []
    errors: list[str] = []
    if args.to in _EXPORTS:
        _export(args.paths, args.to, args.output_path, written, errors)
    else:
        _convert_each(args, written, errors)
    for error in errors:
        print_error(error)
    if args.json:
        print_json({"output_paths": list(map(str, written)), "errors": errors})
    else:
        for path in written:
            print(f"wrote {printable(path)}")
    return ExitCode.FAILED if errors else ExitCode.OK
