"""Runs this rank's share, and joins the ranks' outcomes into one."""

from __future__ import annotations

import dataclasses
import json
import math
import socket
import time
from collections.abc import Callable, Sequence

from isaaclab_bench.machine.watch import ResourceUsage
from isaaclab_bench.measure.profiling import STARTUP_PHASES
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.schema import parse_bundle
from isaaclab_bench.schema.storage.writing import bundle_json
from isaaclab_bench.workflows.events import Ending
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.observation import Outcome, Publish
from isaaclab_bench.workflows.preparation import SEED_LIMIT
from isaaclab_bench.workflows.publication import Publication
from isaaclab_bench.workflows.ranks.exchange import Exchange
from isaaclab_bench.workflows.ranks.world import Place, RankReport, World
from isaaclab_bench.workflows.results import BenchmarkResult
from isaaclab_bench.workflows.signals import on_stop_signal
from isaaclab_bench.workflows.supervisor.supervision import STOP_GRACE_S, Halt

# Long enough for a worker to be stopped, and short of the 30 s after which torchrun kills its ranks.
_PATIENCE_S = STOP_GRACE_S + 5
_HALTED = Ending("exit", "stopped because another rank failed")


def _work_done(facts: RunFacts) -> tuple[int | None, float | None]:
    if facts.request.workflow == "startup":
        is_whole = all(name in facts.phase_seconds for name in STARTUP_PHASES)
        return None, sum(facts.phase_seconds[name] for name in STARTUP_PHASES) if is_whole else None
    if ready := facts.agent.ready:
        steps, seconds = (
            len(facts.agent.iterations) * ready.steps_per_env,
            sum(each.total_s for each in facts.agent.iterations),
        )
    else:
        steps, seconds = facts.steps.steps.count, facts.steps.steps.total_s if facts.drain_s is not None else 0.0
    return (steps * (facts.num_envs or 0), seconds) if seconds else (None, None)


def _report_of(rank: int, facts: RunFacts, refusal: str | None) -> RankReport:
    known, ending = facts.env or facts.task, facts.ending
    was_halted = ending is not None and ending.message == _HALTED.message
    device = known.device if known else None
    return RankReport(
        rank, socket.gethostname(), device, *_work_done(facts), facts.phase, ending, refusal, was_halted, time.time()
    )


def _parsed(rank: int, text: str | None) -> RankReport:
    if text is None:
        return RankReport(rank, ending=Ending("exit", "its process ended without a report"))
    data = json.loads(text)
    return RankReport(**data | {"ending": data["ending"] and Ending(**data["ending"])})


def _culprit(reports: Sequence[RankReport]) -> RankReport | None:
    """When one rank dies, the others get errors from their connections to it, or are told to stop."""
    order = ("signal", "exit", "timeout", "exception", "interrupt")
    failed = [
        (report.was_halted, order.index(report.ending.cause), report.ended_at, index)
        for index, report in enumerate(reports)
        if report.ending
    ]
    return reports[min(failed)[-1]] if failed else None


class _Rank:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.exchange = Exchange()
        self.machine: ResourceUsage | None = None
        self.signals: list[str] = []

    def hold(self, facts: RunFacts, machine: ResourceUsage) -> None:
        """Called before the env closes, which can take long. The others need not wait for that."""
        self.machine = machine
        self.report(facts, None)

    def report(self, facts: RunFacts, refusal: str | None) -> None:
        report = _report_of(self.place.rank, facts, refusal)
        self.exchange.post(f"report/{report.rank}", json.dumps(dataclasses.asdict(report)))
        if report.ending or refusal:
            self.exchange.post("failed", "yes")

    def halt(self) -> Ending | None:
        return _HALTED if self.exchange.read("failed") or self.exchange.is_lost else None

    def wait_for(self, keys: Sequence[str], patience_s: float) -> list[str | None]:
        """For as long as all is well, since a rank may just be slow."""
        trouble_since = math.inf

        def gives_up() -> bool:
            nonlocal trouble_since
            if self.signals or self.halt():
                trouble_since = min(trouble_since, time.monotonic())
            return time.monotonic() > trouble_since + patience_s

        return self.exchange.wait_for(keys, gives_up)


def _join(rank: _Rank, facts: RunFacts) -> str | None:
    """Make rank 0's facts those of the whole run. Returns a refusal, if any rank had one."""
    texts = rank.wait_for([f"report/{number}" for number in range(rank.place.world_size)], _PATIENCE_S)
    reports = tuple(_parsed(number, text) for number, text in enumerate(texts))
    facts.world = World(rank.place, reports)
    if (culprit := _culprit(reports)) and culprit.ending:
        facts.ending = dataclasses.replace(culprit.ending, message=f"rank {culprit.rank}: {culprit.ending.message}")
        facts.phase = culprit.phase or facts.phase
    return next((report.refusal for report in reports if report.refusal), None)


def observe_ranks(
    request: BenchmarkRequest, observe: Callable[[BenchmarkRequest, Publish, Halt], Outcome], publication: Publication
) -> Outcome:
    """Every rank gets the joined bundle, and rank 0 writes it."""
    rank = _Rank(Place.from_environment())
    assert request.seed is not None, "a prepared request has a seed"
    own = dataclasses.replace(request, seed=(request.seed + rank.place.rank) % SEED_LIMIT)
    outcome = observe(own, rank.hold, rank.halt)
    facts, refusal = outcome.facts, outcome.refusal
    rank.signals += filter(None, [outcome.own_signal])
    with on_stop_signal(rank.signals.append):
        if refusal:
            rank.report(facts, refusal)
        if rank.place.rank:
            (text,) = rank.wait_for(["result"], 2 * _PATIENCE_S)
            result = json.loads(text) if text else {"refusal": "Rank 0 ended without a result.", "bundle": None}
            refusal = result["refusal"]
            if result["bundle"]:
                publication.result = BenchmarkResult(parse_bundle(result["bundle"]), ())
        else:
            if not (refusal := _join(rank, facts)) and rank.machine:
                publication.publish(facts, rank.machine)
            bundle = publication.result and bundle_json(publication.result.bundle)
            rank.exchange.post("result", json.dumps({"refusal": refusal, "bundle": bundle}))
    # torchrun signals the other ranks when one dies. That is a crash, and no interruption.
    has_crashed = publication.result is not None and publication.result.bundle.run.status == "crashed"
    facts.ending = facts.ending or (_HALTED if has_crashed else None)
    return Outcome(facts, refusal, None if has_crashed else next(iter(rank.signals), None))
