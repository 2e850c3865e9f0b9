"""`explain` on planted causes of about 16% of a step, on plain envs, the real Isaac Lab and the real mjlab."""

from __future__ import annotations

import contextlib
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.figures import Figure
from benchmarks.plants import PLANTS, TASKS, Plant, make_repository
from benchmarks.rounds import Finished, run, seconds_each

_SHARE = 0.16
_LOOPS = 10_000
_PLAIN_TRIES, _TRIES_UNCHANGED = 2, 20
_MJLAB_PYTHON = Path(__file__).parents[1] / ".venv-mjlab" / "bin" / "python"


@dataclass(frozen=True)
class Try:
    plant: Plant
    named: str | None
    error: float
    """This is the relative error of the added time."""
    has_line: bool
    size: float
    """This is the true added time over the baseline's step."""
    seconds: float

    @property
    def is_right(self) -> bool:
        return self.named == self.plant.cause and abs(self.error) <= 0.2


def _run(command: str, task: str, device: str, *flags: object) -> Finished:
    python = _MJLAB_PYTHON if task.startswith("mjlab") else sys.executable
    # An engine's step takes some 30 ms on a CPU, so its runs are short.
    size = (
        ("--num_envs", 1024, "--num_steps", 100, "--warmup_steps", 20)
        if task == "plain"
        else ("--num_envs", 64, "--num_steps", 60, "--warmup_steps", 20)
    )
    shared = ("--task", TASKS[task], "--device", "cpu" if task == "plain" else device, "--output_path", "../results")
    return run(python, "-m", "isaaclab_bench", command, *shared, *size, *flags, "--json")


@contextlib.contextmanager
def _in_repository(plant: Plant) -> Iterator[str | None]:
    with tempfile.TemporaryDirectory() as scratch:
        line = make_repository(Path(scratch, "project"), plant)
        with contextlib.chdir(Path(scratch, "project")):
            yield line


def _step_s(task: str, device: str) -> float:
    with _in_repository(Plant(task, "no change")):
        return float(_run("runtime", task, device).json()["runs"][0]["metrics"]["iteration_time_s"])


def _loop() -> None:
    for number in range(_LOOPS):
        abs(number)


def _try(plant: Plant, step_s: float, device: str) -> Try:
    call_s = _SHARE * step_s / plant.calls_per_step
    # The machine's speed drifts, and work that is sized by its best moment is never too small.
    loop_s = min(seconds_each(_loop, 10) for _ in range(50)) / _LOOPS
    with _in_repository(plant) as line:
        account = Path("../account").absolute()
        sizes = {"PLANTED_SECONDS": call_s, "PLANTED_LOOPS": round(call_s / loop_s), "PLANTED_ACCOUNT": account}
        with mock.patch.dict(os.environ, {name: str(value) for name, value in sizes.items()}):
            finished = _run("explain", plant.task, device, "--baseline_ref", "main")
        calls = list(map(float, account.read_text(encoding="utf-8").split()))
    result = finished.json()
    cause = next(iter(result["causes"]), None)
    true_s = statistics.fmean(calls) * plant.calls_per_step if calls else 0.0
    size = true_s / (result["step_s"] - true_s)
    error = cause["added_seconds_per_step"] / true_s - 1 if cause and true_s else 0.0
    found = Try(
        plant, cause and cause["name"], error, cause is not None and cause["line"] == line, size, finished.seconds
    )
    details = f"{size:.1%} planted, error {error:+.1%}, line {found.has_line}, {result['pairs']} pairs"
    print(f"        {plant.title}: {found.named} ({details}, {found.seconds:.0f} s)", flush=True)
    return found


def _median_time(name: str, tries: Sequence[Try]) -> Figure:
    return Figure(f"{name}, median time", statistics.median(each.seconds for each in tries), "s")


def _tries(plants: Sequence[Plant], device: str) -> list[Try]:
    """Two run at a time on the CPU, so each also has a noisy machine."""
    step_s = {task: _step_s(task, device) for task in dict.fromkeys(plant.task for plant in plants)}
    with ProcessPoolExecutor(2 if device == "cpu" else 1) as pool:
        return list(pool.map(partial(_try, device=device), plants, [step_s[plant.task] for plant in plants]))


def figures(device: str) -> Iterator[Figure]:
    planted = [plant for plant in PLANTS for _ in range(_PLAIN_TRIES if plant.task == "plain" else 1)]
    unchanged = [Plant(task, "no change") for task in (*TASKS, *["plain"] * (_TRIES_UNCHANGED - len(TASKS)))]
    found = _tries([*planted, *unchanged], device)
    tries, named = found[: len(planted)], [each.named is not None for each in found[len(planted) :]]
    right, detail = statistics.fmean(each.is_right for each in tries), f"{len(tries)} tries of {len(PLANTS)} causes"
    yield Figure("the cause ranks first, within 20% of its time", right, "share", at_least=0.95, detail=detail)
    sizes = [each.size for each in tries]
    yield Figure("smallest planted cause", min(sizes), "share", detail=f"median {statistics.median(sizes):.0%}")
    yield Figure("its line is named", statistics.fmean(each.has_line for each in tries), "share", detail=detail)
    yield Figure("largest error of the added time", max(abs(each.error) for each in tries), "share")
    yield _median_time("a plain env", [each for each in tries if each.plant.task == "plain"])
    yield _median_time("an engine's task", [each for each in tries if each.plant.task != "plain"])
    yield Figure("identical sides name a cause", statistics.fmean(named), "share", 0.05, detail=f"{len(named)} tries")
