import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from isaaclab_bench import read_bundles, run_sweep
from isaaclab_bench.experiments.sweep.folder import SweepFolder
from tests.support import learning_tasks, misleading_tasks, tasks
from tests.support.commands import wait_until
from tests.support.tasks import task

pytestmark = pytest.mark.slow


def bundle_files():
    return {path: path.read_bytes() for path in Path("out/runs").glob("*/benchmark_*.json")}


@pytest.mark.thorough
def test_a_sweep_that_is_killed_halfway_resumes_and_repeats_no_finished_run(bench, sweep_of_24, started):
    with bench.start(*sweep_of_24) as first:
        wait_until(lambda: len(bundle_files()) >= 12, timeout_s=200)
        first.kill()
    finished, before = bundle_files(), len(started())
    assert 12 <= len(finished) < 24
    outcome = bench(*sweep_of_24)
    assert (outcome.code, "left" in outcome.err, outcome.out.count("  3 of 3  ")) == (0, True, 8)
    assert (len(started()) - before, len(set(started()))) == (24 - len(finished), 24)
    assert finished.items() <= bundle_files().items()
    assert bench("validate", "out", "--strict").out.endswith("24 inputs: 24 valid, 0 invalid\n")
    assert bench(*sweep_of_24[:-1], "again").code == 0
    assert len(bench("compare", "out", "again", "--json").json()["workloads"]) == 8
    assert len(bench("history", "out", "--json").json()["workloads"]) == 8
    assert bench("report", "out", "--output", "report.html").code == 0


def test_a_failed_run_stops_nothing_and_is_redone_on_request(bench, sweep, started):
    command = sweep(options={"num_steps": 5}, matrix={"task": [task(tasks.CrashesWhileFlagged), task(tasks.Counted)]})
    Path("runs.log.flag").touch()
    outcome = bench(*command)
    assert (outcome.code, "RuntimeError: flagged" in outcome.out) == (1, True)
    assert [bundle.run.status for bundle in read_bundles("out")] == ["crashed", "completed"]
    Path("runs.log.flag").unlink()
    assert (bench(*command).code, len(started())) == (1, 2)
    assert (bench(*command, "--retry_failed").code, len(started())) == (0, 3)
    assert [bundle.run.status for bundle in read_bundles("out")] == ["completed", "completed"]
    assert len(list(Path("out/.replaced").glob("*/*.json"))) == 1


def test_a_cell_whose_run_stalled_gets_a_note(bench, sweep):
    outcome = bench(*sweep(options={"task": task(misleading_tasks.Stalls), "num_steps": 100}))
    (note,) = [line for line in outcome.out.splitlines() if line.startswith("note: runtime ")]
    assert (outcome.code, "a step stalled, in 1 of 1 runs." in note) == (0, True)


def test_a_run_that_is_refused_late_leaves_a_crashed_bundle(bench, sweep):
    assert bench(*sweep(options={"task": task(tasks.ReturnsNothing)})).code == 1
    assert "returned a NoneType" in read_bundles("out")[0].evidence.failure.message


def test_ctrl_c_stops_the_sweep_and_its_run_is_redone(bench, sweep, started):
    command = sweep(repeats=2, options={"task": task(tasks.Counted), "num_steps": 10**10, "timeout": 3})
    with bench.start(*command) as process:
        wait_until(started)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert [bundle.run.status for bundle in read_bundles("out")] == ["interrupted"]
    assert bench(*command, "--dry_run").out.endswith("2 runs, 2 to do\n")


def git(*arguments):
    subprocess.run(
        ["git", "-c", "user.name=x", "-c", "user.email=x@example.com", *arguments], check=True, capture_output=True
    )


