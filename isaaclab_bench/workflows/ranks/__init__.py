"""One run on several GPUs. Each rank has its own supervisor and worker, and rank 0 writes the bundle."""
