import pytest

from tests.support.tasks import task


@pytest.fixture
def run(bench):
    """A workflow in this process, which saves importing the library for every run."""

    def run(workflow, library, factory, *more, code=0, num_envs=4, in_process=True):
        name = factory if isinstance(factory, str) else task(factory)
        tokens = ("--rl_library", library, "--task", name, "--num_envs", num_envs, *["--in_process"] * in_process)
        return bench.bundle(workflow, *tokens, *more, code=code)

    return run


@pytest.fixture
def refusal(bench):
    def refusal(workflow, library, factory, *more):
        return bench(workflow, "--rl_library", library, "--task", task(factory), "--in_process", *more).refusal()

    return refusal
