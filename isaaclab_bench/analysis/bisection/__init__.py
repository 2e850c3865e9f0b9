"""What a bisection found and how that reads, and the commands that start one."""
