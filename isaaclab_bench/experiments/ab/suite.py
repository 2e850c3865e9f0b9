"""An A/B test of each workload in a sweep file, here or on a Ray cluster."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isaaclab_bench.analysis.ab_tests import SIDES
from isaaclab_bench.analysis.comparison.criteria import Criteria, Metrics
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.gate import AbResult, place_of, result_of, run_contests, telling_where
from isaaclab_bench.experiments.ab.pairs import DEFAULT_MAX_PAIRS, Contest, Limits, Stage
from isaaclab_bench.experiments.ab.runners import runners_for
from isaaclab_bench.experiments.ab.variants import Place, checked_out
from isaaclab_bench.experiments.common import new_folder, plain_listener, stopping_on_signals
from isaaclab_bench.experiments.sweep.definition import ErrorAt, SweepSource, read_definition
from isaaclab_bench.experiments.sweep.plan import Cell, plan_runs
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.options.values import request_data
from isaaclab_bench.workflows.listener import Listeners

Adapt = Callable[[str, BenchmarkRequest], tuple[BenchmarkRequest, bool]]
"""It returns what a side makes of a request in the file, and whether it has set the length of a run."""


@dataclass(frozen=True)
class Suite:
    cells: list[Cell]
    contests: list[Contest]
    error_at: ErrorAt

    def refuse(self, found: tuple[int, UsageError] | None) -> None:
        """Point at the line behind what a check of the candidate's requests has found."""
        if found:
            cell, error = self.cells[found[0]], found[1]
            raise self.error_at(cell.blame(error), f"{error} (in {cell.title})")

    def candidates(self) -> list[dict[str, Any]]:
        return [request_data(contest.requests["candidate"]) for contest in self.contests]


def read_suite(source: SweepSource, adapt: Adapt, threshold: float | None, metrics: Metrics) -> Suite:
    """A block's own threshold comes first, then the caller's, and then the one at the top of the file."""
    data, error_at = read_definition(source)
    first_runs = [run for run in plan_runs(data, error_at) if not run.repeat]
    titles = Counter(run.cell.title for run in first_runs)
    contests = []
    for run in first_runs:
        cell = run.cell
        if cell.trained_in:
            advice = "An A/B test plays one checkpoint on both sides: give it a block with `workflow: play`."
            raise error_at(cell.settings["checkpoint"].location, advice)
        block = data["blocks"][cell.block] if data.get("blocks") else {}
        own = next(
            (each for each in (block.get("threshold"), threshold, data.get("threshold")) if each is not None), None
        )
        (baseline, old_is_set), (candidate, new_is_set) = (
            adapt(side, dataclasses.replace(cell.request, seed=run.seed)) for side in SIDES
        )
        is_set = old_is_set or new_is_set or "num_steps" in cell.settings
        title = cell.title + f" (block {cell.block + 1})" * (titles[cell.title] > 1)
        contests.append(Contest.of(baseline, candidate, Criteria(own, metrics), sets_length=is_set, title=title))
    return Suite([run.cell for run in first_runs], contests, error_at)


def run_suite(
    suite: Suite,
    places: Mapping[str, Place],
    limits: Limits,
    folder: Path,
    listeners: Listeners,
    ray_address: str | None,
) -> AbResult:
    deadline, count = limits.deadline(), len(suite.contests)
    placed = [(each, place_of(each, folder, limits, number, count)) for number, each in enumerate(suite.contests, 1)]
    with telling_where(folder), stopping_on_signals() as signals, checked_out(places, folder.parent) as ready:
        if ray_address:
            from isaaclab_bench.experiments.ab.on_ray import ray_sides

            with ray_sides(ray_address, ready, signals) as cluster:
                suite.refuse(cluster.check(suite.candidates()))
                results = cluster.run_contests(placed, folder, limits, deadline)
        else:
            with runners_for(ready, signals) as runners:
                suite.refuse(runners["candidate"].check(suite.candidates()))
                results = run_contests(placed, Stage(runners, folder, listeners, signals), limits, deadline)
    return result_of(results, folder, ready, limits)


def run_ab_sweep(
    sweep: SweepSource,
    output_path: str | os.PathLike[str],
    *,
    baseline_ref: str | None = None,
    candidate_ref: str | None = None,
    baseline_dir: str | os.PathLike[str] | None = None,
    candidate_dir: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    metrics: Metrics = (),
    max_pairs: int = DEFAULT_MAX_PAIRS,
    budget_s: float | None = None,
    whole_runs: bool = False,
    explain: bool = False,
    ray_address: str | None = None,
) -> AbResult:
    """Do as `run_ab` does for each workload of a sweep, given as a YAML file or as the same data in a dict."""
    limits, path = Limits(max_pairs, budget_s, whole_runs, explain), Path(output_path).expanduser()

    def adapt(side: str, request: BenchmarkRequest) -> tuple[BenchmarkRequest, bool]:
        return dataclasses.replace(request, output=dataclasses.replace(request.output, path=path)), False

    suite = read_suite(sweep, adapt, threshold, Criteria(threshold, metrics).metrics)
    places = {
        "baseline": Place.of("baseline", None, baseline_dir, baseline_ref),
        "candidate": Place.of("candidate", None, candidate_dir, candidate_ref),
    }
    return run_suite(suite, places, limits, new_folder(path, "ab"), plain_listener, ray_address)
