"""A bundle under construction."""

from __future__ import annotations

import math
import uuid
from typing import Any

from pydantic import BaseModel

from isaaclab_bench._text import shortened
from isaaclab_bench._version import __version__
from isaaclab_bench.builders import build_run_config, build_run_identity
from isaaclab_bench.machine.versions import git_state, installed_versions
from isaaclab_bench.machine.watch import ResourceUsage
from isaaclab_bench.options.requests import AgentRequest
from isaaclab_bench.schema import BenchmarkBundle, EngineInfo, Failure, RunIdentity, RunStatus
from isaaclab_bench.schema.models.bundles import BUNDLE_TYPES
from isaaclab_bench.schema.pointers import MISSING, resolve, steps_of
from isaaclab_bench.schema.unmeasured import mark_non_finite, mark_unmeasured, spelling
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.request_data import reproducing_data

_LONGEST_MESSAGE = 1000
_LONGEST_DETAILS = 8000


def _status(facts: RunFacts) -> RunStatus:
    if facts.ending is None:
        return "completed"
    return "interrupted" if facts.ending.cause == "interrupt" else "crashed"


def _identity(facts: RunFacts) -> RunIdentity:
    request, task = facts.request, facts.task
    assert request.seed is not None, "a prepared request has a seed"
    if task:
        config = build_run_config(task.physics_backend, task.rendering_backend, task.presets)
    else:
        config = build_run_config("other", "none", request.presets)
    framework = request.backend if isinstance(request, AgentRequest) else None
    stamp = f"{facts.ended:%Y%m%dT%H%M%S}_seed{request.seed}"
    default_id = f"{framework or 'runtime'}_{config.physics_backend}_{request.task}_{stamp}"
    return build_run_identity(
        run_id=request.run_id or default_id,
        framework=framework,
        config=config,
        task=request.task,
        seed=request.seed,
        start_utc=facts.started.isoformat(),
        end_utc=facts.ended.isoformat(),
        status=_status(facts),
        num_envs=facts.num_envs,
        max_iterations=ready.max_iterations
        if (ready := facts.agent.ready)
        else getattr(request, "max_iterations", None),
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


def failure_of(facts: RunFacts) -> Failure | None:
    ending = facts.ending
    if ending is None:
        return None
    return Failure(
        cause=ending.cause,
        message=shortened(" ".join(ending.message.split()), _LONGEST_MESSAGE),
        phase=facts.phase,
        signal=ending.signal,
        exit_code=ending.exit_code,
        details=ending.details and ending.details[-_LONGEST_DETAILS:],
    )


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    return [_plain(member) for member in value] if isinstance(value, list) else value


class Draft:
    """Holds what every kind shares. A workflow adds its own fields and evidence, and marks what it did not measure."""

    def __init__(self, facts: RunFacts, machine: ResourceUsage) -> None:
        self.facts = facts
        self.machine = machine
        versions, packages = installed_versions(facts.env.loaded_versions if facts.env else {})
        source_file = facts.task and facts.task.source_file
        self.fields: dict[str, Any] = {"run": _identity(facts), "versions": versions, "hardware": machine.hardware}
        self.evidence: dict[str, Any] = {
            "kind": facts.request.workflow,
            "tool_version": __version__,
            "run_uuid": str(uuid.uuid4()),
            "labels": facts.request.labels,
            "engine": _engine(facts),
            "request": reproducing_data(facts.request),
            "task_repository": git_state(source_file) if source_file else None,
            "packages": packages,
            "host": machine.host,
            "gpus": machine.gpus,
            "disturbances": machine.disturbances,
            "notices": facts.notices,
            "failure": failure_of(facts),
        }
        self.unmeasured = dict(machine.unmeasured)
        self.non_finite: dict[str, str] = {}
        if facts.task is None:
            self.unmeasured["/run/config"] = "the run ended before the task was configured"

    def finite(self, location: str, value: float | None) -> float | None:
        """The value, or None with a record of what it was."""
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
