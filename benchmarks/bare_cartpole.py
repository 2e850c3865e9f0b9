"""Isaac Lab's cart-pole with no benchmark tool around it. Prints its frames per second on the last line.

python -m benchmarks.bare_cartpole {runtime,training} DEVICE NUM_ENVS COUNT
"""

from __future__ import annotations

import importlib.metadata
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import isaaclab_tasks  # noqa: F401  # Registers the task.
import torch
from isaaclab.app import launch_simulation
from isaaclab.utils import to_dict
from isaaclab_tasks.utils import resolve_task_config

TASK = "Isaac-Cartpole-Direct"
SEED = 42
WARMUP_STEPS = 50


def _seconds(work: Callable[[], object], device: str) -> float:
    def drained() -> float:
        if device != "cpu":
            torch.cuda.synchronize(device)
        return time.perf_counter()

    start = drained()
    work()
    return drained() - start


def _runtime(env: Any, agent: Any, device: str, steps: int) -> float:
    actions = 2 * torch.rand(WARMUP_STEPS + steps, env.unwrapped.num_envs, 1, device=device) - 1
    batches = list(actions)

    def step_through(part: slice) -> None:
        for batch in batches[part]:
            env.step(batch)

    env.reset(seed=SEED)
    with torch.inference_mode():
        step_through(slice(WARMUP_STEPS))
        return steps / _seconds(lambda: step_through(slice(WARMUP_STEPS, None)), device)


def _training(env: Any, agent: Any, device: str, iterations: int) -> float:
    from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper, handle_deprecated_rsl_rl_cfg
    from rsl_rl.runners import OnPolicyRunner

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    config = to_dict(handle_deprecated_rsl_rl_cfg(agent, importlib.metadata.version("rsl-rl-lib")))
    wrapped = RslRlVecEnvWrapper(env, agent.clip_actions)
    torch.manual_seed(SEED)
    runner = OnPolicyRunner(wrapped, config, None, device)
    seconds = _seconds(lambda: runner.learn(iterations, init_at_random_ep_len=agent.init_at_random_ep_len), device)
    return float(iterations * agent.num_steps_per_env / seconds)


def main(workflow: str, device: str, num_envs: str, count: str) -> None:
    config, agent = resolve_task_config(
        TASK, "rsl_rl_cfg_entry_point" if workflow == "training" else None, overrides=[]
    )
    config.scene.num_envs, config.sim.device, config.seed = int(num_envs), device, SEED
    with launch_simulation(config, {"device": device}):
        env = gymnasium.make(TASK, cfg=config)
        steps_per_second = {"runtime": _runtime, "training": _training}[workflow](env, agent, device, int(count))
        env.close()
        print(f"\n{steps_per_second * int(num_envs)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
