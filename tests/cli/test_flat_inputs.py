"""The commands on flat files, alone and beside bundles."""

import csv
import gzip
import json
import shutil
from pathlib import Path

import pytest

from isaaclab_bench import compare, history, read_bundle_file
from isaaclab_bench.analysis.runs import load_runs
from tests.support.bundles import FIXTURES, REMOVED, changed, fixture
from tests.support.older import draft_training
from tests.support.script_files import STEPS_MS, non_rl, of_isaac_lab_2, omniperf, phase_list, rsl_rl, saved

FORMATS = FIXTURES / "formats"
IMPORT = ("--to", "schema", "--output_path")


def shown(bench, *paths):
    outcome = bench("show", *paths, "--json")
    assert outcome.code == 0, outcome
    return [Path(run["source"]).as_posix() for run in outcome.json()["runs"]]


def run_of_day(day, slowdown=1.0, **facts):
    factor = slowdown * (1 + day % 3 / 1000)
    return non_rl([each * factor for each in STEPS_MS], **{"timestamp": f"2026-03-{day + 1:02}T02:00:00", **facts})


def test_a_flat_file_converts_and_is_no_bundle_itself(bench):
    path = saved("old/run.json", phase_list(non_rl()))
    outcome = bench("validate", path)
    assert (outcome.code, "convert --to schema" in outcome.out, bench("validate", "old").code) == (1, True, 1)
    assert bench("convert", path, *IMPORT, "a").code == bench("convert", "old", *IMPORT, "b").code == 0
    assert Path("a/run.json").read_text() == Path("b/run.json").read_text()
    assert bench("validate", "a", "--strict").code == 0
    assert len(load_runs(["old", path, "a", "b"])) == 1


@pytest.mark.parametrize(("output", "bundle"), [("old", "old/run_schema.json"), ("old/new", "old/new/run.json")])
def test_a_bundle_that_was_imported_into_the_same_folder_takes_its_place(bench, output, bundle):
    before = saved("old/run.json", phase_list(rsl_rl())).read_bytes()
    first, again = (bench("convert", "old", *IMPORT, output, "--json").json() for _ in range(2))
    assert first == again == {"output_paths": [bundle], "errors": []}
    assert (shown(bench, "old"), Path("old/run.json").read_bytes()) == ([bundle], before)
    assert bench("convert", bundle, "--to", "omniperf", "--output_path", "old/kpis").code == 0
    assert shown(bench, "old") == [bundle]


def test_flat_files_are_passed_over_beside_their_own_bundle_and_no_other(bench):
    shutil.copytree(FORMATS, "out")
    (bundle,) = Path("out/runtime").glob("*_schema.json")
    bundle.rename("out/renamed.json")
    assert [Path(each).stem[-7:] for each in shown(bench, "out")] == ["renamed", "_schema"]
    saved("out/renamed.json", fixture("runtime-sync-breakdown"))
    assert [Path(each).stem.split("_")[-1] for each in shown(bench, "out")] == ["renamed", "schema", "json"]


def test_a_run_counts_once_when_its_files_are_named_one_by_one():
    files = [path for path in sorted(FORMATS.glob("*/*.json")) if "osmo" not in path.name]
    assert [run.path.name[-11:] for run in load_runs(files)] == ["schema.json"] * 2
    assert [run.path.name[-9:] for run in load_runs(path for path in files if "schema" not in path.name)] == [
        "json.json"
    ] * 2


def test_of_two_forms_the_one_with_the_series_is_read(bench):
    saved("old/a.json", omniperf(non_rl()))
    saved("old/b.json", phase_list(non_rl()))
    saved("old/c.json", omniperf(non_rl(timestamp="2026-03-02T02:05:00")))
    assert shown(bench, "old") == ["old/b.json", "old/c.json"]


@pytest.mark.filterwarnings("ignore::isaaclab_bench.BundleWarning")
def test_a_script_that_also_wrote_a_draft_bundle_counts_once(bench):
    draft = draft_training()
    flat = rsl_rl(task=draft["run"]["task"], timestamp=draft["run"]["start_time_utc"][:19])
    launch = {"app_launch": 3.000123456, "env_creation": 8.000654321, "first_step": 0.004}
    saved("old/flat.json", phase_list(flat))
    saved(
        "old/run.json", changed(draft, {"/runtime/startup_phase_times_s": launch, "/runtime/total_wall_time_s": 6.0003})
    )
    assert shown(bench, "old") == ["old/run.json"]


@pytest.mark.parametrize(("task", "status"), [("CartPole-v1", "completed"), ("crash:Crash", "crashed")])
def test_our_own_flat_files_keep_their_status_and_are_never_pooled_with_bundles(bench, monkeypatch, task, status):
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    Path("crash.py").write_text("def Crash(**_):\n    raise RuntimeError('no robot')\n")
    formats = "--benchmark_formatter", "schema,json,omniperf"
    bench.process("runtime", "--task", task, "--num_steps", 5, "--repeats", 1, *formats, "--output_path", "out")
    (own,) = load_runs("out")
    own.path.unlink()
    (alone,) = load_runs("out")
    assert (own.is_ours, alone.is_ours, alone.status, alone.seed) == (True, False, status, None)
    assert alone.headline == (own.headline and pytest.approx(own.headline))
    assert alone.workload != own.workload


