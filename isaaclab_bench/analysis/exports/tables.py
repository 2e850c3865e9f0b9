"""CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.exports.means import Mean
from isaaclab_bench.analysis.exports.records import Cell, Record, Row, records_of, workload_cells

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
