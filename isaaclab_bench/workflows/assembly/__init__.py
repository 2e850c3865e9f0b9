"""From the facts of a run to its bundle, by the same code for every outcome."""

from __future__ import annotations

from isaaclab_bench._secrets import masked, secrets_in, without
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.workflows.assembly.agents import add_play, add_training
from isaaclab_bench.workflows.assembly.builder import BundleBuilder, add_ranks
from isaaclab_bench.workflows.assembly.lockstep import add_lockstep
from isaaclab_bench.workflows.assembly.memory import add_memory
from isaaclab_bench.workflows.assembly.profile import add_profile
from isaaclab_bench.workflows.assembly.recording import add_recording
from isaaclab_bench.workflows.assembly.runtime import add_runtime
from isaaclab_bench.workflows.assembly.startup import add_startup
from isaaclab_bench.workflows.assembly.work import add_work
from isaaclab_bench.workflows.facts import RunFacts

_ADD_OWN_FIELDS = {"runtime": add_runtime, "startup": add_startup, "training": add_training, "play": add_play}


def _mask_secrets(builder: BundleBuilder) -> None:
    evidence = builder.evidence
    secrets = list(secrets_in([evidence["request"], dict(evidence["labels"])]))
    evidence |= masked({"request": evidence["request"], "labels": dict(evidence["labels"])})
    evidence["notices"] = [without(secrets, notice) for notice in evidence["notices"]]
    if failure := evidence["failure"]:
        texts = {name: without(secrets, text) for name in ("message", "details") if (text := getattr(failure, name))}
        evidence["failure"] = failure.model_copy(update=texts)
    if ranks := evidence.get("ranks"):
        each = [
            rank.model_copy(update={"failure": rank.failure and without(secrets, rank.failure)}) for rank in ranks.each
        ]
        evidence["ranks"] = ranks.model_copy(update={"each": each})


def assemble(facts: RunFacts) -> BenchmarkBundle:
    builder = BundleBuilder(facts)
    _ADD_OWN_FIELDS[facts.request.workflow](builder)
    add_work(builder)
    add_profile(builder)
    add_memory(builder)
    if facts.in_turns:
        add_lockstep(builder)
    if facts.recording:
        add_recording(builder, facts.recording)
    if facts.world:
        add_ranks(builder, facts.world)
    _mask_secrets(builder)
    return builder.bundle()
