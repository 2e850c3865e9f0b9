"""Clocks, statistics and records. Importing this package loads nothing heavy."""
