"""The runs that did not complete."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from isaaclab_bench._text import plural, shortened
from isaaclab_bench.analysis.history.timeline import LONGEST_NIGHT
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import Evidence, Finding, Kind, Section, Text, left_out
from isaaclab_bench.analysis.report.topics.history import about_run
from isaaclab_bench.analysis.runs import Run, format_time
from isaaclab_bench.analysis.searches import SCALE_LABEL

_MOST_FAILURES = 50
_MOST_LINES, _LONGEST_LINE = 80, 300
_METHOD = "No mean on this page includes them. Runs of one workload that failed alike are listed once, by the newest."


def _facts(runs: Sequence[Run], entries: Entries) -> Iterator[str]:
    run, failure = runs[-1], runs[-1].failure_record
    yield f"Phase: {(failure and failure.phase) or 'not on record'}"
    if failure and (failure.signal or failure.exit_code is not None):
        yield f"Signal: {failure.signal}" if failure.signal else f"Exit code: {failure.exit_code}"
    yield f"Started: {', '.join(about_run(run, entries))}"
    yield f"File: {run.path}" if run.path else f"Run: {run.run_id}"
    if len(runs) > 1:
        yield f"{len(runs):,} runs failed so, the first on {format_time(runs[0].started, '%Y-%m-%d')}."


def _text(entry: Entry, runs: Sequence[Run], entries: Entries, side: str, anchor: str) -> Text:
    run = runs[-1]
    lines = ((run.failure_record and run.failure_record.details) or "").splitlines()
    return Text(
        f"{entry.title}{side}: {run.status}",
        shortened(run.failure or "No cause is on record.", 500),
        [*_facts(runs, entries), *left_out(len(lines), _MOST_LINES, "lines, the first")],
        listing=[shortened(line, _LONGEST_LINE) for line in lines[-_MOST_LINES:]],
        anchor=anchor,
        entries=[entry.number],
    )


def _finding(entry: Entry, runs: Sequence[Run], side: str, anchor: str) -> Finding:
    run, phase = runs[-1], runs[-1].failure_record and runs[-1].failure_record.phase
    verb = "crashed" if run.status == "crashed" else "was interrupted"
    told = f"{entry.title}{side} {verb}{f' in {phase}' * bool(phase)}"
    cause = shortened(run.failure or "no cause is on record", 160).removesuffix(".")
    # Another seed of the same code may well complete, so only a later day, or later code, shows that it is mended.
    later = [each for each in entry.completed if each.started > run.started]
    is_over = not (entry.is_candidate or side) and any(
        each.commit != run.commit or (each.started - run.started) > LONGEST_NIGHT for each in later
    )
    if is_over:
        day = format_time(run.started, "%Y-%m-%d")
        return Finding(Kind.RECOVERED, f"On {day}, {told}, and it has completed since: {cause}.", anchor, entry.number)
    advice = (
        "Mend the crash first: follow its link to the traceback."
        if run.status == "crashed"
        else "Run it again, to its end."
    )
    return Finding(Kind.CRASH, f"{told}: {cause}.", anchor, entry.number, len(runs), advice)


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    failed = [(entry, "", run) for entry in entries for run in entry.all_runs if run.status != "completed"]
    failed += (
        (entries.nearest(run.workload), ", on the baseline's side,", run)
        for run in contents.baseline
        if run.ab and run.status != "completed"
    )
    alike: dict[tuple[Entry, str, str, str | None], list[Run]] = {}
    for entry, side, run in failed:
        alike.setdefault((entry, side, run.status, run.failure), []).append(run)
    section = Section("failures", "Failed runs", _METHOD)
    newest_first = sorted(alike.items(), key=lambda item: item[1][-1].started, reverse=True)
    for number, ((entry, side, *_), runs) in enumerate(newest_first, 1):
        anchor = f"failure-{number}" if number <= _MOST_FAILURES else "failures"
        if number <= _MOST_FAILURES:
            section.parts.append(_text(entry, runs, entries, side.removesuffix(","), anchor))
        is_a_limit = SCALE_LABEL in runs[-1].labels and any(
            run.labels.get(SCALE_LABEL) == runs[-1].labels[SCALE_LABEL] and run.status == "completed"
            for run in contents.runs
        )
        evidence.findings += [] if is_a_limit else [_finding(entry, runs, side, anchor)]
        said = (
            f"{plural(len(runs), 'run')}{side.removesuffix(',')}: {shortened(runs[-1].failure or runs[-1].status, 300)}"
        )
        evidence.panels[entry.number] += [[Text("Failed", cautions=[said])]] * (number <= _MOST_FAILURES)
    section.omissions.extend(left_out(len(alike), _MOST_FAILURES, "failures, the oldest"))
    evidence.sections.append(section)
