"""The files, folders and standard input that a command reads."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from isaaclab_bench._text import printable
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.schema import BundleError, BundleWarning, Checked
from isaaclab_bench.schema.storage.decoding import read_bounded
from isaaclab_bench.schema.storage.folders import strays_notice
from isaaclab_bench.schema.storage.problems import unreadable
from isaaclab_bench.schema.storage.reading import check_files, check_runs

_STDIN = "<stdin>"


def add_paths(parser: Parser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a folder, or - for standard input")


def _check_stdin(*, importing: bool) -> Iterator[Checked]:
    try:
        if sys.stdin is None:
            raise unreadable("unreadable", "cannot be read: standard input is closed")
        content = read_bounded(sys.stdin.buffer)
    except BundleError as error:
        yield Checked(_STDIN, None, error.problems)
    else:
        yield from check_runs(content, _STDIN, importing=importing)


def require_existing(paths: Sequence[str]) -> None:
    for path in paths:
        if path != "-" and not Path(path).exists():
            raise UsageError(f"No such file or folder: {path}")


def no_bundle(folder: str) -> Checked:
    error = unreadable("no-bundle", "the folder holds no bundle; only the schema formatter writes them")
    return Checked(folder, None, error.problems)


def note_strays(strays: Sequence[Path]) -> None:
    if strays:
        print(f"note: {strays_notice(strays)}", file=sys.stderr)


def warn(line: object) -> None:
    print(f"warning: {printable(line)}", file=sys.stderr)


@contextmanager
def printing_warnings() -> Iterator[list[str]]:
    """Print the warnings of the Python API as a command's own. Once the block is left, the list holds them."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BundleWarning)
        yield lines
    lines += (str(each.message) for each in caught)
    for line in lines:
        warn(line)


def check_inputs(
    paths: Sequence[str], strays: list[Path] | None = None, *, importing: bool = True
) -> Iterator[Checked]:
    """Yield a verdict for each bundle. A folder without any is a fault too, so that a gate cannot pass on nothing."""
    strays = [] if strays is None else strays
    for path in paths:
        found = False
        files = check_files(Path(path), strays, importing=importing)
        for _, verdicts in [(path, _check_stdin(importing=importing))] if path == "-" else files:
            found = True
            yield from verdicts
        if not found:
            yield no_bundle(path)
    note_strays(strays)


def bundles_at(paths: Sequence[str], *, may_be_empty: bool = False) -> Iterator[Checked]:
    """Yield the inputs one at a time, as `load_runs` takes them."""
    for verdict in check_inputs(paths):
        if not (may_be_empty and verdict.bundle is None and verdict.problems[0].rule == "no-bundle"):
            yield verdict
