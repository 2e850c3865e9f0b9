"""Reads the machine: CPU, memory, GPUs, versions, and what disturbs a measurement."""
