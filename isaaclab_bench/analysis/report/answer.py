"""The answer: the findings in their order, and the verdict above them."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.comparison.verdicts import Comparison
from isaaclab_bench.analysis.report.entries import Entries, Entry, cautions_of
from isaaclab_bench.analysis.report.parts import Finding, Kind
from isaaclab_bench.analysis.report.rows import headline_cell

_RANKS = {kind: rank for rank, kind in enumerate(Kind)}
_EXPLAINING = (Kind.CULPRIT, Kind.CAUSE)
_PROBLEMS = {
    Kind.CRASH: ("CRASHED", "crashed", "crashed"),
    Kind.REGRESSION: ("SLOWER", "got slower", "got slower"),
    Kind.LEAK: ("LEAK", "has a leak", "have a leak"),
}
"""Each has its word for the verdict, and its verb for one workload and for several."""


@dataclass(frozen=True)
class Answer:
    word: str
    colour: str
    sentence: str
    advice: str = ""
    command: str = ""
    anchor: str = ""
    """It has one if it stands in for the first finding."""


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """A regression is followed by its culprit and its cause. Two profiles that name one line give one finding."""
    every = list({(each.entry, each.advice) if each.kind is Kind.CAUSE else each: each for each in findings}.values())
    losses: dict[int | None, float] = {}
    for each in (each for each in every if each.kind in (Kind.REGRESSION, *_EXPLAINING)):
        losses[each.entry] = max(losses.get(each.entry, 0), each.size)

    def rank(finding: Finding) -> tuple[float, ...]:
        own = _RANKS[finding.kind], -finding.size
        is_of_a_loss = finding.kind in (Kind.REGRESSION, *_EXPLAINING)
        return (_RANKS[Kind.REGRESSION], -losses[finding.entry], finding.entry or 0, *own) if is_of_a_loss else own

    return sorted(every, key=rank)


def _next_step(findings: Sequence[Finding]) -> tuple[str, str]:
    """It is that of the worst finding, or of one that explains it further."""
    if not findings:
        return "", ""
    first = findings[0]
    further = _EXPLAINING if first.kind in (Kind.REGRESSION, Kind.CULPRIT) else (Kind.LEAK,) * (first.kind is Kind.LEAK)
    *_, chosen = first, *(each for each in findings if each.entry == first.entry and each.kind in further)
    return chosen.advice, chosen.command


def _tally(clauses: Sequence[tuple[int, str, str]], total: int) -> str:
    """Say how many workloads did what, as in `2 of 8 workloads regressed and 1 is not settled`, if any did."""
    counted = [(count, one if count == 1 else many) for count, one, many in clauses if count]
    words = [verb if total == 1 else f"{count:,} {verb}" for count, verb in counted]
    for count, verb in counted[:1]:
        words[0] = f"The workload {verb}" if total == 1 else f"{count:,} of {plural(total, 'workload')} {verb}"
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:]))) + "." * bool(words)


def _sentence(clause: str, names: Sequence[str]) -> str:
    """A name of the user's keeps its case."""
    return f"{clause if clause.startswith(tuple(names)) else clause[0].upper() + clause[1:]}."


def _count(findings: Sequence[Finding], kind: Kind) -> int:
    return len({each.entry for each in findings if each.kind is kind})


def _passed(tested: Sequence[Entry], findings: Sequence[Finding]) -> Answer:
    why = wording.why_it_passes([each for entry in tested for each in entry.comparisons], str)
    sentence = _sentence(why, [entry.title for entry in tested])
    if doubts := [each for each in findings if each.kind.colour == "bad" or each.kind is Kind.CAUTION]:
        advice, command = _next_step(doubts)
        return Answer("PASS", "doubt", f"{sentence} But see the findings.", advice or "Read them first.", command)
    return Answer("PASS", "good", sentence, "Nothing. The change can go in, as far as these workloads show.")


def _why_not_passed(comparison: Comparison, tested: Sequence[Entry], findings: Sequence[Finding]) -> str:
    if len(tested) == 1 and comparison.verdict == "regression" and not comparison.failures:
        alone = replace(tested[0].comparisons[0], title=tested[0].workload.task)
        if metric := wording.deciding_metric(alone):
            return _sentence(wording.finding(alone, metric, str), [alone.title])
    verdicts = Counter(entry.comparisons[0].verdict for entry in tested if entry.comparisons)
    missing = sum(each.kind is Kind.MISSING for each in findings)
    clauses = (
        (_count(findings, Kind.CRASH), "did not complete", "did not complete"),
        (missing, "is missing", "are missing"),
        (verdicts["regression"], "regressed", "regressed"),
        (verdicts["not_comparable"], "cannot be compared", "cannot be compared"),
        (verdicts["inconclusive"], "is not settled", "are not settled"),
    )
    return _tally(clauses, len(tested) + missing) or " ".join(comparison.notes) or "There is nothing to compare."


