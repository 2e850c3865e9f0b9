import importlib

import pytest

import isaaclab_bench


@pytest.mark.parametrize(
    "suffix",
    [
        "",
        ".schema",
        ".builders",
        ".recorders",
        ".metrics",
        ".interfaces",
        ".profiling",
        ".measurements",
        ".serialize",
        ".plugins",
    ],
)
def test_every_public_name_loads(suffix):
    module = importlib.import_module(f"isaaclab_bench{suffix}")
    assert [name for name in module.__all__ if not hasattr(module, name)] == []


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="nope"):
        _ = isaaclab_bench.nope
