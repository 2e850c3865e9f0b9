"""`explain`, on real processes."""

import os
from pathlib import Path

import pytest

from isaaclab_bench import BenchmarkOutputConfig, BenchmarkRuntimeRequest, UsageError, Variant, compare, explain
from isaaclab_bench.schema import read_bundles
from tests.support import explained_tasks as tasks
from tests.support.browser import chromium, open_page  # noqa: F401
from tests.support.commands import only_bundle
from tests.support.tasks import Queueing, task

SHORT = ("--num_steps", 20, "--warmup_steps", 10)
SPEEDSCOPE = Path(__file__).parents[2] / "examples/javascript/node_modules/speedscope/dist/release"


def sides(baseline, candidate):
    return "--task", task(baseline), "--candidate_args", f"--task {task(candidate)}", *SHORT


@pytest.fixture(scope="module")
def two_costs(tmp_path_factory):
    output = BenchmarkOutputConfig(tmp_path_factory.mktemp("profile"))
    return explain(BenchmarkRuntimeRequest(task(tasks.TwoCosts), num_steps=20, warmup_steps=1, output=output))


def test_a_plain_envs_parts_are_its_functions(two_costs):
    top = [part for part in two_costs.parts if part.parent is None]
    assert sum(part.seconds_per_step for part in top) == pytest.approx(two_costs.step_s)
    names = [part.name.rpartition(":")[2] for part in two_costs.parts]
    assert names[:5] == ["TwoCosts.work", "TwoCosts.simulate", "spin", "TwoCosts.reward", "spin"]
    assert two_costs.parts[1].source.endswith(f"explained_tasks.py:{tasks.TwoCosts.simulate.__code__.co_firstlineno}")
    assert (two_costs.syncs, two_costs.limit.by) == ((), "host")


@pytest.mark.slow
def test_on_one_core_a_sleep_is_not_charged_with_the_work_before_it(bench):
    def on_one_core():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    result = bench.process("explain", "--task", task(tasks.SleepsLess), *SHORT, "--json", preexec_fn=on_one_core).json()
    assert [each["name"].rpartition(":")[2] for each in result["functions"][:2]] == ["spin", "SleepsLess.work"]


def test_the_bundle_is_a_diagnostic_that_shows_the_same_later(two_costs, bench):
    folder = two_costs.output_paths[0].parent
    assert bench("validate", "--strict", folder).code == 0
    shown = bench("show", folder)
    assert str(two_costs) in shown.out
    assert "diagnostic: the steps were profiled" in shown.out
    assert bench("show", folder, "--json").json()["runs"][0]["explanation"]["step_s"] == two_costs.step_s
    normal = bench.bundle("runtime", "--task", task(tasks.TwoCosts), "--num_steps", 20, "--warmup_steps", 1)
    assert compare(folder, normal).verdict == "not_comparable"


@pytest.mark.slow
def test_speedscope_opens_the_file(two_costs, open_page):  # noqa: F811
    tab = open_page(SPEEDSCOPE / "index.html")
    tab.page.set_input_files("input[type=file]", two_costs.output_paths[1])
    tab.page.get_by_text("Sandwich").click()
    tab.page.get_by_text("TwoCosts.simulate").first.wait_for()
    assert task(tasks.TwoCosts) in tab.page.title()


@pytest.mark.slow
def test_planted_syncs_are_counted_exactly_at_their_lines(bench):
    result = bench("explain", "--task", task(tasks.ReadingTwice), *SHORT, "--json").json()
    assert [(each["source"], each["call"], each["per_step"]) for each in result["syncs"]] == [
        (tasks.line_of("read"), "item", 2),
        (tasks.line_of("rare"), "nonzero", 0.1),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "by"), [(Queueing, "device"), (tasks.SlowHost, "host"), (tasks.WaitsInEachStep, "device")]
)
def test_it_says_what_limits_the_env(bench, env, by):
    outcome = bench("explain", "--task", task(env), "--num_steps", 5, "--warmup_steps", 1)
    assert f"It is {by}-bound: the host works for" in outcome.out
    assert outcome.out.count("-bound") == 1


@pytest.mark.slow
def test_two_sides_name_the_function_and_its_line_also_later(bench):
    result = bench("explain", *sides(tasks.TwoCosts, tasks.SlowerReward), "--json", "--markdown", "why.md").json()
    (cause,) = result["causes"]
    assert (cause["name"].rpartition(":")[2], cause["line"]) == ("SlowerReward.reward", tasks.line_of("slower"))
    assert cause["low"] < cause["added_seconds_per_step"] < cause["high"]
    assert tasks.line_of("slower") in Path("why.md").read_text()
    (folder,) = Path().glob("explain_*")
    assert all(each.evidence.lockstep for each in read_bundles(folder))
    assert bench("show", folder).out.splitlines()[1] == result["summary"]
    assert bench("show", folder, "--json").json()["explanations"][0]["causes"] == result["causes"]


