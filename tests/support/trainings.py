"""Training bundles with chosen curves, made from one recorded run."""

import functools
import tempfile

import isaaclab_bench as api
from isaaclab_bench.schema.storage.writing import to_data
from tests.support.bundles import changed
from tests.support.recorded_tasks import Known
from tests.support.runs import with_fps

FRAMES = 3200
TRAINING = "/evidence/training"


@functools.cache
def _template():
    with tempfile.TemporaryDirectory() as folder, api.record(Known(), output=folder, task="Walk", seed=1) as run:
        for _ in range(6):
            run.env.step(None)
        run.iteration()
    return changed(to_data(run.result.bundle), {"/evidence/disturbances": [], "/evidence/task_repository": None})


def trained(library, seed, returns, changes=None, *, seconds=1.0, overrides=(), config=None):
    """Each iteration ends one episode of each of 100 envs, and so is judged alone."""
    count = len(returns)
    request = {"workflow": "training", "backend": library, "seed": seed, "hydra_args": list(overrides)}
    known = {
        "/run/seed": seed,
        "/run/num_envs": 100,
        "/evidence/rl_library": library,
        "/evidence/request": request,
        "/evidence/agent": {"algorithm": "ppo", "config": "default", "steps_per_env": 32},
        "/evidence/agent/hyperparameters": config or {},
        "/runtime/iterations_completed": count,
        "/runtime/steps_per_iteration": FRAMES,
        "/learning/reward/series_per_iter": list(returns),
        "/learning/reward/final_raw": returns[-1] if returns else 0.0,
        "/learning/ep_length/series_per_iter": [32.0] * count,
        TRAINING: {"iteration_times_s": [seconds] * count, "episodes_per_iter": [100] * count},
    }
    return with_fps(changed(_template(), known), FRAMES / seconds, changes)
