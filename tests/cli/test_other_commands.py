import json
from pathlib import Path

import pytest

from isaaclab_bench import __version__
from isaaclab_bench.cli.dispatch import COMMANDS

FIXTURES = Path(__file__).parents[1] / "fixtures/isaaclab-3.0.0"


def test_the_version_and_the_overview(bench):
    assert bench("--version").out == f"isaaclab-bench {__version__}\n"
    groups = [each.splitlines() for each in bench("--help").out.split("\n\n")[1:-1]]
    assert [line.split()[0] for _, *lines in groups for line in lines] == list(COMMANDS)
    assert all(question.endswith("?") for question, *_ in groups)
    assert "Did you mean validate" in bench("validat").refusal()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(bench, name, capsys):
    with pytest.raises(SystemExit, match="0"):
        bench(name, "--help")
    assert f"usage: isaaclab-bench {name}" in capsys.readouterr().out


def test_show_gives_work_over_time_and_no_gpu_zeros_for_isaac_labs_file(bench):
    stored = json.loads((FIXTURES / "training-rsl_rl.json").read_text())["runtime"]
    (run,) = bench("show", FIXTURES / "training-rsl_rl.json", "--json").json()["runs"]
    frames = stored["steps_per_iteration"] * stored["iterations_completed"]
    assert run["metrics"]["total_fps"] == pytest.approx(frames / stored["total_wall_time_s"])
    assert run["metrics"]["gpu_util_pct"] is None


def test_show_prints_every_kind_in_a_folder(bench):
    outcome = bench("show", FIXTURES)
    assert outcome.code == 0
    assert all(f": {kind}, completed" in outcome.out for kind in ("runtime", "training", "play", "startup"))


@pytest.mark.slow
def test_schema_prints_writes_and_finds_drift(bench):
    assert bench("schema", "runtime").json()["title"] == "RuntimeBundle"
    assert bench("schema", "--output_path", "s").code == bench("schema", "--check", "s").code == 0
    Path("s/play-1.4.json").write_text("{}")
    stale = bench("schema", "--check", "s")
    assert stale.code == 1
    assert "play-1.4.json" in stale.err
    assert "Unknown schema" in bench("schema", "nope").refusal()


def test_doctor_lists_packages_and_findings(bench):
    report = bench("doctor", "--json").json()
    assert report["installed"]["isaaclab-bench"] == __version__
    assert report["machine"]
    assert "gymnasium" in bench("doctor").out


def test_a_reader_that_leaves_early_causes_no_traceback(bench):
    command = bench.start("schema")
    command.stdout.close()
    assert command.stderr.read() == ""
    assert command.wait() == 0
