import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from isaaclab_bench import BenchmarkLauncherConfig, BenchmarkRuntimeRequest, read_bundles
from isaaclab_bench.experiments.sweep.executors import SweepJob
from isaaclab_bench.experiments.sweep.on_ray import RayExecutor
from tests.support import clocked, learning_tasks, ray_cluster
from tests.support.commands import wait_until
from tests.support.repositories import commit, write
from tests.support.tasks import task


@pytest.fixture
def cluster(started, tmp_path):
    """The nodes work in another folder than the sweep. Ray's sockets need a short path."""
    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        env = os.environ | ray_cluster.isolating_environment(folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, ray_cluster.__file__], env=env, cwd=folder, **pipes) as process:
            found = SimpleNamespace(**json.loads(process.stdout.readline()), env=env, process=process)
            assert found.address.startswith("127.0.0.1:")
            yield found
        assert Path(folder, "refused.txt").read_text() == ""


def by_node(bundles):
    nodes = {}
    for bundle in sorted(bundles, key=lambda bundle: bundle.run.start_time_utc):
        nodes.setdefault(bundle.evidence.labels["ray_node"], []).append(bundle.run)
    return nodes


@pytest.mark.slow
@pytest.mark.thorough
def test_a_sweep_runs_on_two_nodes_and_again_when_one_is_killed(bench, cluster, sweep, sweep_of_24, started):
    outcome = bench.process(*sweep_of_24, "--ray", cluster.address, env=cluster.env)
    assert outcome.code == 0, outcome
    nodes = by_node(read_bundles("out"))
    assert (sorted(nodes), len(started()), sum(map(len, nodes.values()))) == (sorted(cluster.nodes), 24, 24)
    for runs in nodes.values():  # Each had its node to itself.
        assert all(earlier.end_time_utc < later.start_time_utc for earlier, later in itertools.pairwise(runs))

    with bench.start(*sweep_of_24[:-1], "again", "--ray", cluster.address, env=cluster.env) as process:
        wait_until(lambda: len(started()) >= 24 + 8, timeout_s=200)
        print("kill", file=cluster.process.stdin, flush=True)
        assert cluster.process.stdout.readline() == "killed\n"
        errors = process.communicate(timeout=250)[1]
    assert process.returncode == 0, errors
    bundles = read_bundles("again")
    assert [bundle.run.status for bundle in bundles] == ["completed"] * 24
    assert len(set(started()[24:])) == 24
    assert len(started()) - 48 <= 2  # Only what the lost node had under way is run twice.
    assert len(by_node(bundles)[cluster.nodes[0]]) > 12

    options = {"task": task(learning_tasks.Scripted), "rl_library": "rsl_rl", "num_envs": 4, "max_iterations": 1}
    command = sweep(workflow="training", options=options, play={})
    outcome = bench.process(*command[:-1], "trained", "--ray", cluster.address, env=cluster.env)
    assert outcome.code == 0, outcome
    trained, played = read_bundles("trained")
    assert Path(trained.checkpoint_path).is_relative_to(Path("trained").absolute())
    assert (Path(trained.checkpoint_path).is_file(), played.checkpoint_path) == (True, trained.checkpoint_path)


def test_an_address_where_nothing_listens_is_refused_at_once(bench, sweep):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "No Ray cluster answers" in bench(*sweep(options={"task": "CartPole-v1"}), "--ray", address).refusal()


class StandIn:
    """A cluster of nodes, each with its CPUs and GPUs, that notes what it is asked for."""

    def __init__(self, nodes, share_nodes=False):
        self.listed, self.notices = nodes, []
        self._executor = RayExecutor(self, share_nodes=share_nodes, notice=self.notices.append)

    def nodes(self):
        return [{"Alive": True, "Resources": {"CPU": cpus, "GPU": gpus}} for cpus, gpus in self.listed]

    def remote(self, num_cpus, num_gpus, **options):
        self._asked = num_cpus, num_gpus
        return lambda function: SimpleNamespace(remote=lambda *arguments: None)

    def needs(self, device, *overrides):
        request = BenchmarkRuntimeRequest("x", hydra_args=overrides, launcher=BenchmarkLauncherConfig(device))
        self._executor.submit(SweepJob("key", "title", request))
        return self._asked


