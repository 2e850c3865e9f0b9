"""`history` finds the points at which performance shifted."""

from __future__ import annotations

import argparse
from pathlib import Path

from isaaclab_bench._text import plural, printable
from isaaclab_bench.analysis.history import rendering
from isaaclab_bench.analysis.history.levels import SHORTEST_LEVEL
from isaaclab_bench.analysis.history.shifts import DEFAULT_THRESHOLD, history, recent_regressions
from isaaclab_bench.analysis.markdown import code
from isaaclab_bench.cli.inputs import add_paths, bundles_at, printing_warnings, require_existing
from isaaclab_bench.cli.output import ExitCode
from isaaclab_bench.cli.verdict_view import add_markdown_flag, require_outputs, show_result
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.option import check_int

_RECENT = 7


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    add = parser.add_argument
    smallest = "the smallest shift to report (default: %(default)s)"
    add("--threshold", type=float, default=DEFAULT_THRESHOLD, metavar="FRACTION", help=smallest)
    add("--repository", type=Path, metavar="DIR", help="the git repository of the commits (default: the one here)")
    add("--fail_on_regression", action="store_true", help="exit with 1 for a recent regression that is not mended")
    add("--recent", type=int, metavar="N", help=f"a shift is recent for this many samples (default: {_RECENT})")
    add_markdown_flag(parser)
    parser.add_json_flag()


def run(args: argparse.Namespace) -> int:
    if args.recent is not None and not args.fail_on_regression:
        raise UsageError("--recent has no effect without --fail_on_regression.")
    recent = _RECENT if args.recent is None else check_int("--recent", args.recent, SHORTEST_LEVEL, 10**9)
    require_existing(args.paths)
    require_outputs(args)
    with printing_warnings() as warnings:
        histories = history(bundles_at(args.paths), args.threshold, repository=args.repository)
    failed = [
        each.title for each in histories if args.fail_on_regression and recent_regressions(each, recent, args.threshold)
    ]
    why = f"regressed within the last {plural(recent, 'sample')}"
    show_result(
        args,
        rendering.plain_text(histories) + "".join(f"FAIL: {printable(title)} {why}\n" for title in failed),
        rendering.markdown(histories) + "".join(f"\n**FAIL:** {code(title)} {why}\n" for title in failed),
        lambda: {"workloads": list(map(rendering.record, histories)), "failed": failed, "warnings": warnings},
    )
    return ExitCode.FAILED if failed else ExitCode.OK
