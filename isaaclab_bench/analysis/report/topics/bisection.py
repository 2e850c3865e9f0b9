"""The commit or the release that `bisect` has found."""

from __future__ import annotations

from collections.abc import Iterator

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.bisection import rendering
from isaaclab_bench.analysis.bisection.result import Bisection, Culprit
from isaaclab_bench.analysis.comparison.wording import format_change, format_size
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import Evidence, Finding, Kind, Section, Text
from isaaclab_bench.analysis.report.topics.causes import finding_of, panel_of, profiles_in
from isaaclab_bench.analysis.runs import MINUTE, format_time
from isaaclab_bench.analysis.searches import RESULT_FILE, SearchResult, result_beside

_METHOD = "Each trial is an A/B test of two commits or releases. A culprit is confirmed against the one before it."


def _is_mended(entry: Entry, result: Bisection, culprit: Culprit) -> bool:
    """Say whether later code than the good end has passed against a baseline from before the culprit."""
    if not (entry.baseline and {run.commit for run in entry.baseline} <= {result.good, culprit.previous}):
        return False
    metrics = (each for each in entry.comparisons[0].metrics if each.name == result.metric and each.decides)
    is_later = any(run.commit not in (result.good, culprit.previous) for run in entry.completed)
    return is_later and any(each.verdict in ("unchanged", "improvement") for each in metrics)


def _culprit(entry: Entry, result: Bisection, culprit: Culprit, anchor: str) -> Finding:
    name = f"commit {rendering.short(culprit.commit)}" if culprit.commit else rendering.name_of(culprit)
    subject = f"C{name[1:]}, “{culprit.subject}”," if culprit.commit else name
    if culprit.ratio is None:
        effect = f"raised {result.label} of {entry.title} from 0"
    elif result.metric == entry.metric.name:
        effect = f"made {entry.title} {format_size(culprit.ratio)} slower"
    else:
        effect = f"changed {result.label} of {entry.title} by {format_change(culprit.ratio)}"
    if _is_mended(entry, result, culprit):
        return Finding(Kind.RECOVERED, f"{subject} {effect}, which the candidate has mended.", anchor, entry.number)
    advice = f"Mend or revert {name}." if culprit.commit else f"Stay on {culprit.package}=={culprit.previous}."
    return Finding(Kind.CULPRIT, f"{subject} {effect}.", anchor, entry.number, abs((culprit.ratio or 0) - 1), advice)


def _findings(entry: Entry, result: Bisection, anchor: str) -> Iterator[Finding]:
    yield from (_culprit(entry, result, each, anchor) for each in result.culprits)
    for each in result.ranges:
        yield Finding(
            Kind.INCONCLUSIVE, f"For {entry.title}, {rendering.range_words(each, str)}.", anchor, entry.number
        )
    if not (result.culprits or result.ranges):
        kind = Kind.NOTE if result.verdict == "no_regression" else Kind.INCONCLUSIVE
        outcome = rendering.answer(result, str).partition(": ")[2]
        yield Finding(kind, f"In the bisection of {entry.title}, {outcome}.", anchor, entry.number)


def _add_causes(evidence: Evidence, contents: Contents, entry: Entry, kept: SearchResult, result: Bisection) -> None:
    for culprit in result.culprits:
        test = kept.explained_in.get(culprit.folder.name)
        profiled = [(run, bundle) for run, bundle in contents.profiled if run.ab and run.ab.test == test]
        for profile in profiles_in(profiled)[:1]:
            title = f"What changed in the step with {rendering.name_of(culprit)}"
            evidence.panels[entry.number].append(panel_of(profile, title))
            evidence.findings += [] if _is_mended(entry, result, culprit) else [finding_of(entry, profile)]


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    section = Section("bisection", "Bisection", _METHOD)
    for number, (name, runs) in enumerate(reversed(contents.bisections.items()), 1):
        entry, anchor, kept = entries.nearest(runs[0].workload), f"bisection-{number}", result_beside(runs[-1], name)
        if kept and (result := kept.bisection):
            lead = rendering.answer(result, str)
            notes = [*rendering.entries(result, str), f"It took {plural(result.pairs, 'pair')} of runs."]
            evidence.findings += _findings(entry, result, anchor)
            _add_causes(evidence, contents, entry, kept, result)
        else:
            lead, notes = f"It has not ended, or its {plural(len(runs), 'run')} are not beside its {RESULT_FILE}.", []
            sentence = f"The bisection of {entry.title} has no result."
            advice = "The same `bisect` command goes on with a search that was stopped."
            evidence.findings.append(Finding(Kind.INCONCLUSIVE, sentence, anchor, entry.number, 0, advice))
        title = f"{entry.title}, {format_time(runs[-1].started, MINUTE)}"
        section.parts.append(Text(title, lead, notes, anchor=anchor, entries=[entry.number]))
    evidence.sections.append(section)
