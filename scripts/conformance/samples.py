"""Small valid bundles of every shape, with no warning. The numbers are invented: 4 iterations of 0.5 s on 8 envs."""

from tests.support.bundles import changed

TIMING = "/runtime/environment_step_timing"
_LIBRARIES = ("isaacsim", "kit", "newton", "warp", "mjwarp", "rsl_rl", "skrl", "git_commit", "git_branch")
_DRAFT_VERSIONS = {"isaaclab": "0.1", "torch": "2.0", "git_dirty": False, **dict.fromkeys(_LIBRARIES)}
_HARDWARE = {
    "hostname": "host",
    "gpu_devices": [{"name": "GPU", "mem_gb": 8, "compute_cap": "8.0"}],
    "cpu_name": "CPU",
    "cpu_count": 4,
    "ram_gb": 16,
}
_RUN = {
    "run_id": "run",
    "task": "Task-v0",
    "seed": 1,
    "start_time_utc": "2026-01-01T10:00:00Z",
    "end_time_utc": "2026-01-01T10:00:10Z",
    "duration_s": 10,
    "status": "completed",
}
_STARTUP_TIMES = {"app_launch": 3, "env_creation": 2, "first_step": 0.5}
_ITERATIONS = {"iterations_completed": 4, "total_wall_time_s": 2}
_CURVE = {"final_raw": 1, "final_ema": 0.75, "series_per_iter": [0, 0.5, 0.5, 1]}
_LEARNING = {"ema_alpha": 0.5, "reward": _CURVE, "ep_length": _CURVE}
_ROW = {"name": "task:load", "own_time_s": 1, "cum_time_s": 2, "calls": 1}
_PROFILE = {
    "phases": {"app_launch": {"total_time_s": 3, "top_functions": [_ROW]}},
    "config": {"top_n": 1, "whitelist": None},
}


def stats(mean, **more):
    return {"mean": mean, "std": 0, **more}


GPU = {"util_pct": stats(50), "mem_gb": stats(1)}
_RESOURCES = {
    "gpu_util_pct": stats(50),
    "gpu_mem_gb": stats(1, peak=1),
    "cpu_util_pct": stats(100),
    "ram_gb": stats(2, peak=2),
}
_PACE = {"iteration_time_s": stats(0.5), "iterations_per_s": stats(2)}
HOST_RETURN = {
    "environment_step_time_s": stats(0.5),
    "environment_step_fps": stats(16),
    "simulation_step_time_s": None,
    "outside_simulation_step_time_s": None,
    "outside_simulation_step_fraction": None,
    "environment_step_calls": 4,
    "simulation_step_calls": None,
    "measurement_mode": "host_return",
}
BREAKDOWN = {
    "simulation_step_time_s": stats(0.375),
    "outside_simulation_step_time_s": stats(0.125),
    "outside_simulation_step_fraction": 0.25,
    "simulation_step_calls": 8,
}
SYNCHRONIZED = HOST_RETURN | BREAKDOWN | {"measurement_mode": "serialized_synchronized"}


def _current(framework=None, **parts):
    return {
        "run": _RUN | {"framework": framework, "config": {"physics_backend": "physx"}, "num_envs": 8},
        "versions": _DRAFT_VERSIONS | {"rl_games": None, "sb3": None},
        "hardware": _HARDWARE,
        **parts,
        "schema_version": "1.4",
    }


def _timed(framework=None, **parts):
    rates = {"steps_per_iteration": 8, "collection_fps": stats(16), "total_fps": stats(16)}
    runtime = {"startup_time_s": _STARTUP_TIMES, **_ITERATIONS, **_PACE, **rates}
    return _current(framework, runtime=runtime, resources=_RESOURCES, **parts)


def _draft(run, **parts):
    run = _RUN | {"framework": "rsl_rl", "backend": "physx", **run}
    return {"run": run, "versions": _DRAFT_VERSIONS, "hardware": _HARDWARE, **parts, "schema_version": "1.0"}


MINIMAL = {
    "runtime-1.4": _timed(),
    "training-1.4": _timed("skrl", learning=_LEARNING),
    "play-1.4": _timed("skrl", reward=stats(-1)),
    "startup-1.4": _current(**_PROFILE),
    "training-1.0-draft": _draft(
        {"num_envs": 8, "max_iterations": 4},
        runtime={"startup_phase_times_s": _STARTUP_TIMES, **_ITERATIONS, **_PACE}
        | {"steps_per_iteration": 2, "env_steps_per_s": stats(32)},
        resources=_RESOURCES,
        learning=_LEARNING,
    ),
    "startup-1.0-draft": _draft({}, **_PROFILE),
}
"""By the name of their schema."""


def success_curve(**changes):
    return {"/learning/success_rate": _CURVE | changes}


def additions(schema, version):
    """The changes that give a minimal bundle a label, and the optional parts that came up to that version."""
    changes = {"/schema_version": version}
    if schema != "startup-1.4" and version >= "1.2":
        changes[TIMING] = HOST_RETURN | ({"warmup_steps": 1} if version >= "1.3" else {})
    if schema == "training-1.4" and version not in ("1.0", "1.2"):
        changes |= success_curve()
    if schema != "startup-1.4" and version >= "1.4":
        changes["/resources/devices"] = {"0": GPU}
    return changes


def sample(schema, changes):
    return changed(_unshared(MINIMAL[schema]), {location: _unshared(value) for location, value in changes.items()})


def _unshared(value):
    """A copy in which no two places hold the same object, which deepcopy would keep."""
    if isinstance(value, dict):
        return {key: _unshared(member) for key, member in value.items()}
    return [_unshared(member) for member in value] if isinstance(value, list) else value
