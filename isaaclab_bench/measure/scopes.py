"""Isaac Lab's two profile scopes."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Literal

PHYSICS_PROFILE_SCOPE = "IsaacLab::Physics::step"
RENDER_PROFILE_SCOPE = "IsaacLab::Renderer::render"
PROFILE_TIMINGS_FILE = "profile_timings.json"


@dataclass(frozen=True)
class Scope:
    key: Literal["physics", "render"]
    """What its keys in a bundle's `extra` start with."""
    label: str
    variable: str

    @property
    def is_requested(self) -> bool:
        return os.environ.get(self.variable, "0") != "0"


SCOPES = (
    Scope("physics", PHYSICS_PROFILE_SCOPE, "ISAACLAB_PHYSICS_PROFILE"),
    Scope("render", RENDER_PROFILE_SCOPE, "ISAACLAB_RENDER_PROFILE"),
)