def _problems(entries: Entries, findings: Sequence[Finding]) -> Answer:
    findings = list(itertools.dropwhile(lambda each: each.kind not in _PROBLEMS, findings))
    first = findings[0]
    clauses = [(_count(findings, kind), one, many) for kind, (_, one, many) in _PROBLEMS.items()]
    clauses.append((_count(findings, Kind.IMPROVEMENT), "got faster", "got faster"))
    sentence, anchor = (first.sentence, first.anchor) if len(entries) == 1 else (_tally(clauses, len(entries)), "")
    return Answer(_PROBLEMS[first.kind][0], "bad", sentence, *_next_step(findings), anchor)


def _compared(comparison: Comparison, entries: Entries, findings: Sequence[Finding]) -> Answer:
    tested = [entry for entry in entries if entry.is_candidate]
    numbers = {None, *(entry.number for entry in tested)}
    if comparison.verdict != "regression":  # It must not hide what the other runs of a folder show.
        others = [each for each in findings if each.entry not in numbers]
        if any(each.kind in _PROBLEMS for each in others):
            answer, outcome = _problems(entries, others), "passed" if comparison.passed else "is not settled"
            return replace(answer, sentence=f"{answer.sentence} The A/B test {outcome}.")
    if comparison.passed:
        return _passed(tested, findings)
    own = [each for each in findings if each.entry in numbers]
    sentence = _why_not_passed(comparison, tested, own)
    if comparison.verdict == "regression":
        return Answer("FAIL", "bad", sentence, *_next_step([each for each in own if each.kind.colour == "bad"]))
    advice = comparison.advice or next((each.advice for each in own if each.kind is Kind.NOT_COMPARABLE), "")
    return Answer("CANNOT TELL", "doubt", sentence, advice or "Give both sides completed runs of the same workloads.")


def _steady(entries: Entries, findings: Sequence[Finding]) -> Answer | None:
    if not (judged := [each for each in entries if each.has_long_history]):
        return None
    subject = f"{judged[0].title} has not" if len(judged) == 1 else f"None of {len(judged):,} workloads has"
    faster = _count(findings, Kind.IMPROVEMENT)
    unjudged = sum(each.history is not None for each in entries) - len(judged)
    sentence = f"{subject} slowed for good{f', and {faster:,} got faster' * bool(faster and len(judged) > 1)}."
    sentence += f" {unjudged:,} more {'has' if unjudged == 1 else 'have'} too few runs to judge." * bool(unjudged)
    hidden = max(entries.smallest_shift, *(each.history.hidden_shift or 0 for each in judged if each.history))
    return Answer("STEADY", "good", sentence, f"Nothing. A recent loss of up to {hidden:.1%} would not show.")


def _measured(entries: Entries) -> Answer:
    advice = "To test a change, use `ab`, or give the report a `--baseline`."
    entry, *others = entries
    if others or (cell := headline_cell(entry)).order is None:
        return Answer("MEASURED", "main", f"{plural(len(entries), 'workload')} ran, with no baseline.", advice)
    verb = "starts in" if entry.workload.kind == "startup" else "runs at"
    basis = f", as the mean of {len(entry.newest):,} runs" * (len(entry.newest) > 1)
    sentence = " ".join((f"{entry.title} {verb} {cell.text}{basis}.", *cautions_of(entry.workload)))
    return Answer("MEASURED", "main", sentence, advice)


def answer_of(comparison: Comparison | None, entries: Entries, findings: Sequence[Finding]) -> Answer:
    if comparison:
        return _compared(comparison, entries, findings)
    first = findings[0] if findings else None
    if first and first.kind in _PROBLEMS:
        return _problems(entries, findings)
    if not (first and first.kind.colour in ("bad", "doubt")) and (steady := _steady(entries, findings)):
        return steady
    if first is None or first.kind.colour == "muted":
        return _measured(entries)
    word = "CANNOT TELL" if first.kind is Kind.INCONCLUSIVE else first.kind.label.upper()
    return Answer(word, first.kind.colour, first.sentence, *_next_step(findings), anchor=first.anchor)
