"""The runs that did not complete."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from isaaclab_bench._text import plural, shortened
from isaaclab_bench.analysis.history.timeline import LONGEST_NIGHT
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import Evidence, Finding, Kind, Section, Text, left_out
from isaaclab_bench.analysis.report.topics.history import about_run
from isaaclab_bench.analysis.runs import DAY, Run, format_time
from isaaclab_bench.analysis.searches import SCALE_LABEL

_MOST_FAILURES = 50
_MOST_LINES, _LONGEST_LINE = 80, 300
_METHOD = "No mean on this page includes them. Runs of one workload that failed alike are listed once, by the newest."


@dataclass(frozen=True)
class _Failure:
    entry: Entry
    runs: Sequence[Run]
    """They failed alike, and are oldest first."""
    is_of_the_baseline: bool

    @property
    def subject(self) -> str:
        return f"The baseline of {self.entry.title}" if self.is_of_the_baseline else self.entry.title

    @property
    def cause(self) -> str:
        return self.runs[-1].failure or "no cause is on record"

    @property
    def is_over(self) -> bool:
        """Another seed of the same code may well complete, so it takes a later night, or later code."""
        run, entry = self.runs[-1], self.entry
        later = (each for each in entry.completed if each.started > run.started and not entry.is_candidate)
        return any(each.commit != run.commit or each.started - run.started > LONGEST_NIGHT for each in later)


def _facts(runs: Sequence[Run], entries: Entries) -> Iterator[str]:
    run, record = runs[-1], runs[-1].failure_record
    yield f"Phase: {(record and record.phase) or 'not on record'}"
    if record and (record.signal or record.exit_code is not None):
        yield f"Signal: {record.signal}" if record.signal else f"Exit code: {record.exit_code}"
    yield f"Started: {', '.join(about_run(run, entries))}"
    yield f"File: {run.path}" if run.path else f"Run: {run.run_id}"
    if len(runs) > 1:
        yield f"{len(runs):,} runs failed so, the first on {format_time(runs[0].started, DAY)}."


def _text(failure: _Failure, entries: Entries, anchor: str) -> Text:
    run = failure.runs[-1]
    lines = ((run.failure_record and run.failure_record.details) or "").splitlines()
    return Text(
        f"{failure.subject}: {run.status}",
        shortened(failure.cause, 500),
        [*_facts(failure.runs, entries), *left_out(len(lines), _MOST_LINES, "lines, the first")],
        listing=[shortened(line, _LONGEST_LINE) for line in lines[-_MOST_LINES:]],
        anchor=anchor,
        entries=[failure.entry.number],
    )


def _finding(failure: _Failure, anchor: str) -> Finding:
    run, number, has_crashed = failure.runs[-1], failure.entry.number, failure.runs[-1].status == "crashed"
    phase = f" in {run.failure_record.phase}" if run.failure_record and run.failure_record.phase else ""
    told = f"{failure.subject} {'crashed' if has_crashed else 'was interrupted'}{phase}"
    cause = shortened(failure.cause, 160).removesuffix(".")
    if failure.is_over:
        sentence = f"On {format_time(run.started, DAY)}, {told}, and it has completed since: {cause}."
        return Finding(Kind.RECOVERED, sentence, anchor, number)
    advice = "Mend the crash first: follow its link to the traceback." if has_crashed else "Run it again, to its end."
    return Finding(Kind.CRASH, f"{told}: {cause}.", anchor, number, len(failure.runs), advice)


def _failures(contents: Contents, entries: Entries) -> list[_Failure]:
    """Return them newest first. A stored baseline is past, but that of an A/B test can fail the test."""
    failed = [(entry, False, run) for entry in entries for run in entry.all_runs if run.status != "completed"]
    of_tests = (run for run in contents.baseline if run.ab and run.status != "completed")
    failed += ((entries.nearest(run.workload), True, run) for run in of_tests)
    alike: dict[tuple[Entry, bool, str, str | None], list[Run]] = {}
    for entry, is_of_the_baseline, run in failed:
        alike.setdefault((entry, is_of_the_baseline, run.status, run.failure), []).append(run)
    failures = (_Failure(entry, runs, is_of_the_baseline) for (entry, is_of_the_baseline, *_), runs in alike.items())
    return sorted(failures, key=lambda each: each.runs[-1].started, reverse=True)


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    section, failures = Section("failures", "Failed runs", _METHOD), _failures(contents, entries)
    for number, failure in enumerate(section.bounded(failures, _MOST_FAILURES, "failures, the oldest"), 1):
        section.parts.append(_text(failure, entries, f"failure-{number}"))
        title = f"{plural(len(failure.runs), 'failed run')}{' of the baseline' * failure.is_of_the_baseline}"
        evidence.panels[failure.entry.number].append([Text(title, cautions=[shortened(failure.cause, 300)])])
    # A search for the env count goes on until a count fails, which is part of its answer.
    searches = {run.labels.get(SCALE_LABEL) for run in contents.runs if run.status == "completed"} - {None}
    for number, failure in enumerate(failures, 1):
        if failure.runs[-1].labels.get(SCALE_LABEL) not in searches:
            evidence.findings.append(_finding(failure, f"failure-{number}"))
    evidence.sections.append(section)
