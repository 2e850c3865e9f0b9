"""Finds the NVML device of each CUDA ordinal. NVML has its own order and ignores CUDA_VISIBLE_DEVICES."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from isaaclab_bench.machine.gpu.nvml import NVML_ERRORS, Gpu, Nvml, error_name


@dataclass(frozen=True)
class UnknownGpu:
    """A device that CUDA has and NVML cannot read."""

    uuid: str
    reason: str


@dataclass(frozen=True)
class VisibleGpus:
    by_ordinal: list[Gpu | UnknownGpu]
    why_none: str = "No GPU is visible."
    is_known: bool = True


class _UnknownOrderError(Exception):
    """The environment does not settle which device has which ordinal."""


def visible_gpus(nvml: Nvml, cuda_uuids: Sequence[str] = ()) -> VisibleGpus:
    """Follow the UUIDs that CUDA gave, if any, and else CUDA's rules for its environment variables."""
    variable = os.environ.get("CUDA_VISIBLE_DEVICES")
    entries = None if variable is None else [entry.strip() for entry in variable.split(",")]
    if cuda_uuids:
        return VisibleGpus([_by_uuid(nvml, uuid, entries or []) for uuid in cuda_uuids])
    if nvml.unavailable:
        return VisibleGpus([], f"No GPU was found: {nvml.unavailable}")
    try:
        return VisibleGpus(list(_by_environment(nvml, entries)))
    except _UnknownOrderError as error:
        return VisibleGpus([], f"The CUDA order of the GPUs is unknown: {error}.", is_known=False)
    except NVML_ERRORS as error:
        return VisibleGpus([], f"NVML could not list the GPUs ({error_name(error)}).", is_known=False)


def _by_uuid(nvml: Nvml, uuid: str, entries: list[str]) -> Gpu | UnknownGpu:
    bare = uuid.removeprefix("GPU-").removeprefix("MIG-")
    # For a MIG instance, CUDA gives either the instance's UUID without its prefix or that of the board.
    gpu = nvml.find(f"GPU-{bare}") or nvml.find(f"MIG-{bare}")
    if gpu is None:
        return UnknownGpu(uuid, nvml.unavailable or f"NVML cannot read the device {uuid}.")
    if not gpu.is_partitioned:
        return gpu
    named = [nvml.find(entry) for entry in entries if entry.startswith("MIG-")]
    try:
        candidates = [one for one in named if one and one.board_uuid == gpu.uuid] or gpu.instances()
    except NVML_ERRORS as error:
        return UnknownGpu(uuid, f"NVML could not list the MIG instances ({error_name(error)}).")
    if len(candidates) == 1:
        return candidates[0]
    return UnknownGpu(uuid, "The MIG instance is unknown. Name one in CUDA_VISIBLE_DEVICES.")


def _by_environment(nvml: Nvml, entries: list[str] | None) -> list[Gpu]:
    if entries and entries[0].startswith("MIG-"):
        # How many instances a process gets depends on the driver. Only the first is certain.
        if instance := nvml.find(entries[0]):
            return [instance]
        raise _UnknownOrderError(f"NVML does not know {entries[0]}")
    boards = nvml.boards()
    chosen = _in_cuda_order(boards) if entries is None else _select(boards, entries)
    if not any(gpu.is_partitioned for gpu in chosen):
        return chosen
    if len(chosen) == 1 and len(instances := chosen[0].instances()) == 1:
        return instances
    raise _UnknownOrderError("MIG is on and CUDA_VISIBLE_DEVICES names no instance")


def _select(boards: list[Gpu], entries: list[str]) -> list[Gpu]:
    chosen: list[Gpu] = []
    for entry in entries:
        if entry.startswith("MIG-"):
            raise _UnknownOrderError("CUDA_VISIBLE_DEVICES mixes GPUs and MIG instances")
        matches = []
        if entry.startswith("GPU-"):
            matches = [gpu for gpu in boards if gpu.uuid.lower().startswith(entry.lower())]
        elif (index := re.match("[0-9]+", entry)) and int(index[0]) < len(boards):
            matches = [_in_cuda_order(boards)[int(index[0])]]
        if len(matches) != 1:  # CUDA stops at the first invalid entry.
            break
        if matches[0] in chosen:
            raise _UnknownOrderError("CUDA_VISIBLE_DEVICES names a GPU twice")
        chosen += matches
    return chosen


def _in_cuda_order(boards: list[Gpu]) -> list[Gpu]:
    """CUDA puts the fastest first, by a rule that it does not publish. Equal models stay in bus order."""
    if len(boards) < 2:
        return boards
    models = {gpu.name for gpu in boards}
    if os.environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID" and (len(models) > 1 or None in models):
        raise _UnknownOrderError("the models differ and CUDA_DEVICE_ORDER is not PCI_BUS_ID")
    if any(gpu.pci_address is None for gpu in boards):
        raise _UnknownOrderError("NVML gives no PCI addresses")
    return sorted(boards, key=lambda gpu: gpu.pci_address or ())
