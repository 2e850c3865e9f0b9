"""Profiles both sides of a workload in pairs, until the first cause of a change is known."""

from __future__ import annotations

import dataclasses
import time

from isaaclab_bench._streams import log
from isaaclab_bench._text import printable
from isaaclab_bench.analysis.ab_tests import SIDES, AbPlace, interim_analyses
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.analysis.explanation.stored import explain_pairs, profiled_pairs
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.pairs import Contest, Limits, PairRunner, Stage
from isaaclab_bench.options.requests import BenchmarkRequest, BenchmarkStartupRequest
from isaaclab_bench.schema import read_bundles
from isaaclab_bench.workflows.preparation import prepare


def with_profile(request: BenchmarkRequest) -> BenchmarkRequest:
    if isinstance(request := prepare(request), BenchmarkStartupRequest):
        raise UsageError("explain is about steps. The startup command names the functions of a launch itself.")
    return prepare(dataclasses.replace(request, profile=True))


def with_profiles(contest: Contest) -> Contest:
    requests = {side: with_profile(request) for side, request in contest.requests.items()}
    return dataclasses.replace(contest, requests=requests, criteria=Criteria(None))


def profile_contest(contest: Contest, stage: Stage, limits: Limits, deadline: float) -> Explanation:
    """The stage's folder must be this workload's own. It gets two pairs, whatever the time."""
    contest = with_profiles(contest)
    max_pairs = int(limits.max_pairs)
    runner = PairRunner(contest, AbPlace(stage.folder.name, "", None, max_pairs), stage, whole_runs=limits.whole_runs)
    while True:
        began = time.monotonic()
        runner.run_pair()
        if failure := runner.failure():
            raise failure[1]
        if runner.count % 2:
            continue
        bundles = [bundle for side in SIDES for bundle in read_bundles(stage.folder / side)]
        if (found := next(profiled_pairs(bundles), None)) is None:
            raise UsageError(f"{contest.title} made no step that could be profiled.")
        explanation, now = explain_pairs(*found), time.monotonic()
        log(printable(f"{contest.title}, profiled pair {runner.count}: {explanation.summary}") + "\n")
        is_over = runner.count == max_pairs or now + 2 * (now - began) > deadline
        if is_over or (explanation.is_settled and runner.count in interim_analyses(max_pairs)):
            break
    paths = tuple(sorted(path for side in SIDES for path in (stage.folder / side).iterdir()))
    return dataclasses.replace(explanation, notes=(*explanation.notes, *runner.notes), output_paths=paths)
