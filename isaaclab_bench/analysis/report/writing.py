"""From bundles to the file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._files import is_stream, may_hold_results, real_path, require_writable_file, write_atomically
from isaaclab_bench._text import plural, typeset
from isaaclab_bench.analysis.comparison.criteria import Criteria, Metrics
from isaaclab_bench.analysis.comparison.verdicts import Comparison
from isaaclab_bench.analysis.learning.comparison import checked_target
from isaaclab_bench.analysis.report.answer import answer_of, worst_first
from isaaclab_bench.analysis.report.contents import load_contents
from isaaclab_bench.analysis.report.entries import Entries
from isaaclab_bench.analysis.report.page import Page
from isaaclab_bench.analysis.report.parts import Evidence
from isaaclab_bench.analysis.report.rows import rows_of
from isaaclab_bench.analysis.report.topics import (
    bisection,
    causes,
    comparison,
    failures,
    history,
    learning,
    memory,
    scaling,
    setup,
    steps,
    throughput,
)
from isaaclab_bench.analysis.runs import DAY, format_time
from isaaclab_bench.analysis.sources import Damaged, Sources
from isaaclab_bench.errors import UsageError

DEFAULT_TITLE = "Benchmark report"

_TOPICS = (failures, comparison, causes, bisection, history, learning, scaling, steps, memory, throughput, setup)
"""This is the order of their sections, and of their parts in a workload's panel."""


@dataclass(frozen=True)
class ReportResult:
    path: Path
    runs: int
    """It counts those that failed, but not the baseline's."""
    failed_runs: int
    workloads: int
    sections: tuple[str, ...]
    """These are the topics that the page holds. Each is an anchor in it."""
    comparison: Comparison | None
    answer: str = ""
    """This is the verdict at the top of the page, with its sentence."""


def _require_output(path: Path) -> None:
    require_writable_file(path)
    is_page = any(each.suffix.lower() in (".html", ".htm") for each in (path, real_path(path)))
    if (may_hold_results(path) or not is_page) and path.exists() and not is_stream(path) and path.stat().st_size:
        target = real_path(path) if path.is_symlink() else path
        raise UsageError(f"Will not replace {target} with a report: its name does not end in .html.")


def write_report(
    bundles: Sources,
    output: str | os.PathLike[str],
    *,
    baseline: Sources | None = None,
    threshold: float | None = None,
    metrics: Metrics = (),
    allow_different: Iterable[str] = (),
    title: str = DEFAULT_TITLE,
    target_return: float | None = None,
) -> ReportResult:
    """Write one HTML file that needs no network, from bundles, files or folders.

    With a `baseline`, it also holds what `compare` says, under `threshold`, `metrics` and `allow_different`. The
    runs of an A/B test bring their own baseline. `target_return` is that of `compare_learning`.
    """
    path, criteria, target = Path(output), Criteria(threshold, metrics, allow_different), checked_target(target_return)
    _require_output(path)
    damaged = Damaged()
    baseline = None if baseline is None else damaged.left_out_of(baseline)
    contents = load_contents(damaged.left_out_of(bundles), baseline, criteria, target)
    if contents.comparison is None and (metrics or criteria.allowed):
        raise UsageError("A metric or an allowed difference has no effect without a baseline.")
    entries, evidence = Entries(contents), Evidence()
    failed = sum(run.status != "completed" for run in (*contents.runs, *(run for run in contents.baseline if run.ab)))
    days = " to ".join(dict.fromkeys(format_time(each, DAY) for each in contents.period))
    summary = f"{plural(contents.count, 'run')} of {plural(len(entries), 'workload')}, {days}"
    with typeset():
        for topic in _TOPICS:
            topic.add(evidence, contents, entries)
        findings = worst_first(evidence.findings)
        page = Page(evidence, findings, list(rows_of(entries, findings)))
        summary += f"; {failed:,} failed" * bool(failed) + damaged.remark()
        answer = answer_of(contents.comparison, entries, findings)
        html = page.html(title, summary, contents.notes, answer)
    write_atomically(path, html)
    said = f"{answer.word}: {answer.sentence}"
    return ReportResult(path, contents.count, failed, len(entries), page.topics, contents.comparison, said)
