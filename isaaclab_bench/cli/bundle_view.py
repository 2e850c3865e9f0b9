"""One bundle, for a person or for a program."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.cli.printing import print_table
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.workload import is_diagnostic


def _headline(bundle: BenchmarkBundle) -> str:
    run, engine = bundle.run, bundle.evidence and bundle.evidence.engine
    details = [
        run.framework,
        None if run.num_envs is None else plural(run.num_envs, "env"),
        engine.device if engine else None,
        None if run.config.physics_backend == "other" else run.config.physics_backend,
        f"seed {run.seed}",
    ]
    return f"{run.task}: {bundle.kind}, {run.status} ({', '.join(filter(None, details))})"


def cautions(bundle: BenchmarkBundle) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    if is_diagnostic(bundle):
        yield "diagnostic: the device was drained around every step, so these rates are not throughput"
    if evidence := bundle.evidence:
        if evidence.failure:
            yield f"{bundle.run.status} during {evidence.failure.phase}: {evidence.failure.message}"
        if evidence.steps and evidence.steps.steady_state is False:
            yield "not steady: the pace changed by more than 10% over the run; try more warm-up steps or more steps"
        yield from (f"disturbed: {disturbance.detail}" for disturbance in evidence.disturbances)


def print_bundle(bundle: BenchmarkBundle, *, with_notices: bool = False) -> None:
    print(printable(_headline(bundle)))
    metrics = metrics_of(bundle).values()
    print_table(([metric.label, quantity(metric.value, metric.unit), metric.note] for metric in metrics), right=[1])
    lines = list(cautions(bundle))
    if evidence := bundle.evidence:
        lines += [f"note: {notice}" for notice in evidence.notices if with_notices]
        lines += [f"label: {key}={value}" for key, value in evidence.labels.items()]
    for line in lines:
        print(f"  {printable(line)}")


def bundle_record(bundle: BenchmarkBundle) -> dict[str, Any]:
    """What `print_bundle` shows, with null for what was not measured."""
    run = bundle.run
    return {
        "kind": bundle.kind,
        "status": run.status,
        "run_id": run.run_id,
        "task": run.task,
        "framework": run.framework,
        "num_envs": run.num_envs,
        "seed": run.seed,
        "diagnostic": is_diagnostic(bundle),
        "labels": bundle.evidence.labels if bundle.evidence else {},
        "metrics": {name: metric.value for name, metric in metrics_of(bundle).items()},
        "cautions": list(cautions(bundle)),
    }
