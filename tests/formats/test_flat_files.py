"""The json, osmo and omniperf files of the workflows."""

import json
import math
import re
from pathlib import Path

import pytest

from isaaclab_bench.formats.bundle_rows import flat_result
from isaaclab_bench.formats.formatters import format_files
from isaaclab_bench.options.requests import FORMATTERS
from isaaclab_bench.schema import BundleWarning, parse_bundle
from tests.support.bundles import FIXTURES, changed, fixture
from tests.support.flat_files import files_in, outline, strict_json

RUN = ("runtime", "--task", "CartPole-v1", "--num_steps", 5, "--in_process")
# Isaac Lab takes these from its live recorders and its success tracker, so a stored bundle of its own lacks them.
NOT_IN_ITS_BUNDLES = "Memory (VMS|USS|RSS n)|CPU Utilization n|gymnasium_version|Success (Rate|Conv|Passed)"
ALWAYS_OURS = "GPU (Memory Used|Utilization) (peak|n)|Memory (VMS|USS)"


def rendered(data, formatter):
    texts = format_files(formatter, flat_result(parse_bundle(data)))
    return {suffix: strict_json(text) for suffix, text in texts.items()}


def without(pattern, entries):
    return [entry for entry in entries if not re.search(pattern, str(entry))]


@pytest.mark.parametrize("kind", ["runtime", "training"])
@pytest.mark.parametrize("formatter", ["json", "osmo", "omniperf"])
def test_convert_gives_the_files_that_isaac_lab_wrote_beside_the_bundle(bench, kind, formatter):
    folder = FIXTURES / "formats" / kind
    (source,) = folder.glob("*_schema.json")
    assert bench("convert", source, "--to", formatter, "--output_path", "out").code == 0
    ours = {name.replace("_schema", ""): content for name, content in files_in("out").items()}
    theirs = {name: content for name, content in files_in(folder).items() if f"_{formatter}" in name}
    assert list(ours) == list(theirs)
    for name, content in theirs.items():
        expected = without(NOT_IN_ITS_BUNDLES, outline(content))
        assert without(ALWAYS_OURS, outline(ours[name])) == expected, name


@pytest.mark.parametrize("name", ["runtime", "runtime-sync-breakdown", "training-rsl_rl", "play", "startup"])
def test_every_format_holds_the_same_values(name):
    data = fixture(name)
    phases, (omniperf,) = rendered(data, "json")[""], rendered(data, "omniperf").values()
    assert rendered(data, "summary")[""] == phases
    assert rendered(data, "osmo") == {f"_{phase}": values for phase, values in omniperf.items()}
    rows = [(phase["phase_name"], row) for phase in phases for row in phase["measurements"] if row["type"] == "single"]
    assert len(rows) > 10
    for phase, row in rows:
        assert omniperf[phase][row["name"].split(" ", 2)[2]] == row["value"]
        assert not (re.search("FPS|per Second", row["name"]) and row["unit"] in ("ms", "s"))


@pytest.mark.parametrize("formatter", ["osmo", "omniperf"])
def test_a_curve_that_has_no_place_is_named(formatter, caplog):
    rendered(fixture("training-rsl_rl"), formatter)
    assert "leave out 'Rewards' (train), 'Episode Lengths' (train)" in caplog.text


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_a_diverged_run_is_strict_json_that_says_what_was_not_finite(formatter):
    diverged = {"/learning/reward/final_raw": math.nan, "/learning/reward/series_per_iter/0": math.nan}
    data = changed(fixture("training-rsl_rl"), diverged | {"/extra": {"gain": math.inf}})
    with pytest.warns(BundleWarning):
        text = json.dumps(rendered(data, formatter))
    assert '"/learning/reward/final_raw": "NaN"' in text
    assert '"/extra/gain": "Infinity"' in text
    assert "Last Reward" not in text


@pytest.mark.parametrize(
    ("reached_at", "holds", "expected"),
    [(3, True, (3, 1)), (None, False, (-1, 0)), (2, False, (-1, 0)), (2, None, (None, None))],
    ids=["holds", "never", "lost", "unknown"],
)
def test_the_success_rows_judge_the_last_window(reached_at, holds, expected):
    target = {"threshold": 0.3, "window": 2, "stops_training": False, "iteration": reached_at, "holds_at_end": holds}
    evidence = {"kind": "training", "training": {"target": target}}
    data = changed(fixture("training-rsl_rl"), {"/success_rate": 0.123456, "/evidence": evidence})
    train = rendered(data, "osmo")["_train"]
    assert (train.get("Success Converged At Iter"), train.get("Success Passed")) == expected
    assert train["Success Rate (tail mean)"] == 0.1235


@pytest.mark.slow
def test_a_training_run_has_the_rows_of_isaac_labs(bench):
    task = ("--task", "tests.support.learning_tasks:SucceedsFromTheThirdIteration", "--num_envs", 4, "--in_process")
    more = ("--max_iterations", 5, "--success_window", 2, "--benchmark_formatter", "json")
    assert bench("training", "--rl_library", "rsl_rl", *task, *more).code == 0
    (ours,) = files_in(".").values()
    theirs = files_in(FIXTURES / "formats" / "training")["benchmark_training_Isaac-Cartpole-Direct_json"]
    for phase in ("benchmark_info", "startup", "train"):
        assert [row for row in outline(ours) if row[0] == phase] == [row for row in outline(theirs) if row[0] == phase]
    train = next(phase["measurements"] for phase in ours if phase["phase_name"] == "train")
    assert [row["value"] for row in train[-3:]] == [1.0, 4, 1]


def test_a_run_lists_exactly_the_files_that_it_wrote_and_validate_passes_over_the_flat_ones(bench):
    (run,) = bench(*RUN, "--benchmark_formatter", ",".join(FORMATTERS), "--json").json()["runs"]
    assert sorted(map(Path, run["output_paths"])) == sorted(Path.cwd().iterdir())
    expected = [name.replace("Isaac-Cartpole-Direct", "CartPole-v1") for name in files_in(FIXTURES / "formats/runtime")]
    assert list(files_in(".")) == expected
    assert len(bench("validate", ".", "--json").json()["results"]) == 1


def test_the_older_flag_takes_the_older_names(bench):
    assert bench(*RUN, "--benchmark_backend", "JSONFileMetrics,OmniPerfKPIFile,OsmoKPIFile,LocalLogMetrics").code == 0
    assert {name.split("_")[3] for name in files_in(".")} == {"json", "omniperf", "osmo", "summary"}


def test_the_two_flags_may_not_disagree(bench):
    assert "only one" in bench(*RUN, "--benchmark_backend", "json", "--benchmark_formatter", "osmo").refusal()
