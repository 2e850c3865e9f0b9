import dataclasses

import jsonschema
import pytest
import yaml

from isaaclab_bench import UsageError, plan_sweep
from isaaclab_bench.experiments.sweep.keys import keys_of
from isaaclab_bench.experiments.sweep.runner import TimeLeft
from isaaclab_bench.options.requests import REQUEST_TYPES

LEAST = """\
workflow: runtime
repeats: 3
options: {num_steps: 200}
matrix:
  task: [CartPole-v1, Pendulum-v1]
  num_envs: [16, 256]
"""
FULL = """\
repeats: 2
options: {device: cpu, env.decimation: 4}
blocks:
  - workflow: runtime
    options: {task: A, overrides: env.x=1}
    matrix: {physics: [a, b], num_envs: [1, 2], seed: [5, 6]}
    exclude: [{physics: b, num_envs: 2}]
  - workflow: training
    repeats: 1
    options: {task: B, rl_library: skrl, algorithm: IPPO, no_series: true, video: true, agent.lr: 1e-3}
    play: {num_steps: 7}
"""


def test_repeats_are_interleaved_with_consecutive_seeds():
    planned = [
        (request.task, request.num_envs, request.seed, request.num_steps)
        for request in plan_sweep(yaml.safe_load(LEAST))
    ]
    assert planned == [
        (task, count, seed, 200)
        for seed in (42, 43, 44)
        for task in ("CartPole-v1", "Pendulum-v1")
        for count in (16, 256)
    ]


def test_blocks_exclusions_overrides_and_play(sweep):
    sweep(FULL)
    planned = plan_sweep("sweep.yaml")
    runtime = [request for request in planned if request.workflow == "runtime"]
    assert {(request.hydra_args, request.num_envs) for request in runtime} == {
        (("env.x=1", "env.decimation=4", f"physics={name}"), count) for name, count in (("a", 1), ("a", 2), ("b", 1))
    }
    assert [request.seed for request in runtime] == [seed for seed in (5, 6, 7, 8) for _ in range(3)]
    trained, played = (request for request in planned if request.task == "B")
    assert (trained.keep_series, trained.video, trained.launcher.device) == (False, True, "cpu")
    assert (played.num_steps, played.video, played.backend_args) == (7, False, ("--algorithm=IPPO",))
    assert played.hydra_args == trained.hydra_args == ("env.decimation=4", "agent.lr=0.001")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("repeats", "repeets", "line 2: there is no key 'repeets'. Did you mean repeats"),
        ("repeats: 3", "repeats: 0", "line 2: repeats should be greater"),
        ("repeats: 3", "num_steps: 3", "line 2: there is no key 'num_steps'. It belongs under options"),
        ("runtime", "runtme", "line 1: workflow should be 'runtime'"),
        ("workflow: runtime", "", "the workflow is missing"),
        ("num_steps", "env", "line 3: there is no option 'env'. Write each override on one line"),
        ("num_steps", "num_stpes", "line 3: there is no option 'num_stpes'. Did you mean num_steps"),
        ("num_steps: 200", "num_steps:200", "line 3: there is no option 'num_steps:200'. Put a space after the colon"),
        ("repeats: 3", "---\nrepeats: 3", "line 2: `---` starts a second document"),
        ("num_steps", "top_n", "line 3: runtime has no option top_n"),
        ("200", "'200'", "line 3: num_steps should be a valid integer"),
        ("num_steps: 200", "num_envs: 1", "line 6: num_envs is under options too"),
        ("[16, 256]", "16", "line 6: num_envs should be a valid list, not 16. Write [a, b] here"),
        ("200", "[1, 2]", "line 3: num_steps should be a valid integer, not [1, 2]. Several values belong under"),
        ("[16, 256]", "[]", "line 6: num_envs should have at least 1 item, not 0."),
        ("[16, 256]", "[16, 16]", "line 6: num_envs lists a value twice"),
        (" [16, 256]", "\n    - 16\n    - 0", "line 8: num_envs must be a whole number"),
        ("[16, 256]", "[16", "not YAML"),
        ("  task: [CartPole-v1, Pendulum-v1]\n", "", "runtime needs task"),
        ("256]", "256]\nexclude: [{task: Pendulum}]", "line 7: this exclusion matches no combination"),
        ("256]", "256]\nplay: {}", "line 7: play belongs to a training block"),
        ("256]", "256]\n  env.g: 3", "line 7: env.g should be a valid list"),
        ("Pendulum-v1", "Pendulum-v11", "line 5: There is no task 'Pendulum-v11'. Did you mean Pendulum-v1"),
        ("num_steps: 200", "env.nope: 1", "line 3: The override 'env.nope=1' names no argument"),
        (LEAST, "- 1", "line 1: a sweep should be a mapping"),
        (LEAST, "# nothing", "line 1: the file is empty"),
    ],
)
def test_a_typo_is_refused_with_its_line_before_anything_runs(bench, sweep, tmp_path, old, new, words):
    assert words in bench(*sweep(LEAST.replace(old, new))).refusal()
    assert not (tmp_path / "out/runs").exists()


