import json
import re

import pytest
from hypothesis import Phase, given, settings

from isaaclab_bench.formats.bundle_rows import bundle_rows, flat_result
from isaaclab_bench.formats.formatters import format_files
from isaaclab_bench.formats.summary import format_summary
from isaaclab_bench.schema import parse_bundle, read_bundle_file
from tests.support.bundles import FIXTURES, changed, fixture
from tests.support.strategies import bundles

ZEROS = {"mean": 0.0, "std": 0.0, "peak": 0.0}
TIMED = ["runtime", "runtime-sync-breakdown", "training-rsl_rl", "play"]


def result_of(name, changes=None):
    return flat_result(parse_bundle(changed(fixture(name), changes or {})))


def json_file(result):
    return format_files("json", result)[""]


def rows_in(text):
    """The value and unit of each row of a summary file, by its name without the workflow."""
    rows = (row for phase in json.loads(text) for row in phase["measurements"])
    return {row["name"].partition(" ")[2]: (row["value"], row.get("unit")) for row in rows}


def lines_in(box):
    return [line.strip("| ") for line in box.splitlines()]


@pytest.mark.parametrize("kind", ["runtime", "training"])
def test_the_rows_of_a_bundle_are_those_that_isaac_lab_wrote_for_it(kind):
    (bundle_file,), (summary_file,) = (
        (FIXTURES / "formats" / kind).glob(f"*_{formatter}.json") for formatter in ("schema", "summary")
    )
    bundle = read_bundle_file(bundle_file)
    ours, theirs = rows_in(json_file(flat_result(bundle))), rows_in(summary_file.read_text())
    flattened = [f"{phase} {row.name}" for phase, rows in bundle_rows(bundle) for row in rows]
    # Isaac Lab takes these from its recorders and its success tracker, and not from the bundle.
    not_in_the_bundle = "CPU|GPU|Memory|train Success "
    assert flattened == [name for name in theirs if not re.search(not_in_the_bundle, name)]
    for name in flattened:
        assert ours[name] == (pytest.approx(theirs[name][0]), theirs[name][1]), name


def test_the_box_is_the_one_that_isaac_lab_printed():
    folder = FIXTURES / "formats" / "runtime"
    box = format_summary(flat_result(read_bundle_file(next(folder.glob("*_schema.json")))))

    def timeless(text):
        return [line for line in text.splitlines() if "timestamp" not in line]

    assert timeless(box) == timeless((folder / "summary.txt").read_text())


@pytest.mark.parametrize("name", TIMED)
def test_a_figure_has_the_same_value_and_its_own_unit_everywhere(name):
    runtime, result = fixture(name)["runtime"], result_of(name)
    rows = rows_in(json_file(result))
    box = " ".join(lines_in(format_summary(result)))
    label = "Serialized Diagnostic " if "sync" in name else ""
    for subject, key, scale, unit in (
        ("Total FPS", "total_fps", 1, "FPS"),
        ("Collection FPS", "collection_fps", 1, "FPS"),
        ("Iterations per Second", "iterations_per_s", 1, "iterations/s"),
        ("Iteration Time", "iteration_time_s", 1000, "ms"),
    ):
        mean, std, peak = (value * scale for value in runtime[key].values())
        written = [rows[f"runtime {word} {label}{subject}"] for word in ("Mean", "Std", "Max")]
        assert written == [(mean, unit), (std, unit), (peak, unit)]
        assert f"{label}{subject} (mean/std/max): {mean:.2f} / {std:.2f} / {peak:.2f} {unit}" in box
    assert rows[f"runtime {label}Total Wall Time"] == (runtime["total_wall_time_s"], "s")
    assert rows["startup Scene Creation Time"] == (runtime["startup_time_s"]["env_creation"] * 1000, "ms")
    assert {unit for row, (_, unit) in rows.items() if "FPS" in row} == {"FPS"}


