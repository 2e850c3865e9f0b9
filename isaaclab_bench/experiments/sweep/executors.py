"""Where a sweep's runs happen. This machine is one such place, and a Ray cluster another."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.sweep.plan import TO_BE_TRAINED
from isaaclab_bench.experiments.sweep.preflight import Preflight, survey
from isaaclab_bench.experiments.variants import Listeners, bundle_of
from isaaclab_bench.options.requests import BenchmarkOutputConfig, BenchmarkRequest
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.run import record_failure


@dataclass(frozen=True)
class SweepJob:
    key: str
    title: str
    request: BenchmarkRequest
    """Its output path is the run's folder."""
    checkpoint: Path | None = None
    """Of this sweep's training run, which another machine does not have."""


class Executor(Protocol):
    @property
    def capacity(self) -> int:
        """How many orders to hand over before waiting for one."""

    def survey(self, requests: Sequence[BenchmarkRequest]) -> Preflight: ...

    def submit(self, order: SweepJob) -> None: ...

    def finish_one(self) -> str:
        """Wait until a run has its bundle in its folder, and return its key."""


def into(request: BenchmarkRequest, folder: Path) -> BenchmarkRequest:
    return dataclasses.replace(request, output=BenchmarkOutputConfig(folder))


def run_to_a_bundle(request: BenchmarkRequest, listener: Listener) -> None:
    """What is refused only now, such as a checkpoint that does not fit, is a failed run like any other."""
    try:
        bundle_of(request, listener)
    except UsageError as refusal:
        record_failure(request, "configuration", str(refusal))


class LocalExecutor:
    capacity = 1

    def __init__(self, listeners: Listeners) -> None:
        self._listeners = listeners
        self._orders: list[SweepJob] = []

    def survey(self, requests: Sequence[BenchmarkRequest]) -> Preflight:
        return survey(requests, ignoring=TO_BE_TRAINED)

    def submit(self, order: SweepJob) -> None:
        self._orders.append(order)

    def finish_one(self) -> str:
        order = self._orders.pop(0)
        with self._listeners(order.title) as listener:
            run_to_a_bundle(order.request, listener)
        return order.key
