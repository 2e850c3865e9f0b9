"""Did it get slower? Compares two sets of runs, workload by workload."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import alpha_per_analysis, in_pairs
from isaaclab_bench.analysis.comparison.criteria import ALLOWABLE, DEFAULT_THRESHOLD, Criteria, Criterion, Metrics
from isaaclab_bench.analysis.comparison.judging import MOST_REPEATS, compare_metric
from isaaclab_bench.analysis.comparison.matching import match, mismatches
from isaaclab_bench.analysis.comparison.verdicts import Comparison, WorkloadComparison, worst
from isaaclab_bench.analysis.intervals import ALPHA
from isaaclab_bench.analysis.runs import Run, Sources, by_workload, load_runs, titles, version_differences
from isaaclab_bench.schema.metrics import METRICS
from isaaclab_bench.schema.workload import Workload

_Sides = tuple[Sequence[Run], Sequence[Run]]
_MANY_REPEATS = 20


def _criteria_for(sides: _Sides, criteria: Criteria) -> list[Criterion]:
    return list(criteria.for_runs([*sides[0], *sides[1]]))


def _notes(baseline: Sequence[Run], candidate: Sequence[Run]) -> Iterator[str]:
    runs = [*baseline, *candidate]
    if len({run.is_ours for run in runs}) > 1:
        yield "The sides were measured by different tools. Throughput is each file's own frames over its own time."
    if disturbed := sum(run.is_disturbed for run in runs):
        yield f"The machine was disturbed in {disturbed} of {len(runs)} runs; `show` says how."
    lengths = [{run.metrics.get("iterations") for run in side} for side in (baseline, candidate)]
    if lengths[0] != lengths[1] and baseline[0].workload.kind in ("runtime", "play"):
        yield "The sides timed different numbers of steps."
    if baseline[0].workload.measurement_mode == "diagnostic":
        yield "These are diagnostic runs, whose rates are no throughput."


def _compare_workload(
    title: str, sides: _Sides, criteria: list[Criterion], alpha: float, paired: bool
) -> WorkloadComparison:
    baseline, candidate = sides
    headline, *others = metrics = [compare_metric(each, baseline, candidate, alpha, paired=paired) for each in criteria]
    # `memory` covers a GPU that a machine may lack. A phase or a key of `extra` was asked for by its own name.
    measured = [
        metric.verdict
        for metric in others
        if metric.decides and (metric.verdict != "not_comparable" or metric.name not in METRICS)
    ]
    return WorkloadComparison(
        title=title,
        workload=candidate[0].workload,
        verdict=worst([headline.verdict, *measured]),
        metrics=tuple(metrics),
        differences=baseline[0].workload.differences(candidate[0].workload),
        versions=version_differences(baseline, candidate),
        notes=tuple(_notes(baseline, candidate)),
    )


def _incomparable(title: str, baseline: Workload, candidate: Workload, criteria: Criteria) -> WorkloadComparison:
    differences = baseline.differences(candidate)
    blocking = mismatches(baseline, candidate, criteria.allowed)
    allowable = [name for name in ALLOWABLE if name in blocking]
    advice = f"If that is on purpose, add --allow_different {','.join(allowable)}"
    notes = (advice,) if blocking == {*allowable} else ()
    return WorkloadComparison(title, baseline, "not_comparable", differences=differences, notes=notes)


def _is_too_noisy(workload: WorkloadComparison) -> bool:
    """Say whether the spread is what keeps it open, and a few more runs would not help."""
    metric = workload.metrics[0]
    if metric.verdict != "inconclusive" or metric.low is None or metric.high is None:
        return False
    return metric.high - metric.low > 4 * metric.threshold and (metric.more_repeats or MOST_REPEATS) > _MANY_REPEATS


def _uncounted(workloads: Sequence[WorkloadComparison], criteria: Criteria) -> list[str]:
    names = [metric.name for workload in workloads for metric in workload.metrics]
    absent = criteria.absent_from(names) if names else []
    return [f"These runs do not measure {option}, so it did not count." for option in absent]


def failures_of(runs: Sequence[Run], side: str) -> list[str]:
    failed = [run for run in runs if run.status != "completed"]
    names = titles(run.workload for run in failed)
    verbs = {"crashed": "crashed", "interrupted": "was interrupted"}
    lines = (
        f"{names[run.workload]}: a {side} run {verbs[run.status]} ({run.failure or 'no cause on record'})."
        for run in failed
    )
    return list(dict.fromkeys(lines))


def _dedupe(baseline: list[Run], candidate: list[Run]) -> tuple[list[Run], list[Run], list[str]]:
    """A run on both sides, as where one folder lies inside the other, stays on the side that needs it."""
    shared = {run.identity for run in baseline} & {run.identity for run in candidate}
    if not shared:
        return baseline, candidate, []
    note = f"Both sides hold the same {plural(len(shared), 'run')}"
    if len(baseline) > len(shared):
        return (
            [run for run in baseline if run.identity not in shared],
            candidate,
            [f"{note}, left out of the baseline."],
        )
    if len(candidate) > len(shared):
        return (
            baseline,
            [run for run in candidate if run.identity not in shared],
            [f"{note}, left out of the candidate."],
        )
    return baseline, candidate, [f"{note} and nothing else, so this says nothing about a change."]


def compare_runs(baseline: list[Run], candidate: list[Run], criteria: Criteria) -> Comparison:
    criteria.require_present([*baseline, *candidate])
    if (pairs := in_pairs(baseline, candidate)) and (place := baseline[0].ab) and place.max_pairs:
        paired = compare_pairs(*pairs, criteria, alpha_per_analysis(place.max_pairs))
        note = f"The runs are {plural(len(baseline), 'pair')} of one A/B test, and are judged in pairs, as `ab` does."
        return replace(paired, notes=(*paired.notes, note))
    baseline, candidate, notes = _dedupe(baseline, candidate)
    failures = failures_of(candidate, "candidate") if candidate else ["The candidate holds no run."]
    old, new = (by_workload(run for run in side if run.status == "completed") for side in (baseline, candidate))
    if unfinished := len(baseline) - sum(map(len, old.values())):
        notes.append(f"Left out of the baseline: {plural(unfinished, 'run')} that did not complete.")
    if not old:
        notes.append("The baseline holds no completed run.")
    found = match(old, new, criteria.allowed)
    names = titles(
        [
            *(candidate for _, candidate in found.pairs),
            *(each for each, _ in found.incomparable),
            *found.missing,
            *found.new,
        ]
    )
    failed = {run.workload for run in candidate if run.status != "completed"}
    failures += [
        f"{names[each]}: the candidate lacks this workload." for each in found.missing if new and each not in failed
    ]
    notes += [f"{names[each]}: the baseline lacks this workload." for each in found.new if old]

    planned = [
        ((old[first], new[second]), _criteria_for((old[first], new[second]), criteria)) for first, second in found.pairs
    ]
    alpha = ALPHA / max(sum(each.decides for _, chosen in planned for each in chosen), 1)
    workloads = [
        _compare_workload(names[sides[1][0].workload], sides, chosen, alpha, False) for sides, chosen in planned
    ]
    if any(map(_is_too_noisy, workloads)):
        notes.append("The runs vary widely. Longer runs, a quieter machine or `ab` would narrow the interval.")
    workloads += [_incomparable(names[first], first, second, criteria) for first, second in found.incomparable]
    notes += _uncounted(workloads, criteria)
    verdict = "regression" if failures else worst([each.verdict for each in workloads])
    return Comparison(verdict, 1 - alpha, tuple(workloads), tuple(failures), tuple(notes))


def compare_pairs(baseline: Sequence[Run], candidate: Sequence[Run], criteria: Criteria, alpha: float) -> Comparison:
    """Compare two variants that were run in pairs, and may differ in anything on purpose."""
    chosen = _criteria_for((baseline, candidate), criteria)
    alpha /= sum(each.decides for each in chosen)
    (title,) = titles([candidate[0].workload]).values()
    workload = _compare_workload(title, (baseline, candidate), chosen, alpha, True)
    return Comparison(workload.verdict, 1 - alpha, (workload,), (), tuple(_uncounted([workload], criteria)))


def compare(
    baseline: Sources,
    candidate: Sources,
    threshold: float = DEFAULT_THRESHOLD,
    *,
    metrics: Metrics = (),
    allow_different: Iterable[str] = (),
) -> Comparison:
    """Judge the candidate's runs against the baseline's, workload by workload. Each side is bundles, files or folders.

    The verdict rests on total FPS, or on a startup run's total time. `metrics` adds others, such as `memory` or a
    number in `extra` (`extra.KEY:lower`), as names or as a mapping to thresholds. `allow_different` names what may
    differ on purpose, such as `physics_backend` or `gpu`.
    """
    criteria = Criteria(threshold, metrics, allow_different)
    return compare_runs(load_runs(baseline), load_runs(candidate), criteria)
