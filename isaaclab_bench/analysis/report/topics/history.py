"""A workload's runs in their order: over commits and nights, or beside those of its baseline."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from isaaclab_bench._text import plural, quantity, shortened
from isaaclab_bench.analysis.ab_tests import SIDES
from isaaclab_bench.analysis.comparison.wording import format_size
from isaaclab_bench.analysis.history import rendering
from isaaclab_bench.analysis.history.levels import FEWEST_SAMPLES
from isaaclab_bench.analysis.history.shifts import DEFAULT_THRESHOLD, Shift, WorkloadHistory, recent_regressions
from isaaclab_bench.analysis.intervals import in_range, values_of
from isaaclab_bench.analysis.report.contents import Contents, asks_the_same
from isaaclab_bench.analysis.report.drawing.axes import linear_axis, ordinal_axis, unit_axis
from isaaclab_bench.analysis.report.drawing.canvas import Key
from isaaclab_bench.analysis.report.drawing.plot import Plot
from isaaclab_bench.analysis.report.entries import Entries, Entry, cautions_of
from isaaclab_bench.analysis.report.parts import Chart, Evidence, Finding, Kind, Part, Text, as_notes
from isaaclab_bench.analysis.runs import DAY, MINUTE, Run, format_time
from isaaclab_bench.machine.repository import SHORT_HASH

_MOST_RUNS = 1000
SHIFT_KEYS = {"regression": Key("Slower", "bad", dashes="6 4"), "improvement": Key("Faster", "good", dashes="1 4")}

_MOST_SHIFTS = 8
_LEAST_ABSENCE = timedelta(days=3)
_MOST_OF_A_SIDE = 100


def about_run(run: Run, entries: Entries) -> tuple[str, str]:
    """Return when it ran, and on which commit."""
    when = format_time(run.started, MINUTE)
    if not run.commit:
        return when, "no commit on record"
    subject = entries.commits.subjects.get(run.commit, "")
    return when, f"commit {run.commit[:SHORT_HASH]}{', edited' * run.is_edited} {subject}".rstrip()


def _dates(entry: Entry) -> tuple[str, list[datetime]]:
    """Return a date for each sample. Old commits that were measured later go by their own."""
    assert entry.history
    firsts = {
        point.sample: run for point, run in reversed(list(zip(entry.history.points, entry.timeline, strict=True)))
    }
    runs = [firsts[number] for number in sorted(firsts)]
    if all(old.started <= new.started for old, new in itertools.pairwise(runs)):
        return "run", [run.started for run in runs]
    return "commit", [run.committed or run.started for run in runs]


def day_of(entry: Entry, shift: Shift) -> str:
    return format_time(_dates(entry)[1][shift.first_after.sample], DAY)


def commits_of(shift: Shift) -> str:
    old, new = shift.last_before.commit, shift.first_after.commit
    return f"{old[:SHORT_HASH]}..{new[:SHORT_HASH]}" if old and new and old != new else ""


def packages_of(shift: Shift) -> list[str]:
    return [str(each) for each in shift.versions if not each.name.endswith("_commit")]


def lasting_losses(history: WorkloadHistory, entries: Entries) -> list[Shift]:
    return recent_regressions(history, history.samples, entries.smallest_shift)


def _size(shift: Shift) -> str:
    return f"{format_size(shift.ratio)} {SHIFT_KEYS[shift.verdict].name.lower()}"


def _next_step(shift: Shift) -> tuple[str, str]:
    if shift.commands:
        sought = "commit" if " --good " in shift.commands[0] else "release of the package"
        return f"Find the {sought} with this command.", shift.commands[0]
    return "No commit or package is on record as changed there. Look at the machine, and at the notes on the shift.", ""


def _finding(entry: Entry, kind: Kind, told: str, ratio: float = 1, advice: str = "", command: str = "") -> Finding:
    sentence, anchor = f"{entry.title} {told}.", f"{entry.anchor}-history"
    return Finding(kind, sentence, anchor, entry.number, abs(ratio - 1), advice, command)


def _shift_findings(entry: Entry, history: WorkloadHistory, entries: Entries) -> Iterator[Finding]:
    lasting = lasting_losses(history, entries)
    for before, shift in zip((None, *history.shifts), history.shifts, strict=False):
        told = f"got {_size(shift)} on {day_of(entry, shift)}"
        if commits := commits_of(shift):
            told += f", in commits {commits}"
        if packages := packages_of(shift):
            told += f", with {packages[0] if len(packages) == 1 else plural(len(packages), 'changed package')}"
        mended = before.before if before and before.verdict == "regression" else None
        if shift in lasting:
            yield _finding(entry, Kind.REGRESSION, told, shift.ratio, *_next_step(shift))
        elif shift.verdict == "regression":
            yield _finding(entry, Kind.RECOVERED, f"{told}, and has recovered since", shift.ratio)
        elif mended is None or abs(shift.after / mended - 1) >= entries.smallest_shift:
            yield _finding(entry, Kind.IMPROVEMENT, told, shift.ratio)


def _other_findings(entry: Entry, history: WorkloadHistory, entries: Entries) -> Iterator[Finding]:
    if creep := history.creep:
        is_loss = (creep < 1) == (entry.metric.better == "higher")
        size = f"{format_size(creep)} {'slower' if is_loss else 'faster'}"
        told = f"has crept {size}, in steps that are each under {100 * entries.smallest_shift:g}%"
        advice = "List the steps with `history --threshold`, set lower."
        is_outweighed = (math.prod((creep, *(each.ratio for each in history.shifts))) < 1) != (creep < 1)
        kind = Kind.NOTE if is_outweighed else Kind.REGRESSION if is_loss else Kind.IMPROVEMENT
        yield _finding(entry, kind, told, creep, advice * is_loss)
    if newest := history.tentative:
        told = f"has been {_size(newest)} since {day_of(entry, newest)}, which is too short to be sure"
        advice = "Wait for more nights, or test the newest commit against an earlier one with `ab`."
        kind = Kind.INCONCLUSIVE if newest.verdict == "regression" else Kind.NOTE
        yield _finding(entry, kind, told, newest.ratio, advice)


def _stopped(entry: Entry, others: Sequence[Entry]) -> Iterator[Finding]:
    """A workload that no longer runs, as after a change of hardware, would look steady for good."""
    starts = [run.started for run in entry.all_runs]
    patience = max(_LEAST_ABSENCE, 2 * max(new - old for old, new in itertools.pairwise(starts)))
    later = [each for each in others if each.all_runs[-1].started - starts[-1] > patience]
    alike = (each for each in later if each.completed and asks_the_same(entry.workload, each.workload))
    told = f"has not run since {format_time(starts[-1], DAY)}"
    if heir := next((each for each in alike if each.all_runs[0].started > starts[-1]), None):
        how = shortened("; ".join(map(str, entry.workload.differences(heir.workload))), 160)
        told += f", and its later runs are not compared with it ({how or 'their settings are unknown'})"
    if later:
        yield _finding(entry, Kind.CAUTION, told, advice="If that is meant, leave its old runs out of the report.")


def _draw_shifts(plot: Plot, history: WorkloadHistory, first: int) -> list[Key]:
    shifts, last = history.shifts, history.samples - 1
    edges = [0, *(shift.first_after.sample for shift in shifts), last + 1]
    levels = [*(shift.before for shift in shifts[:1]), *(shift.after for shift in shifts)]
    for (start, end), level in zip(itertools.pairwise(edges), levels, strict=False):
        if end > first:
            plot.line(plot.along((start - first - 0.5, end - first - 0.5), (level, level)), "ink", 1.2)
    drawn = sorted((each for each in shifts if each.first_after.sample > first), key=lambda each: -abs(each.ratio - 1))
    for shift in drawn:
        key = SHIFT_KEYS[shift.verdict]
        plot.marker(shift.first_after.sample - first - 0.5, _size(shift), key.colour, key.dashes)
    return [Key("Level", "ink")] * bool(shifts) + [
        key for name, key in SHIFT_KEYS.items() if name in {each.verdict for each in drawn}
    ]


def _chart(entry: Entry, history: WorkloadHistory, entries: Entries) -> Iterator[Chart]:
    shown = [pair for pair in zip(history.points, entry.timeline, strict=True) if in_range(pair[0].value)][-_MOST_RUNS:]
    of, dates = _dates(entry)
    is_one_day = len({format_time(date, DAY) for date in dates}) == 1
    if not shown or (is_one_day and len(shown) < FEWEST_SAMPLES):
        return
    first, values = shown[0][0].sample, [point.value for point, _ in shown]
    names = [format_time(date, "%H:%M" if is_one_day else DAY) for date in dates[first:]]
    label = f"Time of the {of}, {format_time(dates[0], DAY)} (UTC)" if is_one_day else f"Date of the {of} (UTC)"
    near = [values[-1] * (1 + side * DEFAULT_THRESHOLD) for side in (-1, 1)]  # Else noise would fill the chart.
    plot = Plot(ordinal_axis(label, names), unit_axis(history.label, history.unit, [*values, *near]))
    keys = _draw_shifts(plot, history, first)
    plot.dots(
        points := plot.along((point.sample - first for point, _ in shown), values),
        "main",
        5.5 if len(values) < 200 else 3,
        0.8,
    )
    plot.readable(points, ((quantity(point.value, history.unit), *about_run(run, entries)) for point, run in shown))
    plot.legend([Key("A run", "main", "dot"), *keys])
    drawn = f"The last {len(shown):,} are drawn." * (len(shown) < len(history.points))
    lines = f"{rendering.headline(history)}.", drawn, rendering.noise_sentence(history), *history.notes
    caption = " ".join(filter(None, lines))
    yield Chart(
        "History", plot, caption, cautions_of(entry.workload), anchor=f"{entry.anchor}-history", topics=("history",)
    )


def _shift_texts(entry: Entry, history: WorkloadHistory, shifts: Sequence[Shift]) -> Iterator[Text]:
    for shift in shifts:
        before, after = (quantity(level, history.unit) for level in (shift.before, shift.after))
        lead = f"{history.label} went from {before} to {after}."
        notes = as_notes(rendering.details(shift, str))
        title = f"{day_of(entry, shift)}: {_size(shift)}{', not sure yet' * (shift is history.tentative)}"
        yield Text(title, lead, notes, listing=shift.commands, is_narrow=True)


def _panel(entry: Entry, history: WorkloadHistory, entries: Entries) -> Iterator[Part]:
    yield from _chart(entry, history, entries)
    yield from _shift_texts(
        entry, history, list(filter(None, (*history.shifts, history.tentative)))[::-1][:_MOST_SHIFTS]
    )


def _runs_chart(entry: Entry, entries: Entries) -> Iterator[Chart]:
    metric, colours = entry.metric, ("muted", "main")
    sides = [
        [run for run in side if values_of([run], metric.name)][-_MOST_OF_A_SIDE:]
        for side in (entry.baseline, entry.completed)
    ]
    if not all(sides):
        return
    values, along = [values_of(side, metric.name) for side in sides], "Pair" if sides[1][0].ab else "Run of its side"
    x = linear_axis(along, [0, max(map(len, sides)) + 0.9], whole=True, tight=True)
    plot = Plot(x, unit_axis(metric.label, metric.unit, [0, *values[0], *values[1]]))
    for name, runs, own, colour in zip(SIDES, sides, values, colours, strict=True):
        plot.dots(points := plot.along(range(1, len(own) + 1), own), colour, 7, 0.85)
        texts = (
            (f"{quantity(value, metric.unit)}, {name}", *about_run(run, entries))
            for run, value in zip(runs, own, strict=True)
        )
        plot.readable(points, texts)
    plot.legend([Key(name.capitalize(), colour, "dot") for name, colour in zip(SIDES, colours, strict=True)])
    yield Chart("The runs of each side", plot, cautions=cautions_of(entry.workload))


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    in_time = [entry for entry in entries if entry.history]
    for entry in entries:
        evidence.panels[entry.number].append(_runs_chart(entry, entries))
        if entry.history and entry.history.points:
            evidence.findings += _shift_findings(entry, entry.history, entries)
            evidence.findings += _other_findings(entry, entry.history, entries)
            evidence.findings += _stopped(entry, in_time) if entry.has_long_history else ()
            evidence.panels[entry.number].append(_panel(entry, entry.history, entries))
