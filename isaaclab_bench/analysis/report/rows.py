"""The table of workloads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from isaaclab_bench._text import plural, printable
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.intervals import in_range, mean_of, values_of
from isaaclab_bench.analysis.report.drawing.canvas import Canvas
from isaaclab_bench.analysis.report.drawing.plot import trend_line
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import Cell, Finding, Kind, mean_cell
from isaaclab_bench.analysis.report.topics import history as shifts
from isaaclab_bench.analysis.report.topics.comparison import colour_of, possible
from isaaclab_bench.analysis.report.topics.throughput import rate_name
from isaaclab_bench.machine.repository import SHORT_HASH

COLUMNS = ("Workload", "Verdict", "Change", "Now", "Trend", "Since", "Runs")

_MOST_IN_A_TREND = 120


@dataclass(frozen=True)
class Row:
    entry: Entry
    cells: dict[str, Cell]
    tags: Sequence[tuple[str, str]]
    """These are the verdict and the kinds of its other findings, with their colours."""
    trend: Canvas | None


def headline_cell(entry: Entry) -> Cell:
    cell = mean_cell(mean_of(entry.newest, entry.metric.name), entry.metric, len(entry.newest))
    if entry.newest is not entry.runs:
        cell = replace(cell, details=[f"the newest {plural(len(entry.newest), 'run')}"])
    name = "under the profiler" if entry.workload.timing == "under the profiler" else rate_name(entry.workload).lower()
    return replace(cell, details=[*cell.details, name]) if name != "throughput" and cell.order is not None else cell


def _trend(entry: Entry) -> Canvas | None:
    name, history = entry.metric.name, entry.history
    if entry.baseline:
        colour = colour_of(entry.comparisons[0].verdict)
        stretches = [
            (values_of(entry.baseline, name), "muted"),
            (values_of(entry.completed, name), "main" if colour == "muted" else colour),
        ]
    elif history and history.shifts:
        edges = [0, *(shift.index for shift in history.shifts), None]
        colours = ["muted", *(shifts.SHIFT_KEYS[shift.verdict].colour for shift in history.shifts)]
        stretches = [
            (values_of(entry.timeline[start:end], name), colour)
            for start, end, colour in zip(edges, edges[1:], colours, strict=False)
        ]
    else:
        stretches = [(values_of(entry.timeline or entry.completed, name), "muted")]
    stride = sum(len(values) for values, _ in stretches) // _MOST_IN_A_TREND + 1
    drawn = [(values[::-stride][::-1], colour) for values, colour in stretches if values]
    return trend_line(drawn) if drawn else None


def _against_the_baseline(entry: Entry) -> tuple[tuple[str, str], dict[str, Cell]]:
    compared, cells = entry.comparisons[0], {}
    if (metric := wording.deciding_metric(compared)) and in_range(metric.ratio) is not None:
        details = [metric.label] if metric is not compared.metrics[0] else []
        details += [wording.format_interval(possible(metric))] if metric.low is not None else []
        change = wording.format_change(metric.ratio, metric.threshold)
        cells["Change"] = Cell(change, details, colour_of(metric.verdict), -wording.loss(metric))
    if entry.baseline and (commit := entry.baseline[-1].commit):
        cells["Since"] = Cell(commit[:SHORT_HASH], ["the baseline"], order=printable(commit))
    return (wording.format_verdict(compared.verdict), colour_of(compared.verdict)), cells


def _over_time(entry: Entry, entries: Entries) -> tuple[tuple[str, str] | None, dict[str, Cell]]:
    """The change runs until today: from before the oldest loss that lasts, or else the last loss, or the last gain."""
    history = entry.history
    if history is None or not (moves := [*history.shifts, *filter(None, [history.tentative])]):
        cells = {"Change": _change(entry, history.creep, entries)} if history and history.creep else {}
        return ("steady", "muted") if entry.has_long_history else None, cells
    losses = [each for each in moves if each.verdict == "regression"]
    since = [*shifts.lasting_losses(history, entries), *losses[-1:], moves[-1]][0]
    now = (
        mean.mean
        if entry.newest is not entry.runs and (mean := mean_of(entry.newest, history.metric))
        else moves[-1].after
    )
    day, details = shifts.day_of(entry, since), filter(None, [shifts.commits_of(since), *shifts.packages_of(since)[:1]])
    return None, {"Change": _change(entry, now / since.before, entries), "Since": Cell(day, list(details), order=day)}


def _change(entry: Entry, ratio: float, entries: Entries) -> Cell:
    gain = (ratio - 1) * (1 if entry.metric.better == "higher" else -1)
    colour = "muted" if abs(gain) < entries.smallest_shift else "good" if gain > 0 else "bad"
    return Cell(wording.format_change(ratio), colour=colour, order=gain)


def _row(entry: Entry, entries: Entries, findings: Sequence[Finding], position: int) -> Row:
    verdict, cells = _against_the_baseline(entry) if entry.comparisons else _over_time(entry, entries)
    kinds = dict.fromkeys(each.kind for each in findings if each.kind not in (Kind.CAUSE, Kind.PROFILE, Kind.NOTE))
    verdicts = [verdict] if verdict and (entry.comparisons or not kinds) else []
    tags = list(dict.fromkeys([*verdicts, *((kind.label.lower(), kind.colour) for kind in kinds)]))
    failed = len(entry.all_runs) - len(entry.completed)
    cells |= {
        "Workload": Cell(entry.title, order=printable(entry.title)),
        "Now": headline_cell(entry),
        "Runs": Cell(f"{len(entry.all_runs):,}", [f"{failed:,} failed"] * bool(failed), order=len(entry.all_runs)),
    }
    if not entry.all_runs:
        cells["Runs"] = Cell("n/a", ["the baseline failed" if entry.is_candidate else "only profiled or bisected"])
    return Row(entry, cells | ({"Verdict": Cell("", order=position)} if tags else {}), tags, _trend(entry))


def rows_of(entries: Entries, findings: Sequence[Finding]) -> Iterator[Row]:
    """The workloads with findings come first, in their order."""
    own: dict[int | None, list[Finding]] = {}
    for finding in findings:
        own.setdefault(finding.entry, []).append(finding)
    places = {number: place for place, number in enumerate(own)}
    for position, entry in enumerate(sorted(entries, key=lambda each: places.get(each.number, len(places)))):
        yield _row(entry, entries, own.get(entry.number, ()), position)
