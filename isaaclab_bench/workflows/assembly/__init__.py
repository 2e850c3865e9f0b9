"""From the facts of a run to its bundle, by the same code for every outcome."""
