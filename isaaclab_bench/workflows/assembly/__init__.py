"""From the facts of a run to its bundle, by the same code for every outcome."""

from __future__ import annotations

from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.workflows.assembly.agents import add_play, add_training
from isaaclab_bench.workflows.assembly.builder import BundleBuilder, add_ranks
from isaaclab_bench.workflows.assembly.lockstep import add_lockstep
from isaaclab_bench.workflows.assembly.runtime import add_runtime
from isaaclab_bench.workflows.assembly.startup import add_startup
from isaaclab_bench.workflows.facts import RunFacts

_ADD_OWN_FIELDS = {"runtime": add_runtime, "startup": add_startup, "training": add_training, "play": add_play}


def assemble(facts: RunFacts) -> BenchmarkBundle:
    builder = BundleBuilder(facts)
    _ADD_OWN_FIELDS[facts.request.workflow](builder)
    if facts.in_turns:
        add_lockstep(builder)
    if facts.world:
        add_ranks(builder, facts.world)
    return builder.bundle()
