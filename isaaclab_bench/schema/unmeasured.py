"""Tells a measured number from the 0 that stands in for one that was not measured, or was not finite."""

import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any

from isaaclab_bench.schema.models.base import Model
from isaaclab_bench.schema.models.bundles import (
    BenchmarkBundle,
    PlayBundle,
    RuntimeBundle,
    StartupBundle,
    TrainingBundle,
)
from isaaclab_bench.schema.models.evidence import BundleKind
from isaaclab_bench.schema.models.measured import MeanStd
from isaaclab_bench.schema.pointers import MISSING, pointer, resolve, steps_of, walk
from isaaclab_bench.schema.storage.decoding import MAX_DEPTH

RATE_POINTERS = (
    "/runtime/total_wall_time_s",
    "/runtime/iteration_time_s",
    "/runtime/collection_fps",
    "/runtime/total_fps",
    "/runtime/iterations_per_s",
)


STATE_FINITE = "state_finite"


def has_non_finite_state(bundle: BenchmarkBundle) -> bool:
    """A bundle without evidence says so in `extra`."""
    return (bundle.evidence.state_finite if bundle.evidence else (bundle.extra or {}).get(STATE_FINITE)) is False


def seed_of(bundle: BenchmarkBundle) -> int | None:
    """An imported file may not state it."""
    return None if bundle.evidence and "/run/seed" in bundle.evidence.unmeasured_reasons else bundle.run.seed


class Figures:
    """A bundle's numbers by JSON Pointer, with None for each one that was not measured."""

    def __init__(self, bundle: BenchmarkBundle) -> None:
        self._bundle = bundle
        evidence = bundle.evidence
        lists_its_own = evidence is not None and evidence.tool_version is not None
        self._reasons = {} if lists_its_own else dict(implied_unmeasured(bundle))
        if has_non_finite_state(bundle):
            self._reasons |= dict.fromkeys(RATE_POINTERS, "the state is not finite")
        if evidence is not None:
            for location in evidence.unmeasured:
                self._reasons[location] = _reason_at(evidence.unmeasured_reasons, location) or "not measured"

    def why_unmeasured(self, location: str) -> str | None:
        """Return why the value at a pointer was not measured, or None if nothing marks it as unmeasured."""
        return _reason_at(self._reasons, location)

    def get(self, location: str) -> float | None:
        value: Any = self._bundle
        for step in steps_of(location):
            value = getattr(value, step, MISSING) if isinstance(value, Model) else resolve(value, pointer([step]))
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return value if is_number and not self.why_unmeasured(location) else None


def _reason_at(reasons: Mapping[str, str], location: str) -> str | None:
    if location in reasons:
        return reasons[location]
    outer = "/".join(location.split("/", MAX_DEPTH + 1)[: MAX_DEPTH + 1])  # No value lies any deeper.
    while outer and outer not in reasons:
        outer = outer.rpartition("/")[0]
    return reasons.get(outer)


def implied_unmeasured(bundle: BenchmarkBundle) -> Iterator[tuple[str, str]]:
    """Yield the pointer and reason of each zero that cannot be a measurement, for a file that lists none itself."""
    return _unmatched_patterns(bundle) if isinstance(bundle, StartupBundle) else _zeros_of_a_timed_run(bundle)


def _unmatched_patterns(bundle: StartupBundle) -> Iterator[tuple[str, str]]:
    for name, phase in bundle.phases.items():
        for index, row in enumerate(phase.top_functions):
            if not (row.calls or row.own_time_s or row.cum_time_s):
                for time in ("own_time_s", "cum_time_s"):
                    yield pointer(("phases", name, "top_functions", index, time)), "the pattern matched no function"


