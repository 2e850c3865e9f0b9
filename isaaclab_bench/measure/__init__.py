"""The timed window and its statistics, episodes and profiles. Importing this package loads nothing heavy."""
