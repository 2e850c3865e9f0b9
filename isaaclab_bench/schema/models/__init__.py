"""The frozen models of a bundle, and the rules that hold between their fields."""