def _zeros_of_a_timed_run(bundle: RuntimeBundle | TrainingBundle | PlayBundle) -> Iterator[tuple[str, str]]:
    runtime, resources = bundle.runtime, bundle.resources
    if not runtime.iterations_completed or not runtime.total_wall_time_s:
        yield from ((location, "the run timed nothing") for location in RATE_POINTERS)
    for name, seconds in runtime.startup_time_s:
        if seconds == 0 and bundle.run.status != "completed":
            yield f"/runtime/startup_time_s/{name}", "the run ended before this phase did"
    gpus = {
        "/resources/gpu_util_pct": (resources.gpu_util_pct, resources.gpu_mem_gb),
        "/resources/gpu_mem_gb": (resources.gpu_mem_gb,),
        **{
            pointer(("resources", "devices", key)): (gpu.util_pct, gpu.mem_gb) for key, gpu in resources.devices.items()
        },
    }
    for location, figures in gpus.items():
        if all(map(_is_zero, figures[:1] if not bundle.hardware.gpu_devices else figures)):
            yield location, "no GPU was read"
    for name in ("cpu_util_pct", "ram_gb"):
        if _is_zero(getattr(resources, name)):
            yield f"/resources/{name}", "no sample was taken"
    if isinstance(bundle, TrainingBundle) and not bundle.learning.ep_length.final_raw:
        for name in ("reward", "ep_length"):
            curve = getattr(bundle.learning, name)
            if not (curve.final_raw or curve.final_ema or any(curve.series_per_iter or ())):
                yield from (
                    (f"/learning/{name}/{final}", "no episode finished") for final in ("final_raw", "final_ema")
                )


def _is_zero(stats: MeanStd) -> bool:
    return not (stats.mean or stats.std or stats.peak)


def mark_unmeasured(data: dict[str, Any], kind: str, reasons: Mapping[str, str]) -> None:
    """List pointers as unmeasured in a bundle's raw JSON. A pointer to an object stands for each number in it."""
    if not reasons:
        return
    evidence = data["evidence"] = {"kind": kind, **(data.get("evidence") or {})}
    listed = dict.fromkeys(evidence.get("unmeasured", ()))
    for location in reasons:
        value = resolve(data, location)
        numbers = [location + pointer(steps) for steps, leaf in walk(value) if type(leaf) in (int, float)]
        listed.update(dict.fromkeys(numbers or [location]))
    evidence["unmeasured"] = list(listed)
    evidence["unmeasured_reasons"] = {**evidence.get("unmeasured_reasons", {}), **reasons}


def mark_non_finite(data: dict[str, Any], kind: str, found: Mapping[str, str]) -> None:
    """Record in a bundle's raw JSON which values were not finite, given their spelling by pointer."""
    if found:
        mark_unmeasured(data, kind, {location: f"it was {word}" for location, word in found.items()})
        data["evidence"]["non_finite"] = {**data["evidence"].get("non_finite", {}), **found}


def is_non_finite(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def spelling(value: float) -> str:
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def without_non_finite(data: dict[str, Any], kind: BundleKind) -> tuple[dict[str, Any], dict[str, str]]:
    """Blank the non-finite values that a diverged run can write, and leave any other for validation to refuse.

    Returns a copy of the data, and the spelling of each blanked value by pointer.
    """
    suspects = [(steps, value) for steps, value in walk(data) if is_non_finite(value)]
    if not suspects:
        return data, {}
    blanked = copy.deepcopy(data)
    return blanked, {pointer(steps): spelling(value) for steps, value in suspects if _blank(blanked, kind, steps)}


def _blank(data: dict[str, Any], kind: BundleKind, steps: tuple[str | int, ...]) -> bool:
    """Blank the value if it stands where a diverged run can put one."""
    match kind, steps:
        case _, ("extra", str(key)):
            del data["extra"][key]
        case (("training" | "play"), ("success_rate",)):
            data["success_rate"] = None
        case "training", ("learning", "reward" | "ep_length" | "success_rate" as curve, "series_per_iter", int(index)):
            data["learning"][curve]["series_per_iter"][index] = None
        case "training", (
            "learning",
            "reward" | "ep_length" | "success_rate" as curve,
            "final_raw" | "final_ema" as key,
        ):
            data["learning"][curve][key] = 0.0
        case "play", ("reward", "mean" | "std" | "peak"):
            data["reward"] = None
        case _:
            return False
    return True
