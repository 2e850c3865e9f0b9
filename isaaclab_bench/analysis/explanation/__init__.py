"""From profiled runs: where a step's time goes, and what changed between two sides."""
