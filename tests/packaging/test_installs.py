"""Each way to install, used from outside the checkout."""

import json
import re
import sys
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

import pytest
from packaging.version import Version

from isaaclab_bench.schema import SCHEMA_VERSION
from tests.packaging.installing import ROOT, Environment, find_python, lower_bounds, run

pytestmark = pytest.mark.packaging


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A commit of the checkout as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", folder)
    git = ("git", "-C", folder, "--work-tree", ROOT, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot")
    return folder


@pytest.fixture(scope="module", params=[pytest.param(v, marks=pytest.mark.xdist_group(v)) for v in ("3.11", "3.13")])
def environment(request, tmp_path_factory, built):
    """It holds what the base install pulls in. Sharing it saves compiling numpy and scipy for each source."""
    environment = Environment(tmp_path_factory.mktemp("venv"), request.param)
    environment.pip("install", built["wheel"])
    return environment


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_an_install_does_the_main_job_without_torch(environment, source, built, repository):
    environment.pip("uninstall", "isaaclab-bench")
    if source == "git":
        pip = (sys.executable, "-m", "pip", "--python", environment.python)
        run(*pip, "install", "--no-compile", f"git+{repository.as_uri()}")
    else:
        environment.pip("install", built[source])
    assert "torch" not in environment.versions()
    environment.do_the_main_job()
    published = ROOT / "schemas" / f"bundle-{SCHEMA_VERSION}.json"
    assert json.loads(environment.bench("schema")) == json.loads(published.read_bytes())


def files_in(folder, pattern):
    return {path.relative_to(ROOT).as_posix() for path in (ROOT / folder).glob(pattern) if path.is_file()}


@pytest.mark.xdist_group("3.13")
def test_the_wheel_holds_the_package_with_its_data_and_nothing_else(built):
    with zipfile.ZipFile(built["wheel"]) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    data = (
        "py.typed",
        "**/*.pyi",
        "rl/libraries/*/default.yaml",
        "workflows/whitelists/*",
        "analysis/report/templates/*",
    )
    wanted = [files_in("isaaclab_bench", pattern) for pattern in ("**/*.py", *data)]
    wanted.append({f"isaaclab_bench/{name}" for name in files_in("schemas", "**/*")})
    assert all(wanted)
    assert held == set().union(*wanted)


@pytest.mark.xdist_group("3.13")
def test_the_sdist_holds_no_environment_and_no_output(built):
    with tarfile.open(built["sdist"]) as sdist:
        paths = [PurePosixPath(name).parts[1:] for name in sdist.getnames()]
    assert {("pyproject.toml",), ("LICENSE",), ("README.md",)} <= set(paths)
    assert not {"pyvenv.cfg", "site-packages", "node_modules", "__pycache__"} & set().union(*paths)
    assert not [path for path in paths if path[0].startswith(".venv") or path[0] in ("out", "logs", ".git")]


@pytest.mark.xdist_group("oldest")
def test_the_oldest_dependencies_do_every_job(built, tmp_path_factory):
    bounds = lower_bounds()
    oldest = Environment(tmp_path_factory.mktemp("venv"), "3.11")
    oldest.pip("install", built["wheel"], *(f"{name}=={version}" for name, version in bounds.items()))
    installed = oldest.versions()
    assert [name for name, version in bounds.items() if Version(installed[name]) != Version(version)] == []

    oldest.do_the_main_job()
    sweep = "{workflow: runtime, repeats: 2, options: {num_steps: 50}, matrix: {task: [CartPole-v1], num_envs: [8]}}"
    Path("sweep.yaml").write_text(sweep, encoding="utf-8")
    oldest.bench("sweep sweep.yaml --output_path swept")
    oldest.bench("startup --task CartPole-v1 --num_envs 8 --output_path started")
    for line in ("history before after swept", "show started", "report swept started --output all.html"):
        oldest.bench(line)
    assert "NVML" in oldest.bench("doctor")
    # Without a GPU, most of these are never reached.
    used = set(re.findall(r"pynvml\.(\w+)", (ROOT / "isaaclab_bench/machine/gpu/nvml.py").read_text(encoding="utf-8")))
    run(oldest.python, "-c", f"from pynvml import {', '.join(used)}")
    run(oldest.folder / "bin" / "isaaclab-bench", "schema", "--check", ROOT / "schemas")

    oldest.pip("install", "pytest", "pytest-timeout", "hypothesis", "jsonschema")
    quick = [f"tests/schema/test_{name}.py" for name in ("models", "rules", "non_finite", "upgrades", "writing")]
    run(oldest.python, "-B", "-m", "pytest", "-p", "no:cacheprovider", "-m", "not slow", *quick, cwd=ROOT)


@pytest.mark.xdist_group("3.13")
def test_a_missing_python_is_named(monkeypatch):
    monkeypatch.setenv("PYTHON313", "absent")
    with pytest.raises(SystemExit, match="set PYTHON313"):
        find_python("3.13")
