"""Throughput against the number of envs, and the count to use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.conditions import remarks_on
from isaaclab_bench.analysis.intervals import in_range, mean_interval
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.drawing.axes import count_axis, log_axis
from isaaclab_bench.analysis.report.drawing.canvas import Key
from isaaclab_bench.analysis.report.drawing.plot import Plot
from isaaclab_bench.analysis.report.entries import Entries, cautions_of
from isaaclab_bench.analysis.report.parts import (
    MOST_CHARTS,
    Chart,
    Evidence,
    Finding,
    Kind,
    Section,
    Text,
    interval_of,
    one_sentence,
    span,
)
from isaaclab_bench.analysis.report.topics.throughput import FPS, rate_name
from isaaclab_bench.analysis.runs import Run, titles
from isaaclab_bench.analysis.scaling import result as wording
from isaaclab_bench.analysis.scaling.throughput import ENOUGH_OF_THE_BEST, judge_throughput
from isaaclab_bench.analysis.searches import SCALE_LABEL, result_beside
from isaaclab_bench.schema.workload import Workload

_METHOD = (
    "Workloads that differ only in their number of envs. Both axes are logarithmic. The count to use is the smallest "
    f"that gives {ENOUGH_OF_THE_BEST:.0%} of the best throughput, on this hardware. It says nothing of how well a "
    "policy learns with it."
)


@dataclass(frozen=True)
class _Answer:
    sentences: Sequence[str]
    count: int | None = None
    """This is the count to use, if that is settled."""
    notes: Sequence[str] = ()


def _rates(runs: Sequence[Run], *, is_search: bool) -> dict[int, list[float]]:
    """A search leaves the first iteration of a training out."""
    rates: dict[int, list[float]] = {}
    for run in (run for run in runs if run.status == "completed"):
        if (count := run.workload.num_envs) and (
            rate := in_range((is_search and run.value("steady_fps")) or run.value(FPS.name))
        ):
            rates.setdefault(count, []).append(rate)
    return dict(sorted(rates.items()))


def _answer(runs: Sequence[Run], rates: dict[int, list[float]], search: str | None) -> _Answer:
    if search and (kept := result_beside(runs[-1], search)) and (found := kept.scaling):
        failed = (
            f"{plural(each.num_envs, 'env')}: {each.status.replace('_', ' ')}: {each.failure}"
            for each in found.points
            if each.failure
        )
        notes = [*wording.costs(found), *failed, *(note.replace(" us.", " µs.") for note in found.notes)]
        return _Answer(
            list(wording.sentences(found)), found.recommended_num_envs if found.verdict == "flat" else None, notes
        )
    notes = [
        "Only the counts that ran are judged. `scale` searches between and beyond them, and finds what fits in memory.",
        *remarks_on(runs),
    ]
    if runs[0].workload.measurement_mode != "normal" or (judged := judge_throughput(rates)) is None:
        return _Answer((), notes=notes)
    if judged.verdict == "flat":
        enough = f"the fewest of those measured that give {ENOUGH_OF_THE_BEST:.0%} of the best throughput"
        return _Answer([f"Use {plural(judged.num_envs, 'env')}: {enough}."], judged.num_envs, notes)
    if judged.verdict == "still_rising":
        return _Answer(
            [f"Still rising at {plural(max(rates), 'env')}, the largest count that was measured."], None, notes
        )
    return _Answer(["Cannot tell which count to use, since the runs are too few or too noisy."], None, notes)


def _plot(workload: Workload, rates: dict[int, list[float]], to_use: int | None) -> Plot:
    counts, means = list(rates), list(map(mean_interval, rates.values()))
    values, intervals = [mean.mean for mean in means], [interval_of(mean, FPS) for mean in means]
    ends = [
        end for value, each in zip(values, intervals, strict=True) for end in each or () if value / 4 < end < value * 4
    ]
    plot = Plot(count_axis("Envs", counts), log_axis(f"{rate_name(workload)} ({FPS.unit})", values + ends))
    keys = [
        Key("Mean", "main"),
        *[Key("95% interval", "ink")] * any(intervals),
        Key("In proportion to the count", "muted", dashes="4 5"),
    ]
    per_env = values[0] / counts[0]
    reach = min(counts[-1], plot.y.high / per_env)
    plot.line([plot.at(counts[0], values[0]), plot.at(reach, reach * per_env)], "muted", dashes="4 5")
    if to_use:
        plot.marker(to_use, f"use {to_use:,}", "good", "1 4")
    plot.curve(points := plot.along(counts, values), "main", 2)
    plot.dots(points, "main", 7)
    for count, interval in zip(counts, intervals, strict=True):
        if interval:
            plot.interval(count, *interval)
    plot.readable(
        points,
        (
            (
                quantity(mean.mean, FPS.unit),
                f"{plural(count, 'env')}, {plural(mean.count, 'run')}",
                span(interval, FPS.unit),
            )
            for count, mean, interval in zip(counts, means, intervals, strict=True)
        ),
    )
    plot.legend(keys)
    return plot


def _families(entries: Entries) -> Iterator[tuple[Workload, str | None, list[Run]]]:
    """A search gives each count a length of its own, and may end with runs that say little of their workload."""
    families: dict[Workload | str, list[Run]] = {}
    for entry in entries:
        for run in entry.all_runs if entry.history is None else entry.runs:
            families.setdefault(run.labels.get(SCALE_LABEL) or replace(entry.workload, num_envs=None), []).append(run)
    for key, runs in families.items():
        first = next((run for run in runs if run.status == "completed"), runs[0])
        yield replace(first.workload, num_envs=None), key if isinstance(key, str) else None, runs


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    section = Section("scaling", "Scaling", _METHOD)
    found = [(*each, _rates(each[2], is_search=bool(each[1]))) for each in _families(entries)]
    found = [each for each in found if each[1] or len(each[3]) > 1]
    found.sort(key=lambda each: max(run.started for run in each[2]), reverse=True)
    names, told = titles(workload for workload, *_ in found), set()
    for number, (workload, search, runs, rates) in enumerate(
        section.bounded(found, MOST_CHARTS, "charts, the oldest"), 1
    ):
        answer, title, anchor, numbers = (
            _answer(runs, rates, search),
            names[workload],
            f"scaling-{number}",
            entries.numbers(runs),
        )
        lead, rest = "".join(answer.sentences[:1]), " ".join(answer.sentences[len(rates) > 1 :])
        if len(rates) > 1:
            plot = _plot(workload, rates, answer.count)
            chart = Chart(title, plot, lead, cautions_of(workload), "Scaling", entries=numbers, anchor=anchor)
            section.parts.append(chart)
        own = anchor * (len(rates) < 2)
        section.parts.append(Text(f"{title}: caveats", rest, answer.notes, entries=numbers, anchor=own, is_narrow=True))
        if answer.sentences and (search or answer.count) and title not in told:
            told.add(title)
            evidence.findings.append(Finding(Kind.ENV_COUNT, f"For {title}, {one_sentence([lead])}.", anchor))
    evidence.sections.append(section)
