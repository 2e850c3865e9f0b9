"""The work that was timed is the work that the bundle claims, or the run has no rate."""

import csv
import json
import time
from pathlib import Path

import pytest

from isaaclab_bench import BenchmarkRuntimeRequest, history, read_bundles, run_benchmark
from tests.support import misleading_tasks as tasks
from tests.support.commands import only_bundle
from tests.support.node import validate_with_ajv
from tests.support.tasks import task

pytestmark = pytest.mark.slow

SLIDE = f"{tasks.__name__}:Misleading-Slide-v0"
SLIDE_OF = f"{tasks.__name__}:Misleading-SlideOf-v0"


def runtime(factory, *flags):
    return "runtime", "--task", task(factory), "--num_steps", 100, "--in_process", *flags


@pytest.fixture
def broken(monkeypatch):
    return lambda: monkeypatch.setenv("BROKEN", "1")


@pytest.mark.parametrize("flags", [(), ("--no_evidence",)], ids=["evidence", "no evidence"])
def test_a_state_that_is_not_finite_fails_the_gate_and_has_no_rate(bench, broken, flags):
    for _ in range(2):
        assert bench(*runtime(tasks.Diverges, "--output_path", "old", *flags)).code == 0
    broken()
    ran = bench(*runtime(tasks.Diverges, "--output_path", "new", *flags))
    assert ran.code == 1
    assert "state is not finite: NaN in observations of 1 of 64 envs" in ran.err
    assert "Traceback" not in ran.err

    assert bench("compare", "old", "new").code == 1
    (shown,) = bench("show", "new", "--json").json()["runs"]
    assert (shown["metrics"]["total_fps"], shown["metrics"].get("step_time_p50_s")) == (None, None)
    assert shown["cautions"][0].startswith("not finite")
    assert [len(each.points) for each in history(["old", "new"])] == [2]
    bench("convert", "new", "--to", "csv", "--output_path", "csv")
    (row,) = csv.DictReader(Path("csv/runs.csv").read_text().splitlines())
    assert (row["total_fps"], row["partial.total_fps"]) == ("", "")

    assert [bench("validate", *each).code for each in (["new"], ["--strict", "old"])] == [0, 0]
    strict = bench("validate", "--strict", "new", "--json")
    assert (strict.code, [each["rule"] for each in strict.json()["results"][0]["problems"]]) == (1, ["state-is-finite"])
    in_javascript = validate_with_ajv("--strict", "new")
    assert (in_javascript.returncode, validate_with_ajv("--strict", "old").returncode) == (1, 0)
    assert "state-is-finite" in in_javascript.stdout


def test_an_infinite_observation_is_normal_and_an_infinite_reward_is_not(bench):
    assert bench.bundle(*runtime(tasks.SeesFar)).evidence.state_finite is True
    failure = bench.bundle(*runtime(tasks.InfiniteReward, "--allow_nan_observations"), code=1).evidence.failure
    assert failure.message == "the env's state is not finite: infinity in rewards of 1 of 64 envs"


@pytest.mark.parametrize("steps", [100, 101])
@pytest.mark.parametrize("name", [f"{tasks.__name__}:Misleading-Falls-v0", task(tasks.falls_and_resets_later)])
def test_a_reset_does_not_hide_the_nan_that_ended_an_episode(bench, name, steps):
    flags = "runtime", "--task", name, "--num_envs", 2, "--num_steps", steps, "--in_process"
    bundle = bench.bundle(*flags, code=1)
    assert (bundle.evidence.state_finite, "/runtime/total_fps/mean" in bundle.evidence.unmeasured) == (False, True)
    assert "NaN in observations" in bundle.evidence.failure.message
    assert bench(*flags, "--allow_nan_observations").code == 0


def test_nan_observations_can_be_allowed(bench, broken):
    broken()
    assert bench.bundle(*runtime(tasks.Diverges, "--allow_nan_observations")).runtime.total_fps.mean > 0


