"""The bundle of a play run."""

from __future__ import annotations

from isaaclab_bench.measure.episodes import Spread
from isaaclab_bench.schema import EpisodeFigures, MeanStd
from isaaclab_bench.workflows.assembly.agent import add_agent
from isaaclab_bench.workflows.assembly.draft import Draft
from isaaclab_bench.workflows.assembly.timing import stepped_runtime


def _stats(draft: Draft, location: str, spread: Spread) -> MeanStd | None:
    figures = {"mean": spread.mean, "std": spread.std, "peak": spread.peak}
    is_finite = None not in [draft.finite(f"{location}/{name}", value) for name, value in figures.items()]
    return MeanStd(**figures) if is_finite else None


def complete(draft: Draft) -> None:
    add_agent(draft)
    draft.fields["runtime"] = stepped_runtime(draft)
    counted = draft.facts.agent.episodes
    if counted is None or counted.summary is None:
        why = "no episode finished; try more steps" if counted else "the run ended before its episodes were read"
        draft.unmeasured |= dict.fromkeys(("/reward", "/ep_length", "/success_rate"), why)
        draft.evidence["episodes"] = counted and EpisodeFigures(count=0, envs=0)
        return
    summary = counted.summary
    draft.fields |= {
        "reward": _stats(draft, "/reward", summary.reward),
        "ep_length": _stats(draft, "/ep_length", summary.length),
        "success_rate": draft.finite("/success_rate", summary.success),
    }
    draft.evidence["episodes"] = EpisodeFigures(
        count=summary.count,
        envs=summary.envs,
        reward_by_env=draft.finite("/evidence/episodes/reward_by_env", summary.reward.by_env),
        length_by_env=summary.length.by_env,
    )
