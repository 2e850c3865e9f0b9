"""A batch of a PettingZoo parallel env whose agents all end together. It needs: pip install mpe2

isaaclab-bench runtime --task pettingzoo_batch:simple_spread --num_envs 16
"""

import numpy as np
from mpe2 import simple_spread_v4


class ParallelBatch:
    """Steps its envs in turn. A frame is one step of all agents of one env."""

    metadata = {"autoreset_mode": "SameStep", "reset_state": "new"}  # noqa: RUF012

    def __init__(self, make_env, num_envs):
        self.num_envs, self.envs = num_envs, [make_env() for _ in range(num_envs)]
        first = self.envs[0]
        self.observation_spaces = {agent: first.observation_space(agent) for agent in first.possible_agents}
        self.action_spaces = {agent: first.action_space(agent) for agent in first.possible_agents}

    def _by_agent(self, by_env):
        return {agent: np.stack([each[agent] for each in by_env]) for agent in self.action_spaces}

    def reset(self, seed=None):
        seeds = [None if seed is None else seed + index for index in range(self.num_envs)]
        return self._by_agent([env.reset(seed=each)[0] for env, each in zip(self.envs, seeds, strict=True)]), {}

    def step(self, actions):
        results = []
        for index, env in enumerate(self.envs):
            observations, *outcome, _ = env.step({agent: batch[index] for agent, batch in actions.items()})
            results.append((observations if env.agents else env.reset()[0], *outcome))
        return *map(self._by_agent, zip(*results, strict=True)), {}

    def close(self):
        for env in self.envs:
            env.close()


def simple_spread(num_envs, device, seed):
    batch = ParallelBatch(simple_spread_v4.parallel_env, num_envs)
    batch.dt = batch.envs[0].unwrapped.world.dt
    return batch
