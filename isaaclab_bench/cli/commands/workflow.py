"""`runtime`, `startup`, `training` and `play` run a request's repeats, and print each result."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Sequence
from dataclasses import MISSING
from typing import Any

from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.intervals import mean_of
from isaaclab_bench.analysis.runs import run_of
from isaaclab_bench.cli.bundle_view import bundle_record, print_bundle
from isaaclab_bench.cli.output import ExitCode, print_error, print_json
from isaaclab_bench.cli.progress import run_listener
from isaaclab_bench.experiments.repeats import repeats_of
from isaaclab_bench.options.flags import Parser, given_values, request_values
from isaaclab_bench.options.option import Option, options_of
from isaaclab_bench.options.requests import REQUEST_TYPES, BenchmarkRequest
from isaaclab_bench.options.values import build_request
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
    workflow: str, tokens: Sequence[str], parser: Parser | None = None
) -> tuple[BenchmarkRequest, argparse.Namespace]:
    """Return the request, and the arguments, which also hold the flags that are the command's own."""
    parser = parser or Parser(f"isaaclab-bench {workflow}", "")
    options = options_of(REQUEST_TYPES[workflow])
    parser.add_options(dict(sorted(options.items(), key=lambda item: item[1].default is not MISSING)))
    of_libraries = _add_library_flags(parser, workflow, tokens) if "library_options" in options else None
    repeats = "runs, each in a new process with the next seed (default: 1)"
    parser.section("run")("--repeats", type=int, default=1, metavar="N", help=repeats)
    parser.add_json_flag()
    args = parser.parse(tokens)
    values = request_values(args, options)
    if of_libraries is not None:
        values["library_options"] = given_values(args, of_libraries)
    return build_request(workflow, values), args


def _run_one(request: BenchmarkRequest, title: str, *, as_json: bool) -> tuple[BenchmarkResult[Any], ExitCode]:
    failure: BaseException | None = None
    # An environment in this process would otherwise print among the results.
    with run_listener(title) as listener, contextlib.redirect_stdout(sys.stderr):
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
    for traceback in getattr(failure, "__notes__", ()):
        print("\n".join(map(printable, traceback.splitlines())), file=sys.stderr)
    print_error(failure)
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


def _run_repeats(request: BenchmarkRequest, args: argparse.Namespace) -> int:
    """A failed run does not stop the next. An interrupt does."""
    requests = repeats_of(request, args.repeats)
    results, exit_code = [], ExitCode.OK
    for number, repeat in enumerate(requests, start=1):
        title = f"{repeat.task} {number}/{len(requests)}" if len(requests) > 1 else repeat.task
        result, outcome = _run_one(repeat, title, as_json=args.json)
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
    if request.distributed and os.environ.get("RANK", "0") != "0":
        with contextlib.redirect_stdout(io.StringIO()):  # Rank 0 prints the result of all.
            return _run_repeats(request, args)
    return _run_repeats(request, args)
