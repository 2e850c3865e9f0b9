"""Says in words what a frame and a reset held, since simulators mean different work by them."""

from __future__ import annotations

from isaaclab_bench._text import quantity
from isaaclab_bench.schema import BenchmarkBundle

_STATES = {"new": "a new state", "new_in_every_step": "a new state, drawn in every step", "cached": "a cached state"}
_MODES = {"same_step": "within the step", "next_step": "as a frame of its own", "disabled": "by the loop"}


def frame_words(bundle: BenchmarkBundle) -> str | None:
    if not (frame := bundle.evidence and bundle.evidence.frame):
        return None
    words = [quantity(frame.step_s, "s")] if frame.step_s else []
    words += [f"{frame.frame_skip:g} physics step{'s' * (frame.frame_skip != 1)}"] if frame.frame_skip else []
    return " in ".join(words) or None


def reset_words(bundle: BenchmarkBundle) -> str | None:
    if not (reset := bundle.evidence and bundle.evidence.reset):
        return None
    return ", ".join(filter(None, (_STATES.get(reset.state or ""), _MODES.get(reset.mode or "")))) or None
