"""When did it get slower? The levels of a workload over its commits and nights."""
