"""`show` prints the figures of bundles."""

from __future__ import annotations

import argparse
from typing import Any

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.explanation import memory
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


def _show_one(bundle: BenchmarkBundle, source: str | None, *, as_json: bool) -> dict[str, Any] | None:
    """Print it, or return its record."""
    explanation = explain_runs([bundle]) if profile_of(bundle) else None
    traced = memory.explain_allocations(bundle) if memory.allocations_of(bundle) else None
    if as_json:
        return {
            **bundle_record(bundle),
            **({"explanation": record(explanation)} if explanation else {}),
            **({"memory_explanation": memory.record(traced)} if traced else {}),
            "source": source,
        }
    print_bundle(bundle, with_notices=True)
    print(f"  from {printable(source)}\n")
    if explanation:
        print(f"{plain_text(explanation, terminal_width())}\n")
    if traced:
        print(f"{memory.plain_text(traced, terminal_width())}\n")
    return None


def run(args: argparse.Namespace) -> int:
    require_existing(args.paths)
    records, profiled, exit_code = [], [], ExitCode.OK
    for verdict in check_inputs(args.paths):
        if verdict.bundle is None:
            print_error(BundleError(verdict.problems, verdict.source))
            exit_code = ExitCode.FAILED
        elif profile_of(verdict.bundle):
            profiled.append((verdict.bundle, verdict.source))
        else:
            records.append(_show_one(verdict.bundle, verdict.source, as_json=args.json))
    # In text, the runs that `explain` has paired give their one answer.
    tests = list(profiled_pairs(bundle for bundle, _ in profiled))
    paired = {id(bundle) for pairs, _ in tests for pair in pairs for bundle in pair}
    records += [_show_one(*each, as_json=args.json) for each in profiled if args.json or id(each[0]) not in paired]
    compared = [explain_pairs(*each) for each in tests]
    if args.json:
        print_json({"runs": records, **({"explanations": list(map(record, compared))} if compared else {})})
    for each in () if args.json else compared:
        print(f"{printable(each.title)}\n{plain_text(each, terminal_width())}\n")
    return exit_code
