"""Memory over time in real runs, its gate, and the lines that `explain --memory` names."""

import inspect
import re
from pathlib import Path

import pytest

from isaaclab_bench import (
    BenchmarkRuntimeRequest,
    UsageError,
    compare,
    explain_memory,
    read_bundles,
    run_benchmark,
)
from isaaclab_bench.schema.storage.writing import to_data
from tests.support import hungry_tasks as hungry
from tests.support.node import validate_with_ajv
from tests.support.runs import runs, saved, with_fps
from tests.support.tasks import task

MIB = 2**20


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"hungry_tasks.py:{first + next(at for at, line in enumerate(lines) if text in line)}"


def test_a_leak_is_found_with_its_rate_and_its_time_to_the_limit(bench):
    outcome = bench("runtime", "--task", task(hungry.Leaks), "--num_steps", 20_000)
    (bundle,) = read_bundles(".")
    memory = bundle.evidence.memory
    growth, ram = memory.ram_growth, memory.ram
    assert (growth.verdict, growth.bytes_per_step) == ("growing", pytest.approx(2000, rel=0.2))
    assert re.search(r"RAM grows by 2\.\d MiB in 1,000 steps; the limit is [\d,]+ \w+ away", outcome.out)
    steps_left = (ram.limit_bytes - ram.used_bytes[-1]) / 2000
    assert growth.time_to_limit_s == pytest.approx(steps_left * ram.times_s[-1] / 20_000, rel=0.2)
    assert (ram.steps[0], ram.steps[-1], len(ram.times_s)) == (0, 20_000, len(ram.used_bytes))
    assert (memory.gpu, memory.gpu_growth.verdict, memory.gpu_growth.bytes_per_step) == (None, "unknown", None)
    assert validate_with_ajv("--strict", ".").returncode == 0


def test_a_cache_that_fills_once_is_no_leak(bench):
    growth = bench.bundle(
        "runtime", "--task", task(hungry.FillsACache), "--num_steps", 20_000
    ).evidence.memory.ram_growth
    assert (growth.verdict, growth.time_to_limit_s) == ("stable", None)
    assert re.match(r"RAM is stable after it rose by 3\d MiB", growth.summary)


def test_a_short_run_says_that_it_cannot_tell(bench):
    outcome = bench("runtime", "--task", task(hungry.Leaks), "--num_steps", 500)
    growth = next(iter(read_bundles("."))).evidence.memory.ram_growth
    assert (growth.verdict, growth.bytes_per_step) == ("unknown", None)
    assert re.search(r"RAM leak +n/a +too short to tell", outcome.out)


@pytest.mark.parametrize(
    "workflow", [("runtime", "--num_steps", 5), ("startup", "--top_n", 0)], ids=lambda each: each[0]
)
def test_the_peak_includes_the_launch(bench, workflow):
    ram = bench.bundle(*workflow, "--task", task(hungry.SpikesAtLaunch)).evidence.memory.ram
    assert 200 * MIB < ram.peak_bytes < 300 * MIB
    assert ram.used_bytes[-1] < 100 * MIB


@pytest.mark.thorough
def test_training_and_play_keep_a_series_and_training_can_be_traced(bench):
    agent = ("--rl_library", "rsl_rl", "--task", task(hungry.LeaksFaster), "--num_envs", 4)
    found = bench("explain", "training", "--memory", *agent, "--max_iterations", 8, "--json").json()
    assert found["lines"][0]["source"].endswith(line_of(hungry.Paced.work, "bytearray"))
    assert found["lines"][0]["bytes_per_step"] == pytest.approx(6000, rel=0.05)
    assert min(each.evidence.memory.ram.steps[-1] for each in read_bundles(".")) > 200
    played = bench.bundle("play", *agent, "--checkpoint", "latest", "--num_steps", 5000)
    assert played.evidence.memory.ram_growth.bytes_per_step == pytest.approx(6000, rel=0.2)


