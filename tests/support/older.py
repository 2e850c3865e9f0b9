"""Bundles of the older shapes. Their numbers are invented: iterations of 2, 0.5, 0.5 and 1 s, 64 envs, 16 steps."""

import statistics

from tests.support.bundles import REMOVED, changed, fixture

TIMES = (2.0, 0.5, 0.5, 1.0)
_DRAFT_VERSIONS = "isaaclab isaacsim kit newton warp mjwarp torch rsl_rl skrl git_commit git_branch git_dirty"


def _population(samples):
    samples = list(samples)
    return {"mean": statistics.fmean(samples), "std": statistics.pstdev(samples)}


def _draft_base(**budget):
    base = fixture("training-rsl_rl")
    run = {"run_id": "example", "framework": "rsl_rl", "backend": "newton", "task": "Example-v0", "seed": 42, **budget}
    run |= {"start_time_utc": "2026-05-28T10:00:00Z", "end_time_utc": "2026-05-28T10:00:20.500000Z"}
    hardware = base["hardware"] | {"gpu_devices": [{"name": "Example GPU", "mem_gb": 24.0, "compute_cap": "8.9"}]}
    versions = {name: base["versions"][name] for name in _DRAFT_VERSIONS.split()}
    return {"run": run | {"duration_s": 20.5, "status": "completed"}, "versions": versions, "hardware": hardware}


def draft_training():
    startup = {"app_launch": 3.0, "env_creation": 6.0, "first_step": 0.002, "python_imports": None, "task_config": None}
    return _draft_base(num_envs=64, max_iterations=4) | {
        "runtime": {
            "startup_phase_times_s": startup,
            "iterations_completed": 4,
            "total_wall_time_s": sum(TIMES),
            "steps_per_iteration": 16,
            "iteration_time_s": _population(TIMES),
            "env_steps_per_s": _population(64 * 16 / seconds for seconds in TIMES),
            "iterations_per_s": _population(1 / seconds for seconds in TIMES),
        },
        "resources": {
            "gpu_util_pct": {"mean": 50.0, "std": 5.0},
            "gpu_mem_gb": {"mean": 3.5, "std": 0.25, "peak": 4.0},
            "cpu_util_pct": {"mean": 150.0, "std": 20.0},
            "ram_gb": {"mean": 4.25, "std": 0.5, "peak": 4.25},
        },
        "learning": {
            "ema_alpha": 0.5,
            "reward": {"final_raw": 4.0, "final_ema": 3.125, "series_per_iter": [1.0, 2.0, 3.0, 4.0]},
            "ep_length": {"final_raw": 8.0, "final_ema": 8.0, "series_per_iter": [8.0, 8.0, 8.0, 8.0]},
        },
        "schema_version": "1.0",
    }


def draft_startup():
    row = {"name": "example:run", "own_time_s": 0.25, "cum_time_s": 0.5, "calls": 0}
    phases = {"app_launch": {"total_time_s": 3.0, "top_functions": [row]}}
    return _draft_base() | {"phases": phases, "config": {"top_n": 1, "whitelist": None}, "schema_version": "1.0"}


def merged(name, version):
    """A fixture of Isaac Lab 3.0.0 without the keys that came after `version`."""
    data = fixture(name)
    later = ["/versions/usd_exchange"]
    if "runtime" in data:
        timing = "/runtime/environment_step_timing"
        later += [
            "/resources/devices",
            *{"1.0": [timing], "1.1": [timing], "1.2": [f"{timing}/warmup_steps"]}.get(version, []),
        ]
    if "learning" in data and version in ("1.0", "1.2"):
        later.append("/learning/success_rate")
    return changed(data, {**dict.fromkeys(later, REMOVED), "/schema_version": version})