@pytest.mark.thorough
def test_syncs_are_a_gate_and_ab_explains_its_regression(bench):
    flags = ("--metric", "syncs", "--threshold", 0.5, "--explain", "--markdown", "pr.md", "--max_pairs", 4)
    outcome = bench("ab", *sides(tasks.Reading, tasks.ReadingTwice), *flags)
    assert outcome.code == 1
    assert "went from 0 to 2.1 a step" in outcome.out.splitlines()[0]
    for text in (outcome.out, Path("pr.md").read_text()):
        assert f"syncs (item) at {tasks.line_of('read')}: 0 -> 2" in text
    (folder,) = Path().glob("ab_*")
    assert compare(folder / "baseline", folder / "candidate").verdict == "regression"
    assert compare(folder / "candidate", folder / "baseline").verdict == "improvement"


@pytest.mark.thorough
@pytest.mark.parametrize("whole_runs", [(), ("--whole_runs",)])
def test_equal_counts_pass_and_are_not_explained(bench, whole_runs):
    flags = ("--metric", "syncs", "--threshold", 0.5, "--explain", "--json", *whole_runs)
    result = bench("ab", *sides(tasks.ReadingTwice, tasks.ReadingTwice), *flags).json()
    assert (result["verdict"], result["explanations"], [*Path().glob("explain_*")]) == ("unchanged", [], [])


@pytest.mark.thorough
def test_a_suite_explains_only_what_regressed(bench):
    Path("suite.yaml").write_text(
        f"workflow: runtime\noptions: {{num_steps: 20, warmup_steps: 1}}\nblocks:\n"
        f"  - options: {{task: '{task(tasks.TwoCosts)}'}}\n  - options: {{task: '{task(tasks.SlowerReward)}'}}\n"
    )
    flags = ("--candidate_args", f"--task {task(tasks.SlowerReward)}", "--threshold", 0.2, "--no_evidence")
    (why,) = bench("ab", "--sweep", "suite.yaml", *flags, "--explain", "--json").json()["explanations"]
    assert why["causes"][0]["line"] == tasks.line_of("slower")


@pytest.mark.parametrize(
    "library",
    [pytest.param("rsl_rl", marks=pytest.mark.slow)]
    + [pytest.param(name, marks=pytest.mark.thorough) for name in ("rl_games", "skrl", "sb3")],
)
def test_training_and_play_are_split_into_env_inference_and_update(bench, library):
    flags = ("--rl_library", library, "--task", task(tasks.ReadingTwice), "--num_envs", 16, "--json")
    result = bench("explain", "training", *flags, "--max_iterations", 2).json()
    top = {part["name"]: part["seconds_per_step"] for part in result["parts"] if part["parent"] is None}
    assert top.keys() == {"env", "inference", "update", "wrapper"}
    # The iterations' own clock is the oracle. It ends a rollout a little earlier, inside the wrapper.
    evidence = only_bundle(result["output_paths"][0]).evidence
    whole, rollout = (
        sum(each[-2:]) for each in (evidence.training.iteration_times_s, evidence.training.collection_times_s)
    )
    steps = 2 * result["steps_per_iteration"]
    assert (evidence.profile.steps, top["update"] * steps) == (steps, pytest.approx(whole - rollout, rel=0.2))
    assert top["env"] >= 0.001
    in_env = [
        (each["source"], each["per_step"])
        for each in result["syncs"]
        if each["call"] == "item" and each["part"] == "unattributed"
    ]
    assert in_env == [(tasks.line_of("read"), 2)]
    assert not [each for each in result["syncs"] if each["source"].startswith("isaaclab_bench/measure")]

    played = bench("explain", "play", *flags, "--checkpoint", "latest", "--num_steps", 10).json()
    assert {part["name"] for part in played["parts"] if part["parent"] is None} == {"env", "inference", "wrapper"}


def test_a_crash_in_a_later_pass_leaves_a_bundle_and_no_profile(bench):
    outcome = bench("explain", "--task", task(tasks.FailsWhenSampled), *SHORT)
    assert (outcome.code, outcome.out) == (1, "")
    assert "failed during sampling: ValueError: broken" in outcome.err
    assert (only_bundle().run.status, only_bundle().evidence.profile) == ("crashed", None)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("startup",), "The startup command"),
        (("--no_evidence",), "cannot go with --no_evidence"),
        (("--measure_sync_step",), "cannot go with --measure_sync_step"),
        (("--whole_runs",), "need two sides"),
        (("--baseline_args", "--no_evidence"), "cannot go with --no_evidence"),
        (("--json", "--markdown", "-"), "Only one of --json and --markdown can"),
        (("--baseline_reff", "main"), "--baseline_ref"),
    ],
)
def test_a_mistake_is_refused_before_any_run(bench, flags, words):
    assert words in bench("explain", *flags, "--task", "CartPole-v1").refusal()
    assert not [*Path().iterdir()]


def test_training_has_no_gate_on_syncs(bench):
    flags = ("training", "--rl_library", "rsl_rl", "--task", "CartPole-v1", "--metric", "syncs")
    assert "not in training" in bench("ab", *flags).refusal()


def test_one_side_takes_no_ref():
    with pytest.raises(UsageError, match="Give a baseline too"):
        explain(Variant(BenchmarkRuntimeRequest("CartPole-v1"), ref="main"))
