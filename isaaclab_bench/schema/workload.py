"""What a bundle measured, as opposed to how fast it was."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from isaaclab_bench.options.option import options_of
from isaaclab_bench.options.requests import REQUEST_TYPES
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
# Any other option of an RL library, a plug-in's too, may change the speed. The algorithm is named with the agent.
_HARMLESS_FLAGS = ("--experiment_name", "--run_name", "--log_project_name", "--ml_framework", "--algorithm")
# The names under which exports have tracked these runs hold their defaults too, and must not change.
_NAMED_AT_DEFAULT = ("capture_env_sensors_length", "capture_env_sensors_interval", "capture_env_sensors_format")
_LABEL_PREFIX = "label."
MODE_LABEL = "ab_mode"


def labels_of(bundle: BenchmarkBundle) -> dict[str, str]:
    if bundle.evidence:
        return bundle.evidence.labels
    kept = (bundle.extra or {}).items()
    return {key.removeprefix(_LABEL_PREFIX): str(value) for key, value in kept if key.startswith(_LABEL_PREFIX)}


def library_of(bundle: BenchmarkBundle) -> str | None:
    """Return the name of the RL library, also of one that schema 1.4 has no name for."""
    named = bundle.evidence.rl_library if bundle.evidence else (bundle.extra or {}).get("rl_library")
    return bundle.run.framework or (named if isinstance(named, str) and bundle.kind in ("training", "play") else None)


def without_evidence(bundle: BenchmarkBundle) -> BenchmarkBundle:
    """Return the bundle with only the keys of 1.4. What keeps unlike runs apart moves into `extra`."""
    kept = {f"{_LABEL_PREFIX}{key}": value for key, value in labels_of(bundle).items()}
    if bundle.evidence and bundle.evidence.rl_library:
        kept["rl_library"] = bundle.evidence.rl_library
    return bundle.model_copy(update={"evidence": None, "extra": {**(bundle.extra or {}), **kept} or bundle.extra})


def is_diagnostic(bundle: BenchmarkBundle) -> bool:
    """Say whether the run waited for the device around every step, so that its rates are no throughput."""
    timing = None if isinstance(bundle, StartupBundle) else bundle.runtime.environment_step_timing
    if timing is not None:
        return timing.measurement_mode == "serialized_synchronized"
    request = (bundle.evidence and bundle.evidence.request) or {}
    return request.get("measure_synchronized_step_breakdown") is True


def is_lockstep(bundle: BenchmarkBundle) -> bool:
    """Say whether the run took turns with another. The label stands in for the evidence where that was left out."""
    return bundle.evidence.lockstep is not None if bundle.evidence else labels_of(bundle).get(MODE_LABEL) == "lockstep"


@dataclass(frozen=True)
class Workload:
    """Runs that agree in all of this are repeats. None means that the file does not say, which is no difference."""

    kind: str
    task: str
    num_envs: int | None
    device: str | None
    """This is its type, such as `cuda`."""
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


def _costly_options(kind: str, request: Mapping[str, Any]) -> Iterator[str]:
    """Yield each in one spelling, so that a default reads the same whether it was spelt out or not."""
    launcher = request.get("launcher")
    asked = {**(launcher if isinstance(launcher, dict) else {}), **request}
    for name, option in options_of(REQUEST_TYPES[kind]).items():
        value, switch = asked.get(name), option.in_workload
        counts = asked.get(switch) if isinstance(switch, str) else switch
        if counts and (option.is_set(value) or (value and name in _NAMED_AT_DEFAULT)):
            yield name if value is True else f"{name}={value}"


def _options(kind: str, request: Mapping[str, Any], agent: AgentInfo | None) -> tuple[str, ...]:
    options = list(_costly_options(kind, request))
    options += ["resumed"] * bool(request.get("workflow") == "training" and request.get("checkpoint"))
    options += [flag for flag in _strings(request.get("backend_args")) if flag.partition("=")[0] not in _HARMLESS_FLAGS]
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
    is_drained = is_diagnostic(bundle) or is_lockstep(bundle) or not bundle.hardware.gpu_devices
    return "completed work" if is_drained else "without a drain"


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
        options=_options(bundle.kind, request, evidence.agent) if evidence and request is not None else None,
        engine_settings=tuple(sorted(f"{key}={value}" for key, value in engine.settings.items())) if engine else None,
        rl_library=library_of(bundle),
        max_iterations=run.max_iterations,
        world_size=world_size if isinstance(world_size, int) else 1,
        kernel_caches=None if is_cold is None else "cold" if is_cold else "warm",
        measurement_mode="diagnostic" if is_diagnostic(bundle) else "lockstep" if is_lockstep(bundle) else "normal",
        timing=_timing(bundle),
        cpu=None if hardware.cpu_name.casefold() == "unknown" else hardware.cpu_name,
        gpu=", ".join(sorted({device.name for device in hardware.gpu_devices})) or "none",
    )
