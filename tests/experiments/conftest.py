from pathlib import Path

import pytest
import yaml

from tests.support import tasks


@pytest.fixture
def started(bench, tmp_path, monkeypatch):
    """The runs of the counted tasks so far, in order."""
    log = tmp_path / "runs.log"
    log.touch()
    monkeypatch.setenv("RUN_LOG", str(log))
    return lambda: log.read_text().splitlines()


@pytest.fixture
def sweep(bench):
    """Writes a sweep file, and returns the command that runs it."""

    def sweep(text=None, **data):
        Path("sweep.yaml").write_text(text or yaml.safe_dump({"workflow": "runtime", **data}, sort_keys=False))
        return "sweep", "sweep.yaml", "--output_path", "out"

    return sweep


@pytest.fixture
def sweep_of_24(sweep):
    matrix = {"task": [tasks.task(tasks.Counted), tasks.task(tasks.CountedToo)], "num_envs": [1, 2, 4, 8]}
    return sweep(repeats=3, options={"num_steps": 20}, matrix=matrix)