def test_a_dict_is_refused_by_its_path():
    with pytest.raises(UsageError, match=r"at options\.tsak: there is no option"):
        plan_sweep({"workflow": "runtime", "options": {"tsak": "x"}})


def test_a_dry_run_lists_the_runs_and_writes_nothing(bench, sweep, tmp_path):
    assert bench(*sweep(LEAST), "--dry_run").out.endswith("12 runs, 12 to do\n")
    assert not (tmp_path / "out").exists()


def test_the_schema_for_editors_agrees(bench):
    validator = jsonschema.Draft202012Validator(bench("schema", "sweep").json())
    texts = (LEAST, FULL, LEAST.replace("num_steps", "num_stpes"), LEAST.replace("[16, 256]", "16"))
    assert [validator.is_valid(yaml.safe_load(text)) for text in texts] == [True, True, False, False]


@pytest.mark.parametrize("workflow", REQUEST_TYPES)
def test_every_field_of_a_request_is_an_option(workflow):
    fields = {field.name for field in dataclasses.fields(REQUEST_TYPES[workflow])}
    assert fields - keys_of(workflow).keys() - {"library_options", "profile", "trace_memory"} == {
        "output",
        "launcher",
        "in_process",
        "distributed",
        "run_id",
    }


def test_the_time_left_goes_by_each_cells_own_pace():
    times = iter([0, 10, 110, 130])
    left = TimeLeft("abcabc", clock=lambda: next(times))
    seen = [str(left)]
    for cell in "abc":
        left.finished(cell)
        seen.append(str(left))
    assert seen == ["time left not known yet", "about 0:00:50 left", "about 0:03:40 left", "about 0:02:10 left"]


TRAINING = """\
workflow: training
options:
  task: CartPole-v1
  rl_library: rsl_rl
  video: true
  run_name: cpu
"""


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("video_length: 0", "video_length must be"),
        ("video_interval: -1", "video_interval must be"),
        ("log_project_name: video", "--log_project_name needs --logger"),
        ("algorithm: PPO", "--algorithm is an option of skrl"),
        ("backend_args: [--video_length, '0']", "video_length must be"),
        pytest.param("device: cuda", "The device cuda cannot be used", marks=pytest.mark.thorough),
        pytest.param("overrides: [agent.video=1]", "The override 'agent.video=1'", marks=pytest.mark.thorough),
        pytest.param("checkpoint: video.pt", "The checkpoint", marks=pytest.mark.thorough),
    ],
)
def test_an_error_points_at_its_own_option_and_not_at_one_that_it_mentions(bench, sweep, line, words):
    assert f"line 7: {words}" in bench(*sweep(f"{TRAINING}  {line}\n"), "--dry_run").refusal()


def test_a_switch_that_is_off_suits_every_library():
    options = {"task": "x", "keep_all_info": False, "no_series": False}
    planned = plan_sweep({"workflow": "training", "options": options, "matrix": {"rl_library": ["sb3", "skrl"]}})
    assert [(request.backend_args, request.keep_series) for request in planned] == [((), True)] * 2


def test_an_options_two_names_are_one_option():
    top = {"workflow": "training", "options": {"task": "x"}, "matrix": {"backend": ["skrl", "sb3"]}}

    def planned(**more):
        return [(request.backend, request.keep_series) for request in plan_sweep(top | more)]

    assert planned(exclude=[{"rl_library": "skrl"}]) == [("sb3", True)]
    assert planned(blocks=[{"options": {"rl_library": "rsl_rl"}}]) == [("rsl_rl", True)]
    negated = {"options": {"task": "x", "no_series": True}, "exclude": [{"backend": "sb3"}]}
    assert planned(**negated, blocks=[{}, {"matrix": {"keep_series": [True]}}]) == [("skrl", False), ("skrl", True)]
    with pytest.raises(UsageError, match="backend is under options too"):
        planned(options={"task": "x", "rl_library": "sb3"})
    with pytest.raises(UsageError, match="hydra_args is another name of overrides"):
        planned(options={"task": "x", "overrides": "env.a=1", "hydra_args": "env.b=1"})
