"""A request as plain JSON, for another interpreter or another machine."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any

from isaaclab_bench.envs import BenchmarkLauncherConfig
from isaaclab_bench.options.requests import REQUEST_TYPES, BenchmarkOutputConfig, BenchmarkRequest


def request_data(request: BenchmarkRequest) -> dict[str, Any]:
    ordered = {"workflow": request.workflow, "task": request.task, **dataclasses.asdict(request)}
    plain: dict[str, Any] = json.loads(json.dumps(ordered, default=os.fspath))
    return plain


def reproducing_data(request: BenchmarkRequest) -> dict[str, Any]:
    """What reproduces the run. Where the results went is no part of that."""
    return {name: value for name, value in request_data(request).items() if name not in ("output", "labels", "run_id")}


def request_from(data: Mapping[str, Any]) -> BenchmarkRequest:
    """`prepare` turns its lists and strings back into tuples and paths."""
    configs = {
        "output": BenchmarkOutputConfig(**data["output"]),
        "launcher": BenchmarkLauncherConfig(**data["launcher"]),
    }
    fields = {name: value for name, value in {**data, **configs}.items() if name != "workflow"}
    return REQUEST_TYPES[data["workflow"]](**fields)
