"""How far a run has come, for a progress bar."""

from __future__ import annotations

from isaaclab_bench._text import quantity
from isaaclab_bench.options.requests import BenchmarkPlayRequest, BenchmarkRuntimeRequest
from isaaclab_bench.workflows.facts import RunFacts


def _training_progress(facts: RunFacts) -> tuple[int, int, str] | None:
    ready, iterations = facts.agent.ready, facts.agent.iterations
    if ready is None or ready.max_iterations is None:
        return None
    details = ["iterations"]
    if iterations and not facts.is_diagnostic:
        details.append(f"{ready.steps_per_env * (facts.num_envs or 0) / iterations[-1].total_s:,.0f} FPS")
    reward = next((each.episodes.reward for each in reversed(iterations) if each.episodes.count), None)
    return len(iterations), ready.max_iterations, ", ".join([*details, f"reward {quantity(reward)}"])


def progress_of(facts: RunFacts, steps: int, elapsed_s: float) -> tuple[int, int, str] | None:
    """What is done, what is planned, and a few words."""
    if not isinstance(facts.request, BenchmarkRuntimeRequest | BenchmarkPlayRequest):
        return _training_progress(facts)
    # Queued steps would overstate the rate, and a diagnostic run's is no throughput.
    has_rate = not facts.is_asynchronous and not facts.is_diagnostic
    return steps, facts.request.num_steps, f"{steps * (facts.num_envs or 0) / elapsed_s:,.0f} FPS" if has_rate else ""
