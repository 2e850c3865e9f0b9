"""Sorts what a report is given: plain runs, A/B tests, profiles, traces and searches."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import SIDES, Pairs, is_one_test, split_sides, without_side
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.analysis.comparison.verdicts import Comparison, worst
from isaaclab_bench.analysis.comparison.workloads import compare_pairs, compare_runs
from isaaclab_bench.analysis.explanation.costs import profile_of
from isaaclab_bench.analysis.explanation.memory import allocations_of
from isaaclab_bench.analysis.history.shifts import DEFAULT_THRESHOLD
from isaaclab_bench.analysis.learning.courses import Course, course_of
from isaaclab_bench.analysis.runs import Run, dedupe, load_runs, oldest_first, run_of
from isaaclab_bench.analysis.searches import BISECT_LABEL, SCALE_LABEL
from isaaclab_bench.analysis.sources import Sources, bundles_in
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema import BenchmarkBundle, TrainingBundle
from isaaclab_bench.schema.workload import Workload, is_profiled

_ASKED = (
    *("kind", "task", "num_envs", "device", "physics_backend", "rendering_backend"),
    *("presets", "overrides", "engine_settings", "rl_library", "world_size"),
)


@dataclass
class Contents:
    count: int
    """It is the number of runs, without those of the baseline."""
    period: tuple[datetime, datetime]
    target_return: float | None
    smallest_shift: float
    runs: list[Run] = field(default_factory=list)
    """These make the rows of the table, oldest first."""
    comparison: Comparison | None = None
    baseline: list[Run] = field(default_factory=list)
    candidate: list[Run] = field(default_factory=list)
    profiled: list[tuple[Run, BenchmarkBundle]] = field(default_factory=list)
    traced: list[tuple[Run, BenchmarkBundle]] = field(default_factory=list)
    bisections: dict[str, list[Run]] = field(default_factory=dict)
    """These are the runs of each search, by its name."""
    courses: list[Course] = field(default_factory=list)
    """Each is the newest training run of its seed."""
    notes: list[str] = field(default_factory=list)


def asks_the_same(first: Workload, other: Workload) -> bool:
    """Say whether a user would call them one workload. A change to the code, or a profile, can alter the rest."""
    pairs = ((getattr(first, name), getattr(other, name)) for name in _ASKED)
    return all(mine == theirs or None in (mine, theirs) for mine, theirs in pairs)


class _Reader:
    """It keeps whole only what a run's summary cannot stand for, so that ten thousand runs fit in memory."""

    def __init__(self, sources: Sources) -> None:
        self.instrumented: dict[Hashable, BenchmarkBundle] = {}
        self._courses: dict[Hashable, Course] = {}
        runs = []
        for bundle, path in bundles_in(sources):
            runs.append(run := run_of(bundle, path, with_series=True))
            if is_profiled(bundle):
                self.instrumented[run.identity] = bundle
            elif isinstance(bundle, TrainingBundle) and not run.labels.keys() & {BISECT_LABEL, SCALE_LABEL}:
                self._add_course(course_of(bundle, run))
        self.runs = oldest_first(dedupe(runs))

    def _add_course(self, course: Course) -> None:
        run, config = course.run, json.dumps(course.hyperparameters, sort_keys=True)
        key = (
            run.workload,
            run.ab and (run.ab.test, run.ab.side),
            run.identity if run.seed is None else run.seed,
            config,
        )
        known = self._courses.setdefault(key, course).run
        if (run.status == "completed", run.started) > (known.status == "completed", known.started):
            self._courses[key] = course

    def courses_among(self, runs: Iterable[Run]) -> list[Course]:
        found = {each.run.identity: each for each in self._courses.values()}
        wanted = {run.identity for run in runs} & found.keys()
        return [replace(found[run.identity], run=run) for run in self.runs if run.identity in wanted]


def _grouped(runs: Iterable[Run], keys: Iterable[str | None]) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run, key in zip(runs, keys, strict=True):
        if key:
            groups.setdefault(key, []).append(run)
    return groups


def _joined(comparisons: Sequence[Comparison]) -> Comparison:
    if len(comparisons) == 1:
        return comparisons[0]
    return Comparison(
        verdict=worst([each.verdict for each in comparisons]),
        confidence=min(each.confidence for each in comparisons),
        workloads=tuple(workload for each in comparisons for workload in each.workloads),
        failures=tuple(line for each in comparisons for line in each.failures),
        notes=(f"These are {len(comparisons):,} A/B tests. Each is judged in pairs, by its own threshold.",),
        advice=next((each.advice for each in comparisons if each.advice), ""),
    )


