"""How throughput and memory grow with the number of environments."""
