"""From bundles to the file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._files import is_stream, may_hold_results, real_path, require_writable_file, write_atomically
from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import split_sides
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.comparison.criteria import Criteria, Metrics
from isaaclab_bench.analysis.comparison.verdicts import Comparison
from isaaclab_bench.analysis.comparison.workloads import compare_runs
from isaaclab_bench.analysis.history.shifts import history_of
from isaaclab_bench.analysis.report.groups import groups_of
from isaaclab_bench.analysis.report.page import render
from isaaclab_bench.analysis.report.sections import changes, costs, curves, setup as setup, throughput
from isaaclab_bench.analysis.runs import Run, format_time, load_runs, oldest_first
from isaaclab_bench.analysis.sources import Damaged, Sources
from isaaclab_bench.errors import UsageError

DEFAULT_TITLE = "Benchmark report"


@dataclass(frozen=True)
class ReportResult:
    path: Path
    runs: int
    """It counts those that failed, but not the baseline's."""
    failed_runs: int
    workloads: int
    sections: tuple[str, ...]
    """These are their anchors in the page."""
    comparison: Comparison | None


def _require_output(path: Path) -> None:
    require_writable_file(path)
    is_page = any(each.suffix.lower() in (".html", ".htm") for each in (path, real_path(path)))
    if (may_hold_results(path) or not is_page) and path.exists() and not is_stream(path) and path.stat().st_size:
        target = real_path(path) if path.is_symlink() else path
        raise UsageError(f"Will not replace {target} with a report: its name does not end in .html.")


def _sides(bundles: Sources, baseline: Sources | None) -> tuple[list[Run] | None, list[Run]]:
    """Return what to compare with, and what to report on."""
    if not (runs := oldest_first(load_runs(bundles, with_series=True))):
        raise UsageError("There is no bundle to report on.")
    return (split_sides(runs) or (None, runs)) if baseline is None else (load_runs(baseline), runs)


def write_report(
    bundles: Sources,
    output: str | os.PathLike[str],
    *,
    baseline: Sources | None = None,
    threshold: float | None = None,
    metrics: Metrics = (),
    allow_different: Iterable[str] = (),
    title: str = DEFAULT_TITLE,
) -> ReportResult:
    """Write one HTML file that needs no network, from bundles, files or folders.

    With a `baseline`, it also holds what `compare` says, under `threshold`, `metrics` and `allow_different`. The
    runs of one A/B test bring their own baseline.
    """
    path, criteria = Path(output), Criteria(threshold, metrics, allow_different)
    _require_output(path)
    damaged = Damaged()
    baseline = None if baseline is None else damaged.left_out_of(baseline)
    baseline_runs, runs = _sides(damaged.left_out_of(bundles), baseline)
    if baseline_runs is None and (metrics or criteria.allowed):
        raise UsageError("A metric or an allowed difference has no effect without a baseline.")
    failed = [run for run in runs if run.status != "completed"]
    compared = None if baseline_runs is None else compare_runs(baseline_runs, runs, criteria)
    histories = history_of(runs)
    groups = groups_of(runs, histories)
    candidates = (
        changes.comparison(compared) if compared else None,
        setup.failures(failed, {each.workload: each.title for each in histories}),
        throughput.throughput(groups),
        throughput.scaling(groups),
        curves.step_time(groups),
        curves.learning(groups),
        costs.startup(groups),
        costs.resources(groups),
        changes.history(histories),
        setup.setup(groups),
    )
    sections = [section for section in candidates if section]
    days = " to ".join(dict.fromkeys(format_time(run.started, "%Y-%m-%d") for run in (runs[0], runs[-1])))
    summary = f"{plural(len(runs), 'run')} of {plural(len(histories), 'workload')}, {days}"
    page = render(
        title=title,
        summary=summary + f"; {len(failed):,} failed" * bool(failed) + damaged.remark(),
        shifted=sum(bool(group.earlier) for group in groups),
        verdict=compared and compared.verdict,
        headline=compared and wording.tally(compared),
        sections=sections,
    )
    write_atomically(path, page)
    return ReportResult(path, len(runs), len(failed), len(histories), tuple(each.name for each in sections), compared)
