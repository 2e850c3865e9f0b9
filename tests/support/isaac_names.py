"""Every way in which our public names differ from those of `isaaclab.benchmark`."""

NOT_OFFERED = {
    # They start scripts that exist only in a checkout of Isaac Lab.
    "": {"MicrobenchmarkCommand", "MicrobenchmarkFactory", "run_microbenchmark_cli"},
    # Training is measured by a probe around the env, so nothing here reads TensorBoard logs.
    "metrics": {"RLLibraryDescriptor", "RL_LIBRARY_DESCRIPTORS", "parse_tf_logs"},
}

_OF_ANY_REQUEST = ["timeout", "labels", "run_id", "in_process", "distributed"]
_OF_STEPS = ["allow_nan_observations", "profile", "trace_memory"]
_OF_AGENT_REQUESTS = [*_OF_ANY_REQUEST, "trust_checkpoint", "frontend", "library_options", *_OF_STEPS]
_OF_ANY_BUNDLE = ["evidence"]

# Optional, and after Isaac Lab's own.
ADDED_PARAMETERS = {
    "BenchmarkOutputConfig": ["evidence", "schema_v1_output"],
    "BenchmarkRuntimeRequest": [*_OF_ANY_REQUEST, "duration", "count_syncs", *_OF_STEPS],
    "BenchmarkStartupRequest": [*_OF_ANY_REQUEST, "keep_profiles"],
    "BenchmarkTrainingRequest": [*_OF_AGENT_REQUESTS, "checkpoint", "run_timestamp", "target_return"],
    "BenchmarkPlayRequest": [*_OF_AGENT_REQUESTS, "video", "video_length", "duration", "count_syncs"],
    "RuntimeBundle": _OF_ANY_BUNDLE,
    "StartupBundle": _OF_ANY_BUNDLE,
    "TrainingBundle": _OF_ANY_BUNDLE,
    "PlayBundle": _OF_ANY_BUNDLE,
}

ADDED_CHOICES = {"PhysicsBackend": {"mujoco", "mujoco_warp", "torch", "other"}}
