"""The answer: the verdict, the findings in their order, and the table of workloads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from isaaclab_bench._text import plural, printable
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.comparison.verdicts import Comparison, worst
from isaaclab_bench.analysis.history.levels import FEWEST_SAMPLES
from isaaclab_bench.analysis.intervals import in_range, values_of
from isaaclab_bench.analysis.learning.wording import listed
from isaaclab_bench.analysis.report.drawing.canvas import Canvas
from isaaclab_bench.analysis.report.drawing.plot import trend_line
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import Cell, Finding, Kind, mean_cell
from isaaclab_bench.analysis.report.topics import history as shifts
from isaaclab_bench.analysis.report.topics.comparison import colour_of, possible
from isaaclab_bench.analysis.report.topics.throughput import rate_name
from isaaclab_bench.machine.repository import SHORT_HASH

COLUMNS = ("Workload", "Verdict", "Change", "Now", "Trend", "Since", "Runs")

_RANKS = {kind: rank for rank, kind in enumerate(Kind)}
_EXPLAINING = (Kind.CULPRIT, Kind.CAUSE)
_PROBLEMS = {
    Kind.CRASH: ("CRASHED", "crashed", "crashed"),
    Kind.REGRESSION: ("SLOWER", "got slower", "got slower"),
    Kind.LEAK: ("LEAK", "has a leak", "have a leak"),
}
"""Each has its word for the verdict, and its verb for one workload and for several."""
_MOST_IN_A_TREND = 120


@dataclass(frozen=True)
class Answer:
    word: str
    colour: str
    sentence: str
    advice: str = ""
    command: str = ""
    anchor: str = ""
    """It has one if it stands in for the first finding."""


@dataclass(frozen=True)
class Row:
    entry: Entry
    cells: dict[str, Cell]
    tags: Sequence[tuple[str, str]]
    """These are the verdict and the kinds of its other findings, with their colours."""
    trend: Canvas | None


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """A regression is followed by its culprit and its cause. Two profiles that name one line give one finding."""
    every = list({(each.entry, each.advice) if each.kind is Kind.CAUSE else each: each for each in findings}.values())
    losses: dict[int | None, float] = {}
    for each in (each for each in every if each.kind in (Kind.REGRESSION, *_EXPLAINING)):
        losses[each.entry] = max(losses.get(each.entry, 0), each.size)

    def rank(finding: Finding) -> tuple[float, ...]:
        if finding.kind in (Kind.REGRESSION, *_EXPLAINING):
            return (
                _RANKS[Kind.REGRESSION],
                -losses[finding.entry],
                finding.entry or 0,
                _RANKS[finding.kind],
                -finding.size,
            )
        return _RANKS[finding.kind], -finding.size

    return sorted(every, key=rank)


def _next_step(findings: Sequence[Finding]) -> tuple[str, str]:
    """It is that of the worst finding, or of what explains that one further."""
    own = [each for each in findings if each.entry == findings[0].entry and each.advice]
    further = {Kind.REGRESSION: _EXPLAINING, Kind.CULPRIT: (Kind.CAUSE,), Kind.LEAK: (Kind.LEAK,)}
    closer = [each for each in own if each.kind in further.get(findings[0].kind, ())]
    chosen = closer[-1] if closer else findings[0] if findings else None
    return (chosen.advice, chosen.command) if chosen else ("", "")


def _tally(clauses: Sequence[tuple[int, str, str]], total: int) -> str:
    """Say how many workloads did what, as in `2 of 8 workloads regressed, and 1 is undecided`."""
    (count, verb), *rest = ((count, one if count == 1 else many) for count, one, many in clauses if count)
    subject = "The workload" if total == 1 else f"{count:,} of {plural(total, 'workload')}"
    return f"{listed([f'{subject} {verb}', *(verb if total == 1 else f'{count:,} {verb}' for count, verb in rest)])}."


def _sentence(clause: str, names: Sequence[str]) -> str:
    """A name of the user's keeps its case."""
    return f"{clause if clause.startswith(tuple(names)) else clause[0].upper() + clause[1:]}."


