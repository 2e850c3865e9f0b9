"""What a flat file's figures become."""

import json
import math
import os
from pathlib import Path

import pytest

from isaaclab_bench import BundleError, parse_bundle, read_bundle_file
from isaaclab_bench.formats.bundle_rows import flat_result
from isaaclab_bench.formats.formatters import format_files
from isaaclab_bench.schema import Figures, check_content
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.pointers import pointer, walk
from isaaclab_bench.schema.storage.reading import check_runs
from isaaclab_bench.schema.storage.writing import bundle_json
from isaaclab_bench.schema.workload import workload_of
from tests.support.bundles import FIXTURES, REMOVED, changed, fixture
from tests.support.script_files import (
    ENVS,
    REWARDS,
    ROLLOUT,
    non_rl,
    of_isaac_lab_2,
    omniperf,
    phase_list,
    rl_games,
    rsl_rl,
)

RUNTIME_FPS = ENVS * 4 / 0.1
TRAINING_FPS = ENVS * ROLLOUT * 3 / 6.0
both_forms = pytest.mark.parametrize("form", [phase_list, omniperf])


def checked(document):
    (result,) = check_runs(json.dumps(document), "old.json", importing=True)
    return result


def imported(document):
    result = checked(document)
    assert result.bundle, result.problems
    return result.bundle


def figures(bundle):
    """A flat file has no curve of success."""
    return {name: each.value for name, each in metrics_of(bundle).items() if name != "final_success_rate"}


@pytest.mark.skipif("PHASE_LIST_SAMPLE" not in os.environ, reason="PHASE_LIST_SAMPLE names no folder with the L40S run")
def test_a_real_run_on_an_l40s_imports_with_its_gpu_versions_and_commit(bench):
    assert bench("convert", os.environ["PHASE_LIST_SAMPLE"], "--to", "schema", "--output_path", "new").code == 0
    (path,) = Path("new").iterdir()
    bundle = read_bundle_file(path)
    assert round(bundle.runtime.total_fps.mean) == round(figures(bundle)["total_fps"]) == 106_194
    assert [gpu.name for gpu in bundle.hardware.gpu_devices] == ["NVIDIA L40S"]
    assert (bundle.versions.isaaclab, bundle.versions.torch, bundle.versions.mjwarp) == (
        "6.1.0",
        "2.10.0+cu128",
        "3.8.1",
    )
    assert (bundle.versions.git_commit[:8], bundle.versions.git_dirty) == ("482d21c9", True)
    assert (figures(bundle)["gpu_util_pct"], figures(bundle)["gpu_mem_peak_gb"]) == (4.17, None)
    assert bench("validate", "new", "--strict").code == 0


@both_forms
@pytest.mark.parametrize("era", [dict, of_isaac_lab_2])
@pytest.mark.parametrize(
    ("script", "library", "fps", "seconds"),
    [(non_rl, None, RUNTIME_FPS, 0.1), (rsl_rl, "rsl_rl", TRAINING_FPS, 6), (rl_games, "rl_games", TRAINING_FPS, 6)],
)
def test_throughput_is_work_over_time_in_the_true_units(form, era, script, library, fps, seconds):
    document = form(era(script()))
    bundle = imported(document)
    assert bundle.runtime.total_fps.mean == figures(bundle)["total_fps"] == pytest.approx(fps)
    assert figures(bundle)["wall_time_s"] == pytest.approx(seconds)
    assert (bundle.run.framework, bundle.run.num_envs, bundle.run.seed) == (library, ENVS, 7)
    assert (workload_of(bundle).gpu, workload_of(bundle).timing) == ("Made-up GPU", "without a drain")
    assert any("not frames over time" in notice for notice in bundle.evidence.notices)
    assert bundle.evidence.source.replaced == {"": document}
    assert [(each.bundle, each.problems) for each in check_content(bundle_json(bundle))] == [(bundle, ())]


