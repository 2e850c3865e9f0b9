"""`scale` on real processes."""

import pytest

from benchmarks.known_envs import FIXED_S, PER_ENV_BYTES, PER_ENV_S, Linear
from isaaclab_bench import BenchmarkRuntimeRequest, read_bundles, scale
from tests.support import hungry_tasks as hungry, tasks
from tests.support.tasks import task

MIB = 2**20
QUICK = ("--num_steps", 20, "--warmup_steps", 1)


def statuses(found):
    return {point["num_envs"]: point["status"] for point in found["points"]}


@pytest.mark.thorough
def test_the_count_of_an_env_with_known_costs(bench):
    found = scale(BenchmarkRuntimeRequest(task(Linear), duration=0.5, warmup_steps=2))
    assert 1 / 1.5 < found.recommended_num_envs / (19 * FIXED_S / PER_ENV_S) < 1.5
    assert found.ram_bytes.per_env == pytest.approx(PER_ENV_BYTES, rel=0.02)
    assert str(found).startswith("benchmarks.known_envs:Linear (runtime): ")


@pytest.mark.slow
def test_under_a_cap_it_ends_below_the_cap_with_ordinary_bundles(bench):
    outcome = bench("scale", "--task", task(Linear), *QUICK, "--num_envs", 32, "--max_memory", "100MiB", "--json")
    found = outcome.json()
    assert (found["stopped_by"], set(statuses(found).values())) == ("memory", {"completed"})
    assert 85 * MIB < max(point["ram_bytes"] for point in found["points"]) <= 100 * MIB == found["memory_limit_bytes"]
    assert found["recommended_num_envs"] <= found["largest_num_envs"] == max(statuses(found))
    assert found["ram_bytes"]["per_env"] == pytest.approx(PER_ENV_BYTES, rel=0.05)
    assert len(list(read_bundles(found["folder"]))) == sum(point["runs"] for point in found["points"])
    assert (
        bench("validate", "--strict", found["folder"]).code
        == bench("report", found["folder"], "--output", "r.html").code
        == 0
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "factory",
    [hungry.RaisesAbove40, pytest.param(hungry.KilledAbove40, marks=pytest.mark.thorough), hungry.RunsAwayAbove40],
)
def test_running_out_of_memory_is_a_result(bench, factory):
    outcome = bench(
        "scale", "--task", task(factory), *QUICK, "--num_envs", 20, "--max_envs", 44, "--max_memory", "120MiB", "--json"
    )
    found = outcome.json()
    assert (outcome.code in (0, 3), found["largest_num_envs"], statuses(found)[44]) == (True, 40, "out_of_memory")
    assert (found["points"][-1]["ram_bytes"] or 0) < 500 * MIB


@pytest.mark.slow
def test_another_failure_ends_the_doubling_and_is_an_error_beside_the_result(bench):
    outcome = bench("scale", "--task", task(hungry.BrokenAbove40), *QUICK, "--num_envs", 16)
    assert (outcome.code, "At least 32 fit" in outcome.out) == (1, True)
    assert "crashed: IndexError: the contact buffer is too small" in outcome.out


def test_a_task_that_never_runs_is_an_error_and_one_that_never_fits_says_so(bench):
    outcome = bench("scale", "--task", task(hungry.BrokenAbove40), "--num_envs", 64)
    assert (outcome.code, outcome.out, "contact buffer" in outcome.err) == (1, "", True)
    outcome = bench("scale", "--task", task(tasks.Idle), *QUICK, "--num_envs", 2, "--max_memory", "5MB")
    assert (outcome.code, "No count fits: RAM reached" in outcome.out) == (1, True)


@pytest.mark.slow
def test_slow_steps_get_a_short_warm_up(bench):
    found = bench("scale", "--task", task(tasks.OneByOne), "--num_envs", 1, "--max_envs", 2, "--num_steps", 1, "--json")
    warm_ups = {
        each.run.num_envs: each.evidence.request["warmup_steps"] for each in read_bundles(found.json()["folder"])
    }
    assert warm_ups[1] == 5 < warm_ups[2] <= 50


@pytest.mark.thorough
def test_with_a_library_the_learner_counts(bench):
    tokens = ("--task", "Bench-Cartpole-v0", "--num_envs", 16, "--max_envs", 32, "--json")
    alone = bench("scale", *tokens, *QUICK).json()
    learning = bench("scale", *tokens, "--rl-library", "rsl_rl").json()
    assert {bundle.kind for bundle in read_bundles(learning["folder"])} == {"training"}
    assert learning["points"][-1]["ram_bytes"] > alone["points"][-1]["ram_bytes"] + 50 * MIB
    assert learning["points"][-1]["fps"] < alone["points"][-1]["fps"] / 2


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (("--max_memory", "lots"), "such as 8GiB"),
        (("--max_envs", 0), "max_envs"),
        (("--max_env", 8), "--max_envs"),
        (("--num_envs", 64, "--max_envs", 8), "above max_envs"),
        (("--repeats", 3), "--repeats"),
        (("--in_process",), "--in_process"),
        (("--no_evidence",), "--no_evidence"),
        (("--task", "Nonesuch-v0"), "Nonesuch"),
    ],
)
def test_a_mistake_is_refused_in_one_line(bench, tokens, words):
    assert words in bench("scale", "--task", "CartPole-v1", *tokens).refusal()


@pytest.mark.isaaclab
@pytest.mark.thorough
@pytest.mark.timeout(1200)
def test_it_runs_on_isaac_lab(bench):
    tokens = ("--task", "Isaac-Cartpole-Direct", "--device", "cpu", "--num_envs", 32, "--max_envs", 128, *QUICK)
    found = bench("scale", *tokens, "--json").json()
    assert (found["largest_num_envs"], set(statuses(found).values())) == (128, {"completed"})
    if step := found["step_s"]:
        assert step["fixed"] > step["per_env"] > 0
    else:  # So few envs take about a tenth of the step, which a busy machine can hide.
        assert any("An env's part does not show" in note for note in found["notes"])
