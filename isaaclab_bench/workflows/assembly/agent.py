"""What the bundles of training and play share."""

from __future__ import annotations

from isaaclab_bench.schema import Adjustment, AgentInfo
from isaaclab_bench.workflows.assembly.draft import Draft
from isaaclab_bench.workflows.assembly.timing import step_times


def add_agent(draft: Draft) -> None:
    facts, agent = draft.facts, draft.facts.agent
    draft.fields |= {
        "resources": draft.machine.resources,
        "checkpoint_path": agent.checkpoint and agent.checkpoint.path,
        "video_path": agent.video_folder,
    }
    draft.evidence["steps"] = step_times(facts)
    if ready := agent.ready:
        draft.evidence["agent"] = AgentInfo(
            algorithm=ready.algorithm,
            config=ready.config,
            steps_per_env=ready.steps_per_env,
            adjustments=[Adjustment(key=key, configured=old, used=new) for key, old, new in ready.adjustments],
            library_imports_s=facts.phase_seconds.get("library_imports"),
            creation_s=facts.phase_seconds.get("agent_creation"),
        )
