"""One bundle, for a person or for a program."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from isaaclab_bench._text import plural, printable, quantity, shortened
from isaaclab_bench.analysis.frames import frame_words, reset_words
from isaaclab_bench.cli.output import print_table
from isaaclab_bench.schema import BenchmarkBundle, Evidence, StartupBundle
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.unmeasured import has_non_finite_state, seed_of
from isaaclab_bench.schema.workload import is_diagnostic, is_lockstep, is_profiled, is_unsteady, labels_of, library_of

_FUNCTIONS_SHOWN = 3


def _headline(bundle: BenchmarkBundle) -> str:
    run, engine = bundle.run, bundle.evidence and bundle.evidence.engine
    details = [
        library_of(bundle),
        None if run.num_envs is None else plural(run.num_envs, "env"),
        engine.device if engine else None,
        None if run.config.physics_backend == "other" else run.config.physics_backend,
        None if seed_of(bundle) is None else f"seed {run.seed}",
    ]
    known = ", ".join(filter(None, details))
    return f"{run.task}: {bundle.kind}, {run.status}" + f" ({known})" * bool(known)


def _unsteadiness(bundle: BenchmarkBundle, evidence: Evidence) -> Iterator[str]:
    is_training = bundle.kind == "training"
    is_queued = not is_training and evidence.steps is not None and evidence.steps.basis == "submission"
    for stall in evidence.stalls:
        noun, last = "iteration" if is_training else "timed step", stall.step + stall.steps - 1
        step = f"{noun}s {stall.step:,} to {last:,}" if stall.steps > 1 else f"{noun} {stall.step:,}"
        doubt = ", which may have been a wait for queued work" * is_queued
        yield f"stalled: {step} took {quantity(stall.time_s, 's')}, {stall.share:.0%} of the window{doubt}"
    if is_unsteady(bundle) and not evidence.stalls:
        yield "not steady: the step time changed by more than 10% over the run; try more steps or warm-up steps"


def _cautions(bundle: BenchmarkBundle) -> Iterator[str]:
    """Yield what a reader must know before trusting the figures."""
    if is_profiled(bundle):
        yield "diagnostic: the steps were profiled, so these rates are not throughput"
    elif is_diagnostic(bundle):
        yield "diagnostic: the device was synchronized around every step, so these rates are not throughput"
    if is_lockstep(bundle):
        yield "lockstep: it took turns with the other side of an A/B test, so compare its rates only with that side's"
    if has_non_finite_state(bundle):
        yield "not finite: the env's state held NaN or infinity, so the run has no rate"
    if evidence := bundle.evidence:
        if evidence.failure:
            yield f"{bundle.run.status} during {evidence.failure.phase}: {evidence.failure.message}"
        if evidence.training and (iteration := evidence.training.diverged_at_iteration):
            yield f"diverged: the policy's weights were not finite after iteration {iteration}"
        if evidence.startup and evidence.startup.kernel_caches_cold:
            yield "cold: kernels were compiled, which a second run is spared"
        if evidence.non_finite:
            yield f"not finite: {plural(len(evidence.non_finite), 'value')}, such as {next(iter(evidence.non_finite))}"
        if evidence.episodes and 0 < evidence.episodes.envs < (bundle.run.num_envs or 0):
            yield "some envs finished no episode, so long episodes are missing from the means; try more steps"
        yield from _unsteadiness(bundle, evidence)
        yield from (f"disturbed: {disturbance.detail}" for disturbance in evidence.disturbances)


def _function_rows(bundle: StartupBundle) -> Iterator[list[str]]:
    """Yield the costliest few functions of each phase."""
    for name, phase in bundle.phases.items():
        for row in phase.top_functions[:_FUNCTIONS_SHOWN]:
            times = [
                quantity(seconds if row.cum_time_s or row.calls else None, "s")
                for seconds in (row.own_time_s, row.cum_time_s)
            ]
            yield [name, *times, quantity(row.calls or None), shortened(row.name, 80)]


def _files(bundle: BenchmarkBundle) -> dict[str, str | None]:
    return {name: getattr(bundle, name) for name in ("checkpoint_path", "video_path") if hasattr(bundle, name)}


def print_bundle(bundle: BenchmarkBundle, *, with_notices: bool = False) -> None:
    print(printable(_headline(bundle)))
    metrics = metrics_of(bundle).values()
    print_table(([each.metric.label, quantity(each.value, each.metric.unit), each.note] for each in metrics), right=[1])
    if isinstance(bundle, StartupBundle) and (functions := list(_function_rows(bundle))):
        print_table(functions, headers=("Profiled", "Own", "Cumulative", "Calls", "Function"), right=[1, 2, 3])
    held = {"a frame": frame_words(bundle), "a reset": reset_words(bundle)}
    lines = [
        *filter(None, ["; ".join(f"{name}: {words}" for name, words in held.items() if words)]),
        *_cautions(bundle),
    ]
    lines += [f"{name}: {path}" for name, path in _files(bundle).items() if path]
    if evidence := bundle.evidence:
        lines += [f"note: {notice}" for notice in evidence.notices if with_notices]
    lines += [f"label: {key}={value}" for key, value in labels_of(bundle).items()]
    for line in lines:
        print(f"  {printable(line)}")


def bundle_record(bundle: BenchmarkBundle) -> dict[str, Any]:
    """Return what `print_bundle` shows, with null for what was not measured."""
    run = bundle.run
    return {
        "kind": bundle.kind,
        "status": run.status,
        "run_id": run.run_id,
        "task": run.task,
        "framework": run.framework,
        "rl_library": library_of(bundle),
        "num_envs": run.num_envs,
        "seed": seed_of(bundle),
        "diagnostic": is_diagnostic(bundle),
        "lockstep": is_lockstep(bundle),
        "labels": labels_of(bundle),
        "metrics": {name: metric.value for name, metric in metrics_of(bundle).items()},
        "frame": frame_words(bundle),
        "reset": reset_words(bundle),
        **_files(bundle),
        "cautions": list(_cautions(bundle)),
    }
