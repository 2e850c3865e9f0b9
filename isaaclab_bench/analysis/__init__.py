"""Verdicts, change points and reports, from stored bundles."""
