"""The input files of Bencher and of github-action-benchmark."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.exports.benchmarks import Mean, digest, plain

_BENCHER_FILES = ("bencher_v0.json", "bencher_v1.json")
_GITHUB_ACTION_FILES = {
    "higher": "github_action_bigger_is_better.json",
    "lower": "github_action_smaller_is_better.json",
}
_MEASURE_KEY_LIMIT = 64


def _json_files(contents: Mapping[str, object]) -> dict[str, str]:
    """Neither service takes an empty file."""
    return {name: json.dumps(each, indent=2, allow_nan=False) + "\n" for name, each in contents.items() if each}


def _metric_key(metric: str) -> str:
    """A startup phase is named by its file, so it may be any text."""
    key = plain(metric)
    if key == metric and len(key.encode()) <= _MEASURE_KEY_LIMIT:
        return key
    suffix = f"_{digest(metric)}"
    return key.encode()[: _MEASURE_KEY_LIMIT - len(suffix)].decode(errors="ignore") + suffix


def bencher_files(means: Sequence[Mean]) -> dict[str, str]:
    """Version 1 gets no parameters: its 8 cannot hold a workload, and it merges entries that agree in them."""
    benchmarks: dict[str, dict[str, dict[str, float]]] = {}
    for mean in means:
        figures = {"value": mean.interval.mean, "lower_value": mean.interval.low, "upper_value": mean.interval.high}
        measures = benchmarks.setdefault(mean.benchmark, {})
        measures[_metric_key(mean.metric.name)] = {name: value for name, value in figures.items() if value is not None}
    as_entries = {name: [{"measures": measures}] for name, measures in benchmarks.items()}
    return _json_files(dict(zip(_BENCHER_FILES, (benchmarks, as_entries), strict=True)))


def _action_entry(mean: Mean) -> dict[str, object]:
    interval = mean.interval
    entry: dict[str, object] = {
        "name": f"{mean.benchmark} {_metric_key(mean.metric.name)}",
        "unit": mean.metric.unit,
        "value": interval.mean,
        "extra": plural(interval.count, "run"),
    }
    if interval.high is not None:
        entry["range"] = f"± {interval.high - interval.mean:.6g}"
        entry["extra"] = f"mean of {entry['extra']}, with its 95% interval"
    return entry


def github_action_files(means: Sequence[Mean]) -> dict[str, str]:
    """Leave the episode return out: the action alerts on a ratio, which points the wrong way below zero."""
    tracked = [mean for mean in means if not mean.metric.is_signed]
    return _json_files(
        {
            name: [_action_entry(mean) for mean in tracked if mean.metric.better == direction]
            for direction, name in _GITHUB_ACTION_FILES.items()
        }
    )
