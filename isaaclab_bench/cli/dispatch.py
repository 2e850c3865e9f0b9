"""Picks the command, and turns errors into messages and exit codes."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Sequence

from isaaclab_bench._secrets import masked
from isaaclab_bench._streams import command_streams
from isaaclab_bench._text import printable
from isaaclab_bench._version import __version__
from isaaclab_bench.cli.output import ExitCode, print_error
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import REQUEST_TYPES
from isaaclab_bench.processes.signals import interruptible
from isaaclab_bench.schema import BundleError

PROGRAM = "isaaclab-bench"

# Each has a module in `commands`, loaded only when it is used, so that `validate` starts quickly.
_QUESTIONS = {
    "Did my change make it slower?": {
        "ab": "Test a change: run both sides in turns, until the verdict is settled.",
        "compare": "Judge a candidate's stored runs against a baseline's.",
    },
    "Why, and since when?": {
        "explain": "Say where a step's time goes, what changed in it, or which line leaks.",
        "bisect": "Find the commit, or the release of a package, that made it slower.",
        "history": "Find the nights and commits at which performance shifted.",
    },
    "How fast is it?": {
        "runtime": "Measure how fast an environment steps under random actions.",
        "startup": "Measure and profile each phase of an environment's launch.",
        "training": "Train a policy, and measure how fast it runs and learns.",
        "play": "Measure the throughput and the episodes of a trained policy.",
        "record": "Measure a script of your own, with no edit to it.",
        "sweep": "Run a matrix of benchmarks from a YAML file, here or on Ray.",
        "runtime_multigpu": "Run runtime with a rank on each GPU.",
        "startup_multigpu": "Run startup with a rank on each GPU.",
        "training_multigpu": "Run training with a rank on each GPU.",
    },
    "Which settings should I use?": {
        "scale": "Find the number of environments to use, and the largest that fits.",
        "learning": "Say which library or config reaches a target return first.",
    },
    "What do my results say?": {
        "report": "Write one offline HTML page, with the verdict and the findings first.",
        "show": "Print the figures of bundles.",
        "convert": "Upgrade bundles, import flat files, or write another format.",
    },
    "Can I trust these files, and this machine?": {
        "validate": "Check bundles against the schema and its rules.",
        "schema": "Print or write the JSON Schemas.",
        "doctor": "List what is installed, and what here would disturb a measurement.",
    },
}
COMMANDS = {name: summary for commands in _QUESTIONS.values() for name, summary in commands.items()}


def _overview() -> str:
    groups = (
        "\n".join((question, *(f"  {name:<19}{summary}" for name, summary in commands.items())))
        for question, commands in _QUESTIONS.items()
    )
    return "\n\n".join((f"usage: {PROGRAM} COMMAND [options]", *groups, f"See '{PROGRAM} COMMAND --help'."))


def _dispatch(argv: Sequence[str]) -> int:
    if not argv:
        print(_overview(), file=sys.stderr)
        return ExitCode.USAGE
    name, *tokens = argv
    if name in ("-h", "--help", "--version"):
        print(f"{PROGRAM} {__version__}" if name == "--version" else _overview())
        return ExitCode.OK
    name = name.replace("-", "_")
    if name not in COMMANDS:
        raise UsageError(f"Unknown command {name!r}.{did_you_mean(name, COMMANDS)} See '{PROGRAM} --help'.")
    module = "workflow" if name in REQUEST_TYPES else name.rpartition("_")[2]
    command = importlib.import_module(f"isaaclab_bench.cli.commands.{module}")
    parser = Parser(f"{PROGRAM} {name}", COMMANDS[name])
    if hasattr(command, "main"):
        exit_code: int = command.main(name, parser, tokens)
    else:
        command.add_arguments(parser)
        exit_code = command.run(parser.parse(tokens))
    return exit_code


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code. A reader that has left does not change the code."""
    exit_code: int = ExitCode.INTERRUPTED
    with contextlib.suppress(KeyboardInterrupt), interruptible(), command_streams() as results:
        exit_code = _exit_code_of(sys.argv[1:] if argv is None else argv)
        results.flush()
        if results.loss:
            print_error(f"Cannot write to standard output: {results.loss.strerror}.")
            exit_code = exit_code or ExitCode.FAILED
    return int(exit_code)


def _exit_code_of(argv: Sequence[str]) -> int:
    try:
        return _dispatch(argv)
    except UsageError as error:
        print(f"error: {printable(masked(str(error)))}", file=sys.stderr)
        return ExitCode.USAGE
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return ExitCode.INTERRUPTED
    except (OSError, BundleError) as error:
        print_error(error)
        return ExitCode.FAILED


_HELP = {"-h", "--help"}


def _ask_for_a_library(workflow: str, *, wants_help: bool) -> ExitCode:
    with contextlib.suppress(SystemExit):
        main([workflow, "--help"])
    if wants_help:
        return ExitCode.OK
    print_error(f"{workflow} needs --rl_library.")
    return ExitCode.USAGE


def run_benchmark_cli(argv: Sequence[str] | None = None) -> int:
    """Run the command that the first word names, and return 0.

    `training` and `play` without `--rl_library` print their help and return 2, or 0 with `-h`. Any other failure raises
    `SystemExit` with the command's exit code, so that a caller who ignores the result does not pass for successful.
    """
    tokens = list(sys.argv[1:] if argv is None else argv)
    flags = {token.partition("=")[0] for token in tokens}
    if tokens[:1] in (["training"], ["play"]) and flags.isdisjoint(("--rl_library", "--rl-library")):
        return int(_ask_for_a_library(tokens[0], wants_help=not flags.isdisjoint(_HELP)))
    code = main(tokens)
    if code != ExitCode.OK or tokens[0] in _HELP:
        raise SystemExit(code)
    return code


def run_training_cli(argv: Sequence[str] | None = None) -> int:
    """Call `run_benchmark_cli` for `training`."""
    return run_benchmark_cli(["training", *(sys.argv[1:] if argv is None else argv)])


def run_play_cli(argv: Sequence[str] | None = None) -> int:
    """Call `run_benchmark_cli` for `play`."""
    return run_benchmark_cli(["play", *(sys.argv[1:] if argv is None else argv)])
