"""What ran, with which software, on which machine."""

from typing import Literal

from isaaclab_bench.options.requests import PhysicsBackend, RenderingBackend
from isaaclab_bench.schema.models.base import Model, doc
from isaaclab_bench.schema.models.fields import Count, Flag, Integer, NonNegative, Text, UtcTimestamp

Framework = Literal["rsl_rl", "rl_games", "skrl", "sb3"]
RunStatus = Literal["completed", "interrupted", "crashed"]


class RunConfig(Model):
    """The backends of a run."""

    physics_backend: PhysicsBackend = doc("Physics engine.")
    rendering_backend: RenderingBackend = doc("Camera renderer, or `none` without cameras.", "none")
    presets: list[Text] = doc("Presets in effect. Isaac Lab 3.0.0 leaves this empty whatever ran.", [])


class RunIdentity(Model):
    """What ran, when, and how it ended."""

    run_id: Text = doc("Label of the run. Not necessarily unique.")
    framework: Framework | None = doc("RL library. Null in runtime and startup bundles.")
    config: RunConfig = doc("Backends and presets.")
    task: Text = doc("Task id.")
    seed: Integer = doc("Random seed. Isaac Lab also writes 0 when it set none.")
    start_time_utc: UtcTimestamp = doc("Start, in ISO 8601. A time without a zone is in UTC.")
    end_time_utc: UtcTimestamp = doc("End, in ISO 8601. A time without a zone is in UTC.")
    duration_s: NonNegative = doc("End minus start, in seconds.")
    status: RunStatus = doc("How the run ended.")
    num_envs: Count | None = doc("Number of parallel environments.", None)
    max_iterations: Count | None = doc("Training budget, in iterations. Null in the other kinds.", None)


class Versions(Model):
    """Installed software. Null means not installed, or not known."""

    isaaclab: Text = doc("Version of Isaac Lab, or `unknown`.")
    isaacsim: Text | None = doc("Version of Isaac Sim, when Kit was running.")
    kit: Text | None = doc("Version of Kit, when it was running.")
    newton: Text | None = doc("Version of Newton.")
    warp: Text | None = doc("Version of Warp.")
    mjwarp: Text | None = doc("Version of MuJoCo Warp.")
    torch: Text = doc("Version of PyTorch, or `unknown`.")
    rsl_rl: Text | None = doc("Version of rsl-rl-lib, used or not.")
    rl_games: Text | None = doc("Version of rl-games, used or not.")
    skrl: Text | None = doc("Version of skrl, used or not.")
    sb3: Text | None = doc("Version of stable-baselines3, used or not.")
    git_commit: Text | None = doc("Commit of the checkout that holds Isaac Lab.")
    git_branch: Text | None = doc("Branch of that checkout, or `HEAD` when detached.")
    git_dirty: Flag = doc(
        "Whether that checkout had changed or untracked files. False without one; true if git did not say."
    )
    numpy: Text | None = doc("Version of NumPy.", None)
    isaaclab_newton: Text | None = doc("Version of isaaclab_newton.", None)
    isaaclab_physx: Text | None = doc("Version of isaaclab_physx.", None)
    isaaclab_ov: Text | None = doc("Version of isaaclab_ov.", None)
    isaaclab_tasks: Text | None = doc("Version of isaaclab_tasks.", None)
    isaaclab_rl: Text | None = doc("Version of isaaclab_rl.", None)
    ovrtx: Text | None = doc("Version of ovrtx.", None)
    ovphysx: Text | None = doc("Version of ovphysx.", None)
    mujoco: Text | None = doc("Version of MuJoCo.", None)
    cuda_bindings: Text | None = doc("Version of cuda-bindings.", None)
    usd_core: Text | None = doc("Version of usd-core.", None)
    usd_exchange: Text | None = doc("Version of usd-exchange.", None)
    isaaclab_release: Text | None = doc("Text of the `VERSION` file in Isaac Lab's checkout.", None)


class GpuDeviceInfo(Model):
    """One visible GPU."""

    name: Text = doc("Model name.")
    mem_gb: NonNegative = doc("Memory capacity, in GiB.")
    compute_cap: Text = doc("CUDA compute capability, as major.minor.")


class Hardware(Model):
    """The machine."""

    hostname: Text = doc("Name of the machine.")
    gpu_devices: list[GpuDeviceInfo] = doc("Visible GPUs, by CUDA ordinal. Empty without one.")
    cpu_name: Text = doc("CPU model.")
    cpu_count: Count = doc("Number of logical CPUs of the host.")
    ram_gb: NonNegative = doc("Installed memory of the host, in GiB.")
