"""Benchmarks that users write themselves."""
