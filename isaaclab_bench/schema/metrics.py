"""The figures of a bundle that people ask for. Each is a row of `METRICS`, with one name and meaning everywhere."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.schema.models.bundles import BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.models.measured import StartupTime
from isaaclab_bench.schema.pointers import pointer
from isaaclab_bench.schema.unmeasured import Figures

EXTRA_PREFIX = "extra."

_Found = tuple[float | None, str]
_Source = Callable[[Any, Figures], _Found | None]
"""It returns a value with its note, or None if the bundle has no such figure to speak of."""

_TIMED = ("runtime", "training", "play")
_AGENT = ("training", "play")
_TIMING = "/runtime/environment_step_timing"


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: str
    source: str | _Source
    """This is a JSON Pointer, or a function where one pointer is not enough."""
    _: KW_ONLY
    kinds: tuple[str, ...] = _TIMED
    note: str = ""
    better: Literal["higher", "lower"] | None = None
    """Only a metric with a better and a worse is compared and tracked."""
    threshold: float | None = None
    """A smaller change does not count. Without one, the comparison's own threshold holds."""
    alias: str | None = None
    """`--metric` takes this name too, which several rows may share."""
    is_signed: bool = False
    """It can be 0 or less, so its changes are differences and not ratios."""
    at_most: float = math.inf
    """No interval reaches beyond this, or below 0 unless it is signed."""
    is_count: bool = False
    """It has no noise, so any growth from 0 is a change."""
    is_tracked: bool = True
    """The exports for tracking services hold its mean."""


@dataclass(frozen=True)
class MetricValue:
    metric: Metric
    value: float | None
    """It is None if it was not measured."""
    note: str = ""
    """This says why it was not measured, or what else a reader must know."""


def _at(figures: Figures, location: str, note: str = "") -> _Found:
    value = figures.get(location)
    return value, note if value is not None else figures.why_unmeasured(location) or ""


def _evidence(bundle: BenchmarkBundle, name: str) -> Any:
    return getattr(bundle.evidence, name, None)


def _total_fps(bundle: BenchmarkBundle, figures: Figures) -> _Found:
    """Divide the bundle's own work by its time, since Isaac Lab's training and play files hold a mean of rates."""
    if ranks := _evidence(bundle, "ranks"):
        note = "a rank did not complete" if ranks.total_fps is None else f"all {plural(len(ranks.each), 'rank')}"
        return ranks.total_fps, note
    stated, why = _at(figures, "/runtime/total_fps/mean")
    seconds, count, frames = (
        figures.get(f"/runtime/{name}") for name in ("total_wall_time_s", "iterations_completed", "steps_per_iteration")
    )
    if stated is None or not (seconds and count and frames):
        return None, why or "the run timed nothing"
    fps = (figures.get("/evidence/training/total_frames") or frames * count) / seconds
    agrees = math.isclose(stated, fps, rel_tol=1e-3)
    return fps, "" if agrees else f"the file states {stated:,.0f}, which is not frames over time"


SIMULATED_TIME = "simulated_s_per_s"
SYNCS = "syncs_per_step"


