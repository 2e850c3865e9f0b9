"""Reads NVIDIA GPUs through NVML, without starting CUDA."""
