"""`bisect` on real repositories and processes, whose envs keep their own clock."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import isaaclab_bench as api
from isaaclab_bench.experiments.bisection.commits import CommitRange
from tests.support.clocked import module
from tests.support.commands import wait_until
from tests.support.pages import Page
from tests.support.repositories import commit, git, write

ROOT = Path(__file__).parents[2]
WORK = ("--task", "robot:Env", "--num_steps", 5, "--output_path", "../out")
SEARCH = ("bisect", *WORK, "--no_explain")
COSTS = "from pathlib import Path\n" + module("1 + sum(float(each.read_text()) for each in Path().glob('*.cost'))")


@pytest.fixture(autouse=True)
def project(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    for name in ("project", "tmp"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "project")


def line_of(*sources):
    return [commit({"robot.py": f"{source}# {at}\n"}, subject=f"Change {at}") for at, source in enumerate(sources)]


def named(outcome):
    result = outcome.json()
    return outcome.code, result["verdict"], [each["commit"] for each in result["culprits"]]


def leftovers():
    return git("worktree", "list").splitlines()[1:], list(Path("../tmp").glob("isaaclab_bench_bisect*"))


def merge(branch, files=None):
    git("merge", "--no-ff", "--no-commit", branch)
    return commit(files or {f"merged_{git('rev-parse', 'HEAD')}": ""}, subject=f"Merge {branch}")


@pytest.mark.slow
def test_two_losses_are_found_past_a_broken_commit_and_the_tree_is_not_touched(bench):
    commits = line_of(module(1), module(1.25), module(1.25), "syntax error\n", module(1.25), module(2), module(2))
    write({"robot.py": "not committed", "untracked": ""})
    before = git("status", "--porcelain", "--ignored"), git("rev-parse", "HEAD"), Path("robot.py").read_text()
    outcome = bench(*SEARCH, "--good", "HEAD~6", "--bad", "main", "--json", "--markdown", "../found.md")
    assert named(outcome) == (0, "found", [commits[1], commits[5]])
    result = outcome.json()
    assert [each["ratio"] for each in result["culprits"]] == pytest.approx([0.8, 0.625], abs=0.001)
    assert all(each["low"] <= each["ratio"] <= each["high"] < 1 for each in result["culprits"])
    ((name, reason),) = (each.values() for each in result["skipped"])
    assert (name, "SyntaxError" in reason) == (f"{commits[3]} Change 3", True)
    assert f"` {commits[5][:12]} Change 5 `" in Path("../found.md").read_text()
    assert before == (git("status", "--porcelain", "--ignored"), git("rev-parse", "HEAD"), Path("robot.py").read_text())
    assert leftovers() == ([], [])
    folder = Path(result["culprits"][0]["folder"])
    assert api.compare(folder / "baseline", folder / "candidate").verdict == "regression"
    assert api.write_report(folder, "../trial.html").comparison.verdict == "regression"
    page = Page(api.write_report("../out", "../report.html").path)
    assert page.answer.startswith(
        f"CULPRIT Commit {commits[5][:12]}, “Change 5”, made robot:Env (runtime, 64 envs) 37.5% slower."
    )
    assert (page.findings[0][:27], "SyntaxError" in page.section("bisection")) == (
        f"Culprit Commit {commits[1][:12]}",
        True,
    )
    (folder.parent / "search-result.yaml").unlink()
    assert "has no result" in Page(api.write_report("../out", "../report.html").path).answer


@pytest.mark.thorough
def test_without_a_loss_there_is_no_search(bench):
    line_of(module(1), module(3), module(1))
    outcome = bench(*SEARCH, "--good", "HEAD~2")
    assert (outcome.code, outcome.out.startswith("NO REGRESSION"), outcome.err.count("against")) == (0, True, 1)


@pytest.mark.thorough
def test_a_commit_that_does_not_build_hides_the_answer(bench):
    commit({"build.sh": "cp source robot.py", "source": module(1), ".gitignore": "robot.py"})
    good = git("rev-parse", "HEAD")
    broken = commit({"build.sh": "echo no compiler; exit 4"}, subject="Break \x1b[31m the build")
    bad = commit({"build.sh": "cp source robot.py", "source": module(2)})
    outcome = bench(*SEARCH, "--good", good, "--setup", "sh build.sh")
    assert (outcome.code, "\x1b" in outcome.out) == (3, False)
    assert f"INCONCLUSIVE: a change of -50.0% lies in {good[:12]}..{bad[:12]}, where" in outcome.out
    assert f"suspect: {broken[:12]} Break" in outcome.out
    assert "the setup command exited with status 4: no compiler" in outcome.out
    assert not Path("robot.py").exists()


@pytest.mark.thorough
def test_a_creep_is_called_that(bench):
    line_of(*(module(1.02**at) for at in range(7)))
    outcome = bench(*SEARCH, "--good", "HEAD~6", "--json")
    assert (named(outcome), [each["reason"] for each in outcome.json()["ranges"]]) == (
        (3, "inconclusive", []),
        ["creep"],
    )


@pytest.mark.thorough
def test_a_culprit_is_found_in_a_merged_branch_which_had_merged_an_older_loss():
    commit({"robot.py": COSTS})
    git("branch", "feature")
    good = commit({"accepted.cost": "0.5"})
    git("switch", "feature")
    commit({"a": ""})
    merge("main")
    culprit, _ = commit({"new.cost": "0.5"}), commit({"b": ""})
    git("switch", "main")
    merged = merge("feature")
    request = api.BenchmarkRuntimeRequest("robot:Env", num_steps=5, output=api.BenchmarkOutputConfig("../out"))
    result = api.bisect(request, good, explain=False)
    assert [(each.commit, each.merged_by) for each in result.culprits] == [(culprit, merged)]
    assert (result.ranges, f"merged by {merged[:12]}" in str(result)) == ((), True)


@pytest.mark.thorough
def test_a_merge_that_loses_by_itself_is_the_culprit(bench):
    good = commit({"robot.py": COSTS})
    git("switch", "-c", "feature")
    commit({"a": ""})
    git("switch", "main")
    merged = merge("feature", {"resolved.cost": "0.5"})
    assert named(bench(*SEARCH, "--good", good, "--json")) == (0, "found", [merged])


@pytest.mark.thorough
def test_a_gain_that_only_the_good_branch_has_blames_no_commit(bench):
    commit({"robot.py": COSTS})
    git("branch", "feature")
    commit({"gain.cost": "-0.5"})
    git("switch", "feature")
    commit({"a": ""})
    outcome = bench(*SEARCH, "--good", "main")
    assert (outcome.code, "is a gain that the good side made on its own branch" in outcome.out) == (3, True)


@pytest.mark.thorough
def test_a_slow_commit_that_was_reverted_does_not_hide_the_real_one(bench):
    good, tried = commit({"robot.py": COSTS}), commit({"tried.cost": "0.5"})
    commit({"a": ""})
    git("revert", "--no-edit", tried)
    real = commit({"real.cost": "0.5"})
    outcome = bench("bisect", *WORK[:4], "--no_explain", "--good", good, "--json")
    assert (named(outcome), git("status", "--porcelain")) == ((0, "found", [real]), "")
    assert [note.startswith(f"{tried[:12]} lost too, but") for note in outcome.json()["notes"]] == [True]


def test_a_revert_is_known_by_its_message_or_by_its_files():
    good, tried = commit({"a*": "old", "ab": ""}), commit({"a*": "new"})
    commit({"a*": "newer", "ab": "other"})
    said, done = commit({"c": ""}, subject=f"Back\n\nThis reverts commit {tried}."), commit({"a*": "old"})
    assert CommitRange(good, "HEAD").undoing(good, tried, done) == {said, done}


def test_the_path_leads_through_a_second_parent_if_the_good_commit_lies_there():
    commit({"base": ""})
    git("switch", "-c", "feature")
    good, later = commit({"a": ""}), commit({"b": ""})
    git("switch", "main")
    base, other = git("rev-parse", "HEAD"), commit({"c": ""})
    merged = merge("feature")
    commits = CommitRange(good, "HEAD")
    assert (commits.path(), list(commits.branches(later, merged))) == ([good, later, merged], [[base, other]])


@pytest.mark.thorough
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_search_resumes(bench, stop):
    commits = line_of(module(1), module(1), module(1), module(2), module(2))
    with bench.start(*SEARCH, "--good", "HEAD~4", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(list(Path("../out").glob("bisect_*/ab_*"))) == 3)
        assert "The same search is running" in bench(*SEARCH, "--good", "HEAD~4").refusal()
        os.kill(process.pid, stop)
    assert (leftovers() == ([], [])) == (stop == signal.SIGINT)
    outcome = bench(*SEARCH, "--good", commits[0], "--json")
    assert named(outcome) == (0, "found", [commits[3]])
    assert (f"{commits[4][:12]} against {commits[0][:12]}" in outcome.err, "Going on from" in outcome.err) == (
        False,
        True,
    )
    assert (leftovers(), len(list(Path("../out").iterdir()))) == (([], []), 1)


@pytest.mark.thorough
def test_a_spent_budget_leaves_a_search_that_goes_on_and_a_finished_one_is_not_reused(bench):
    commits = line_of(module(1), module(2), module(2))
    stopped = bench(*SEARCH, "--good", "HEAD~2", "--budget", 0.1, "--json")
    assert (named(stopped), stopped.json()["ranges"][0]["reason"]) == ((3, "inconclusive", []), "unfinished")
    resumed = bench(*SEARCH, "--good", "HEAD~2", "--json")
    assert (named(resumed), resumed.json()["folder"]) == ((0, "found", [commits[1]]), stopped.json()["folder"])
    assert bench(*SEARCH, "--good", "HEAD~2", "--budget", 0.1, "--json").json()["folder"] != stopped.json()["folder"]


_PLAIN = "import time\nfrom tests.support.tasks import Idle\n\nclass Env(Idle):\n    pass\n"
_READS = "import torch\nVALUE = torch.ones(1)\n" + _PLAIN


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("metric", "good", "bad", "name"),
    [
        ("memory", _PLAIN, _PLAIN + "HELD = b'x' * 10**8\n", "ram_peak_gb"),
        ("startup=0.3", _PLAIN + "time.sleep(0.3)\n", _PLAIN + "time.sleep(1.2)\n", "startup_time_s"),
        ("syncs", _READS, _READS + "    def work(self):\n        VALUE.item()\n", "syncs_per_step"),
    ],
    ids=["memory", "startup", "syncs"],
)
def test_another_metric_takes_the_place_of_the_rate(bench, metric, good, bad, name):
    commits = line_of(good, good, bad, bad)
    outcome = bench(*SEARCH, "--good", "HEAD~3", "--metric", metric, "--json")
    assert (named(outcome), outcome.json()["metric"]) == ((0, "found", [commits[2]]), name)
    assert outcome.json()["culprits"][0]["after"] > outcome.json()["culprits"][0]["before"]


@pytest.mark.thorough
def test_an_end_that_does_not_run_is_named(bench):
    commits = line_of(module(1), module(1) + "    def work(self):\n        raise ValueError('fell over')\n")
    crashed = bench(*SEARCH, "--good", "HEAD~1")
    assert (crashed.code, f"The bad side, {commits[1][:12]}, does not run: ValueError" in crashed.err) == (1, True)
    unbuilt = bench(*SEARCH, "--good", "HEAD~1", "--setup", "exit 9")
    assert (
        f"The good side, {commits[0][:12]}, does not run: the setup command exited with status 9" in unbuilt.refusal()
    )
    assert leftovers() == ([], [])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "--good"),
        (("--bad", "HEAD"), "--good"),
        (("--good", "HEAD"), "the same commit"),
        (("--good", "HEAD", "--bad", "HEAD~1"), "Swap them"),
        (("--good", "mian"), "Did you mean main"),
        (("--good", "HEAD~1..HEAD"), "no range"),
        (("--good", ""), "not empty"),
        (("--good", "HEAD~1", "--metric", "speed"), "There is no metric"),
        (("--good", "HEAD~1", "--metric", "memory", "--metric", "syncs"), "one metric"),
        (("--good", "HEAD~1", "--threshold", "5"), "fraction"),
        (("--good", "HEAD~1", "--no_evidence"), "--no_evidence"),
        (("--good", "HEAD~1", "--installer", "pip"), "without --package"),
        (("--package", "numpy==1.0"), "NAME==GOOD..BAD"),
        (("--package=--index-url==1..2",), "NAME==GOOD..BAD"),
        (("--package", "numpy==1.0..new"), "Invalid version"),
        (("--package", "numpy==1.0..1.0.0"), "same version"),
        (("--package", "a_b==1..2", "--package", "A-b==2..3"), "twice"),
        (("--package", "numpy==1..2", "--setup", "make"), "needs --good"),
    ],
)
def test_a_search_that_cannot_be_made_is_refused(bench, flags, words):
    line_of(module(1), module(2))
    assert words in bench(*SEARCH, *flags).refusal()
    assert not Path("../out").exists()


@pytest.mark.thorough
def test_each_explanation_in_markdown_names_its_culprit(bench):
    commits = line_of(module(1), module(2), module(4))
    assert bench("bisect", *WORK, "--good", "HEAD~2", "--markdown", "../found.md").code == 0
    headings = [line for line in Path("../found.md").read_text().splitlines() if line.startswith("### ")]
    assert headings == [f"### Why: ` {commits[at][:12]} Change {at} `" for at in (1, 2)]