def test_resuming_after_a_change_is_refused_by_name(bench, sweep, monkeypatch):
    options = {"task": "CartPole-v1", "num_steps": 5}
    command = sweep(options=options, matrix={"num_envs": [2], "seed": [1]})
    Path("site/gadget-1e5.dist-info").mkdir(parents=True)
    metadata = Path("site/gadget-1e5.dist-info/METADATA")
    metadata.write_text("Name: gadget\nVersion: 1e5\n")
    monkeypatch.syspath_prepend("site")
    git("init"), git("add", "sweep.yaml"), git("commit", "-m", "one")
    assert (bench(*command).code, bench(*command).code) == (0, 0)

    metadata.write_text("Name: gadget\nVersion: 2.0\n")
    assert "the package gadget (1e5 -> 2.0)" in bench(*command).refusal()
    metadata.write_text("Name: gadget\nVersion: 1e5\n")
    changed = sweep(options=options | {"num_steps": 6}, matrix={"num_envs": [2, 4], "seed": [1]})
    assert "options.num_steps (5 -> 6), the sweep's matrix.num_envs ([2] -> [2, 4])" in bench(*changed).refusal()
    command = sweep(options=options, matrix={"num_envs": [2], "seed": [1]})
    git("commit", "--allow-empty", "-m", "two")
    assert "the commit of the working directory" in bench(*command).refusal()


def test_a_copy_that_a_package_carries_and_puts_on_the_path_is_no_change(bench, sweep, monkeypatch):
    command = sweep(options={"task": "CartPole-v1", "num_steps": 5})
    assert bench(*command).code == 0
    Path("carrier/copies/psutil-0.1.dist-info").mkdir(parents=True)
    Path("carrier/copies/psutil-0.1.dist-info/METADATA").write_text("Name: psutil\nVersion: 0.1\n")
    Path("carrier/__init__.py").touch()
    monkeypatch.syspath_prepend("carrier/copies")
    assert bench(*command).code == 0


def test_two_sweeps_cannot_write_one_folder(bench, sweep):
    with SweepFolder(Path("out")).locked():
        assert "Another sweep" in bench.process(*sweep(options={"task": "CartPole-v1"})).refusal()


def test_the_table_names_the_smallest_count_that_saturates(bench):
    definition = {"workflow": "runtime", "repeats": 2, "matrix": {"num_envs": [4, 16, 64]}}
    result = run_sweep(
        definition | {"options": {"task": task(tasks.SaturatesAt16), "num_steps": 10, "warmup_steps": 1}}, "out"
    )
    assert [(each.num_envs, each.is_largest) for each in result.saturations] == [(16, False)]
    assert result.saturations[0].verdict != "still_rising"
    first, second = (run.value for run in result.runs[::3])
    cell = result.cells[0]
    assert (cell.mean, cell.high - cell.mean) == pytest.approx(
        ((first + second) / 2, 12.706 * abs(first - second) / 2), rel=1e-4
    )


@pytest.mark.thorough
def test_play_follows_its_training_run(bench, sweep):
    matrix = {"task": [task(learning_tasks.Scripted), task(learning_tasks.Raises)]}
    options = {"rl_library": "rsl_rl", "num_envs": 4, "max_iterations": 4}
    command = sweep(workflow="training", options=options, matrix=matrix, play={"num_steps": 50})
    assert bench(*command).code == 1
    trained, played, _, unplayed = read_bundles("out")
    assert (played.kind, played.checkpoint_path, played.reward is not None) == ("play", trained.checkpoint_path, True)
    assert "did not complete" in unplayed.evidence.failure.message
    assert Counter(bundle.run.status for bundle in read_bundles("out")) == {"completed": 2, "crashed": 2}
    shutil.rmtree(next(Path("out/runs").glob("0001_*")))
    assert bench(*command, "--dry_run").out.endswith("4 runs, 2 to do, 2 crashed, which --retry_failed runs again\n")


def test_the_table_names_no_count_that_noise_could_have_chosen(bench, sweep):
    command = sweep(options={"task": task(tasks.OneByOne), "num_steps": 5}, matrix={"num_envs": [4, 8]}, repeats=1)
    assert "cannot tell which count to use" in bench(*command).out
