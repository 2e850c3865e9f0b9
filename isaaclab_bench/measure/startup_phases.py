"""The phases of a launch, in the order in which they run."""

STARTUP_PHASES = ("python_imports", "task_config", "app_launch", "env_creation", "first_step")
