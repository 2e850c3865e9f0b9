"""Runs a workflow command's repeats, and prints each result."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import statistics
import sys
from collections.abc import Sequence
from typing import Any

from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.cli import exit_codes
from isaaclab_bench.cli.bundle_view import bundle_record, print_bundle
from isaaclab_bench.cli.printing import print_error, print_json
from isaaclab_bench.cli.progress import run_listener
from isaaclab_bench.experiments.repeats import repeats_of
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.workload import is_diagnostic
from isaaclab_bench.workflows.results import BenchmarkError, BenchmarkInterrupted, BenchmarkResult
from isaaclab_bench.workflows.run import execute


def _run_one(request: BenchmarkRequest, title: str, *, as_json: bool) -> tuple[BenchmarkResult[Any], int]:
    failure: BaseException | None = None
    # An environment in this process would otherwise print among the results.
    with run_listener(title) as listener, contextlib.redirect_stdout(sys.stderr):
        try:
            result = execute(request, listener)
        except (BenchmarkError, BenchmarkInterrupted) as error:
            result, failure = error.result, error
    for report in listener.reports:
        print(f"\n{report}\n", file=sys.stderr if as_json else sys.stdout)
    if not as_json:
        print_bundle(result.bundle)
        for path in result.output_paths:
            print(f"  wrote {printable(path)}")
        sys.stdout.flush()
    if failure is None:
        return result, exit_codes.OK
    for traceback in getattr(failure, "__notes__", ()):
        print("\n".join(map(printable, traceback.splitlines())), file=sys.stderr)
    print_error(failure)
    interrupted = isinstance(failure, BenchmarkInterrupted) or result.bundle.run.status == "interrupted"
    return result, exit_codes.INTERRUPTED if interrupted else exit_codes.FAILED


def _print_spread(bundles: Sequence[BenchmarkBundle], planned: int) -> None:
    headlines = [next(iter(metrics_of(bundle).values())) for bundle in bundles if bundle.run.status == "completed"]
    values = [metric.value for metric in headlines if metric.value is not None]
    line = f"\n{len(headlines)} of {plural(planned, 'run')} completed."
    if len(values) > 1:
        label, unit = headlines[0].label + (" (diagnostic)" if is_diagnostic(bundles[0]) else ""), headlines[0].unit
        mean, deviation = statistics.fmean(values), statistics.stdev(values)
        line += f" {label}: mean {quantity(mean, unit)}, sample standard deviation {quantity(deviation, unit)}."
    print(line)


def run_repeats(request: BenchmarkRequest, args: argparse.Namespace) -> int:
    """A failed run does not stop the next. An interrupt does."""
    if request.distributed and os.environ.get("RANK", "0") != "0":
        with contextlib.redirect_stdout(io.StringIO()):  # Rank 0 prints the result of all.
            return _run_repeats(request, args)
    return _run_repeats(request, args)


def _run_repeats(request: BenchmarkRequest, args: argparse.Namespace) -> int:
    requests = repeats_of(request, args.repeats)
    results, exit_code = [], exit_codes.OK
    for number, repeat in enumerate(requests, start=1):
        title = f"{repeat.task} {number}/{len(requests)}" if len(requests) > 1 else repeat.task
        result, outcome = _run_one(repeat, title, as_json=args.json)
        results.append(result)
        exit_code = max(exit_code, outcome)
        if outcome == exit_codes.INTERRUPTED:
            break
    if args.json:
        runs = [{**bundle_record(run.bundle), "output_paths": list(map(str, run.output_paths))} for run in results]
        print_json({"runs": runs})
    elif len(requests) > 1:
        _print_spread([result.bundle for result in results], len(requests))
    return exit_code