@pytest.mark.slow
def test_explain_names_the_line_of_a_leak_and_show_names_it_again(bench):
    outcome = bench("explain", "--memory", "--task", task(hungry.Leaks), "--num_steps", 20_000, "--markdown", "why.md")
    sentence = rf"What \S*{line_of(hungry.Paced.work, 'bytearray')} allocates stays: 2.0 MiB in 1,000 steps"
    assert (outcome.code, outcome.out.startswith("RAM grows by 2.")) == (0, True)
    assert re.search(sentence, outcome.out)
    assert re.search(sentence, bench("show", ".").out)
    assert "hungry_tasks.py" in Path("why.md").read_text()
    shown = bench("show", ".", "--json").json()["runs"]
    assert sorted((run["diagnostic"], run["metrics"]["ram_leak_per_step"] is None) for run in shown) == [
        (False, False),
        (True, True),
    ]


@pytest.mark.slow
def test_explain_tells_a_cache_from_a_leak(bench):
    found = explain_memory(BenchmarkRuntimeRequest(task(hungry.FillsACache)))
    line = max(found.lines, key=lambda each: each.kept_bytes)
    assert (line.source.endswith(line_of(hungry.FillsACache.work, "np.ones")), line.bytes_per_step) == (True, 0)
    assert line.kept_bytes == pytest.approx(40e6, rel=0.05)
    assert (found.ram_growth.verdict, "does not grow steadily" in found.summary) == ("stable", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("factory", "text"),
    [
        (hungry.KeepsTensors, "clone"),
        pytest.param(hungry.KeepsWarpArrays, "warp.zeros", marks=pytest.mark.thorough),
        pytest.param(hungry.KeepsJaxArrays, "numpy.zeros", marks=pytest.mark.thorough),
    ],
)
def test_an_array_counts_with_its_buffer_and_a_view_of_an_old_one_without(bench, factory, text):
    first, *others = explain_memory(BenchmarkRuntimeRequest(task(factory), num_steps=2000)).lines
    assert first.source.endswith(line_of(factory.work, text))
    assert 4000 < first.bytes_per_step < 6500
    assert sum(line.bytes_per_step for line in others) < 500


@pytest.mark.slow
def test_a_leak_that_no_line_shows_is_said_to_lie_elsewhere(bench):
    found = explain_memory(BenchmarkRuntimeRequest(task(hungry.LeaksNatively)))
    assert found.ram_growth.verdict == "growing"
    assert "account for 0% of the growth" in found.summary


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (("--baseline_ref", "main"), "ab --metric memory_growth"),
        (("--repeats", 2), "one run"),
        (("--no_evidence",), "--no_evidence"),
        (("--num_steps", 2), "too few steps"),
    ],
)
def test_explain_refuses_what_it_cannot_trace(bench, tokens, words):
    assert words in bench("explain", "--memory", "--task", task(hungry.Leaks), *tokens).refusal()


def test_a_traced_run_is_no_profile_too(bench):
    with pytest.raises(UsageError, match="a run of its own"):
        run_benchmark(BenchmarkRuntimeRequest("CartPole-v1", profile=True, trace_memory=True))


