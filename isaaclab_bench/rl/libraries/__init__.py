"""Our own RL libraries. Each package holds a descriptor that imports nothing heavy, an adapter and a default config."""
