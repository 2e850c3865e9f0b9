"""Engines and RL libraries from other packages, installed as a user would."""

import json
import os
import tomllib
from pathlib import Path

import pytest
import yaml

from isaaclab_bench import compare, read_bundles, to_records
from isaaclab_bench.envs.loading import ENGINES
from isaaclab_bench.rl.library import LIBRARIES
from tests.support.commands import only_bundle
from tests.support.plugins import install_example, write_plugin

DRIFT = ("--task", "drift:Drift-v0")
CLIMB = ("--rl_library", "hill_climb", *DRIFT)
slow = pytest.mark.slow


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    return install_example(tmp_path_factory.mktemp("site"))


@pytest.fixture
def example(example_site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(example_site), prepend=os.pathsep)


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder


def test_ours_come_through_the_same_entry_points():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    for group, registry in (("engines", ENGINES), ("rl_libraries", LIBRARIES)):
        found = {plugin.name: plugin.target for plugin, _ in registry.usable(only_ours=True)}
        assert found == project["entry-points"][f"isaaclab_bench.{group}"]


@slow
def test_an_engine_offers_its_parts_to_explain(bench, example):
    parts = bench.process("explain", *DRIFT, "--num_steps", 100, "--json").json()["parts"]
    assert {part["name"]: part["calls_per_step"] for part in parts} == {"unattributed": None, "resets": 0.02}
    too_short = bench.process("explain", *DRIFT, "--num_steps", 5, "--warmup_steps", 1).out
    assert "never ran in 5 timed steps, so their cost is unknown: resets." in too_short


@slow
def test_the_examples_engine_is_recorded_with_its_version_and_listed(bench, example):
    assert bench.process("runtime", *DRIFT, "--num_envs", 8).code == 0
    bundle = only_bundle()
    engine = bundle.evidence.engine
    assert (engine.name, engine.version, engine.settings, bundle.run.num_envs) == (
        "drift",
        "1.2.0",
        {"wind": "0.02"},
        8,
    )
    assert bundle.evidence.packages["drift-plugin"] == "1.2.0"
    listed = bench.process("doctor", "--json").json()
    assert [(listed[key][-1]["name"], listed[key][-1]["status"]) for key in ("engines", "rl_libraries")] == [
        ("drift", "ready"),
        ("hill_climb", "ready"),
    ]


@slow
def test_the_examples_library_trains_and_plays_and_is_named_in_the_evidence(bench, example):
    assert bench.process("training", *CLIMB, "--noise", 2, "--output_path", "out").code == 0
    trained = only_bundle("out")
    returns = trained.learning.reward.series_per_iter
    assert (trained.run.framework, trained.evidence.rl_library, len(returns)) == (None, "hill_climb", 20)
    assert returns[-1] > returns[0] / 10  # Both are below 0.
    assert to_records(trained)[0]["options"].split() == ["--noise=2.0", "agent=hill_climbing:default"]

    checkpoint = ("--checkpoint", trained.checkpoint_path)
    assert bench.process("play", *CLIMB, *checkpoint, "--no_evidence", "--output_path", "played").code == 0
    played = only_bundle("played")
    assert (played.reward.mean > returns[0] / 10, to_records(played)[0]["rl_library"]) == (True, "hill_climb")
    assert bench("validate", "--strict", "out").code == 0

    theirs = trained.run.model_copy(update={"framework": "sb3", "seed": 1})
    other = trained.model_copy(update={"run": theirs, "evidence": None})
    assert [each.name for each in compare(trained, other).workloads[0].differences] == ["rl_library"]


@slow
@pytest.mark.thorough
def test_a_sweep_takes_a_plug_ins_task_and_options(bench, example):
    options = {"task": "drift:Gale-v0", "rl_library": "hill_climb", "max_iterations": 1, "noise": 0.5}
    Path("sweep.yaml").write_text(yaml.safe_dump({"workflow": "training", "options": options}))
    assert bench.process("sweep", "sweep.yaml", "--output_path", "out").code == 0
    assert [each.evidence.request["backend_args"] for each in read_bundles("out")] == [["--noise=0.5"]]


