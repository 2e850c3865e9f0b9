"""`learning` sets libraries or configs side by side: who reaches a target first, and who ends highest."""

from __future__ import annotations

import argparse
import dataclasses
from pathlib import Path

from isaaclab_bench._files import may_hold_results, real_path, require_writable_file, write_atomically
from isaaclab_bench.analysis.learning import rendering
from isaaclab_bench.analysis.learning.comparison import checked_target, compare_tables
from isaaclab_bench.analysis.learning.groups import load_tables
from isaaclab_bench.cli.inputs import add_paths, bundles_at, require_existing
from isaaclab_bench.cli.output import ExitCode, print_json, terminal_width
from isaaclab_bench.cli.verdict_view import add_markdown_flag
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.flags import Parser

_FORMS = ("csv", "markdown", "latex")


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    add = parser.add_argument
    add(
        "--target_return", type=float, metavar="RETURN", help="the mean return to reach (default: the runs' own target)"
    )
    add("--csv", type=Path, metavar="FILE", help="also write every run's curves as CSV; - prints them")
    add_markdown_flag(parser)
    add("--latex", type=Path, metavar="FILE", help="also write the tables as LaTeX; - prints them")
    parser.add_json_flag()


def _outputs(args: argparse.Namespace) -> tuple[str | None, dict[str, Path]]:
    """Return the form that is printed in place of the text, and the file of each other one."""
    given = {form: path for form in _FORMS if (path := getattr(args, form))}
    files = {form: path for form, path in given.items() if str(path) != "-"}
    printed = [form for form in given if form not in files]
    if args.json + len(printed) > 1:
        raise UsageError("Only one of --json, --csv, --markdown and --latex can be printed. Give the others a file.")
    if len({real_path(path) for path in files.values()}) < len(files):
        raise UsageError("--csv, --markdown and --latex need a file each.")
    for path in files.values():
        require_writable_file(path)
        if may_hold_results(path):
            raise UsageError(f"Will not replace {path} with a table: it may hold results.")
    return next(iter(printed), None), files


def run(args: argparse.Namespace) -> int:
    target = checked_target(args.target_return)
    require_existing(args.paths)
    printed, files = _outputs(args)
    tables = load_tables(bundles_at(args.paths))
    comparison = compare_tables(tables, target)

    def text(form: str) -> str:
        if form == "csv":
            return rendering.curves_csv(tables)
        return rendering.latex(comparison) if form == "latex" else rendering.markdown(comparison)

    if args.json:
        print_json(dataclasses.asdict(comparison))
    else:
        print(text(printed) if printed else rendering.plain_text(comparison, terminal_width()), end="")
    for form, path in files.items():
        write_atomically(path, text(form))
    return ExitCode.OK
