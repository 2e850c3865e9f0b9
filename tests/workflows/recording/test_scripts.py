"""The `record` command, on scripts that know nothing of it."""

import json
import os
import pty
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from isaaclab_bench import read_bundles
from isaaclab_bench.schema.workload import workload_of
from tests.support.commands import only_bundle, wait_until
from tests.support.repositories import commit

pytestmark = pytest.mark.slow

PREAMBLE = "import os, sys, time, gymnasium, numpy as np, tests.support.recorded_tasks\n"
BATCH = "env = gymnasium.make_vec('Five-v0', 2); env.reset(seed=5)\n"
LOOP = "for _ in range(11): env.step(np.zeros((2, 1)))\n"


@pytest.fixture
def record(bench):
    def run(source, *arguments, own=(), **keywords):
        Path("train.py").write_text(PREAMBLE + textwrap.dedent(source))
        return bench.process("record", "--output_path", "out", *own, "train.py", *arguments, **keywords)

    return run


@pytest.mark.parametrize("form", [("mine/train.py",), ("-m", "mine.train")], ids=["script", "module"])
def test_the_script_runs_as_python_runs_it(bench, form):
    Path("mine").mkdir()
    Path("mine/train.py").write_text(
        "import sys\nearly = {'numpy', 'gymnasium', 'torch', 'pydantic', 'psutil'} & set(sys.modules)\n"
        f"{PREAMBLE}{BATCH}{LOOP}"
        "print(early, sys.argv, sys.path[0], __name__, __file__, sys.modules['__main__'].early, sys.stdin.read())\n"
        "print('é', end='', file=sys.stderr); os.chdir('/'); sys.exit(7)"
    )
    arguments = ("--output_path", "theirs", "--help", "--", "-m", "a b", "--max-steps=1", "")
    alone = subprocess.run([sys.executable, *form, *arguments], input="in", capture_output=True, text=True, check=False)
    outcome = bench.process("record", "--output-path", "out", "--no_series", *form, *arguments, input="in")
    assert (outcome.code, outcome.out, outcome.err[0]) == (7, alone.stdout, "é")
    assert outcome.out.startswith("set() ")
    bundle = only_bundle("out")
    assert (bundle.run.status, bundle.evidence.failure.exit_code, bundle.runtime.iterations_completed) == (
        "crashed",
        7,
        10,
    )
    assert (bundle.run.task, bundle.run.seed, bundle.evidence.request["arguments"]) == ("Five-v0", 5, list(arguments))


def test_the_script_keeps_its_terminal(bench):
    Path("train.py").write_text(f"{PREAMBLE}{BATCH}{LOOP}print('got', input(), *map(os.isatty, (0, 1, 2)))")
    ours, its = pty.openpty()
    with bench.start("record", "train.py", stdin=its, stdout=its, stderr=its) as process:
        os.write(ours, b"yes\n")
        assert process.wait(60) == 0
    assert b"got yes True True True" in os.read(ours, 2**16)
    for end in (ours, its):
        os.close(end)


@pytest.mark.parametrize(
    ("making", "num_envs"),
    [
        ("env = gymnasium.vector.SyncVectorEnv([lambda: gymnasium.make('Five-v0')] * 2)", 2),
        ("env = gymnasium.wrappers.vector.ClipReward(gymnasium.make_vec('Five-v0', 2, 'async'), 0)", 2),
        ("from gymnasium import make; env = make('Five-v0').unwrapped", 1),
        ("env = gymnasium.spec('Five-v0').make()", 1),
    ],
)
def test_the_env_is_found_however_gymnasium_makes_it(record, making, num_envs):
    outcome = record(f"{making}\nenv.reset()\n{LOOP}env.close()", own=["--json"])
    bundle = only_bundle("out")
    assert (outcome.code, bundle.kind, bundle.run.task, bundle.run.num_envs) == (0, "runtime", "Five-v0", num_envs)
    assert (bundle.runtime.iterations_completed, bundle.evidence.frame.step_s) == (10, 0.1)
    assert bundle.runtime.startup_time_s.env_creation > 0
    assert (outcome.json()["runs"][0]["seed"], "other env" in outcome.err) == (None, False)


OTHER = "other = gymnasium.make('CartPole-v1'); other.reset(); other.step(0); other.step(1)\n"


@pytest.mark.parametrize(
    "source", [BATCH + LOOP + OTHER, OTHER + "other.close()\n" + BATCH + LOOP], ids=["after", "before"]
)
def test_the_env_with_the_most_frames_is_recorded_and_the_other_is_named(record, source):
    outcome = record(source)
    bundle = only_bundle("out")
    assert (outcome.code, bundle.run.task, bundle.run.num_envs, bundle.run.seed) == (0, "Five-v0", 2, 5)
    assert bundle.runtime.iterations_completed in (8, 10)  # It takes over at its third step.
    assert "also stepped 1 other env (CartPole-v1), for 2 frames" in outcome.err


