"""What a bundle measured, as opposed to how fast it was."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from isaaclab_bench.schema.models.bundles import BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.models.evidence import AgentInfo

# Overrides whose effect another field holds, so that it does not matter how it was asked for.
_SAID_ELSEWHERE = frozenset(
    (
        "physics",
        "renderer",
        "presets",
        "vectorization_mode",
        "env.num_envs",
        "env.scene.num_envs",
        "env.seed",
        "env.sim.device",
        "agent.seed",
        "agent.params.seed",
        "agent.max_iterations",
        "agent.params.config.max_epochs",
    )
)
_COSTLY = (
    "enable_cameras",
    "visualizers",
    "max_visible_envs",
    "experience",
    "deterministic",
    "animation_recording",
    "kit_args",
    "livestream",
    "xr",
    "video",
    "capture_env_sensors",
    "check_success",
)
_DETAILS = {
    "video": ("video_length", "video_interval"),
    "capture_env_sensors": ("capture_env_sensors_length", "capture_env_sensors_interval", "capture_env_sensors_format"),
    "check_success": ("success_threshold", "success_window"),
}
_COSTLY_FLAGS = ("--logger", "--log_interval", "--keep_all_info")


def is_diagnostic(bundle: BenchmarkBundle) -> bool:
    """Whether the run waited for the device around every step, so that its rates are no throughput."""
    timing = None if isinstance(bundle, StartupBundle) else bundle.runtime.environment_step_timing
    if timing is not None:
        return timing.measurement_mode == "serialized_synchronized"
    request = (bundle.evidence and bundle.evidence.request) or {}
    return request.get("measure_synchronized_step_breakdown") is True


@dataclass(frozen=True)
class Workload:
    """Runs that agree in all of this are repeats. None means that the file does not say, which is no difference."""

    kind: str
    task: str
    num_envs: int | None
    device: str | None
    """Its type, such as `cuda`."""
    physics_backend: str | None
    rendering_backend: str | None
    presets: tuple[str, ...] | None
    overrides: tuple[str, ...] | None
    options: tuple[str, ...] | None
    """Cameras, visualizers, recording, and whatever else a request can turn on that costs time."""
    engine_settings: tuple[str, ...] | None
    rl_library: str | None
    max_iterations: int | None
    world_size: int
    kernel_caches: str | None
    measurement_mode: str
    timing: str
    cpu: str | None
    gpu: str | None

    def differences(self, other: Workload) -> tuple[Difference, ...]:
        pairs = ((name, getattr(self, name), getattr(other, name)) for name in FIELDS)
        return tuple(
            Difference(name, format_setting(mine), format_setting(theirs))
            for name, mine, theirs in pairs
            if mine != theirs and mine is not None and theirs is not None
        )


@dataclass(frozen=True)
class Difference:
    name: str
    baseline: str
    candidate: str

    def __str__(self) -> str:
        return f"{self.name}: {self.baseline} -> {self.candidate}"


FIELDS = tuple(field.name for field in fields(Workload))
HARDWARE = ("cpu", "gpu")


def format_setting(value: object) -> str:
    if value is None:
        return "unknown"
    return (" ".join(value) or "none") if isinstance(value, tuple) else str(value)


def is_ours(bundle: BenchmarkBundle) -> bool:
    return bundle.evidence is not None and bundle.evidence.tool_version is not None


def _strings(value: object) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else []


def _overrides(request: Mapping[str, Any]) -> tuple[str, ...]:
    last = {
        key.lstrip("+"): value
        for key, _, value in (each.partition("=") for each in _strings(request.get("hydra_args")))
    }
    return tuple(sorted(f"{key}={value}" for key, value in last.items() if key not in _SAID_ELSEWHERE))


def _options(request: Mapping[str, Any], agent: AgentInfo | None) -> tuple[str, ...]:
    launcher = request.get("launcher")
    asked = {**(launcher if isinstance(launcher, dict) else {}), **request}
    costly = [name for name in _COSTLY if asked.get(name)]
    costly += [name for switch, details in _DETAILS.items() if switch in costly for name in details if asked.get(name)]
    options = [name if asked[name] is True else f"{name}={asked[name]}" for name in costly]
    options += ["resumed"] * bool(request.get("workflow") == "training" and request.get("checkpoint"))
    options += ["frontend=warp"] * (asked.get("frontend") == "warp")
    options += [flag for flag in _strings(request.get("backend_args")) if flag.startswith(_COSTLY_FLAGS)]
    if agent and not (
        agent.algorithm == "ppo" and agent.config in ("default", f"{request.get('backend')}_cfg_entry_point")
    ):
        options.append(f"agent={agent.algorithm}:{agent.config}")
    return tuple(sorted(options))


def _timing(bundle: BenchmarkBundle) -> str:
    """Isaac Lab times startup under the profiler, and steps on a GPU without waiting for it."""
    if is_ours(bundle):
        return "completed work"
    if isinstance(bundle, StartupBundle):
        return "under the profiler"
    return "without a drain" if bundle.hardware.gpu_devices and not is_diagnostic(bundle) else "completed work"


def workload_of(bundle: BenchmarkBundle) -> Workload:
    run, hardware, evidence = bundle.run, bundle.hardware, bundle.evidence
    engine, request = (evidence.engine, evidence.request) if evidence else (None, None)
    unknown = evidence.unmeasured_reasons if evidence else {}
    config = None if "/run/config" in unknown else run.config
    is_cold = evidence.startup.kernel_caches_cold if evidence and evidence.startup else None
    world_size = (bundle.extra or {}).get("world_size")
    return Workload(
        kind=bundle.kind,
        task=run.task,
        num_envs=run.num_envs,
        device=engine.device.partition(":")[0] if engine and engine.device else None if hardware.gpu_devices else "cpu",
        physics_backend=config.physics_backend if config else None,
        rendering_backend=config.rendering_backend
        if config and "/run/config/rendering_backend" not in unknown
        else None,
        presets=tuple(sorted(config.presets)) if config and (config.presets or is_ours(bundle)) else None,
        overrides=None if request is None else _overrides(request),
        options=_options(request, evidence.agent) if evidence and request is not None else None,
        engine_settings=tuple(sorted(f"{key}={value}" for key, value in engine.settings.items())) if engine else None,
        rl_library=run.framework,
        max_iterations=run.max_iterations,
        world_size=world_size if isinstance(world_size, int) else 1,
        kernel_caches=None if is_cold is None else "cold" if is_cold else "warm",
        measurement_mode="diagnostic" if is_diagnostic(bundle) else "normal",
        timing=_timing(bundle),
        cpu=None if hardware.cpu_name.casefold() == "unknown" else hardware.cpu_name,
        gpu=", ".join(sorted({device.name for device in hardware.gpu_devices})) or "none",
    )
