"""A matrix of runs from a file, on this machine or on Ray."""
