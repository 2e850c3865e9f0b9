"""Carry a task that exists only in the calling process over to the worker."""

from __future__ import annotations

import copy
import pickle
import sys
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any, Literal

from isaaclab_bench.envs import registries
from isaaclab_bench.envs.modules import SCRIPT_MODULE, load_entry_point
from isaaclab_bench.errors import UsageError

Kind = Literal["spec", "mjlab", "factory"]


@dataclass
class _Parcel:
    kind: Kind
    definition: Any
    script_file: str | None = field(default_factory=lambda: getattr(sys.modules["__main__"], "__file__", None))
    script_objects: dict[str, object] = field(default_factory=dict)
    """What the spec's `__main__:name` strings pointed to."""


def pack_task(task: str) -> bytes | None:
    """The definition of `task` if this process holds one, for `EnvOptions.packed_task`.

    A registry does not say who filled it, so an id that is registered here always travels, even a stock one.
    """
    module, _, name = task.rpartition(":")
    if module not in ("", "__main__"):
        return None
    if name in registries.gymnasium_specs():
        parcel = _spec_parcel(registries.gymnasium_specs()[name])
    elif name in registries.mjlab_ids():
        parcel = _Parcel("mjlab", sys.modules["mjlab.tasks.registry"].load_env_cfg(name))
    elif module:
        parcel = _Parcel("factory", load_entry_point(task))
    else:
        return None
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(parcel))
    except Exception as error:  # An object's own pickling code can raise anything.
        raise _cannot_travel(task, error) from error


def unpack_task(task: str, packed: bytes) -> tuple[Kind, Any]:
    """Undo `pack_task`, in a new interpreter that has the caller's `sys.path`."""
    try:
        parcel: _Parcel = pickle.loads(packed)
    except (ModuleNotFoundError, AttributeError, pickle.UnpicklingError) as error:
        raise _cannot_travel(task, error) from error
    script = sys.modules[SCRIPT_MODULE] = ModuleType(SCRIPT_MODULE)
    vars(script).update(parcel.script_objects, __file__=parcel.script_file)
    return parcel.kind, parcel.definition


def _spec_parcel(original: Any) -> _Parcel:
    spec = copy.copy(original)
    parcel = _Parcel("spec", spec)

    def redirected(value: Any) -> Any:
        if not (isinstance(value, str) and value.startswith("__main__:")):
            return value
        name = value.partition(":")[2]
        parcel.script_objects[name] = load_entry_point(value)
        return f"{SCRIPT_MODULE}:{name}"

    spec.entry_point = redirected(spec.entry_point)
    spec.vector_entry_point = redirected(spec.vector_entry_point)
    spec.kwargs = {key: redirected(value) for key, value in spec.kwargs.items()}
    spec.additional_wrappers = tuple(
        replace(wrapper, entry_point=redirected(wrapper.entry_point)) for wrapper in spec.additional_wrappers
    )
    return parcel


def _cannot_travel(task: str, error: Exception) -> UsageError:
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return UsageError(
        f"The task {task} cannot be sent to the worker process ({cause}). "
        "Move it to a module and name it as pkg.module:name, or run with --in_process."
    )
