"""Brings a bundle of any older shape up to the current schema. Nothing is lost: see `evidence.source`."""

import math
from typing import Any

from isaaclab_bench.schema.draft import DraftBundle, DraftTrainingBundle
from isaaclab_bench.schema.models.base import READING, Model, occurrences
from isaaclab_bench.schema.models.bundles import BUNDLE_TYPES, SCHEMA_VERSION, BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.pointers import pointer, resolve, steps_of
from isaaclab_bench.schema.unmeasured import implied_unmeasured, mark_unmeasured

_MERGED_VERSIONS = ("1.0", "1.1", "1.2", "1.3")
_NOT_IN_THE_DRAFT = "the 1.0 draft did not record it"
_SPREAD_EVENLY = "the script spread the total time evenly over the iterations"
_STATS_NAMES = {
    "iteration_time_s": "iteration_time_s",
    "env_steps_per_s": "total_fps",
    "iterations_per_s": "iterations_per_s",
}


def is_outdated(stored: BenchmarkBundle | DraftBundle) -> bool:
    return stored.schema_version in _MERGED_VERSIONS


def upgraded(stored: BenchmarkBundle | DraftBundle) -> BenchmarkBundle:
    upgrade = _upgrade_draft(stored) if isinstance(stored, DraftBundle) else _upgrade_merged(stored)
    model, data = BUNDLE_TYPES[stored.kind], upgrade.finished()
    bundle = model.model_validate(data, context=READING)
    if implied := dict(implied_unmeasured(bundle)):
        mark_unmeasured(data, stored.kind, implied)
        bundle = model.model_validate(data, context=READING)
    return bundle


class _Upgrade:
    """Edits a bundle's raw JSON, and records each replaced value for `evidence.source`."""

    def __init__(self, stored: Model, kind: str, shape: str) -> None:
        self.data: dict[str, Any] = stored.model_dump()
        self.notices: list[str] = []
        self.unmeasured: dict[str, str] = {}
        self._kind = kind
        self._shape = shape
        self._replaced: dict[str, Any] = {}

    def _slot(self, location: str) -> tuple[dict[str, Any], str]:
        return resolve(self.data, location.rpartition("/")[0]), steps_of(location)[-1]

    def take(self, location: str) -> Any:
        """Remove a value, and keep it on record."""
        members, key = self._slot(location)
        value = members.pop(key)
        self._replaced.setdefault(location, dict(value) if isinstance(value, dict) else value)
        return value

    def change(self, location: str, value: Any) -> None:
        """Replace a value, and keep the old one on record."""
        members, key = self._slot(location)
        if members[key] != value:
            self._replaced.setdefault(location, members[key])
            members[key] = value

    def finished(self) -> dict[str, Any]:
        data = self.data
        if (data.get("evidence") or {}).get("source"):
            self.take("/evidence/source")
        evidence = data["evidence"] = {"kind": self._kind, **(data.get("evidence") or {})}
        evidence["notices"] = [*evidence.get("notices", ()), *self.notices]
        evidence["source"] = {
            "schema_version": data["schema_version"],
            "shape": self._shape,
            "replaced": self._replaced,
        }
        data["schema_version"] = SCHEMA_VERSION
        mark_unmeasured(data, self._kind, self.unmeasured)
        return data


def _upgrade_merged(stored: BenchmarkBundle) -> _Upgrade:
    """Upgrade a file of version 1.0 to 1.3. Later fields take their defaults, and `warmup_steps` is unmeasured."""
    upgrade = _Upgrade(stored, stored.kind, "merged")
    timing = None if isinstance(stored, StartupBundle) else stored.runtime.environment_step_timing
    if timing is not None and "warmup_steps" not in timing.model_fields_set:
        upgrade.unmeasured["/runtime/environment_step_timing/warmup_steps"] = "the file did not record it"
    return upgrade


def _upgrade_draft(draft: DraftBundle) -> _Upgrade:
    upgrade = _Upgrade(draft, draft.kind, "draft")
    _set_unknown_keys_aside(upgrade, draft)
    _upgrade_identity(upgrade)
    if isinstance(draft, DraftTrainingBundle):
        _upgrade_runtime(upgrade)
        _upgrade_memory_peaks(upgrade)
    else:
        _upgrade_startup(upgrade)
    return upgrade


def _set_unknown_keys_aside(upgrade: _Upgrade, draft: DraftBundle) -> None:
    """Remove the keys that the draft does not know, since 1.4 may give them a meaning, as it does `extra`."""
    unknown = [
        pointer((*steps, key))
        for part, steps, members in occurrences(type(draft), upgrade.data)
        for key in members
        if key not in part.model_fields
    ]
    for location in unknown:
        upgrade.take(location)


