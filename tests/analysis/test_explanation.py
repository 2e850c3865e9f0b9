"""What is named as a cause, on profiles whose figures are made up."""

import json
import random

import pytest

from isaaclab_bench.analysis.explanation.rendering import markdown, record
from isaaclab_bench.analysis.explanation.stored import explain_pairs, explain_runs
from isaaclab_bench.formats.speedscope import speedscope_json
from isaaclab_bench.schema import Evidence, Profile, parse_bundle
from tests.support.bundles import fixture

MS = 1e-3
TEMPLATE = parse_bundle(fixture("runtime"))


def profiled(stacks, *, edited=(), cheap=(), slowed=None, speed=1.0, syncs=(), config=None):
    """`stacks` has the milliseconds of each "part function function". The sampler slows those in `slowed`."""
    paths = {tuple(path.split()): ms * MS * speed for path, ms in stacks.items()}
    parts = {path[0]: sum(each for other, each in paths.items() if other[0] == path[0]) for path in paths}
    names = {name for path in paths for name in path[1:]} | {*cheap}
    profile = Profile(
        steps=100,
        synchronized=False,
        parts=[{"name": name, "own_s": seconds, "source": "terms.py:1"} for name, seconds in parts.items()],
        functions={name: {"source": f"{name}.py:1", "digest": str(name in edited)} for name in names},
        stacks=[
            {
                "part": part,
                "functions": inner,
                "lines": [2] * len(inner),
                "sampled_s": seconds * (3 if slowed in inner else 1),
            }
            for (part, *inner), seconds in paths.items()
        ],
        config=config or {},
    )
    places = [
        dict(zip(("source", "call", "function", "part", "line_digest", "per_step"), each, strict=True))
        for each in syncs
    ]
    counted = {"steps": 10, "per_step": sum(each[-1] for each in syncs), "places": places}
    return TEMPLATE.model_copy(update={"evidence": Evidence(kind="runtime", profile=profile, syncs=counted)})


def explained(old, new, *, noise=0.005, seed=0, pairs=4, before=None, **after):
    draw = random.Random(seed)

    def noisy(stacks):
        return {path: ms * draw.lognormvariate(0, noise) for path, ms in stacks.items()}

    speeds = [draw.uniform(0.7, 1.3) for _ in range(pairs)]
    sides = [
        (profiled(noisy(old), speed=speed, **before or {}), profiled(noisy(new), speed=speed, **after))
        for speed in speeds
    ]
    return explain_pairs(sides, 16)


def causes(explanation):
    """Each with its share of the candidate's step, which the machine's speed does not change."""
    return [(each.name, round(each.added_seconds_per_step / explanation.step_s, 1)) for each in explanation.causes]


def test_a_new_term_is_named_with_what_else_differs():
    found = explained(
        {"physics": 7, "rewards.old": 0.01},
        {"physics": 7, "rewards.neighbour": 3},
        before={
            "config": {"decimation": "2", "rewards.old.weight": "1"},
            "syncs": [("a.py:5", "bool", "m:f", "physics", "if x", 1)],
        },
        config={"decimation": "4", "rewards.neighbour.weight": "1"},
        syncs=[
            ("terms.py:12", "item", "m:g", "rewards.neighbour", "x.item()", 1024),
            ("a.py:9", "bool", "m:f", "physics", "if x", 1),
        ],
    )
    assert found.summary.endswith("of the added time is in rewards.neighbour, which is new.")
    assert (causes(found), found.is_settled) == ([("rewards.neighbour", 0.3)], True)
    assert (found.new_parts, found.removed_parts) == (("rewards.neighbour",), ("rewards.old",))
    assert list(map(str, (*found.counts, *found.config))) == [
        "syncs (item) at terms.py:12: 0 -> 1,024",
        "decimation: 2 -> 4",
    ]
    assert "0 -> 1,024" in str(found).splitlines()[2]
    assert "no change" in str(found).splitlines()[3]


BASE = {"unattributed m:E.step m:physics m:spin": 6, "unattributed m:E.step m:reward m:spin": 1}


