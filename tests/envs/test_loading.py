import sys

import pytest


def test_importing_the_package_and_packing_load_nothing_heavy(run_script):
    script = """
        import sys
        from isaaclab_bench.envs.loading import pack_task
        heavy = {"numpy", "gymnasium", "torch", "pydantic", "cloudpickle"}
        print(pack_task("CartPole-v1"), pack_task("pkg.module:name"), heavy & set(sys.modules))
    """
    assert run_script(script) == "None None set()"


def test_without_torch_gymnasium_runs_and_the_built_in_task_is_refused(run_script):
    script = """
        import sys
        sys.modules["torch"] = None
        from isaaclab_bench.envs.options import EnvOptions
        from isaaclab_bench.envs.actions import draw_actions
        from isaaclab_bench.envs.loading import load_task
        engine = load_task(EnvOptions("Pendulum-v1", 0))
        engine.configure()
        env = engine.create()
        with env.stepping():
            env.step(draw_actions(env, env.reset(seed=0), seed=0, count=1)[0])
        try:
            load_task(EnvOptions("Bench-Cartpole-v0", 0))
        except ValueError as error:
            print(error)
    """
    assert 'pip install ".[torch]"' in run_script(script)


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("Cartpole-v1", "Did you mean CartPole-v1"),
        ("Bench-Cartpole", "Did you mean Bench-Cartpole-v0"),
        ("zzz", "pkg.module:name"),
        ("no_such_package.module:make", "no module 'no_such_package'"),
        ("json.nope:make", "no module 'json.nope'"),
        ("json:lods", "Did you mean loads"),
        ("json:", "neither defines nor registers"),
        ("tasks/mine.py:make", "not a module name"),
        (":make", "not a module name"),
        ("math:pi", "it is a float"),
        ("json:loads", "num_envs, device and seed"),
    ],
)
def test_a_task_that_does_not_exist_is_refused(configure, refusal, task, cause):
    assert cause in refusal(configure, task)


@pytest.mark.parametrize(
    ("task", "module", "command"),
    [
        ("Isaac-Ant", "isaaclab_tasks", "install isaaclab-bench in that environment"),
        ("Mjlab-Ant", "mjlab", "pip install mjlab"),
    ],
)
def test_a_missing_engine_says_what_to_install(configure, refusal, monkeypatch, task, module, command):
    monkeypatch.setitem(sys.modules, module, None)
    assert command in refusal(configure, task)


@pytest.mark.parametrize(
    ("source", "error"), [("import no_such_dependency", ModuleNotFoundError), ("{}['key']", KeyError)]
)
def test_an_error_inside_the_users_module_is_its_crash(user_module, configure, source, error):
    user_module(source)
    with pytest.raises(error):
        configure("mine:make")


@pytest.mark.parametrize("task", ["CartPole-v1", "Bench-Cartpole-v0"])
@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"presets": ("newton",)}, "newton"),
        ({"enable_cameras": True}, "enable_cameras"),
        ({"visualizers": ("kit",)}, "visualizers"),
        ({"max_visible_envs": 0}, "max_visible_envs"),
        ({"livestream": 1}, "livestream"),
        ({"deterministic": True}, "deterministic"),
    ],
    ids=str,
)
def test_an_option_that_cannot_be_honoured_is_refused(configure, refusal, task, keywords, named):
    assert named in refusal(configure, task, **keywords)


def test_options_that_ask_for_nothing_are_harmless(configure):
    assert configure("CartPole-v1", visualizers=(), verbose=True, info=True, livestream=0) == configure("CartPole-v1")
