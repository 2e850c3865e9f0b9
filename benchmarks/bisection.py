"""`bisect` on real processes beside a load that comes and goes, and a bisection on single runs for comparison."""

from __future__ import annotations

import contextlib
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.gate import varying_load
from benchmarks.rounds import COMMAND, run
from isaaclab_bench import read_bundle_file

TRIES = 20
COMMITS = 64

_WORK = ("--task", "task:Env", "--num_envs", 4096, "--output_path", "../results")
_GIT = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgsign=false")
_TASK = """
from benchmarks.slower_envs import Repeating

REVISION = {revision}

class Env(Repeating):
    def __init__(self, num_envs, device, seed):
        super().__init__(num_envs, device, seed, period=9, extra={extra})
"""


def _commits(culprit: int) -> Iterator[str]:
    """The first is the good one. From the culprit on, nine steps do the work of ten."""
    run(*_GIT, "init", "--quiet")
    for revision in range(COMMITS + 1):
        Path("task.py").write_text(_TASK.format(revision=revision, extra=int(revision >= culprit)))
        run(*_GIT, "add", "task.py")
        run(*_GIT, "commit", "--quiet", "--no-verify", "--message", f"Revision {revision}")
        yield run(*_GIT, "rev-parse", "HEAD").output.strip()


def _on_single_runs(commits: Sequence[str]) -> tuple[str, float]:
    """Return the commit that it names, and the rate of the good end.

    A run is as long as one side of our pairs. A commit is bad if its rate is nearer to the bad end's.
    """

    def rate(index: int) -> float:
        run(*_GIT, "checkout", "--quiet", commits[index])
        (result,) = run(*COMMAND, "runtime", *_WORK, "--duration", 1, "--json").json()["runs"]
        return float(read_bundle_file(result["output_paths"][0]).model_dump()["runtime"]["total_fps"]["mean"])

    good, bad = 0, COMMITS
    first = rate(good)
    limit = (first + rate(bad)) / 2
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if rate(middle) < limit else (middle, bad)
    return commits[bad], first


def figures(device: str) -> Iterator[Figure]:
    right, wrong, seconds, pairs, ratios, plain_right, plain_seconds = 0, 0, [], [], [], 0, []
    good_rates = []
    with varying_load():
        for number, culprit in enumerate(random.Random(0).sample(range(1, COMMITS + 1), TRIES)):
            Path(str(number)).mkdir()
            with contextlib.chdir(str(number)):
                commits = list(_commits(culprit))
                done = run(*COMMAND, "bisect", "--good", commits[0], *_WORK, "--no_explain", "--json", codes=(0, 3))
                named = done.json()["culprits"]
                right += [each["commit"] for each in named] == [commits[culprit]]
                wrong += any(each["commit"] != commits[culprit] for each in named)
                ratios += [each["ratio"] for each in named]
                seconds.append(done.seconds)
                pairs.append(done.json()["pairs"])
                began = time.perf_counter()
                blamed, good_rate = _on_single_runs(commits)
                plain_right += blamed == commits[culprit]
                good_rates.append(good_rate)
                plain_seconds.append(time.perf_counter() - began)
    unsteadiness = statistics.stdev(good_rates) / statistics.fmean(good_rates)
    yield Figure("The load's effect: the deviation of single runs of one commit", unsteadiness, "share", at_least=0.1)
    found = f"{TRIES} tries, ratios {min(ratios, default=0):.3f} to {max(ratios, default=0):.3f}"
    yield Figure(f"A 10% loss found among {COMMITS} commits", right / TRIES, "share", at_least=0.95, detail=found)
    yield Figure("Tries that named a wrong commit", wrong, "tries", at_most=0)
    spread = f"{min(seconds):.0f} to {max(seconds):.0f} s, {min(pairs)} to {max(pairs)} pairs"
    yield Figure("Median time", statistics.median(seconds), "s", detail=spread)
    took = f"each other try named a wrong commit; median {statistics.median(plain_seconds):.0f} s"
    yield Figure("The same found on single runs", plain_right / TRIES, "share", detail=took)
