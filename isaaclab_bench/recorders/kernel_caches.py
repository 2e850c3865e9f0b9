"""Tells whether this process compiled kernels, from what appeared in the caches of the compilers that it loaded."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path


def _caches_in_use(on_cuda: bool) -> dict[str, Path]:
    folders = {
        "warp": getattr(sys.modules.get("warp.config"), "kernel_cache_dir", None),
        "inductor": "torch._inductor.codecache" in sys.modules and os.environ.get("TORCHINDUCTOR_CACHE_DIR"),
        "triton": on_cuda and "triton" in sys.modules and os.environ.get("TRITON_CACHE_DIR", "~/.triton/cache"),
        "cuda": on_cuda and sys.platform == "linux" and os.environ.get("CUDA_CACHE_PATH", "~/.nv/ComputeCache"),
    }
    return {name: Path(folder).expanduser() for name, folder in folders.items() if isinstance(folder, str)}


def _files_written(folder: Path, since: float) -> int:
    count = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # Another process may be tidying up.
                count += name != "index" and Path(parent, name).stat().st_mtime >= since  # CUDA rewrites its index.
    return count


def kernel_cache_writes(since: float, device: str) -> dict[str, int]:
    """The number of files written since that time, for each cache in use."""
    return {name: _files_written(folder, since) for name, folder in _caches_in_use(device.startswith("cuda")).items()}
