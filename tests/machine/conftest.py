"""Fake GPUs, fake system files, and processes to watch."""

import contextlib
import os

import pytest

from isaaclab_bench.machine import linux
from isaaclab_bench.machine.gpu import sampling
from isaaclab_bench.machine.watch import ResourceWatch
from tests.support.gpu_fixtures import driver, torch_cuda  # noqa: F401
from tests.support.puppet import Puppet


@pytest.fixture
def open_watch():
    """Returns a watch with its window open, by default on this process."""
    with contextlib.ExitStack() as stack:

        def open_watch(device="cpu", cuda_uuids=(), pid=None):
            watch = stack.enter_context(ResourceWatch(pid or os.getpid()))
            watch.use_device(device, cuda_uuids)
            watch.open_window()
            return watch

        yield open_watch


@pytest.fixture
def instant_utilization(monkeypatch):
    """Spares a test the second that NVML's reading needs to describe the window."""
    monkeypatch.setattr(sampling, "LONGEST_UTILIZATION_PERIOD_S", 0.0)


@pytest.fixture
def measure(open_watch, instant_utilization):
    """Returns the usage of a window with two samples."""

    def measure(*args, **keywords):
        watch = open_watch(*args, **keywords)
        watch.close_window()
        return watch.usage()

    return measure


@pytest.fixture
def worker():
    puppet = Puppet()
    yield puppet
    puppet.end()


@pytest.fixture
def system_files(tmp_path, monkeypatch):
    """Empties /proc and /sys for the package, and writes files into a folder that stands for the root."""
    monkeypatch.setattr(linux, "PROC", tmp_path / "proc")
    monkeypatch.setattr(linux, "SYS", tmp_path / "sys")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace("ROOT", str(tmp_path).replace(" ", "\\040")))

    return write
