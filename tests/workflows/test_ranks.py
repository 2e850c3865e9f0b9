"""Two real ranks under torch.distributed.run, on the CPU."""

import signal
from pathlib import Path

import pytest

from isaaclab_bench.schema.metrics import metrics_of
from tests.support import learning_tasks, misleading_tasks, rank_tasks
from tests.support.commands import only_bundle, wait_until
from tests.support.tasks import task

TWO = ("--num_gpus", 2, "--device", "cpu", "--num_envs", 4)


def run(bench, workflow, name, *more, code=0):
    outcome = bench.process(f"{workflow}_multigpu", "--task", name, *TWO, *more)
    assert outcome.code == code, outcome
    return only_bundle(), outcome


@pytest.mark.slow
def test_every_ranks_rate_the_total_and_the_slowest(bench):
    bundle, outcome = run(
        bench, "runtime", task(rank_tasks.SlowerOnRankOne), "--num_steps", 50, "--warmup_steps", 1, "--json"
    )
    ranks = bundle.evidence.ranks
    assert (ranks.slowest, ranks.each[0].fps) == (1, pytest.approx(bundle.runtime.total_fps.mean))
    assert ranks.total_fps == pytest.approx(2 * ranks.each[1].fps) == outcome.json()["runs"][0]["metrics"]["total_fps"]
    assert [Path(f"rank{rank}.txt").read_text() for rank in (0, 1)] == ["42 gloo", "43 gloo"]
    assert 0 < bundle.evidence.host.other_ranks_cores < 2
    assert bundle.extra == {
        "distributed": True,
        "world_size": 2,
        "local_world_size": 2,
        "num_nodes": 1,
        "workload_scope": "rank0",
        "measurement_scope": "rank0_process",
        "gpu_measurement_scope": "rank0_node",
        "num_envs_per_rank": 4,
    }
    assert list(Path().glob("benchmark_runtime_multigpu_*.json"))


@pytest.mark.slow
@pytest.mark.thorough
def test_a_state_that_is_not_finite_on_another_rank_leaves_the_run_without_a_rate(bench):
    bundle, _ = run(bench, "runtime", task(rank_tasks.RankOneDiverges), "--num_steps", 20, code=1)
    assert bundle.evidence.failure.message.startswith("rank 1: the env's state is not finite")
    assert (bundle.evidence.state_finite, bundle.evidence.ranks.each[1].fps) == (False, None)
    assert "/runtime/total_fps/mean" in bundle.evidence.unmeasured


@pytest.mark.slow
@pytest.mark.thorough
def test_a_secret_is_masked_in_the_failure_of_each_rank(bench):
    name = f"{misleading_tasks.__name__}:Misleading-SlideOf-v0"
    bundle, _ = run(bench, "runtime", name, "env.api_key=hunter2-refused", code=1)
    assert any("refused ***" in rank.failure for rank in bundle.evidence.ranks.each)
    assert "hunter2" not in bundle.model_dump_json()


@pytest.mark.slow
@pytest.mark.thorough
def test_startup_reports_every_rank(bench):
    bundle, _ = run(bench, "startup", "CartPole-v1", "--top_n", 1)
    assert bundle.evidence.ranks.each[0].time_s == pytest.approx(metrics_of(bundle)["startup_time_s"].value)
    assert bundle.evidence.ranks.each[1].time_s > 0


@pytest.mark.slow
@pytest.mark.thorough
def test_training_pools_the_ranks_and_stops_them_together(bench):
    goal = ("--check_success", "--success_threshold", 0.75, "--success_window", 2)
    bundle, _ = run(bench, "training", "tests.support.gloo_training:Differs", *goal)
    assert (bundle.run.num_envs, bundle.runtime.steps_per_iteration, bundle.extra["workload_scope"]) == (
        8,
        256,
        "global",
    )
    assert (bundle.learning.ep_length.series_per_iter, bundle.success_rate) == ([6.4, 6.4], 0.8)
    assert bundle.runtime.total_fps.mean == pytest.approx(2 * bundle.evidence.ranks.each[0].fps)
    assert [str(path) for path in Path.cwd().rglob("model.pt")] == [bundle.checkpoint_path]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("workflow", "name", "message"),
    [
        ("runtime", task(rank_tasks.RankOneRaises), "rank 1: RuntimeError: out of memory"),
        ("runtime", task(rank_tasks.RankOneVanishes), "rank 1: its process ended without a report"),
        ("runtime", task(rank_tasks.RankZeroVanishes), "rank 0: its process ended without a report"),
        ("training", "tests.support.gloo_training:RankOneIsKilled", "rank 1: the worker was killed by SIGKILL"),
    ],
    ids=["exception", "rank 1 lost", "rank 0 lost", "kill in training"],
)
@pytest.mark.thorough
def test_one_ranks_crash_ends_the_others_and_leaves_a_crashed_bundle(bench, workflow, name, message):
    endless = "--num_steps" if workflow == "runtime" else "--max_iterations"
    bundle, _ = run(bench, workflow, name, endless, 10**6, code=1)
    assert (bundle.run.status, metrics_of(bundle)["total_fps"].value) == ("crashed", None)
    assert bundle.evidence.failure.message.startswith(message)


@pytest.mark.slow
def test_ctrl_c_leaves_one_interrupted_bundle_and_no_traceback(bench):
    endless = ("--task", task(rank_tasks.SaysThatItSteps), "--num_steps", 10**6, "--repeats", 2)
    with bench.start("runtime_multigpu", *TWO, *endless) as process:
        wait_until(lambda: Path("stepping0").exists() and Path("stepping1").exists())
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, only_bundle().run.status) == (130, "interrupted")
    assert "Traceback" not in err


@pytest.mark.slow
@pytest.mark.thorough
def test_training_without_gpus_is_refused_by_all_ranks(bench):
    outcome = bench.process("training_multigpu", "--task", task(learning_tasks.Scripted), *TWO)
    assert (outcome.code, outcome.err.count("needs a GPU for each"), list(Path().glob("*.json"))) == (2, 1, [])


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (("training_multigpu", "--rl_library", "sb3"), "sb3 has no multi-GPU mode"),
        (("training-multigpu", "--video"), "cannot record"),
        (("runtime_multigpu", "--num_gpus", 999), "Each rank needs a GPU"),
        (("runtime_multigpu", "--num_gpus", 0), "at least 1"),
        (("runtime_multigpu", "--device", "cpu"), "how many ranks"),
        (("runtime_multigpu", "--device", "cuda:1"), "CUDA_VISIBLE_DEVICES"),
        (("runtime_multigpu", "--nnode", 2), "Unknown option --nnode"),
        (("runtime", "--distributed"), "needs RANK and WORLD_SIZE"),
        (("play", "--rl_library", "skrl", "--distributed"), "Play has no multi-GPU mode"),
    ],
)
def test_what_cannot_run_on_several_ranks_is_refused(bench, tokens, words):
    assert words in bench(*tokens, "--task", "CartPole-v1").refusal()


def test_a_dry_run_prints_the_launch_command(bench):
    printed = bench(
        "training_multigpu", "--task", "a b", "--nnodes", 2, "--node_rank", 1, "--num_gpus", 8, "--dry_run"
    ).out
    assert printed.endswith(
        " -m torch.distributed.run --nproc_per_node=8 --nnodes=2 --node_rank=1 -m isaaclab_bench training"
        " --rl_library=rsl_rl --task 'a b' --distributed\n"
    )
