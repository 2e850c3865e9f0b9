"""`report` writes one offline HTML page."""

from __future__ import annotations

import argparse
from pathlib import Path

from isaaclab_bench._text import as_typed, plural, printable
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.report.writing import DEFAULT_TITLE, write_report
from isaaclab_bench.cli.inputs import add_paths, bundles_at, printing_warnings, require_existing
from isaaclab_bench.cli.output import ExitCode, print_json
from isaaclab_bench.cli.verdict_view import add_criteria_flags, add_target_flag
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.flags import Parser


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="FILE", help="the HTML file to write")
    add("--baseline", action="append", default=[], metavar="PATH", help="runs to compare with: a file or a folder")
    add("--title", default=DEFAULT_TITLE, metavar="TEXT", help="the page's heading (default: %(default)s)")
    add_target_flag(parser)
    add_criteria_flags(parser, matches_workloads=True)
    parser.add_json_flag()


def run(args: argparse.Namespace) -> int:
    require_existing([*args.paths, *args.baseline])
    if str(args.output) == "-":
        raise UsageError("--output takes the name of a file; a report is not printed.")
    baseline = bundles_at(args.baseline, may_be_empty=True) if args.baseline else None
    with printing_warnings() as warnings:
        result = write_report(
            bundles_at(args.paths),
            args.output,
            baseline=baseline,
            threshold=args.threshold,
            metrics=dict(args.metric),
            allow_different=args.allow_different,
            title=as_typed(args.title),
            target_return=args.target_return,
        )
    comparison = result.comparison
    if args.json:
        counts = {name: getattr(result, name) for name in ("runs", "failed_runs", "workloads", "sections", "answer")}
        verdict = comparison.verdict if comparison else None
        print_json({"path": str(result.path), **counts, "verdict": verdict, "warnings": warnings})
        return ExitCode.OK
    failed = f", {result.failed_runs:,} failed" if result.failed_runs else ""
    held = f"{plural(result.runs, 'run')} of {plural(result.workloads, 'workload')}"
    print(f"Wrote {printable(result.path)}: {held}{failed}")
    print(printable(result.answer))
    if comparison:
        print(f"Verdict: {wording.tally(comparison)}")
    return ExitCode.OK
