"""Did it get slower? Compares two sets of runs, workload by workload."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import Pairs, in_pairs, interim_analyses
from isaaclab_bench.analysis.comparison.advice import advice_for
from isaaclab_bench.analysis.comparison.criteria import ALLOWABLE, Criteria, Criterion, Metrics
from isaaclab_bench.analysis.comparison.judging import compare_metric
from isaaclab_bench.analysis.comparison.matching import match, mismatches
from isaaclab_bench.analysis.comparison.verdicts import Comparison, WorkloadComparison, worst
from isaaclab_bench.analysis.intervals import ALPHA
from isaaclab_bench.analysis.runs import Run, Sources, by_workload, load_runs, titles, version_differences
from isaaclab_bench.schema.metrics import METRICS
from isaaclab_bench.schema.workload import Workload

_Sides = tuple[Sequence[Run], Sequence[Run]]


def _criteria_for(sides: _Sides, criteria: Criteria) -> list[Criterion]:
    return list(criteria.for_runs([*sides[0], *sides[1]]))


def _notes(baseline: Sequence[Run], candidate: Sequence[Run]) -> Iterator[str]:
    runs = [*baseline, *candidate]
    if len({run.is_ours for run in runs}) > 1:
        yield "The sides were measured by different tools. Throughput is each file's own frames over its own time."
    if disturbed := sum(run.is_disturbed for run in runs):
        yield f"The machine was disturbed in {disturbed} of {len(runs)} runs; `show` says how."
    lengths = [{run.duration or run.metrics.get("iterations") for run in side} for side in (baseline, candidate)]
    if lengths[0] != lengths[1] and baseline[0].workload.kind in ("runtime", "play"):
        yield "The sides timed different numbers of steps."
    if baseline[0].workload.measurement_mode == "diagnostic":
        yield "These are diagnostic runs, whose rates are no throughput."


def _compare_workload(
    title: str, sides: _Sides, criteria: list[Criterion], alpha: float, analyses: int | None
) -> WorkloadComparison:
    baseline, candidate = sides
    headline, *others = metrics = [compare_metric(each, baseline, candidate, alpha, analyses) for each in criteria]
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
    if pairs := in_pairs(baseline, candidate):
        paired = compare_pairs(pairs, criteria)
        mode = " in lockstep" * any(run.workload.measurement_mode == "lockstep" for run in candidate)
        note = f"The runs are one A/B test{mode}, and are judged in pairs."
        if len(pairs) < (planned_count := pairs[0].place.workloads):
            note += f" They cover only {len(pairs):,} of its {planned_count:,} workloads."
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
        _compare_workload(names[sides[1][0].workload], sides, chosen, alpha, None) for sides, chosen in planned
    ]
    workloads += [_incomparable(names[first], first, second, criteria) for first, second in found.incomparable]
    notes += _uncounted(workloads, criteria)
    verdict = "regression" if failures else worst([each.verdict for each in workloads])
    return Comparison(verdict, 1 - alpha, tuple(workloads), tuple(failures), tuple(notes), advice_for(workloads))


def _as_if_alone(pairs: Pairs) -> Workload:
    """Lockstep is how an A/B test usually measures, so its titles do without the word."""
    workload = pairs.candidate[0].workload
    return replace(workload, measurement_mode="normal") if workload.measurement_mode == "lockstep" else workload


def compare_pairs(test: Sequence[Pairs], given: Criteria) -> Comparison:
    """Compare the workloads of an A/B test, whose sides may differ in anything on purpose."""
    failures: list[str] = []
    workloads, notes, risks, ran_out_of_time = [], [], [ALPHA], False
    names = titles(_as_if_alone(pairs) for pairs in test if pairs.candidate)
    for pairs in test:
        place, sides = pairs.place, (pairs.baseline, pairs.candidate)
        if pairs.has_failed:
            failures += [*failures_of(pairs.baseline, "baseline"), *failures_of(pairs.candidate, "candidate")]
            continue
        criteria = given.or_those_of(place)
        chosen = _criteria_for(sides, criteria)
        alpha = ALPHA / place.workloads / sum(each.decides for each in chosen)
        # An analysis that the time budget forces is the last, so it takes the share of the next.
        analyses = len(interim_analyses(place.max_pairs or 0))
        workloads.append(_compare_workload(names[_as_if_alone(pairs)], sides, chosen, alpha, analyses))
        ran_out_of_time |= workloads[-1].verdict == "inconclusive" and len(pairs.candidate) < (place.max_pairs or 0)
        risks.append(alpha / analyses)
        notes.append(_uncounted(workloads[-1:], criteria))
    verdict = "regression" if failures else worst([each.verdict for each in workloads])
    everywhere = tuple(note for note in next(iter(notes), ()) if all(note in others for others in notes))
    advice = advice_for(workloads, are_pairs=True, ran_out_of_time=ran_out_of_time)
    return Comparison(verdict, 1 - min(risks), tuple(workloads), tuple(failures), everywhere, advice)


def compare(
    baseline: Sources,
    candidate: Sources,
    threshold: float | None = None,
    *,
    metrics: Metrics = (),
    allow_different: Iterable[str] = (),
) -> Comparison:
    """Judge the candidate's runs against the baseline's, workload by workload. Each side is bundles, files or folders.

    The verdict rests on total FPS, or on a startup run's total time. `metrics` adds others, such as `memory` or a
    number in `extra` (`extra.KEY:lower`), as names or as a mapping to thresholds. `allow_different` names what may
    differ on purpose, such as `physics_backend` or `gpu`.

    The threshold is 0.05 unless one is given. The sides of an A/B test bring that test's threshold and metrics.
    """
    criteria = Criteria(threshold, metrics, allow_different)
    return compare_runs(load_runs(baseline), load_runs(candidate), criteria)
