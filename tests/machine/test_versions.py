"""Versions of software, and the state of real git checkouts."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from isaaclab_bench.machine.loaded import loaded_versions
from isaaclab_bench.machine.versions import git_state, installed_versions, versions_at
from isaaclab_bench.recorders import VersionInfoRecorder
from isaaclab_bench.schema.models.machine import GitState

pytestmark = pytest.mark.skipif(shutil.which("git") is None, reason="needs git")


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "--initial-branch=trunk")

    def git(self, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_COMMITTER_DATE": "2025-03-04T05:06:07+02:00", "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.check_output(command, cwd=self.path, env=environment, text=True).strip()

    def write(self, name, text=""):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--quiet", "--message=Change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "my tasks")


def test_a_clean_checkout_is_described(repository):
    task = repository.write("tasks/[a].py")
    expected = GitState(
        commit=repository.commit(), branch="trunk", commit_date="2025-03-04T05:06:07+02:00", dirty=False
    )
    assert git_state(task) == git_state(str(task.parent)) == expected
    repository.git("checkout", "--quiet", "--detach")
    assert git_state(task).branch == "HEAD"


@pytest.mark.parametrize("name", ["task.py", "new.py"])
def test_a_changed_or_new_file_makes_it_dirty(repository, name):
    repository.write("task.py")
    repository.commit()
    assert git_state(repository.write(name, "x = 1")).dirty is True


@pytest.mark.parametrize("name", ["build/task.py", "lib/site-packages/task.py", "env/task.py"])
def test_an_ignored_or_installed_file_does_not_get_the_commit_around_it(repository, name):
    repository.write(".gitignore", "build/\n")
    repository.commit()
    repository.write("env/pyvenv.cfg")
    assert git_state(repository.write(name)) is None


def test_there_is_no_state_without_a_commit_a_folder_or_git(repository, monkeypatch):
    task = repository.write("task.py")
    assert git_state(task) is None
    repository.commit()
    assert git_state(repository.path / "gone/task.py") is None
    monkeypatch.setenv("PATH", "")
    assert git_state(task) is None


def test_inside_a_git_hook_the_files_own_repository_is_read(repository, tmp_path, monkeypatch):
    other = Repository(tmp_path / "other")
    other.write("task.py", "other")
    other.commit()
    task = repository.write("task.py")
    commit = repository.commit()
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    assert git_state(task).commit == commit


def test_a_checkout_whose_status_timed_out_is_not_called_clean(repository, monkeypatch):
    task, run = repository.write("task.py"), subprocess.run
    repository.commit()

    def run_with_slow_status(command, **options):
        if "status" in command:
            raise subprocess.TimeoutExpired(command, options["timeout"])
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", run_with_slow_status)
    state = git_state(task)
    assert state.dirty is None
    assert versions_at(state, {})[0].git_dirty is True


def test_isaac_labs_checkout_and_distributions_are_read_without_importing_them(repository, monkeypatch):
    repository.write("VERSION", "3.0.0\n")
    repository.write("source/isaaclab/isaaclab/__init__.py", "raise SystemExit")
    for name, version in {"isaaclab": "6.1.0", "rsl_rl_lib": "5.0.1", "mujoco_warp": "3.5.0"}.items():
        text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        repository.write(f"source/isaaclab/{name}-{version}.dist-info/METADATA", text)
    commit = repository.commit()
    monkeypatch.delitem(sys.modules, "isaaclab", raising=False)
    monkeypatch.syspath_prepend(repository.path / "source/isaaclab")

    versions, _ = installed_versions()
    assert (versions.isaaclab, versions.isaaclab_release) == ("6.1.0", "3.0.0")
    assert (versions.rsl_rl, versions.mjwarp) == ("5.0.1", "3.5.0")
    assert (versions.git_commit, versions.git_branch, versions.git_dirty) == (commit, "trunk", False)

    rows = {row.name: row.data for row in VersionInfoRecorder().get_data().metadata}
    assert (rows["mujoco_warp_version"], rows["kit_version"], rows["isaacsim_version"]) == ("3.5.0", None, None)
    assert rows["dev"] == {
        "commit_hash": commit,
        "commit_hash_short": commit[:8],
        "branch": "trunk",
        "commit_date": "2025-03-04 05:06:07 +0200",
        "dirty": False,
    }


def test_without_isaac_lab_its_version_is_unknown_and_no_commit_is_claimed(monkeypatch):
    def version(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", version)
    monkeypatch.setitem(sys.modules, "isaaclab", None)
    versions, _ = installed_versions()
    assert (versions.isaaclab, versions.warp, versions.git_commit, versions.git_dirty) == ("unknown", None, None, False)
    data = VersionInfoRecorder().get_initial_data()
    assert "isaaclab" not in data["version_metadata"]
    assert data["dev"] == {}


def test_what_the_worker_loaded_wins_over_what_is_installed(torch_cuda):
    versions, packages = installed_versions(loaded_versions())
    assert (versions.torch, packages["cuda"]) == ("2.7.0+cu128", "12.8")
    assert packages["gymnasium"] == importlib.metadata.version("gymnasium")


def test_isaac_sim_has_a_version_only_while_kit_runs(monkeypatch, tmp_path):
    (tmp_path / "VERSION").write_text("6.0.0-rc.1\n")
    monkeypatch.setenv("ISAAC_PATH", str(tmp_path))
    assert "isaacsim" not in loaded_versions()
    app = SimpleNamespace(get_kit_version=lambda: "110.0.0")
    monkeypatch.setitem(sys.modules, "omni.kit.app", SimpleNamespace(get_app=lambda: app))
    assert (loaded_versions()["kit"], loaded_versions()["isaacsim"]) == ("110.0.0", "6.0.0-rc.1")
