from __future__ import annotations

import argparse

from isaaclab_bench.cli import run_options
from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.cli.running import run_repeats
from isaaclab_bench.options.requests import BenchmarkRuntimeRequest


def add_arguments(parser: Parser) -> None:
    defaults = BenchmarkRuntimeRequest
    run_options.add_task_flags(parser)
    run_options.add_step_flags(parser, num_steps=defaults.num_steps, warmup_steps=defaults.warmup_steps)
    run_options.add_run_flags(parser)


def request_of(args: argparse.Namespace) -> BenchmarkRuntimeRequest:
    return BenchmarkRuntimeRequest(
        num_steps=args.num_steps,
        warmup_steps=args.warmup_steps,
        measure_synchronized_step_breakdown=args.measure_sync_step,
        **run_options.shared_fields(args),
    )


def run(args: argparse.Namespace) -> int:
    return run_repeats(request_of(args), args)
