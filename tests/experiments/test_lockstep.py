import itertools
import signal
from pathlib import Path

import psutil
import pytest

from isaaclab_bench import compare, read_bundles
from isaaclab_bench.experiments.ab.lockstep import Length, Tally, steps_of_next_turn
from isaaclab_bench.measure.turns import Turn
from tests.support import clocked, lockstep_tasks, tasks
from tests.support.commands import wait_until
from tests.support.tasks import task

TWO_PAIRS = ("--budget", 0.001, "--json")
TOLD_APART = ("--num_envs", 1, "--candidate_args", "--num_envs 2")


def bundles_of(outcome, side=""):
    return read_bundles(Path(outcome.json()["folder"], side))


def traced():
    return [line.split() for line in Path("steps.log").read_text().splitlines()]


@pytest.mark.slow
def test_both_sides_take_the_same_steps_in_turns_of_abba(bench):
    options = ("--warmup_steps", 0, "--num_steps", 200, *TWO_PAIRS)
    options += ("--candidate_args", f"--task {task(lockstep_tasks.TracingToo)}")
    outcome = bench("ab", "--task", task(lockstep_tasks.Tracing), *options)
    for seed, first, second in (("42", "1", "2"), ("43", "2", "1")):
        steps = [line for line in traced() if line[1] == seed]
        numbers = {side: [line[2:4] for line in steps if line[0] == side] for side in "12"}
        assert (len(numbers["1"]), numbers["1"]) == (200, numbers["2"])
        stretches = [(side, len(list(group))) for side, group in itertools.groupby(line[0] for line in steps)]
        assert (stretches[0], stretches[1][0], len(stretches) > 4) == ((first, 1), second, True)
        assert stretches[1][1] > 1  # The second side ends one round and starts the next.
    assert len({line[4] for line in traced()}) == 4
    assert bench("validate", "--strict", outcome.json()["folder"]).code == 0
    for bundle in bundles_of(outcome):
        timed, steps = bundle.runtime.total_wall_time_s, bundle.evidence.steps
        assert (bundle.runtime.iterations_completed, bundle.evidence.lockstep.turns > 2) == (200, True)
        assert timed + bundle.evidence.lockstep.interrupted_s == pytest.approx(sum(steps.sample_s))
        assert timed >= 200 * 0.002


@pytest.mark.slow
def test_the_waiting_side_stands_still_with_all_its_threads(bench):
    options = ("--warmup_steps", 0, "--num_steps", 6, *TOLD_APART, *TWO_PAIRS)
    assert bench("ab", "--task", task(lockstep_tasks.Background), *options).json()["pairs"] == 2
    assert set(Path("states.log").read_text()) == {"T"}


@pytest.mark.slow
def test_a_cost_in_one_step_of_200_is_counted_in_full(bench):
    sides = ("--task", task(clocked.Clocked), "--candidate_args", f"--task {task(clocked.RarelySlow)}")
    headline = bench("ab", *sides, "--num_steps", 400, *TWO_PAIRS).json()["workloads"][0]["metrics"][0]
    assert headline["ratio"] == pytest.approx(200 / 235, abs=0.01)


@pytest.mark.slow
def test_queued_work_is_paid_for_in_its_own_turn(bench):
    outcome = bench("ab", "--task", task(tasks.Queueing), "--num_steps", 20, "--warmup_steps", 1, *TWO_PAIRS)
    for bundle in bundles_of(outcome):
        lockstep = bundle.evidence.lockstep
        assert bundle.runtime.total_wall_time_s + lockstep.interrupted_s >= 20 * 0.01
        assert (lockstep.drain_s > 0, bundle.evidence.steps.basis) == (True, "submission")


@pytest.mark.slow
def test_its_bundles_are_labelled_and_never_pooled_with_normal_runs(bench):
    outcome = bench("ab", "--task", task(clocked.Clocked), *TWO_PAIRS)
    assert "A run had time for only about" in outcome.json()["notes"][0]
    folder = outcome.json()["folder"]
    shown = bench("show", folder).out
    assert shown.count("lockstep: it took turns") == 4
    assert "n/a  the other side of the pair ran beside it" in next(
        line for line in shown.splitlines() if "CPU use" in line
    )
    (bundle, _) = bundles_of(outcome, "baseline")
    assert bundle.evidence.request["num_steps"] == bundle.runtime.iterations_completed
    normal = bench.bundle("runtime", "--task", task(clocked.Clocked), "--num_steps", 5)
    (workload,) = compare([normal], [bundle]).workloads
    assert (workload.verdict, *map(str, workload.differences)) == (
        "not_comparable",
        "measurement_mode: normal -> lockstep",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tokens", "why"),
    [
        (("--task", task(lockstep_tasks.Alone)), "the candidate failed beside the other (BlockingIOError"),
        (("--task", task(lockstep_tasks.OutgrowsTheDevice)), "failed beside the other (RuntimeError: CUDA out of"),
        (("--task", task(tasks.Idle), "--metric", "startup"), "startup is timed only with one side at a time"),
        (("--task", task(tasks.Idle), "--candidate_args", "--num_steps 9"), "the sides differ in their length"),
        (("startup", "--task", task(tasks.Idle), "--top_n", 0), "startup cannot be done in turns"),
    ],
    ids=["lock", "memory", "metric", "length", "startup"],
)
def test_whole_runs_take_over_and_say_why(bench, tokens, why):
    outcome = bench("ab", *tokens, *(() if tokens[0] == "startup" else ("--num_steps", 10)), *TWO_PAIRS)
    notes = outcome.json()["notes"]
    assert (outcome.json()["failures"], why in notes[0], "2 pairs of whole runs" in notes[1]) == ([], True, True), notes
    assert [(each.run.status, each.evidence.lockstep) for each in bundles_of(outcome)] == [("completed", None)] * 4


