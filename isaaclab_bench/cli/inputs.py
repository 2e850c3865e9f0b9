"""The files, folders and standard input that a command reads."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.schema import BundleError, Checked, check_content, check_path
from isaaclab_bench.schema.storage.decoding import read_bounded
from isaaclab_bench.schema.storage.problems import unreadable

_STDIN = "<stdin>"


def add_paths(parser: Parser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, a folder, or - for standard input")


def _check_stdin() -> Iterator[Checked]:
    try:
        if sys.stdin is None:
            raise unreadable("unreadable", "cannot be read: standard input is closed")
        content = read_bounded(sys.stdin.buffer)
    except BundleError as error:
        yield Checked(_STDIN, None, error.problems)
    else:
        yield from check_content(content, _STDIN)


def require_existing(paths: Sequence[str]) -> None:
    for path in paths:
        if path != "-" and not Path(path).exists():
            raise UsageError(f"No such file or folder: {path}")


def no_bundle(folder: str) -> Checked:
    error = unreadable("no-bundle", "the folder holds no bundle; only the schema formatter writes them")
    return Checked(folder, None, error.problems)


def check_inputs(paths: Sequence[str]) -> Iterator[Checked]:
    """Yield a verdict for each bundle. A folder without any is a fault too, so that a gate cannot pass on nothing."""
    for path in paths:
        found = False
        for verdict in _check_stdin() if path == "-" else check_path(path):
            found = True
            yield verdict
        if not found:
            yield no_bundle(path)


def bundles_at(paths: Sequence[str], *, may_be_empty: bool = False) -> Iterator[Checked]:
    """Yield the inputs one at a time, as `load_runs` takes them."""
    for verdict in check_inputs(paths):
        if not (may_be_empty and verdict.bundle is None and verdict.problems[0].rule == "no-bundle"):
            yield verdict
