"""What a release offered or stored keeps working."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from isaaclab_bench import read_bundle_file, read_bundles, write_bundle_file
from isaaclab_bench.experiments.bisection.folder import _read as read_record
from isaaclab_bench.experiments.sweep import preflight
from isaaclab_bench.schema.pointers import pointer, resolve, walk
from tests.support import pages
from tests.support.surface import surface

RELEASED = Path(__file__).parent / "fixtures" / "released"
STORED = sorted(RELEASED.rglob("benchmark_*.json"))

report = pages.report


def test_no_public_name_parameter_or_flag_is_lost():
    released = (RELEASED / "surface.txt").read_text().splitlines()
    assert {"compare(threshold) at 2", "runtime --num_envs"} <= set(released)
    assert sorted(set(released) - set(surface())) == []


def test_a_stored_bundle_of_every_kind_opens_whole(tmp_path):
    assert {read_bundle_file(path).kind for path in STORED} == {"runtime", "startup", "training", "play"}
    for path in STORED:
        write_bundle_file(read_bundle_file(path), tmp_path / "again.json")
        again, stored = (json.loads(each.read_text()) for each in (tmp_path / "again.json", path))
        leaves = {pointer(steps): value for steps, value in walk(stored) if not isinstance(value, dict | list)}
        assert {location: resolve(again, location) for location in leaves} == leaves


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("sweep-*")), ids=lambda folder: folder.name)
def test_a_stored_sweep_is_known_to_be_finished(bench, monkeypatch, folder):
    shutil.copytree(folder, "out")
    monkeypatch.setattr(
        "isaaclab_bench.experiments.sweep.executors.preflight",
        lambda *_, **__: preflight.Preflight(None, {"python": "3.11.7"}, {}),
    )
    outcome = bench("sweep", "out/sweep.yaml", "--output_path", "out", "--json")
    assert [run["status"] for run in outcome.json()["runs"]] == ["completed"] * len(read_bundles(folder))
    assert read_bundles("out") == read_bundles(folder)
    assert bench("report", "out", "--output", "report.html").code == 0


def test_a_stored_ab_test_and_bisection_give_their_findings_again(report):
    (record,) = RELEASED.glob("bisect-1/*/bisect-record.yaml")
    assert len(read_record(record.parent).trials) == 3
    regression, culprit, cause = report([RELEASED / "ab-lockstep", RELEASED / "bisect-1"]).findings
    assert regression.startswith("Regression robot:Balance (runtime, 64 envs) is 55.6% slower")
    assert culprit.startswith("Culprit Commit 1a17711beffd, “Rewrite the reward”, made robot:Balance")
    assert cause.endswith("mostly at robot.py:15.")


def test_a_stored_search_for_the_env_count_and_a_stored_trace_give_their_findings_again(report):
    assert "still rising at 16 envs, where --max_envs ended the search" in report(RELEASED / "scale-1").answer
    assert "of RAM in 1,000 steps at leaky.py:8" in report(RELEASED / "evidence-1.1").section("answer")


def test_the_sides_of_a_stored_ab_test_without_evidence_are_never_averaged(bench):
    folder = RELEASED / "ab-no-evidence"
    reported = bench("report", folder, "--output", "report.html", "--json").json()
    assert (reported["runs"], reported["verdict"]) == (4, "inconclusive")
    assert bench("convert", folder, "--to", "csv", "--output_path", "csv").code == 0
    rows = csv.DictReader(Path("csv/summary.csv").read_text().splitlines())
    means = [(row["options"], row["runs"]) for row in rows if row["metric"] == "total_fps"]
    assert means == [("ab_side=baseline", "4"), ("ab_side=candidate", "4")]
