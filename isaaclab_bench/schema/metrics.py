"""The figures of a bundle that people ask for, each with one name, unit and meaning everywhere."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from isaaclab_bench._text import plural
from isaaclab_bench.schema.models.bundles import BenchmarkBundle, PlayBundle, StartupBundle, TrainingBundle
from isaaclab_bench.schema.models.measured import StartupTime
from isaaclab_bench.schema.pointers import pointer
from isaaclab_bench.schema.unmeasured import Figures

_TIMING = "/runtime/environment_step_timing"


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: str
    value: float | None
    """None if it was not measured."""
    note: str = ""
    """Why it was not measured, or what else a reader must know."""

    def __post_init__(self) -> None:
        if self.value is not None and not math.isfinite(self.value):  # A quotient or a sum of absurd figures.
            object.__setattr__(self, "value", None)
            object.__setattr__(self, "note", "it is out of range")


class _Reader(Figures):
    def metric(self, name: str, label: str, unit: str, location: str, note: str = "") -> Metric:
        value = self.get(location)
        return Metric(name, label, unit, value, note if value is not None else self.why_unmeasured(location) or "")

    def total(self, name: str, label: str, locations: list[str], note: str = "") -> Metric:
        why = next(filter(None, map(self.why_unmeasured, locations)), None)
        seconds = None if why or not locations else sum(self.get(location) or 0.0 for location in locations)
        return Metric(name, label, "s", seconds, why or note)


def _throughput(figures: _Reader) -> Metric:
    """Work over time from the bundle's own counts, since Isaac Lab's training and play files hold a mean of rates."""
    stated = figures.metric("total_fps", "Total FPS", "frames/s", "/runtime/total_fps/mean")
    seconds, count, frames = (
        figures.get(f"/runtime/{name}") for name in ("total_wall_time_s", "iterations_completed", "steps_per_iteration")
    )
    if stated.value is None or not (seconds and count and frames):
        return Metric(stated.name, stated.label, stated.unit, None, stated.note or "the run timed nothing")
    fps = frames * count / seconds
    note = (
        f"the file states {stated.value:,.0f}, which is not frames over time"
        if not math.isclose(stated.value, fps, rel_tol=1e-3)
        else ""
    )
    return Metric(stated.name, stated.label, stated.unit, fps, note)


def _step_metrics(bundle: BenchmarkBundle, figures: _Reader) -> Iterator[Metric]:
    if steps := bundle.evidence and bundle.evidence.steps:
        noun = "Step time" if steps.basis == "completion" else "Step submission time"
        name = noun.lower().replace(" ", "_")
        for percentile, label in (("p50", "median"), ("p99", "p99")):
            yield figures.metric(f"{name}_{percentile}_s", f"{noun}, {label}", "s", f"/evidence/steps/{percentile}_s")
    if figures.get(f"{_TIMING}/simulation_step_calls"):
        yield figures.metric("simulation_time_s", "Simulation, per step", "s", f"{_TIMING}/simulation_step_time_s/mean")
        yield figures.metric(
            "outside_simulation_time_s", "Outside it, per step", "s", f"{_TIMING}/outside_simulation_step_time_s/mean"
        )


def _training_metrics(bundle: TrainingBundle, figures: _Reader) -> Iterator[Metric]:
    yield figures.metric("reward", "Episode return", "", "/learning/reward/final_raw", "latest")
    yield figures.metric("episode_length", "Episode length", "steps", "/learning/ep_length/final_raw", "latest")
    yield figures.metric("success_rate", "Success rate", "", "/success_rate")
    if training := bundle.evidence and bundle.evidence.training:
        at = "/evidence/training"
        yield figures.metric("steady_fps", "Steady FPS", "frames/s", f"{at}/steady_fps", "without the first iteration")
        yield figures.metric("one_off_s", "One-off cost", "s", f"{at}/one_off_s", "of the first iteration")
        if target := training.target:
            goal = f"success of {target.threshold:g}, {plural(target.window, 'time')} in a row"
            when = f"iteration {target.iteration:,}, {target.frames:,} frames" if target.frames else "not reached"
            yield Metric("time_to_success_s", "Time to success", "s", target.time_s, f"{goal}: {when}")


def _play_metrics(bundle: PlayBundle, figures: _Reader) -> Iterator[Metric]:
    episodes = bundle.evidence and bundle.evidence.episodes
    pooled = f"pooled over {plural(episodes.count, 'episode')}" if episodes else "pooled"
    yield figures.metric("reward", "Episode return", "", "/reward/mean", pooled)
    yield figures.metric("episode_length", "Episode length", "steps", "/ep_length/mean", pooled)
    if episodes and episodes.count:
        note = f"{plural(episodes.envs, 'env')} weighted equally"
        yield figures.metric("reward_by_env", "Return, by env", "", "/evidence/episodes/reward_by_env", note)
        yield figures.metric("length_by_env", "Length, by env", "steps", "/evidence/episodes/length_by_env", note)
    yield figures.metric("success_rate", "Success rate", "", "/success_rate")


def _timed_metrics(bundle: BenchmarkBundle, figures: _Reader) -> Iterator[Metric]:
    if ranks := bundle.evidence and bundle.evidence.ranks:
        note = "a rank did not complete" if ranks.total_fps is None else f"all {plural(len(ranks.each), 'rank')}"
        yield Metric("total_fps", "Total FPS", "frames/s", ranks.total_fps, note)
    else:
        yield _throughput(figures)
    if isinstance(bundle, TrainingBundle):
        note = "" if bundle.evidence and bundle.evidence.tool_version else "a mean of rates"
        yield figures.metric("collection_fps", "Collection FPS", "frames/s", "/runtime/collection_fps/mean", note)
    yield figures.metric("iterations", "Iterations", "", "/runtime/iterations_completed")
    yield figures.metric("wall_time_s", "Timed window", "s", "/runtime/total_wall_time_s")
    yield figures.metric("iteration_time_s", "Iteration time, mean", "s", "/runtime/iteration_time_s/mean")
    yield from _step_metrics(bundle, figures)
    if isinstance(bundle, TrainingBundle):
        yield from _training_metrics(bundle, figures)
    elif isinstance(bundle, PlayBundle):
        yield from _play_metrics(bundle, figures)
    phases = [f"/runtime/startup_time_s/{name}" for name in StartupTime.model_fields]
    partial = "the file holds only some phases" if any(figures.get(phase) is None for phase in phases) else ""
    yield figures.total("startup_time_s", "Startup", phases, partial)
    yield figures.metric("cpu_util_pct", "CPU use", "%", "/resources/cpu_util_pct/mean", "100% is one core")
    yield figures.metric("ram_peak_gb", "RAM, peak", "GiB", "/resources/ram_gb/peak")
    yield figures.metric("gpu_util_pct", "GPU use", "%", "/resources/gpu_util_pct/mean", "whole device")
    yield figures.metric("gpu_mem_peak_gb", "GPU memory, peak", "GiB", "/resources/gpu_mem_gb/peak", "whole device")


def _rank_metrics(bundle: BenchmarkBundle) -> Iterator[Metric]:
    ranks = bundle.evidence.ranks if bundle.evidence else None
    for each in ranks.each if ranks else ():
        slowest = "slowest" if ranks and each.rank == ranks.slowest else None
        note = ", ".join(filter(None, (each.hostname, each.device, each.failure, slowest)))
        if isinstance(bundle, StartupBundle):
            yield Metric(f"rank_{each.rank}_startup_s", f"Rank {each.rank}", "s", each.time_s, note)
        else:
            yield Metric(f"rank_{each.rank}_fps", f"Rank {each.rank}", "frames/s", each.fps, note)


def metrics_of(bundle: BenchmarkBundle) -> dict[str, Metric]:
    """By name. The first is the kind's headline figure."""
    figures = _Reader(bundle)
    if isinstance(bundle, StartupBundle):
        phases = {name: pointer(("phases", name, "total_time_s")) for name in bundle.phases}
        found = [figures.total("startup_time_s", "Startup", list(phases.values()))]
        found += [figures.metric(f"phase_{name}_s", name, "s", location) for name, location in phases.items()]
    else:
        found = list(_timed_metrics(bundle, figures))
    found += _rank_metrics(bundle)
    return {metric.name: metric for metric in found}
