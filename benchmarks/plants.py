"""Edits that each add a known cost to a task in `planted`, and the cause that `explain` must then name first."""

from __future__ import annotations

import re
import shutil
import subprocess
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

_EPISODE_STEPS, _INTERVAL_STEPS = 20, 5  # As in planted/robot/cost.py.

TASKS = {
    "plain": "robot.plain:Balance",
    "isaac_manager": "robot.isaac_manager:Planted",
    "isaac_direct": "robot.isaac_direct:Planted",
    "mjlab_manager": "robot.mjlab_manager:Planted",
}


def _accounted(line: str) -> str:
    return f"began = time.thread_time()\n{line}  # planted\ncost.account(began)\n"


# Each call in the first loop is an event for the sampler, which slows such code most. The second it does not slow.
WORK = _accounted("for number in range(cost.LOOPS): abs(number)")
WAIT = _accounted("while time.thread_time() < began + cost.SECONDS: pass")
_SHARED_HELPER = _accounted("cost.compute(cost.LOOPS // 2)")


def _function(signature: str, body: str, result: str = "None") -> str:
    return f"def {signature}:\n{textwrap.indent(body, '    ')}    return {result}\n"


@dataclass(frozen=True)
class Plant:
    task: str
    what: str
    edits: Mapping[str, str] = field(default_factory=dict)
    """It has the code for each mark."""
    cause: str | None = None
    calls_per_step: float = 1.0

    @property
    def title(self) -> str:
        return f"{self.task}, {self.what}"


def _at(task: str, mark: str, code: str, cause: str, calls_per_step: float = 1.0) -> Plant:
    return Plant(task, mark, {mark: code}, cause, calls_per_step)


_RARE = 1 / _EPISODE_STEPS
_NEW_TERM = {
    "module": _function("neighbour(env)", WORK, "torch.zeros(env.num_envs)"),
    "new term": "cfg.rewards.neighbour = reward(func=terms.neighbour, weight=1.0)\n",
}
_NEW_FUNCTION = {"module": _function("penalty()", _SHARED_HELPER), "step": "penalty()\n"}

PLANTS = (
    _at("plain", "reward", WORK, "robot.plain:Balance._rewards"),
    _at("plain", "step", WAIT, "robot.plain:Balance.step"),
    _at("plain", "costly function", WORK, "robot.plain:Balance._drive"),
    _at("plain", "reset", WAIT, "robot.plain:Balance._restart", _RARE),
    _at("plain", "property", WORK, "robot.plain:Balance.angle", 2),
    _at("plain", "package", WAIT, "geometry:distance"),
    Plant("plain", "more calls of a shared helper", {"reward": _SHARED_HELPER}, "robot.plain:Balance._rewards"),
    Plant("plain", "new function", _NEW_FUNCTION, "robot.plain:penalty"),
    Plant("isaac_manager", "new term", _NEW_TERM, "rewards.neighbour"),
    _at("isaac_manager", "observation", WAIT, "observations.policy.clock"),
    _at("isaac_manager", "termination", WORK, "terminations.stuck"),
    _at("isaac_manager", "interval event", WAIT, "events.push", 1 / _INTERVAL_STEPS),
    _at("isaac_manager", "class", WORK, "rewards.smoothness"),
    _at("isaac_manager", "property", WORK, "robot.terms:Probe.age", 3),
    _at("isaac_direct", "reward", WORK, "_get_rewards"),
    _at("isaac_direct", "reset", WAIT, "_reset_idx", _RARE),
    _at("isaac_direct", "package", WORK, "_get_observations"),
    _at("mjlab_manager", "reward", WAIT, "rewards.effort"),
    _at("mjlab_manager", "observation", WORK, "observations.actor.clock"),
    _at("mjlab_manager", "class", WAIT, "rewards.smoothness"),
    _at("mjlab_manager", "reset", WORK, "events.place", _RARE),
)


def make_repository(folder: Path, plant: Plant) -> str | None:
    """Commit the tasks on `main`, and make the edit in the working tree. Return the planted line as `file:line`."""
    shutil.copytree(Path(__file__).with_name("planted"), folder, ignore=shutil.ignore_patterns("__pycache__"))
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (("init", "--initial-branch=main"), ("add", "."), ("commit", "--message", "Add the tasks")):
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)
    names = ["geometry/__init__.py", f"robot/{plant.task}.py", *["robot/terms.py"] * plant.task.endswith("manager")]
    planted = None
    for name in names:
        text = re.sub(
            r"(?m)^( *)# plant: (.*)\n",
            lambda mark: textwrap.indent(plant.edits[mark[2]], mark[1]) if mark[2] in plant.edits else mark[0],
            (folder / name).read_text(encoding="utf-8"),
        )
        if "# planted" in text:
            text = f"import time\nfrom robot import cost\n{text}"
            planted = f"{name}:{text[: text.index('# planted')].count(chr(10)) + 1}"
        (folder / name).write_text(text, encoding="utf-8")
    return planted