@pytest.mark.slow
def test_a_second_copy_is_not_started_without_room_for_it(bench, monkeypatch):
    monkeypatch.setattr("isaaclab_bench.experiments.ab.lockstep.free_bytes", lambda held: held)
    outcome = bench("ab", "--task", task(lockstep_tasks.Alone), "--num_steps", 10, *TWO_PAIRS)
    assert "two copies do not fit, since one holds" in outcome.json()["notes"][0]
    assert len(bundles_of(outcome)) == 4


@pytest.mark.slow
def test_the_time_limit_does_not_run_while_a_side_waits(bench):
    Path("mine.py").write_text(
        "import time\nfrom tests.support.tasks import Idle\n"
        "class Env(Idle):\n    def work(self):\n        time.sleep(4 * (self.num_envs == 2 and self.seed == 42))\n"
    )
    options = ("--num_steps", 1, "--warmup_steps", 0, "--baseline_args", "--timeout 4", *TOLD_APART, *TWO_PAIRS)
    assert bench("ab", "--task", "mine:Env", *options).json()["failures"] == []


@pytest.mark.slow
@pytest.mark.parametrize("elsewhere", [(), ("--baseline_dir", ".")], ids=["here", "elsewhere"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_no_worker_is_left_halted_however_it_ends(bench, ending, elsewhere):
    options = ("--warmup_steps", 0, "--duration", 600, *elsewhere)
    with bench.start("ab", "--task", task(lockstep_tasks.Tracing), *options) as process:
        wait_until(lambda: Path("steps.log").exists() and Path("steps.log").read_text().count("\n") > 50)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
        errors = process.communicate(timeout=60)[1]
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))
    if ending == signal.SIGINT:
        assert (process.returncode, "The bundles are in" in errors, "Traceback" in errors) == (130, True, False)
        assert [bundle.run.status for bundle in read_bundles(".")] == ["interrupted"] * 2


@pytest.mark.slow
def test_play_runs_in_lockstep_with_the_latest_checkpoint(bench):
    shared = ("--rl_library", "rsl_rl", "--task", "Bench-Cartpole-v0", "--num_envs", 8, "--output_path", "out")
    assert bench("training", *shared, "--max_iterations", 1).code == 0
    outcome = bench("ab", "play", *shared, "--checkpoint", "latest", "--num_steps", 200, *TWO_PAIRS)
    assert bench("validate", "--strict", outcome.json()["folder"]).code == 0
    rewards = {}
    for bundle in bundles_of(outcome):
        assert (bundle.runtime.iterations_completed, bundle.evidence.lockstep.turns > 1) == (200, True)
        rewards.setdefault(bundle.run.seed, set()).add(bundle.reward.mean)
    assert list(map(len, rewards.values())) == [1, 1]


def tally(step_s, *, drain_s=0.0, unpaid_s=0.0, steps=10):
    found = Tally(is_asynchronous=bool(drain_s))
    found.add(Turn(steps, steps * step_s - drain_s, drain_s, unpaid_s=unpaid_s))
    return found


@pytest.mark.parametrize(
    ("tallies", "steps"),
    [
        ([Tally(False)] * 2, 1),
        ([tally(1e-4)] * 2, 50),
        ([tally(1e-4), tally(1e-3)], 50),
        ([tally(1e-4), tally(0.1)], 5),
        ([tally(8e-3)] * 2, 10),
        ([tally(0.025)] * 2, 4),
        ([tally(8e-3, drain_s=1e-5)] * 2, 10),
        ([tally(2.0)] * 2, 1),
        ([tally(1e-3, drain_s=1e-5)] * 2, 50),
        ([tally(1e-3, drain_s=1e-3)] * 2, 90),
        ([tally(1e-3), tally(1e-3, unpaid_s=2e-3)], 200),
        ([tally(1e-4, steps=9990)] * 2, 10),
        ([tally(1e-4, steps=10_000)] * 2, 0),
    ],
)
def test_a_turn_is_short_but_long_beside_what_its_edges_cost(tallies, steps):
    assert steps_of_next_turn(tallies, Length(10_000)) == steps


@pytest.mark.parametrize(("step_s", "steps"), [(2**-13, 8192), (2**-9, 1000), (2**-5, 128), (9, 1)])
def test_a_run_has_its_steps_within_a_least_and_a_most_time(step_s, steps):
    assert 1 + max(Length(1000, 1, 4).steps_left(1, step_s), 0) == steps
