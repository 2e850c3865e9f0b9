"""`show` prints the figures of bundles."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.explanation.costs import profile_of
from isaaclab_bench.analysis.explanation.rendering import plain_text, record
from isaaclab_bench.analysis.explanation.stored import explain_pairs, explain_runs, profiled_pairs
from isaaclab_bench.cli.bundle_view import bundle_record, print_bundle
from isaaclab_bench.cli.inputs import add_paths, check_inputs, require_existing
from isaaclab_bench.cli.output import ExitCode, print_error, print_json, terminal_width
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.schema import BenchmarkBundle, BundleError


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    parser.add_json_flag()


def _print_comparisons(profiled: Sequence[BenchmarkBundle], *, as_json: bool) -> list[dict[str, Any]]:
    """Runs that `explain` has paired also say what changed."""
    found = [explain_pairs(*each) for each in profiled_pairs(profiled)]
    for each in () if as_json else found:
        print(f"What changed in {printable(each.title)}:\n{plain_text(each, terminal_width())}\n")
    return list(map(record, found))


def run(args: argparse.Namespace) -> int:
    require_existing(args.paths)
    records, profiled, exit_code = [], [], ExitCode.OK
    for verdict in check_inputs(args.paths):
        if verdict.bundle is None:
            print_error(BundleError(verdict.problems, verdict.source))
            exit_code = ExitCode.FAILED
            continue
        if explanation := profile_of(verdict.bundle) and explain_runs([verdict.bundle]):
            profiled.append(verdict.bundle)
        if args.json:
            explained = {"explanation": record(explanation)} if explanation else {}
            records.append({**bundle_record(verdict.bundle), **explained, "source": verdict.source})
        else:
            print_bundle(verdict.bundle, with_notices=True)
            print(f"  from {printable(verdict.source)}\n")
            print(f"{plain_text(explanation, terminal_width())}\n\n" if explanation else "", end="")
    compared = _print_comparisons(profiled, as_json=args.json)
    if args.json:
        print_json({"runs": records, **({"explanations": compared} if compared else {})})
    return exit_code
