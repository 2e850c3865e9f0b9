"""Did it get slower? Compares two sets of runs, workload by workload."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import Pairs, in_pairs, interim_analyses
from isaaclab_bench.analysis.bisection.commands import package_search
from isaaclab_bench.analysis.comparison import incomparable
from isaaclab_bench.analysis.comparison.advice import advice_for
from isaaclab_bench.analysis.comparison.criteria import MIXED_VERSIONS, Criteria, Criterion, Metrics
from isaaclab_bench.analysis.comparison.judging import compare_metric
from isaaclab_bench.analysis.comparison.matching import UNASKED, match
from isaaclab_bench.analysis.comparison.rolling import Baseline
from isaaclab_bench.analysis.comparison.verdicts import Comparison, MetricComparison, WorkloadComparison, worst
from isaaclab_bench.analysis.comparison.wording import format_change
from isaaclab_bench.analysis.conditions import condition_notes
from isaaclab_bench.analysis.history.timeline import Commits
from isaaclab_bench.analysis.intervals import ALPHA, mean_of
from isaaclab_bench.analysis.runs import Run, by_workload, load_runs, titles, version_differences
from isaaclab_bench.analysis.sources import Sources
from isaaclab_bench.schema.metrics import EXTRA_PREFIX, METRICS, SIMULATED_TIME
from isaaclab_bench.schema.storage.flat.copies import also_among
from isaaclab_bench.schema.workload import Workload, unknown_hardware

LACKS_A_WORKLOAD = ": the candidate lacks this workload."

_GPU_MEMORY = "gpu_mem_peak_gb"
_Sides = tuple[Sequence[Run], Sequence[Run]]


def _differ_in_frame(baseline: Sequence[Run], candidate: Sequence[Run]) -> bool:
    return any(each.name == "frame" for each in baseline[0].workload.differences(candidate[0].workload))


def _criteria_for(sides: _Sides, criteria: Criteria) -> list[Criterion]:
    chosen = list(criteria.for_runs([*sides[0], *sides[1]]))
    if _differ_in_frame(*sides) and all(side[0].value(SIMULATED_TIME) for side in sides):  # Else it repeats the FPS.
        chosen.append(Criterion(replace(METRICS[SIMULATED_TIME], better="higher"), criteria.threshold, decides=False))
    return chosen


def _notes(baseline: Sequence[Run], candidate: Sequence[Run]) -> Iterator[str]:
    runs = [*baseline, *candidate]
    if len({run.is_ours for run in runs}) > 1:
        yield (
            "The sides were measured by different tools, or one with --no_evidence. "
            "Throughput is each file's own frames over its own time."
        )
    workloads = baseline[0].workload, candidate[0].workload
    if unseen := [name for name in sorted(UNASKED) if sum(getattr(each, name) is None for each in workloads) == 1]:
        yield f"A difference would go unseen in what only one side records: {', '.join(unseen)}."
    for part in dict.fromkeys(part for each in workloads for part in unknown_hardware(each)):
        yield f"The model of the {part} is not on record for both sides, so they may have run on different ones."
    yield from condition_notes(baseline, candidate, ("in the baseline", "in the candidate"))
    if _differ_in_frame(baseline, candidate):
        old, new = (mean_of(side, SIMULATED_TIME) for side in (baseline, candidate))
        change = (
            f" In simulated seconds a second, the change is {format_change(new.mean / old.mean)}."
            if old and new and old.mean
            else ""
        )
        yield f"A frame holds other work on each side, so their FPS do not mean the same.{change}"
    if baseline[0].workload.measurement_mode == "diagnostic":
        yield "These are diagnostic runs, whose rates are no throughput."


def _commands(baseline: Sequence[Run], candidate: Sequence[Run], metrics: Sequence[MetricComparison]) -> Iterator[str]:
    for metric in [each for each in metrics if each.decides and each.verdict == "regression"][:1]:
        direction = (":higher" if metric.higher_is_better else ":lower") * metric.name.startswith(EXTRA_PREFIX)
        name = None if metric is metrics[0] else metric.name + direction
        yield from filter(None, [package_search(baseline, candidate, metric.ratio or 0, name)])


def _compare_workload(
    title: str, sides: _Sides, criteria: Criteria, alpha: float, analyses: int | None, rolling: Baseline | None = None
) -> WorkloadComparison:
    baseline, candidate = rolling.runs if rolling else sides[0], sides[1]
    metrics = []
    for criterion in _criteria_for(sides, criteria):
        level, nights = rolling.against(candidate, criterion.metric.name) if rolling else (baseline, None)
        metrics.append(compare_metric(criterion, level, candidate, alpha, analyses, nights))
    newest = rolling.newest if rolling else baseline
    # `memory` covers the GPU's too, which a run on the CPU need not have.
    is_on_cpu = any(side[0].workload.device == "cpu" for side in sides)
    excused = _GPU_MEMORY if is_on_cpu and not criteria.is_named(_GPU_MEMORY) else None
    verdicts = [
        each.verdict for each in metrics if each.decides and (each.name, each.verdict) != (excused, "not_comparable")
    ]
    return WorkloadComparison(
        title=title,
        workload=candidate[0].workload,
        verdict=worst(verdicts),
        metrics=tuple(metrics),
        differences=baseline[0].workload.differences(candidate[0].workload),
        versions=version_differences(newest, candidate),
        notes=(*(rolling.notes() if rolling else ()), *_notes(baseline, candidate)),
        commands=tuple(_commands(newest, candidate, metrics)),
    )


def _failures_of(runs: Sequence[Run], side: str) -> list[str]:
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

    def apart(side: list[Run], other: list[Run]) -> list[Run]:
        keys = {key for run in other for key in run.identity}
        copied = also_among([run.trace for run in side], [run.trace for run in other])
        return [run for run, is_copy in zip(side, copied, strict=True) if keys.isdisjoint(run.identity) and not is_copy]

    if (shared := len(baseline) - len(own := apart(baseline, candidate))) == 0:
        return baseline, candidate, []
    note = f"Both sides hold the same {plural(shared, 'run')}"
    if own:
        return own, candidate, [f"{note}, left out of the baseline."]
    if own := apart(candidate, baseline):
        return baseline, own, [f"{note}, left out of the candidate."]
    return [], candidate, [f"{note} and nothing else, so this says nothing about a change."]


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
    failures = _failures_of(candidate, "candidate") if candidate else ["The candidate holds no run."]
    old, new = (by_workload(run for run in side if run.status == "completed") for side in (baseline, candidate))
    if unfinished := len(baseline) - sum(map(len, old.values())):
        notes.append(f"Left out of the baseline: {plural(unfinished, 'run')} that did not complete.")
    if not old and (baseline or not notes):
        notes.append("The baseline holds no completed run.")
    found = match(old, new, criteria.allowed)
    # A baseline's workload that has a row of its own cannot name another.
    taken = {first for first, _ in found.pairs}
    unlike = [(second if first in taken else first, first, second) for first, second in found.incomparable]
    names = titles(
        [
            *(candidate for _, candidate in found.pairs),
            *(each for each, _, _ in unlike),
            *found.ambiguous,
            *found.missing,
            *found.new,
        ]
    )
    failed = {run.workload for run in candidate if run.status != "completed"}
    failures += [names[each] + LACKS_A_WORKLOAD for each in found.missing if new and all(map(each.differences, failed))]
    notes += [f"{names[each]}: the baseline lacks this workload." for each in found.new if old]

    planned = [(names[second], (old[first], new[second])) for first, second in found.pairs]
    alpha = ALPHA / max(sum(each.decides for _, sides in planned for each in _criteria_for(sides, criteria)), 1)
    commits = Commits(baseline)
    unmatched = [run for each in found.new for run in new[each]]
    workloads = [
        (MIXED_VERSIONS not in criteria.allowed and incomparable.mixed(title, sides[1], unmatched))
        or _compare_workload(title, sides, criteria, alpha, None, Baseline(sides[0], commits))
        for title, sides in planned
    ]
    workloads = incomparable.requiring_all(workloads, incomparable.absent_metrics(workloads, criteria))
    workloads += [incomparable.ambiguous(names[each], each, fitting) for each, fitting in found.ambiguous.items()]
    workloads += [incomparable.differing(names[each], first, second, criteria) for each, first, second in unlike]
    verdict = "regression" if failures else worst([each.verdict for each in workloads])
    return Comparison(verdict, 1 - alpha, tuple(workloads), tuple(failures), tuple(notes), advice_for(workloads))


def _as_if_alone(pairs: Pairs) -> Workload:
    """Lockstep is how an A/B test usually measures, so its titles do without the word."""
    workload = pairs.candidate[0].workload
    return replace(workload, measurement_mode="normal") if workload.measurement_mode == "lockstep" else workload


def compare_pairs(test: Sequence[Pairs], given: Criteria) -> Comparison:
    """Compare the workloads of an A/B test, whose sides may differ in anything on purpose."""
    failures: list[str] = []
    workloads, absent, risks, ran_out_of_time = [], [], [ALPHA], False
    names = titles(_as_if_alone(pairs) for pairs in test if pairs.candidate)
    for pairs in test:
        place, sides = pairs.place, (pairs.baseline, pairs.candidate)
        if pairs.has_failed:
            failures += [*_failures_of(pairs.baseline, "baseline"), *_failures_of(pairs.candidate, "candidate")]
            continue
        criteria = given.or_those_of(place)
        chosen = _criteria_for(sides, criteria)
        alpha = ALPHA / place.workloads / sum(each.decides for each in chosen)
        # An analysis that the time budget forces is the last, so it takes the share of the next.
        analyses = len(interim_analyses(place.max_pairs or 0))
        workloads.append(_compare_workload(names[_as_if_alone(pairs)], sides, criteria, alpha, analyses))
        ran_out_of_time |= workloads[-1].verdict == "inconclusive" and len(pairs.candidate) < (place.max_pairs or 0)
        risks.append(alpha / analyses)
        absent.append(incomparable.absent_metrics(workloads[-1:], criteria))
    if test and len(absent) == test[0].place.workloads:  # Else another workload of the test may have the metric.
        workloads = incomparable.requiring_all(
            workloads, [name for name in absent[0] if all(name in each for each in absent)]
        )
    verdict = "regression" if failures else worst([each.verdict for each in workloads])
    advice = advice_for(workloads, are_pairs=True, ran_out_of_time=ran_out_of_time)
    return Comparison(verdict, 1 - min(risks), tuple(workloads), tuple(failures), (), advice)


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
