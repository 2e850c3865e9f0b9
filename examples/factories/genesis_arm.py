"""A Franka arm in Genesis that follows random joint targets. It needs: pip install genesis-world

isaaclab-bench runtime --task genesis_arm:Arm --num_envs 16

An arm that gets no actions and cannot collide with itself steps many times faster. So this one gets both, and its
metadata says so, which keeps its runs apart from those of `ArmWithoutSelfCollision`.
"""

import genesis as gs
import torch
from gymnasium import spaces

EPISODE_STEPS = 200


class Arm:
    dt, physics_dt, frame_skip = 0.02, 0.01, 2
    self_collision = True

    def __init__(self, num_envs, device, seed):
        gs.init(backend=gs.cpu if device == "cpu" else gs.gpu, seed=seed, logging_level="warning")
        self.scene = gs.Scene(
            sim_options=gs.options.SimOptions(dt=self.physics_dt),
            rigid_options=gs.options.RigidOptions(enable_self_collision=self.self_collision),
            show_viewer=False,
        )
        self.scene.add_entity(gs.morphs.Plane())
        self.arm = self.scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda.xml"))
        self.scene.build(n_envs=num_envs)
        self.num_envs, self.steps = num_envs, 0
        low, high = (limit.cpu().numpy() for limit in self.arm.get_dofs_limit())
        self.single_action_space = spaces.Box(low, high)
        self.single_observation_space = spaces.Box(-torch.inf, torch.inf, low.shape)
        self.metadata = {
            "autoreset_mode": "SameStep",
            "reset_state": "cached",
            "benchmark_settings": {"self_collision": self.self_collision},
        }

    def reset(self, seed=None):
        self.scene.reset()
        self.steps = 0
        return self.arm.get_dofs_position(), {}

    def step(self, actions):
        self.arm.control_dofs_position(actions)
        for _ in range(self.frame_skip):
            self.scene.step()
        self.steps += 1
        positions = self.arm.get_dofs_position()
        rewards = -(positions - actions).square().sum(dim=1)
        truncated = torch.full_like(rewards, self.steps == EPISODE_STEPS, dtype=torch.bool)
        observations = self.reset()[0] if self.steps == EPISODE_STEPS else positions
        return observations, rewards, torch.zeros_like(truncated), truncated, {}

    def close(self):
        gs.destroy()


class ArmWithoutSelfCollision(Arm):
    self_collision = False
