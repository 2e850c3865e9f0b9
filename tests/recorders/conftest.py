"""Fake GPUs, fake system files, and processes to watch."""

import contextlib
import os
import sys
from types import SimpleNamespace

import pynvml
import pytest

from isaaclab_bench.machine import linux
from isaaclab_bench.machine.gpu import sampling
from isaaclab_bench.machine.watch import ResourceWatch
from tests.recorders.fake_nvml import FakeLibrary
from tests.recorders.puppet import Puppet


@pytest.fixture(autouse=True)
def driver(request, monkeypatch):
    """Installs a driver with the given cards. Until then there is none, even on a machine with a GPU."""
    if request.node.get_closest_marker("gpu"):
        return None

    def load(library):
        monkeypatch.setattr(pynvml, "CDLL", library)
        monkeypatch.setattr(pynvml, "nvmlLib", None)
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})

    def absent(path):
        raise OSError(path)

    def install(*cards, **quirks):
        library = FakeLibrary(cards, **quirks)
        load(lambda path: library)
        return library

    load(absent)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)
    if "torch" in sys.modules:
        monkeypatch.setattr(sys.modules["torch"].cuda, "is_initialized", lambda: False)
    return install


@pytest.fixture
def open_watch():
    """A watch with its window open, by default on this process."""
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
    """The report of a window with two samples."""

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
    """Empties /proc and /sys for the recorders, and writes files into a folder that stands for the root."""
    monkeypatch.setattr(linux, "PROC", tmp_path / "proc")
    monkeypatch.setattr(linux, "SYS", tmp_path / "sys")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace("ROOT", str(tmp_path).replace(" ", "\\040")))

    return write


class FakeCuda:
    """`torch.cuda`, logging each use. `uuids` stays None until CUDA has started."""

    def __init__(self):
        self.uuids = None
        self.used = []

    def __getattr__(self, name):
        self.used.append(name)
        return {
            "is_initialized": lambda: self.uuids is not None,
            "device_count": lambda: len(self.uuids),
            "current_device": lambda: len(self.uuids) - 1,
            "get_device_properties": lambda ordinal: SimpleNamespace(
                uuid=self.uuids[ordinal].removeprefix("GPU-"), multi_processor_count=132
            ),
        }.get(name, lambda *args: 0)


@pytest.fixture
def torch_cuda(monkeypatch):
    cuda = FakeCuda()
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, __version__="2.7.0+cu128"))
    monkeypatch.setitem(sys.modules, "torch.version", SimpleNamespace(cuda="12.8"))
    return cuda
