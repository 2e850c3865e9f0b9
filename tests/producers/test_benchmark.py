import dataclasses
import errno
import json
import math
import os
import time
from pathlib import Path

import numpy as np
import pytest

from isaaclab_bench import (
    BaseIsaacLabBenchmark,
    BenchmarkMonitor,
    DictMeasurement,
    FloatMetadata,
    IntMetadata,
    ListMeasurement,
    Measurement,
    OutputError,
    SingleMeasurement,
    StatisticalMeasurement,
    TestPhase,
    UsageError,
    parse_bundle,
    read_bundle_file,
)
from tests.support.bundles import changed, fixture
from tests.support.commands import wait_until
from tests.support.flat_files import files_in, strict_json
from tests.support.records import EVERY_KIND

FLAT = ["json", "omniperf", "osmo", "summary"]


@pytest.fixture
def make(tmp_path):
    def make(formatters="omniperf", **keywords):
        return BaseIsaacLabBenchmark("demo", formatters, tmp_path, **{"use_recorders": False} | keywords)

    return make


def only_file(benchmark):
    (path,) = benchmark.finalize()
    return strict_json(path.read_text())


def test_the_default_is_one_omniperf_file(tmp_path):
    benchmark = BaseIsaacLabBenchmark("demo", output_path=str(tmp_path / "new" / "folder"), use_recorders=False)
    assert benchmark.finalize() == benchmark.output_paths == (Path(benchmark.output_file_path),)
    assert only_file(benchmark)["benchmark_info"]["workflow_name"] == "demo"


def test_every_record_is_written_or_named(make, tmp_path, caplog):
    benchmark = make(FLAT)
    benchmark.add_measurement("work", EVERY_KIND, IntMetadata("size", 4))
    assert sorted(benchmark.finalize()) == sorted(tmp_path.iterdir())
    files = files_in(tmp_path)
    values = {"size": 4, "count": 3, "label": "warm", "step_mean": 2.0, "step_std": 0.5, "step_n": 10}
    expected = {"phase": "work", "workflow_name": "demo", **values, "correct": False, "parts": {"a": 1.5}}
    assert files["benchmark_osmo_work"] == files["benchmark_omniperf"]["work"] == expected
    assert caplog.text.count("leave out 'samples' (work)") == 2
    read_back = TestPhase.from_json(files["benchmark_json"][1])
    assert read_back.measurements == [dataclasses.replace(row, name=f"demo work {row.name}") for row in EVERY_KIND]


@pytest.mark.parametrize("phase", ["work", "flow", "name", "a", "phase"])
def test_a_phase_may_be_named_like_part_of_a_key(make, tmp_path, phase):
    benchmark = make(FLAT)
    benchmark.add_measurement(phase, SingleMeasurement("t", 1, "s"))
    benchmark.finalize()
    assert files_in(tmp_path)[f"benchmark_osmo_{phase}"] == {"phase": phase, "workflow_name": "demo", "t": 1}


def test_a_repeated_name_loses_no_value(make):
    benchmark = make()
    benchmark.add_measurement(
        "work", [SingleMeasurement(name, n, "s") for n, name in enumerate(["t", "t", "t #1", "t"])]
    )
    assert list(only_file(benchmark)["work"].items())[2:] == [("t", 3), ("t #1", 2), ("t #1#", 0), ("t #2", 1)]


def test_numpy_values_and_a_list_that_grows_later_are_written(make, capsys):
    benchmark, samples = make("summary"), []
    rows = [SingleMeasurement("Mean t", np.float32(0.5), "s"), DictMeasurement("d", {np.int64(1): np.arange(2)})]
    benchmark.add_measurement("runtime", [*rows, ListMeasurement("l", samples)])
    samples.append(np.bool_(True))
    assert [row["value"] for row in only_file(benchmark)[1]["measurements"]] == [0.5, {"1": [0, 1]}, [True]]
    assert "t (mean): 0.50 s" in capsys.readouterr().out


def test_what_is_not_finite_is_null_and_named(make, tmp_path):
    benchmark = make(FLAT)
    rows = [StatisticalMeasurement("s", math.nan, 0.0, 1, "ms"), ListMeasurement("l", [1, np.float32("-inf")])]
    benchmark.add_measurement("work", [SingleMeasurement("t", math.inf, "s"), *rows], FloatMetadata("f", math.nan))
    benchmark.finalize()
    files, named = files_in(tmp_path), {"t": "Infinity", "s/mean": "NaN", "l/1": "-Infinity", "f": "NaN"}
    work = files["benchmark_osmo_work"]
    assert (work["t"], work["s_mean"], work["f"], work["non_finite"]) == (None, None, None, named)
    assert files["benchmark_json"][1]["metadata"][-1]["data"] == named


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (1.5, "1.5 is not a measurement"),
        ("text", "'text' is not a measurement"),
        (Measurement("bare"), "'bare'.* is not a measurement"),
        (IntMetadata("size", 1), "'size'.* is not a measurement"),
        (SingleMeasurement("odd", {1}, ""), "'odd' cannot be written: JSON has no form for a set"),
        (StatisticalMeasurement("odd", "1", 0.0, 1, ""), "The mean of 'odd' cannot be a str"),
        (SingleMeasurement(7, 1, ""), "must be a string, not 7"),
    ],
)
def test_a_bad_record_is_refused_at_once_with_its_whole_batch(make, record, words):
    benchmark = make()
    with pytest.raises(UsageError, match=words):
        benchmark.add_measurement("work", [SingleMeasurement("fine", 1, ""), record])
    assert list(only_file(benchmark)) == ["benchmark_info"]


