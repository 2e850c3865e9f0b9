"""A bundle under construction, with what every kind shares."""

from __future__ import annotations

import math
import uuid
from typing import Any, get_args

from pydantic import BaseModel

from isaaclab_bench._secrets import secrets_in, without
from isaaclab_bench._text import shortened
from isaaclab_bench._version import __version__
from isaaclab_bench.builders import build_run_config, build_run_identity
from isaaclab_bench.machine.distributions import imported_distributions, normalized
from isaaclab_bench.machine.gpu.preallocation import WHY_PREALLOCATED
from isaaclab_bench.machine.versions import Checkout, Software, installed_software, read_checkout
from isaaclab_bench.options.requests import AgentRequest
from isaaclab_bench.options.values import recorded_request
from isaaclab_bench.rl.library import LIBRARIES, load_library
from isaaclab_bench.schema import (
    BenchmarkBundle,
    EngineInfo,
    Failure,
    Framework,
    RankFigures,
    Ranks,
    RunIdentity,
    RunStatus,
)
from isaaclab_bench.schema.models.bundles import BUNDLE_TYPES
from isaaclab_bench.schema.pointers import MISSING, resolve, steps_of
from isaaclab_bench.schema.unmeasured import mark_non_finite, mark_unmeasured, spelling
from isaaclab_bench.workflows.events import Configured
from isaaclab_bench.workflows.facts import RankResult, RunFacts, World

NOT_CONFIGURED = "the run ended before the task was configured"
PHASE_UNFINISHED = "the run ended before this phase did"

_LONGEST_MESSAGE = 1000
_LONGEST_DETAILS = 8000
_TASK_REPOSITORY = "/evidence/task_repository"


def _status(facts: RunFacts) -> RunStatus:
    if facts.failure is None:
        return "completed"
    return "interrupted" if facts.failure.cause == "interrupt" else "crashed"


def _identity(facts: RunFacts) -> RunIdentity:
    request, task = facts.request, facts.task
    assert request.seed is not None, "a prepared request has a seed"
    if task:
        config = build_run_config(task.physics_backend, task.rendering_backend, task.presets)
    else:
        config = build_run_config("other", "none", request.presets)
    library = request.backend if isinstance(request, AgentRequest) else None
    stamp = f"{facts.ended:%Y%m%dT%H%M%S}_seed{request.seed}"
    default_id = f"{library or 'runtime'}_{config.physics_backend}_{request.task}_{stamp}"
    return build_run_identity(
        run_id=request.run_id or default_id,
        framework=next((each for each in get_args(Framework) if each == library), None),
        config=config,
        task=request.task,
        seed=request.seed,
        start_utc=facts.started.isoformat(),
        end_utc=facts.ended.isoformat(),
        status=_status(facts),
        num_envs=facts.num_envs,
        max_iterations=facts.agent.max_iterations if facts.agent else getattr(request, "max_iterations", None),
    )


def _engine(facts: RunFacts) -> EngineInfo | None:
    task, env = facts.task, facts.env
    if task is None:
        return None
    return EngineInfo(
        name=task.engine,
        version=task.engine_version,
        device=(env or task).device,
        asynchronous=env.asynchronous if env else None,
        settings={**task.settings, **(env.settings if env else {})},
    )


def _request(facts: RunFacts) -> dict[str, Any]:
    request = recorded_request(facts.request)
    switches = configured.switch_words.switches if (configured := facts.last(Configured)) else {}
    return request | {"hydra_args": [switches.get(token, token) for token in request["hydra_args"]]}


def _failure(facts: RunFacts) -> Failure | None:
    """Secrets are masked before the texts are cut, since a part of one would no longer be found."""
    failure = facts.failure
    if failure is None:
        return None
    secrets = list(secrets_in([_request(facts), dict(facts.request.labels)]))
    return Failure(
        cause=failure.cause,
        message=shortened(" ".join(without(secrets, failure.message).split()), _LONGEST_MESSAGE),
        phase=facts.phase,
        signal=failure.signal,
        exit_code=failure.exit_code,
        details=failure.details and without(secrets, failure.details)[-_LONGEST_DETAILS:],
    )


def _plugin_packages(facts: RunFacts) -> dict[str, str]:
    packages = dict(facts.task.packages) if facts.task else {}
    if isinstance(request := facts.request, AgentRequest) and not facts.recording:
        packages |= LIBRARIES.find(request.backend).packages(load_library(request.backend).requires)
    return {normalized(name): version for name, version in packages.items()}


def _software(facts: RunFacts) -> Software:
    if (env := facts.env) is None:
        return installed_software({})
    return installed_software(env.loaded_versions, imported_distributions(env.module_files))


