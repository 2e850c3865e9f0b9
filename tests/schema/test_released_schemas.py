"""A released schema never comes to refuse a file that it accepted. `make freeze` records a release."""

import json
from pathlib import Path

import pytest

from isaaclab_bench.schema.export import published_files
from tests.support.bundles import REMOVED, changed
from tests.support.narrowing import rule_narrowings, schema_narrowings

RELEASED = Path(__file__).parents[1] / "fixtures/released"
# Those of 0.1.0 lie at the top, and each later release has a folder.
PATTERNS = ("*.json", "rules/*.json", "schemas-*/**/*.json")
FILES = sorted(path.relative_to(RELEASED).as_posix() for pattern in PATTERNS for path in RELEASED.glob(pattern))
CURRENT = published_files()

RUN, EVIDENCE, STATS = (f"/$defs/{name}/properties" for name in ("RunIdentity", "Evidence", "MeanStd"))
TEXT = {"type": "string"}
ERROR = {"id": "new", "severity": "error", "at": ["/run"], "holds": [">", ["get", "seed"], 0]}


def released(file):
    return json.loads((RELEASED / file).read_text())


def test_the_first_release_is_on_record():
    names = [f"{kind}-1.4" for kind in ("runtime", "training", "play", "startup")]
    names += ["training-1.0-draft", "startup-1.0-draft"]
    assert {"bundle-1.4.json", *(f"{folder}{name}.json" for name in names for folder in ("", "rules/"))} <= set(FILES)


@pytest.mark.parametrize("file", FILES)
def test_the_models_accept_all_that_was_released(file):
    name = file.partition("/")[2] if file.startswith("schemas-") else file
    narrowings = rule_narrowings if name.startswith("rules/") else schema_narrowings
    assert narrowings(released(file), json.loads(CURRENT[name])) == []


@pytest.mark.slow
@pytest.mark.parametrize("file", ["runtime-1.4.json", "bundle-1.4.json"])
@pytest.mark.parametrize(
    ("location", "value", "finding"),
    [
        ("/$defs/RunIdentity/required/0", "num_envs", "/run: required"),
        ("/$defs/Evidence/required/0", "run_uuid", "/evidence: required"),
        (f"{RUN}/num_envs/type", "integer", "/run/num_envs: type"),
        (f"{RUN}/duration_s/type", "integer", "/run/duration_s: type"),
        (f"{RUN}/framework/anyOf/1", REMOVED, "/run/framework: type"),
        (f"{RUN}/status/enum/0", REMOVED, "/run/status: enum"),
        (f"{RUN}/task/enum", ["a"], "/run/task: enum"),
        (f"{RUN}/task/const", "a", "/run/task: enum"),
        (f"{RUN}/duration_s/minimum", 1, "/run/duration_s: minimum"),
        (f"{RUN}/duration_s/exclusiveMinimum", 0, "/run/duration_s: exclusiveMinimum"),
        (f"{RUN}/num_envs/maximum", 10, "/run/num_envs: maximum"),
        (f"{RUN}/start_time_utc/pattern", "Z$", "/run/start_time_utc: pattern"),
        (f"{RUN}/task/minLength", 1, "/run/task: minLength"),
        (f"{RUN}/task/not", {"const": ""}, "/run/task: not"),
        (f"{RUN}/owner", TEXT, "/run/owner: type"),
        ("/$defs/RunIdentity/additionalProperties", False, "/run/*: type"),
        ("/$defs/RunConfig/properties/presets/items/pattern", "^a", "/run/config/presets/*: pattern"),
        (f"{EVIDENCE}/labels/additionalProperties/pattern", "^a", "/evidence/labels/*: pattern"),
        (f"{EVIDENCE}/run_uuid/type", "string", "/evidence/run_uuid: type"),
        (f"{STATS}/mean/maximum", 5, "/evidence/host/vms_gb/mean: maximum"),
        ("/$defs/Runtime/properties/total_fps/properties/mean/minimum", 1, "/runtime/total_fps/mean: minimum"),
        (
            "/$defs/EnvironmentStepTiming/allOf/0/if/properties/measurement_mode/const",
            "other",
            "/runtime/environment_step_timing/simulation_step_time_s: type",
        ),
    ],
)
def test_a_narrower_schema_is_caught(file, location, value, finding):
    old = released(file)
    assert f"{finding} is new or narrower" in schema_narrowings(old, changed(old, {location: value}))


@pytest.mark.parametrize("file", ["runtime-1.4.json", "bundle-1.4.json"])
@pytest.mark.parametrize(
    ("location", "value"),
    [
        (f"{EVIDENCE}/brand_new", TEXT),
        (f"{EVIDENCE}/brand_new", {"anyOf": [{"$ref": "#/$defs/MeanStd"}, {"type": "null"}]}),
        ("/$defs/HostFigures/properties/brand_new", TEXT),
        ("/$defs/GpuFigures/properties/brand_new", TEXT),
        ("/$defs/RunIdentity/required/0", REMOVED),
        (f"{RUN}/task/description", "Other words."),
        (f"{RUN}/task/type", ["string", "null"]),
        (f"{RUN}/seed/type", "number"),
        (f"{RUN}/status/enum", ["completed", "interrupted", "crashed", "skipped"]),
        (f"{RUN}/duration_s/minimum", -1),
        (f"{RUN}/start_time_utc/pattern", REMOVED),
        (f"{RUN}/config", {"anyOf": [{"$ref": "#/$defs/RunConfig"}, {"type": "null"}]}),
    ],
)
def test_a_wider_schema_or_a_new_optional_field_of_evidence_passes(file, location, value):
    old = released(file)
    assert schema_narrowings(old, changed(old, {location: value})) == []


@pytest.mark.parametrize(
    ("changes", "caught"),
    [
        ({"/rules/-1": ERROR}, True),
        ({"/rules/-1": ERROR | {"at": ["/evidence"]}}, True),
        ({"/rules/-1/severity": "error"}, True),
        ({"/rules/0/holds": False}, True),
        ({"/rules/0/at/0": "/run"}, True),
        ({"/rules/0/at/0": "/evidence/brand_new"}, False),
        ({"/rules/0/message": "Other words."}, False),
        ({"/rules/0/severity": "warning"}, False),
        ({"/rules/-1": ERROR | {"severity": "warning"}}, False),
    ],
)
def test_only_a_new_or_changed_error_rule_is_caught(changes, caught):
    old = released("rules/runtime-1.4.json")
    assert bool(rule_narrowings(old, changed(old, changes))) == caught
