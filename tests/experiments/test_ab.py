import csv
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from isaaclab_bench import BenchmarkRuntimeRequest, Variant, read_bundles, run_ab, write_report
from isaaclab_bench.analysis.ab_tests import interim_analyses
from tests.support import tasks
from tests.support.runs import saved
from tests.support.tasks import task

ROOT = Path(__file__).parents[2]

# The worker's clock is replaced, so that these verdicts do not depend on what else the machine is doing.
LOADED = """
import os, random, time
from pathlib import Path
from isaaclab_bench.measure.window import Window
from tests.support.tasks import Idle

clock = [0]
Window.__init__.__defaults__ = (lambda: clock[0],)

class Env(Idle):
    cost = {cost}

    def __init__(self, **arguments):
        super().__init__(**arguments)
        log = Path(os.environ["RUN_LOG"])
        number = len(log.read_text().splitlines())
        log.write_text(log.read_text() + f"{{type(self).__name__}}\\n")
        load = 1.4 if number // 6 % 2 else 1.0
        self.nanoseconds = int(1e6 * self.cost * load * (1 + 0.002 * number) * random.Random(number).gauss(1, 0.004))

    def work(self):
        clock[0] += self.nanoseconds

class Slower(Env):
    cost = 1 / 0.9
"""
QUICK = ("--num_steps", 10, "--json")


@pytest.fixture
def loaded(started):
    Path("loaded.py").write_text(LOADED.format(cost=1))


@pytest.mark.slow
def test_a_tenth_slower_is_caught_while_a_load_comes_and_goes(bench, loaded, started):
    outcome = bench("ab", "--task", "loaded:Env", "--candidate_args", "--task loaded:Slower", *QUICK)
    result = outcome.json()
    headline = result["workloads"][0]["metrics"][0]
    assert (outcome.code, result["verdict"], headline["ratio"]) == (1, "regression", pytest.approx(0.9, abs=0.01))
    assert result["pairs"] < 16
    assert started()[2:] == ["Env", "Slower", "Slower", "Env"] * (result["pairs"] // 2)
    assert [len(read_bundles(Path(result["folder"], side))) for side in ("baseline", "candidate")] == [
        result["pairs"]
    ] * 2
    later = bench("compare", *(Path(result["folder"], side) for side in ("baseline", "candidate")), "--json").json()
    assert later["workloads"] == result["workloads"]
    assert bench("report", result["folder"], "--output", "ab.html", "--json").json()["verdict"] == "regression"


@pytest.mark.slow
def test_the_same_env_against_itself_is_no_regression(loaded):
    variant = Variant(BenchmarkRuntimeRequest("loaded:Env", num_steps=10))
    assert run_ab(variant, variant).comparison.verdict == "unchanged"


@pytest.mark.slow
def test_two_checkouts_and_two_interpreters(bench, started):
    for name, cost in (("old", 1), ("new", 0.5)):
        Path(name, "src").mkdir(parents=True)
        Path(name, "src/loaded.py").write_text(LOADED.format(cost=cost))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    other = (
        "ab",
        "--task",
        "loaded:Env",
        "--baseline_dir",
        "old",
        "--candidate_dir",
        "new",
        "--candidate_python",
        "other/bin/python",
    )
    assert "needs isaaclab-bench" in bench(*other).err
    (packages,) = Path("other").glob("lib/*/site-packages")
    (packages / "ours.pth").write_text(f"{sysconfig.get_path('purelib')}\n{ROOT}\n")
    (packages / "skrl-9.9.dist-info").mkdir()
    (packages / "skrl-9.9.dist-info/METADATA").write_text("Name: skrl\nVersion: 9.9\n")
    Path("runs.log").write_text("")
    result = bench(*other, *QUICK, "--max_pairs", 4).json()
    assert result["verdict"] == "improvement"
    assert [(each["name"], each["candidate"]) for each in result["workloads"][0]["versions"]] == [("skrl", "9.9")]


@pytest.mark.slow
def test_the_time_budget_ends_it(bench):
    outcome = bench("ab", "--task", "CartPole-v1", "--budget", 0.1, "--threshold", 1e-9, "--allow_inconclusive", *QUICK)
    assert outcome.json()["pairs"] == 2


def test_a_crash_fails_at_once(bench, started):
    Path("runs.log.flag").touch()
    outcome = bench("ab", "--task", task(tasks.Counted), f"--candidate_args=--task {task(tasks.CrashesWhileFlagged)}")
    assert (outcome.code, len(started())) == (1, 2)
    assert "a candidate run crashed (RuntimeError: flagged)" in outcome.out


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (("--max_pairs", 5), "must be even"),
        (("--repeats", 3), "--max_pairs"),
        (("--candidate_args", "--measure_sync_step"), "both or neither"),
        (("--candidate_args", "--num_evns 4"), "Did you mean --num_envs"),
        (("--candidate_args", "'open"), "cannot be split"),
        (("--baseline_python", "nope"), "no interpreter"),
        (("--baseline_dir", "nope"), "no folder"),
        (("--in_process",), "many processes"),
    ],
)
def test_wrong_usage_is_refused(bench, tokens, words):
    assert words in bench("ab", "runtime", "--task", "CartPole-v1", *tokens).refusal()


def test_it_looks_after_ever_more_pairs():
    assert (interim_analyses(4), interim_analyses(16), interim_analyses(26)) == (
        [4],
        [4, 6, 8, 12, 16],
        [4, 6, 8, 12, 16, 24, 26],
    )


@pytest.mark.slow
def test_without_evidence_the_sides_stay_apart_and_paired_wherever_the_files_go(bench, loaded):
    sides = ("--task", "loaded:Env", "--baseline_dir", ".", "--candidate_dir", "slower")
    Path("slower").mkdir()
    Path("slower/loaded.py").write_text(LOADED.format(cost=2))
    result = bench("ab", *sides, "--no_evidence", "--max_pairs", 4, *QUICK).json()
    bundles = read_bundles(result["folder"])
    assert {bundle.evidence for bundle in bundles} == {None}
    saved("moved", bundles)
    comparison = write_report("moved", "ab.html").comparison
    assert (comparison.verdict, comparison.confidence) == (result["verdict"], result["confidence"])
    assert bench("convert", "moved", "--to", "csv", "--output_path", "csv").code == 0
    means = [
        row for row in csv.DictReader(Path("csv/summary.csv").read_text().splitlines()) if row["metric"] == "total_fps"
    ]
    assert [(row["options"], row["runs"]) for row in means] == [("ab_side=baseline", "4"), ("ab_side=candidate", "4")]


def test_a_misspelt_number_in_extra_is_refused_after_the_warm_up(bench, started):
    outcome = bench("ab", "--task", task(tasks.Counted), "--metric", "extra.nope_s")
    assert (outcome.code, "No run has a number at extra.nope_s" in outcome.err, len(started())) == (2, True, 2)
