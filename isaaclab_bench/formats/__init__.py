"""Writes results in the formats that Isaac Lab's consumers read."""
