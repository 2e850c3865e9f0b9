"""A/B tests of git commits, and of the working tree."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from isaaclab_bench import read_bundles
from isaaclab_bench.experiments.ab.checkouts import checkout
from isaaclab_bench.machine.repository import Repository
from tests.support import clocked
from tests.support.commands import wait_until
from tests.support.repositories import commit, git, write

QUICK = ("--num_steps", 10, "--budget", 0.001, "--output_path", "../out", "--json")


@pytest.fixture
def project(bench, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def ratio(outcome):
    return outcome.json()["workloads"][0]["metrics"][0]["ratio"]


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if ".git" not in path.parts and not path.is_dir())
    return {
        str(each.relative_to(folder)): each.readlink() if each.is_symlink() else each.read_bytes() for each in files
    }


def state():
    index = Path(".git/index")
    return tree("."), index.read_bytes(), index.stat().st_mtime_ns, git("worktree", "list"), git("stash", "list")


@pytest.mark.slow
def test_the_working_tree_with_its_edits_is_held_against_a_commit_and_left_as_it_was(bench, project):
    old = commit({"src/mine.py": clocked.module(1), "README": ""})
    new = commit({"src/mine.py": clocked.module(2)})
    write({"src/staged.py": "COST = 4\n"})
    git("add", "src/staged.py")
    write(
        {
            "src/mine.py": "import untracked\n" + clocked.module("untracked.COST"),
            "src/untracked.py": "from staged import *",
        }
    )
    write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {Path.cwd()}/hooked\n"})
    Path(".git/hooks/post-checkout").chmod(0o755)
    os.utime("README", (1, 1))
    before = state()
    outcome = bench("ab", "--task", "mine:Env", "--baseline_ref", "main~1", *QUICK)
    assert (ratio(outcome), state()) == (pytest.approx(0.25, rel=0.02), before)
    assert "The candidate (the working tree) was compared with the baseline (main~1)." in outcome.json()["notes"]
    recorded = [read_bundles(Path(outcome.json()["folder"], side))[0] for side in ("baseline", "candidate")]
    assert [(each.evidence.task_repository.commit, each.evidence.task_repository.dirty) for each in recorded] == [
        (old, False),
        (new, True),
    ]
    between = bench("ab", "--task", "mine:Env", "--baseline_ref", old, "--candidate_ref", "HEAD", *QUICK)
    assert (ratio(between), state()) == (pytest.approx(0.5, rel=0.02), before)


def test_the_copy_is_the_working_tree_but_for_what_git_ignores(project, tmp_path):
    commit({"lib.py": "old"}, "../library")
    commit(dict.fromkeys(("kept", "edited", "deleted", "renamed", "was a file", "was/a folder", "é\n"), "old"))
    git("submodule", "add", "../library")
    first = commit({".gitignore": "*.so\n"})
    committed = tree(".")
    git("mv", "renamed", "moved")
    for name in ("deleted", "was a file"):
        Path(name).unlink()
    shutil.rmtree("was")
    write(dict.fromkeys(("edited", "was a file/inside", "was", "é\n", "new/file", "library/lib.py"), "new"))
    Path("link").symlink_to("nowhere")
    expected = tree(".")
    write({"built.so": "", "out/result.json": ""})
    repository = Repository.around(Path("new"))
    for wanted, files in ((None, expected), (first, committed)):
        with checkout(repository.root, wanted, tmp_path / "copy", Path("out").resolve()):
            assert tree(tmp_path / "copy") == files
    assert [git("worktree", "list", folder=each).count("\n") for each in (".", "library")] == [0, 0]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_is_copied(project, tmp_path, flag):
    commit({"edited": "old", "deleted": "old", "out/tracked": "old"})
    git("update-index", flag, "edited", "deleted")
    write({"edited": "new", "out/tracked": "new"})
    Path("deleted").unlink()
    with checkout(Path.cwd(), None, tmp_path / "copy", Path("out").resolve()):
        assert tree(tmp_path / "copy") == {"edited": b"new", "out/tracked": b"new"}


def test_an_absolute_link_into_the_tree_leads_to_the_checkouts_own_file(project, tmp_path):
    write({"real/cost.py": "old", "ignored": "data"})
    Path("link.py").symlink_to(Path("real/cost.py").resolve())
    Path("data").symlink_to(Path("ignored").resolve())
    commit({".gitignore": "ignored\n"})
    git("add", ".")
    first = commit({"README": ""})
    write({"real/cost.py": "new"})
    copy = tmp_path / "copy"
    with checkout(Path.cwd(), first, copy):
        assert ((copy / "link.py").read_text(), (copy / "data").read_text()) == ("old", "data")
        assert Repository(copy).unedited_commit() == first


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tokens", "edits", "is_same"),
    [
        ((), {}, True),
        (("--baseline_ref", "main"), {}, True),
        (("--baseline_ref", "main"), {"new.py": ""}, False),
        (("--candidate_args", "--num_envs 2"), {}, False),
    ],
)
def test_a_note_says_when_both_sides_are_the_same(bench, project, tokens, edits, is_same):
    commit({"mine.py": clocked.module(1)})
    write(edits)
    notes = bench("ab", "--task", "mine:Env", *tokens, *QUICK).json()["notes"]
    assert any("the same code and settings" in note for note in notes) == is_same


@pytest.mark.slow
@pytest.mark.parametrize(("built", "is_advised"), [("import built\n", True), ("", False)])
def test_ignored_files_are_blamed_only_if_the_baseline_lacks_something(bench, project, built, is_advised):
    lazily = "    def work(self):\n        "
    commit({".gitignore": "built.py\n", "mine.py": clocked.module(1) + (built and lazily + built)})
    write({"built.py": "", "mine.py": clocked.module(1) + lazily + ("super().work()" if built else "import nowhere")})
    outcome = bench("ab", "--task", "mine:Env", "--baseline_ref", "main", *QUICK)
    assert (outcome.code, "git ignores" in outcome.json()["advice"]) == (1, is_advised)


@pytest.mark.slow
def test_an_editable_install_in_the_tree_is_followed_into_each_checkout_from_a_subfolder(bench, project, monkeypatch):
    commit({"packages/robot/mine.py": clocked.module(1), "scripts/keep": ""})
    write({"packages/robot/mine.py": clocked.module(2)})
    monkeypatch.setenv("PYTHONPATH", str(Path("packages/robot").resolve()), prepend=os.pathsep)
    monkeypatch.chdir("scripts")
    outcome = bench.process("ab", "--task", "mine:Env", "--baseline_ref", "main", *QUICK)
    assert ratio(outcome) == pytest.approx(0.5, rel=0.02)


FINDER = """
import importlib.util, sys

