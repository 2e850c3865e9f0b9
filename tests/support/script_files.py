"""Flat files in the shapes of the scripts that came before bundles, with their units. The figures are made up."""

import json
import statistics
from pathlib import Path

import numpy as np

ENVS, ROLLOUT = 1024, 24
STEPS_MS = (70.0, 10.0, 10.0, 10.0)
ROLLOUTS_S, UPDATES_S = (2.5, 0.7, 0.8), (1.5, 0.3, 0.2)
REWARDS = [1.0, 9.0, 4.0]
STARTUP_MS = {
    "App Launch Time": 3000.123456,
    "Python Imports Time": 500.0,
    "Task Creation and Start Time": 8000.654321,
    "Scene Creation Time": 4000.0,
    "Simulation Start Time": 2000.0,
    "Total Start Time (Launch to Train)": 11600.0,
}


def _script(workflow, series, facts, **phases):
    """Each phase's rows by name, as Isaac Lab's own benchmark class gathered them."""
    summaries = {
        f"{word} {name}": reduce(values)
        for name, values in series.items()
        for word, reduce in (("Min", min), ("Max", max), ("Mean", statistics.fmean))
    }
    facts = {"timestamp": "2026-03-02T02:00:00.250000", "task": "Isaac-Ant-v0", "seed": 7, "num_envs": ENVS, **facts}
    card = {"name": "Made-up GPU", "total_memory_gb": 24.0, "compute_capability": "8.6"}
    phases = {
        "benchmark_info": {name: value for name, value in facts.items() if value is not None},
        "startup": STARTUP_MS,
        "runtime": {"Step Frametimes": series, **summaries},
        **phases,
        "hardware_info": {"cpu_name": "Made-up CPU", "physical_cores": 8, "gpu_devices": {"0": card}},
        "version_info": {"isaaclab_version": "4.5.0", "stable_baselines3_version": "2.7.0"},
    }
    return {name: {"phase": name, "workflow_name": workflow, **rows} for name, rows in phases.items()}


def non_rl(steps_ms=STEPS_MS, ranks=1, **facts):
    series = {
        "Environment step times": list(steps_ms),
        "Environment step FPS": [1000 / each for each in steps_ms],
        "Environment step effective FPS": [1000 / each * ENVS * ranks for each in steps_ms],
    }
    return _script("benchmark_non_rl", series, {"num_frames": len(steps_ms), "presets": "physx", **facts})


def _training(workflow, series, facts):
    train = {"Rewards": REWARDS, "Max Rewards": 9.0, "Episode Lengths": [5.0, 50.0, 20.0], "Max Episode Lengths": 50.0}
    return _script(workflow, series, {"max_iterations": 3, **facts}, train=train | {"success_rate": 0.9})


def rsl_rl(ranks=1, **facts):
    frames, rollouts, updates = ENVS * ROLLOUT * ranks, np.array(ROLLOUTS_S), np.array(UPDATES_S)
    series = {
        "Collection Time": (rollouts / 1000).tolist(),
        "Learning Time": (updates / 1000).tolist(),
        "Collection FPS": (frames / rollouts).tolist(),
        "Total FPS": np.floor(frames / (rollouts + updates)).tolist() * ranks,
    }
    return _training("benchmark_rsl_rl_train", series, facts)


def rl_games(**facts):
    frames, rollouts, updates = ENVS * ROLLOUT, np.array(ROLLOUTS_S), np.array(UPDATES_S)
    series = {
        "Environment only step time": rollouts * 0.9,
        "Environment + Inference step time": rollouts,
        "Environment + Inference + Policy update time": updates,
        "Environment only FPS": frames / (rollouts * 0.9),
        "Environment + Inference FPS": frames / rollouts,
        "Environment + Inference + Policy update FPS": frames / (rollouts + updates),
    }
    logged = {name: values.astype(np.float32).tolist() for name, values in series.items()}
    return _training("benchmark_rlgames_train", logged, facts)


def of_isaac_lab_2(phases):
    """Isaac Sim's class repeats the facts in each phase, and knows no time, no CPU and no versions."""
    facts = {name: value for name, value in phases["benchmark_info"].items() if name not in ("timestamp", "presets")}
    recorded = {"System Memory RSS": 3.5, "Mean FPS": 60.0, "num_cpus": 32, "gpu_device_name": "Made-up GPU"}
    kept = {"sim_runtime": recorded} | {name: rows for name, rows in phases.items() if not name.endswith("_info")}
    return {name: {**rows, **facts, "phase": name} for name, rows in kept.items()}


def omniperf(phases):
    return {
        phase: {name: value for name, value in rows.items() if name != "Step Frametimes" and type(value) is not list}
        for phase, rows in phases.items()
    }


def phase_list(phases):
    """Every single value is said to be in milliseconds, as in Isaac Lab 2."""

    def listed(phase, rows):
        named = [(f"{rows['workflow_name']} {phase} {name}", name[0].isupper(), value) for name, value in rows.items()]
        return {
            "phase_name": phase,
            "measurements": [{"name": name, "value": value, "unit": "ms"} for name, is_row, value in named if is_row],
            "metadata": [{"name": name, "data": value} for name, is_row, value in named if not is_row],
        }

    return [listed(*each) for each in phases.items()]


def saved(path, document):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(document, indent=4))
    return Path(path)