def _repeats(new: Run, old: Run) -> bool:
    """A run that failed early has not said all of its options."""
    options = [without_side(run).workload.options for run in (new, old) if run.status == "completed"]
    return asks_the_same(new.workload, old.workload) and (None in options or len({*options}) < 2)


def _judged(test: Sequence[Run], criteria: Criteria) -> tuple[Comparison, list[Run], list[Run]]:
    """A test whose first run failed has only that side."""
    baseline, candidate = split_sides(test)
    if baseline and candidate:
        return compare_runs(baseline, candidate, criteria), baseline, candidate
    assert test[0].ab
    return compare_pairs([Pairs(test[0].ab, baseline, candidate)], criteria), baseline, candidate


def _is_a_test(runs: Sequence[Run]) -> bool:
    return is_one_test(runs) or any(run.status != "completed" for run in runs)


def _judge_tests(contents: Contents, runs: Sequence[Run], criteria: Criteria) -> None:
    """A results folder fills up with tests of one workload. Only the newest is about today's code."""
    grouped = _grouped(runs, (run.ab.test if run.ab else None for run in runs))
    tests = {name: test for name, test in grouped.items() if _is_a_test(test)}
    contents.runs += (run for run in runs if not (run.ab and run.ab.test in tests))
    comparisons, outdated, newer = [], [], list[Run]()
    for test in sorted(tests.values(), key=lambda test: test[-1].started, reverse=True):
        kept, subjects = [], []
        for own in _grouped(test, (str(run.ab and run.ab.workload) for run in test)).values():
            subject = max(own, key=lambda run: bool(run.ab and run.ab.side == SIDES[1]))
            if any(_repeats(each, subject) for each in newer):
                outdated.append(_judged(own, Criteria(None))[0])
            else:
                kept += own
                subjects.append(subject)
        newer += subjects
        if kept:
            comparison, baseline, candidate = _judged(oldest_first(kept), criteria)
            comparisons.append(comparison)
            contents.baseline += baseline
            contents.candidate += candidate
    contents.runs = oldest_first([*contents.runs, *contents.candidate])
    contents.count -= sum(run.status == "completed" for run in contents.baseline)
    contents.comparison = _joined(comparisons) if comparisons else None
    if outdated:
        failed = sum(each.verdict == "regression" for each in outdated)
        older = f"{plural(len(outdated), 'older A/B test')}{f' ({failed:,} failed)' * bool(failed)}"
        contents.notes.append(f"Left out: {older} of a workload that was tested again.")


def load_contents(
    sources: Sources, baseline: Sources | None, criteria: Criteria, target_return: float | None
) -> Contents:
    reader = _Reader(sources)
    if not (runs := reader.runs):
        raise UsageError("There is no bundle to report on.")
    smallest_shift = criteria.threshold if criteria.has_threshold else DEFAULT_THRESHOLD
    contents = Contents(len(runs), (runs[0].started, runs[-1].started), target_return, smallest_shift)
    whole = [(run, reader.instrumented[run.identity]) for run in runs if run.identity in reader.instrumented]
    contents.profiled = [(run, bundle) for run, bundle in whole if profile_of(bundle)]
    contents.traced = [(run, bundle) for run, bundle in whole if allocations_of(bundle)]
    # One trial's folder is an A/B test like any other.
    searches = _grouped(runs, (run.labels.get(BISECT_LABEL) for run in runs)).items()
    contents.bisections = {name: own for name, own in searches if len({run.ab and run.ab.test for run in own}) > 1}
    if baseline is None:
        outside = [run for run in runs if run.labels.get(BISECT_LABEL) not in contents.bisections]
        contents.runs = [run for run in outside if run.identity in reader.instrumented and run.status != "completed"]
        _judge_tests(contents, [run for run in outside if run.identity not in reader.instrumented], criteria)
    else:
        contents.baseline, contents.runs, contents.candidate = load_runs(baseline, with_series=True), runs, runs
        contents.comparison = compare_runs(contents.baseline, runs, criteria)
    contents.courses = reader.courses_among([*contents.runs, *contents.baseline])
    return contents
