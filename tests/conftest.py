import importlib.util
import os
from pathlib import Path

import pytest

from tests.support.commands import Command

ROOT = Path(__file__).parent.parent
_ENGINE_MARKERS = ("isaaclab", "mjlab", "engines")
_GPU_CHECKS = ROOT / "tests" / "gpu"

if importlib.util.find_spec("hypothesis"):  # An engine's own environment has none.
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    settings.load_profile("seeded")

# Tests run side by side, where torch's idle threads would spin on each other's cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Lets a child process in any working directory find `tests.support`.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def pytest_addoption(parser, pluginmanager):
    if not pluginmanager.has_plugin("timeout"):
        parser.addini("timeout", "has no effect without pytest-timeout")


def pytest_ignore_collect(collection_path, config):
    """A GPU machine or an engine's environment lacks the development tools that the other test modules import."""
    marker = config.getoption("markexpr").partition(" ")[0]
    if marker == "gpu":
        return not (collection_path.is_relative_to(_GPU_CHECKS) or _GPU_CHECKS.is_relative_to(collection_path)) or None
    if marker in _ENGINE_MARKERS and collection_path.match("test_*.py"):
        return f"mark.{marker}" not in collection_path.read_text(encoding="utf-8") or None
    return None


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    """The command, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
