"""Runs `examples/ci` on real processes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from isaaclab_bench import read_bundles
from tests.support.repositories import git

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[1] / "examples" / "ci"
TASK = """
import os, time
from tests.support.tasks import Idle

class Env(Idle):
    def work(self):
        time.sleep(float(os.environ["STEP_S"]))
"""


def shell(folder, command, **variables):
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False)


def gate(folder, results, step_s, *options, repeats=1):
    (folder / "paced.py").write_text(TASK)
    task = ("--task", "paced:Env", "--num_envs", "4", "--num_steps", "3", "--warmup_steps", "0", *options)
    return shell(folder, [EXAMPLE / "gate.sh", "base line", results, *task], STEP_S=str(step_s), REPEATS=str(repeats))


def outcomes(results):
    return [child.tag for case in ElementTree.parse(results / "verdict.xml").iter("testcase") for child in case]


def test_the_gate_from_its_first_run_on(tmp_path):
    first = gate(tmp_path, "first", 0.1, repeats=3)
    assert (first.returncode, outcomes(tmp_path / "first")) == (0, ["skipped"]), first
    baseline = read_bundles(tmp_path / "base line")
    assert len(baseline) == 3

    slower = gate(tmp_path, "slower", 1)
    assert (slower.returncode, outcomes(tmp_path / "slower")) == (1, ["failure"]), slower
    assert "regression" in (tmp_path / "slower" / "verdict.md").read_text()

    faster = gate(tmp_path, "faster", 0.001)
    assert (faster.returncode, outcomes(tmp_path / "faster")) == (0, ["system-out"]), faster

    other = gate(tmp_path, "other", 0.001, "--num_envs", "8")
    assert (other.returncode, outcomes(tmp_path / "other")) == (3, ["error"]), other

    again = gate(tmp_path, "faster", 0.4)
    assert (again.returncode, len(read_bundles(tmp_path / "faster"))) == (2, 1)
    assert read_bundles(tmp_path / "base line") == baseline


def test_a_crash_on_the_first_run_fails_and_is_no_baseline(tmp_path):
    crashed = gate(tmp_path, "results", -1)
    assert (crashed.returncode, outcomes(tmp_path / "results")) == (1, ["failure"]), crashed
    assert "sleep length" in (tmp_path / "results" / "verdict.md").read_text()
    assert not (tmp_path / "base line").exists()


def test_wrong_usage_stops_the_gate(tmp_path):
    assert gate(tmp_path, "results", 0, "--no_such_flag").returncode == 2
    assert not (tmp_path / "base line").exists()


def steps_of(workflow):
    return yaml.safe_load((EXAMPLE / workflow).read_text())["jobs"]["gate"]["steps"]


def test_the_workflow_fails_a_slower_pull_request_and_says_so_in_the_summary(tmp_path):
    origin, clone, steps = tmp_path / "origin", tmp_path / "clone", steps_of("benchmark.yml")
    subprocess.run([EXAMPLE.parent / "demo" / "new_project.sh", origin], check=True)
    git("switch", "--create", "pull", folder=origin)
    git("commit", "--all", "--message", "Loop over the envs", folder=origin)
    git("switch", "--create", "merge", "main", folder=origin)
    git("merge", "--no-ff", "pull", "--message", "Merge", folder=origin)
    git("clone", f"--depth={steps[0]['with']['fetch-depth']}", origin.as_uri(), clone)

    run = {step["id"]: ["bash", "-ec", step["run"]] for step in steps if "id" in step}
    gated = shell(clone, run["gate"])
    assert gated.returncode == 1, gated
    assert shell(clone, run["summary"], GITHUB_STEP_SUMMARY="summary.md").returncode == 0
    assert re.match(r"## Benchmark FAIL: ` robot:Balance .* is [\d.]+% slower\n", (clone / "summary.md").read_text())
    kept = clone / steps[-1]["with"]["path"]
    assert (outcomes(kept), len(read_bundles(kept)) >= 8) == (["failure"], True)


def test_the_commands_for_a_stored_baseline_make_what_the_other_steps_keep(tmp_path):
    steps = steps_of("stored-baseline.yml")
    shutil.copytree(EXAMPLE, tmp_path / "ci")
    script = "\n".join(step["run"] for step in steps if step.get("id") in ("gate", "summary"))
    done = shell(tmp_path, ["bash", "-ec", script], REPEATS="1", GITHUB_STEP_SUMMARY="summary.md")
    assert done.returncode == 0, done
    assert "The baseline holds no completed run" in (tmp_path / "summary.md").read_text()
    kept = [step["with"]["path"] for step in steps if "path" in step.get("with", {})]
    assert [len(read_bundles(tmp_path / path)) for path in kept] == [1, 1, 1]
