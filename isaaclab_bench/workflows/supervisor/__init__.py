"""What watches a worker from outside, so that every way of ending leaves a result."""
