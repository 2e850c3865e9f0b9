"""The quick decoder gives what the thorough one gives, or stands back."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from isaaclab_bench.schema.storage.quick_decoding import usual_object

_strings = st.lists(st.sampled_from(["a", ":", r"\u003a", r"\u003A", r"\"", r"\\", " ", "{", "\xe9"]), max_size=2).map(
    lambda parts: '"' + "".join(parts) + '"'
)
_numbers = st.floats().map(json.dumps) | st.integers().map(str) | st.sampled_from(["-0", "1e400", "1E-400", "2.50e1"])


def _objects(values):
    members = st.tuples(_strings, st.sampled_from([":", " : ", "\n:"]), values).map("".join)
    return st.lists(members, max_size=3).map(lambda parts: "{" + ",".join(parts) + "}")


_values = st.recursive(
    _strings | _numbers | st.sampled_from(["null", "true"]),
    lambda inner: _objects(inner) | st.lists(inner, max_size=2).map(lambda items: f"[{','.join(items)}]"),
    max_leaves=6,
)


def _refusing_repeats(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


@settings(max_examples=500, derandomize=True)
@given(_objects(_values))
def test_what_it_accepts_has_no_repeated_key_and_the_same_values(text):
    if (value := usual_object(text, 64, 1000)) is not None:
        assert repr(value) == repr(json.loads(text, object_pairs_hook=_refusing_repeats))


@pytest.mark.parametrize(
    "text",
    [
        r'{"a": 1, "a": "\u003a"}',
        '{"a": [{"b": 1, "b": 1}]}',
        '{"a": [[{"b": 1, "b": 1}]]}',
        '{"a": [{"b": [{"c": 1}]}]}',
        '{"long": {}}',
        '{"a": "\ud800"}',
        "{} {}",
    ],
)
def test_it_stands_back(text):
    assert usual_object(text, max_depth=4, max_key_length=3) is None


def test_it_takes_the_files_that_isaac_lab_writes():
    text = (Path(__file__).parents[1] / "fixtures/isaaclab-3.0.0/runtime.json").read_text()
    assert usual_object(text, 64, 1000) == json.loads(text)