def test_subclasses_and_other_packages_records_are_taken(make):
    class Seconds(SingleMeasurement):
        pass

    foreign = dataclasses.make_dataclass("SingleMeasurement", ["name", "value", "unit"])
    benchmark = make()
    benchmark.add_measurement("work", (Seconds("a", 1, "s"), foreign("b", 2, "s")))
    assert only_file(benchmark)["work"].items() >= {"a": 1, "b": 2}.items()


def test_no_workflow_metadata_vanishes(make):
    given = {"flag": True, "none": None, "shape": (2, 3), "path": Path("a"), "size": np.int64(4), "kind": int}
    benchmark = make(workflow_metadata={"metadata": [{"name": name, "data": data} for name, data in given.items()]})
    assert list(only_file(benchmark)["benchmark_info"].values())[3:] == [1, None, "[2, 3]", "a", 4, "<class 'int'>"]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"formatter_type": "jsno"}, "Did you mean json"),
        ({"formatter_type": "json", "backend_type": "osmo"}, "they differ"),
        ({"output_path": None}, "output_path is missing"),
        ({"output_path": __file__}, "it is a file"),
        ({"workflow_metadata": {"metadata": [{"name": "x", "value": 1}]}}, "needs a 'name' and 'data'"),
    ],
)
def test_a_mistake_is_refused_before_the_work(tmp_path, keywords, words):
    with pytest.raises(ValueError, match=words):
        BaseIsaacLabBenchmark("demo", **{"output_path": tmp_path} | keywords)


def test_finalize_is_safe_to_call_twice_and_later_records_are_refused(make, tmp_path):
    benchmark = make("json", use_recorders=True)
    (path,) = benchmark.finalize()
    path.write_text("changed")
    benchmark.update_manual_recorders()
    assert (benchmark.finalize(), path.read_text(), list(tmp_path.iterdir())) == ((path,), "changed", [path])
    with pytest.raises(RuntimeError, match="finalized"):
        benchmark.add_measurement("late", SingleMeasurement("t", 1, "s"))


def test_a_missing_bundle_stops_no_other_formatter_and_can_be_made_good(make, tmp_path):
    benchmark, bundle = make("schema,json", use_recorders=True), parse_bundle(fixture("runtime"))
    with pytest.raises(OutputError, match=r"schema formatter.*needs a bundle") as caught:
        benchmark.finalize()
    assert caught.value.output_paths == tuple(tmp_path.glob("*_json.json")) != ()
    benchmark.attach_bundle(parse_bundle(fixture("runtime-sync-breakdown")))
    benchmark.attach_bundle(bundle)
    schema, flat = benchmark.finalize()
    names = [row["name"] for phase in json.loads(flat.read_text()) for row in phase["measurements"]]
    assert read_bundle_file(schema) == bundle
    assert len(names) == len(set(names))
    assert {"demo runtime Mean Total FPS", "demo runtime CPU Utilization"} <= set(names)
    assert not any("Diagnostic" in name for name in names)


def test_the_flat_files_of_a_crashed_bundle_say_so(make):
    benchmark = make()
    benchmark.attach_bundle(changed(fixture("runtime"), {"/run/status": "crashed"}))
    assert only_file(benchmark)["benchmark_info"]["status"] == "crashed"


def test_a_with_block_records_the_machine_and_writes(make):
    with make(use_recorders=True) as benchmark, BenchmarkMonitor(benchmark, interval=0.01):
        began = time.process_time()
        wait_until(lambda: sum(range(10**6)) and time.process_time() - began > 0.05)
    written = only_file(benchmark)
    assert list(written) == ["benchmark_info", "runtime", "hardware_info", "version_info"]
    assert "status" not in written["benchmark_info"]
    assert written["runtime"]["System Memory RSS n"] > 1
    assert min(written["runtime"]["System Memory RSS"], written["runtime"]["CPU Utilization"]) > 0


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (KeyError("x"), "crashed"),
        (KeyboardInterrupt(), "interrupted"),
        (SystemExit(3), "crashed"),
        (SystemExit(), None),
    ],
)
def test_a_with_block_that_fails_keeps_its_rows_and_says_so(make, error, status):
    benchmark = make()
    benchmark.add_measurement("work", SingleMeasurement("t", 1, "s"))
    with pytest.raises(type(error)), benchmark:
        raise error
    written = strict_json(benchmark.output_paths[0].read_text())
    assert (written["work"]["t"], written["benchmark_info"].get("status")) == (1, status)


def test_a_full_disk_does_not_hide_the_error_of_a_with_block(make, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(KeyError, match="No space left"), make():
        raise KeyError("mine")


def test_frametimes_are_skipped_with_a_notice_without_kit(make, caplog):
    assert "frametime" not in only_file(make(use_recorders=True, frametime_recorders=True))
    assert "Kit is not running" in caplog.text
    assert "update_manual_recorders() was never called" in caplog.text