def test_envs_that_are_stepped_in_turn_give_no_rate(record):
    making = "envs = [gymnasium.make('Five-v0') for _ in range(3)]; [env.reset() for env in envs]\n"
    outcome = record(making + "for env in envs * 4: env.step(np.zeros(1))")
    assert (outcome.code, "steps 3 envs in turn" in outcome.err) == (1, True)
    assert "/runtime/total_fps/mean" in only_bundle("out").evidence.unmeasured


def test_a_wrapper_of_the_script_that_repeats_actions_makes_the_frame_longer(record):
    record("""
        class Repeat(gymnasium.Wrapper):
            def step(self, action):
                return [self.env.step(action) for _ in range(4)][-1]

        env = gymnasium.vector.SyncVectorEnv([lambda: Repeat(gymnasium.make("Five-v0"))] * 2)
        env.reset()
        for _ in range(11): env.step(np.zeros((2, 1)))
    """)
    bundle = only_bundle("out")
    assert (bundle.runtime.iterations_completed, bundle.evidence.frame.step_s, bundle.evidence.frame.frame_skip) == (
        10,
        0.4,
        4,
    )


@pytest.mark.parametrize(
    ("source", "code", "told"), [("pass", 2, "made no env that"), ("1 / 0", 1, "ZeroDivisionError")]
)
def test_a_script_that_makes_no_env_is_told_so(record, source, code, told):
    outcome = record(source)
    last = outcome.err.splitlines()[-1]
    assert (outcome.code, "made no env" in last, told in last, list(Path().glob("out/*"))) == (code, True, True, [])
    assert "isaaclab_bench/" not in outcome.err  # The traceback is the script's own.


CLOSING_KIT = "try:\n    {}\nfinally:\n    env.close(); os._exit(0)"


@pytest.mark.parametrize(
    ("ending", "code", "status", "said"),
    [
        ("raise ValueError('bad')", 1, "crashed", "ValueError: bad"),
        ("os.kill(os.getpid(), 9)", 137, "crashed", "the script was killed by SIGKILL"),
        ("os._exit(0)", 0, "completed", ""),
        (CLOSING_KIT.format("pass"), 0, "completed", ""),
        (CLOSING_KIT.format("raise ValueError('hidden')"), 1, "crashed", "ValueError: hidden"),
        ("env.close(); os.kill(os.getpid(), 9)", 137, "completed", "After the loop had ended: the script was killed"),
        ("try: 1 / 0\nexcept ZeroDivisionError: env.close()", 0, "completed", ""),
    ],
)
def test_every_ending_leaves_a_bundle_that_says_how(record, ending, code, status, said):
    outcome = record(f"{BATCH}{LOOP}{ending}")
    bundle = only_bundle("out")
    assert (outcome.code, bundle.run.status, bundle.runtime.iterations_completed) == (code, status, 10)
    assert said in outcome.err


def test_a_crash_while_the_env_is_made_has_its_name(record):
    assert record("gymnasium.make('Five-v0', no_such_argument=1)").code == 1
    bundle = only_bundle("out")
    assert (bundle.run.task, bundle.run.status, bundle.evidence.failure.phase) == ("Five-v0", "crashed", "env_creation")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_reaches_the_script_which_may_swallow_it(bench, number):
    Path("train.py").write_text(
        f"{PREAMBLE}{BATCH}{LOOP}import signal\nsignal.signal({number}, lambda *_: sys.exit(print('saved')))\n"
        "open('ready', 'w').close()\nwhile True: time.sleep(0.01)"
    )
    with bench.start("record", "train.py") as process:
        wait_until(Path("ready").exists)
        process.send_signal(number)
        assert (process.communicate()[0], process.returncode) == ("saved\n", 130)
    assert (only_bundle().run.status, only_bundle().evidence.failure.signal) == ("interrupted", number.name)


def test_the_timeout_ends_a_script(record):
    assert record(f"{BATCH}{LOOP}time.sleep(600)", own=["--timeout", 4]).code == 1
    assert only_bundle("out").evidence.failure.cause == "timeout"


