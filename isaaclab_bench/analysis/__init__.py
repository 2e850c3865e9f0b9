"""From stored runs: comparisons, explanations, history, scaling, learning, exports and the report."""
