from __future__ import annotations

import argparse
from pathlib import Path

from isaaclab_bench.cli import run_options
from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.cli.running import run_repeats
from isaaclab_bench.options.requests import BenchmarkStartupRequest


def add_arguments(parser: Parser) -> None:
    run_options.add_task_flags(parser)
    add = parser.add_argument
    add("--top_n", type=int, metavar="N", help="functions in each phase (default: 30, or 5 with a whitelist)")
    add("--whitelist_config", type=Path, metavar="FILE", help="YAML of patterns for each phase, or isaaclab for ours")
    add("--keep_profiles", action="store_true", help="write a .prof file for each phase, as for snakeviz")
    run_options.add_run_flags(parser)


def request_of(args: argparse.Namespace) -> BenchmarkStartupRequest:
    return BenchmarkStartupRequest(
        top_n=args.top_n,
        whitelist_config=args.whitelist_config,
        keep_profiles=args.keep_profiles,
        **run_options.shared_fields(args),
    )


def run(args: argparse.Namespace) -> int:
    return run_repeats(request_of(args), args)
