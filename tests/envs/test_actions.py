from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces

from isaaclab_bench.envs.actions import POOL_BYTES, draw_actions

INF = np.inf
FLOAT32_MAX = np.finfo(np.float32).max


def pool(space, *, num_envs=500, observations=None, seed=0, count=2):
    return draw_actions(SimpleNamespace(num_envs=num_envs, action_space=space), observations, seed=seed, count=count)


@pytest.mark.parametrize(
    ("space", "low", "high"),
    [
        (spaces.Box(0, 5, (2,)), 0, 5),
        (spaces.Box(-3, -2, (3, 4), np.float64), -3, -2),
        (spaces.Box(2, 3, ()), 2, 3),
        (spaces.Box(-INF, INF, (2,)), -1, 1),
        (spaces.Box(-FLOAT32_MAX, FLOAT32_MAX, (2,)), -1, 1),
        (spaces.Box(np.finfo(np.float64).min, np.finfo(np.float64).max, (2,), np.float64), -1, 1),
        (spaces.Box(10, INF, (2,)), 10, 12),
        (spaces.Box(-50, INF, (2,)), -1, 1),
        (spaces.Box(-INF, -10, (2,)), -12, -10),
        (spaces.Box(0, 255, (20,), np.uint8), 0, 255),
        (spaces.Box(-2, 3, (2,), np.int32), -2, 3),
        (spaces.Box(-INF, INF, (2,), np.int64), -1, 1),
        (spaces.Box(0, np.iinfo(np.uint64).max, (2,), np.uint64), 0, 2),
        (spaces.Box(0, 1, (2,), np.bool_), 0, 1),
    ],
    ids=str,
)
def test_a_box_keeps_its_bounds_shape_and_dtype(space, low, high):
    batch = pool(space)[0]
    assert (batch.shape, batch.dtype) == ((500, *space.shape), space.dtype)
    assert low <= batch.min() < low + 0.05
    assert high - 0.05 < batch.max() <= high


def test_each_element_has_its_own_bounds():
    batch = pool(spaces.Box(np.float32([0, -INF, 7]), np.float32([100, INF, 7])))[0]
    np.testing.assert_allclose(batch.min(axis=0), [0, -1, 7], atol=1)
    np.testing.assert_allclose(batch.max(axis=0), [100, 1, 7], atol=1)


@pytest.mark.parametrize(
    ("space", "values"),
    [
        (spaces.Discrete(3), {0, 1, 2}),
        (spaces.Discrete(3, start=-1), {-1, 0, 1}),
        (spaces.MultiDiscrete([[2, 1], [1, 3]], start=[[0, 5], [7, 10]]), {0, 1, 5, 7, 10, 11, 12}),
        (spaces.MultiBinary([2, 3]), {0, 1}),
    ],
    ids=str,
)
def test_discrete_actions_are_integers_that_cover_the_range(space, values):
    batch = pool(space)[0]
    assert (batch.shape, batch.dtype) == ((500, *space.shape), space.dtype)
    assert set(batch.flat) == values
    assert all(action in space for action in batch)


def test_each_agent_gets_a_batch_from_its_own_space():
    arm = spaces.Tuple([spaces.Box(0, 1, (7,)), spaces.Dict(grip=spaces.Discrete(2))])
    batch = pool(spaces.Dict(cart=spaces.Box(-1, 1, (1,)), arm=arm), observations={"cart": torch.zeros(500)})[0]
    assert batch["cart"].shape == (500, 1)
    assert batch["arm"][0].shape == (500, 7)
    assert batch["arm"][1]["grip"].dtype == torch.int64


def test_no_space_is_sampled_once_per_env(monkeypatch):
    monkeypatch.delattr(spaces.Box, "sample")
    agents = spaces.Dict(a=spaces.Box(-1, 1, (12,)), b=spaces.Box(-1, 1, (3,)))
    assert [batch["a"].shape for batch in pool(agents, num_envs=4096)] == [(4096, 12)] * 2


def test_the_pool_is_ready_and_bounded():
    batches = pool(spaces.Box(-1, 1, (12,)), num_envs=4096, count=10_000)
    assert POOL_BYTES * 0.9 < sum(batch.nbytes for batch in batches) <= POOL_BYTES
    assert not np.array_equal(batches[0], batches[1])


def test_batches_too_large_for_the_budget_still_come_in_two():
    assert len(pool(spaces.Box(-1, 1, (1100,)), num_envs=4096, count=50)) == 2


def test_the_seed_decides_the_actions():
    first, again, other = (pool(spaces.Box(-1, 1, (2,)), seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_actions_follow_the_observations_to_their_device():
    observations = {"count": np.zeros(3), "host": torch.zeros(3), "policy": (torch.zeros(3, device="meta"),)}
    assert pool(spaces.Discrete(2), observations=observations)[0].device.type == "meta"


def test_another_space_is_refused_by_name(refusal):
    assert "Text" in refusal(pool, spaces.Dict(say=spaces.Text(5)))