def _simulated_time(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
    if not (step_s := figures.get("/evidence/frame/step_s")):
        return None
    fps = _total_fps(bundle, figures)[0]
    return fps and fps * step_s, f"over all envs; a frame is {quantity(step_s, 's')}"


def _collection_fps(bundle: BenchmarkBundle, figures: Figures) -> _Found:
    return _at(figures, "/runtime/collection_fps/mean", "" if _evidence(bundle, "tool_version") else "a mean of rates")


def _step_time(basis: str, percentile: str) -> _Source:
    def read(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
        steps = _evidence(bundle, "steps")
        return _at(figures, f"/evidence/steps/{percentile}_s") if steps and steps.basis == basis else None

    return read


def _if_split(field: str) -> _Source:
    def read(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
        return _at(figures, f"{_TIMING}/{field}/mean") if figures.get(f"{_TIMING}/simulation_step_calls") else None

    return read


def _of_episodes(field: str) -> _Source:
    def read(bundle: BenchmarkBundle, figures: Figures) -> _Found:
        if bundle.kind == "training":
            return _at(figures, f"/learning/{field}/final_raw", "latest")
        episodes = _evidence(bundle, "episodes")
        return _at(
            figures, f"/{field}/mean", f"pooled over {plural(episodes.count, 'episode')}" if episodes else "pooled"
        )

    return read


def _success_rate(bundle: BenchmarkBundle, figures: Figures) -> _Found:
    return _at(figures, "/success_rate", "a mean of the last iterations" * (bundle.kind == "training"))


def _final_success_rate(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
    return None if (value := figures.get("/learning/success_rate/final_raw")) is None else (value, "")


def _by_env(field: str) -> _Source:
    def read(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
        if not ((episodes := _evidence(bundle, "episodes")) and episodes.count):
            return None
        return _at(figures, f"/evidence/episodes/{field}", f"{plural(episodes.envs, 'env')} weighted equally")

    return read


def _of_our_training(field: str, note: str) -> _Source:
    def read(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
        return _at(figures, f"/evidence/training/{field}", note) if _evidence(bundle, "training") else None

    return read


def _when(target: Any) -> str:
    return f"iteration {target.iteration:,}, {target.frames:,} frames" if target.frames else "not reached"


def _time_to_success(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
    if not (target := getattr(_evidence(bundle, "training"), "target", None)):
        return None
    return target.time_s, f"success of {target.threshold:g}, {plural(target.window, 'time')} in a row: {_when(target)}"


def _time_to_return(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
    if not (target := getattr(_evidence(bundle, "training"), "return_target", None)):
        return None
    return target.time_s, f"a mean of {target.threshold:g} over {plural(target.episodes, 'episode')}: {_when(target)}"


def _syncs(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
    return _at(figures, "/evidence/syncs/per_step") if _evidence(bundle, "syncs") else None


RAM_LEAK, GPU_LEAK = "ram_leak_per_step", "gpu_leak_per_step"
LEAKS = {RAM_LEAK: "ram_growth", GPU_LEAK: "gpu_growth"}
"""Each of these metrics has its verdict in this field of the evidence's `memory`."""


def _leak(name: str) -> _Source:
    """Memory that is stable has no leak, whatever little it crept. A run on the CPU has no row for the GPU."""

    def read(bundle: BenchmarkBundle, figures: Figures) -> _Found | None:
        memory, engine = _evidence(bundle, "memory"), _evidence(bundle, "engine")
        if memory is None or (name == GPU_LEAK and not (engine and str(engine.device).startswith("cuda"))):
            return None
        growth = getattr(memory, LEAKS[name])
        return {"growing": growth.bytes_per_step, "stable": 0.0}.get(growth.verdict), growth.summary

    return read


def _phase_pointers(bundle: BenchmarkBundle) -> dict[str, str]:
    if isinstance(bundle, StartupBundle):
        return {name: pointer(("phases", name, "total_time_s")) for name in bundle.phases}
    return {name: f"/runtime/startup_time_s/{name}" for name in StartupTime.model_fields}


def _startup_time(bundle: BenchmarkBundle, figures: Figures) -> _Found:
    locations = _phase_pointers(bundle).values()
    if (why := next(filter(None, map(figures.why_unmeasured, locations)), None)) or not locations:
        return None, why or ""
    times = [figures.get(location) for location in locations]
    return sum(seconds or 0.0 for seconds in times), "the file holds only some phases" if None in times else ""


# The first row that a kind of bundle has is its headline figure, on which a verdict rests.
# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("total_fps", "Total FPS", "frames/s", _total_fps, better="higher"),
    Metric("collection_fps", "Collection FPS", "frames/s", _collection_fps, kinds=("training",), better="higher"),
    Metric(SIMULATED_TIME, "Simulated time", "s/s", _simulated_time),
    Metric("iterations", "Iterations", "", "/runtime/iterations_completed"),
    Metric("wall_time_s", "Timed window", "s", "/runtime/total_wall_time_s"),
    Metric("iteration_time_s", "Iteration time, mean", "s", "/runtime/iteration_time_s/mean"),
    Metric("step_time_p50_s", "Step time, median", "s", _step_time("completion", "p50")),
    Metric("step_time_p99_s", "Step time, p99", "s", _step_time("completion", "p99")),
    Metric("step_submission_time_p50_s", "Step submission time, median", "s", _step_time("submission", "p50")),
    Metric("step_submission_time_p99_s", "Step submission time, p99", "s", _step_time("submission", "p99")),
    Metric("simulation_time_s", "Simulation, per step", "s", _if_split("simulation_step_time_s")),
    Metric("outside_simulation_time_s", "Outside it, per step", "s", _if_split("outside_simulation_step_time_s")),
    Metric("reward", "Episode return", "", _of_episodes("reward"), kinds=_AGENT,
           better="higher", threshold=0.10, is_signed=True),
    Metric("episode_length", "Episode length", "steps", _of_episodes("ep_length"), kinds=_AGENT),
    Metric("reward_by_env", "Return, by env", "", _by_env("reward_by_env"), kinds=("play",)),
    Metric("length_by_env", "Length, by env", "steps", _by_env("length_by_env"), kinds=("play",)),
    Metric("success_rate", "Success rate", "", _success_rate, kinds=_AGENT, at_most=1),
    Metric("final_success_rate", "Success rate, latest", "", _final_success_rate, kinds=("training",), at_most=1),
    Metric("steady_fps", "Steady FPS", "frames/s", _of_our_training("steady_fps", "without the first iteration"),
           kinds=("training",)),
    Metric("one_off_s", "One-off cost", "s", _of_our_training("one_off_s", "of the first iteration"),
           kinds=("training",)),
    Metric("time_to_success_s", "Time to success", "s", _time_to_success, kinds=("training",),
           better="lower", threshold=0.20, alias="time_to_success"),
    Metric("time_to_return_s", "Time to return", "s", _time_to_return, kinds=("training",),
           better="lower", threshold=0.20, alias="time_to_return"),
    Metric("startup_time_s", "Startup", "s", _startup_time, kinds=(*_TIMED, "startup"),
           better="lower", threshold=0.10, alias="startup"),
    Metric(SYNCS, "Host syncs a step", "", _syncs, better="lower", threshold=0.01, alias="syncs", is_count=True),
    Metric("cpu_util_pct", "CPU use", "%", "/resources/cpu_util_pct/mean", note="100% is one core"),
    Metric("ram_peak_gb", "RAM, peak", "GiB", "/resources/ram_gb/peak",
           better="lower", threshold=0.10, alias="memory"),
    Metric("gpu_util_pct", "GPU use", "%", "/resources/gpu_util_pct/mean", note="whole device", at_most=100),
    Metric("gpu_mem_peak_gb", "GPU memory, peak", "GiB", "/resources/gpu_mem_gb/peak", note="whole device",
           better="lower", threshold=0.10, alias="memory"),
    Metric(RAM_LEAK, "RAM leak", "B/step", _leak(RAM_LEAK),
           better="lower", threshold=0.20, alias="memory_growth", is_count=True, is_tracked=False),
    Metric(GPU_LEAK, "GPU memory leak", "B/step", _leak(GPU_LEAK),
           better="lower", threshold=0.20, alias="memory_growth", is_count=True, is_tracked=False),
)}
# fmt: on


def headline_metric(kind: str) -> Metric:
    return next(metric for metric in METRICS.values() if kind in metric.kinds)


def _phase_metric(phase: str) -> Metric:
    """Return the row of a startup phase, which a file may name as it likes."""
    return Metric(f"phase_{phase}_s", phase, "s", pointer(("phases", phase, "total_time_s")), better="lower")


def extra_metric(key: str, better: Literal["higher", "lower"] | None = None) -> Metric:
    return Metric(f"{EXTRA_PREFIX}{key}", f"{EXTRA_PREFIX}{key}", "", pointer(("extra", key)), better=better)


def metric_named(name: str) -> Metric | None:
    """Return the row of a metric in the table, or of a phase."""
    is_phase = name.startswith("phase_") and name.endswith("_s")
    return _phase_metric(name[len("phase_") : -len("_s")]) if is_phase else METRICS.get(name)


def _rank_metrics(bundle: BenchmarkBundle) -> Iterator[Metric]:
    ranks = _evidence(bundle, "ranks")
    suffix, unit, field = ("startup_s", "s", "time_s") if bundle.kind == "startup" else ("fps", "frames/s", "fps")
    for each in ranks.each if ranks else ():
        facts = (each.hostname, each.device, each.failure, "slowest" if each.rank == ranks.slowest else None)
        found = getattr(each, field), ", ".join(filter(None, facts))
        yield Metric(f"rank_{each.rank}_{suffix}", f"Rank {each.rank}", unit, lambda *_, found=found: found)


def _read(metric: Metric, bundle: BenchmarkBundle, figures: Figures) -> MetricValue | None:
    source = metric.source
    if (found := _at(figures, source, metric.note) if isinstance(source, str) else source(bundle, figures)) is None:
        return None
    if found[0] is not None and not abs(found[0]) <= sys.float_info.max:  # It is a quotient or a sum of absurd figures.
        return MetricValue(metric, None, "it is out of range")
    return MetricValue(metric, *found)


def metrics_of(bundle: BenchmarkBundle) -> dict[str, MetricValue]:
    """Return the bundle's figures by name. The first is its headline figure."""
    figures, metrics = Figures(bundle), [metric for metric in METRICS.values() if bundle.kind in metric.kinds]
    metrics += map(_phase_metric, bundle.phases if isinstance(bundle, StartupBundle) else ())
    values = (_read(metric, bundle, figures) for metric in (*metrics, *_rank_metrics(bundle)))
    return {each.metric.name: each for each in values if each}


def further_values(bundle: BenchmarkBundle) -> dict[str, float | None]:
    """Return the figures that are shown only on request, by metric name: each phase, and each number in `extra`."""
    figures = Figures(bundle)
    phases = {_phase_metric(name).name: figures.get(location) for name, location in _phase_pointers(bundle).items()}
    extra = (_read(extra_metric(key), bundle, figures) for key in bundle.extra or ())
    return phases | {each.metric.name: each.value for each in extra if each and each.value is not None}
