"""One flat record for each run, and CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.exports.benchmarks import Mean, benchmark_name
from isaaclab_bench.analysis.runs import Run, Sources, bundles_in, each_once, run_of, sides_apart
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.schema.workload import FIELDS, format_setting

Cell = str | int | float | bool | None
Record = dict[str, Cell]


@dataclass(frozen=True)
class Row:
    """A run, with what a table shows of it and a verdict does not need."""

    run: Run
    seed: int
    hostname: str
    labels: dict[str, str]


def _row(bundle: BenchmarkBundle) -> Row:
    labels = bundle.evidence.labels if bundle.evidence else {}
    return Row(run_of(bundle), bundle.run.seed, bundle.hardware.hostname, labels)


def distinct_rows(sources: Sources) -> list[Row]:
    """Each run once, oldest first."""
    rows = each_once(map(_row, bundles_in(sources)), lambda row: row.run)
    rows = [replace(row, run=run) for row, run in zip(rows, sides_apart([row.run for row in rows]), strict=True)]
    return sorted(rows, key=lambda row: (row.run.started, repr(row.run.identity)))


def workload_cells(run: Run) -> Record:
    values = ((name, getattr(run.workload, name)) for name in FIELDS)
    cells = {name: format_setting(value) if isinstance(value, tuple) else value for name, value in values}
    return {"benchmark": benchmark_name(run.workload), **cells}


def _facts(row: Row) -> Record:
    run = row.run
    return {
        **workload_cells(run),
        "status": run.status,
        "failure": run.failure,
        "disturbed": run.is_disturbed if run.is_ours else None,
        "run_id": run.run_id,
        "seed": row.seed,
        "start_time_utc": run.started.isoformat(timespec="microseconds"),
        "hostname": row.hostname,
        "commit": run.commit,
        "success_threshold": run.target[0] if run.target else None,
        "success_window": run.target[1] if run.target else None,
    }


def _figures(run: Run) -> Record:
    """Those of an abnormal run get columns of their own, so that no mean takes them in by accident."""
    if run.status == "completed" and run.workload.measurement_mode == "normal":
        return dict(run.metrics)
    prefix = "diagnostic" if run.status == "completed" else "partial"
    return dict.fromkeys(run.metrics) | {f"{prefix}.{name}": value for name, value in run.metrics.items()}


def _prefixed(prefix: str, texts: dict[str, str]) -> Record:
    return {f"{prefix}.{name}": text for name, text in sorted(texts.items())}


def records_of(rows: Sequence[Row]) -> list[Record]:
    sections = [
        (_facts(row), _figures(row.run), _prefixed("label", row.labels), _prefixed("version", dict(row.run.versions)))
        for row in rows
    ]
    blank: Record = dict.fromkeys(name for alike in zip(*sections, strict=True) for part in alike for name in part)
    return [blank | facts | figures | labels | versions for facts, figures, labels, versions in sections]


def to_records(bundles_or_paths: Sources) -> list[Record]:
    """A flat dict for each run in the bundles, files or folders, oldest first, as `pandas.DataFrame` takes them.

    All have the same keys, with None for what was not measured. The figures of a run that did not complete are under
    `partial.NAME`, and those of a diagnostic run under `diagnostic.NAME`.
    """
    return records_of(distinct_rows(bundles_or_paths))


# Where the decimal sign is a comma, spreadsheets start a cell after each semicolon. Some take full-width signs too.
_FORMULA_START = re.compile('(?:^|(?<=;))(?=[\\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str) or _NEGATIVE_NUMBER.fullmatch(cell):
        return cell
    return _FORMULA_START.sub("'", printable(cell))


def _csv(records: Sequence[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, records[0]))
    writer.writerows(map(_inert, record.values()) for record in records)
    return text.getvalue()


def _mean_record(mean: Mean) -> Record:
    return {
        **workload_cells(mean.first_run),
        "metric": mean.metric,
        "unit": mean.measure.unit,
        "runs": mean.interval.count,
        "mean": mean.interval.mean,
        "low": mean.interval.low,
        "high": mean.interval.high,
    }


def csv_files(rows: Sequence[Row], means: Sequence[Mean]) -> dict[str, str]:
    tables = {"runs.csv": records_of(rows), "summary.csv": list(map(_mean_record, means))}
    return {name: _csv(records) for name, records in tables.items() if records}
