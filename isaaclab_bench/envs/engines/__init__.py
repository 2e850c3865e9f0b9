"""Our own engines. Each has a descriptor that imports nothing heavy, and an adapter that imports the engine."""
