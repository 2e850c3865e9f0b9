"""What a bundle gains when several ranks ran."""

from __future__ import annotations

from isaaclab_bench.schema import RankFigures, Ranks
from isaaclab_bench.workflows.assembly.draft import Draft
from isaaclab_bench.workflows.ranks.world import RankReport, World


def _figures(report: RankReport) -> RankFigures:
    return RankFigures(
        rank=report.rank,
        hostname=report.hostname,
        device=report.device,
        time_s=report.seconds,
        fps=report.frames / report.seconds if report.frames and report.seconds else None,
        failure=report.ending.message if report.ending else None,
    )


def _ranks(world: World) -> Ranks:
    each = [_figures(report) for report in world.reports]
    if any(rank.failure or rank.time_s is None for rank in each):
        return Ranks(each=each)
    frames, longest = sum(report.frames or 0 for report in world.reports), max(rank.time_s or 0 for rank in each)
    slowest = min(each, key=lambda rank: rank.fps or -(rank.time_s or 0))
    return Ranks(each=each, total_fps=frames / longest if frames else None, slowest=slowest.rank)


def add_ranks(draft: Draft, world: World) -> None:
    """`extra` has Isaac Lab's keys, and the other fields have its scope."""
    facts, place = draft.facts, world.place
    extra: dict[str, object] = {
        "distributed": True,
        "world_size": place.world_size,
        "local_world_size": place.local_world_size,
        "num_nodes": place.world_size // place.local_world_size,
        "workload_scope": "global" if facts.request.workflow == "training" else "rank0",
        "measurement_scope": "rank0_process",
        "gpu_measurement_scope": "rank0_node",
    }
    if facts.request.workflow != "startup" and (known := facts.env or facts.task):
        extra["num_envs_per_rank"] = known.num_envs
    draft.fields["extra"] = (draft.fields.get("extra") or {}) | extra
    draft.evidence["ranks"] = _ranks(world)
