import gzip
import json
from pathlib import Path

import pytest

from isaaclab_bench import read_bundle_file, read_bundles
from tests.support.bundles import fixture
from tests.support.older import draft_training, merged

pytestmark = pytest.mark.filterwarnings("ignore::isaaclab_bench.BundleWarning")

UPGRADE = ("--to", "schema", "--output_path")
RUN = ("runtime", "--task", "CartPole-v1", "--num_steps", 5, "--output_path", "out")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


@pytest.fixture
def old(bench):
    Path("old/may").mkdir(parents=True)
    Path("old/may/training.json").write_text(json.dumps(draft_training()))
    Path("old/runs.jsonl.gz").write_bytes(gzip.compress((json.dumps(merged("runtime", "1.2")) + "\n").encode() * 2))
    Path("old/profile_timings.json").write_text('{"timings_ms": []}')
    return contents("old")


def test_a_folder_is_upgraded_in_its_own_layout(bench, old):
    outcome = bench("convert", "old", *UPGRADE, "new")
    assert outcome.code == 0
    assert "training.json" in outcome.err
    assert sorted(contents("new")) == ["may/training.json", "runs_1.json", "runs_2.json"]
    assert read_bundles("new") == read_bundles("old")
    assert json.loads(Path("new/runs_1.json").read_text())["schema_version"] == "1.4"
    assert contents("old") == old


def test_an_original_is_never_overwritten(bench, old):
    outcome = bench("convert", "old/may", *UPGRADE, "old/may")
    assert (outcome.code, "never overwritten" in outcome.err, contents("old")) == (1, True, old)


def test_converting_again_into_a_subfolder_changes_nothing(bench, old):
    first = bench("convert", "old", *UPGRADE, "old/new", "--json")
    again = bench("convert", "old", *UPGRADE, "old/new", "--json")
    assert (again.code, again.json()) == (0, first.json())


def test_files_of_one_name_both_survive_and_a_bad_one_stops_nothing(bench):
    for folder, text in (("a", json.dumps(fixture("play"))), ("b", "{"), ("c", json.dumps(fixture("runtime")))):
        Path(folder).mkdir()
        Path(folder, "run.json").write_text(text)
    outcome = bench("convert", "a/run.json", "b/run.json", "c/run.json", *UPGRADE, "new")
    assert (outcome.code, "cut off" in outcome.err) == (1, True)
    assert sorted(bundle.kind for bundle in read_bundles("new")) == ["play", "runtime"]


def test_standard_input_converts(bench):
    assert bench.process("convert", "-", *UPGRADE, "new", input=json.dumps(draft_training())).code == 0
    assert read_bundle_file("new/stdin.json").kind == "training"


def test_schema_v1_output_gets_the_bundle_too_and_is_replaced(bench):
    Path("latest.json").write_text("old")
    paths = bench(*RUN, "--schema_v1_output", "latest.json", "--json").json()["runs"][0]["output_paths"]
    assert paths[1:] == ["latest.json"]
    assert Path("latest.json").read_text() == Path(paths[0]).read_text()


def test_schema_v1_output_is_refused_where_it_cannot_hold_the_result(bench):
    assert "several repeats" in bench(*RUN, "--schema_v1_output", "x.json", "--repeats", 2).refusal()
    assert "is a folder" in bench(*RUN, "--schema_v1_output", ".").refusal()
