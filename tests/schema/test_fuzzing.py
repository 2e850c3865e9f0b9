"""Whatever the reader is given, it raises `BundleError` or returns a bundle that everything else can take.

`FUZZ_ROUNDS=20000 pytest tests/schema/test_fuzzing.py` runs more. A failure names the seed that reproduces it.
"""

import copy
import gzip
import json
import math
import os
import random

import pytest

from isaaclab_bench import BundleError, parse_bundle
from isaaclab_bench.cli.bundle_view import bundle_record, print_bundle
from isaaclab_bench.cli.output import print_json
from isaaclab_bench.schema import check_content
from isaaclab_bench.schema.pointers import pointer, walk
from isaaclab_bench.schema.storage.writing import bundle_json
from tests.support.bundles import changed, fixture
from tests.support.older import draft_startup, draft_training, merged

pytestmark = pytest.mark.filterwarnings("ignore::isaaclab_bench.schema.BundleWarning")

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "300"))
NAMES = ("runtime", "runtime-sync-breakdown", "training-rsl_rl", "play", "startup")
NUMBERS = (0, -0.0, 1, -1, 0.5, 5e-324, 1e-300, 1e300, 1.7e308, -1.7e308, 2**53 - 1, 2**64, 10**400)
NON_FINITE = (math.nan, math.inf, -math.inf)
TEXTS = ("", "/", "~", "\x00\x1b[2J", "\ud800", "[/b]", "é😀", "1.0", "1.3", "1.99", "2.0", "crashed", "skrl", "/run")
ANYTHING = (*NUMBERS, *NON_FINITE, *TEXTS, None, True, [], {}, [None], [[]], {"": {}}, [{}], {"mean": math.nan})
KEYS = ("evidence", "phases", "learning", "reward", "backend", "config", "extra", "kind", "success_rate", *TEXTS)
TOKENS = (b"{", b"}", b"[", b"]", b",", b'"', b"\\", b"\\ud800", b"\x00", b"\xff", b"NaN", b"e999", b"-", b"9" * 5000)


def _evidence(kind):
    steps = {"basis": "completion", "count": 4, "steady_state": False, "sample_s": [0.1, 0.2]}
    return {
        "kind": kind,
        "tool_version": "0.1.0",
        "labels": {"branch": "main"},
        "engine": {"name": "gymnasium", "device": "cpu"},
        "request": {"task": "Example-v0", "overrides": ["a=1"]},
        "steps": steps | dict.fromkeys(("min_s", "p50_s", "p90_s", "p99_s", "max_s"), 0.1),
        "notices": ["a notice"],
        "unmeasured": ["/resources/gpu_util_pct/mean"],
        "unmeasured_reasons": {"/resources/gpu_util_pct": "no GPU"},
    }


@pytest.fixture(scope="module")
def shapes():
    current = [fixture(name) for name in NAMES]
    older = [merged(name, version) for name, version in zip(NAMES, ("1.0", "1.3", "1.2", "1.1", "1.0"), strict=True)]
    drafts = [draft_training(), draft_startup()]
    diverged = [
        changed(data, {"/learning/reward/series_per_iter/1": math.nan, "/learning/reward/final_raw": math.inf})
        for data in (current[2], older[2], drafts[0])
    ]
    upgraded = [json.loads(bundle_json(parse_bundle(data))) for data in (*drafts, *diverged)]
    ours = [data | {"evidence": _evidence(parse_bundle(data).kind)} for data in (*current, older[2])]
    shapes = [*current, *older, *drafts, *drafts, *diverged, *upgraded, *ours]
    assert all(parse_bundle(data) for data in shapes)
    return shapes


def changed_structure(data, rng):
    data = copy.deepcopy(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        values = list(walk(data))
        parent = rng.choice([value for _, value in values if isinstance(value, dict | list) and value])
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        choice, other = rng.random(), rng.choice((rng.choice(ANYTHING), rng.choice(values)[1]))
        if choice < 0.55 and not isinstance(parent[key], dict | list):  # The same type gets further in.
            parent[key] = rng.choice(TEXTS if isinstance(parent[key], str) else NUMBERS + NON_FINITE)
        elif choice < 0.7:
            del parent[key]
        elif choice < 0.85 and isinstance(parent, dict):
            parent[rng.choice(KEYS)] = copy.deepcopy(other)
        else:
            parent[key] = copy.deepcopy(other)
    return json.dumps(data).encode()


def changed_bytes(data, rng):
    text = rng.choice(("{0}", "{0}", "{0}\n{0}", "[{0},{0}]")).format(json.dumps(data))
    raw = text.encode(rng.choice(("utf-8", "utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")))
    raw = bytearray(gzip.compress(raw, mtime=0) if rng.random() < 0.15 else raw)
    for _ in range(rng.choice((1, 1, 3))):
        start = rng.randrange(len(raw) + 1)
        pieces = (b"", rng.randbytes(1), b"%d" % rng.randrange(10), rng.choice(TOKENS), raw[start : start + 40] * 2)
        raw[start : start + rng.choice((0, 1, 1, 1, 40, len(raw)))] = rng.choice(pieces)
    return bytes(raw)


def is_accepted(content):
    verdicts = list(check_content(content, "fuzzed.json"))
    for verdict in verdicts:
        assert (verdict.bundle is None) == any(problem.severity == "error" for problem in verdict.problems)
        assert all(str(problem).encode() for problem in verdict.problems)
    try:
        bundle = parse_bundle(content)
    except BundleError:
        assert len(verdicts) > 1 or verdicts[0].bundle is None
        return False
    assert [bundle] == [verdict.bundle for verdict in verdicts]
    print_bundle(bundle, with_notices=True)
    print_json(bundle_record(bundle))
    assert parse_bundle(bundle_json(bundle)) == bundle
    return True


@pytest.mark.slow
@pytest.mark.parametrize("change", [changed_structure, changed_bytes])
def test_any_input_gives_a_usable_bundle_or_our_own_error(shapes, change, capsys):
    outcomes = set()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        content = change(rng.choice(shapes), rng)
        try:
            outcomes.add(is_accepted(content))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        capsys.readouterr()
    assert outcomes == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize("extreme", [0, 1.7e308, 5e-324])
@pytest.mark.parametrize("data", [fixture("runtime"), draft_training()], ids=["runtime", "draft"])
def test_no_extreme_number_overflows_what_is_derived_from_it(data, extreme):
    places = [pointer(steps) for steps, value in walk(data) if type(value) in (int, float)]
    assert {is_accepted(json.dumps(changed(data, {place: extreme}))) for place in places} == {True, False}
