"""`show` prints the figures of bundles."""

from __future__ import annotations

import argparse

from isaaclab_bench._text import printable
from isaaclab_bench.cli.bundle_view import bundle_record, print_bundle
from isaaclab_bench.cli.inputs import add_paths, check_inputs, require_existing
from isaaclab_bench.cli.output import ExitCode, print_error, print_json
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.schema import BundleError


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    parser.add_json_flag()


def run(args: argparse.Namespace) -> int:
    require_existing(args.paths)
    records, exit_code = [], ExitCode.OK
    for verdict in check_inputs(args.paths):
        if verdict.bundle is None:
            print_error(BundleError(verdict.problems, verdict.source))
            exit_code = ExitCode.FAILED
        elif args.json:
            records.append({**bundle_record(verdict.bundle), "source": verdict.source})
        else:
            print_bundle(verdict.bundle, with_notices=True)
            print(f"  from {printable(verdict.source)}\n")
    if args.json:
        print_json({"runs": records})
    return exit_code
