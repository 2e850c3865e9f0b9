"""What reports are made of in real life: a pull request, a nightly, and two libraries' training."""

import hashlib
import random
from datetime import UTC, datetime, timedelta

from isaaclab_bench.analysis.ab_tests import AbPlace
from tests.support.runs import checkout, run_at, runs
from tests.support.trainings import TRAINING, trained

RATES = {
    "Isaac-Ant": 412_345,
    "Isaac-Cartpole": 1_462_193,
    "Isaac-Humanoid": 198_765,
    "Isaac-Lift-Cube": 154_321,
    "Isaac-Open-Drawer": 121_212,
    "Isaac-Reach": 603_456,
    "Isaac-Repose-Cube": 87_654,
    "Isaac-Velocity-Flat": 345_678,
}
TRACEBACK = """Traceback (most recent call last):
  File "myrobot/terms.py", line 13, in neighbour
    return distances[:, 4096]
IndexError: index 4096 is out of bounds"""
CRASH = {
    "/run/status": "crashed",
    "/evidence/failure": {
        "cause": "exception",
        "message": "IndexError: index 4096 is out of bounds",
        "phase": "the warm-up",
        "details": TRACEBACK,
    },
}
FIRST_NIGHT = datetime(2026, 3, 1, 2, tzinfo=UTC)


def commit_of(night):
    return hashlib.sha1(str(night).encode()).hexdigest()


def ab_test(ratios, name="one", noise=0.004, pairs=6, baseline_commit=None):
    """Both sides of a suite, with the candidate's ratio for each task."""
    draw = random.Random(0)
    return [
        runs(
            [RATES.get(task, 1000) * (ratio if side == "candidate" else 1) * draw.gauss(1, noise)],
            {"/run/task": task, "/evidence/labels": AbPlace(name, side, pair, 16, number, len(ratios)).labels()}
            | checkout(baseline_commit if baseline_commit and side == "baseline" else commit_of(side)),
        )[0]
        for number, (task, ratio) in enumerate(ratios.items(), 1)
        for pair in range(1, pairs + 1)
        for side in ("baseline", "candidate")
    ]


def pull_request():
    """Return the baseline and the candidate. Only the ant's runs differ in a package, and the drawer is new."""
    ratios, draw = {"Isaac-Humanoid": 0.9, "Isaac-Lift-Cube": 0.75, "Isaac-Reach": 1.2}, random.Random(1)

    def side(task, ratio, changes):
        rates = [RATES[task] * ratio * draw.gauss(1, 0.004) for _ in range(5)]
        return runs(rates, {"/run/task": task, "/versions/warp": "1.5", **changes})

    old = [run for task in RATES if task != "Isaac-Open-Drawer" for run in side(task, 1, checkout(commit_of("old")))]
    newer = {task: {"/versions/warp": "1.6"} if task == "Isaac-Ant" else {} for task in RATES}
    return old, [
        run for task in RATES for run in side(task, ratios.get(task, 1), checkout(commit_of("new")) | newer[task])
    ]


def nightly():
    """The humanoid loses 12% on 2026-04-10 and the cube 20% on 2026-03-21. The reach gains 15% on 2026-03-31."""
    shifts, draw = (
        {"Isaac-Humanoid": (40, 0.88), "Isaac-Lift-Cube": (20, 0.8), "Isaac-Reach": (30, 1.15)},
        random.Random(2),
    )
    return [
        run_at(
            FIRST_NIGHT + timedelta(days=night, minutes=number),
            rate * (ratio if night >= since else 1) * draw.gauss(1, 0.002),
            {"/run/task": task, **checkout(commit_of(night))},
        )
        for number, (task, rate) in enumerate(RATES.items())
        for since, ratio in [shifts.get(task, (0, 1))]
        for night in range(60)
    ]


def two_libraries():
    """The success of each rises late. rsl_rl ends at 0.86, and skrl at 0.6, so that neither holds 0.8 for long."""

    def seed_of(library, seed, end, seconds):
        success = [end * max(number - 21, 0) / 19 * (1 + 0.1 * (seed - 1)) for number in range(1, 41)]
        curve = {"final_raw": success[-1], "final_ema": success[-1], "series_per_iter": success}
        changes = {
            "/learning/success_rate": curve,
            "/success_rate": sum(success[-20:]) / 20,
            f"{TRAINING}/target": {"threshold": 0.8, "window": 20, "stops_training": False},
        }
        return trained(library, seed, [20 + 200 * each for each in success], changes, seconds=seconds)

    return [seed_of(*each) for seed in range(3) for each in (("rsl_rl", seed, 0.86, 1.0), ("skrl", seed, 0.6, 2.0))]
