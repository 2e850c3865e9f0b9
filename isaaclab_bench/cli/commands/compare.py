"""`compare` judges stored runs against a baseline's."""

from __future__ import annotations

import argparse
from pathlib import Path

from isaaclab_bench.analysis.comparison.workloads import compare
from isaaclab_bench.cli.inputs import bundles_at, require_existing
from isaaclab_bench.cli.verdict_view import add_criteria_flags, add_verdict_flags, require_outputs, show_verdict
from isaaclab_bench.options.flags import Parser


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("baseline", metavar="BASELINE", help="a file or a folder")
    add("candidate", metavar="CANDIDATE", help="a file or a folder")
    add(
        "--allow_not_comparable",
        action="store_true",
        help="exit with 0 without a baseline that fits, as on a first run",
    )
    add_criteria_flags(parser, matches_workloads=True)
    add_verdict_flags(parser)
    parser.add_json_flag()


def run(args: argparse.Namespace) -> int:
    is_first_run = args.allow_not_comparable and args.baseline != "-" and not Path(args.baseline).exists()
    baseline = [] if is_first_run else [args.baseline]
    require_existing([*baseline, args.candidate])
    require_outputs(args)
    comparison = compare(
        bundles_at(baseline, may_be_empty=True),
        bundles_at([args.candidate], may_be_empty=True),
        args.threshold,
        metrics=dict(args.metric),
        allow_different=args.allow_different,
    )
    return show_verdict(comparison, args)
