"""Isaac Lab's own timers around the parts of building a scene."""

from __future__ import annotations

import sys


def timer_totals() -> dict[str, float]:
    """The seconds that each has gathered. Without Isaac Lab there are none."""
    module = sys.modules.get("isaaclab.utils.timer")
    return {name: each["mean"] * each["n"] for name, each in module.Timer.timing_info.items()} if module else {}
