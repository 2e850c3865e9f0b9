"""Turns a bundle into Isaac Lab's flat rows. A value that was not measured gets no row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from isaaclab_bench.formats.formatters import NON_FINITE, FlatResult
from isaaclab_bench.formats.recorder_rows import bundle_recorder_data
from isaaclab_bench.formats.records import ListMeasurement, Measurement, SingleMeasurement
from isaaclab_bench.measure.timers import SCOPES
from isaaclab_bench.schema import BenchmarkBundle, Figures, PlayBundle, RuntimeBundle, StartupBundle, TrainingBundle
from isaaclab_bench.schema.models.fields import instant
from isaaclab_bench.schema.pointers import pointer
from isaaclab_bench.schema.storage.flat.importing import STARTUP_ROWS
from isaaclab_bench.schema.unmeasured import seed_of
from isaaclab_bench.schema.workload import is_diagnostic

_MS_PER_S = 1000
_NEVER_CONVERGED = -1
_WARMUP = "environment_step_warmup_steps"
_MODE = "environment_step_measurement_mode"
_INFO_KEYS = {
    "runtime": ("task", "num_envs", "num_steps", _WARMUP, _MODE, "world_size"),
    "startup": ("task", "seed", "num_envs", "top_n", "world_size"),
    "training": ("task", "seed", "num_envs", "max_iterations", "algorithm", _MODE, _WARMUP, "world_size"),
    "play": ("task", "num_envs", "num_steps", "algorithm", _MODE, _WARMUP),
}


def flat_result(bundle: BenchmarkBundle) -> FlatResult:
    """Build all that the flat formats hold for a workflow's run, from its bundle alone."""
    result = FlatResult(f"benchmark_{bundle.kind}", instant(bundle.run.start_time_utc), _info_facts(bundle))
    result.bundle = bundle
    for phase, rows in bundle_rows(bundle):
        result.add(phase, rows)
    for phase, data in bundle_recorder_data(bundle).items():
        result.add(phase, data.measurements, data.metadata)
    return result


def bundle_rows(bundle: BenchmarkBundle) -> Iterator[tuple[str, list[Measurement]]]:
    """Yield each phase's name with its rows."""
    figures = Figures(bundle)
    if isinstance(bundle, StartupBundle):
        yield from _profile_rows(bundle, figures)
        return
    yield "startup", _startup_rows(figures)
    yield "runtime", _runtime_rows(bundle, figures)
    if isinstance(bundle, TrainingBundle):
        yield "train", _training_rows(bundle, figures)
    elif isinstance(bundle, PlayBundle) and (rows := _play_rows(figures)):
        yield "play", rows


def failure_facts(bundle: BenchmarkBundle) -> dict[str, Any]:
    """Return the facts that say that a run failed or had values that were not finite. A sound run has none."""
    evidence, facts = bundle.evidence, dict[str, Any]()
    if bundle.run.status != "completed":
        failure = evidence and evidence.failure
        facts |= {"status": bundle.run.status, "failure": failure.message if failure else None}
    if evidence and evidence.non_finite:
        facts[NON_FINITE] = dict(evidence.non_finite)
    return facts


def _info_facts(bundle: BenchmarkBundle) -> dict[str, Any]:
    run = bundle.run
    facts: dict[str, Any] = {"task": run.task, "seed": seed_of(bundle), "num_envs": run.num_envs}
    facts |= {"max_iterations": run.max_iterations, "world_size": (bundle.extra or {}).get("world_size", 1)}
    if isinstance(bundle, StartupBundle):
        facts["top_n"] = bundle.config.top_n
    else:
        request = (bundle.evidence and bundle.evidence.request) or {}
        facts["num_steps"] = request.get("num_steps", bundle.runtime.iterations_completed)
        if bundle.run.framework == "skrl" and (agent := bundle.evidence and bundle.evidence.agent):
            facts["algorithm"] = agent.algorithm.upper()
        if timing := bundle.runtime.environment_step_timing:
            facts |= {_WARMUP: Figures(bundle).get("/runtime/environment_step_timing/warmup_steps")}
            facts |= {_MODE: timing.measurement_mode}
    return {key: facts.get(key) for key in _INFO_KEYS[bundle.kind]} | failure_facts(bundle)


class _Rows:
    def __init__(self, figures: Figures) -> None:
        self.figures = figures
        self.rows: list[Measurement] = []

    def single(self, name: str, location: str, unit: str) -> None:
        if (value := self.figures.get(location)) is not None:
            self.rows.append(SingleMeasurement(name, value * _MS_PER_S if unit == "ms" else value, unit))

    def stats(self, name: str, location: str, unit: str) -> None:
        for word, key in (("Mean", "mean"), ("Std", "std"), ("Max", "peak")):
            self.single(f"{word} {name}", f"{location}/{key}", unit)


