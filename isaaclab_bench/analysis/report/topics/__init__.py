"""Each topic gives its findings, its parts of a workload's panel, and a section if it spans workloads."""
