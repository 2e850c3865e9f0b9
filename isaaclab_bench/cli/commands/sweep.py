"""`sweep` runs a matrix of benchmarks, or lists its runs."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.scaling.throughput import ENOUGH_OF_THE_BEST
from isaaclab_bench.cli.output import ExitCode, print_error, print_json, print_table
from isaaclab_bench.cli.progress import add_quiet_flag, listeners_for
from isaaclab_bench.experiments.sweep.runner import OpenSweep, complete_sweep, open_sweep
from isaaclab_bench.experiments.sweep.summary import Saturation, SweepCell, SweepResult
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.workflows.run import BenchmarkError


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="the sweep, in YAML; `schema sweep` prints its JSON Schema")
    add("--output_path", type=Path, required=True, metavar="DIR", help="the same command resumes in it")
    add("--dry_run", action="store_true", help="check the sweep and list its runs")
    add("--retry_failed", action="store_true", help="run the crashed ones again too")
    add("--ray", metavar="ADDRESS", help="run on this existing Ray cluster: HOST:PORT or auto")
    add("--share_nodes", action="store_true", help="let several runs use one node at once, each with its own GPU")
    add_quiet_flag(parser)
    parser.add_json_flag()


def _print_plan(sweep: OpenSweep, *, as_json: bool) -> None:
    runs = [
        {"key": run.key, "title": run.cell.title, "seed": run.seed, "done": run.key in sweep.done}
        for run in sweep.planned
    ]
    if as_json:
        print_json({"runs": runs})
        return
    states = {key: "done" if run.status == "completed" else run.status for key, run in sweep.done.items()}
    crashed = sum(state != "done" for state in states.values())
    for run in sweep.planned:
        print(printable(f"{states.get(run.key, 'to do'):{7 if crashed else 5}}  {run.cell.title} seed={run.seed}"))
    retry = f", {crashed:,} crashed, which --retry_failed runs again" if crashed else ""
    print(f"{plural(len(runs), 'run')}, {len(sweep.pending):,} to do{retry}")


def _row(cell: SweepCell) -> list[str]:
    margin = None if cell.mean is None or cell.high is None else cell.high - cell.mean
    interval = "n/a" if margin is None else f"+/- {quantity(margin, cell.unit)}"
    simulated = quantity(cell.simulated_s_per_s, "s/s")
    return [cell.title, f"{cell.completed} of {cell.planned}", quantity(cell.mean, cell.unit), interval, simulated]


def _print_cells(cells: Sequence[SweepCell]) -> None:
    """Where the cells mean different work by a frame, that is said too."""
    headers = ["Cell", "Runs", "Mean", "95% interval", *["Simulated"] * any(cell.simulated_s_per_s for cell in cells)]
    print_table((_row(cell)[: len(headers)] for cell in cells), headers=headers, right=range(1, len(headers)))
    held = {cell.title: (cell.frame or "n/a", cell.reset or "n/a") for cell in cells if cell.completed}
    if len({*held.values()}) > 1:
        print_table(([title, *words] for title, words in held.items()), headers=("Cell", "A frame", "A reset"))


def _saturation(found: Saturation) -> str:
    if found.verdict == "flat":
        return f"num_envs={found.num_envs} is the smallest count that reaches {ENOUGH_OF_THE_BEST:.0%} of the best"
    if found.verdict == "still_rising":
        return "throughput is still rising at the largest count measured; `scale` searches on"
    return "cannot tell which count to use from these runs; add repeats, make them longer, or use `scale`"


def _print_result(result: SweepResult) -> None:
    _print_cells(result.cells)
    for cell in result.cells:
        if cell.remarks:
            print(printable(f"note: {cell.title}: {' '.join(cell.remarks)}"))
    for each in result.saturations:
        print(printable(f"{each.title}: {_saturation(each)}"))
    for run in result.failed:
        print(printable(f"{run.status}: {run.key}: {run.failure}"))
    completed = f"{len(result.runs) - len(result.failed):,} of {plural(len(result.runs), 'run')} completed"
    retry = " --retry_failed runs the others again." if result.failed else ""
    print(printable(f"{completed} in {result.folder}.{retry}"))


def run(args: argparse.Namespace) -> int:
    options = {"retry_failed": args.retry_failed, "ray_address": args.ray, "share_nodes": args.share_nodes}
    with (
        listeners_for(args.output_path.expanduser() / "engine.log" if args.quiet else None) as listeners,
        open_sweep(args.file, args.output_path, listeners, dry_run=args.dry_run, **options) as sweep,
    ):
        if args.dry_run:
            _print_plan(sweep, as_json=args.json)
            return ExitCode.OK
        try:
            result = complete_sweep(sweep)
        except BenchmarkError as error:  # Its files could not be written, and the next run's would not be either.
            print_error(error)
            return ExitCode.FAILED
    if args.json:
        print_json(json.loads(json.dumps(asdict(result), default=str)))
    else:
        _print_result(result)
    return ExitCode.FAILED if result.failed else ExitCode.OK
