"""What one frame and one reset of an env hold, read from the attributes in which simulators state it."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from gymnasium import Env
from gymnasium.vector import AsyncVectorEnv

from isaaclab_bench.envs.env import RESET_STATES, SteppedEnv, autoreset_mode, from_metadata

# For each field of the bundle's `Frame`, the names that Isaac Lab, mjlab, Gymnasium and others have for it.
_NAMES = {
    "step_s": ("step_dt", "dt", "control_timestep", "tau"),
    "physics_step_s": ("physics_dt", "sim_dt", "sim_timestep", "model.opt.timestep"),
    "frame_skip": ("frame_skip", "frameskip", "cfg.decimation", "decimation"),
    "substeps": ("substeps", "n_substeps", "num_substeps", "cfg.sim.physics.num_substeps"),
}
# Gymnasium's wrappers that step several times, each with the argument that says how often.
_REPEATING = {"MaxAndSkipObservation": "skip", "RepeatAction": "num_repeats"}
_READER = "isaaclab_bench_frame"


def _attribute(native: Any, name: str) -> Any:
    if isinstance(native, Env):
        return native.get_wrapper_attr(name) if native.has_wrapper_attr(name) else None
    return getattr(native, name, getattr(getattr(native, "unwrapped", None), name, None))


def _number(native: Any, path: str) -> float | None:
    first, *rest = path.split(".")
    try:
        value = _attribute(native, first)
        for name in rest:
            value = getattr(value, name, None)
        value = value.item() if getattr(value, "shape", None) == () else value
    except Exception:  # noqa: BLE001 - the name may mean something else to this env, and its property may raise anything
        return None
    return float(value) if isinstance(value, numbers.Real) and 0 < float(value) < math.inf else None


def _repeats(native: Any) -> int:
    try:
        wrappers = _attribute(native, "spec").additional_wrappers
        return math.prod(int(each.kwargs[_REPEATING[each.name]]) for each in wrappers if each.name in _REPEATING)
    except Exception:  # noqa: BLE001 - `spec` may mean something else to this env
        return 1


def with_frame_reader(env: Env[Any, Any]) -> Env[Any, Any]:
    """Let `frame_of` read the env inside its subprocess. Unlike a wrapper, this adds nothing to a step."""
    setattr(env, _READER, partial(frame_of, env))
    return env


def _frame_in_subprocess(envs: AsyncVectorEnv) -> dict[str, float]:
    # A subprocess ends when it is asked for what its env lacks, or for what cannot be pickled, as a model or a spec.
    def has(name: str) -> bool:
        return all(envs.call("has_wrapper_attr", name))

    if has(_READER):
        return dict(envs.call(_READER)[0])
    described = envs.call("__str__")[0]
    if any(f"<{wrapper}<" in described for wrapper in _REPEATING):
        return {}
    plain = (name for names in _NAMES.values() for name in names if "." not in name)
    return frame_of(SimpleNamespace(**{name: envs.get_attr(name)[0] for name in plain if has(name)}))


def first_member(native: Any) -> Env[Any, Any] | None:
    """Return the first env of a batch that steps its envs in turn, as Gymnasium's and sb3's do."""
    members = getattr(getattr(native, "unwrapped", native), "envs", None)
    return members[0] if isinstance(members, list) and members and isinstance(members[0], Env) else None


def frame_of(native: Any) -> dict[str, float]:
    """Return the fields of `Frame` that the env states."""
    inner = getattr(native, "unwrapped", native)
    if (member := first_member(inner)) is not None:
        return frame_of(member)
    if isinstance(inner, AsyncVectorEnv):
        return _frame_in_subprocess(inner)
    found = {
        field: value
        for field, paths in _NAMES.items()
        if (value := next(filter(None, (_number(native, path) for path in paths)), None))
    }
    if {"step_s", "physics_step_s", "frame_skip"} <= found.keys():
        skipped_s = found["physics_step_s"] * found["frame_skip"]
        if not any(math.isclose(found["step_s"], skipped_s * n, rel_tol=1e-3) for n in (1, found.get("substeps", 1))):
            del found["step_s"]  # A wrapper states a frame skip of its own, and `dt` is that of the env inside.
    return _repeated(found, _repeats(native))


def _repeated(frame: dict[str, float], repeats: int) -> dict[str, float]:
    if repeats <= 1:
        return frame
    longer = {"step_s": frame["step_s"] * repeats} if "step_s" in frame else {}
    return frame | longer | {"frame_skip": frame.get("frame_skip", 1) * repeats}


def stepped_frame(env: SteppedEnv) -> dict[str, float]:
    """What was seen counts before what is stated."""
    return _repeated(frame_of(env.repeated[0]), env.repeated[1]) if env.repeated else frame_of(env.native)


def reset_of(env: SteppedEnv) -> dict[str, str]:
    """Return the fields of `Reset` that the env states, or that its engine is known for."""
    mode, state = autoreset_mode(env.native), from_metadata(env.native, "reset_state")
    known = {"mode": "same_step", "state": "new"} if env.resets_anew else {}
    return known | ({"mode": mode.name.lower()} if mode else {}) | ({"state": state} if state in RESET_STATES else {})


def stated_settings(native: Any) -> dict[str, str]:
    """Return the choices that an env names itself, since they change its work."""
    stated = from_metadata(native, "benchmark_settings")
    return {str(key): str(value) for key, value in stated.items()} if isinstance(stated, Mapping) else {}