def _upgrade_identity(upgrade: _Upgrade) -> None:
    backend = upgrade.take("/run/backend")
    upgrade.data["run"]["config"] = {"physics_backend": "newton_mjwarp" if backend == "newton" else backend}
    upgrade.data["versions"] |= {"rl_games": None, "sb3": None}
    upgrade.unmeasured |= dict.fromkeys(("/run/config/rendering_backend", "/run/config/presets"), _NOT_IN_THE_DRAFT)
    solver = ", taken here as newton_mjwarp" if backend == "newton" else ""
    upgrade.notices.append(f"The backend is what an option named ({backend}{solver}); the draft did not detect it.")


def _upgrade_runtime(upgrade: _Upgrade) -> None:
    run, runtime = upgrade.data["run"], upgrade.data["runtime"]
    times = runtime["iteration_time_s"]
    spread_evenly = (
        run["framework"] == "skrl" and runtime["iterations_completed"] > 1 and times["std"] <= 1e-9 * times["mean"]
    )
    stored = {name: dict(runtime[name]) for name in ("startup_phase_times_s", "env_steps_per_s")}
    _upgrade_first_step(upgrade, spread_evenly=spread_evenly)
    _upgrade_deviations(upgrade, spread_evenly=spread_evenly)
    upgrade.change("/runtime/steps_per_iteration", runtime["steps_per_iteration"] * run["num_envs"])
    for old_name, name in (("startup_phase_times_s", "startup_time_s"), ("env_steps_per_s", "total_fps")):
        runtime[name], runtime[old_name] = runtime[old_name], stored[old_name]
        upgrade.take(f"/runtime/{old_name}")
    runtime["collection_fps"] = {"mean": 0.0, "std": 0.0}
    upgrade.unmeasured["/runtime/collection_fps"] = _NOT_IN_THE_DRAFT


def _upgrade_first_step(upgrade: _Upgrade, *, spread_evenly: bool) -> None:
    runtime, location = upgrade.data["runtime"], "/runtime/startup_phase_times_s/first_step"
    stated = runtime["startup_phase_times_s"]["first_step"]
    if spread_evenly and math.isclose(stated, runtime["iteration_time_s"]["mean"]):
        upgrade.change(location, 0.0)
        upgrade.unmeasured["/runtime/startup_time_s/first_step"] = _SPREAD_EVENLY
    elif upgrade.data["run"]["framework"] == "rsl_rl" and stated and _fits_the_iterations(stated * 1000, runtime):
        upgrade.change(location, stated * 1000)
        upgrade.notices.append("first_step is 1000 times the stored value: the script took seconds for milliseconds.")


def _fits_the_iterations(seconds: float, runtime: dict[str, Any]) -> bool:
    """Tell whether an iteration can have taken this long.

    By Samuelson's inequality, no sample lies further from the mean than sqrt(n - 1) population deviations.
    """
    times = runtime["iteration_time_s"]
    reach = times["std"] * math.sqrt(max(runtime["iterations_completed"] - 1, 0))
    return math.isfinite(seconds) and bool(abs(seconds - times["mean"]) <= reach + 1e-6 * times["mean"])


def _upgrade_deviations(upgrade: _Upgrade, *, spread_evenly: bool) -> None:
    runtime = upgrade.data["runtime"]
    count = runtime["iterations_completed"]
    for old_name, name in _STATS_NAMES.items():
        sample_std = runtime[old_name]["std"] * math.sqrt(count / (count - 1) if count > 1 else 1)
        if spread_evenly or not math.isfinite(sample_std):
            sample_std = 0.0
            upgrade.unmeasured[f"/runtime/{name}/std"] = _SPREAD_EVENLY if spread_evenly else "it is out of range"
        upgrade.change(f"/runtime/{old_name}/std", sample_std)
        upgrade.unmeasured[f"/runtime/{name}/peak"] = _NOT_IN_THE_DRAFT


def _upgrade_memory_peaks(upgrade: _Upgrade) -> None:
    for name in ("gpu_mem_gb", "ram_gb"):
        stats = upgrade.data["resources"][name]
        if stats["std"] > 0 and stats["peak"] <= stats["mean"]:
            upgrade.change(f"/resources/{name}/peak", None)
            upgrade.unmeasured[f"/resources/{name}/peak"] = "the script stored the mean as the peak"


def _upgrade_startup(upgrade: _Upgrade) -> None:
    upgrade.change("/run/framework", None)
    upgrade.unmeasured["/run/num_envs"] = _NOT_IN_THE_DRAFT
    for name, phase in upgrade.data["phases"].items():
        for index, row in enumerate(phase["top_functions"]):
            if not row["calls"] and row["cum_time_s"]:
                upgrade.unmeasured[pointer(("phases", name, "top_functions", index, "calls"))] = _NOT_IN_THE_DRAFT