@pytest.mark.parametrize(
    ("script", "row"),
    [
        (non_rl, "/runtime/Mean Environment step times"),
        (non_rl, "/benchmark_info/num_frames"),
        (rsl_rl, "/runtime/Mean Learning Time"),
        (rl_games, "/runtime/Min Environment only step time"),
    ],
)
def test_a_mean_of_rates_never_stands_in(script, row):
    bundle = imported(changed(omniperf(script()), {row: REMOVED}))
    found = metrics_of(bundle)["total_fps"]
    assert (found.value, bundle.runtime.total_fps.mean, "a mean of rates" in found.note) == (None, 0, True)


def test_the_spread_is_known_only_from_the_step_times():
    listed, summarized = (Figures(imported(form(non_rl()))) for form in (phase_list, omniperf))
    places = "/runtime/iteration_time_s/std", "/runtime/total_fps/peak", "/evidence/steps/p50_s"
    assert list(map(listed.get, places)) == pytest.approx([0.03, ENVS / 0.01, 0.01])
    assert list(map(summarized.get, places)) == [None] * 3


@both_forms
def test_the_parts_of_a_tasks_creation_are_not_counted_again(form):
    bundle = imported(form(non_rl()))
    assert bundle.runtime.startup_time_s.env_creation == pytest.approx(8.000654321)
    assert figures(bundle)["startup_time_s"] == (pytest.approx(11.570777777) if form is phase_list else None)


def test_what_isaac_lab_2_does_not_record_is_unmeasured():
    header = {"App Info": ["5.1.0", "rc.19", "gl"], "timestamp": "2025-11-03T04:05:06.5", "Kit": "107.3.3_main"}
    bundle = imported(header | omniperf(of_isaac_lab_2(non_rl(seed=None))))
    assert (bundle.versions.isaacsim, bundle.versions.kit, bundle.hardware.cpu_count) == ("5.1.0", "107.3.3_main", 32)
    assert bundle.run.start_time_utc == "2025-11-03T04:05:06.500000+00:00"
    lacking = "/run/seed", "/run/duration_s", "/hardware/ram_gb", "/resources/ram_gb/mean", "/resources/gpu_mem_gb/mean"
    assert list(map(Figures(bundle).get, lacking)) == [None] * 5
    assert (workload_of(bundle).physics_backend, workload_of(bundle).cpu) == (None, None)


def test_a_file_without_hardware_is_not_taken_for_a_run_on_the_cpu():
    workload = workload_of(imported(changed(omniperf(non_rl()), {"/hardware_info": REMOVED})))
    assert (workload.device, workload.gpu, workload.timing) == (None, None, "without a drain")


@pytest.mark.parametrize(
    ("presets", "backend"),
    [("newton, rgb", "newton_mjwarp"), ("ovphysx", "ovphysx"), ("default", None), ("physx,newton", None)],
)
def test_only_a_preset_names_the_physics(presets, backend):
    workload = workload_of(imported(phase_list(non_rl(presets=presets))))
    assert (workload.physics_backend, {*workload.presets}) == (backend, {*presets.replace(" ", "").split(",")})


@both_forms
def test_envs_and_ranks_follow_from_the_two_rates(form):
    unstated, distributed = imported(form(non_rl(num_envs=None))), imported(form(non_rl(ranks=4)))
    assert (unstated.run.num_envs, workload_of(distributed).world_size) == (ENVS, 4)
    assert [figures(each)["total_fps"] for each in (unstated, distributed)] == pytest.approx([RUNTIME_FPS] * 2)


@both_forms
def test_training_on_two_ranks_is_another_workload(form):
    one, two = (imported(form(rsl_rl(ranks))) for ranks in (1, 2))
    assert figures(two)["total_fps"] == pytest.approx(2 * TRAINING_FPS)
    assert workload_of(one).differences(workload_of(two))
    assert workload_of(two).world_size == (2 if form is phase_list else 1)


@both_forms
def test_the_best_reward_and_success_are_not_the_last(form):
    found = figures(imported(form(rsl_rl())))
    assert (found["reward"], found["success_rate"]) == (REWARDS[-1] if form is phase_list else None, None)


@both_forms
def test_a_run_that_stopped_early_counts_the_iterations_that_ran(form):
    stopped = changed(rsl_rl(max_iterations=500), {"/train/Success Converged At Iter": 3})
    assert (figures(imported(form(stopped)))["iterations"], imported(form(stopped)).run.max_iterations) == (3, 500)


