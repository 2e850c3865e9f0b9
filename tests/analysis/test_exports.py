import csv
import dataclasses
import json
from pathlib import Path

import pandas as pd
import pytest

from isaaclab_bench import BundleError, parse_bundle, to_records
from isaaclab_bench.analysis.exports.benchmarks import benchmark_names, means_of
from isaaclab_bench.analysis.runs import run_of
from isaaclab_bench.schema.storage.writing import to_data
from isaaclab_bench.schema.workload import FIELDS
from tests.support.bundles import FIXTURES, REMOVED, changed, fixture
from tests.support.runs import runs, saved

EXPORTS = ("csv", "bencher", "github-action")
CRASHED = {"/run/status": "crashed"}
DIAGNOSTIC = {"/runtime/environment_step_timing": None, "/evidence/request/measure_synchronized_step_breakdown": True}
MARGIN = 4.302653 * 100 / 3**0.5  # Of 900, 1,000 and 1,100, with Student's t from a table.


@pytest.fixture
def export(bench):
    def run(bundles, to, code=0):
        outcome = bench("convert", saved("in", bundles), "--to", to, "--output_path", "out")
        assert outcome.code == code, outcome
        return outcome

    return run


def table(name):
    with Path("out", name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def loaded(name):
    return json.loads(Path("out", name).read_text())


def test_records_make_a_data_frame(tmp_path):
    bundles = [
        *runs([900, 1100], {"/evidence/labels": {"branch": "main"}}),
        *runs([5], CRASHED),
        *runs([7], DIAGNOSTIC),
    ]
    records = to_records([*reversed(bundles), saved(tmp_path, bundles)])
    assert len({tuple(record) for record in records}) == 1
    assert [record["label.branch"] for record in records] == ["main", "main", None, None]
    assert {record["gpu_mem_peak_gb"] for record in records} == {None}
    frame = pd.DataFrame(records)
    assert frame["total_fps"].dtype == float
    assert frame["total_fps"].mean() == pytest.approx(1000)
    assert frame["partial.total_fps"].dropna().tolist() == pytest.approx([5])
    assert frame["diagnostic.total_fps"].dropna().tolist() == pytest.approx([7])
    assert pd.to_datetime(frame["start_time_utc"]).is_monotonic_increasing


def test_the_copy_with_evidence_stands_for_a_run():
    (bundle,) = runs([1000], {"/evidence/labels": {"a": "b"}})
    bare = parse_bundle(changed(to_data(bundle), {"/evidence": REMOVED}))
    assert to_records([bare, bundle]) == to_records([bundle, bare]) == to_records(bundle)


def test_throughput_is_work_over_time():
    runtime = fixture("training-rsl_rl")["runtime"]
    (record,) = to_records(FIXTURES / "training-rsl_rl.json")
    frames = runtime["steps_per_iteration"] * runtime["iterations_completed"]
    assert record["total_fps"] == pytest.approx(frames / runtime["total_wall_time_s"])
    assert record["total_fps"] != pytest.approx(runtime["total_fps"]["mean"])


def test_records_of_a_missing_file_are_an_error(tmp_path):
    with pytest.raises(BundleError, match="nope"):
        to_records(tmp_path / "nope")


def test_csv(export):
    export([*runs([900, 1000, 1100]), *runs([5], CRASHED)], "csv")
    assert pd.read_csv("out/runs.csv")["total_fps"].mean() == pytest.approx(1000)
    assert [row["status"] for row in table("runs.csv")] == [*["completed"] * 3, "crashed"]
    assert {row["gpu_util_pct"] for row in table("runs.csv")} == {""}
    summary = pd.read_csv("out/summary.csv", index_col="metric")
    assert "gpu_mem_peak_gb" not in summary.index
    expected = [3, 1000, 1000 - MARGIN, 1000 + MARGIN]
    assert summary.loc["total_fps", ["runs", "mean", "low", "high"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\uff1d1")),
        *((text, text) for text in ("<script>", "-1.5", "a-b", 'a,"=1')),
        ("\t=1", "\\t=1"),
        ("a\r\n=1", "a\\r\\n=1"),
        ("a;=1", "a;'=1"),
    ],
)
def test_text_stays_text_in_csv(export, text, cell):
    (bundle,) = runs([1000], {"/run/task": text, "/evidence/labels": {"note": text, "=1;=2": "x"}})
    export([bundle], "csv")
    (row,) = table("runs.csv")
    assert (row["task"], row["label.note"], row["label.=1;'=2"]) == (cell, cell, "x")
    assert table("summary.csv")[0]["task"] == cell
    assert row["benchmark"][0] not in "=+-@"
    assert to_records(bundle)[0]["task"] == text


def test_a_negative_return_stays_a_number_and_out_of_the_action(export):
    bundles = runs([1000], {"/learning/reward/final_raw": -12.5}, like=fixture("training-rsl_rl"))
    for to in EXPORTS:
        export(bundles, to)
    assert pd.read_csv("out/runs.csv")["reward"].tolist() == [-12.5]
    assert [measures["reward"] for measures in loaded("bencher_v0.json").values()] == [{"value": -12.5}]
    names = [entry["name"].rpartition(" ")[2] for entry in loaded("github_action_bigger_is_better.json")]
    assert names == ["total_fps", "collection_fps"]


def test_bencher_gets_the_mean_of_the_normal_runs(export):
    normal = runs([900, 1000, 1100])
    outcome = export([*normal, normal[0], *runs([5], CRASHED), *runs([7], DIAGNOSTIC)], "bencher")
    assert "1 run that did not complete" in outcome.err
    assert "1 diagnostic run" in outcome.err
    ((name, measures),) = loaded("bencher_v0.json").items()
    assert list(measures) == ["total_fps", "startup_time_s", "ram_peak_gb"]
    expected = {"value": 1000, "lower_value": 1000 - MARGIN, "upper_value": 1000 + MARGIN}
    assert measures["total_fps"] == pytest.approx(expected)
    assert loaded("bencher_v1.json") == {name: [{"measures": measures}]}


def test_bencher_keys_fit_and_stay_apart(export):
    data, long = fixture("startup"), "\U0001f916" * 200
    phase = next(iter(data["phases"].values()))
    data["phases"] = {f"{long}{end}": phase for end in "ab"}
    data["run"]["config"]["presets"] = [long]
    export([parse_bundle(changed(data, {"/run/task": f"{long}{end}"})) for end in "ab"], "bencher")
    benchmarks = loaded("bencher_v0.json")
    assert [len(measures) for measures in benchmarks.values()] == [3, 3]
    assert max(len(name.encode()) for name in benchmarks) <= 1024
    assert max(len(key.encode()) for measures in benchmarks.values() for key in measures) <= 64


def test_the_action_gets_a_file_for_each_direction(export):
    export(runs([900, 1000, 1100]), "github-action")
    (entry,) = loaded("github_action_bigger_is_better.json")
    assert (entry["value"], entry["unit"], entry["range"]) == (pytest.approx(1000), "frames/s", f"± {MARGIN:.6g}")
    assert [entry["unit"] for entry in loaded("github_action_smaller_is_better.json")] == ["s", "GiB"]


def test_the_action_gets_no_empty_file(export):
    export([parse_bundle(fixture("startup"))], "github-action")
    assert [path.name for path in Path("out").iterdir()] == ["github_action_smaller_is_better.json"]
    assert not any("range" in entry for entry in loaded("github_action_smaller_is_better.json"))


def test_a_name_is_the_same_on_another_night_and_among_other_runs():
    (alone,) = to_records(runs([1000]))
    later = runs([500], {"/run/seed": 7, "/hardware/hostname": "other", "/versions/torch": "9"})
    first, second = to_records([*later, *runs([1000], {"/run/config/physics_backend": "physx"})])
    assert alone["benchmark"] == first["benchmark"] != second["benchmark"]


def test_a_name_is_the_same_in_every_release():
    data = changed(fixture("runtime"), {"/hardware/cpu_name": "A CPU"})
    assert (
        to_records(parse_bundle(data))[0]["benchmark"]
        == "Isaac-Cartpole-Direct (runtime, 64 envs, newton_mjwarp, A CPU) [c55969e649]"
    )


def test_every_field_of_a_workload_changes_its_name():
    workload = (run := run_of(*runs([1000]))).workload
    others = {tuple: ("x",), str: "x", int: 99, type(None): 99}
    values = {name: others[type(getattr(workload, name))] for name in FIELDS} | {"rl_library": "sb3"}
    variants = [workload, *(dataclasses.replace(workload, **{name: value}) for name, value in values.items())]
    names = benchmark_names([dataclasses.replace(run, workload=each) for each in variants])
    assert len(set(names.values())) == len(FIELDS) + 1


def test_mixed_versions_get_a_warning(export):
    assert (
        "differ in torch"
        in export([*runs([9], {"/versions/torch": "1"}), *runs([9], {"/versions/torch": "2"})], "bencher").err
    )


@pytest.mark.parametrize(
    ("second", "why"),
    [((0.8, 3.0), None), ((0.8, None), "only 1 of 2 runs reached the target"), ((0.5, 3.0), "different targets")],
)
def test_time_to_success_needs_every_run_at_the_same_target(second, why):
    run = run_of(*runs([1000]))
    means, warnings = means_of(
        [
            dataclasses.replace(
                run, targets={"time_to_success_s": (threshold, 5)}, metrics={"time_to_success_s": seconds}
            )
            for threshold, seconds in ((0.8, 1.0), second)
        ]
    )
    assert [mean.interval.mean for mean in means] == ([] if why else [2.0])
    assert [why in warning for warning in warnings] == [True] * bool(why)


@pytest.mark.parametrize("other", [1.0, 1.7e308])
def test_a_mean_out_of_range_is_left_out(other):
    run = run_of(*runs([1000]))
    means, (warning,) = means_of([dataclasses.replace(run, metrics={"total_fps": fps}) for fps in (1.7e308, other)])
    assert (means, "out of range" in warning) == ([], True)


@pytest.mark.parametrize("to", EXPORTS[1:])
def test_no_normal_run_is_an_error(export, to):
    assert "Nothing to export" in export([*runs([5], CRASHED), *runs([7], DIAGNOSTIC)], to, code=1).err
    assert list(Path("out").iterdir()) == []


@pytest.mark.parametrize("to", EXPORTS)
def test_a_broken_input_stops_the_export(export, to):
    Path("in").mkdir()
    Path("in/cut.json").write_text("{")
    assert "cut.json" in export(runs([1000]), to, code=1).err
    assert list(Path("out").iterdir()) == []


@pytest.mark.parametrize("to", EXPORTS)
def test_nothing_is_overwritten(export, to):
    export(runs([1000]), to)
    export([], to)
    first, last = sorted(Path("out").iterdir())
    first.unlink()
    last.write_text("mine")
    assert "never overwritten" in export([], to, code=1).err
    assert {path: path.read_text() for path in Path("out").iterdir()} == {last: "mine"}


def test_exports_among_the_inputs_are_passed_over(bench):
    saved(".", runs([1000]))
    outcomes = [bench("convert", ".", "--to", to, "--output_path", ".") for to in EXPORTS * 2]
    assert [each.code for each in outcomes] == [0] * 6
    assert len(bench("validate", ".", "--json").json()["results"]) == 1


@pytest.mark.parametrize("to", EXPORTS)
def test_isaac_labs_files_of_every_kind(bench, to):
    outcome = bench("convert", FIXTURES, "--to", to, "--output_path", "out", "--json")
    assert (outcome.code, outcome.json()["errors"]) == (0, [])
    for path in outcome.json()["output_paths"]:
        assert "(training, skrl, " in Path(path).read_text()
