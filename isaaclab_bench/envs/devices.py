"""Chooses a device, waits for it, and seeds the generators that a task draws from."""

from __future__ import annotations

import importlib
import random
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from isaaclab_bench._installed import import_extra
from isaaclab_bench.errors import UsageError

Wait = Callable[[], object]

CPU_OR_CUDA = ("cpu", "cuda")
TORCH_DEVICES = ("cpu", "cuda", "mps", "xpu", "meta")

_WITHOUT_INDEX = ("cpu", "meta")


def canonical_device(name: str) -> str:
    """Return the one spelling of a device: `cpu` for `cpu:0`, and `cuda:0` for `cuda`."""
    match = re.fullmatch(r"([a-z]+)(?::([0-9]+))?", name)
    if match is None or match[1] not in TORCH_DEVICES or (match[1] in _WITHOUT_INDEX and int(match[2] or 0)):
        raise UsageError(f"{name!r} is not a device. Use cpu, cuda or cuda:N.", field="device")
    return match[1] if match[1] in _WITHOUT_INDEX else f"{match[1]}:{int(match[2] or 0)}"


def _seen(kind: str, count: int) -> str:
    return ", ".join(f"{kind}:{ordinal}" for ordinal in range(count)) or f"no {kind.upper()} device"


def _torch_has_cuda() -> bool:
    return (torch := sys.modules.get("torch")) is not None and torch.cuda.is_available()


def choose_device(
    named: str | None, *, kinds: Sequence[str], engine: str, count_gpus: Callable[[], int] | None = None
) -> str:
    """Return the named device if it is usable, or else `cuda:0` if `count_gpus`, or the task's torch, sees one."""
    if named is None:
        return "cuda:0" if "cuda" in kinds and (count_gpus or _torch_has_cuda)() else "cpu"
    device = canonical_device(named)
    kind, _, index = device.partition(":")
    if kind not in kinds:
        raise UsageError(f"The device {named} cannot be used: {engine} runs only on {' or '.join(kinds)}.")
    if kind == "cuda" and count_gpus:
        if int(index) >= (count := count_gpus()):
            raise UsageError(f"The device {named} cannot be used: {engine} sees {_seen(kind, count)}.")
    elif kind != "cpu":
        torch = import_extra("torch", extra="torch", needed_for=f"The device {named}")
        if index:
            backend = getattr(torch.backends if kind == "mps" else torch, kind)
            count = getattr(torch, kind).device_count() if backend.is_available() else 0
            if int(index) >= count:
                message = f"The device {named} cannot be used: torch {torch.__version__} sees {_seen(kind, count)}."
                cause = idle_gpu() if kind == "cuda" else None
                raise UsageError(f"{message} {cause}" if cause else message)
    return device


def has_visible_gpu() -> bool:
    """Say whether the driver shows a card. One that the user has hidden does not count."""
    # Not at the top: a worker leaves what these need for the task to import.
    from isaaclab_bench.machine.gpu.cuda_order import visible_gpus
    from isaaclab_bench.machine.gpu.nvml import Nvml, optional

    with closing(Nvml()) as nvml:
        visible = visible_gpus(nvml)
        return bool(visible.by_ordinal if visible.is_known else optional(nvml.boards))


def idle_gpu() -> str | None:
    """Say why the loaded torch cannot use a card that the driver shows."""
    torch = sys.modules.get("torch")
    if torch is None or torch.cuda.is_available() or not has_visible_gpu():
        return None
    from isaaclab_bench.machine.gpu.nvml import Nvml

    with closing(Nvml()) as nvml:
        built_for, offered = torch.version.cuda, nvml.cuda_version
    if built_for is None:
        cause = "is built without CUDA. Install a CUDA build of torch"
    elif offered and int(built_for.partition(".")[0]) > int(offered.partition(".")[0]):
        cause = f"is built for CUDA {built_for}, and the driver goes up to {offered}. Update the driver or change torch"
    else:
        cause = "cannot start CUDA. The driver may need a reboot, or a container may lack the compute capability"
    return f"This machine has a GPU, but torch {torch.__version__} {cause}."


def make_current(device: str) -> None:
    """Have a plain "cuda" mean this card, as a factory or a rank's first collective call may assume."""
    kind = device.partition(":")[0]
    if kind in ("cuda", "xpu"):
        getattr(sys.modules["torch"], kind).set_device(device)
    if kind == "cuda" and (warp := sys.modules.get("warp")) and warp.is_cuda_available():
        warp.set_device(device)


def device_waits(device: str, *, torch: bool = True, warp: bool = False) -> list[Wait]:
    """Return the calls that synchronize `device`, for the libraries that use it. The CPU needs none under either."""
    kind = device.partition(":")[0]
    waits: list[Wait] = []
    if torch and kind not in _WITHOUT_INDEX:
        synchronize = getattr(sys.modules["torch"], kind).synchronize
        waits.append(synchronize if kind == "mps" else partial(synchronize, device))
    if warp and kind == "cuda":
        waits.append(partial(importlib.import_module("warp").synchronize_device, device))
    return waits


def seed_globals(seed: int) -> None:
    """Seed Python, NumPy and, if the task has loaded it, torch."""
    import numpy as np  # Not at the top: a worker leaves it for the task to import.

    random.seed(seed)
    np.random.seed(seed)
    if (torch := sys.modules.get("torch")) is not None:
        torch.manual_seed(seed)
