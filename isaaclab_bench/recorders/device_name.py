"""Device names as torch spells them."""

from __future__ import annotations

import re


def cuda_ordinal(device: str | None) -> int | None:
    """None for anything but a CUDA device."""
    match = re.fullmatch("cuda(?::([0-9]+))?", device or "")
    return int(match[1] or 0) if match else None