def test_a_diverged_curve_has_no_last_value():
    bundle = imported(phase_list(changed(rsl_rl(), {"/train/Rewards/2": math.nan})))
    assert (figures(bundle)["reward"], bundle.learning.reward.series_per_iter) == (None, [1.0, 9.0, None])
    assert parse_bundle(bundle_json(bundle)) == bundle


@pytest.mark.parametrize(
    ("script", "changes", "message"),
    [
        (non_rl, {"/runtime": REMOVED}, "ended before it timed anything"),
        (
            non_rl,
            {"/runtime/Step Frametimes/Environment step times/1": math.nan},
            "entry 2 of 'Environment step times'",
        ),
        (non_rl, {"/runtime/Step Frametimes/Environment step times": [1e308] * 4}, "out of range"),
        (non_rl, {"/benchmark_info/num_envs": "1024"}, "'num_envs' in the phase benchmark_info should be an integer"),
        (non_rl, {"/benchmark_info/num_envs": 1000}, "no multiple of num_envs"),
        (non_rl, {"/benchmark_info/timestamp": "02/03/2026"}, "ISO 8601"),
        (non_rl, {"/startup/App Launch Time": -1}, "'App Launch Time'"),
        (rsl_rl, {"/runtime/Step Frametimes/Learning Time/2": REMOVED}, "has 3 entries"),
        (rsl_rl, {"/runtime/Step Frametimes/Collection Time": [2.5, 0.7, 0.8]}, "not in the script's unit"),
    ],
)
def test_a_row_that_makes_no_sense_is_named(script, changes, message):
    (problem,) = checked(phase_list(changed(script(), changes))).problems
    assert (problem.rule, message in problem.message) == ("flat-file", True), problem


def test_another_unit_and_a_row_that_stands_twice_are_refused():
    document = phase_list(non_rl())
    first = document[1]["measurements"][0]
    assert "unit ms" in checked(changed(document, {"/1/measurements/0/unit": "s"})).problems[0].message
    assert "twice" in checked(changed(document, {"/1/measurements/1": first | {"value": 1}})).problems[0].message


@pytest.mark.parametrize(
    "document",
    [
        phase_list(non_rl()),
        omniperf(rl_games()),
        json.loads(next(FIXTURES.glob("formats/t*/*_omniperf.json")).read_text()),
    ],
    ids=["phase list", "omniperf", "workflow"],
)
def test_no_damaged_value_gives_a_traceback_or_a_bundle_that_cannot_be_written(document):
    for steps, _ in list(walk(document))[1:]:
        for value in (REMOVED, None, "x", [], {"0": 1}, 0, 1e308, 1e-320, 10**400):
            for result in check_runs(changed(document, {pointer(steps): value}), None, importing=True):
                assert bundle_json(result.bundle) if result.bundle else result.problems, (steps, value)


@pytest.mark.parametrize("formatter", ["json", "omniperf"])
@pytest.mark.parametrize("kind", ["runtime", "training"])
def test_a_flat_file_of_isaac_lab_3_gives_the_figures_of_its_bundle(kind, formatter):
    (path,) = FIXTURES.glob(f"formats/{kind}/*_{formatter}.json")
    bundle, own = imported(json.loads(path.read_text())), read_bundle_file(next(path.parent.glob("*_schema.json")))
    assert figures(bundle) == pytest.approx(figures(own))
    assert (bundle.versions, workload_of(bundle).differences(workload_of(own))) == (own.versions, ())


@pytest.mark.parametrize("formatter", ["json", "omniperf"])
@pytest.mark.parametrize("name", ["runtime", "runtime-sync-breakdown", "play", "training-skrl"])
def test_our_flat_file_gives_the_figures_and_the_mode_of_its_bundle(name, formatter):
    own = parse_bundle(fixture(name))
    bundle = imported(json.loads(format_files(formatter, flat_result(own))[""]))
    assert figures(bundle) == pytest.approx(
        {key: each for key, each in figures(own).items() if "simulation" not in key}
    )
    assert workload_of(bundle).differences(workload_of(own)) == ()


def test_the_readers_of_bundles_point_to_convert():
    with pytest.raises(BundleError, match="`convert --to schema` imports it"):
        parse_bundle(phase_list(non_rl()))