def _count(findings: Sequence[Finding], kind: Kind) -> int:
    return len({each.entry for each in findings if each.kind is kind})


def _compared(comparison: Comparison, entries: Entries, findings: Sequence[Finding]) -> Answer:
    tested = [entry for entry in entries if entry.is_candidate]
    numbers = {None, *(entry.number for entry in tested)}
    own = [each for each in findings if each.entry in numbers]
    verdicts = Counter(worst([each.verdict for each in entry.comparisons]) for entry in tested if entry.comparisons)
    if comparison.passed:
        why = wording.why_it_passes([each for entry in tested for each in entry.comparisons], str)
        sentence = _sentence(why, [entry.title for entry in tested])
        if any(each.kind.colour == "bad" or each.kind is Kind.CAUTION for each in findings):
            return Answer("PASS", "good", sentence, "Read the findings below: the comparison does not cover them.")
        return Answer("PASS", "good", sentence, "Nothing. The change can go in, as far as these workloads show.")
    missing = sum(each.kind is Kind.MISSING for each in own)
    clauses = (
        (_count(own, Kind.CRASH), "did not complete", "did not complete"),
        (missing, "is missing", "are missing"),
        (verdicts["regression"], "regressed", "regressed"),
        (verdicts["not_comparable"], "cannot be compared", "cannot be compared"),
        (verdicts["inconclusive"], "is not settled", "are not settled"),
    )
    has_counts = any(count for count, *_ in clauses)
    sentence = (
        _tally(clauses, len(tested) + missing)
        if has_counts
        else " ".join(comparison.notes) or "There is nothing to compare."
    )
    if comparison.verdict == "regression":
        alone = (
            replace(tested[0].comparisons[0], title=tested[0].workload.task)
            if len(tested) == 1 == len(verdicts)
            else None
        )
        if alone and not comparison.failures and (metric := wording.deciding_metric(alone)):
            sentence = _sentence(wording.finding(alone, metric, str), [alone.title])
        return Answer("FAIL", "bad", sentence, *_next_step([each for each in own if each.kind.colour == "bad"]))
    advice = comparison.advice or next((each.advice for each in own if each.kind is Kind.NOT_COMPARABLE), "")
    return Answer("CANNOT TELL", "doubt", sentence, advice or "Give both sides completed runs of the same workloads.")


def _steady(entries: Entries, findings: Sequence[Finding]) -> Answer | None:
    judged = [each.history for each in entries if each.history and each.history.samples >= FEWEST_SAMPLES]
    if not judged or not any(
        len({point.commit or point.started.date() for point in each.points}) > 1 for each in judged
    ):
        return None
    subject = "The workload has not" if len(entries) == 1 else f"None of {plural(len(judged), 'workload')} has"
    faster, unjudged = _count(findings, Kind.IMPROVEMENT), len(entries) - len(judged)
    sentence = f"{subject} slowed for good{f', and {faster:,} got faster' * bool(faster and len(entries) > 1)}."
    sentence += f" {unjudged:,} more {'has' if unjudged == 1 else 'have'} too few runs to judge." * bool(unjudged)
    hidden = max(each.hidden_shift or 0 for each in judged)
    return Answer("STEADY", "good", sentence, f"Nothing. Noise could still hide a recent loss of up to {hidden:.1%}.")


def _measured(entries: Entries) -> Answer:
    advice = "To test a change, use `ab`, or give the report a `--baseline`."
    entry, *others = entries
    if others or (cell := _now(entry)).order is None:
        return Answer("MEASURED", "main", f"Nothing stands out in {plural(len(entries), 'workload')}.", advice)
    verb = "starts in" if entry.workload.kind == "startup" else "runs at"
    details = f" ({', '.join(cell.details)})" * bool(cell.details)
    return Answer("MEASURED", "main", f"{entry.title} {verb} {cell.text}{details}.", advice)