def test_an_ab_test_fails_on_a_state_that_is_not_finite(bench, broken):
    broken()
    outcome = bench("ab", "--task", task(tasks.Diverges), "--num_steps", 100)
    assert outcome.code == 1
    assert "state is not finite" in outcome.out.splitlines()[0]


@pytest.mark.parametrize(
    ("factory", "cause"),
    [(tasks.RecoversFromNan, "the mean return of its episodes is nan"), (tasks.Shrinks, "rewards of shape (32,)")],
)
def test_play_is_checked_too(bench, broken, factory, cause):
    flags = "--rl_library", "rsl_rl", "--task", task(factory), "--in_process"
    checkpoint = bench.bundle("training", *flags, "--max_iterations", 1).checkpoint_path
    broken()
    bundle = bench.bundle("play", *flags, "--checkpoint", checkpoint, "--num_steps", 100, code=1)
    assert cause in bundle.evidence.failure.message
    assert "/runtime/total_fps/mean" in bundle.evidence.unmeasured


def test_training_that_fails_on_a_state_that_is_not_finite_has_no_rate(bench, broken):
    broken()
    flags = "--rl_library", "rsl_rl", "--task", task(tasks.Diverges), "--in_process", "--max_iterations", 20
    bundle = bench.bundle("training", *flags, code=1)
    assert (bundle.evidence.state_finite, bundle.evidence.training.steady_fps) == (False, None)
    assert bundle.runtime.iterations_completed > 0 == bundle.runtime.total_fps.mean


@pytest.mark.parametrize("warmup", [0, 50])
def test_a_batch_that_shrinks_in_the_window_leaves_a_crashed_bundle(bench, broken, warmup):
    broken()
    bundle = bench.bundle(*runtime(tasks.Shrinks, "--warmup_steps", warmup), code=1)
    assert "rewards of shape (32,) for its 64 environments" in bundle.evidence.failure.message
    assert "/runtime/total_fps/mean" in bundle.evidence.unmeasured


@pytest.mark.parametrize("warmup", [0, 2])
def test_work_that_shows_only_in_a_step_is_done_when_the_window_closes(tmp_path, monkeypatch, warmup):
    monkeypatch.chdir(tmp_path)
    envs, was_done = [], []
    monkeypatch.setattr(tasks.LateJax, "reset", lambda self, seed: envs.append(self) or self.result[0])
    monkeypatch.setattr(
        "isaaclab_bench.machine.watch.ResourceWatch.close_window",
        lambda *_, **__: was_done.append(envs[0].world.is_ready()),
    )
    request = BenchmarkRuntimeRequest(task(tasks.LateJax), 8, 20, warmup, in_process=True)
    evidence = run_benchmark(request).bundle.evidence
    assert was_done == [True]
    assert (evidence.engine.asynchronous, evidence.steps.basis) == (True, "submission")
    assert evidence.steps.closing_drain_s > 0


def test_the_first_step_holds_the_wait_for_work_that_only_its_result_shows(bench, monkeypatch):
    monkeypatch.setattr("isaaclab_bench.envs.env._library_waits", lambda name, _: [wait] * (name == "jax"))

    def wait():
        time.sleep(0.2)

    assert bench.bundle(*runtime(tasks.LateJax, "--num_steps", 2)).runtime.startup_time_s.first_step >= 0.2


@pytest.mark.parametrize(
    ("is_complete", "has_wait", "is_followed"),
    [(True, True, False), (False, True, True), (True, False, True), (True, None, True)],
)
def test_only_an_env_whose_own_wait_is_complete_is_spared_that_for_all_arrays(
    bench, monkeypatch, is_complete, has_wait, is_followed
):
    waits = []
    monkeypatch.setattr("isaaclab_bench.envs.env._library_waits", lambda name, _: [lambda: waits.append(name)])
    monkeypatch.setattr(tasks.LateJax, "metadata", {"synchronize_is_complete": is_complete}, raising=False)
    if has_wait is not False:
        wait = has_wait and (lambda self: self.world.block_until_ready())
        monkeypatch.setattr(tasks.LateJax, "synchronize", wait, raising=False)
    assert bench.bundle(*runtime(tasks.LateJax, "--num_steps", 2)).evidence.engine.asynchronous
    assert ("jax" in waits) == is_followed


