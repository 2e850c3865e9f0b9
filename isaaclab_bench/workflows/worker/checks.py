"""After a timed window: was the work that was timed the work that the run claims?"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from isaaclab_bench.workflows import events

if TYPE_CHECKING:
    from isaaclab_bench.envs.actions import ActionPool
    from isaaclab_bench.envs.env import SteppedEnv

_MOST_SPOILT_ACTIONS = 0.05


def not_finite(problem: str) -> events.WorkChecked:
    return events.WorkChecked(False, f"the env's state is not finite: {problem}")


def check_last_step(env: SteppedEnv, result: Any, *, allow_nan_observations: bool) -> events.WorkChecked:
    from isaaclab_bench.envs.results import check_state  # It needs NumPy, which the task has imported by now.

    if problem := env.step_problem(result):
        return events.WorkChecked(None, problem)
    state = check_state(result, env.num_envs, with_observations=not allow_nan_observations)
    if state.problem is None:
        return events.WorkChecked(state.is_finite, None)
    remedy = " (if that is how a sensor marks no reading, add --allow_nan_observations)"
    return not_finite(state.problem + remedy * state.problem.startswith("NaN in observations"))


def check_actions(pool: ActionPool) -> events.WorkChecked | events.Notice | None:
    """An env that was not seen to change its actions in the warm-up may still do so later, as at a reset."""
    if not (share := pool.spoilt_share()):
        return None
    text = (
        f"changed {share:.2%} of the random actions in place, and later steps got those values. Copy them in step(), "
        "or give it enough --warmup_steps to do so before the timed ones"
    )
    if share > _MOST_SPOILT_ACTIONS:
        return events.WorkChecked(None, f"the env {text}")
    return events.Notice(f"The env {text}.")