@pytest.mark.parametrize(
    ("new", "keywords", "named"),
    [
        pytest.param({"m:reward m:spin": 4}, {"edited": ["m:reward"]}, [("m:reward", 0.3)], id="an edited caller"),
        pytest.param({"m:reward m:spin": 4}, {}, [("m:reward", 0.3)], id="a helper that another caller uses too"),
        pytest.param({"m:reward": 3}, {"slowed": "m:reward"}, [("m:reward", 0.3)], id="code that the sampler slows"),
        pytest.param(
            {"m:new m:a": 1.5, "m:new m:spin": 1.5}, {"edited": ["m:E.step"]}, [("m:new", 0.3)], id="a new function"
        ),
        pytest.param(
            {"m:reward other:f": 3},
            {"before": {"cheap": ["other:f"]}, "edited": ["other:f"]},
            [("other:f", 0.3)],
            id="another package",
        ),
        pytest.param(
            {"m:reward m:spin": 3, "m:physics m:spin": 7},
            {"edited": ["m:reward", "m:physics"]},
            [("m:reward", 0.2), ("m:physics", 0.1)],
            id="two causes",
        ),
    ],
)
def test_a_plain_envs_cause_is_a_function(new, keywords, named):
    new = BASE | {f"unattributed m:E.step {path}": ms for path, ms in new.items()}
    assert causes(explained(BASE, new, **keywords)) == named


def test_a_subclass_that_wraps_the_whole_step_is_blamed_only_for_its_own_part():
    new = {path.replace(" ", " m:Sub.step ", 1): ms for path, ms in BASE.items()}
    found = explained(BASE, new | {"unattributed m:Sub.step m:Sub.extra m:spin": 3})
    assert (causes(found), found.causes[0].is_new) == ([("m:Sub.extra", 0.3)], True)


def test_a_property_that_slows_several_terms_is_one_cause():
    old = {"physics": 6.7} | {f"{term} m:{term} m:Data.speed": 0.1 for term in "abc"}
    found = explained(old, old | {f"{term} m:{term} m:Data.speed": 1.1 for term in "abc"})
    assert (causes(found), sorted(found.causes[0].parts)) == ([("m:Data.speed", 0.3)], ["a", "b", "c"])


def test_a_new_sync_is_told_from_those_that_moved_or_were_reworded():
    old = [("t.py:5", "item", "m:f", "a", "first", 1), ("t.py:7", "bool", "m:f", "a", "if x", 1)]
    new = [("t.py:6", "item", "m:f", "a", "first", 1), ("t.py:9", "bool", "m:f", "a", "if y", 1)]
    found = explained({"a": 1}, {"a": 1}, before={"syncs": old}, syncs=[*new, ("t.py:7", "item", "m:f", "a", "new", 1)])
    assert list(map(str, found.counts)) == ["syncs (item) at t.py:7: 0 -> 1"]
    assert found.summary.endswith("The syncs (item) at t.py:7 went from 0 to 1 a step.")


def test_the_first_line_names_no_helper_for_one_of_its_callers():
    assert explain_runs([profiled(BASE)]).summary == "A step takes 7 ms. 86% of it is in m:physics."


def test_further_pairs_look_for_the_function_where_none_shows_yet():
    found = [explained({"unattributed": 7}, {"unattributed": 10}, pairs=pairs) for pairs in (4, 8)]
    assert [(causes(each), each.is_settled) for each in found] == [([("step", 0.3)], False), ([("step", 0.3)], True)]


def test_a_faster_candidate_has_no_cause():
    found = explained({"physics": 7, "rewards": 3}, {"physics": 7, "rewards": 1})
    assert (found.causes, found.summary.partition(" ")[2]) == ((), "faster. The largest saving is in rewards.")


def test_noise_names_no_cause_and_says_that_it_cannot_tell():
    found = explained({"physics": 7}, {"physics": 7}, noise=0.2, seed=1)
    assert (found.causes, found.is_settled) == ((), False)
    assert found.summary.startswith("Cannot tell")


def test_identical_sides_seldom_get_a_cause():
    step = {f"part{number}": 1 for number in range(8)}
    assert sum(bool(explained(step, step, noise=0.05, seed=seed).causes) for seed in range(150)) <= 3


def test_names_from_a_file_stay_text():
    name = "`|<b>\x1b[2J@you"
    found = explained({"physics": 7}, {"physics": 7, name: 3}, config={name: name})
    assert "\x1b" not in str(found) + markdown(found)
    assert "| `` `\\|<b>\\x1b[2J@you `` |" in markdown(found)
    assert record(found)["causes"][0]["name"] == name


def test_a_damaged_tree_still_shows():
    parts = [{"name": "a", "parent": "b", "own_s": 1}, {"name": "b", "parent": "a"}, {"name": "c", "parent": "gone"}]
    stacks = [{"part": "a", "functions": ["f"], "lines": [], "sampled_s": 1}]
    profile = Profile(steps=1, synchronized=False, parts=[*parts[:2], parts[2] | {"source": "x:y"}], stacks=stacks)
    bundle = TEMPLATE.model_copy(update={"evidence": Evidence(kind="runtime", profile=profile)})
    assert str(explain_runs([bundle])).startswith("A step takes 1 s.")
    assert json.loads(speedscope_json("task", profile))["profiles"][0]["weights"] == [1]
