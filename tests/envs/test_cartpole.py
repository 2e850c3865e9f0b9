import gymnasium
import numpy as np
import torch

from isaaclab_bench.envs.engines.cartpole import Cartpole

TASK = "Bench-Cartpole-v0"


def success_rate(result):
    return result[4]["log"]["Metrics/success_rate"]


def test_it_describes_itself(configure):
    info = configure(TASK)
    assert (info.engine, info.physics_backend, info.num_envs) == ("builtin", "torch", 4096)


def test_its_physics_agrees_with_gymnasiums_cart_pole():
    ours, theirs = Cartpole(num_envs=1, device="cpu", seed=0), gymnasium.make("CartPole-v1").unwrapped
    theirs.reset(seed=0)
    theirs.state = ours.reset()[0][0].double().numpy()
    for push in (1, 0, 0, 1, 1, 0):
        observations = ours.step(torch.tensor([[2.0 * push - 1]]))[0]
        np.testing.assert_allclose(observations[0], theirs.step(push)[0], atol=1e-5)


def test_success_is_the_share_of_the_latest_episodes_that_reached_the_limit():
    env = Cartpole(num_envs=8, device="cpu", seed=0)
    observations, results = env.reset()[0], []
    for _ in range(201):
        results.append(env.step(observations @ torch.tensor([[0.1], [0.3], [8.0], [1.5]])))
        observations = results[-1][0]
    assert [step for step, result in enumerate(results, 1) if (result[2] | result[3]).any()] == [200]
    assert results[199][0].abs().max() <= 0.05
    assert sum(result[1] for result in results[:200]).tolist() == [200] * 8
    assert [success_rate(result).item() for result in results[198:]] == [0, 1, 1]
    for _ in range(20):
        pushed_over = env.step(torch.ones(8, 1))
    assert success_rate(pushed_over) == 0


def test_a_step_reads_nothing_back(create, roll_out):
    env = create(TASK, device="meta", num_envs=4)  # A meta tensor raises when its value is read.
    assert success_rate(roll_out(env, 2)[-1]).shape == ()
    assert env.asynchronous


def test_the_seed_decides_the_run(create, roll_out):
    first, again, other = (roll_out(create(TASK, num_envs=4), 40, seed)[-1][0] for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_its_simulation_step_can_be_intercepted(create, roll_out, monkeypatch):
    env, forces = create(TASK, num_envs=4), []
    monkeypatch.setattr(*env.simulation_step(), forces.append)
    roll_out(env, 3)
    assert len(forces) == 3
