"""The means of each workload: its throughput beside the others', its startup, and all its figures."""

from __future__ import annotations

from collections.abc import Iterator

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.learning.wording import goal_words
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.drawing.axes import unit_axis
from isaaclab_bench.analysis.report.drawing.bars import BAR_OPACITY, MOST_BARS, Bar, bar_chart, extent
from isaaclab_bench.analysis.report.drawing.canvas import Key
from isaaclab_bench.analysis.report.entries import Entries, Entry, cautions_of
from isaaclab_bench.analysis.report.parts import (
    Cell,
    Chart,
    Evidence,
    Facts,
    Section,
    interval_of,
    left_out,
    mean_cell,
    span,
)
from isaaclab_bench.analysis.searches import SCALE_LABEL
from isaaclab_bench.schema.metrics import METRICS, Metric, metric_named
from isaaclab_bench.schema.workload import Workload

FPS = METRICS["total_fps"]

_MOST_CHARTS_OF_A_SCALE = 3
_KEYS = (Key("Mean", "main", "box", opacity=BAR_OPACITY), Key("A run", "main", "dot"), Key("95% interval", "ink"))


def rate_name(workload: Workload) -> str:
    """Rates of different names never share a scale."""
    if workload.measurement_mode != "normal":
        return f"{workload.measurement_mode.capitalize()} rate"
    return "Unsynchronized rate" if workload.timing == "without a drain" else "Throughput"


def _bar(name: str, entry: Entry, metric: Metric) -> Bar:
    if (mean := entry.mean(metric.name)) is None:
        return Bar(name, "n/a", None)
    interval = interval_of(mean, metric)
    details = span(interval, metric.unit), plural(mean.count, "run")
    return Bar(name, quantity(mean.mean, metric.unit), mean.mean, interval, details, entry.values(metric.name))


def _section(entries: Entries) -> Section:
    method = "Frames over elapsed time. If a workload's history has a shift, its mean covers the runs since then."
    section = Section("throughput", "Throughput", method)
    alike: dict[str, list[Entry]] = {}
    for entry in entries:
        is_shown_elsewhere = entry.workload.measurement_mode == "lockstep" or any(
            SCALE_LABEL in run.labels for run in entry.runs
        )
        if entry.values(FPS.name) and not is_shown_elsewhere:
            alike.setdefault(rate_name(entry.workload), []).append(entry)
    for name, members in ((name, members) for name, members in alike.items() if len(members) > 1):
        every = sorted((_bar(entry.title, entry, FPS) for entry in members), key=lambda bar: -(bar.value or 0))
        bars = section.bounded(every, MOST_BARS * _MOST_CHARTS_OF_A_SCALE, "bars, the lowest")
        axis = unit_axis(name, FPS.unit, extent(bars))
        for start in range(0, len(bars), MOST_BARS):
            canvas = bar_chart(axis, bars[start : start + MOST_BARS])
            canvas.legend(_KEYS)
            section.parts.append(Chart(f"{name} of each workload", canvas, cautions=cautions_of(members[0].workload)))
    return section


def _startup_chart(entry: Entry) -> Iterator[Chart]:
    names = dict.fromkeys(name for run in entry.runs for name in run.further)
    phases = [metric for metric in map(metric_named, names) if metric]
    if not any(entry.values(each.name) for each in phases):
        return
    bars = [_bar(phase.label, entry, phase) for phase in phases[:MOST_BARS]]
    workload = entry.workload
    canvas = bar_chart(
        unit_axis("Time under the profiler" if workload.timing == "under the profiler" else "Time", "s", extent(bars)),
        bars,
    )
    canvas.legend(_KEYS if len(entry.runs) > 1 else ())
    cautions = cautions_of(workload) if workload.kind == "startup" else ()
    if workload.kind == "training" and not entry.runs[0].is_ours:
        cautions = ("In Isaac Lab's training files, first_step is a whole iteration.",)
    yield Chart(
        "Startup, by phase", canvas, " ".join(left_out(len(phases), MOST_BARS, "phases")), cautions, topics=("startup",)
    )


def _figure(entry: Entry, metric: Metric) -> tuple[str, Cell]:
    mean, notes = mean_cell(entry.mean(metric.name), metric, len(entry.runs)), [metric.note]
    notes *= mean.order is not None
    targets = {run.targets[metric.name] for run in entry.runs if metric.name in run.targets}
    if len(targets) > 1:
        mean, notes = Cell("n/a"), ["the runs have different targets"]
    elif targets:
        ((threshold, window),) = targets
        notes = [f"the target is {goal_words((threshold, window) if metric.alias == 'time_to_success' else threshold)}"]
        mean = mean if entry.values(metric.name) else Cell("not reached")
    elif metric.name == "success_rate" and entry.workload.kind == "training":
        notes = ["a mean of the last iterations"]
    elif metric.name == "startup_time_s" and any(None in run.further.values() for run in entry.runs):
        notes = ["some phases only"] * (mean.text != "n/a")
    return metric.label, Cell(mean.text, [*mean.details, *(note for note in notes if note)])


def _figures(entry: Entry) -> Iterator[Facts]:
    names = dict.fromkeys(name for run in entry.runs for name in run.metrics if name in METRICS)
    if entry.values("final_success_rate"):  # The curve ends there. A mean of its tail would contradict the chart.
        names.pop("success_rate", None)
    measured = [METRICS[name] for name in names if entry.values(name)]
    topics = {
        "throughput": FPS in measured,
        "resources": any(str(each.source).startswith("/resources/") for each in measured),
        "learning": any(each.name in ("reward", "episode_length", "success_rate") for each in measured),
    }
    if cells := [_figure(entry, METRICS[name]) for name in names]:
        since = ", since the last shift" * (len(entry.runs) < len(entry.completed))
        title = f"Figures of {plural(len(entry.runs), 'run')}{since}"
        yield Facts(title, cells, cautions_of(entry.workload), topics=tuple(filter(topics.get, topics)))


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    evidence.sections.append(_section(entries))
    for entry in entries:
        evidence.panels[entry.number] += (_startup_chart(entry), _figures(entry))
