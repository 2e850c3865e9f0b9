import pytest

from isaaclab_bench.schema import Figures, parse_bundle
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.unmeasured import mark_unmeasured
from tests.support.bundles import changed, fixture

ZEROS = {"mean": 0.0, "std": 0.0, "peak": 0.0}
GPU = {"name": "L40", "mem_gb": 45.0, "compute_cap": "8.9"}
OURS = {"kind": "runtime", "tool_version": "1.0.0"}


def opened(name, changes=None):
    return parse_bundle(changed(fixture(name), changes or {}))


@pytest.mark.parametrize("place", ["gpu_util_pct/mean", "gpu_mem_gb/peak", "devices/0/mem_gb/mean"])
def test_gpu_zeros_without_a_device_are_no_measurements(place):
    figures = Figures(opened("runtime"))
    assert figures.get(f"/resources/{place}") is None
    assert figures.why_unmeasured(f"/resources/{place}") == "no GPU was read"


def test_an_idle_gpu_is_a_measured_zero():
    idle = {"/hardware/gpu_devices": [GPU], "/resources/gpu_mem_gb": {"mean": 1.0, "std": 0.0, "peak": 1.0}}
    assert Figures(opened("runtime", idle)).get("/resources/gpu_util_pct/mean") == 0.0


def test_a_recorder_without_samples_measured_nothing():
    metric = metrics_of(opened("runtime", {"/resources/ram_gb": ZEROS}))["ram_peak_gb"]
    assert (metric.value, metric.note) == (None, "no sample was taken")


def test_a_run_that_timed_nothing_has_no_rate():
    nothing = {"/runtime/iterations_completed": 0, "/runtime/total_wall_time_s": 0.0, "/runtime/total_fps": ZEROS}
    metrics = metrics_of(opened("training-rsl_rl", nothing))
    assert (metrics["total_fps"].value, metrics["total_fps"].note) == (None, "the run timed nothing")
    assert metrics["iterations"].value == 0


@pytest.mark.parametrize(("length", "reward"), [(0.0, None), (20.0, 0.0)])
def test_a_reward_of_zero_counts_only_if_an_episode_finished(length, reward):
    curves = {
        "/learning/reward": {"final_raw": 0.0, "final_ema": 0.0, "series_per_iter": None},
        "/learning/ep_length": {"final_raw": length, "final_ema": length, "series_per_iter": None},
    }
    assert metrics_of(opened("training-sb3", curves))["reward"].value == reward


def test_a_phase_that_a_crash_cut_off_leaves_the_startup_total_unknown():
    crashed = opened("runtime", {"/run/status": "crashed", "/runtime/startup_time_s/first_step": 0.0})
    assert metrics_of(crashed)["startup_time_s"].value is None


def test_our_own_list_is_taken_at_its_word():
    data = changed(fixture("runtime"), {"/evidence": OURS, "/resources/cpu_util_pct": ZEROS})
    mark_unmeasured(data, "runtime", {"/resources/gpu_util_pct": "no driver"})
    assert data["evidence"]["unmeasured"] == ["/resources/gpu_util_pct/mean", "/resources/gpu_util_pct/std"]
    figures = Figures(parse_bundle(data))
    assert figures.get("/resources/gpu_util_pct/mean") is None
    assert figures.why_unmeasured("/resources/gpu_util_pct/mean") == "no driver"
    assert figures.get("/resources/cpu_util_pct/mean") == 0.0


@pytest.mark.parametrize("location", ["/run/task", "/run/max_iterations", "/nowhere/at/all", "/versions/git_dirty"])
def test_only_a_number_is_a_figure(location):
    assert Figures(opened("runtime")).get(location) is None


def test_the_headline_rate_is_frames_over_time_whatever_the_file_states():
    bundle = opened("training-rsl_rl")
    runtime, metric = bundle.runtime, metrics_of(bundle)["total_fps"]
    assert metric.value == pytest.approx(runtime.steps_per_iteration / runtime.iteration_time_s.mean)
    assert metric.value < runtime.total_fps.mean
    assert "2,881" in metric.note
