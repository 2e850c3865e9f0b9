"""What a bundle measured, as opposed to how fast it was."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from isaaclab_bench._secrets import masked
from isaaclab_bench.options.option import options_of
from isaaclab_bench.options.requests import REQUEST_TYPES
from isaaclab_bench.schema.models.bundles import BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.models.evidence import AgentInfo, Evidence
from isaaclab_bench.schema.storage.flat.importing import MEASUREMENT_MODE
from isaaclab_bench.schema.unmeasured import STATE_FINITE, has_non_finite_state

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
_NAMES_NO_CPU = re.compile(
    r"|aarch64|arm(64|v\S+( Processor rev .*)?)?|i[3-6]86|x86_64|amd64|ppc\w*|riscv64", re.I
).fullmatch
_LABEL_PREFIX = "label."
MODE_LABEL = "ab_mode"
RECORD = "record"
"""This is the `workflow` in the request of a loop that the user owns."""
# A script's arguments that name a run, place its files, or whose effect another field holds.
_is_harmless_argument = re.compile(
    r"(\w+\.)*(seed|num_envs|rl_library|run_id|run_timestamp|(run|exp|experiment)_name"
    r"|(log|save|out|output)_?(dir|path)|output)"
).fullmatch


def labels_of(bundle: BenchmarkBundle) -> dict[str, str]:
    if bundle.evidence:
        return dict(masked(bundle.evidence.labels))
    kept = masked(bundle.extra or {}).items()
    return {key.removeprefix(_LABEL_PREFIX): str(value) for key, value in kept if key.startswith(_LABEL_PREFIX)}


def library_of(bundle: BenchmarkBundle) -> str | None:
    """Return the name of the RL library, also of one that schema 1.4 has no name for."""
    named = bundle.evidence.rl_library if bundle.evidence else (bundle.extra or {}).get("rl_library")
    return bundle.run.framework or (named if isinstance(named, str) and bundle.kind in ("training", "play") else None)


def without_evidence(bundle: BenchmarkBundle) -> BenchmarkBundle:
    """Return the bundle with only the keys of 1.4. What keeps unlike runs apart moves into `extra`."""
    kept: dict[str, object] = {f"{_LABEL_PREFIX}{key}": value for key, value in labels_of(bundle).items()}
    if bundle.evidence and bundle.evidence.rl_library:
        kept["rl_library"] = bundle.evidence.rl_library
    if has_non_finite_state(bundle):
        kept[STATE_FINITE] = False
    return bundle.model_copy(update={"evidence": None, "extra": {**(bundle.extra or {}), **kept} or bundle.extra})


def is_profiled(bundle: BenchmarkBundle) -> bool:
    """Say whether the steps ran under an instrument, for their time or for their memory."""
    if (evidence := bundle.evidence) is None:
        return False
    request = evidence.request or {}
    return evidence.profile is not None or any(request.get(name) is True for name in ("profile", "trace_memory"))


def is_diagnostic(bundle: BenchmarkBundle) -> bool:
    """Say whether the run was profiled, or waited for the device around every step. Its rates are no throughput."""
    if is_profiled(bundle):
        return True
    timing = None if isinstance(bundle, StartupBundle) else bundle.runtime.environment_step_timing
    if timing is not None:
        return timing.measurement_mode == "serialized_synchronized"
    request = (bundle.evidence and bundle.evidence.request) or {}
    is_imported_as_such = (bundle.extra or {}).get(MEASUREMENT_MODE) == "serialized_synchronized"
    return request.get("measure_synchronized_step_breakdown") is True or is_imported_as_such


def is_lockstep(bundle: BenchmarkBundle) -> bool:
    """Say whether the run took turns with another. The label stands in for the evidence where that was left out."""
    return bundle.evidence.lockstep is not None if bundle.evidence else labels_of(bundle).get(MODE_LABEL) == "lockstep"


def is_unsteady(bundle: BenchmarkBundle) -> bool:
    """Say whether a step stalled, or the step time drifted. In training it follows the policy, which changes."""
    evidence = bundle.evidence
    has_drifted = evidence and evidence.steps and evidence.steps.steady_state is False and bundle.kind != "training"
    return bool(has_drifted or (evidence and evidence.stalls))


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
    """This is the card that ran, or else all that the machine has."""
    frame: tuple[str, ...] | None = None
    """The simulated time, the frame skip and the substeps of one step."""
    cores: str | None = None
    threads: tuple[str, ...] | None = None
    cpu_family: str | None = None
    """An older bundle from this machine holds this, such as `aarch64`, in place of the model. It is no setting."""

    def differences(self, other: Workload) -> tuple[Difference, ...]:
        is_cpu_vague = self.cpu == other.cpu_family or other.cpu == self.cpu_family
        names = (name for name in FIELDS if not (name == "cpu" and is_cpu_vague))
        pairs = ((name, *_comparable(name, getattr(self, name), getattr(other, name))) for name in names)
        return tuple(
            Difference(name, format_setting(mine), format_setting(theirs))
            for name, mine, theirs in pairs
            if mine != theirs and mine is not None and theirs is not None
        )


def _comparable(name: str, mine: Any, theirs: Any) -> tuple[Any, Any]:
    """Of a frame and of threads, keep what both state and what differs."""
    if name not in ("frame", "threads") or mine == theirs or None in (mine, theirs):
        return mine, theirs
    old, new = ({each.partition("=")[0]: each for each in side} for side in (mine, theirs))
    changed = [key for key in old if key in new and old[key] != new[key]]
    return tuple(old[key] for key in changed), tuple(new[key] for key in changed)


@dataclass(frozen=True)
class Difference:
    name: str
    baseline: str
    candidate: str

    def __str__(self) -> str:
        return f"{self.name}: {self.baseline} -> {self.candidate}"


FIELDS = tuple(field.name for field in fields(Workload) if field.name != "cpu_family")
HARDWARE = ("cpu", "gpu")
PARALLELISM = ("cores", "threads")


def without_later_fields(workload: Workload) -> Workload:
    """Leave out what older files lack, and what the names under which exports track a workload do without."""
    cpu = _known(workload.cpu_family) if workload.cpu_family else workload.cpu
    return replace(workload, cpu=cpu, frame=None, cores=None, threads=None, cpu_family=None)


def _known(name: str) -> str | None:
    return None if name.casefold() == "unknown" else name


def unknown_hardware(workload: Workload) -> Iterator[str]:
    """Yield the parts whose model the file does not say."""
    if workload.cpu is None or _NAMES_NO_CPU(workload.cpu):
        yield "CPU"
    if workload.device != "cpu" and _known(workload.gpu or "unknown") is None:
        yield "GPU"


def format_setting(value: object) -> str:
    if value is None:
        return "unknown"
    return (" ".join(value) or "none") if isinstance(value, tuple) else str(value)


def is_ours(bundle: BenchmarkBundle) -> bool:
    return bundle.evidence is not None and bundle.evidence.tool_version is not None


def _strings(value: object) -> list[str]:
    return [str(each) for each in value] if isinstance(value, list) else []


def _script_arguments(request: Mapping[str, Any]) -> tuple[str, ...]:
    """Any other may change the work. A flag and its values are one entry, so that their order does not count."""
    entries: list[str] = []
    takes_values = False
    for word in _strings(request.get("arguments")):
        is_flag = re.match(r"--?[^\W\d]", word) is not None
        if takes_values and not is_flag and "=" not in word:
            entries[-1] += f",{word}" if "=" in entries[-1] else f"={word}"
        else:
            entries.append(word)
            takes_values = is_flag and "=" not in word

    def counts(entry: str) -> bool:
        key, _, value = entry.partition("=")
        return value != request.get("task") and not _is_harmless_argument(key.lstrip("-+").replace("-", "_"))

    return tuple(sorted(filter(counts, entries)))


def _overrides(request: Mapping[str, Any]) -> tuple[str, ...]:
    if request.get("workflow") == RECORD:
        return _script_arguments(request)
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
    if request.get("workflow") == RECORD:  # Checkouts of one script lie in different folders.
        name = re.split(r"[/\\]", str(request.get("script") or request.get("module") or ""))[-1]
        algorithm = [f"agent={agent.algorithm}"] if agent and agent.algorithm not in ("ppo", "unknown") else []
        return (*algorithm, f"recorded={name}" if name else "recorded")
    options += ["resumed"] * bool(request.get("workflow") == "training" and request.get("checkpoint"))
    options += [flag for flag in _strings(request.get("backend_args")) if flag.partition("=")[0] not in _HARMLESS_FLAGS]
    if agent and not (
        agent.algorithm == "ppo" and agent.config in ("default", f"{request.get('backend')}_cfg_entry_point")
    ):
        options.append(f"agent={agent.algorithm}:{agent.config}")
    return tuple(sorted(options))


def _may_have_gpu(bundle: BenchmarkBundle) -> bool:
    is_unknown = bundle.evidence is not None and "/hardware/gpu_devices" in bundle.evidence.unmeasured_reasons
    return is_unknown or bool(bundle.hardware.gpu_devices)


def _timing(bundle: BenchmarkBundle) -> str:
    """Isaac Lab times startup under the profiler, and steps on a GPU without waiting for it."""
    if is_ours(bundle):
        return "completed work"
    if isinstance(bundle, StartupBundle):
        return "under the profiler"
    is_drained = is_diagnostic(bundle) or is_lockstep(bundle) or not _may_have_gpu(bundle)
    return "completed work" if is_drained else "without a drain"


def _settings(values: Mapping[str, float | None]) -> tuple[str, ...] | None:
    # A time step may have been through a 32-bit float.
    return tuple(f"{name}={value:.6g}" for name, value in values.items() if value is not None) or None


def _frame(evidence: Evidence) -> tuple[str, ...] | None:
    frame = evidence.frame
    return _settings({name: getattr(frame, name) for name in type(frame).model_fields}) if frame else None


def _engine_settings(evidence: Evidence) -> tuple[str, ...] | None:
    """A new state for each episode goes without saying, since older files do not record it."""
    if evidence.engine is None:
        return None
    is_cached = evidence.reset is not None and evidence.reset.state == "cached"
    settings = evidence.engine.settings | ({"reset_state": "cached"} if is_cached else {})
    return tuple(sorted(f"{key}={value}" for key, value in settings.items()))


def _cores(evidence: Evidence) -> str | None:
    if not (evidence.host and (usable := evidence.host.usable_cores)):
        return None
    return f"{min(usable, evidence.host.cpu_limit_cores or usable):g}"


def _all_gpus(bundle: BenchmarkBundle) -> str:
    return ", ".join(sorted({device.name for device in bundle.hardware.gpu_devices})) or "none"


def _gpu(bundle: BenchmarkBundle) -> str:
    evidence = bundle.evidence
    names = {f"cuda:{ordinal}": card.name for ordinal, card in enumerate(bundle.hardware.gpu_devices)}
    users = [*evidence.ranks.each] if evidence and evidence.ranks else [evidence.engine if evidence else None]
    used = {names.get(user.device) if user and user.device else None for user in users}
    return _all_gpus(bundle) if None in used or not used else ", ".join(sorted(filter(None, used)))


def as_first_tracked(bundle: BenchmarkBundle) -> dict[str, Any]:
    """Return the fields that 0.1.0 read otherwise, with the values that the names in exports still hold."""
    startup = bundle.evidence.startup if bundle.evidence else None
    was_warm = startup is not None and startup.kernel_cache_writes and not startup.kernel_caches_cold
    return {"gpu": _all_gpus(bundle), **({"kernel_caches": "warm"} if was_warm else {})}


def workload_of(bundle: BenchmarkBundle) -> Workload:
    run, hardware, evidence = bundle.run, bundle.hardware, bundle.evidence
    engine, request = (evidence.engine, masked(evidence.request)) if evidence else (None, None)
    unknown = evidence.unmeasured_reasons if evidence else {}
    config = None if "/run/config" in unknown else run.config
    is_cold = evidence.startup.kernel_caches_cold if evidence and evidence.startup else None
    if is_cold is False and (bundle.versions.kit or run.config.rendering_backend == "ovrtx"):
        is_cold = None  # 0.1.0 called such a start warm, without having seen the shader caches.
    world_size, has_gpu = (bundle.extra or {}).get("world_size"), _may_have_gpu(bundle)
    knows_presets = is_ours(bundle) and "/run/config/presets" not in unknown
    return Workload(
        kind=bundle.kind,
        task=run.task,
        num_envs=run.num_envs,
        device=engine.device.partition(":")[0] if engine and engine.device else None if has_gpu else "cpu",
        physics_backend=config.physics_backend if config and "/run/config/physics_backend" not in unknown else None,
        rendering_backend=config.rendering_backend
        if config and "/run/config/rendering_backend" not in unknown
        else None,
        presets=tuple(sorted(config.presets)) if config and (config.presets or knows_presets) else None,
        overrides=None if request is None else _overrides(request),
        options=_options(bundle.kind, request, evidence.agent) if evidence and request is not None else None,
        engine_settings=_engine_settings(evidence) if evidence else None,
        rl_library=library_of(bundle),
        max_iterations=run.max_iterations,
        world_size=world_size if isinstance(world_size, int) else 1,
        kernel_caches=None if is_cold is None else "cold" if is_cold else "warm",
        measurement_mode="diagnostic" if is_diagnostic(bundle) else "lockstep" if is_lockstep(bundle) else "normal",
        timing=_timing(bundle),
        cpu=_known(hardware.cpu_name),
        gpu=None if has_gpu and not hardware.gpu_devices else _gpu(bundle),
        frame=_frame(evidence) if evidence else None,
        cores=_cores(evidence) if evidence else None,
        threads=_settings(dict(sorted(evidence.threads.items()))) if evidence else None,
        cpu_family=evidence.host.cpu_family if evidence and evidence.host else None,
    )