@slow
@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (("runtime", "--task", "Drift-v0"), "Did you mean drift:Drift-v0?"),
        (("runtime", "--task", "drift:CartPole-v1"), "The engine drift has no task 'CartPole-v1'"),
        (("runtime", *DRIFT, "env.wind=1"), "the engine drift takes none"),
        (("runtime", *DRIFT, "--device", "cuda"), "the engine drift runs only on cpu"),
        (("runtime", *DRIFT, "--enable_cameras"), "the engine drift cannot honour it"),
        (("training", *CLIMB, "--noise", -1), "noise must be a number of at least 0"),
        (("training_multigpu", *CLIMB), "hill_climb has no multi-GPU mode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_plug_in_cannot_honour_is_refused_for_it(bench, example, tokens, words):
    assert words in bench.process(*tokens).refusal()


BROKEN = {
    "raises": ("raise RuntimeError('no\\nlicence')", "raised RuntimeError: no licence"),
    "exits": ("raise SystemExit(3)", "raised SystemExit: 3"),
    "lacking": ("import not_installed", "No module named 'not_installed'"),
    "empty": ("", "has no attribute 'ADAPTER'"),
    "wrong": ("ADAPTER = object()", "wrong:ADAPTER is no "),
    "clashing": (
        "from isaaclab_bench.plugins import Option, RlLibrary\n"
        "ADAPTER = RlLibrary('a:b', {}, options={'seed': Option('')})",
        "an option cannot be named 'seed'",
    ),
}


@slow
def test_a_broken_plug_in_gets_one_line_and_the_others_still_work(bench, site):
    for name, (source, _) in BROKEN.items():
        write_plugin(site, name, source, engines=[f"{name} = ADAPTER"], libraries=[f"{name} = ADAPTER"])
    write_plugin(site, "usurper", "raise RuntimeError", engines=["gymnasium = ADAPTER"])

    doctor = bench.process("doctor")
    assert (doctor.code, doctor.err) == (0, "")
    for name, (_, words) in BROKEN.items():
        lines = [line for line in doctor.out.splitlines() if f"{name} from {name} 0.3 cannot be used" in line]
        assert [words in line for line in lines] == [True, True], doctor.out
    assert "isaaclab-bench uses that name too" in doctor.out

    assert "no licence" in bench.process("runtime", "--task", "raises:X").refusal()
    assert "SystemExit: 3" in bench.process("training", "--rl_library", "exits", "--task", "CartPole-v1").refusal()
    assert "Did you mean CartPole-v1" in bench.process("runtime", "--task", "CartPol-v1").refusal()
    assert bench.process("training", "--help").code == 0
    sound = bench.process("runtime", "--task", "CartPole-v1", "--num_steps", 10)
    assert (sound.code, sound.err, only_bundle().evidence.engine.name) == (0, "", "gymnasium")


OWN_NEEDS = """
from pathlib import Path
from isaaclab_bench.plugins import Engine, EngineDescriptor, Requirement, TaskInfo

Path("imported.txt").touch()

class Launching(Engine):
    def configure(self, device):
        return TaskInfo(2, settings={"overrides": " ".join(self.options.overrides)})

    def make(self):
        from tests.support.tasks import Idle
        return Idle(2, "cpu", 0) if self.task else object()

TASKS = lambda: {"Sound": True, "Hollow": False}
ENGINE = EngineDescriptor(Launching, TASKS, requires=Requirement("yaml", "PyYAML"), takes_overrides=True)
ABSENT = EngineDescriptor(Launching, TASKS, requires=Requirement("no_such_simulator", "no-such-simulator"))
"""


@slow
def test_an_engine_is_imported_only_for_its_own_tasks_and_gets_the_checks_of_ours(bench, site):
    write_plugin(site, "needy", OWN_NEEDS, engines=["needy = ENGINE", "absent = ABSENT"])
    assert bench.process("runtime", "--task", "CartPole-v1", "--num_steps", 10, "--output_path", "a").code == 0
    assert not Path("imported.txt").exists()
    assert "pip install no-such-simulator" in bench.process("runtime", "--task", "absent:Sound").refusal()
    assert "lacks num_envs" in bench.process("runtime", "--task", "needy:Hollow").refusal()
    assert bench.process("runtime", "--task", "needy:Sound", "a=1", "--output_path", "b").code == 0
    evidence = json.loads(next(Path("b").iterdir()).read_text())["evidence"]
    assert (evidence["engine"]["version"], evidence["engine"]["settings"]) == (yaml.__version__, {"overrides": "a=1"})
    assert (evidence["packages"]["needy"], evidence["packages"]["pyyaml"]) == ("0.3", yaml.__version__)


@pytest.mark.parametrize("module", ["factory", "builtin"])
def test_a_users_module_may_have_the_name_of_one_of_our_engines(bench, module):
    Path(f"{module}.py").write_text("from tests.support.tasks import Idle as make")
    assert bench.bundle("runtime", "--task", f"{module}:make", "--num_steps", 5).evidence.engine.name == "factory"


MISTAKES = """
import sys
from pathlib import Path
from isaaclab_bench.plugins import Engine, EngineDescriptor, Option, RlLibrary, TaskInfo, Trainer

print("a greeting")

class Half(Engine):
    def configure(self, device):
        return self.task()

class Whole(Half):
    def make(self):
        from tests.support.tasks import Idle
        return Idle(2, "cpu", 0)

INFOS = {
    "Float": lambda: TaskInfo(2, settings={"g": 9.81}),
    "Bullet": lambda: TaskInfo(2, physics_backend="bullet"),
    "Text": lambda: TaskInfo(2, notices="slow"),
    "Nothing": lambda: None,
}

def __getattr__(name):
    if name not in MAKERS:
        raise AttributeError(name)
    return MAKERS[name]()

MAKERS = {
    "infos": lambda: EngineDescriptor(Whole, lambda: INFOS, takes_overrides=True),
    "typo": lambda: EngineDescriptor("mistakes:Hole", lambda: INFOS),
    "half": lambda: EngineDescriptor(Half, lambda: INFOS),
    "listed": lambda: EngineDescriptor(Whole, lambda: ["Float"]),
    "exiting": lambda: EngineDescriptor(Whole, lambda: sys.exit("no licence")),
    "mapped": lambda: EngineDescriptor(Whole, INFOS),
    "spelt": lambda: EngineDescriptor(Whole, dict, devices="cuda"),
    "named": lambda: EngineDescriptor(Whole, dict, requires="gymnasium"),
    "abstract": lambda: RlLibrary(Trainer, {}),
    "unfiled": lambda: RlLibrary(Trainer, Path("absent.yaml")),
    "untyped": lambda: RlLibrary(Trainer, {}, options={"rate": Option("", default=0.9)}),
    "checking": lambda: RlLibrary(Trainer, {}, check_options=lambda options: 1 / 0),
}
"""
ENGINE_MISTAKES = {
    "typo": "importing mistakes:Hole raised AttributeError",
    "half": "Half lacks make",
    "listed": "must return a mapping by id, not a list",
    "exiting": "SystemExit: no licence",
    "mapped": "tasks must be of type Callable",
    "spelt": "devices must be of type tuple or list",
    "named": "requires must be of type Requirement",
}
LIBRARY_MISTAKES = {
    "abstract": "Trainer lacks algorithm, build",
    "unfiled": "absent.yaml does not exist",
    "untyped": "the default of rate must be a string",
}


@pytest.fixture
def mistakes(site):
    engines, libraries = (
        [f"{name} = {name}" for name in names]
        for names in ([*ENGINE_MISTAKES, "infos"], [*LIBRARY_MISTAKES, "checking"])
    )
    write_plugin(site, "mistakes", MISTAKES, engines=engines, libraries=libraries)


@slow
def test_doctor_names_an_authors_mistake(bench, mistakes):
    listed = bench.process("doctor", "--json").json()
    details = {each["name"]: (each["status"], each["detail"]) for each in listed["engines"] + listed["rl_libraries"]}
    for name, words in (ENGINE_MISTAKES | LIBRARY_MISTAKES).items():
        assert (details[name][0], words in details[name][1]) == ("broken", True), details[name]


@slow
@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (("runtime", "--task", "infos:Float"), "TaskInfo.settings must be a mapping of strings"),
        (("runtime", "--task", "infos:Bullet"), "TaskInfo.physics_backend must be one of physx"),
        (("runtime", "--task", "infos:Text"), "TaskInfo.notices must be a tuple"),
        (("runtime", "--task", "infos:Nothing"), "must return a TaskInfo"),
        (("runtime", "--task", "infos:Float", "agent.x=1"), "this run has none"),
        (("runtime", "--task", "half:Float"), "Half lacks make"),
        (("runtime", "--task", "CartPol-v1"), "Did you mean CartPole-v1"),
        (("training", "--task", "CartPole-v1", "--rl_library", "checking"), "check_options raised ZeroDivisionError"),
        (("sweep", "sweep.yaml", "--output_path", "out"), "The RL library untyped from mistakes 0.3 cannot be used"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_authors_mistake_gets_one_line_before_anything_runs(bench, mistakes, tokens, words):
    Path("sweep.yaml").write_text("{workflow: training, options: {task: x, rl_library: untyped, rate: 1}}")
    outcome = bench.process(*tokens)
    outcome.err = outcome.err.removeprefix("a greeting\n")
    assert words in outcome.refusal()


MISCOUNTING = """
from drift_plugin.trainer import HillClimb
from isaaclab_bench.plugins import RlLibrary

class Idle(HillClimb):
    def train(self, after_update):
        pass

    def player(self):
        return lambda: None

    def load(self, checkpoint):
        pass

LIBRARY = RlLibrary(Idle, {"steps_per_env": 5, "max_iterations": 1})
"""


@slow
@pytest.mark.thorough
def test_a_library_that_does_not_step_gets_no_rate(bench, example, site):
    write_plugin(site, "idle", MISCOUNTING, libraries=["idle = LIBRARY"])
    Path("model.pt").touch()
    assert (
        "0 steps were made in 100 calls"
        in bench.process("play", "--rl_library", "idle", *DRIFT, "--checkpoint", "model.pt").refusal()
    )
    assert bench.process("training", "--rl_library", "idle", *DRIFT).code == 1
    assert "without an update" in only_bundle().evidence.failure.message


OWN_GPUS = """
import sys
from isaaclab_bench.plugins import Engine, EngineDescriptor, TaskInfo
from tests.support.recorded_tasks import Queueing

class Torchless(Engine):
    def configure(self, device):
        self.config = self.options.apply_overrides({"friction": 1.0})
        return TaskInfo(3)

    def make(self):
        assert "torch" not in sys.modules
        env = Queueing()
        env.metadata = {"reset_state": "cached", "benchmark_settings": self.config}
        return env

ENGINE = EngineDescriptor(Torchless, lambda: {"A": 0}, devices=("cuda",), takes_overrides=True, count_gpus=lambda: 1)
"""


@slow
def test_an_engine_runs_on_its_own_gpu_without_torch_and_states_its_work(bench, site):
    write_plugin(site, "torchless", OWN_GPUS, engines=["torchless = ENGINE"])
    outcome = bench.process(
        "runtime", "--task", "torchless:A", "--num_steps", 20, "--warmup_steps", 1, "env.friction=2"
    )
    assert (outcome.code, "a reset: a cached state\n" in outcome.out) == (0, True), outcome
    engine = only_bundle().evidence.engine
    assert (engine.device, engine.asynchronous, engine.settings) == ("cuda:0", True, {"friction": "2"})
    assert only_bundle().runtime.total_fps.mean <= 3 * 200