def test_the_search_of_a_result_is_no_part_of_the_first_step(bench):
    bundle = bench.bundle("startup", "--task", "CartPole-v1", "--top_n", 1000)
    names = [function.name for function in bundle.phases["first_step"].top_functions]
    assert "gymnasium.envs.classic_control.cartpole:step" in names
    assert not [name for name in names if name.startswith("isaaclab_bench.envs.arrays")]


def test_a_stall_is_named_with_its_step_and_its_share(bench):
    outcome = bench(*runtime(tasks.Stalls))
    bundle = only_bundle()
    stall = max(bundle.evidence.stalls, key=lambda each: each.time_s)
    assert (stall.step, bundle.evidence.steps.steady_state) == (30, False)
    assert stall.share == pytest.approx(stall.time_s / bundle.runtime.total_wall_time_s)
    assert "stalled: timed step 30 took 1." in outcome.out


@pytest.mark.parametrize(("env", "flags"), [(tasks.SlowsDown, []), (tasks.SlowsDownOnADevice, ["--measure_sync_step"])])
def test_a_stretch_of_slow_steps_is_named(bench, env, flags):
    outcome = bench(*runtime(env), *flags)
    stall = max(only_bundle().evidence.stalls, key=lambda each: each.time_s)
    assert stall.step <= 86 < stall.step + stall.steps == 101  # A busy machine may slow the step before it too.
    assert f"stalled: timed steps {stall.step} to 100 took" in outcome.out


def test_a_crash_that_follows_a_nan_has_no_rate(bench, broken):
    assert "/runtime/total_fps/mean" not in bench.bundle(*runtime(tasks.RaisesAfterNan), code=1).evidence.unmeasured
    broken()
    evidence = bench.bundle(*runtime(tasks.RaisesAfterNan), code=1).evidence
    assert (evidence.state_finite, "/runtime/total_fps/mean" in evidence.unmeasured) == (False, True)
    assert "the solver failed" in evidence.failure.message


def test_a_fork_that_exits_does_not_pass_for_the_worker(bench):
    outcome = bench("runtime", "--task", task(tasks.Forks), "--num_steps", 100)
    assert (outcome.code, only_bundle().runtime.iterations_completed, Path("codes.txt").read_text()) == (0, 100, "071")
    assert "ValueError: in the child" in outcome.err


def test_an_env_that_changes_its_actions_gets_copies(bench):
    bundle = bench.bundle(*runtime(tasks.ScalesItsActions, "--num_envs", 65536))
    assert 0.99 < float(Path("largest.txt").read_text()) <= 1
    assert "includes a copy of its actions, since the env changes its actions in place" in bundle.evidence.notices[0]


@pytest.mark.parametrize(("rows", "code"), [(65536, 1), (10, 0)])
def test_actions_that_are_changed_only_inside_the_window_are_found_after_it(bench, monkeypatch, rows, code):
    monkeypatch.setenv("FROM_STEP", "60")
    monkeypatch.setenv("ROWS", str(rows))
    outcome = bench(*runtime(tasks.ScalesItsActions, "--num_envs", 65536))
    assert outcome.code == code
    assert "of the random actions in place" in outcome.err


def test_another_frame_skip_is_another_workload(bench, monkeypatch):
    for skip in "42":
        monkeypatch.setenv("SKIP", skip)
        bench("runtime", "--task", SLIDE, "--num_envs", 1, "--num_steps", 5, "--warmup_steps", 1, "--output_path", skip)
    outcome = bench("compare", "4", "2")
    assert outcome.code == 3
    assert "differs: frame: step_s=0.04 frame_skip=4 -> step_s=0.02 frame_skip=2" in outcome.out
    metrics = bench("show", "4", "--json").json()["runs"][0]["metrics"]
    assert metrics["simulated_s_per_s"] == pytest.approx(0.04 * metrics["total_fps"])


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize(("name", "step_s", "frame_skip"), [("Skips", 0.08, 8), ("Repeats", None, 3)])
def test_a_wrapper_that_repeats_actions_counts_or_leaves_the_time_unknown(bench, name, step_s, frame_skip, mode):
    flags = "--num_envs", 2, "--num_steps", 2, f"vectorization_mode={mode}"
    frame = bench.bundle("runtime", "--task", f"{tasks.__name__}:Misleading-{name}-v0", *flags).evidence.frame
    assert (frame.step_s, frame.frame_skip) == (step_s, frame_skip)


