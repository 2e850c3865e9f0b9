"""Windows and macOS, simulated in the supervisor and in its worker."""

import os
import signal
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from isaaclab_bench import _files
from isaaclab_bench.cli import sides
from isaaclab_bench.workflows.supervisor import failure_of_exit
from tests.support import tasks
from tests.support.commands import only_bundle, wait_until

RUNTIME = ("runtime", "--num_envs", 4, "--task")
slow = pytest.mark.slow


@pytest.fixture(params=["win32", "darwin"])
def system(request, tmp_path_factory, monkeypatch):
    """Gives the folder for temporary files."""
    site, temporary = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("temporary")
    start = f"from tests.support.other_system import pretend\npretend({request.param!r})\n"
    (site / "sitecustomize.py").write_text(start, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("PYTHONWARNDEFAULTENCODING", "1")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252" if request.param == "win32" else "utf-8")
    return temporary


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@slow
def test_the_main_job_works_and_leaves_no_temporary_file(bench, system):
    folder = "größe 速度"
    outcome = bench.process(
        *RUNTIME, "CartPole-v1", "--num_steps", 50, "--repeats", 2, "--output_path", folder, errors="replace"
    )
    assert outcome.code == 0, outcome
    assert list(system.iterdir()) == []
    one, other = Path(folder).glob("*.json")
    outcome = bench.process("compare", "--allow_inconclusive", "--markdown", "a.md", one, other, errors="replace")
    assert outcome.code == 0, outcome
    for tokens in (
        ("validate",),
        ("show",),
        ("report", "--output", "a.html"),
    ):
        outcome = bench.process(*tokens, folder, errors="replace")
        assert outcome.code == 0, outcome


@slow
@pytest.mark.parametrize("flags", [(), ("--in_process",)], ids=["worker", "in process"])
def test_the_interpreter_is_measured_and_not_its_launcher(bench, system, flags):
    Path("busy.py").write_text(
        "import time\nfrom tests.support.tasks import Idle\n"
        "class Busy(Idle):\n"
        "    def work(self):\n"
        "        until = time.process_time() + 0.02\n"
        "        while time.process_time() < until: pass\n",
        encoding="utf-8",
    )
    outcome = bench.process(*RUNTIME, "busy:Busy", "--num_steps", 25, "--warmup_steps", 0, *flags)
    assert outcome.code == 0, outcome
    bundle = only_bundle()
    assert bundle.evidence.host.ram_peak_source == "samples"  # Linux would have said "kernel".
    cpu_s = bundle.resources.cpu_util_pct.mean / 100 * bundle.runtime.total_wall_time_s
    assert cpu_s == pytest.approx(25 * 0.02, rel=0.3)
    assert bundle.evidence.host.processes == 1
    assert list(system.iterdir()) == []


@slow
def test_a_recorded_script_keeps_its_streams(bench, system):
    script = (
        "import gymnasium\nenv = gymnasium.make('CartPole-v1')\nenv.reset(), env.step(0), env.step(1), print(input())"
    )
    Path("train.py").write_text(script, encoding="utf-8")
    outcome = bench.process("record", "train.py", input="typed\n")
    assert (outcome.code, outcome.out, only_bundle().runtime.iterations_completed) == (0, "typed\n", 1), outcome
    assert list(system.iterdir()) == []


@slow
def test_ctrl_c_leaves_a_bundle_and_no_process(bench, system):
    with bench.start(*RUNTIME, tasks.task(tasks.Stalls)) as supervisor:
        wait_until(Path("stalled.txt").exists)
        supervisor.send_signal(signal.SIGINT)
        supervisor.communicate()
    assert only_bundle().run.status == "interrupted"
    wait_until(lambda: all(is_gone(int(pid)) for pid in Path("stalled.txt").read_bytes().split()), 10)


@slow
def test_a_killed_supervisor_leaves_no_process(bench, system):
    with bench.start(*RUNTIME, tasks.task(tasks.Stalls)) as supervisor:
        wait_until(Path("stalled.txt").exists)
        supervisor.kill()
    wait_until(lambda: all(is_gone(int(pid)) for pid in Path("stalled.txt").read_bytes().split()), 10)


@pytest.mark.parametrize(
    ("status", "words"), [(0xC0000005, "status 0xC0000005 (access violation)"), (0xC0000409, "status 0xC0000409 ")]
)
def test_a_windows_crash_is_named_as_windows_names_it(status, words):
    assert words in failure_of_exit(status, "").message


@pytest.mark.parametrize(("refusals", "kept"), [(2, b"new"), (100, b"old")])
def test_windows_waits_a_moment_for_a_reader_to_let_go(tmp_path, monkeypatch, refusals, kept):
    path, answers, replace = tmp_path / "bundle.json", [PermissionError()] * refusals, Path.replace
    path.write_bytes(b"old")

    def replace_when_free(source, target):
        if answers:
            raise answers.pop()
        return replace(source, target)

    monkeypatch.setattr(_files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setattr(Path, "replace", replace_when_free)
    with pytest.raises(PermissionError) if kept == b"old" else nullcontext():
        _files.write_atomically(path, "new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [kept]


@pytest.mark.parametrize(("platform", "word"), [("win32", r"C:\runs\#1.pt"), ("linux", "C:runs#1.pt")])
def test_the_arguments_of_a_variant_keep_a_windows_path(monkeypatch, platform, word):
    monkeypatch.setattr(sides, "sys", SimpleNamespace(platform=platform))
    words = sides._words(r"--checkpoint C:\runs\#1.pt 'a b'", "--baseline_args")  # noqa: SLF001
    assert words == ["--checkpoint", word, "a b"]
