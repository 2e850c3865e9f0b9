"""Runs the examples in the manual and in `examples/`, and follows the manual's links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_VERDICT = re.compile(r"^Verdict: (regression|inconclusive)", re.MULTILINE)
_SAVE_AS = re.compile(r"Save this as `([\w.]+)`[^`]*(?:`[^`\n]+`[^`]*)*?```\w+\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, check=False)
    # A verdict on real runs, and so its exit code, depends on how quiet the machine is.
    judged = done.returncode in (1, 3) and _VERDICT.search(done.stdout.decode())
    assert done.returncode == 0 or judged, f"{command}\n{done.stdout.decode()}\n{done.stderr.decode()}"


def blocks(page, language):
    return [text for found, text in _BLOCK.findall(page.read_text(encoding="utf-8")) if found == language]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") or blocks(page, "console")], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run(page, tmp_path):
    """Files that the reader is told to save come first, then the commands, then all Python blocks as one script."""
    for name, text in _SAVE_AS.findall(page.read_text(encoding="utf-8")):
        (tmp_path / name).write_text(text)
    for block in blocks(page, "console"):
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("$ "):
                run(["bash", "-o", "pipefail", "-c", line[2:]], tmp_path)
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    run([sys.executable, "page.py"], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/python/*.py")), ids=lambda script: script.name)
def test_an_example_script_runs(script, tmp_path):
    run([sys.executable, script], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", _BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
