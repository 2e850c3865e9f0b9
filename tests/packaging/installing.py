"""Fresh environments, and what a new user does in one."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv")


def run(*command, cwd=None):
    """Its output. Nothing in its environment leads back to the checkout."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def lower_bounds():
    """The oldest version of each base dependency that the package accepts."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    bounds = {}
    for requirement in map(Requirement, project["dependencies"]):
        assert [each.operator for each in requirement.specifier] == [">="], f"{requirement} is not a lower bound alone"
        bounds[requirement.name] = next(iter(requirement.specifier)).version
    return bounds


def _interpreters(version):
    yield sys.executable
    yield shutil.which(f"python{version}")
    if shutil.which("pyenv"):  # Its shim on PATH fails unless that version is the selected one.
        listing = ["pyenv", "whence", "--path", f"python{version}"]
        yield from subprocess.run(listing, capture_output=True, text=True, check=False).stdout.splitlines()


def find_python(version):
    variable = f"PYTHON{version.replace('.', '')}"
    for python in filter(None, [os.environ[variable]] if os.environ.get(variable) else _interpreters(version)):
        if shutil.which(python):
            answer = subprocess.run([python, "--version"], capture_output=True, text=True, check=False).stdout
            if answer.startswith(f"Python {version}."):
                return python
    raise SystemExit(f"Found no Python {version}. Install it on PATH or with pyenv, or set {variable} to its path.")


class Environment:
    def __init__(self, folder, version):
        try:
            run(*UV, "venv", "--python", find_python(version), folder)
        except SystemExit as missing:
            pytest.fail(str(missing), pytrace=False)
        self.folder = folder
        self.python = folder / "bin" / "python"

    def pip(self, action, *arguments):
        return run(*UV, "pip", action, "--python", self.python, *arguments)

    def versions(self):
        return {package["name"]: package["version"] for package in json.loads(self.pip("list", "--format=json"))}

    def bench(self, line):
        return run(self.folder / "bin" / "isaaclab-bench", *line.split())

    def do_the_main_job(self):
        """In the working directory."""
        imported = run(self.python, "-c", "import isaaclab_bench; print(isaaclab_bench.__file__)")
        assert Path(imported.strip()).is_relative_to(self.folder)
        for side in ("before", "after"):
            self.bench(f"runtime --task CartPole-v1 --num_envs 8 --num_steps 50 --output_path {side}")
        (path,) = Path("after").glob("*.json")
        bundle = json.loads(path.read_bytes())
        assert bundle["run"]["status"] == "completed"
        assert bundle["runtime"]["total_fps"]["mean"] > 0
        self.bench("validate before after")
        assert "CartPole-v1" in self.bench("compare before after --threshold 0.99 --allow_inconclusive")
        self.bench("report after --baseline before --output report.html")
        assert "CartPole-v1" in Path("report.html").read_text(encoding="utf-8")


if __name__ == "__main__":
    print(find_python(sys.argv[1]))
