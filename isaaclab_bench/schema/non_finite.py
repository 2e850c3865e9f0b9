"""Turns the NaN and Infinity of a diverged run into values marked unmeasured."""

import copy
import math
from collections.abc import Mapping
from typing import Any

from isaaclab_bench.schema.evidence import BundleKind
from isaaclab_bench.schema.pointers import pointer, walk
from isaaclab_bench.schema.unmeasured import mark_unmeasured


def spelling(value: float) -> str:
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def is_non_finite(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def mark_non_finite(data: dict[str, Any], kind: str, found: Mapping[str, str]) -> None:
    """Record in a bundle's raw JSON which values were not finite, given their spelling by pointer."""
    if found:
        mark_unmeasured(data, kind, {location: f"it was {word}" for location, word in found.items()})
        data["evidence"]["non_finite"] = {**data["evidence"].get("non_finite", {}), **found}


def _blank(data: dict[str, Any], kind: BundleKind, steps: tuple[str | int, ...]) -> bool:
    """Blank the value if it stands where a diverged run can put one."""
    match kind, steps:
        case _, ("extra", str(key)):
            del data["extra"][key]
        case (("training" | "play"), ("success_rate",)):
            data["success_rate"] = None
        case "training", ("learning", "reward" | "ep_length" | "success_rate" as curve, "series_per_iter", int(index)):
            data["learning"][curve]["series_per_iter"][index] = None
        case "training", (
            "learning",
            "reward" | "ep_length" | "success_rate" as curve,
            "final_raw" | "final_ema" as key,
        ):
            data["learning"][curve][key] = 0.0
        case "play", ("reward", "mean" | "std" | "peak"):
            data["reward"] = None
        case _:
            return False
    return True


def without_non_finite(data: dict[str, Any], kind: BundleKind) -> tuple[dict[str, Any], dict[str, str]]:
    """A copy with those values blanked, and their spelling by pointer. Any other is left for validation to refuse."""
    suspects = [(steps, value) for steps, value in walk(data) if is_non_finite(value)]
    if not suspects:
        return data, {}
    blanked = copy.deepcopy(data)
    return blanked, {pointer(steps): spelling(value) for steps, value in suspects if _blank(blanked, kind, steps)}
