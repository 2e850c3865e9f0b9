"""A stored run, as every command that reads folders sees it. It is small, so that ten thousand fit in memory."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import AbPlace, sides_apart
from isaaclab_bench.analysis.frames import frame_words, reset_words
from isaaclab_bench.analysis.series import RunSeries, series_of
from isaaclab_bench.analysis.sources import Sources, bundles_in
from isaaclab_bench.schema import BenchmarkBundle, Failure, PlayBundle, RuntimeBundle, TrainingBundle
from isaaclab_bench.schema.metrics import LEAKS, further_values, metrics_of
from isaaclab_bench.schema.models.fields import instant
from isaaclab_bench.schema.storage.flat.copies import Trace, copies_among, is_imported, trace_of
from isaaclab_bench.schema.storage.flat.importing import COMMIT_DATE, UNDATED
from isaaclab_bench.schema.unmeasured import seed_of
from isaaclab_bench.schema.workload import (
    FIELDS,
    RECORD,
    Difference,
    Workload,
    as_first_tracked,
    format_setting,
    is_ours,
    is_unsteady,
    labels_of,
    without_later_fields,
    workload_of,
)

DIRTY = "+changes"
DAY, MINUTE = "%Y-%m-%d", "%Y-%m-%d %H:%M UTC"
"""These are forms for `format_time`."""
_FEWEST_DRAWN_FRAMES = 3
_NO_VERSIONS = ("git_branch", "git_dirty")
_IN_EVERY_TITLE = ("kind", "task", "num_envs", "rl_library", "measurement_mode")


@dataclass(frozen=True)
class Run:
    identity: tuple[Hashable, ...]
    """Two copies of one run share one of these keys, whatever their names and their format versions."""
    workload: Workload
    run_id: str
    seed: int | None
    hostname: str
    labels: Mapping[str, str]
    status: str
    failure: str | None
    started: datetime
    metrics: Mapping[str, float | None]
    """These are the figures that `show` lists, by name. The first is the headline figure."""
    further: Mapping[str, float | None]
    """These are the startup phases and the numbers in `extra`, by metric name."""
    targets: Mapping[str, tuple[float, int]]
    """Each time to a target has its threshold and its window here, by metric name."""
    growth: Mapping[str, float]
    """These are the bytes a step behind each leak's metric, also where they are no leak."""
    versions: Mapping[str, str]
    commit: str | None
    is_edited: bool
    """A tracked file differed from the commit. Untracked files do not count, since they may be earlier results."""
    is_ours: bool
    is_disturbed: bool
    ab: AbPlace | None
    path: Path | None
    checkpoint_path: str | None
    series: RunSeries
    """They are empty unless they were asked for."""
    conditions: Mapping[str, str]
    """These are its `length` and its `warm-up`, where the file says. They are no part of the workload."""
    is_unsteady: bool
    first_tracked_as: Mapping[str, Any]
    committed: datetime | None
    request: Mapping[str, Any] | None
    is_imported: bool
    trace: Trace
    frame_words: str | None
    reset_words: str | None
    failure_record: Failure | None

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
        if limits := sorted({f"{gpu.power_limit_w:g} W" for gpu in evidence.gpus if gpu.power_limit_w}):
            found["gpu_power_limit"] = ", ".join(limits)
        found |= {"isaaclab_bench": evidence.tool_version} if evidence.tool_version else {}
        if checkout := evidence.task_repository:
            found["task_commit"] = checkout.commit + DIRTY * bool(checkout.dirty)
    return {name: value for name, value in found.items() if value != "unknown"}


def _identity(bundle: BenchmarkBundle, headline: float | None) -> tuple[Hashable, ...]:
    run, uuid = bundle.run, bundle.evidence and bundle.evidence.run_uuid
    what = (bundle.kind, run.task, run.num_envs, run.seed, run.status, bundle.hardware.hostname)
    facts = (run.start_time_utc, run.end_time_utc, run.config.physics_backend, headline)
    # A copy may have got another name, or have lost its evidence.
    return (*what, *facts, run.run_id), (uuid, headline) if uuid else (*what, *facts)


def _conditions(bundle: BenchmarkBundle) -> Iterator[tuple[str, str]]:
    request = (bundle.evidence and bundle.evidence.request) or {}
    if isinstance(bundle, TrainingBundle) and request.get("workflow") == RECORD:  # It may have stated no budget.
        runtime = bundle.runtime
        yield "length", f"{plural(runtime.iterations_completed, 'iteration')} of {runtime.steps_per_iteration:,} frames"
    if not isinstance(bundle, RuntimeBundle | PlayBundle):
        return
    timing, duration = bundle.runtime.environment_step_timing, request.get("duration")
    yield "length", f"{duration} s" if duration else plural(bundle.runtime.iterations_completed, "step")
    stated = [each for each in (request.get("warmup_steps"), timing and timing.warmup_steps) if isinstance(each, int)]
    if stated:
        yield "warm-up", " or ".join(plural(each, "step") for each in dict.fromkeys(stated))


def _targets(bundle: BenchmarkBundle) -> Iterator[tuple[str, tuple[float, int]]]:
    training = bundle.evidence.training if bundle.evidence else None
    if training and training.target:
        yield "time_to_success_s", (training.target.threshold, training.target.window)
    if training and training.return_target:
        yield "time_to_return_s", (training.return_target.threshold, training.return_target.episodes)


def _commit_date(bundle: BenchmarkBundle) -> datetime | None:
    checkout = bundle.evidence.task_repository if bundle.evidence else None
    text = checkout.commit_date if checkout else (bundle.extra or {}).get(COMMIT_DATE)
    try:
        return instant(text) if isinstance(text, str) else None
    except (ValueError, OverflowError):  # The schema takes any text there.
        return None


