import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from isaaclab_bench.schema import (
    BundleError,
    CProfileFunction,
    Evidence,
    GitState,
    MeanStd,
    RunConfig,
    RuntimeBundle,
    parse_bundle,
)
from isaaclab_bench.schema.storage.writing import bundle_json
from tests.support.bundles import FIXTURES, changed, fixture

NUMBERS = ["/run/duration_s", "/runtime/total_fps/std", "/run/seed", "/hardware/cpu_count"]


def test_a_whole_float_is_an_integer_and_an_integer_is_a_number():
    run = parse_bundle(changed(fixture("runtime"), {"/run/seed": 3.0, "/run/num_envs": 3.0, "/run/duration_s": 3})).run
    assert repr((run.seed, run.num_envs, run.duration_s)) == "(3, 3, 3.0)"


@pytest.mark.parametrize(
    ("location", "value"),
    [
        *((location, value) for location in NUMBERS for value in ("3", True, [3], np.True_, np.str_("3"))),
        ("/run/seed", 3.5),
        ("/run/duration_s", 10**400),
        ("/run/task", 3),
        ("/run/config/presets", "newton"),
        ("/versions/git_dirty", 1),
        ("/versions/git_dirty", "true"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_nothing_else_is_coerced(location, value):
    data = changed(fixture("runtime"), {location: value})
    with pytest.raises(BundleError) as refusal:
        parse_bundle(data)
    assert [problem.pointer for problem in refusal.value.problems] == [location]
    with pytest.raises(ValidationError):
        RuntimeBundle(**data)


@pytest.mark.parametrize("spelling", ["2026-09-01T10:00:00Z", "2026-09-01T12:00:00+02:00", "2026-09-01 10:00:00"])
def test_a_time_is_read_into_utc(spelling):
    bundle = parse_bundle(changed(fixture("runtime"), {"/run/start_time_utc": spelling}))
    assert bundle.run.start_time_utc == "2026-09-01T10:00:00+00:00"


def test_a_bundle_and_its_parts_are_frozen():
    bundle = parse_bundle(fixture("runtime"))
    for model, name in ((bundle, "extra"), (bundle.runtime.total_fps, "mean"), (bundle.run, "not_a_field")):
        with pytest.raises(ValidationError, match="frozen"):
            setattr(model, name, 1.0)


def test_a_constructor_refuses_an_unknown_keyword_at_any_depth():
    with pytest.raises(ValidationError, match="peek"):
        MeanStd(mean=1, std=0, peek=2)
    with pytest.raises(TypeError, match="peek"):
        MeanStd(1, 0, peek=2)
    with pytest.raises(ValidationError, match=r"run\.sead"):
        RuntimeBundle(**changed(fixture("runtime"), {"/run/sead": 1}))


def test_fields_are_taken_by_position_in_file_order():
    assert MeanStd(1.0, 2.0, peak=3.0) == MeanStd(mean=1.0, std=2.0, peak=3.0)
    assert RunConfig("physx", "ovrtx").rendering_backend == "ovrtx"
    assert RuntimeBundle(*fixture("runtime").values()) == parse_bundle(fixture("runtime"))


@pytest.mark.parametrize(("args", "kwargs"), [((1, 0, 1, 1), {}), ((1, 0), {"mean": 1})])
def test_surplus_arguments_are_refused(args, kwargs):
    with pytest.raises(TypeError):
        MeanStd(*args, **kwargs)


def test_numpy_scalars_become_python_ones():
    row = CProfileFunction(np.str_("f"), np.float32(0.5), np.int64(2), np.int32(3))
    assert [(type(value), value) for _, value in row] == [(str, "f"), (float, 0.5), (float, 2.0), (int, 3)]
    assert GitState("abc", dirty=np.True_).dirty is True
    extra = {"a": np.float32(1), "b": np.int8(1), "c": np.True_}
    bundle = RuntimeBundle(**fixture("runtime") | {"extra": extra})
    assert json.dumps(bundle.extra) == '{"a": 1.0, "b": 1, "c": true}'


def test_text_from_an_undecodable_file_name_is_kept():
    path = b"/data/caf\xe9".decode(errors="surrogateescape")
    bundle = parse_bundle(changed(fixture("play"), {"/checkpoint_path": path}))
    assert parse_bundle(bundle_json(bundle)).checkpoint_path == path


@pytest.mark.parametrize("value", [(1, 2), {1: "one"}, b"raw"])
def test_free_form_data_must_come_back_from_a_file_as_it_went_in(value):
    with pytest.raises(ValidationError, match=r"request\.option\n +Input should be plain JSON"):
        Evidence("runtime", request={"option": value})


def test_defaults_are_not_shared():
    RunConfig("physx").presets.append("leak")
    assert RunConfig("physx").presets == []


def test_a_bundle_and_its_error_cross_a_process_boundary():
    bundle = parse_bundle(changed(fixture("runtime"), {"/newer": 1}))
    assert pickle.loads(pickle.dumps(bundle)) == bundle
    with pytest.raises(BundleError) as refusal:
        parse_bundle("[1]")
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_reading_a_bundle_imports_nothing_heavier_than_pydantic():
    script = """
import sys
import annotated_types, pydantic
pydantic.create_model("Warm", x=int)(x=1)
before = set(sys.modules)
from isaaclab_bench import read_bundle_file
read_bundle_file(sys.argv[1])
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, FIXTURES / "training-sb3.json"], text=True)
    assert set(printed.split()) - {"pydantic", "pydantic_core", "jiter", "lazy_loader"} == {"isaaclab_bench"}