class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {file!r}) if name == {name!r} else None

sys.meta_path.insert(0, Finder())
"""


@pytest.mark.slow
@pytest.mark.parametrize(("name", "words"), [("mine", "mine:Env was loaded from"), ("physics", "(main) imported")])
def test_code_that_an_editable_install_takes_from_the_users_tree_is_refused(bench, project, monkeypatch, name, words):
    commit({"mine.py": "import physics\n" + clocked.module(1), "physics.py": ""})
    write({"../site/sitecustomize.py": FINDER.format(name=name, file=str(Path(f"{name}.py").resolve()))})
    monkeypatch.setenv("PYTHONPATH", str(Path("../site").resolve()), prepend=os.pathsep)
    refusal = bench("ab", "--task", "mine:Env", "--baseline_ref", "main", *QUICK).refusal()
    assert (words in refusal, "compared with itself" in refusal, git("worktree", "list").count("\n")) == (True, True, 0)


@pytest.mark.slow
def test_a_folder_whose_own_copy_of_the_task_is_passed_over_is_refused(bench, monkeypatch):
    write({"installed/mine.py": clocked.module(1), "old/deep/down/mine.py": clocked.module(2)})
    monkeypatch.setenv("PYTHONPATH", str(Path("installed").resolve()), prepend=os.pathsep)
    assert "compared with itself" in bench("ab", "--task", "mine:Env", "--baseline_dir", "old").refusal()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "ref", "words"),
    [
        ("CartPole-v1", "main", "Choose a task that this repository defines"),
        ("mine:Env", "origin/main", "has no commit 'origin/main'"),
        ("mine:Env", "mian", "Did you mean main?"),
        ("mine:Env", "--help", "has no commit '--help'"),
        ("mine:Env", "main~1", "In the baseline (main~1): There is no module 'mine'"),
    ],
)
def test_wrong_usage_is_refused(bench, project, task, ref, words):
    commit({"README": ""})
    commit({"mine.py": clocked.module(1)})
    assert words in bench("ab", "--task", task, f"--baseline_ref={ref}", *QUICK).refusal()


def test_a_missing_repository_and_a_shallow_one_are_named(bench, project, monkeypatch):
    command = ("ab", "--task", "mine:Env", "--baseline_ref", "HEAD~1")
    assert "git repository of the working directory" in bench(*command).refusal()
    for text in "12":
        commit({"README": text})
    git("clone", "--depth=1", Path.cwd().as_uri(), "../shallow")
    monkeypatch.chdir("../shallow")
    assert "The clone is shallow" in bench(*command).refusal()


@pytest.mark.slow
def test_a_terminated_test_leaves_no_worktree(bench, project, started):
    commit({"mine.py": clocked.module(1e-9)})
    with bench.start("ab", "--task", "mine:Env", "--baseline_ref", "main", "--duration", 10**6) as process:
        wait_until(lambda: len(Path(os.environ["RUN_LOG"]).read_text().split()) == 2)
        worktrees = [line.split()[0] for line in git("worktree", "list").splitlines()[1:]]
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    assert (process.returncode, [Path(each).exists() for each in worktrees]) == (130, [False, False])
    assert git("worktree", "list").count("\n") == 0
