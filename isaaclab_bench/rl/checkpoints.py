"""Finds and opens checkpoints. No file runs code unless the user trusts it."""

from __future__ import annotations

import pickle
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from isaaclab_bench._text import shortened
from isaaclab_bench.errors import UsageError

SELECTORS = ("latest", "best")
_PICKLE_START = b"\x80"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    weights: Any
    """None for sb3, which opens its own archive."""
    is_trusted: bool


def newest_checkpoint(task_folders: Sequence[Path], name: str) -> Path:
    found = [path for folder in task_folders for path in folder.glob(f"*/{name}")]
    if not found:
        raise UsageError(f"No checkpoint was found in {task_folders[0]}. Train first, or give --checkpoint a file.")
    return max(found, key=lambda path: path.stat().st_mtime_ns)


def needs_trust(path: Path) -> UsageError:
    return UsageError(
        f"{path} holds more than weights, and opening it would run its code. If you trust it, pass --trust_checkpoint."
    )


def _library_of(weights: Any) -> str | None:
    if not isinstance(weights, Mapping):
        return None
    if weights.keys() & {"actor_state_dict", "student_state_dict", "model_state_dict"}:
        return "rsl_rl"
    if "model" in weights:
        return "rl_games"
    has_policy = any(isinstance(node, Mapping) and "policy" in node for node in (weights, *weights.values()))
    return "skrl" if has_policy else None


def _read_weights(path: Path, *, trusted: bool) -> Any:
    # rl_games stores its best reward as a NumPy scalar, which is data alone.
    scalar: Any = np.float32(0).__reduce__()[0]
    harmless = [scalar, np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType]
    try:
        with torch.serialization.safe_globals(harmless), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=not trusted)
    except pickle.UnpicklingError:
        with path.open("rb") as file:
            is_pickled = file.read(1) == _PICKLE_START or zipfile.is_zipfile(file)
        if is_pickled and not trusted:
            raise needs_trust(path) from None
    except (EOFError, LookupError, OSError, RuntimeError, ValueError):
        pass
    raise UsageError(f"{path} is no checkpoint, or it is damaged.")


def _is_sb3_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "policy.pth" in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False


def open_checkpoint(path: Path, library: str, *, trusted: bool) -> Checkpoint:
    if not path.is_file():
        fault = "is a folder" if path.is_dir() else "does not exist"
        raise UsageError(f"The checkpoint {path} {fault}. Give a file, or latest for the newest under --output_path.")
    is_sb3 = _is_sb3_archive(path)
    weights = None if is_sb3 else _read_weights(path, trusted=trusted)
    if (writer := "sb3" if is_sb3 else _library_of(weights)) != library:
        origin = f"it was saved by {writer}" if writer else "it holds no policy that is known here"
        raise UsageError(f"{path} is no checkpoint of {library}: {origin}.")
    return Checkpoint(path, weights, trusted)


@contextmanager
def refusing_misfit(path: Path) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except pickle.UnpicklingError:
        raise UsageError(f"{path} holds more than weights where sb3 expects weights alone.") from None
    except (KeyError, RuntimeError, ValueError) as error:
        lines = [line.strip() for line in str(error).splitlines()]
        cause = f"it lacks {error}" if isinstance(error, KeyError) else shortened(lines[min(1, len(lines) - 1)], 300)
        raise UsageError(
            f"{path} does not fit this task's agent ({cause.rstrip('. ')}). "
            "Use the task and the agent.* overrides that it was trained with."
        ) from None
