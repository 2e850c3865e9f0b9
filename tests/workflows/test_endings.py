"""However a run ends, it leaves a valid bundle that says how, and the right exit code."""

import signal
import tempfile
from pathlib import Path

import psutil
import pytest

from isaaclab_bench import BenchmarkError, BenchmarkRuntimeRequest, read_bundle_file, run_benchmark
from isaaclab_bench.schema import Figures
from isaaclab_bench.workflows import supervisor
from tests.support import tasks
from tests.support.commands import only_bundle, wait_until
from tests.support.tasks import task


def runtime(factory, *more):
    return ("runtime", "--task", task(factory), "--num_envs", 2, "--num_steps", 20, "--warmup_steps", 0, *more)


def stalled_processes():
    wait_until(Path("stalled.txt").exists)
    return [int(pid) for pid in Path("stalled.txt").read_text().split()]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.parametrize(
    ("factory", "cause", "words"),
    [
        (tasks.Raises, "exception", "RuntimeError: the solver diverged"),
        (tasks.RaisesThenExitsCleanly, "exception", "RuntimeError: the solver diverged"),
        (tasks.CallsExit, "exception", "SystemExit"),
        (tasks.Segfaults, "signal", "SIGSEGV"),
        (tasks.IsKilled, "signal", "SIGKILL"),
        (tasks.ExitsQuietly, "exit", "status 0 without a result"),
    ],
)
def test_a_crash_keeps_the_steps_done_and_names_its_cause(bench, factory, cause, words):
    outcome = bench(*runtime(factory))
    bundle = only_bundle()
    assert (outcome.code, bundle.run.status, bundle.runtime.iterations_completed) == (1, "crashed", 4)
    assert (bundle.evidence.failure.cause, bundle.evidence.failure.phase) == (cause, "timed_window")
    assert words in bundle.evidence.failure.message
    assert words in outcome.err.splitlines()[-1]


def test_a_segfault_keeps_the_line_where_it_happened(bench):
    assert "in fail" in bench.bundle(*runtime(tasks.Segfaults), code=1).evidence.failure.details


def test_a_crash_before_the_first_step_has_no_rate_rather_than_a_rate_of_zero(bench):
    bundle = bench.bundle(*runtime(tasks.FailsToBuild), code=1)
    assert bundle.evidence.failure.phase == "env_creation"
    figures = Figures(bundle)
    for location in ("/runtime/total_fps/mean", "/runtime/startup_time_s/env_creation", "/resources/ram_gb/mean"):
        assert figures.get(location) is None
    assert figures.get("/runtime/startup_time_s/python_imports") > 0


def test_steps_that_a_lost_device_only_queued_give_no_rate(bench):
    bundle = bench.bundle(*runtime(tasks.RaisesWithWorkQueued), code=1)
    assert "the device is lost" in bundle.evidence.failure.message
    assert Figures(bundle).get("/runtime/total_fps/mean") is None


def test_a_failed_run_raises_with_its_result(bench):
    with pytest.raises(RuntimeError, match="the solver diverged") as caught:
        run_benchmark(BenchmarkRuntimeRequest(task(tasks.Raises)))
    assert isinstance(caught.value, BenchmarkError)
    assert read_bundle_file(caught.value.result.output_paths[0]) == caught.value.result.bundle


def test_a_failed_run_leaves_a_bundle_whatever_formatter_was_chosen(bench):
    assert bench(*runtime(tasks.Raises, "--benchmark_formatter", "summary")).code == 1
    assert only_bundle().run.status == "crashed"


@pytest.mark.slow
@pytest.mark.parametrize("factory", [tasks.Stalls, tasks.StallsDeaf])
def test_a_timeout_ends_the_worker_and_its_children(bench, monkeypatch, factory):
    monkeypatch.setattr(supervisor, "STOP_GRACE_S", 1.0)
    bundle = bench.bundle(*runtime(factory, "--timeout", 5), code=1)
    assert (bundle.run.status, bundle.evidence.failure.cause) == ("crashed", "timeout")
    assert bundle.runtime.iterations_completed == 4
    assert wait_until(lambda: all(map(is_gone, stalled_processes())))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("factory", "stop", "more"),
    [
        (tasks.Stalls, signal.SIGINT, ()),
        (tasks.Stalls, signal.SIGTERM, ("--repeats", 3)),
        (tasks.SwallowsInterrupt, signal.SIGINT, ()),
        (tasks.Stalls, signal.SIGTERM, ("--in_process",)),
    ],
)
def test_an_interrupt_gives_an_interrupted_bundle_and_130(bench, factory, stop, more):
    command = bench.start(*runtime(factory, *more), stdout=None)
    _, child = stalled_processes()
    command.send_signal(stop)
    command.wait(30)
    bundle = only_bundle()
    assert (command.returncode, bundle.run.status, bundle.evidence.failure.signal) == (130, "interrupted", stop.name)
    assert bundle.runtime.iterations_completed >= 4
    assert "Traceback" not in command.communicate()[1]
    assert wait_until(lambda: is_gone(child))


@pytest.mark.slow
def test_a_worker_dies_with_its_supervisor(bench):
    command = bench.start(*runtime(tasks.StallsDeaf))
    processes = stalled_processes()
    command.kill()
    command.communicate()
    assert wait_until(lambda: all(map(is_gone, processes)), timeout_s=10)


def test_a_close_that_hangs_is_named_and_the_bundle_is_on_disk_before_it(bench, monkeypatch):
    monkeypatch.setattr(supervisor, "CLOSE_GRACE_S", 1.0)
    bundle = bench.bundle(*runtime(tasks.HangsInClose))
    assert Path("on_disk_before_close.txt").read_text() == "1"
    assert bundle.run.status == "completed"
    assert "close() hung" in bundle.evidence.notices[-1]


def test_an_env_in_a_reference_cycle_is_finalized_when_its_worker_exits(bench):
    bench.bundle(*runtime(tasks.FinalizedInCycle))
    assert Path("finalized.txt").read_text() == "once"


def test_a_simulator_that_ends_the_process_when_it_closes_still_completes(bench):
    assert bench.bundle(*runtime(tasks.EndsProcessInClose)).run.status == "completed"


def test_a_bundle_whose_folder_vanished_is_kept_elsewhere(bench, monkeypatch, tmp_path):
    (tmp_path / "spare").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "spare"))
    outcome = bench(*runtime(tasks.RemovesOutputFolder, "--output_path", "out"))
    assert outcome.code == 1
    assert f"The bundle is in {tmp_path / 'spare'}" in outcome.err
    assert only_bundle("spare").runtime.iterations_completed == 20