def test_profile_scopes_are_in_milliseconds_already():
    rows = rows_in(json_file(result_of("runtime", {"/extra": {"physics_mean_ms": 2.5, "physics_calls": 40}})))
    assert rows["runtime Mean IsaacLab::Physics::step Time per Call"] == (2.5, "ms")
    assert rows["runtime IsaacLab::Physics::step Calls"] == (40, "count")


def test_a_startup_phase_is_in_seconds():
    seconds = fixture("startup")["phases"]["env_creation"]["total_time_s"]
    assert rows_in(json_file(result_of("startup")))["env_creation Wall Clock Time"] == (seconds, "s")
    assert f"Wall Clock Time: {seconds:.2f} s" in lines_in(format_summary(result_of("startup")))


def test_the_box_never_shows_a_small_time_as_zero():
    tiny = {"/runtime/iteration_time_s": {"mean": 4e-6, "std": 0.0}, "/runtime/startup_time_s/app_launch": 1.2e-6}
    lines = lines_in(format_summary(result_of("runtime", tiny)))
    assert "Iteration Time (mean/std): 0.004 / 0.00 ms" in lines
    assert "App Launch Time: 0.0012 ms" in lines


def test_what_was_not_measured_gets_no_row():
    crashed = {
        "/run/status": "crashed",
        "/runtime/startup_time_s/first_step": 0.0,
        "/runtime/iterations_completed": 0,
        "/runtime/total_wall_time_s": 0.0,
        "/runtime/environment_step_timing": None,
        **{f"/runtime/{key}": ZEROS for key in ("iteration_time_s", "collection_fps", "total_fps", "iterations_per_s")},
    }
    result = result_of("runtime", crashed)
    before, after = rows_in(json_file(result_of("runtime"))), rows_in(json_file(result))
    untimed = "FPS|Iteration Time|per Second|Wall Time|Simulation Start|Total Start"
    assert set(after) == {name for name in before if not re.search(untimed, name)}
    assert {"status: crashed", "No runtime metrics available."} <= set(lines_in(format_summary(result)))


def test_a_value_that_the_evidence_lists_gets_no_row():
    evidence = {"kind": "training", "unmeasured": ["/learning/reward/final_raw", "/resources/cpu_util_pct"]}
    before = rows_in(json_file(result_of("training-sb3")))
    after = rows_in(json_file(result_of("training-sb3", {"/evidence": evidence})))
    assert set(before) - set(after) == {"train Last Reward", "runtime CPU Utilization", "runtime CPU Utilization std"}


def test_without_a_gpu_only_the_peak_rows_remain_with_a_count_of_zero():
    rows = rows_in(json_file(result_of("runtime")))
    assert {name: value for name, (value, _) in rows.items() if "GPU" in name} == {
        f"runtime GPU {subject} {part}": 0 for subject in ("Memory Used", "Utilization") for part in ("peak", "n")
    }


def test_a_profile_pattern_that_matched_nothing_gets_no_time():
    unmatched = {"name": "no.such:function", "own_time_s": 0.0, "cum_time_s": 0.0, "calls": 0}
    rows = rows_in(json_file(result_of("startup", {"/phases/first_step/top_functions": [unmatched]})))
    assert [name for name in rows if "no.such" in name] == ["first_step no.such:function Calls"]


def test_control_characters_in_a_task_name_stay_text():
    task = "A\x1b[2J\nB\r\x00\x9b\u202e[bold]"
    result = result_of("runtime", {"/run/task": task})
    box = format_summary(result)
    assert r"task: A\x1b[2J\nB\r\x00\x9b\u202e[bold]" in lines_in(box)
    assert {(len(line), line.isprintable()) for line in box.split("\n")} == {(86, True)}
    facts = {row["name"]: row["data"] for row in json.loads(json_file(result))[0]["metadata"]}
    assert facts["benchmark_runtime benchmark_info task"] == task


@settings(max_examples=30, phases=[Phase.generate])
@given(bundles())
def test_any_valid_bundle_gives_a_box_of_plain_text(bundle):
    box = format_summary(flat_result(bundle))
    assert {(len(line), line.isprintable()) for line in box.split("\n")} == {(86, True)}
