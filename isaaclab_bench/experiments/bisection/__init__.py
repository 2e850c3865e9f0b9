"""Finds the commit, or the release of a package, that made a workload worse."""
