"""Throughput against the number of envs, and the count to use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
    Part,
    Section,
    Text,
    interval_of,
    one_sentence,
    span,
)
from isaaclab_bench.analysis.report.topics.throughput import FPS, rate_name
from isaaclab_bench.analysis.runs import Run, oldest_first, titles
from isaaclab_bench.analysis.scaling import result as wording
from isaaclab_bench.analysis.scaling.result import Scaling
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


@dataclass(frozen=True)
class _Family:
    workload: Workload
    """It has no number of envs."""
    search: str | None
    runs: Sequence[Run]

    @cached_property
    def rates(self) -> dict[int, list[float]]:
        """A search leaves the first iteration of a training out."""
        rates: dict[int, list[float]] = {}
        for run in (run for run in self.runs if run.status == "completed"):
            rate = in_range((run.value("steady_fps") if self.search else None) or run.value(FPS.name))
            if rate and run.workload.num_envs:
                rates.setdefault(run.workload.num_envs, []).append(rate)
        return dict(sorted(rates.items()))


def _as_searched(found: Scaling) -> _Answer:
    failed = [each for each in found.points if each.failure]
    notes = [
        *wording.costs(found),
        *(f"{plural(each.num_envs, 'env')}: {each.status.replace('_', ' ')}: {each.failure}" for each in failed),
        *(note.replace(" us.", " µs.") for note in found.notes),
    ]
    count = found.recommended_num_envs if found.verdict == "flat" else None
    return _Answer(list(wording.sentences(found)), count, notes)


def _answer(family: _Family) -> _Answer:
    if family.search and (kept := result_beside(family.runs[-1], family.search)) and kept.scaling:
        return _as_searched(kept.scaling)
    limit = "Only the counts that ran are judged. `scale` searches between and beyond them, and finds what fits."
    notes, rates = [limit, *remarks_on(family.runs)], family.rates
    if len({*{run.workload.num_envs: run.commit for run in oldest_first(family.runs)}.values()}) > 1:
        return _Answer(["The counts last ran on different commits, so their curve may mislead."], None, notes)
    if family.workload.measurement_mode != "normal" or (judged := judge_throughput(rates)) is None:
        return _Answer((), None, notes)
    enough = f"the fewest of those measured that give {ENOUGH_OF_THE_BEST:.0%} of the best throughput"
    sentences = {
        "flat": f"Use {plural(judged.num_envs, 'env')}: {enough}.",
        "still_rising": f"Still rising at {plural(max(rates), 'env')}, the largest count that was measured.",
        "inconclusive": "Cannot tell which count to use, since the runs are too few or too noisy.",
    }
    return _Answer([sentences[judged.verdict]], judged.num_envs if judged.verdict == "flat" else None, notes)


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


def _families(entries: Entries) -> list[_Family]:
    """Return them newest first. A search is one family, though it gives each count a length of its own."""
    grouped: dict[Workload | str, list[Run]] = {}
    for entry in entries:
        for run in entry.all_runs if entry.history is None else entry.runs:
            grouped.setdefault(run.labels.get(SCALE_LABEL) or replace(entry.workload, num_envs=None), []).append(run)
    families = []
    for key, runs in grouped.items():
        first = next((run for run in runs if run.status == "completed"), runs[0])
        families.append(_Family(replace(first.workload, num_envs=None), key if isinstance(key, str) else None, runs))
    curves = (each for each in families if each.search or len(each.rates) > 1)
    return sorted(curves, key=lambda each: max(run.started for run in each.runs), reverse=True)


def _parts(family: _Family, answer: _Answer, title: str, anchor: str, numbers: Sequence[int]) -> Iterator[Part]:
    rest = list(answer.sentences)
    if len(family.rates) > 1:
        plot, caption = _plot(family.workload, family.rates, answer.count), rest.pop(0) if rest else ""
        if family.search and family.workload.kind == "training":
            caption += " Each run's first iteration is left out."
        yield Chart(title, plot, caption, cautions_of(family.workload), "Scaling", entries=numbers, anchor=anchor)
        anchor = ""
    yield Text(f"{title}: caveats", " ".join(rest), answer.notes, entries=numbers, anchor=anchor, is_narrow=True)


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    section, findings = Section("scaling", "Scaling", _METHOD), dict[str, Finding]()
    families = section.bounded(_families(entries), MOST_CHARTS, "charts, the oldest")
    names = titles(each.workload for each in families)
    for number, family in enumerate(families, 1):
        answer, title, anchor = _answer(family), names[family.workload], f"scaling-{number}"
        section.parts.extend(_parts(family, answer, title, anchor, entries.numbers(family.runs)))
        if answer.sentences and (family.search or answer.count):
            sentence = f"For {title}, {one_sentence(answer.sentences[:1])}."
            findings.setdefault(title, Finding(Kind.ENV_COUNT, sentence, anchor))
    evidence.findings += findings.values()
    evidence.sections.append(section)
