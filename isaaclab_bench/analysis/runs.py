"""A stored run, as every command that reads folders sees it. It is small, so that ten thousand fit in memory."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import AbPlace, sides_apart
from isaaclab_bench.analysis.series import RunSeries, series_of
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema import BenchmarkBundle, BundleError, Checked, check_path
from isaaclab_bench.schema.metrics import further_values, metrics_of
from isaaclab_bench.schema.models.fields import instant
from isaaclab_bench.schema.workload import FIELDS, Difference, Workload, format_setting, is_ours, labels_of, workload_of

Source = BenchmarkBundle | Checked | str | os.PathLike[str]
Sources = Source | Iterable[Source]
"""These are bundles, or files and folders that hold them."""

_NO_VERSIONS = ("git_branch", "git_dirty")
_IN_EVERY_TITLE = ("kind", "task", "num_envs", "rl_library", "measurement_mode")


@dataclass(frozen=True)
class Run:
    identity: Hashable
    """It is the same for two copies of one run, whatever format version they are in."""
    workload: Workload
    run_id: str
    seed: int
    hostname: str
    labels: Mapping[str, str]
    status: str
    failure: str | None
    started: datetime
    metrics: Mapping[str, float | None]
    """These are the figures that `show` lists, by name. The first is the headline figure."""
    further: Mapping[str, float | None]
    """These are the startup phases and the numbers in `extra`, by metric name."""
    target: tuple[float, int] | None
    versions: Mapping[str, str]
    commit: str | None
    is_ours: bool
    is_disturbed: bool
    ab: AbPlace | None
    path: Path | None
    checkpoint_path: str | None
    series: RunSeries
    """They are empty unless they were asked for."""
    duration: str | None = None
    """This is what the request asked for in place of a number of steps."""

    @property
    def headline(self) -> float | None:
        return next(iter(self.metrics.values()))

    def value(self, metric: str) -> float | None:
        return self.metrics.get(metric, self.further.get(metric))


def _versions(bundle: BenchmarkBundle) -> dict[str, str]:
    found = {name: value for name, value in bundle.versions if isinstance(value, str) and name not in _NO_VERSIONS}
    if evidence := bundle.evidence:
        found |= evidence.packages
        if evidence.gpus and evidence.gpus[0].driver_version:
            found["nvidia_driver"] = evidence.gpus[0].driver_version
        found |= {"isaaclab_bench": evidence.tool_version} if evidence.tool_version else {}
        if checkout := evidence.task_repository:
            found["task_commit"] = checkout.commit + "+changes" * bool(checkout.dirty)
    return {name: value for name, value in found.items() if value != "unknown"}


def run_of(bundle: BenchmarkBundle, path: Path | None = None, *, with_series: bool = False) -> Run:
    run, evidence, labels = bundle.run, bundle.evidence, labels_of(bundle)
    metrics = {name: each.value for name, each in metrics_of(bundle).items()}
    target = evidence.training.target if evidence and evidence.training else None
    checkout = evidence.task_repository if evidence else None
    what = (bundle.kind, run.run_id, run.task, run.num_envs, run.seed, run.status, bundle.hardware.hostname)
    when = (run.start_time_utc, run.end_time_utc)
    return Run(
        identity=(*what, *when, run.config.physics_backend, next(iter(metrics.values()))),
        workload=workload_of(bundle),
        run_id=run.run_id,
        seed=run.seed,
        hostname=bundle.hardware.hostname,
        labels=labels,
        status=run.status,
        failure=evidence.failure.message if evidence and evidence.failure else None,
        started=instant(run.start_time_utc),
        metrics=metrics,
        further=further_values(bundle),
        target=(target.threshold, target.window) if target else None,
        versions=_versions(bundle),
        commit=checkout.commit if checkout else bundle.versions.git_commit,
        is_ours=is_ours(bundle),
        is_disturbed=bool(evidence and evidence.disturbances),
        ab=AbPlace.from_labels(labels) or (AbPlace.from_path(path) if path and not evidence else None),
        path=path,
        checkpoint_path=getattr(bundle, "checkpoint_path", None),
        series=series_of(bundle) if with_series else RunSeries({}, {}),
        duration=str(duration) if (duration := ((evidence and evidence.request) or {}).get("duration")) else None,
    )


def _bundles_in(sources: Sources) -> Iterator[tuple[BenchmarkBundle, Path | None]]:
    for source in [sources] if isinstance(sources, BenchmarkBundle | Checked | str | os.PathLike) else sources:
        if isinstance(source, BenchmarkBundle):
            yield source, None
        elif isinstance(source, Checked | str | os.PathLike):
            for checked in [source] if isinstance(source, Checked) else check_path(source):
                if checked.bundle is None:
                    raise BundleError(checked.problems, checked.source)
                yield checked.bundle, Path(checked.source) if checked.source else None
        else:
            raise UsageError(f"Expected a bundle or a path, not a {type(source).__name__}.")


def load_runs(sources: Sources, *, with_series: bool = False) -> list[Run]:
    """Read each run once, in the order given. Those with the same `workload` are repeats, and may be averaged.

    Raises `BundleError` at the first bad bundle, since a result must not rest on what is left.
    """
    kept: dict[Hashable, Run] = {}
    for bundle, path in _bundles_in(sources):
        run = run_of(bundle, path, with_series=with_series)
        # Of two copies, the one with our evidence says the most about the run.
        if not (first := kept.setdefault(run.identity, run)).is_ours:
            kept[run.identity] = replace(run, ab=run.ab or first.ab)
    return sides_apart(list(kept.values()))


def oldest_first(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.started)


def versions_seen(runs: Iterable[Run]) -> dict[str, list[str]]:
    """Return each package's versions, in the order in which they appear."""
    seen: dict[str, dict[str, None]] = {}
    for run in runs:
        for name, version in run.versions.items():
            seen.setdefault(name, {})[version] = None
    return {name: list(versions) for name, versions in seen.items()}


def by_workload(runs: Iterable[Run]) -> dict[Workload, list[Run]]:
    groups: dict[Workload, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.workload, []).append(run)
    return groups


def version_differences(baseline: Sequence[Run], candidate: Sequence[Run]) -> tuple[Difference, ...]:
    """What one side does not record is unknown, and no difference."""
    before, after = versions_seen(baseline), versions_seen(candidate)

    def listed(versions: list[str]) -> str:
        return ", ".join(sorted(versions)) if len(versions) <= 3 else plural(len(versions), "version")

    changed = (name for name in before if name in after and {*before[name]} != {*after[name]})
    return tuple(Difference(name, listed(before[name]), listed(after[name])) for name in changed)


def _short_title(workload: Workload) -> str:
    envs = None if workload.num_envs is None else plural(workload.num_envs, "env")
    mode = None if workload.measurement_mode == "normal" else workload.measurement_mode
    return f"{workload.task} ({', '.join(filter(None, (workload.kind, workload.rl_library, envs, mode)))}"


def titles(workloads: Iterable[Workload]) -> dict[Workload, str]:
    """Return a name for each, with as much detail as it takes to tell it from the others."""
    alike: dict[str, list[Workload]] = {}
    for workload in dict.fromkeys(workloads):
        alike.setdefault(_short_title(workload), []).append(workload)
    named = {}
    for title, group in alike.items():
        telling = [
            name for name in FIELDS if name not in _IN_EVERY_TITLE and len({getattr(each, name) for each in group}) > 1
        ]
        for workload in group:
            named[workload] = (
                title + "".join(f", {name} {format_setting(getattr(workload, name))}" for name in telling) + ")"
            )
    return named
