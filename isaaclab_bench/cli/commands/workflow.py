"""`runtime`, `startup`, `training` and `play` run a request's repeats, and print each result."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any

from isaaclab_bench._files import get_default_output_filename
from isaaclab_bench._streams import printing_to_the_log
from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.intervals import mean_of
from isaaclab_bench.analysis.runs import run_of
from isaaclab_bench.cli.bundle_view import bundle_record, print_bundle
from isaaclab_bench.cli.output import ExitCode, print_failure, print_json
from isaaclab_bench.cli.progress import CommandListeners, add_quiet_flag, listeners_for
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.repeats import repeats_of
from isaaclab_bench.options.flags import Parser, given_values, request_values
from isaaclab_bench.options.option import Option, options_of
from isaaclab_bench.options.requests import REQUEST_TYPES, BenchmarkRequest
from isaaclab_bench.options.values import build_request, with_values
from isaaclab_bench.processes.keeper import keep_own_children
from isaaclab_bench.rl.library import options_by_library
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.schema.metrics import headline_metric
from isaaclab_bench.schema.workload import is_diagnostic
from isaaclab_bench.workflows.run import BenchmarkError, BenchmarkInterrupted, BenchmarkResult, execute


def _add_library_flags(parser: Parser, workflow: str, tokens: Sequence[str]) -> dict[str, Option]:
    """A plug-in is imported only if it is the one chosen, or for the help."""
    finder = Parser(parser.prog, "", add_help=False)
    finder.add_argument("--rl_library")
    chosen = finder.split(tokens)[0].rl_library
    by_library = options_by_library(workflow, chosen, of_all=not {"-h", "--help"}.isdisjoint(tokens))
    for library, options in by_library.items():
        if options:
            parser.add_options(options, library)
    return {name: option for options in by_library.values() for name, option in options.items()}


def parse_workflow(
    workflow: str, tokens: Sequence[str], parser: Parser | None = None, *, base: BenchmarkRequest | None = None
) -> tuple[BenchmarkRequest, argparse.Namespace]:
    """Return the request, and the arguments, which also hold the flags that are the command's own.

    With `base`, the tokens change that request.
    """
    parser = parser or Parser(f"isaaclab-bench {workflow}", "")
    options = options_of(REQUEST_TYPES[workflow])
    parser.add_options(
        dict(sorted(options.items(), key=lambda item: item[1].default is not MISSING)), demands=base is None
    )
    of_libraries = _add_library_flags(parser, workflow, tokens) if "library_options" in options else None
    repeats = "runs, each in a new process with the next seed (default: 1)"
    parser.section("run")("--repeats", type=int, default=1, metavar="N", help=repeats)
    add_quiet_flag(parser)
    parser.add_json_flag()
    args = parser.parse(tokens)
    if getattr(args, "duration", None) is not None and args.num_steps is not None:
        raise UsageError("--num_steps and --duration both set the length of a run. Give one of them.")
    values = request_values(args, options) if base is None else given_values(args, options)
    if of_libraries is not None:
        values["library_options"] = given_values(args, of_libraries)
    return build_request(workflow, values) if base is None else with_values(base, values), args


def pop_workflow(tokens: list[str]) -> str | None:
    """Remove and return the first token, if it names a workflow."""
    return tokens.pop(0) if tokens and tokens[0] in REQUEST_TYPES else None


def engine_log(request: BenchmarkRequest) -> Path:
    return Path(request.output.path).expanduser() / f"{get_default_output_filename('engine')}.log"


def keeping_stdout_free(request: BenchmarkRequest) -> contextlib.AbstractContextManager[object]:
    return printing_to_the_log() if request.in_process else contextlib.redirect_stdout(sys.stderr)


def _run_one(
    request: BenchmarkRequest, title: str, listeners: CommandListeners, *, as_json: bool
) -> tuple[BenchmarkResult[Any], ExitCode]:
    failure: BaseException | None = None
    with listeners(title) as listener, keeping_stdout_free(request):
        try:
            result = execute(request, listener)
        except (BenchmarkError, BenchmarkInterrupted) as error:
            result, failure = error.result, error
    for summary in listener.summaries:
        print(f"\n{summary}\n", file=sys.stderr if as_json else sys.stdout)
    if not as_json:
        print_bundle(result.bundle)
        for path in result.output_paths:
            print(f"  wrote {printable(path)}")
        sys.stdout.flush()
    if failure is None:
        return result, ExitCode.OK
    print_failure(failure)
    interrupted = isinstance(failure, BenchmarkInterrupted) or result.bundle.run.status == "interrupted"
    return result, ExitCode.INTERRUPTED if interrupted else ExitCode.FAILED


def _print_spread(bundles: Sequence[BenchmarkBundle], planned: int) -> None:
    runs, metric = list(map(run_of, bundles)), headline_metric(bundles[0].kind)
    line = f"\n{sum(run.status == 'completed' for run in runs)} of {plural(planned, 'run')} completed."
    if (found := mean_of(runs, metric.name)) and found.count > 1:
        label = metric.label + " (diagnostic)" * is_diagnostic(bundles[0])
        mean, deviation = (quantity(value, metric.unit) for value in (found.mean, found.deviation))
        line += f" {label}: mean {mean}, sample standard deviation {deviation}."
    print(line)


def _run_repeats(request: BenchmarkRequest, args: argparse.Namespace, listeners: CommandListeners) -> int:
    """A failed run does not stop the next. An interrupt does."""
    requests = repeats_of(request, args.repeats)
    results, exit_code = [], ExitCode.OK
    for number, repeat in enumerate(requests, start=1):
        title = f"{repeat.task} {number}/{len(requests)}" if len(requests) > 1 else repeat.task
        result, outcome = _run_one(repeat, title, listeners, as_json=args.json)
        results.append(result)
        exit_code = max(exit_code, outcome)
        if outcome == ExitCode.INTERRUPTED:
            break
    if args.json:
        runs = [{**bundle_record(run.bundle), "output_paths": list(map(str, run.output_paths))} for run in results]
        print_json({"runs": runs})
    elif len(requests) > 1:
        _print_spread([result.bundle for result in results], len(requests))
    return exit_code


def main(name: str, parser: Parser, tokens: Sequence[str]) -> int:
    request, args = parse_workflow(name, tokens, parser)
    if args.quiet and request.in_process:
        raise UsageError("--quiet catches what a worker process prints, so it cannot go with --in_process.")
    if request.in_process and sys.argv[1:] == [name, *tokens]:  # Else the process is another program's.
        keep_own_children()
    with listeners_for(engine_log(request) if args.quiet else None) as listeners:
        if request.distributed and os.environ.get("RANK", "0") != "0":
            with contextlib.redirect_stdout(io.StringIO()):  # Rank 0 prints the result of all.
                return _run_repeats(request, args, listeners)
        return _run_repeats(request, args, listeners)
