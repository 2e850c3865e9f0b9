"""`learning` sets libraries or configs side by side: who reaches a target first, and who ends highest."""

from __future__ import annotations

import argparse
import dataclasses
from pathlib import Path

from isaaclab_bench._files import write_atomically
from isaaclab_bench.analysis.learning import rendering
from isaaclab_bench.analysis.learning.comparison import checked_target, compare_tables
from isaaclab_bench.analysis.learning.courses import load_courses
from isaaclab_bench.analysis.learning.groups import tables_of
from isaaclab_bench.cli.inputs import add_paths, bundles_at, require_existing
from isaaclab_bench.cli.output import ExitCode, print_json, terminal_width
from isaaclab_bench.cli.verdict_view import add_markdown_flag, add_target_flag, require_outputs
from isaaclab_bench.options.flags import Parser

_FORMS = ("csv", "markdown", "latex")


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    add_target_flag(parser)
    add = parser.add_argument
    add("--csv", type=Path, metavar="FILE", help="also write every run's curves as CSV; - prints them")
    add_markdown_flag(parser)
    add("--latex", type=Path, metavar="FILE", help="also write the tables as LaTeX; - prints them")
    parser.add_json_flag()


def run(args: argparse.Namespace) -> int:
    target = checked_target(args.target_return)
    require_existing(args.paths)
    require_outputs(args, _FORMS)
    files = {form: path for form in _FORMS if (path := getattr(args, form))}
    printed = next((form for form, path in files.items() if str(path) == "-"), None)
    tables = tables_of(load_courses(bundles_at(args.paths)))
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
        if form != printed:
            write_atomically(path, text(form))
    return ExitCode.OK
