"""Isaac Lab's command-line functions, for scripts that call them."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence

from isaaclab_bench.cli import exit_codes
from isaaclab_bench.cli.dispatch import main
from isaaclab_bench.cli.printing import print_error

_HELP = {"-h", "--help"}


def _ask_for_a_library(workflow: str, *, wants_help: bool) -> int:
    with contextlib.suppress(SystemExit):
        main([workflow, "--help"])
    if wants_help:
        return exit_codes.OK
    print_error(f"{workflow} needs --rl_library.")
    return exit_codes.USAGE


def run_benchmark_cli(argv: Sequence[str] | None = None) -> int:
    """Run the command that the first word names, and return 0.

    `training` and `play` without `--rl_library` print their help and return 2, or 0 with `-h`. Any other failure raises
    `SystemExit` with the command's exit code, so that a caller who ignores the result does not pass for successful.
    """
    tokens = list(sys.argv[1:] if argv is None else argv)
    flags = {token.partition("=")[0] for token in tokens}
    if tokens[:1] in (["training"], ["play"]) and flags.isdisjoint(("--rl_library", "--rl-library")):
        return _ask_for_a_library(tokens[0], wants_help=not flags.isdisjoint(_HELP))
    code = main(tokens)
    if code != exit_codes.OK or tokens[0] in _HELP:
        raise SystemExit(code)
    return code


def run_training_cli(argv: Sequence[str] | None = None) -> int:
    """`run_benchmark_cli` for `training`."""
    return run_benchmark_cli(["training", *(sys.argv[1:] if argv is None else argv)])


def run_play_cli(argv: Sequence[str] | None = None) -> int:
    """`run_benchmark_cli` for `play`."""
    return run_benchmark_cli(["play", *(sys.argv[1:] if argv is None else argv)])
