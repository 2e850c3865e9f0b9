"""Reads NVIDIA GPUs through NVML, without starting CUDA."""

import re


# Defined here so that the formatters can use it without loading pynvml.
def cuda_ordinal(device: str | None) -> int | None:
    """Return the N of `cuda:N`, which is 0 for `cuda`, or None for any other device."""
    match = re.fullmatch("cuda(?::([0-9]+))?", device or "")
    return int(match[1] or 0) if match else None
