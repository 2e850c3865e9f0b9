"""`bisect --package` on real wheels, with the real pip and uv."""

import importlib.metadata
from pathlib import Path

import pytest
from packaging.version import Version

from isaaclab_bench.experiments.bisection.packages import Installer, PackageRange, held_in
from tests.support.clocked import module
from tests.support.repositories import commit, write
from tests.support.wheels import as_the_only_index, wheel

SEARCH = ("bisect", "--task", "robot:Env", "--num_steps", 5, "--output_path", "out", "--no_explain")
NAMES = ("bench_solver", "bench_meshes", "bench_sensors")
TASK = f"import {', '.join(NAMES)}\n" + module(" * ".join(f"{name}.COST" for name in NAMES))


@pytest.fixture(autouse=True)
def index(bench, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    for name in NAMES:
        for version in ("1.0", "1.1", "1.2", "1.9", "1.10rc1", "1.10", "2.0", "3.0"):
            is_slow = name == "bench_meshes" and Version(version) > Version("1.2")
            wheel("wheels", name, version, f"COST = {1.25 if is_slow else 1}\n")
    as_the_only_index("wheels", monkeypatch)
    write({"robot.py": TASK})


def ranges(ends="1.0..2.0"):
    return [word for name in NAMES for word in ("--package", f"{name}=={ends}")]


@pytest.mark.slow
@pytest.mark.parametrize("installer", [pytest.param("pip", marks=pytest.mark.thorough), "uv"])
def test_the_slow_release_among_three_packages_is_found(bench, installer):
    installed = sorted(each.name for each in importlib.metadata.distributions())
    outcome = bench(*SEARCH, *ranges(), "--installer", installer, "--json")
    (culprit,) = outcome.json()["culprits"]
    assert (outcome.code, outcome.json()["verdict"], "commit" in culprit) == (0, "found", False)
    assert (culprit["package"], culprit["version"], culprit["previous"]) == ("bench_meshes", "1.9", "1.2")
    assert culprit["ratio"] == pytest.approx(0.8, abs=0.001)
    assert sorted(each.name for each in importlib.metadata.distributions()) == installed


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_releases_are_listed_from_good_to_bad(tmp_path, installer):
    def listed(ends):
        package = PackageRange.parse(f"Bench-Meshes=={ends}")
        return " ".join(map(str, Installer(installer, tmp_path, []).releases(package)))

    assert listed("2.0..1.1") == "2.0 1.10 1.9 1.2 1.1"
    assert listed("1.2..1.10rc1") == "1.2 1.9 1.10rc1"


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_layer_gets_only_the_dependencies_that_the_environment_lacks(tmp_path, installer):
    needs = ["numpy>=1", "bench_solver<2", "bench_sensors", "absent; extra == 'all'", "absent; python_version < '3'"]
    wheel("wheels", "bench_whole", "1.0", "", needs)
    Installer(installer, tmp_path, []).install("bench-whole", Version("1.0"), tmp_path / "layer", ["bench-sensors"])
    assert held_in(str(tmp_path / "layer")) == {"bench-whole": "1.0", "bench-solver": "1.10"}


@pytest.mark.thorough
def test_a_dependency_that_a_release_brings_is_named(bench):
    write({"robot.py": "from bench_whole import COST\n" + module("COST")})
    for version, pin in (("1.0", "1.0"), ("2.0", "2.0")):
        wheel("wheels", "bench_whole", version, "from bench_meshes import COST\n", [f"bench_meshes=={pin}"])
    outcome = bench(*SEARCH, "--package", "bench_whole==1.0..2.0", "--package", "bench_sensors==1.0..2.0")
    assert outcome.out.startswith("FOUND: bench_whole==2.0\n")
    assert "needs another bench-meshes (1.0 -> 2.0), which may be the cause" in outcome.out
    assert "The task did not import bench_sensors." in outcome.out


@pytest.mark.thorough
def test_commits_and_packages_are_searched_together_past_a_broken_release(bench):
    wheel("wheels", "bench_meshes", "1.1", "raise ImportError('broken')\n")
    good, bad = commit({"robot.py": TASK}), commit({"robot.py": TASK + "    cost *= 2\n"})
    result = bench(*SEARCH, *ranges("1.0..1.9"), "--good", good, "--json").json()
    assert [each.get("commit") or each["version"] for each in result["culprits"]] == ["1.9", bad]


@pytest.mark.thorough
def test_an_end_that_cannot_be_installed_or_is_hidden_is_refused(bench):
    assert "bench_solver==0.5 cannot be installed: pip exited" in bench(*SEARCH, *ranges("0.5..2.0")).refusal()
    write({"bench_meshes.py": "COST = 1\n"})
    outcome = bench(*SEARCH, *ranges())
    assert (outcome.code, "bench_meshes.py was imported, which hides the version" in outcome.err) == (2, True)


@pytest.mark.thorough
def test_swapped_ends_get_a_hint(bench):
    outcome = bench(*SEARCH, *ranges("2.0..1.0"), "--installer", "uv")
    assert (outcome.code, "The bad side is the better one" in outcome.out) == (0, True)
