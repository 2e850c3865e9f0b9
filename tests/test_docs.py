"""Runs the examples in the manual and in `examples/`, and follows the manual's links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.option_reference import option_reference
from tests.support.pages import Page
from tests.support.plugins import install_example

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^```([\w ]+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_EXAMPLE = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_EXIT_CODE = re.compile(r"\s# exits with (\d+)$")
_SAVE_AS = re.compile(r"Save this as `([\w.]+)`[^`]*(?:`[^`\n]+`[^`]*)*?```\w+\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(command, folder, code=0):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=False, **streams)
    assert done.returncode == code, f"{command}\n{done.stdout}"
    return done.stdout


def run_examples(block, folder):
    """A command exits with 0, unless a comment says `# exits with N`. Each line shown starts with a word it prints."""
    for command, shown in _EXAMPLE.findall(block.replace("\\\n", "")):
        stated = _EXIT_CODE.search(command)
        printed = run(["bash", "-o", "pipefail", "-c", command], folder, int(stated[1]) if stated else 0)
        first_words = re.findall(r"^\W*([A-Za-z][A-Za-z_]+)", shown, re.MULTILINE)
        assert [word for word in first_words if word not in printed] == [], f"{command}\n{printed}"


def blocks(page, *languages):
    return [text for found, text in _BLOCK.findall(page.read_text(encoding="utf-8")) if found in languages]


def save_files(page, folder):
    for name, text in _SAVE_AS.findall(page.read_text(encoding="utf-8")):
        (folder / name).write_text(text)


def pages_with_examples():
    """A page with `console thorough` blocks runs twice: without them, and in `make test-thorough` with them."""
    for page in PAGES:
        if blocks(page, "python", "console"):
            yield pytest.param(page, ("console",), id=page.name)
        if blocks(page, "console thorough"):
            languages = ("console", "console thorough")
            yield pytest.param(page, languages, id=f"{page.name} in full", marks=pytest.mark.thorough)


@pytest.mark.slow
@pytest.mark.parametrize(("page", "languages"), list(pages_with_examples()))
def test_the_examples_of_a_page_run(page, languages, tmp_path, tmp_path_factory, monkeypatch):
    """Files that the reader is told to save come first, then the commands, then all Python blocks as one script."""
    if page.name == "extending.md":
        monkeypatch.setenv("PYTHONPATH", str(install_example(tmp_path_factory.mktemp("site"))), prepend=os.pathsep)
    if "robot:Balance" in "".join(blocks(page, "python", *languages)):
        run([ROOT / "examples/demo/new_project.sh", tmp_path, *["--history"] * (page.name == "bisect.md")], tmp_path)
    save_files(page, tmp_path)
    for block in blocks(page, *languages):
        run_examples(block, tmp_path)
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    run([sys.executable, "page.py"], tmp_path)


@pytest.mark.thorough
def test_the_demo_names_the_loss_the_commit_and_the_line_as_the_readme_shows(tmp_path):
    run([ROOT / "examples/demo/new_project.sh", tmp_path, "--history"], tmp_path)
    printed = run([ROOT / "examples/demo/story.sh"], tmp_path)
    (shown,) = blocks(PAGES[0], "text")
    assert re.findall(r"(?m)^\$ .*", printed) == re.findall(r"(?m)^\$ .*", shown)
    assert [word for word in re.findall(r"(?m)^\W*([A-Za-z]{3,})", shown) if word not in printed] == []
    regression, culprit, cause = Page(tmp_path / "report.html").findings
    assert re.fullmatch(r"Regression robot:Balance .* is \d\d\.\d% slower .*", regression)
    commit = run(["git", "rev-parse", "--short=12", "HEAD~3"], tmp_path).strip()
    assert culprit.startswith(f"Culprit Commit {commit}, “Rewrite the reward”, made robot:Balance")
    assert cause.endswith("is in robot:Balance.step, mostly at robot.py:15.")


@pytest.mark.engines
@pytest.mark.timeout(1200)
def test_the_examples_on_further_engines_run(tmp_path):
    page = ROOT / "docs/engines.md"
    save_files(page, tmp_path)
    for block in blocks(page, "console engines"):
        run_examples(block, tmp_path)
    assert len(list(tmp_path.glob("cheetah/**/benchmark_*.json"))) == 9


@pytest.mark.isaaclab
@pytest.mark.thorough
def test_isaac_labs_own_training_is_recorded(tmp_path):
    (block,) = blocks(ROOT / "docs/record.md", "console isaaclab")
    run_examples(block, tmp_path)


@pytest.mark.isaaclab
@pytest.mark.thorough
@pytest.mark.timeout(1200)
def test_the_walk_from_a_slow_commit_ends_at_its_line(tmp_path):
    run([ROOT / "examples/myrobot/new_project.sh", tmp_path], tmp_path)
    (block,) = blocks(ROOT / "docs/explain.md", "console isaaclab")
    ((command, shown),) = _EXAMPLE.findall(block)
    printed = run(["bash", "-c", command], tmp_path)
    assert "of the added time is in rewards.neighbour, which is new." in printed
    assert [line for line in shown.splitlines() if "terms.py:13" in line and line not in printed] == []
    run(["isaaclab-bench", "report", ".", "--output", "report.html"], tmp_path)
    page = Page(tmp_path / "report.html")
    assert "is in rewards.neighbour, which is new, mostly at myrobot/terms.py:13" in page.section("answer")
    assert "rewards.neighbour new → " in page.charts("The parts of a step")[0].text
    (quoted,) = blocks(ROOT / "docs/explain.md", "text")
    assert (tmp_path / "myrobot/terms.py").read_text().splitlines()[12].strip() == quoted.strip()


@pytest.mark.isaaclab
@pytest.mark.thorough
@pytest.mark.timeout(2400)
def test_one_command_names_the_commit_the_term_and_its_line_among_eight_commits(tmp_path):
    run([ROOT / "examples/myrobot/new_project.sh", tmp_path, "--history"], tmp_path)
    commits = run(["git", "log", "--reverse", "--abbrev=12", "--format=%h %s"], tmp_path).splitlines()
    (block,) = blocks(ROOT / "docs/bisect.md", "console isaaclab")
    ((command, shown),) = _EXAMPLE.findall(block)
    printed = run(["bash", "-c", command], tmp_path)
    print(printed)
    assert (len(commits), f"FOUND: {commits[3]}\n" in printed) == (8, True)
    (line,) = (line for line in shown.splitlines() if "rewards.neighbour added is at myrobot/terms.py:13" in line)
    assert line in printed


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/python/*.py")), ids=lambda script: script.name)
def test_an_example_script_runs(script, tmp_path):
    run([sys.executable, script], tmp_path)


@pytest.mark.parametrize(
    "block",
    ["$ exit 3\n", "$ true  # exits with 1\n", "$ exit 3  # exits with 1\n", "$ echo passed\nVerdict: regression\n"],
)
def test_an_example_that_ends_otherwise_than_it_says_is_caught(block, tmp_path):
    run_examples("$ echo Verdict; exit 3  # exits with 3\nVerdict: inconclusive\n...\n", tmp_path)
    with pytest.raises(AssertionError):
        run_examples(block, tmp_path)


def test_the_reference_of_options_and_metrics_is_current():
    assert (ROOT / "docs/options.md").read_text(encoding="utf-8") == option_reference(), "Run: make generated"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", _BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
