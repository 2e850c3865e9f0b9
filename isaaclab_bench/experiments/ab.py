"""Two variants in interleaved pairs, so that whatever drifts on the machine falls on both."""

from __future__ import annotations

import dataclasses
import math
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._files import get_default_output_filename
from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import (
    FEWEST_PAIRS,
    SIDES,
    WARM_UP_FOLDER,
    AbPlace,
    alpha_per_analysis,
    interim_analyses,
)
from isaaclab_bench.analysis.comparison.criteria import DEFAULT_THRESHOLD, Criteria, Metrics
from isaaclab_bench.analysis.comparison.verdicts import Comparison
from isaaclab_bench.analysis.comparison.workloads import compare_pairs, failures_of
from isaaclab_bench.analysis.runs import Run, run_of
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.variants import Variant, require_usable, run_elsewhere
from isaaclab_bench.options.option import check_int
from isaaclab_bench.options.requests import asks_for_diagnostic
from isaaclab_bench.workflows.listener import Listener, Listeners
from isaaclab_bench.workflows.preparation import prepare, with_seed_offset
from isaaclab_bench.workflows.run import run_to_end

DEFAULT_MAX_PAIRS = 16


@dataclass(frozen=True)
class AbResult:
    comparison: Comparison
    pairs: int
    folder: Path
    """It holds `baseline` and `candidate`, with a bundle for each run."""


def _prepared(baseline: Variant, candidate: Variant) -> dict[str, Variant]:
    first = prepare(baseline.request)
    shares_a_random_seed = baseline.request.seed == candidate.request.seed == -1
    second = prepare(
        dataclasses.replace(candidate.request, seed=first.seed) if shares_a_random_seed else candidate.request
    )
    if first.workflow != second.workflow or asks_for_diagnostic(first) != asks_for_diagnostic(second):
        raise UsageError("Both variants must run the same workflow, and both or neither as a diagnostic.")
    if any(each.in_process or each.distributed or each.output.schema_v1_output for each in (first, second)):
        raise UsageError(
            "An A/B test is many processes, so it takes none of in_process, distributed and schema_v1_output."
        )
    for variant in (baseline, candidate):
        require_usable(variant)
    return {
        "baseline": dataclasses.replace(baseline, request=first),
        "candidate": dataclasses.replace(candidate, request=second),
    }


class _Pairs:
    def __init__(self, variants: dict[str, Variant], criteria: Criteria, max_pairs: int, listeners: Listeners) -> None:
        self._variants = variants
        self._criteria = criteria
        self._max_pairs = max_pairs
        self._listeners = listeners
        self._runs_elsewhere = any(each.python or each.directory for each in variants.values())
        self.folder = variants["baseline"].request.output.path.absolute() / get_default_output_filename("ab")
        self.runs: dict[str, list[Run]] = {side: [] for side in SIDES}
        self.failures: list[str] = []
        self.notes: dict[str, None] = {}

    def _run(self, side: str, index: int, folder: Path, title: str) -> Run:
        variant = self._variants[side]
        request = with_seed_offset(variant.request, index)
        formatters = tuple(dict.fromkeys(("schema", *request.output.formatters)))
        output = dataclasses.replace(request.output, path=folder / side, formatters=formatters)
        labels = {**request.labels, **AbPlace(self.folder.name, side, index + 1, self._max_pairs).labels()}
        request = dataclasses.replace(request, output=output, labels=labels)
        with self._listeners(f"{title}, {side}") as listener:
            if not self._runs_elsewhere:
                return run_of(run_to_end(request, listener).bundle)
            bundle, source = run_elsewhere(variant, request, listener)
        if variant.directory and source and Path(variant.directory).resolve() not in Path(source).parents:
            self.notes[f"The {side}'s task came from {source}, which is not in {variant.directory}."] = None
        return run_of(bundle)

    def run_pair(self, index: int, *, is_warm_up: bool = False) -> None:
        folder, title = (self.folder / WARM_UP_FOLDER, "warm-up") if is_warm_up else (self.folder, f"pair {index + 1}")
        pair = {}
        for side in reversed(SIDES) if index % 2 else SIDES:
            pair[side] = self._run(side, index, folder, title)
            if failures := failures_of([pair[side]], side):
                self.failures += failures
                return
        self._criteria.require_present(list(pair.values()))
        for side, run in () if is_warm_up else pair.items():
            self.runs[side].append(run)


def _execute(
    variants: dict[str, Variant], criteria: Criteria, max_pairs: int, budget_s: float, listeners: Listeners
) -> AbResult:
    pairs, began = _Pairs(variants, criteria, max_pairs, listeners), time.monotonic()
    # It fills the caches, which would otherwise be cold for the first variant alone.
    pairs.run_pair(0, is_warm_up=True)
    count, why_stopped = 0, ""
    while not why_stopped:
        round_began = time.monotonic()
        for _ in SIDES:  # One pair in each order.
            if not pairs.failures:
                pairs.run_pair(count)
                count = len(pairs.runs["baseline"])
        if pairs.failures:
            return AbResult(
                Comparison("regression", 0.0, (), tuple(pairs.failures), tuple(pairs.notes)), count, pairs.folder
            )
        is_out_of_time = 2 * time.monotonic() - round_began - began > budget_s
        if count in interim_analyses(max_pairs) or is_out_of_time:
            comparison = compare_pairs(
                pairs.runs["baseline"], pairs.runs["candidate"], criteria, alpha_per_analysis(max_pairs)
            )
            if comparison.verdict != "inconclusive":
                why_stopped = "the verdict was settled"
            elif count == max_pairs or is_out_of_time:
                why_stopped = "the budget was spent"
    notes = (*comparison.notes, *pairs.notes, f"Stopped after {plural(count, 'pair')}: {why_stopped}.")
    return AbResult(dataclasses.replace(comparison, notes=notes), count, pairs.folder)


def run_ab(
    baseline: Variant,
    candidate: Variant,
    threshold: float = DEFAULT_THRESHOLD,
    *,
    metrics: Metrics = (),
    max_pairs: int = DEFAULT_MAX_PAIRS,
    budget_s: float | None = None,
) -> AbResult:
    """Run both in pairs of alternating order, until the verdict is settled or the pairs or the seconds are spent.

    The files go under the baseline's output path. `threshold` and `metrics` are those of `compare`.
    """
    return run_ab_with(
        baseline, candidate, Criteria(threshold, metrics), max_pairs, budget_s, lambda title: nullcontext(Listener())
    )


def run_ab_with(
    baseline: Variant,
    candidate: Variant,
    criteria: Criteria,
    max_pairs: int,
    budget_s: float | None,
    listeners: Listeners,
) -> AbResult:
    if check_int("max_pairs", max_pairs, FEWEST_PAIRS) % 2:
        raise UsageError(f"max_pairs must be even, so that each variant goes first equally often, not {max_pairs}.")
    if budget_s is not None and not budget_s > 0:
        raise UsageError(f"The budget must be a number of seconds above 0, not {budget_s}.")
    return _execute(_prepared(baseline, candidate), criteria, max_pairs, budget_s or math.inf, listeners)
