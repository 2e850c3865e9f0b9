"""Repeats of one workload, each in a process of its own."""

from __future__ import annotations

import dataclasses

from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.option import check_int
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.workflows.preparation import prepare, with_seed_offset


def repeats_of(request: BenchmarkRequest, repeats: int) -> list[BenchmarkRequest]:
    """Return requests with consecutive seeds, starting from the request's own."""
    check_int("repeats", repeats, 1, 10**6 - 1)
    first = prepare(request)
    if repeats == 1:
        return [first]
    if first.in_process:
        raise UsageError(
            "Repeats need a process each to be independent, so they cannot go with in_process.", field="in_process"
        )
    if first.output.schema_v1_output:
        raise UsageError(
            "schema_v1_output names one file, so it cannot go with several repeats.", field="schema_v1_output"
        )
    return [
        dataclasses.replace(with_seed_offset(first, index), run_id=first.run_id and f"{first.run_id}_{index + 1}")
        for index in range(repeats)
    ]