def _task_checkout(facts: RunFacts) -> Checkout:
    if facts.task is None:
        return Checkout(None, NOT_CONFIGURED)
    if not facts.task.source_file:
        return Checkout(None, "The engine does not say which file defines the task.")
    return read_checkout(facts.task.source_file)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    return [_plain(member) for member in value] if isinstance(value, list) else value


class BundleBuilder:
    """Holds what every kind shares. A workflow adds its own fields and evidence, and marks what it did not measure."""

    def __init__(self, facts: RunFacts) -> None:
        assert facts.resources is not None, "a run that has concluded has been sampled"
        self.facts = facts
        preallocated = facts.env.preallocated_gpus if facts.env else ()
        self.usage = usage = facts.resources.without_gpu_memory(preallocated, WHY_PREALLOCATED)
        software, checkout = _software(facts), _task_checkout(facts)
        notices = (checkout.notice("The task's"), software.checkout.notice("Isaac Lab's"))
        facts.notices += [text for text in notices if text and text not in facts.notices]
        self.fields: dict[str, Any] = {
            "run": _identity(facts),
            "versions": software.versions,
            "hardware": usage.hardware,
        }
        self.evidence: dict[str, Any] = {
            "kind": facts.request.workflow,
            "tool_version": __version__,
            "run_uuid": str(uuid.uuid4()),
            "labels": facts.request.labels,
            "engine": _engine(facts),
            "request": _request(facts),
            "task_repository": checkout.state,
            "packages": software.packages | _plugin_packages(facts),
            "rl_library": None if self.fields["run"].framework else getattr(facts.request, "backend", None),
            "host": usage.host,
            "gpus": usage.gpus,
            "disturbances": usage.disturbances,
            "notices": facts.notices,
            "failure": _failure(facts),
        }
        self.unmeasured = usage.unmeasured | software.unmeasured
        self.unmeasured |= checkout.unmeasured(
            _TASK_REPOSITORY, f"{_TASK_REPOSITORY}/branch", f"{_TASK_REPOSITORY}/dirty"
        )
        self.non_finite: dict[str, str] = {}
        if facts.task is None:
            self.unmeasured["/run/config"] = NOT_CONFIGURED

    def finite(self, location: str, value: float | None) -> float | None:
        """Return the value, or None with a record of what it was."""
        if value is None or math.isfinite(value):
            return value
        self.non_finite[location] = spelling(value)
        return None

    def bundle(self) -> BenchmarkBundle:
        kind = self.facts.request.workflow
        data = _plain({**self.fields, "evidence": self.evidence})
        reasons = {
            at: why for at, why in self.unmeasured.items() if resolve(data, f"/{steps_of(at)[0]}") is not MISSING
        }
        mark_unmeasured(data, kind, reasons)
        mark_non_finite(data, kind, self.non_finite)
        return BUNDLE_TYPES[kind].model_validate(data)


def _rank_figures(result: RankResult) -> RankFigures:
    return RankFigures(
        rank=result.rank,
        hostname=result.hostname,
        device=result.device,
        time_s=result.seconds,
        fps=result.frames / result.seconds if result.frames and result.seconds else None,
        failure=result.failure.message if result.failure else None,
    )


def _ranks(world: World) -> Ranks:
    each = [_rank_figures(result) for result in world.results]
    if any(rank.failure or rank.time_s is None for rank in each):
        return Ranks(each=each)
    frames, longest = sum(result.frames or 0 for result in world.results), max(rank.time_s or 0 for rank in each)
    slowest = min(each, key=lambda rank: rank.fps or -(rank.time_s or 0))
    return Ranks(each=each, total_fps=frames / longest if frames else None, slowest=slowest.rank)


def add_ranks(builder: BundleBuilder, world: World) -> None:
    """Add what a run of several ranks has. `extra` gets Isaac Lab's keys, and the other fields have its scope."""
    facts, size = builder.facts, len(world.results)
    extra: dict[str, object] = {
        "distributed": True,
        "world_size": size,
        "local_world_size": world.ranks_per_node,
        "num_nodes": size // world.ranks_per_node,
        "workload_scope": "global" if facts.request.workflow == "training" else "rank0",
        "measurement_scope": "rank0_process",
        "gpu_measurement_scope": "rank0_node",
    }
    if facts.request.workflow != "startup" and (known := facts.env or facts.task):
        extra["num_envs_per_rank"] = known.num_envs
    builder.fields["extra"] = (builder.fields.get("extra") or {}) | extra
    builder.evidence["ranks"] = _ranks(world)
