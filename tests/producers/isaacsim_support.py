"""A stage on disk, and a stand-in for the parts of Kit that the benchmark classes call."""

import asyncio
import json
import sys
from dataclasses import dataclass, field, make_dataclass
from types import ModuleType, SimpleNamespace

from pxr import Tf, Usd

SERVICES = "isaacsim.benchmark.services"
TheirSingle = make_dataclass("SingleMeasurement", ["name", "value", "unit"])
TheirList = make_dataclass("ListMeasurement", ["name", "value"])


def write_stage(folder):
    """`/World/Robot/Arm` exists only if the payload is loaded."""
    robot = Usd.Stage.CreateNew(str(folder / "robot.usd"))
    robot.SetDefaultPrim(robot.DefinePrim("/Robot"))
    robot.DefinePrim("/Robot/Arm", "Cube")
    robot.Save()
    world = Usd.Stage.CreateNew(str(folder / "world.usd"))
    world.DefinePrim("/World/Robot").GetPayloads().AddPayload("./robot.usd")
    world.Save()
    return folder / "world.usd"


def only_file(benchmark):
    (path,) = benchmark.output_paths
    return json.loads(path.read_text())


class Settings(dict):
    set = dict.__setitem__


@dataclass
class FakeKit:
    """Kit's application, its extension manager and its USD context in one. Time passes only in frames."""

    settings: Settings = field(default_factory=Settings)
    frames: int = 0
    now_s: float = 0.0
    next_frames_s: list = field(default_factory=list)
    files_loading: int = 0
    stage: object = None
    recorders: dict = field(default_factory=dict)
    extensions: dict = field(default_factory=dict)
    """The modules of each extension. They can be imported once it is enabled."""

    def install(self, monkeypatch):
        self.monkeypatch = monkeypatch
        self.add_module("omni.kit.app", get_app=lambda: self)
        self.add_module("omni.usd", get_context=lambda: self)
        self.add_module("carb.settings", get_settings=lambda: self.settings)
        services = {"datarecorders": {"MeasurementDataRecorderRegistry": SimpleNamespace(get=self.recorders.get)}}
        for module, subject in {"app": "App", "physics": "Physics", "render": "Render", "gpu": "GPU"}.items():
            recorder = self.recorders[f"{module}_frametime"] = self._recorder(subject)
            services[f"datarecorders.{module}_frametime"] = {recorder.__name__: recorder}
        version = ("6.0.0", "rc.7", "6", "0", "0", "rc", "7", "release.1.abc.gl")
        storage = {
            "get_assets_root_path": lambda: "/assets",
            "get_assets_root_path_async": lambda: asyncio.sleep(0, "/assets"),
        }
        self.extensions = {
            SERVICES: {f"{SERVICES}.{name}": names for name, names in services.items()},
            "isaacsim.core.version": {"isaacsim.core.version": {"get_version": lambda: version}},
            "isaacsim.storage.native": {"isaacsim.storage.native": storage},
        }
        return self

    def add_module(self, name, **names):
        module = ModuleType(name)
        vars(module).update(names)
        self.monkeypatch.setitem(sys.modules, name, module)

    def _recorder(kit, subject):
        class Recorder:
            sample_ms = 4.0

            def __init__(self, context=None):
                self.context = context

            def start_collecting(self):
                self.first_frame = kit.frames

            def stop_collecting(self):
                self.samples = [self.sample_ms] * (kit.frames - self.first_frame)

            def get_data(self):
                rows = [
                    TheirSingle(f"Mean {subject} Frametime", self.sample_ms, "ms"),
                    TheirList(f"{subject} Frametime Samples", self.samples),
                ]
                return SimpleNamespace(measurements=rows if self.samples else [], metadata=[], artefacts=[])

        return type(f"{subject}FrametimeRecorder", (Recorder,), {"__module__": f"{SERVICES}.datarecorders"})

    def update(self):
        self.frames += 1
        self.now_s += self.next_frames_s.pop(0) if self.next_frames_s else 0.01
        self.files_loading = max(0, self.files_loading - 1)

    async def next_update_async(self):
        self.update()

    def get_build_version(self):
        return "107.3.1+production.206797.8131b85d.gl"

    def get_extension_manager(self):
        return self

    def is_extension_enabled(self, name):
        return name in self.extensions and all(module in sys.modules for module in self.extensions[name])

    def set_extension_enabled_immediate(self, name, enabled):
        for module, names in self.extensions.get(name, {}).items():
            self.add_module(module, **names)
        return name in self.extensions

    def open_stage(self, url):
        try:
            self.stage = Usd.Stage.Open(url)
        except Tf.ErrorException:
            return False
        return True

    async def new_stage_async(self):
        self.stage = Usd.Stage.CreateInMemory()
        return True, ""

    def get_stage(self):
        return self.stage

    def get_stage_loading_status(self):
        return "", 0, self.files_loading
