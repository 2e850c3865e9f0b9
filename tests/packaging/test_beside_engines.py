"""Installing beside an engine changes none of its packages."""

import json
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.packaging.installing import ROOT, lower_bounds, run

pytestmark = pytest.mark.parametrize(
    "engine", [pytest.param("isaaclab", marks=pytest.mark.isaaclab), pytest.param("mjlab", marks=pytest.mark.mjlab)]
)


def shared_requirements(engine):
    """What the engine, with any of its extras, declares about a package that we need too."""
    ours = lower_bounds()
    shared = [each for each in map(Requirement, metadata.requires(engine)) if canonicalize_name(each.name) in ours]
    assert shared
    return shared


def test_pip_would_install_this_package_and_touch_no_other(engine):
    for requirement in shared_requirements(engine):
        assert requirement.specifier.contains(metadata.version(requirement.name), prereleases=True), requirement
    report = run(sys.executable, "-m", "pip", "install", "--dry-run", "--quiet", "--report", "-", ROOT)
    assert [each["metadata"]["name"] for each in json.loads(report)["install"]] == ["isaaclab-bench"]


def test_no_version_that_the_engine_names_is_too_old_for_us(engine):
    bounds = lower_bounds()
    too_old = [
        str(requirement)
        for requirement in shared_requirements(engine)
        for clause in requirement.specifier
        if clause.operator != "!="
        and Version(clause.version.removesuffix(".*")) < Version(bounds[canonicalize_name(requirement.name)])
    ]
    assert too_old == []