@pytest.mark.parametrize(
    ("nodes", "device", "share_nodes", "needs"),
    [
        ([(4, 0), (32, 4), (48, 8)], None, False, (32, 1)),
        ([(4, 0), (32, 4)], "cuda:0", True, (1, 1)),
        ([(4, 0), (32, 4)], "cpu", False, (32, 0)),
        ([(4, 0)], None, False, (4, 0)),
        ([(0, 0)], "cpu", False, (1, 0)),
    ],
)
def test_a_run_asks_for_a_gpu_and_a_node_of_its_own(nodes, device, share_nodes, needs):
    assert StandIn(nodes, share_nodes).needs(device) == needs


def test_runs_ask_for_the_same_while_gpu_nodes_come_and_go():
    cluster = StandIn([(4, 0)])
    assert cluster.needs("cuda") == cluster.needs(None, "env.sim.device=cuda:0") == (1, 1)
    assert cluster.needs(None) == (4, 0)
    cluster.listed = [(4, 0), (32, 4)]
    assert (cluster.needs("cuda"), cluster.needs(None)[1]) == ((32, 1), 0)
    cluster.listed = [(4, 0)]
    assert cluster.needs("cuda") == (32, 1)
    assert ["no node with a GPU" in each for each in cluster.notices].count(True) == 1


ON_A_FAKE_CARD = """
import torch
from tests.support.tasks import Idle

torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
torch.cuda.set_device = torch.cuda.synchronize = lambda device=None: None
"""


@pytest.mark.slow
@pytest.mark.thorough
def test_a_run_that_names_cuda_waits_for_a_gpu_node(bench, cluster, sweep):
    Path(cluster.env["HOME"], "carded.py").write_text(ON_A_FAKE_CARD)
    command = sweep(options={"task": "carded:Idle", "device": "cuda", "num_steps": 5})
    with bench.start(*command, "--ray", cluster.address, env=cluster.env) as process:
        assert any("Waiting until one joins" in line for line in process.stderr)
        print("gpu", file=cluster.process.stdin, flush=True)
        node = cluster.process.stdout.readline().strip()
        errors = process.communicate(timeout=250)[1]
    assert process.returncode == 0, errors
    assert list(by_node(read_bundles("out"))) == [node]


@pytest.mark.slow
@pytest.mark.thorough
def test_both_sides_of_a_workload_run_on_one_node(bench, cluster):
    commit({"mine.py": clocked.module(1)})
    write({"mine.py": clocked.module(2)})
    write({"suite.yaml": "{workflow: runtime, options: {task: 'mine:Env', num_steps: 5}, matrix: {num_envs: [1, 2]}}"})
    command = ("ab", "--sweep", "suite.yaml", "--baseline_ref", "main", "--ray", cluster.address, "--json")
    outcome = bench.process(*command, env=cluster.env)
    assert [(each["verdict"], each["metrics"][0]["ratio"]) for each in outcome.json()["workloads"]] == [
        ("regression", pytest.approx(0.5, rel=0.02))
    ] * 2
    nodes = by_node(read_bundles(outcome.json()["folder"]))
    assert sorted([run.num_envs for run in runs] for runs in nodes.values()) == [[1] * 8, [2] * 8]
    write({"suite.yaml": "{workflow: runtime, options: {task: CartPole-v1}}"})
    assert "compared with itself" in bench.process(*command, env=cluster.env).refusal()


@pytest.mark.slow
@pytest.mark.thorough
def test_the_profiles_of_a_regression_come_back_from_the_node(bench, cluster):
    fast, slow = (f"tests.support.explained_tasks:{name}" for name in ("TwoCosts", "SlowerReward"))
    write({"suite.yaml": f"{{workflow: runtime, options: {{task: '{fast}', num_steps: 20}}}}"})
    command = ("ab", "--sweep", "suite.yaml", "--candidate_args", f"--task {slow}", "--ray", cluster.address)
    (why,) = bench.process(*command, "--explain", "--json", env=cluster.env).json()["explanations"]
    assert why["causes"][0]["name"] == f"{slow}.reward"
    assert {Path(path) for path in why["output_paths"]} == {*Path.cwd().glob("explain_*/*/*")}