def test_an_ab_test_compares_two_frame_skips_and_says_so_first(bench):
    flags = "--num_envs", 1, "--num_steps", 20, "--warmup_steps", 1, "--max_pairs", 4
    outcome = bench("ab", "--task", SLIDE_OF, *flags, "--candidate_args", "env.skip=1")
    assert outcome.out.partition(": ")[2].startswith("the sides differ in frame: step_s=0.04 frame_skip=4 -> ")
    assert "In simulated seconds a second, the change is" in outcome.out


def test_another_thread_count_is_another_workload(bench, monkeypatch):
    for threads in "21":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        bench("runtime", "--task", task(tasks.Diverges), "--num_steps", 5, "--output_path", threads)
    outcome = bench("compare", "2", "1")
    assert outcome.code == 3
    assert "openmp=2 -> " in outcome.out
    assert "--allow_different threads" in outcome.out


@pytest.mark.parametrize(("key", "code"), [("hunter2-accepted", 0), ("hunter2-refused", 1)])
def test_a_secret_is_in_no_file_that_a_run_writes(bench, key, code):
    flags = "--num_steps", 2, "--warmup_steps", 0, "--num_envs", 1, "--benchmark_formatter", "schema,json,osmo,omniperf"
    outcome = bench("runtime", "--task", SLIDE_OF, *flags, f"env.api_key={key}", "--label", "ci_token=hunter2-label")
    assert outcome.code == code
    assert "hunter2" not in outcome.out + outcome.err + "".join(path.read_text() for path in Path().glob("*.json"))
    (bundle,) = read_bundles(".")
    assert json.dumps([bundle.evidence.request["hydra_args"], bundle.evidence.labels]) == (
        '[["env.api_key=***"], {"ci_token": "***"}]'
    )


def test_a_secret_is_masked_in_a_notice_even_one_from_closing_the_env(bench):
    Path("takes_any.py").write_text(
        "import gymnasium\n"
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Env(CartPoleEnv):\n"
        "    def close(self): raise OSError('hunter2-key has expired')\n"
        "gymnasium.register('TakesAny-v0', lambda **settings: Env())\n"
    )
    flags = "--num_steps", 2, "--num_envs", 1, "env.api_key=hunter2-key"
    outcome = bench("runtime", "--task", "takes_any:TakesAny-v0", *flags)
    notices = only_bundle().evidence.notices
    assert ("env.api_key=*** could not be checked" in notices[0], "*** has expired" in notices[-1]) == (True, True)
    assert "hunter2" not in outcome.out + outcome.err + "".join(path.read_text() for path in Path().glob("*.json"))


def test_no_part_of_a_secret_is_left_where_a_long_error_is_cut(bench):
    Path("quotes.py").write_text("def make(**settings): raise OSError('hunter2-key ' * 3000)\n")
    assert bench("runtime", "--task", "quotes:make", "--label", "api_key=hunter2-key").code == 1
    failure = only_bundle().evidence.failure
    assert {*failure.message.split()[1:-1], *failure.details.split()[1:]} == {"***"}
    assert ("hu" in failure.message, "ey" in failure.details) == (False, False)


@pytest.mark.parametrize("override", ["env.apikey=hunter2", "hydra.api_key=hunter2"])
def test_a_refusal_does_not_repeat_a_secret(bench, override):
    refusal = bench("runtime", "--task", SLIDE_OF, override, "--in_process").refusal()
    assert ("=***" in refusal, "hunter2" in refusal) == (True, False)
