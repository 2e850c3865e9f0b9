"""Sets the learning of libraries or configs side by side, over their seeds."""
