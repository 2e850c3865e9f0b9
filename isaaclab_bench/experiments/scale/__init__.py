"""The search for the number of environments to use."""
