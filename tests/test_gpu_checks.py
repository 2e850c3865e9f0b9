"""`scripts/check_gpu.sh` without a card: its rehearsal, the lines that only a card reaches, and its ways to end."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from tests.gpu import envs, machine
from tests.support.commands import Outcome
from tests.support.gpu_fixtures import driver  # noqa: F401


@pytest.fixture
def check(tmp_path):
    """Runs the script from another folder, in which a module may stand in for a library."""

    def check(*tokens, python=sys.executable):
        command = [machine.ROOT / "scripts" / "check_gpu.sh", "--output", "results.json", *tokens]
        variables = os.environ | {"PYTHON": str(python), "PYTHONPATH": str(tmp_path), "TMPDIR": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
        path = tmp_path / "results.json"
        return Outcome(done.returncode, done.stdout, done.stderr), path.exists() and json.loads(path.read_text())

    return check


def _outcomes(results):
    return [each["outcome"] for each in results["checks"]]


@pytest.mark.thorough
@pytest.mark.timeout(1300)
def test_the_rehearsal_passes_and_says_that_it_is_one(check):
    outcome, results = check("--device", "cpu", "--time_limit", "1200")  # A busy machine is no failure.
    assert outcome.code == 0, outcome.out + outcome.err
    assert (results["outcome"], results["rehearsal"], results["machine"]["card"]) == ("passed", True, None)
    assert {"torch", "jax", "warp-lang", "skrl"} <= results["machine"]["versions"].keys()
    for each in results["checks"]:
        needs_card = "cupy" in each["name"] or each["name"].startswith(("test_driver", "test_explain"))
        assert (each["outcome"], bool(each["reason"])) == (("skipped", True) if needs_card else ("passed", False))
    figures = [figure for each in results["checks"] for figure in each["figures"]]
    assert {figure["holds"] for figure in figures} == {None}
    assert sum(figure["name"] == "Our window over the events' span" for figure in figures) == 8
    (sb3,) = (each for each in results["checks"] if each["name"].endswith("[sb3]"))
    assert [figure["value"] > 0 for figure in sb3["figures"]] == [False, True, False, True]


@pytest.mark.slow
def test_missing_packages_get_one_line(check, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    outcome, results = check(python=tmp_path / "bare" / "bin" / "python")
    assert "nvidia-ml-py, packaging, psutil, pydantic" in outcome.refusal()
    assert "torch, pytest, which" in results["note"]
    assert results["outcome"] == "cannot_run"


@pytest.mark.thorough
def test_a_missing_card_gets_one_line_and_may_be_named_without_a_flag(check):
    outcome, results = check("cuda:99")
    assert "need cuda:99, and torch" in outcome.refusal()
    assert (results["outcome"], results["rehearsal"], results["checks"]) == ("cannot_run", False, [])


@pytest.mark.slow
def test_a_missing_interpreter_and_an_unwritable_file_get_one_line(check):
    assert "Python 3.11 or later" in check(python="no-such-python")[0].refusal()
    assert "cannot be written" in check("--output", ".")[0].refusal()


@pytest.mark.thorough
def test_a_broken_library_fails_its_check_and_is_not_skipped(check, tmp_path):
    (tmp_path / "warp.py").write_text("raise OSError('a broken build')")
    outcome, results = check("cpu", "-k", "named_device and (warp or jax)")
    assert (outcome.code, results["outcome"], _outcomes(results)) == (1, "failed", ["failed", "passed"])
    assert "a broken build" in results["checks"][0]["reason"]


@pytest.mark.thorough
def test_a_check_that_hangs_runs_out_of_time(check, tmp_path):
    (tmp_path / "warp.py").write_text("import time; time.sleep(600)")
    outcome, results = check("cpu", "-k", "named_device and (warp or jax)", "--time_limit", "60")
    assert (outcome.code, results["outcome"], _outcomes(results)) == (3, "out_of_time", ["unfinished", "not_run"])


@pytest.mark.thorough
def test_skipped_checks_alone_are_no_pass(check):
    outcome, results = check("cpu", "-k", "cupy")
    assert (outcome.code, results["outcome"], set(_outcomes(results))) == (2, "cannot_run", {"skipped"})


@pytest.mark.slow
def test_pytest_collects_the_checks_without_the_development_tools(tmp_path):
    absent = ["hypothesis", "jsonschema", "jax", "warp", "ray", "pandas", "playwright", "torch"]
    script = f"import sys, pytest; sys.modules.update(dict.fromkeys({absent})); sys.exit(pytest.main(sys.argv[1:]))"
    command = [sys.executable, "-c", script, "-m", "gpu", "--collect-only", "-q", "-Werror", "-pno:cacheprovider"]
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    listed = subprocess.check_output(command, cwd=machine.ROOT, env=variables, text=True)
    assert {Path(line.partition("::")[0]).parent.name for line in listed.splitlines() if "::" in line} == {"gpu"}


@pytest.mark.slow
def test_the_card_and_its_driver_are_named(driver):  # noqa: F811
    driver()
    with mock.patch("torch.cuda.get_device_name", autospec=True, return_value="H100"):
        described = machine.describe("cuda:0")
    assert described["card"] == "H100"
    assert described["driver"][0].isdigit()


def _account_on_a_card(library):
    env = envs.Queued(num_envs=2, device="cpu", seed=0, library=library, works_on="cuda:0", size=4, side_stream=True)
    env.step(env.reset()[0])
    env.close()
    account = envs.take_account()
    return account["ended_s"], account["has_own_actions"]


@pytest.mark.slow
def test_the_torch_env_calls_cuda_as_its_signatures_demand(tmp_path, monkeypatch):
    import torch

    monkeypatch.chdir(tmp_path)
    for name in ("Event", "Stream", "stream", "synchronize"):
        monkeypatch.setattr(torch.cuda, name, mock.create_autospec(getattr(torch.cuda, name)))
    torch.cuda.Event.return_value.elapsed_time.return_value = 1500
    torch.cuda.stream.return_value = mock.MagicMock()
    monkeypatch.setattr(torch, "tensor", lambda values, device: torch.from_numpy(values))
    assert _account_on_a_card("torch") == ([1.5], False)


@pytest.mark.slow
def test_the_warp_env_calls_cuda_as_its_signatures_demand(tmp_path, monkeypatch):
    import warp as wp

    monkeypatch.chdir(tmp_path)
    calls = ("init", "is_cuda_available", "get_device", "synchronize_device", "get_event_elapsed_time")
    for name in (*calls, "Event", "Stream", "launch", "zeros"):
        monkeypatch.setattr(wp, name, mock.create_autospec(getattr(wp, name)))
    wp.get_event_elapsed_time.return_value = 1500
    monkeypatch.setattr(envs._Warp, "put", lambda self, values: values)  # noqa: SLF001
    assert _account_on_a_card("warp") == ([1.5], False)


def test_the_cupy_env_runs_on_a_stand_in(tmp_path, monkeypatch):
    class OnDevice(np.ndarray):
        device = SimpleNamespace(id=0)

    cuda = mock.MagicMock(spec=["Device", "Event", "Stream", "get_current_stream", "get_elapsed_time"])
    cuda.Device.return_value.id, cuda.get_elapsed_time.return_value = 0, 1500
    cupy = SimpleNamespace(cuda=cuda, ndarray=OnDevice, asarray=lambda values: values.view(OnDevice), tanh=np.tanh)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.chdir(tmp_path)
    assert _account_on_a_card("cupy") == ([1.5], True)
