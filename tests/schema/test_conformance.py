"""The corpus is current and complete, and four validators agree on it and on mutated bundles."""

import json
import os
from collections import Counter

import pytest

from isaaclab_bench.schema import check_content
from isaaclab_bench.schema.export import MODELS
from isaaclab_bench.schema.models.rules import KNOWN_VERSIONS, RULES
from scripts.conformance import corpus_files
from scripts.format_reference import format_reference
from scripts.generate import CORPUS, REFERENCE
from tests.support.consumer import problems_by, published, schema_of, validator
from tests.support.mutations import mutations, valid_bundles
from tests.support.node import ajv_problems

MUTATIONS = int(os.environ.get("MUTATIONS", "400"))
SEED = int(os.environ.get("MUTATION_SEED", "0"))
CASES = published("conformance/manifest.json")["cases"]


def document(case):
    return published(f"conformance/{case['file']}")


def rows(problems):
    return {(problem["severity"], problem["rule"], problem["pointer"]) for problem in problems}


def python_problems(data):
    (checked,) = check_content(json.dumps(data, allow_nan=False))
    found = {(problem.severity, problem.rule, problem.pointer) for problem in checked.problems}
    assert (checked.bundle is None) == any(severity == "error" for severity, _, _ in found)
    # Python goes on to the rules after a schema error, which the others need not do.
    return {row for row in found if row[1] == "schema"} or found


def verdicts(documents, folder):
    """For each document, the problems that each validator finds."""
    for data, by_ajv in zip(documents, ajv_problems(documents, folder), strict=True):
        libraries = {library: problems_by(library, data) for library in ("jsonschema", "jsonschema-rs")}
        yield {"python": python_problems(data), "ajv": rows(by_ajv), **libraries}


def test_the_corpus_has_not_drifted():
    committed = {path.relative_to(CORPUS).as_posix(): path.read_text() for path in CORPUS.rglob("*.json")}
    assert committed == corpus_files(), "Run `make generated`."


def test_the_format_reference_has_not_drifted():
    assert REFERENCE.read_text(encoding="utf-8") == format_reference(), "Run `make generated`."


def test_the_format_reference_has_every_field_and_rule():
    sections = {text.partition("\n")[0]: text for text in format_reference().split("\n### ")}
    for name in MODELS:
        schema = published(f"{name}.json")
        for title, part in {schema["title"]: schema, **schema["$defs"]}.items():
            assert [key for key in part["properties"] if f"| `{key}` |" not in sections[title]] == []
    assert [rule.id for rule in RULES if f"| `{rule.id}`" not in sections[f"{rule.severity.title()}s"]] == []


@pytest.mark.parametrize("name", MODELS)
def test_the_corpus_breaks_every_rule_of_a_schema(name):
    broken = {problem["rule"] for case in CASES if case["schema"] == f"{name}.json" for problem in case["problems"]}
    assert broken == {"schema", "unknown-key", *(rule["id"] for rule in published(f"rules/{name}.json")["rules"])}


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.json_schema], ids=lambda rule: rule.id)
def test_the_corpus_breaks_a_rule_that_the_schemas_state(rule):
    named = [case for case in CASES if f"/{rule.id}" in case["file"]]
    problems = [problem for case in named for checked in check_content(document(case)) for problem in checked.problems]
    assert any(found.message == rule.message and found.pointer.endswith(rule.steps[-1]) for found in problems)


def test_the_corpus_has_both_verdicts_for_every_kind_and_version():
    present = {(case["schema"], document(case).get("schema_version"), case["valid"]) for case in CASES}
    shapes = [(name, version) for name in MODELS for version in (["1.0"] if "draft" in name else KNOWN_VERSIONS)]
    assert {(f"{name}.json", version, valid) for name, version in shapes for valid in (True, False)} <= present


@pytest.mark.slow
def test_every_validator_gives_the_expected_problems_on_the_corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")  # A time without a zone must not be taken as local.
    assert [schema_of(document(case)) for case in CASES] == [case["schema"] for case in CASES]
    wrong = [
        (case["file"], name, found)
        for case, verdict in zip(CASES, verdicts(list(map(document, CASES)), tmp_path), strict=True)
        for name, found in verdict.items()
        if found != rows(case["problems"])
    ]
    assert wrong == []


def test_the_bundles_that_get_mutated_are_valid():
    assert all(checked.bundle for checked in check_content(valid_bundles()))


@pytest.mark.slow
@pytest.mark.timeout(300 + MUTATIONS // 10)
def test_the_validators_agree_on_mutated_bundles(tmp_path):
    descriptions, documents = zip(*mutations(MUTATIONS, SEED), strict=True)
    disagreements, outcomes = [], Counter()
    for description, data, verdict in zip(descriptions, documents, verdicts(documents, tmp_path), strict=True):
        rules = {rule for _, rule, _ in verdict["ajv"]}
        if any(found != verdict["ajv"] for found in verdict.values()):
            disagreements.append(f"{description}: {verdict}")
        if "draft" not in schema_of(data):
            assert validator("jsonschema-rs", "bundle-1.4.json").is_valid(data) == ("schema" not in rules), description
        outcomes.update(rules or ["clean"])
    print(dict(outcomes))
    assert not disagreements, "\n".join([f"{len(disagreements)} disagreements", *disagreements[:30]])
    assert min(outcomes["clean"], outcomes["schema"]) > MUTATIONS / 10
    assert len(outcomes) > 10