def test_compare_finds_a_regression_between_the_two_forms(bench):
    for day in range(6):
        saved(f"before/{day}.json", phase_list(run_of_day(day, timestamp=f"2026-03-01T02:0{day}:00")))
        saved(f"after/{day}.json", omniperf(run_of_day(day, 1.25, timestamp=f"2026-03-02T02:0{day}:00")))
    outcome = bench("compare", "before", "after")
    assert (outcome.code, "-20.0%" in outcome.out, compare("before", "after").verdict) == (1, True, "regression")
    assert bench("report", "before", "after", "--output", "report.html", "--json").json()["runs"] == 12


def test_a_flat_file_is_not_compared_with_its_own_bundle(bench):
    sides = [next(FORMATS.glob(f"runtime/*_{name}.json")) for name in ("schema", "omniperf")]
    for baseline, candidate in (sides, reversed(sides)):
        outcome = bench("compare", baseline, candidate)
        assert (outcome.code, "Both sides hold the same 1 run" in outcome.out) == (3, True)


def test_a_candidate_with_only_rates_does_not_pass(bench):
    for day in range(4):
        saved(f"before/{day}.json", omniperf(run_of_day(day)))
        saved(
            f"after/{day}.json", changed(omniperf(run_of_day(day)), {"/runtime/Mean Environment step times": REMOVED})
        )
    assert bench("compare", "before", "after").code != 0


def test_a_run_on_a_gpu_is_not_compared_with_one_of_ours(bench):
    saved("old.json", phase_list(non_rl()))
    bench("convert", saved("later/old.json", phase_list(run_of_day(9))), *IMPORT, "new")
    ours = changed(json.loads(Path("new/old.json").read_text()), {"/evidence/tool_version": "0.1.0"})
    outcome = bench("compare", "old.json", saved("ours.json", changed(ours, {"/evidence/source": None})))
    assert (outcome.code, "without a drain" in " ".join(outcome.out.split())) == (3, True)


def test_a_comparison_says_that_the_physics_is_unknown(bench):
    for side, day in (("before", 0), ("after", 1)):
        saved(f"{side}.json", phase_list(run_of_day(day, presets=None)))
    assert "unlike runs may be mixed" in " ".join(bench("compare", "before.json", "after.json").out.split())


def test_a_history_follows_the_dates_of_the_commits_and_not_of_the_runs(bench):
    commits = [f"{number:x}" * 40 for number in range(1, 9)]
    for number, commit in enumerate(commits):
        checkout = {"commit_hash": commit, "commit_date": f"2026-01-{number + 1:02} 14:00:00 -0400", "dirty": False}
        run = changed(run_of_day(20 - number, 1.25 if number >= 4 else 1), {"/version_info/dev": checkout})
        saved(f"old/{20 - number}.json", phase_list(run))
    bench("convert", "old", *IMPORT, "new")
    for (found,) in map(history, ("old", "new")):
        assert [point.commit for point in found.points] == commits
        assert [(shift.verdict, shift.first_after.commit) for shift in found.shifts] == [("regression", commits[4])]


def test_runs_without_a_time_follow_their_paths_and_get_no_date(bench):
    for day in range(8):
        run = run_of_day(day, (1.25 if day >= 4 else 1) + day / 1e4)
        saved(f"old/{day}/metrics_benchmark_non_rl.json", phase_list(of_isaac_lab_2(run)))
    said = " ".join(bench("history", "old").out.split())
    assert ("no date, run 5: regression" in said, "8 runs do not say when they ran" in said) == (True, True)
    assert bench("report", "old", "--output", "report.html").code == 0
    assert "1970-" not in Path("report.html").read_text()
    bench("convert", "old", "--to", "csv", "--output_path", "csv")
    assert {row["start_time_utc"] for row in csv.DictReader(Path("csv/runs.csv").read_text().splitlines())} == {""}


@pytest.mark.parametrize("era", [dict, of_isaac_lab_2])
@pytest.mark.parametrize("form", [phase_list, omniperf])
@pytest.mark.parametrize("damage", ["cut off", "timed anything"])
def test_a_damaged_run_fails_a_gate_and_is_left_out_of_a_history(bench, era, form, damage):
    saved("old/good.json", phase_list(non_rl()))
    path = saved("old/bad.json", form(era(changed(run_of_day(1), {"/runtime": REMOVED}))))
    if damage == "cut off":
        path.write_text(path.read_text()[:600])
    gate, overview = bench("compare", "old/good.json", "old"), bench("history", "old")
    assert (gate.code, damage in gate.err, overview.code, damage in overview.err) == (1, True, 0, True)


@pytest.mark.parametrize("workflow", ["benchmark_camera", "benchmark_runtime", "benchmark_startup"])
@pytest.mark.parametrize("form", [phase_list, omniperf])
def test_the_phases_of_another_benchmark_are_no_run(bench, workflow, form):
    saved("old/other.json", form({name: rows | {"workflow_name": workflow} for name, rows in non_rl().items()}))
    saved("old/run.json", fixture("runtime"))
    outcome = bench("convert", "old/other.json", *IMPORT, "new")
    assert (outcome.code, "Bundles come from the schema formatter [other-format]" in outcome.err) == (1, True)
    assert shown(bench, "old") == ["old/run.json"]


def test_flat_files_are_read_as_users_store_them(bench):
    lines = "\r\n".join(
        json.dumps(form(run_of_day(day)), sort_keys=True) for day, form in enumerate((phase_list, omniperf))
    )
    Path("runs.jsonl.gz").write_bytes(gzip.compress(lines.encode("utf-16")))
    assert len(shown(bench, ".")) == 2
    assert bench.process("convert", "-", *IMPORT, "new", input=json.dumps(omniperf(rsl_rl()))).code == 0
    assert read_bundle_file("new/stdin.json").run.framework == "rsl_rl"