def answer_of(comparison: Comparison | None, entries: Entries, findings: Sequence[Finding]) -> Answer:
    if comparison:
        return _compared(comparison, entries, findings)
    first = findings[0] if findings else None
    if first and first.kind in _PROBLEMS:
        clauses = [(_count(findings, kind), one, many) for kind, (_, one, many) in _PROBLEMS.items()]
        clauses.append((_count(findings, Kind.IMPROVEMENT), "got faster", "got faster"))
        return Answer(_PROBLEMS[first.kind][0], "bad", _tally(clauses, len(entries)), *_next_step(findings))
    if not (first and first.kind.colour in ("bad", "doubt")) and (steady := _steady(entries, findings)):
        return steady
    if first is None or first.kind.colour == "muted":
        return _measured(entries)
    word = "CANNOT TELL" if first.kind is Kind.INCONCLUSIVE else first.kind.label.upper()
    return Answer(word, first.kind.colour, first.sentence, *_next_step(findings), anchor=first.anchor)


def _now(entry: Entry) -> Cell:
    cell = mean_cell(entry.mean(entry.metric.name), entry.metric, len(entry.runs))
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
    compared = min(entry.comparisons, key=lambda each: each.verdict != worst([it.verdict for it in entry.comparisons]))
    cells = {}
    if (metric := wording.deciding_metric(compared)) and in_range(metric.ratio) is not None:
        details = [metric.label] * (metric is not compared.metrics[0]) + [wording.format_interval(possible(metric))] * (
            metric.low is not None
        )
        cells["Change"] = Cell(
            wording.format_change(metric.ratio, metric.threshold),
            details,
            colour_of(metric.verdict),
            -wording.loss(metric),
        )
    if entry.baseline and (commit := entry.baseline[-1].commit):
        cells["Since"] = Cell(commit[:SHORT_HASH], ["the baseline"], order=printable(commit))
    return (wording.format_verdict(compared.verdict), colour_of(compared.verdict)), cells


def _over_time(entry: Entry) -> tuple[tuple[str, str] | None, dict[str, Cell]]:
    """The change is that from before the oldest loss that lasts, or else from before the last shift, until now."""
    if (history := entry.history) is None or not history.shifts:
        return (
            "steady",
            "muted",
        ) if history and history.samples >= FEWEST_SAMPLES and not history.tentative else None, {}
    losses, last = shifts.lasting_losses(history), history.shifts[-1]
    since = losses[0] if losses else last
    ratio, day = last.after / since.before, shifts.day_of(entry, since)
    gain = (ratio - 1) * (1 if entry.metric.better == "higher" else -1)
    details = [shifts.commits_of(since), *shifts.packages_of(since)[:1]]
    return None, {
        "Change": Cell(wording.format_change(ratio), colour="good" if gain > 0 else "bad", order=gain),
        "Since": Cell(day, list(filter(None, details)), order=day),
    }


def _row(entry: Entry, findings: Sequence[Finding], position: int) -> Row:
    verdict, cells = _against_the_baseline(entry) if entry.comparisons else _over_time(entry)
    kinds = dict.fromkeys(each.kind for each in findings if each.kind not in (Kind.CAUSE, Kind.PROFILE, Kind.NOTE))
    verdicts = [verdict] if verdict and (entry.comparisons or not kinds) else []
    tags = list(dict.fromkeys([*verdicts, *((kind.label.lower(), kind.colour) for kind in kinds)]))
    failed = len(entry.all_runs) - len(entry.completed)
    cells |= {
        "Workload": Cell(entry.title, order=printable(entry.title)),
        "Now": _now(entry),
        "Runs": Cell(f"{len(entry.all_runs):,}", [f"{failed:,} failed"] * bool(failed), order=len(entry.all_runs)),
    }
    if not entry.all_runs:
        cells["Runs"] = Cell("n/a", ["only profiled or bisected"])
    return Row(entry, cells | ({"Verdict": Cell("", order=position)} if tags else {}), tags, _trend(entry))


def rows_of(entries: Entries, findings: Sequence[Finding]) -> Iterator[Row]:
    """The workloads with findings come first, in their order."""
    own: dict[int | None, list[Finding]] = {}
    for finding in findings:
        own.setdefault(finding.entry, []).append(finding)
    places = {number: place for place, number in enumerate(own)}
    for position, entry in enumerate(sorted(entries, key=lambda each: places.get(each.number, len(places)))):
        yield _row(entry, own.get(entry.number, ()), position)