def _startup_rows(figures: Figures) -> list[Measurement]:
    phase = _Rows(figures)
    locations = {f"/runtime/startup_time_s/{key}": name for key, name in STARTUP_ROWS.items()}
    for location, name in locations.items():
        phase.single(name, location, "ms")
    if not any(map(figures.why_unmeasured, locations)):
        total = sum(figures.get(location) or 0.0 for location in locations)
        phase.rows.append(SingleMeasurement("Total Start Time (Launch to Train)", total * _MS_PER_S, "ms"))
    return phase.rows


def _runtime_rows(bundle: RuntimeBundle | TrainingBundle | PlayBundle, figures: Figures) -> list[Measurement]:
    phase = _Rows(figures)
    diagnostic = is_diagnostic(bundle)
    label = "Serialized Diagnostic " if diagnostic else ""
    timing = "/runtime/environment_step_timing"
    phase.single("Iterations Completed", "/runtime/iterations_completed", "count")
    phase.single(f"{label}Total Wall Time", "/runtime/total_wall_time_s", "s")
    phase.single("Steps per Iteration", "/runtime/steps_per_iteration", "frames")
    phase.stats(f"{label}Iteration Time", "/runtime/iteration_time_s", "ms")
    phase.stats(f"{label}Collection FPS", "/runtime/collection_fps", "FPS")
    phase.stats(f"{label}Total FPS", "/runtime/total_fps", "FPS")
    step_rate = "Serialized Synchronized Environment Step FPS" if diagnostic else "Environment Step Host-Return FPS"
    phase.stats(step_rate, f"{timing}/environment_step_fps", "FPS")
    phase.stats("Synchronized Simulation Time per Environment Step", f"{timing}/simulation_step_time_s", "ms")
    phase.stats("Outside Simulation Time per Environment Step", f"{timing}/outside_simulation_step_time_s", "ms")
    phase.single("Outside Simulation Step Fraction", f"{timing}/outside_simulation_step_fraction", "ratio")
    phase.stats(f"{label}Iterations per Second", "/runtime/iterations_per_s", "iterations/s")
    for scope in SCOPES:
        for word in ("Mean", "Std", "Max"):
            if (milliseconds := figures.get(f"/extra/{scope.key}_{word.lower()}_ms")) is not None:
                phase.rows.append(SingleMeasurement(f"{word} {scope.label} Time per Call", milliseconds, "ms"))
        phase.single(f"{scope.label} Calls", f"/extra/{scope.key}_calls", "count")
    return phase.rows


def _training_rows(bundle: TrainingBundle, figures: Figures) -> list[Measurement]:
    phase = _Rows(figures)
    for key, name in (("reward", "Reward"), ("ep_length", "Episode Length")):
        phase.single(f"Last {name}", f"/learning/{key}/final_raw", "float")
        phase.single(f"EMA {bundle.learning.ema_alpha:g} {name}", f"/learning/{key}/final_ema", "float")
        if (series := getattr(bundle.learning, key).series_per_iter) is not None:
            phase.rows.append(ListMeasurement(f"{name}s", list(series)))
            if measured := [value for value in series if value is not None]:
                phase.rows.append(SingleMeasurement(f"Max {name}s", max(measured), "float"))
    phase.single("success_rate", "/success_rate", "float")
    return phase.rows + _success_rows(bundle)


def _success_rows(bundle: TrainingBundle) -> list[Measurement]:
    """Build the three rows on which Isaac Lab's success gates rest.

    There are none if the task logs no success, or if the bundle does not say what counted as success.
    """
    training = bundle.evidence.training if bundle.evidence else None
    if training is None or (target := training.target) is None:
        return []
    rows: list[Measurement] = []
    if bundle.success_rate is not None:
        rows.append(SingleMeasurement("Success Rate (tail mean)", round(bundle.success_rate, 4), "float"))
    if (passed := target.holds_at_end) is not None:
        iteration = target.iteration if passed and target.iteration is not None else _NEVER_CONVERGED
        rows.append(SingleMeasurement("Success Converged At Iter", iteration, "int"))
        rows.append(SingleMeasurement("Success Passed", int(passed), "bool"))
    return rows


def _play_rows(figures: Figures) -> list[Measurement]:
    phase = _Rows(figures)
    phase.stats("Reward", "/reward", "float")
    phase.stats("Episode Length", "/ep_length", "steps")
    phase.single("success_rate", "/success_rate", "float")
    return phase.rows


def _profile_rows(bundle: StartupBundle, figures: Figures) -> Iterator[tuple[str, list[Measurement]]]:
    for name, profiled in bundle.phases.items():
        phase, at = _Rows(figures), pointer(("phases", name))
        phase.single("Wall Clock Time", f"{at}/total_time_s", "s")
        for index, function in enumerate(profiled.top_functions):
            phase.single(f"{function.name} Own Time", f"{at}/top_functions/{index}/own_time_s", "s")
            phase.single(f"{function.name} Cumulative Time", f"{at}/top_functions/{index}/cum_time_s", "s")
            phase.single(f"{function.name} Calls", f"{at}/top_functions/{index}/calls", "count")
        yield name, phase.rows
