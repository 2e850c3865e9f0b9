"""Builds a bundle's raw JSON from a flat file. What it lacks is unmeasured, and `evidence.source` keeps it all."""

from __future__ import annotations

import math
import statistics
from datetime import UTC, datetime, timedelta
from typing import Any

from isaaclab_bench.schema.models.bundles import SCHEMA_VERSION
from isaaclab_bench.schema.models.fields import instant
from isaaclab_bench.schema.models.identity import Versions
from isaaclab_bench.schema.storage.flat.rows import SCRIPTS, Rows, fault
from isaaclab_bench.schema.storage.flat.speed import Stats, speed_of, stated_stats
from isaaclab_bench.schema.unmeasured import is_non_finite, mark_unmeasured, spelling

UNDATED = datetime.fromtimestamp(0, UTC)
"""This is the start of a run whose file holds no time."""
WORKFLOW_NAME, COMMIT_DATE, MEASUREMENT_MODE = "workflow_name", "git_commit_date", "environment_step_measurement_mode"
"""These are keys of `extra`."""

_LACKING = "the file does not record it"
_UNKNOWN = "unknown"
_MOST_BLOCKS = 500
_LIBRARIES = {"benchmark_rsl_rl_train": "rsl_rl", "benchmark_rlgames_train": "rl_games"}
_PHYSICS = {
    **{name: name for name in ("physx", "ovphysx", "newton_mjwarp", "newton_kamino")},
    "newton": "newton_mjwarp",
}
VERSION_FIELDS = {"mujoco_warp": "mjwarp", "stable_baselines3": "sb3"}
_STARTUP_OF_ALL = {"app_launch": "App Launch Time", "python_imports": "Python Imports Time"}
# In a script's file, the scene's creation and the simulation's start are parts of the task's.
_STARTUP_OF_A_SCRIPT = {**_STARTUP_OF_ALL, "env_creation": "Task Creation and Start Time"}
STARTUP_ROWS = {
    **_STARTUP_OF_ALL,
    "task_config": "Task Creation and Start Time",
    "env_creation": "Scene Creation Time",
    "first_step": "Simulation Start Time",
}


def bundle_data(rows: Rows) -> dict[str, Any]:
    """Raises `BundleError` for a row that makes no sense."""
    try:
        return _Import(rows).data()
    except OverflowError:
        raise fault("its figures or its time are out of range") from None


def _strict(value: Any) -> Any:
    """Spell out NaN and infinities, which a bundle cannot hold."""
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_strict, value))
    return spelling(value) if is_non_finite(value) else value


def _step_times(times: list[float], basis: str) -> dict[str, Any]:
    cuts = statistics.quantiles(times, n=100, method="inclusive") if len(times) > 1 else times * 99
    block = math.ceil(len(times) / _MOST_BLOCKS)
    return {
        "basis": basis,
        "count": len(times),
        "min_s": min(times),
        **{f"p{percent}_s": cuts[percent - 1] for percent in (50, 90, 99)},
        "max_s": max(times),
        "sample_s": [statistics.fmean(times[start : start + block]) for start in range(0, len(times), block)],
        "sample_block_steps": block,
    }


def _training_figures(times: list[float], frames: int) -> dict[str, Any]:
    first, *later = times
    return {
        "first_iteration_s": first,
        "one_off_s": max(first - statistics.median(later), 0.0) if later else None,
        "steady_fps": frames * len(later) / math.fsum(later) if any(later) else None,
        "iteration_times_s": times,
    }


