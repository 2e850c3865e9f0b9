"""Factories that have a `render()`."""

import numpy as np
import torch

from tests.support.learning_tasks import Raises, Scripted
from tests.support.tasks import Idle

SHADES = 8


class Brightening(Idle):
    """The first env's image has an odd size, and its red tells the step."""

    metadata = {"render_fps": 12}  # noqa: RUF012

    def step(self, actions):
        self.steps += 1
        return self.result

    def render(self):
        images = torch.zeros((self.num_envs, 15, 21, 4), dtype=torch.uint8)
        images[0, ..., 0] = SHADES * self.steps
        return images


class RendersNothing(Scripted):
    def render(self):
        return None


class RendersFloats(Scripted):
    def render(self):
        return np.zeros((8, 8, 3))


class RendersAndRaises(Raises):
    def render(self):
        return np.full((8, 8, 3), 200, np.uint8)
