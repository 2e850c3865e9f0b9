"""What analysis keeps of a bundle. It is small, so that ten thousand of them fit in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import SIDES, AbPlace
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema import BenchmarkBundle, BundleError, check_path
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.models.fields import instant
from isaaclab_bench.schema.workload import FIELDS, Difference, Workload, format_setting, is_ours, workload_of

Source = BenchmarkBundle | str | os.PathLike[str]
Sources = Source | Iterable[Source]
"""Bundles, or files and folders that hold them."""

_Item = TypeVar("_Item")
_NO_VERSIONS = ("git_branch", "git_dirty")
_IN_EVERY_TITLE = ("kind", "task", "num_envs", "rl_library", "measurement_mode")


@dataclass(frozen=True)
class Run:
    identity: Hashable
    """The same for two copies of one run, whatever format version they are in."""
    workload: Workload
    run_id: str
    status: str
    failure: str | None
    started: datetime
    metrics: Mapping[str, float | None]
    """By name. The first is the kind's headline figure."""
    target: tuple[float, int] | None
    versions: Mapping[str, str]
    commit: str | None
    is_ours: bool
    is_disturbed: bool
    ab: AbPlace | None

    @property
    def headline(self) -> float | None:
        return next(iter(self.metrics.values()))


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


def run_of(bundle: BenchmarkBundle) -> Run:
    run, evidence = bundle.run, bundle.evidence
    metrics = {name: metric.value for name, metric in metrics_of(bundle).items()}
    target = evidence.training.target if evidence and evidence.training else None
    checkout = evidence.task_repository if evidence else None
    what = (bundle.kind, run.run_id, run.task, run.num_envs, run.seed, run.status, bundle.hardware.hostname)
    return Run(
        identity=(
            *what,
            run.start_time_utc,
            run.end_time_utc,
            run.config.physics_backend,
            next(iter(metrics.values())),
        ),
        workload=workload_of(bundle),
        run_id=run.run_id,
        status=run.status,
        failure=evidence.failure.message if evidence and evidence.failure else None,
        started=instant(run.start_time_utc),
        metrics=metrics,
        target=(target.threshold, target.window) if target else None,
        versions=_versions(bundle),
        commit=checkout.commit if checkout else bundle.versions.git_commit,
        is_ours=is_ours(bundle),
        is_disturbed=bool(evidence and evidence.disturbances),
        ab=AbPlace.from_labels(evidence.labels) if evidence else None,
    )


def bundles_in(sources: Sources) -> Iterator[BenchmarkBundle]:
    """One at a time. Raises `BundleError` at the first bad one."""
    for source in [sources] if isinstance(sources, BenchmarkBundle | str | os.PathLike) else sources:
        if isinstance(source, BenchmarkBundle):
            yield source
        elif isinstance(source, str | os.PathLike):
            for verdict in check_path(source):
                if verdict.bundle is None:
                    raise BundleError(verdict.problems, verdict.source)
                yield verdict.bundle
        else:
            raise UsageError(f"Expected a bundle or a path, not a {type(source).__name__}.")


def each_once(items: Iterable[_Item], run_in: Callable[[_Item], Run]) -> list[_Item]:
    """The same run, given twice, counts once. The copy with our evidence says the most about it."""
    kept: dict[Hashable, _Item] = {}
    for item in items:
        identity = run_in(item).identity
        if not run_in(kept.setdefault(identity, item)).is_ours:
            kept[identity] = item
    return list(kept.values())


def sides_apart(runs: Sequence[Run]) -> list[Run]:
    """Two checkouts run the same workload, but a mean over both describes neither. The side becomes an option."""
    seen = {(run.ab.test, run.ab.side, run.workload) for run in runs if run.ab}

    def apart(run: Run) -> Run:
        if run.ab is None or not all((run.ab.test, side, run.workload) in seen for side in SIDES):
            return run
        options = (*(run.workload.options or ()), f"ab_side={run.ab.side}")
        return replace(run, workload=replace(run.workload, options=options))

    return list(map(apart, runs))


def distinct_runs(sources: Sources) -> list[Run]:
    return sides_apart(each_once(map(run_of, bundles_in(sources)), lambda run: run))


def versions_seen(runs: Iterable[Run]) -> dict[str, list[str]]:
    """Each package's versions, in the order in which they appear."""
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
    """A name for each, with as much detail as it takes to tell it from the others."""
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
