"""What runs beside the environment.

It imports the standard library alone until the task is loaded, so that the task's imports are timed in full.
"""