class _Import:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._kind, self._speed = rows, str(rows.kind), speed_of(rows)
        self._is_script = rows.workflow in SCRIPTS
        self._unmeasured: dict[str, str] = {}
        self._notices = [f"Imported from a flat file of {rows.workflow}.", *self._speed.notices]
        self._evidence: dict[str, Any] = {"kind": self._kind}
        self._extra: dict[str, Any] = {WORKFLOW_NAME: rows.workflow}

    def data(self) -> dict[str, Any]:
        runtime, hardware = self._runtime(), self._hardware()
        data = {
            "run": self._run(runtime),
            "versions": self._versions(),
            "hardware": hardware,
            "runtime": runtime,
            "resources": self._resources(len(hardware["gpu_devices"])),
            **({} if self._kind == "runtime" else self._outcome()),
        }
        self._describe_timing(has_gpu=bool(hardware["gpu_devices"]) or "/hardware/gpu_devices" in self._unmeasured)
        source = {"schema_version": "none", "shape": self._rows.shape, "replaced": {"": _strict(self._rows.document)}}
        data |= {"extra": self._extra, "schema_version": SCHEMA_VERSION}
        data["evidence"] = {**self._evidence, "notices": self._notices, "source": source}
        mark_unmeasured(data, self._kind, self._unmeasured)
        return data

    def _fact(self, name: str) -> str | None:
        return self._rows.text(self._rows.home(name), name)

    def _or(self, location: str, value: Any, stand_in: Any = 0) -> Any:
        if value is None:
            self._unmeasured[location] = _LACKING
        return stand_in if value is None else value

    def _stats(self, location: str, stats: Stats, *, has_peak: bool = True) -> dict[str, Any]:
        if stats.mean is None:
            self._unmeasured.setdefault(location, _LACKING)
            return {"mean": 0.0, "std": 0.0, "peak": None}
        peak = self._or(f"{location}/peak", stats.peak, None) if has_peak else None
        if peak is not None and math.isclose(peak, stats.mean):
            peak = max(peak, stats.mean)
        return {"mean": stats.mean, "std": self._or(f"{location}/std", stats.std), "peak": peak}

    def _start(self) -> datetime:
        stated = self._fact("timestamp") or self._rows.header.get("timestamp")
        if stated is None:
            self._unmeasured["/run/start_time_utc"] = _LACKING
            self._notices.append("The file does not say when it ran.")
            return UNDATED
        try:
            return instant(stated)
        except (ValueError, TypeError):
            raise fault("'timestamp' should be an ISO 8601 time, such as 2026-09-01T10:00:00", stated) from None

    def _run(self, runtime: dict[str, Any]) -> dict[str, Any]:
        rows, start, task = self._rows, self._start(), self._fact("task")
        if task is None:
            raise fault("'task' is empty")
        # 0 would make the timed iterations longer than the run.
        least_s = round(runtime["total_wall_time_s"], 6)
        self._unmeasured |= dict.fromkeys(("/run/end_time_utc", "/run/duration_s"), _LACKING)
        if failure := self._fact("failure"):
            self._notices.append(f"It failed: {failure}")
        library = _LIBRARIES.get(rows.workflow, "skrl" if self._fact("algorithm") else None)
        if library is None and self._kind != "runtime":
            self._notices.append("The file does not name its RL library.")
        budget = rows.integer(rows.home("max_iterations"), "max_iterations")
        return {
            "run_id": f"{rows.workflow}_{task}" + f"_{start:%Y%m%dT%H%M%S}" * (start != UNDATED),
            "framework": None if self._kind == "runtime" else self._or("/run/framework", library, None),
            "config": self._config(),
            "task": task,
            "seed": self._or("/run/seed", rows.integer(rows.home("seed"), "seed", -math.inf)),
            "start_time_utc": start.isoformat(),
            "end_time_utc": (start + timedelta(seconds=least_s)).isoformat(),
            "duration_s": least_s,
            "status": self._fact("status") or "completed",
            "num_envs": self._or("/run/num_envs", self._speed.num_envs, None),
            "max_iterations": budget if self._kind == "training" else None,
        }

    def _config(self) -> dict[str, Any]:
        named = ",".join(filter(None, map(self._fact, ("presets", "physics"))))
        presets = list(dict.fromkeys(filter(None, map(str.strip, named.split(",")))))
        backends = {_PHYSICS[name] for name in presets if name in _PHYSICS}
        physics = backends.pop() if len(backends) == 1 else None
        if physics is None:
            self._notices.append("The file does not name its physics backend.")
        return {
            "physics_backend": self._or("/run/config/physics_backend", physics, "other"),
            "rendering_backend": self._or("/run/config/rendering_backend", None, "none"),
            "presets": self._or("/run/config/presets", presets or None, []),
        }

    def _versions(self) -> dict[str, Any]:
        rows = self._rows
        names = [name for name in rows.phases.get("version_info", ()) if name.endswith("_version")]
        keys = {name: name.removesuffix("_version") for name in names}
        found = {VERSION_FIELDS.get(key, key): rows.text("version_info", name) for name, key in keys.items()}
        found["cuda"] = rows.text("hardware_info", "cuda_version")
        if isinstance(application := rows.header.get("App Info"), list) and application:
            found |= {"isaacsim": application[0], "kit": rows.header.get("Kit")}
        found = {name: version for name, version in found.items() if version and version != "Unknown"}
        self._evidence["packages"] = {name: found[name] for name in found if name not in Versions.model_fields}
        checkout = rows.table("version_info", "dev")
        if date := checkout.get("commit_date"):
            self._extra[COMMIT_DATE] = date
        return {
            **{name: found.get(name) for name in Versions.model_fields},
            **{name: found.get(name, _UNKNOWN) for name in ("isaaclab", "torch")},
            "git_commit": checkout.get("commit_hash"),
            "git_branch": checkout.get("branch"),
            "git_dirty": self._or("/versions/git_dirty", checkout.get("dirty"), bool(checkout)),
        }

    def _hardware(self) -> dict[str, Any]:
        rows = self._rows
        cards = rows.table("hardware_info", "gpu_devices")
        if not cards and (name := self._fact("gpu_device_name")):
            cards = {"0": {"name": name}}
        if not all(isinstance(card, dict) for card in cards.values()):
            raise fault("'gpu_devices' should hold an object for each GPU")
        if not cards and "hardware_info" not in rows.phases:
            self._unmeasured["/hardware/gpu_devices"] = _LACKING
        # Isaac Lab's key says physical and holds the logical count.
        cpus = rows.integer("hardware_info", "physical_cores") or rows.integer(rows.home("num_cpus"), "num_cpus")
        return {
            "hostname": self._or("/hardware/hostname", None, _UNKNOWN),
            "gpu_devices": [
                {
                    "name": card.get("name", _UNKNOWN),
                    "mem_gb": self._or(f"/hardware/gpu_devices/{index}/mem_gb", card.get("total_memory_gb")),
                    "compute_cap": card.get("compute_capability", _UNKNOWN),
                }
                # A tool that sorts keys puts "10" before "2".
                for index, card in enumerate(cards[key] for key in sorted(cards, key=lambda key: (len(key), key)))
            ],
            "cpu_name": self._or("/hardware/cpu_name", rows.text("hardware_info", "cpu_name"), _UNKNOWN),
            "cpu_count": self._or("/hardware/cpu_count", cpus),
            "ram_gb": self._or("/hardware/ram_gb", rows.amount("hardware_info", "total_ram_gb")),
        }

    def _startup(self) -> dict[str, Any]:
        names = _STARTUP_OF_A_SCRIPT if self._is_script else STARTUP_ROWS
        times = {phase: self._rows.seconds("startup", name) for phase, name in names.items()}
        times.setdefault("first_step", next(iter(self._speed.times), None))
        required = ("app_launch", "env_creation", "first_step")
        return times | {phase: self._or(f"/runtime/startup_time_s/{phase}", times[phase]) for phase in required}

    def _runtime(self) -> dict[str, Any]:
        speed = self._speed
        each_s = speed.count / speed.total_s if speed.count and speed.total_s else None
        rate = Stats(each_s, speed.rate.std, speed.rate.peak)
        fps = rate.times(speed.frames) if speed.frames else Stats()
        if fps.mean is None and speed.stated_fps:
            lacks = "time" if not speed.time.mean else "count of iterations" if speed.frames else "count of frames"
            self._unmeasured["/runtime/total_fps"] = f"the file holds a mean of rates, and no {lacks}"
        elif fps.mean and speed.stated_fps and not math.isclose(fps.mean, speed.stated_fps, rel_tol=1e-3):
            self._notices.append(f"The file states {speed.stated_fps:,.0f} frames/s, which is not frames over time.")
        return {
            "startup_time_s": self._startup(),
            "iterations_completed": self._or("/runtime/iterations_completed", speed.count),
            "total_wall_time_s": self._or("/runtime/total_wall_time_s", speed.total_s),
            "steps_per_iteration": self._or("/runtime/steps_per_iteration", speed.frames),
            "iteration_time_s": self._stats("/runtime/iteration_time_s", speed.time),
            "collection_fps": self._stats(
                "/runtime/collection_fps", speed.collection if self._kind == "training" else fps
            ),
            "total_fps": self._stats("/runtime/total_fps", fps),
            "iterations_per_s": self._stats("/runtime/iterations_per_s", rate),
            "environment_step_timing": self._step_timing(fps) if fps.mean else None,
        }

    def _step_timing(self, fps: Stats) -> dict[str, Any] | None:
        """This block holds the warm-up, of which comparisons take note."""
        rows, speed, at = self._rows, self._speed, "/runtime/environment_step_timing"
        if self._kind == "training" or speed.is_diagnostic:
            return None
        time, warmup = speed.time, 0 if self._is_script else None
        if not self._is_script:
            fps = stated_stats(rows, "Environment Step Host-Return FPS")
            time = Stats(speed.frames / fps.mean if speed.frames and fps.mean else None)
            warmup = rows.integer("benchmark_info", "environment_step_warmup_steps")
        if time.mean is None:
            return None
        return {
            "environment_step_time_s": self._stats(f"{at}/environment_step_time_s", time),
            "environment_step_fps": self._stats(f"{at}/environment_step_fps", fps),
            **dict.fromkeys(("simulation_step_time_s", "outside_simulation_step_time_s")),
            **dict.fromkeys(("outside_simulation_step_fraction", "simulation_step_calls")),
            "environment_step_calls": speed.count,
            "measurement_mode": "host_return",
            "warmup_steps": self._or(f"{at}/warmup_steps", warmup),
        }

    def _describe_timing(self, *, has_gpu: bool) -> None:
        speed = self._speed
        if speed.is_diagnostic:
            self._extra[MEASUREMENT_MODE] = "serialized_synchronized"
        if speed.world_size > 1:
            scope = "global" if self._kind == "training" else "rank0"
            self._extra |= {"world_size": speed.world_size, "workload_scope": scope}
            self._notices += [f"The figures are those of one of {speed.world_size} ranks."] * (scope == "rank0")
        if self._is_script and self._kind == "training" and speed.frames:
            # Few files name their ranks, and none its rollout. This keeps runs apart that differ in either.
            self._evidence["engine"] = {"name": "isaaclab", "settings": {"frames_per_iteration": str(speed.frames)}}
            self._evidence["training"] = _training_figures(speed.times, speed.frames) if speed.times else None
        elif self._kind == "runtime" and speed.times:
            self._evidence["steps"] = _step_times(speed.times, "submission" if has_gpu else "completion")
        if self._is_script and self._kind == "runtime":
            self._notices.append("The script took no warm-up, so the rate includes the first step.")

    def _recorded(self, location: str, name: str, *, has_peak: bool) -> dict[str, Any]:
        mean, std, peak, count = (self._rows.amount("runtime", f"{name}{part}") for part in ("", " std", " peak", " n"))
        # A count of 0 marks the zeros of a recorder that took no sample, and a peak row that only fills its place.
        stats = Stats(mean, std, peak) if count != 0 else Stats(mean or None, std)
        return self._stats(location, stats, has_peak=has_peak)

    def _resources(self, gpus: int) -> dict[str, Any]:
        def load(at: str, ordinal: int | None) -> dict[str, Any]:
            gpu = f"GPU {ordinal}" if gpus > 1 else "GPU"
            return {
                "util_pct": self._recorded(f"{at}util_pct", f"{gpu} Utilization", has_peak=False),
                "mem_gb": self._recorded(f"{at}mem_gb", f"{gpu} Memory Used", has_peak=True),
            }

        of_run = load("/resources/gpu_", self._rows.integer("hardware_info", "gpu_current_device"))
        return {
            **{f"gpu_{name}": stats for name, stats in of_run.items()},
            "cpu_util_pct": self._recorded("/resources/cpu_util_pct", "CPU Utilization", has_peak=False),
            "ram_gb": self._recorded("/resources/ram_gb", "System Memory RSS", has_peak=True),
            "devices": {str(ordinal): load(f"/resources/devices/{ordinal}/", ordinal) for ordinal in range(gpus)},
        }

    def _outcome(self) -> dict[str, Any]:
        rows = self._rows
        if self._kind == "play":
            episodes = {
                key: Stats(*(rows.number("play", f"{word} {name}") for word in ("Mean", "Std", "Max")))
                for key, name in (("reward", "Reward"), ("ep_length", "Episode Length"))
            }
            return {
                "success_rate": rows.number("play", "success_rate"),
                **{key: None if each.mean is None else self._stats(f"/{key}", each) for key, each in episodes.items()},
            }
        alpha = self._ema_alpha()
        successes = rows.curve("Success Rates")
        return {
            "learning": {
                "ema_alpha": self._or("/learning/ema_alpha", alpha),
                "reward": self._curve("reward", "Reward", alpha),
                "ep_length": self._curve("ep_length", "Episode Length", alpha),
                "success_rate": self._curve("success_rate", "Success Rate", None) if successes else None,
            },
            # In a script's file, `success_rate` is the best value that was ever seen.
            "success_rate": rows.number("train", "Success Rate (tail mean)" if self._is_script else "success_rate"),
        }

    def _ema_alpha(self) -> float | None:
        name = next((name for name in self._rows.phases.get("train", ()) if name.startswith("EMA ")), None)
        try:
            return None if name is None else float(name.split(" ")[1])
        except ValueError:
            raise fault("the name of a moving average should hold its weight", name) from None

    def _curve(self, key: str, name: str, alpha: float | None) -> dict[str, Any]:
        """The `Max` row is never taken for the last value."""
        rows, series = self._rows, self._rows.curve(f"{name}s")
        last = rows.number("train", f"Last {name}")
        if last is None and self._is_script and series:
            last = series[-1]
        average = None if alpha is None else rows.number("train", f"EMA {alpha:g} {name}")
        return {
            "final_raw": self._or(f"/learning/{key}/final_raw", last),
            "final_ema": self._or(f"/learning/{key}/final_ema", average),
            "series_per_iter": series,
        }
