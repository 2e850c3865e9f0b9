import sys

import pytest

from isaaclab_bench import run_benchmark_cli, run_play_cli, run_training_cli
from tests.support.commands import only_bundle

pytestmark = pytest.mark.usefixtures("bench")


def test_the_arguments_come_from_the_command_line(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script.py", "runtime", "--task", "CartPole-v1", "--num_steps", "5"])
    assert run_benchmark_cli() == 0
    assert only_bundle().runtime.iterations_completed == 5


@pytest.mark.parametrize(
    ("run", "tokens", "code"),
    [
        (run_benchmark_cli, [], 2),
        (run_benchmark_cli, ["-h"], 0),
        (run_benchmark_cli, ["runtme"], 2),
        (run_benchmark_cli, ["runtime", "--task", "tests.support.tasks:Raises"], 1),
        (run_training_cli, ["--rl_library=nope", "--task", "CartPole-v1"], 2),
        (run_play_cli, ["--rl-library", "sb3"], 2),
    ],
)
def test_bad_arguments_and_failed_runs_exit(run, tokens, code):
    with pytest.raises(SystemExit) as caught:
        run(tokens)
    assert caught.value.code == code


@pytest.mark.parametrize(("run", "flag"), [(run_training_cli, "--max_iterations"), (run_play_cli, "--num_steps")])
@pytest.mark.parametrize(("tokens", "code"), [([], 2), (["--task", "CartPole-v1"], 2), (["-h"], 0)])
def test_without_a_library_the_help_is_printed(run, flag, tokens, code, capsys):
    assert run(tokens) == code
    printed = capsys.readouterr()
    assert flag in printed.out
    assert ("needs --rl_library" in printed.err) == bool(code)
