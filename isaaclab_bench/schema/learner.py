"""Evidence about training and play."""

from isaaclab_bench.schema.base import Model, doc
from isaaclab_bench.schema.fields import Count, Flag, NonNegative, NonNegatives, Number, Text


class Adjustment(Model):
    """A value of the agent's config that did not fit the run."""

    key: Text = doc("The value's dotted path in the config.")
    configured: Count = doc("What the config held, as a count.")
    used: Count = doc("What the run used, as a count.")


class AgentInfo(Model):
    """The agent that was trained or played."""

    algorithm: Text = doc("Name of the algorithm, such as `ppo` or `mappo`.")
    config: Text = doc("Name of the task's own config, or `default` for the one that isaaclab_bench ships.")
    steps_per_env: Count = doc("Number of steps in one rollout.")
    adjustments: list[Adjustment] = doc("Batch sizes that were changed to fit the number of environments.", [])
    library_imports_s: NonNegative | None = doc("Importing the RL library, in seconds.", None)
    creation_s: NonNegative | None = doc("Building the agent and loading its checkpoint, in seconds.", None)


class Target(Model):
    """When the policy first worked: `window` success values in a row at `threshold` or above."""

    threshold: Number = doc("Success that counts as working, as a fraction.")
    window: Count = doc("Number of values in a row.")
    stops_training: Flag = doc("Whether training was to stop there.")
    holds_at_end: Flag | None = doc(
        "Whether the last values pass too. A policy can reach its target and lose it.", None
    )
    iteration: Count | None = doc("Number of iterations until then. Null if it was not reached.", None)
    frames: Count | None = doc("Number of frames until then.", None)
    time_s: NonNegative | None = doc("Training time until then, in seconds. Startup is no part of it.", None)


class TrainingFigures(Model):
    """The course of training. Null means not measured."""

    first_iteration_s: NonNegative | None = doc("Time of the first iteration, in seconds.", None)
    one_off_s: NonNegative | None = doc(
        "What the first iteration took beyond the median of the others, such as compilation, in seconds.", None
    )
    steady_fps: NonNegative | None = doc("Total rate without the first iteration, in frames per second.", None)
    iteration_times_s: NonNegatives | None = doc("Time of each iteration, in seconds.", None)
    collection_times_s: NonNegatives | None = doc("Time of each iteration's rollout, in seconds.", None)
    episodes_per_iter: list[Count] | None = doc("Number of episodes behind each entry of the curves.", None)
    target: Target | None = doc("Time to a working policy. Null if the task reports no success.", None)
    diverged_at_iteration: Count | None = doc("Number of the iteration whose update left weights not finite.", None)
    checkpoint_iteration: Count | None = doc(
        "Number of iterations that had finished when the checkpoint was saved.", None
    )
    checkpoint_time_s: NonNegative = doc("Time spent saving checkpoints, in seconds. No iteration includes it.", 0.0)


class EpisodeFigures(Model):
    """The episodes behind a play bundle's `reward` and `ep_length`, which pool them and so favour short ones."""

    count: Count = doc("Number of finished episodes.")
    envs: Count = doc("Number of environments that finished at least one.")
    reward_by_env: Number | None = doc("Mean return with each such environment weighted equally, in its unit.", None)
    length_by_env: NonNegative | None = doc("Mean length with each such environment weighted equally, in steps.", None)
