import json
import math

import pytest
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from isaaclab_bench.schema import BundleError, BundleWarning, Figures, MeanStd, json_schemas, parse_bundle
from isaaclab_bench.schema.storage.writing import bundle_json
from tests.support.bundles import changed, fixture

ANY_BUNDLE = Draft202012Validator(json_schemas()["bundle-1.4"])
SPELLINGS = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


@pytest.mark.parametrize("word", SPELLINGS)
@pytest.mark.parametrize(
    ("name", "location"),
    [
        ("training-rsl_rl", "/learning/reward/series_per_iter/1"),
        ("training-rsl_rl", "/learning/reward/final_raw"),
        ("training-rsl_rl", "/learning/success_rate/final_ema"),
        ("training-rsl_rl", "/success_rate"),
        ("play", "/success_rate"),
        ("play", "/reward/mean"),
        ("startup", "/extra/loss~1value"),
        ("startup", "/extra/two\nlines"),
    ],
)
def test_a_diverged_value_reads_as_unmeasured_and_writes_as_strict_json(name, location, word):
    with pytest.warns(BundleWarning, match="not finite"):
        bundle = parse_bundle(json.dumps(changed(fixture(name), {location: SPELLINGS[word]})))
    assert bundle.evidence.non_finite == {location: word}
    assert Figures(bundle).get(location) is None
    assert Figures(bundle).why_unmeasured(location) == f"it was {word}"

    text = bundle_json(bundle)
    ANY_BUNDLE.validate(json.loads(text, parse_constant=pytest.fail))
    assert parse_bundle(text) == bundle


def test_the_finite_values_around_it_and_the_callers_data_are_left_alone():
    data = changed(fixture("training-rsl_rl"), {"/learning/reward/series_per_iter": [1.0, math.inf, 3.0]})
    before = json.dumps(data)
    with pytest.warns(BundleWarning):
        assert parse_bundle(data).learning.reward.series_per_iter == [1.0, None, 3.0]
    assert json.dumps(data) == before


@pytest.mark.parametrize("word", SPELLINGS)
@pytest.mark.parametrize(
    "location",
    ["/run/duration_s", "/run/seed", "/runtime/total_fps/peak", "/learning/ema_alpha", "/newer", "/run/newer"],
)
def test_anywhere_else_it_is_an_error_that_names_the_field(location, word):
    with pytest.raises(BundleError) as refusal:
        parse_bundle(json.dumps(changed(fixture("training-rsl_rl"), {location: SPELLINGS[word]})))
    assert [(problem.pointer, problem.found) for problem in refusal.value.problems] == [(location, word)]


def test_inside_free_form_data_the_error_names_the_very_value():
    data = changed(fixture("runtime"), {"/evidence": {"kind": "runtime", "request": {"limits": [1, math.inf]}}})
    with pytest.raises(BundleError, match=r"^/evidence/request/limits/1: "):
        parse_bundle(data)


@pytest.mark.parametrize("value", SPELLINGS.values())
def test_a_constructor_refuses_it(value):
    with pytest.raises(ValidationError, match="finite"):
        MeanStd(value, 0.0)
