from typing import Any

import torch


def distance_from_centre(env: Any) -> torch.Tensor:
    carts: torch.Tensor = env.scene["robot"].data.joint_pos.torch[:, 0]
    return carts.abs()


def distance_to_neighbour(env: Any) -> torch.Tensor:
    carts = env.scene["robot"].data.joint_pos.torch[:, 0]
    gaps = [(carts[index] - carts[index - 1]).abs().item() for index in range(env.num_envs)]
    return torch.tensor(gaps, device=env.device)