def judged(*states):
    """A run for each: a rate that is a leak, `stable`, `short` or `old`, which is a bundle without the block."""
    made = []
    for at, state in enumerate(states):
        verdict = {"stable": "stable", "short": "unknown"}.get(state, "growing")
        growth = {"verdict": verdict, "summary": "", "bytes_per_step": {"stable": 20, "short": None}.get(state, state)}
        changes = {"/evidence/memory": None} if state == "old" else {"/evidence/memory/ram_growth": growth}
        made += runs([1000 + at], changes)
    return made


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        (["stable"] * 2, [2000] * 2, "regression"),
        (["stable"] * 2, ["stable"] * 2, "unchanged"),
        (["short"] * 2, ["stable"] * 2, "unchanged"),
        (["old"] * 2, ["stable"] * 2, "unchanged"),
        ([2000] * 2, ["stable"] * 2, "improvement"),
        ([2000, 2010], [2005, 1995], "unchanged"),
        ([2000, 2010], [6000, 6010], "regression"),
        (["stable"] * 2, ["short"] * 2, "inconclusive"),
        (["short"] * 2, [2000] * 2, "inconclusive"),
        (["stable"] * 3, ["stable", "stable", 2000], "inconclusive"),
        (["stable"] * 2, [30] * 2, "inconclusive"),
        (["old"] * 2, [2000] * 2, "not_comparable"),
    ],
)
def test_the_gate(baseline, candidate, verdict):
    comparison = compare(judged(*baseline), judged(*candidate), metrics=["memory_growth"])
    assert (comparison.verdict, "longer" in comparison.advice) == (verdict, verdict == "inconclusive")


def test_each_metric_that_counts_has_its_row_and_each_regression_is_named():
    slower = [with_fps(to_data(bundle), 500 + at) for at, bundle in enumerate(judged(20_000, 20_100))]
    first, _, *rows = str(compare(judged(2000, 2010), slower, metrics=["memory_growth"])).splitlines()
    assert ("% slower" in first, "RAM leak of" in first) == (True, True)
    assert ("Total FPS" in rows[0], "both sides leak" in rows[1]) == (True, True)
    assert "no leak" in str(compare(judged("stable", "stable"), judged("stable", "stable"), metrics=["memory_growth"]))


@pytest.mark.thorough
def test_ab_gives_up_early_on_runs_that_are_too_short(bench):
    tokens = ("--task", task(hungry.Leaks), "--num_steps", 500, "--threshold", 0.9, "--metric", "memory_growth")
    outcome = bench("ab", *tokens, "--json")
    assert (outcome.code, outcome.json()["pairs"], "longer" in outcome.json()["advice"]) == (3, 4, True)


def test_a_leak_counts_only_if_it_is_named_and_is_never_tracked(bench):
    old, new = saved("old", judged("stable", "stable")), saved("new", judged(2097, 2097))
    assert bench("compare", old, new).code == 0
    outcome = bench("compare", old, new, "--metric", "memory_growth")
    assert (outcome.code, "leaks 2.0 MiB of RAM in 1,000 steps" in outcome.out.splitlines()[0]) == (1, True)
    assert bench("convert", new, "--to", "bencher", "--output_path", "tracked").code == 0
    assert not any("leak" in path.read_text() for path in Path("tracked").iterdir())


@pytest.mark.thorough
def test_ab_runs_long_enough_to_catch_a_leak(bench):
    sides = ("--baseline_args", f"--task {task(hungry.Paced)}", "--candidate_args", f"--task {task(hungry.Leaks)}")
    found = bench("ab", *sides, "--metric", "memory_growth", "--threshold", 0.9, "--json").json()
    (leak,) = (each for each in found["workloads"][0]["metrics"] if each["name"] == "ram_leak_per_step")
    assert (found["verdict"], leak["baseline"], leak["candidate"]) == ("regression", 0, pytest.approx(2000, rel=0.2))


@pytest.mark.isaaclab
@pytest.mark.thorough
@pytest.mark.timeout(1200)
def test_a_leak_in_isaac_lab_is_found_and_named(bench):
    tokens = ("--task", "benchmarks.leaking_isaac:Leaking-Cartpole-Direct", "--device", "cpu", "--num_envs", 4)
    found = bench("explain", "--memory", *tokens, "--num_steps", 6000, "--json").json()
    assert (found["ram_growth"]["verdict"], found["ram_growth"]["bytes_per_step"]) == (
        "growing",
        pytest.approx(2000, rel=0.2),
    )
    assert "leaking_isaac.py:21" in found["lines"][0]["source"]