SB3 = """
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
check_env(gymnasium.make("Five-v0"))
PPO("MlpPolicy", make_vec_env("Five-v0", 2), n_steps=10, batch_size=20, n_epochs=1, seed=9).learn(60)
"""
SKRL = """
import yaml, isaaclab_bench.rl.libraries.skrl as ours
from skrl.envs.wrappers.torch import wrap_env
from skrl.utils.runner.torch import Runner
config = yaml.safe_load(ours.LIBRARY.default_config.read_text())
config["agent"] |= {"rollouts": 10, "mini_batches": 1, "experiment": {"write_interval": 0, "checkpoint_interval": 0}}
config["trainer"] |= {"timesteps": 30, "headless": True}
Runner(wrap_env(gymnasium.make_vec("Five-v0", 2, "sync", {"autoreset_mode": "SameStep"})), config | {"seed": 9}).run()
"""
RSL_RL = """
import torch, yaml, isaaclab_bench.rl.libraries.rsl_rl as ours
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

class Env:
    num_envs, num_actions, device, cfg = 2, 1, "cpu", {}
    batch = gymnasium.make_vec("Five-v0", 2, "sync", {"autoreset_mode": "SameStep"})
    batch.reset(seed=9)

    def get_observations(self):
        return TensorDict({"policy": torch.zeros(2, 2)}, [2])

    def step(self, actions):
        _, rewards, done, *_ = self.batch.step(actions.numpy())
        return self.get_observations(), torch.tensor(rewards).float(), torch.tensor(done).long(), {}

config = yaml.safe_load(ours.LIBRARY.default_config.read_text()) | {"num_steps_per_env": 10}
OnPolicyRunner(Env(), config, None, "cpu").learn(3)
"""


@pytest.mark.parametrize(
    ("library", "source"),
    [
        pytest.param("sb3", SB3, id="sb3"),
        pytest.param("skrl", SKRL, id="skrl", marks=pytest.mark.thorough),
        pytest.param("rsl_rl", RSL_RL, id="rsl_rl", marks=pytest.mark.thorough),
    ],
)
def test_the_iterations_of_a_library_are_found_and_its_returns_are_exact(record, library, source):
    outcome = record(source)
    bundle = only_bundle("out")
    assert (outcome.code, bundle.kind, bundle.run.framework, bundle.run.max_iterations) == (0, "training", library, 3)
    assert (bundle.runtime.iterations_completed, bundle.runtime.steps_per_iteration) == (3, 20)
    assert (bundle.learning.reward.series_per_iter, bundle.evidence.training.episodes_per_iter) == ([10] * 3, [4] * 3)
    assert (bundle.evidence.steps.count, bundle.evidence.notices) == (29, [])


@pytest.mark.thorough
def test_a_training_that_fails_has_crashed_even_if_the_script_hides_it(record):
    failing = SB3.replace("learn(60)", "learn(60, lambda at, _: 1 / (at['self'].num_timesteps < 50))").splitlines()
    outcome = record("\n".join([*failing[:-1], f"try: {failing[-1]}", "except ZeroDivisionError: pass"]))
    bundle = only_bundle("out")
    assert (outcome.code, bundle.run.status, bundle.runtime.iterations_completed) == (1, "crashed", 2)


def test_arguments_make_the_workload_but_for_names_and_seeds_and_a_secret_is_masked(record):
    for arguments in (
        "--seed 1 --lr 3 x=1 --wandb-key hunter22",
        "--wandb-key other333 --run_name b x=1 --lr=3",
        "--lr 4",
    ):
        assert record(BATCH + LOOP, *arguments.split()).code == 0
    first, second, third = map(workload_of, bundles := read_bundles("out"))
    assert first == second != third
    assert (first.overrides, first.options) == (("--lr=3", "--wandb-key=***", "x=1"), ("recorded=train.py",))
    assert "hunter22" not in json.dumps(bundles[0].model_dump(mode="json"))


def test_the_commit_is_that_of_the_script_where_the_task_is_installed(bench):
    head = commit(
        {"train.py": "import gymnasium\nenv = gymnasium.make('CartPole-v1'); env.reset(); env.step(0); env.step(1)"}
    )
    assert bench.process("record", "train.py").code == 0
    assert only_bundle().evidence.task_repository.commit == head


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ([], "Name a script"),
        (["-m"], "Name a script"),
        (["nope.py"], "There is no script 'nope.py'"),
        (["-m", "no.such"], "There is no module 'no.such'"),
        (["python", "train.py"], "Leave python out"),
        (["./isaaclab.sh", "-p", "train.py"], "Leave ./isaaclab.sh out"),
        (["--output_pat", "out", "train.py"], "Did you mean --output_path"),
        (["--timeout", "0", "train.py"], "timeout must be"),
    ],
)
def test_a_mistake_is_refused_in_one_line(bench, tokens, cause):
    assert cause in bench("record", *tokens).refusal()
