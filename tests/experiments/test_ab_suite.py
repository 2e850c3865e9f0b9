"""`ab --sweep`."""

from pathlib import Path

import pytest
import yaml

from isaaclab_bench import read_bundles, run_ab_sweep, write_report
from tests.support.repositories import commit, write

ENVS = """
from tests.support.clocked import Clocked

class Same(Clocked):
    pass

class Lossy(Clocked):
    cost = {cost}

class Tolerated(Lossy):
    pass

class Noisy(Clocked):
    luck = {luck}

class Broken(Clocked):
    cost = {broken}
"""


@pytest.fixture
def project(bench):
    commit({"mine.py": ENVS.format(cost=1, luck=0, broken=1)})
    write({"mine.py": ENVS.format(cost=1.25, luck=0.3, broken=None) + "\nclass New(Same):\n    pass\n"})


def suite(*blocks, **top):
    data = {"workflow": "runtime", "options": {"num_steps": 5}, **top, "blocks": list(blocks)}
    Path("suite.yaml").write_text(yaml.safe_dump(data, sort_keys=False))
    return "ab", "--sweep", "suite.yaml", "--output_path", "out"


def of(*names):
    return {"matrix": {"task": [f"mine:{name}" for name in names]}}


@pytest.mark.slow
def test_a_suite_spends_further_pairs_only_on_what_is_unsettled(bench, project):
    command = suite(of("Same", "Noisy", "Lossy", "New"), of("Tolerated") | {"threshold": 0.3}, threshold=0.5)
    outcome = bench(
        *command, "--baseline_ref", "main", "--max_pairs", 6, "--threshold", 0.02, "--num_envs", 2, "--json"
    )
    result = outcome.json()
    found = {
        each["title"]: (each["verdict"], each["metrics"][0]["candidate_runs"], each["metrics"][0]["threshold"])
        for each in result["workloads"]
    }
    assert (outcome.code, result["pairs"], found) == (
        1,
        18,
        {
            "mine:Same (runtime, 2 envs)": ("unchanged", 4, 0.02),
            "mine:Noisy (runtime, 2 envs)": ("inconclusive", 6, 0.02),
            "mine:Lossy (runtime, 2 envs)": ("regression", 4, 0.02),
            "mine:Tolerated (runtime, 2 envs)": ("unchanged", 4, 0.3),
        },
    )
    assert result["confidence"] == pytest.approx(1 - 0.01 / 5 / 2)
    assert result["notes"][1].startswith("runtime mine:New does not count. In the baseline (main): The module mine")
    assert result["notes"][2:] == [
        "3 workloads stopped after 4 pairs in lockstep: the verdict was settled.",
        "1 workload stopped after 6 pairs in lockstep: no more were allowed.",
    ]
    sides = [Path(result["folder"], side) for side in ("baseline", "candidate")]
    assert bench("compare", *sides, "--json").json()["workloads"] == result["workloads"]
    assert write_report(result["folder"], "ab.html").comparison.verdict == "regression"


@pytest.mark.slow
def test_progress_tells_two_blocks_of_one_task_apart(bench, project):
    blocks = ({"options": {"task": "mine:Same", "num_envs": count}} for count in (2, 3))
    outcome = bench(*suite(*blocks), "--baseline_ref", "main")
    assert "runtime mine:Same (block 1), pair 1:" in outcome.err
    assert "runtime mine:Same (block 2), pair 1:" in outcome.err


@pytest.mark.slow
def test_a_workload_that_crashes_fails_the_suite_and_the_others_go_on(bench, project):
    result = run_ab_sweep({"workflow": "runtime", **of("Broken", "Same")}, "out", baseline_ref="main", budget_s=0.001)
    comparison = result.comparison
    assert (comparison.verdict, len(comparison.failures), result.pairs) == ("regression", 1, 2)
    assert "mine:Broken" in comparison.failures[0]
    again = bench("compare", result.folder / "baseline", result.folder / "candidate", "--json")
    assert (again.code, len(again.json()["workloads"]), len(again.json()["failures"])) == (1, 1, 1)


@pytest.mark.slow
def test_a_new_task_that_crashes_fails_the_suite(bench, project):
    write({"added.py": ENVS.format(cost=1, luck=0, broken=None)})
    blocks = ({"options": {"task": task}} for task in ("mine:Same", "added:Broken"))
    outcome = bench(*suite(*blocks), "--baseline_ref", "main", "--budget", 0.001, "--json")
    (failure,) = outcome.json()["failures"]
    assert (outcome.code, failure.startswith("added:Broken"), "a candidate run crashed" in failure) == (1, True, True)
    sides = [Path(outcome.json()["folder"], side) for side in ("baseline", "candidate")]
    assert bench("compare", *sides, "--json").json()["failures"] == [failure]


@pytest.mark.slow
def test_flags_go_on_top_of_the_file(bench):
    command = suite({"options": {"task": "CartPole-v1", "num_envs": 2, "labels": {"from": "file"}}})
    flags = ("--duration", 0.01, "--label", "and=flag", "--candidate_args", "vectorization_mode=sync")
    folder = bench(*command, *flags, "--budget", 0.001, "--json").json()["folder"]
    for side, overrides in (("baseline", []), ("candidate", ["vectorization_mode=sync"])):
        evidence = read_bundles(Path(folder, side))[0].evidence
        assert (evidence.request["hydra_args"], evidence.request["duration"]) == (overrides, 0.01)
        assert (evidence.request["num_envs"], evidence.labels["from"], evidence.labels["and"]) == (2, "file", "flag")


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (of("Same", "Smae"), "Did you mean Same"),
        (of("Same") | {"threshold": 5}, "threshold should be less than 1"),
        (of("Same") | {"workflow": "training", "options": {"rl_library": "sb3"}, "play": {}}, "`workflow: play`"),
    ],
)
def test_a_mistake_is_refused_with_its_line_before_any_run(bench, project, started, block, words):
    refusal = bench(*suite(block, options={})).refusal()
    assert (words in refusal, "suite.yaml:" in refusal or "line" in refusal, started()) == (True, True, []), refusal