def run_of(bundle: BenchmarkBundle, path: Path | None = None, *, with_series: bool = False) -> Run:
    run, evidence, labels = bundle.run, bundle.evidence, labels_of(bundle)
    metrics = {name: each.value for name, each in metrics_of(bundle).items()}
    checkout, memory = (evidence.task_repository, evidence.memory) if evidence else (None, None)
    rates = {name: getattr(memory, field).bytes_per_step for name, field in LEAKS.items()} if memory else {}
    return Run(
        identity=_identity(bundle, next(iter(metrics.values()))),
        workload=workload_of(bundle),
        run_id=run.run_id,
        seed=seed_of(bundle),
        hostname=bundle.hardware.hostname,
        labels=labels,
        status=run.status,
        failure=evidence.failure.message if evidence and evidence.failure else None,
        started=instant(run.start_time_utc),
        metrics=metrics,
        further=further_values(bundle),
        targets=dict(_targets(bundle)),
        growth={name: rate for name, rate in rates.items() if rate is not None},
        versions=_versions(bundle),
        commit=checkout.commit if checkout else bundle.versions.git_commit,
        is_edited=bool(checkout and checkout.edited),
        is_ours=is_ours(bundle),
        is_disturbed=bool(evidence and evidence.disturbances),
        ab=AbPlace.from_labels(labels) or (AbPlace.from_path(path) if path and not evidence else None),
        path=path,
        checkpoint_path=getattr(bundle, "checkpoint_path", None),
        series=series_of(bundle) if with_series else RunSeries(),
        conditions=dict(_conditions(bundle)),
        is_unsteady=is_unsteady(bundle),
        first_tracked_as=as_first_tracked(bundle),
        committed=_commit_date(bundle),
        request=evidence.request if evidence else None,
        is_imported=is_imported(bundle),
        trace=trace_of(bundle),
        frame_words=frame_words(bundle),
        reset_words=reset_words(bundle),
        failure_record=evidence.failure if evidence else None,
    )


def _settings_known(workload: Workload) -> int:
    return len(workload.frame or ()) + len(workload.threads or ()) + bool(workload.cores) + bool(workload.cpu_family)


def _with_gaps_filled(runs: list[Run]) -> list[Run]:
    """Make repeats of runs that differ only in what some did not record, unless that could be one of several things."""
    alike: dict[Workload, list[Workload]] = {}
    for workload in dict.fromkeys(run.workload for run in runs):
        alike.setdefault(without_later_fields(workload), []).append(workload)
    fullest: dict[Workload, Workload] = {}
    for group in alike.values():
        for workload in group:
            fitting = [other for other in group if not workload.differences(other)]
            if not any(first.differences(second) for first, second in itertools.combinations(fitting, 2)):
                fullest[workload] = max(fitting, key=_settings_known)
    return [replace(run, workload=fullest.get(run.workload, run.workload)) for run in runs]


def _spanning(frames: Sequence[tuple[str, ...]]) -> Iterator[str]:
    values: dict[str, list[str]] = {}
    for name, _, value in (setting.partition("=") for frame in frames for setting in frame):
        values.setdefault(name, []).append(value)
    for name, seen in values.items():
        yield f"{name}={'..'.join(dict.fromkeys((min(seen, key=float), max(seen, key=float))))}"


def _with_drawn_frames_joined(runs: list[Run]) -> list[Run]:
    """A task that randomizes its time step has a frame for each seed. Those runs are repeats, of the whole range."""
    drawn: dict[Workload, set[tuple[int | None, tuple[str, ...]]]] = {}
    for run in runs:
        if run.workload.frame:
            drawn.setdefault(replace(run.workload, frame=None), set()).add((run.seed, run.workload.frame))
    joined: dict[Workload, Workload] = {}
    for workload, pairs in drawn.items():
        seeds, frames = zip(*pairs, strict=True)
        if len({*seeds}) == len({*frames}) == len(pairs) >= _FEWEST_DRAWN_FRAMES:
            whole = replace(workload, frame=tuple(_spanning(frames)))
            joined |= {replace(workload, frame=frame): whole for frame in frames}
    return [replace(run, workload=joined.get(run.workload, run.workload)) for run in runs]


def load_runs(sources: Sources, *, with_series: bool = False) -> list[Run]:
    """Read each run once, in the order given. Those with the same `workload` are repeats, and may be averaged.

    Raises `BundleError` at the first bad bundle, since a result must not rest on what is left.
    """
    return dedupe([run_of(bundle, path, with_series=with_series) for bundle, path in bundles_in(sources)])


def dedupe(runs: Sequence[Run]) -> list[Run]:
    """Leave out the copies, and give repeats the same `workload`."""
    kept: list[Run] = []
    places: dict[Hashable, int] = {}
    copies = copies_among([run.trace for run in runs])
    for run in (run for at, run in enumerate(runs) if at not in copies):
        place = next((places[key] for key in run.identity if key in places), len(kept))
        places |= dict.fromkeys(run.identity, place)
        if place == len(kept):
            kept.append(run)
        elif not (first := kept[place]).is_ours:  # Of two copies, the one with our evidence says the most.
            kept[place] = replace(run, ab=run.ab or first.ab)
    return _with_gaps_filled(_with_drawn_frames_joined(sides_apart(kept)))


def oldest_first(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.started)


def format_time(started: datetime, form: str = "%Y-%m-%d %H:%M") -> str:
    return "no date" if started == UNDATED else f"{started:{form}}"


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

    changed = [name for name in before if name in after and {*before[name]} != {*after[name]}]
    changed.sort(key=lambda name: not name.endswith("_commit"))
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


def title_of(workload: Workload) -> str:
    """Return its name where no other workload stands beside it."""
    return titles([workload])[workload]
