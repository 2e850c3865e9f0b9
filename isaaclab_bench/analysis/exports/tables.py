"""One flat record for each run, and CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.exports.benchmarks import Mean, benchmark_names
from isaaclab_bench.analysis.runs import Run, load_runs
from isaaclab_bench.analysis.sources import Sources
from isaaclab_bench.schema.storage.flat.importing import UNDATED
from isaaclab_bench.schema.workload import FIELDS, format_setting

Cell = str | int | float | bool | None
Record = dict[str, Cell]


def in_table_order(runs: Iterable[Run]) -> list[Run]:
    """Put the oldest first, and the rest in an order that does not depend on how the files were given."""
    return sorted(runs, key=lambda run: (run.started, repr(run.identity)))


def _workload_cells(run: Run, benchmark: str) -> Record:
    values = ((name, getattr(run.workload, name)) for name in FIELDS)
    cells = {name: format_setting(value) if isinstance(value, tuple) else value for name, value in values}
    return {"benchmark": benchmark, **cells}


def _facts(run: Run, benchmark: str) -> Record:
    success, of_return = (run.targets.get(name, (None, None)) for name in ("time_to_success_s", "time_to_return_s"))
    return {
        **_workload_cells(run, benchmark),
        "status": run.status,
        "failure": run.failure,
        "disturbed": run.is_disturbed if run.is_ours else None,
        "run_id": run.run_id,
        "seed": run.seed,
        "start_time_utc": None if run.started == UNDATED else run.started.isoformat(timespec="microseconds"),
        "hostname": run.hostname,
        "commit": run.commit,
        "success_threshold": success[0],
        "success_window": success[1],
        **({} if of_return[0] is None else {"target_return": of_return[0]}),
    }


def _figures(run: Run) -> Record:
    """The figures of an abnormal run get columns of their own, so that no mean takes them in by accident."""
    if run.status == "completed" and run.workload.measurement_mode != "diagnostic":
        return dict(run.metrics)
    prefix = "diagnostic" if run.status == "completed" else "partial"
    return dict.fromkeys(run.metrics) | {f"{prefix}.{name}": value for name, value in run.metrics.items()}


def _prefixed(prefix: str, texts: Mapping[str, str]) -> Record:
    return {f"{prefix}.{name}": text for name, text in sorted(texts.items())}


def _records(runs: Sequence[Run]) -> list[Record]:
    names = benchmark_names(runs)
    sections = [
        (
            _facts(run, names[run.workload]),
            _figures(run),
            _prefixed("label", run.labels),
            _prefixed("version", run.versions),
        )
        for run in runs
    ]
    blank: Record = dict.fromkeys(name for alike in zip(*sections, strict=True) for part in alike for name in part)
    return [blank | facts | figures | labels | versions for facts, figures, labels, versions in sections]


def to_records(bundles_or_paths: Sources) -> list[Record]:
    """Return a flat dict for each run in the bundles, files or folders, oldest first, for `pandas.DataFrame`.

    All have the same keys, with None for what was not measured. The figures of a run that did not complete are under
    `partial.NAME`, and those of a diagnostic run under `diagnostic.NAME`.
    """
    return _records(in_table_order(load_runs(bundles_or_paths)))


# Where the decimal sign is a comma, spreadsheets start a cell after each semicolon. Some take full-width signs too.
_FORMULA_START = re.compile('(?:^|(?<=;))(?=[\\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str) or _NEGATIVE_NUMBER.fullmatch(cell):
        return cell
    return _FORMULA_START.sub("'", printable(cell))


def csv_text(records: Sequence[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, records[0]))
    writer.writerows(map(_inert, record.values()) for record in records)
    return text.getvalue()


def _mean_record(mean: Mean) -> Record:
    return {
        **_workload_cells(mean.first_run, mean.benchmark),
        "metric": mean.metric.name,
        "unit": mean.metric.unit,
        "runs": mean.interval.count,
        "mean": mean.interval.mean,
        "low": mean.interval.low,
        "high": mean.interval.high,
    }


def csv_files(runs: Sequence[Run], means: Sequence[Mean]) -> dict[str, str]:
    tables = {"runs.csv": _records(runs), "summary.csv": list(map(_mean_record, means))}
    return {name: csv_text(records) for name, records in tables.items() if records}
