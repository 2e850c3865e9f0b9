"""Seed the global generators that tasks draw from."""

from __future__ import annotations

import random
import sys

import numpy as np


def seed_globals(seed: int) -> None:
    """Seed Python, NumPy and, if the task has loaded it, torch."""
    random.seed(seed)
    np.random.seed(seed)
    if (torch := sys.modules.get("torch")) is not None:
        torch.manual_seed(seed)
