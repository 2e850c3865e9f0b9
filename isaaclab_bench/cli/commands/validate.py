"""`validate` checks bundles against the schema and its rules."""

from __future__ import annotations

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from isaaclab_bench._text import plural, printable
from isaaclab_bench.cli.inputs import add_paths, check_inputs, require_existing
from isaaclab_bench.cli.output import ExitCode, print_json
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.schema import Checked

_PROBLEMS_SHOWN = 100


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_json_flag()


def _record(verdict: Checked, passed: bool) -> dict[str, Any]:
    return {
        "source": verdict.source,
        "valid": passed,
        "kind": verdict.bundle and verdict.bundle.kind,
        "status": verdict.bundle and verdict.bundle.run.status,
        "problems": [dataclasses.asdict(problem) for problem in verdict.problems],
    }


def _print(verdict: Checked, passed: bool) -> None:
    bundle = verdict.bundle
    what = f" ({bundle.kind}, {bundle.run.status})" if bundle else ""
    print(f"{printable(verdict.source)}: {'valid' if passed else 'INVALID'}{what}")
    for problem in verdict.problems[:_PROBLEMS_SHOWN]:
        print(f"  {problem.severity}: {problem}")
    if len(verdict.problems) > _PROBLEMS_SHOWN:
        print(f"  and {len(verdict.problems) - _PROBLEMS_SHOWN:,} more; --json lists them all")


def run(args: argparse.Namespace) -> int:
    if len(args.paths) == 1:
        require_existing(args.paths)  # Among several, a missing file is one more bad file.
    records, checked, failed = [], 0, 0
    strays: list[Path] = []
    for verdict in check_inputs(args.paths, strays, importing=False):
        passed = verdict.bundle is not None and not (args.strict and verdict.problems)
        checked, failed = checked + 1, failed + (not passed)
        if args.json:
            records.append(_record(verdict, passed))
        else:
            _print(verdict, passed)
    if args.json:
        print_json({"valid": not failed, "results": records, "passed_over": list(map(str, strays))})
    elif checked > 1:
        print(f"{plural(checked, 'input')}: {checked - failed:,} valid, {failed:,} invalid")
    return ExitCode.FAILED if failed else ExitCode.OK
