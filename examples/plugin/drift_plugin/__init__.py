"""The two descriptors. They name their adapters as strings, so that listing them imports nothing heavy."""

from isaaclab_bench.plugins import EngineDescriptor, Option, Requirement, RlLibrary

ENGINE = EngineDescriptor("drift_plugin.engine:DriftEngine", tasks=lambda: {"Drift-v0": 0.02, "Gale-v0": 0.08})

LIBRARY = RlLibrary(
    "drift_plugin.trainer:HillClimb",
    default_config={"steps_per_env": 50, "max_iterations": 20},
    requires=Requirement("torch", "torch"),
    training_options={
        "noise": Option("how far the candidates lie from the policy", type=float, default=1.0, minimum=0)
    },
)
