"""Runs that were stored as flat files, which are lists of phases and OmniPerf KPI files, read as bundles."""
