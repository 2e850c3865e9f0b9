import dataclasses
import errno
import json
import math
import os
import resource
from contextlib import contextmanager

import pytest

from isaaclab_bench.schema import BundleError, MeanStd, parse_bundle, read_bundle_file, write_bundle_file
from tests.support.bundles import changed, fixture


@contextmanager
def room_for(size):
    """The kernel takes this many bytes of a file and refuses the rest, as on a disk that fills."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def bundle():
    return parse_bundle(fixture("runtime"))


def test_folders_are_created_and_only_the_file_remains(bundle, tmp_path):
    path = tmp_path / "a" / "b" / "run.json"
    write_bundle_file(bundle, str(path))
    assert list(path.parent.iterdir()) == [path]
    assert read_bundle_file(path) == bundle


@pytest.mark.parametrize("before", [{}, {"run.json": "the earlier file"}], ids=["new", "replacing"])
def test_a_disk_that_fills_in_mid_write_leaves_the_folder_as_it_was(bundle, tmp_path, before):
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(OSError, match=os.strerror(errno.EFBIG)), room_for(1000):
        write_bundle_file(bundle, tmp_path / "run.json")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("std", [-1.0, "3", math.nan])
def test_the_writer_refuses_what_got_past_the_constructor(bundle, tmp_path, std):
    runtime = bundle.runtime.model_copy(update={"total_fps": MeanStd.model_construct(mean=1.0, std=std)})
    with pytest.raises(BundleError, match=r"^/runtime/total_fps/std: "):
        write_bundle_file(bundle.model_copy(update={"runtime": runtime}), tmp_path / "run.json")
    assert not list(tmp_path.iterdir())


def test_a_dict_that_claims_to_be_a_bundle_is_checked(tmp_path):
    with pytest.raises(BundleError, match=r"^/run/seed: "):
        write_bundle_file(changed(fixture("runtime"), {"/run/seed": "1"}), tmp_path / "run.json")
    assert not list(tmp_path.iterdir())


def test_other_data_is_written_as_it_is_unless_it_is_not_finite(tmp_path):
    Scores = dataclasses.make_dataclass("Scores", ["values"])
    write_bundle_file(Scores([1.5]), tmp_path / "scores.json")
    with pytest.raises(BundleError, match=r"^/values/0: "):
        write_bundle_file(Scores([math.nan]), tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text()) == {"values": [1.5]}


def test_a_bundle_that_would_never_open_is_not_written(tmp_path):
    bundle = parse_bundle(fixture("startup"))
    beyond_the_limit = bundle.model_copy(update={"phases": {"x" * 1001: next(iter(bundle.phases.values()))}})
    with pytest.raises(BundleError, match="longer than the limit"):
        write_bundle_file(beyond_the_limit, tmp_path / "bundle.json")
    assert not list(tmp_path.iterdir())
