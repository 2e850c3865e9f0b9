"""One trainer protocol, and an adapter for each RL library. Importing this package loads nothing heavy."""
