"""Measures this package itself. Each module prints its figures beside the bounds that they must keep."""
