"""Tasks with places, marked `plant:`, where `benchmarks.plants` makes an edit that slows them down."""
