"""Parses a workflow's flags on behalf of a command that wraps it."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Sequence

from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.options.requests import BenchmarkRequest


def parse_workflow(workflow: str, tokens: Sequence[str]) -> tuple[BenchmarkRequest, argparse.Namespace]:
    command = importlib.import_module(f"isaaclab_bench.cli.commands.{workflow}")
    parser = Parser(f"isaaclab-bench {workflow}", "")
    command.add_arguments(parser)
    args = parser.parse(tokens)
    return command.request_of(args), args
