"""The judgement of a scaling curve, the prediction of memory, and the search, on figures that are given."""

import csv
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from isaaclab_bench import UsageError
from isaaclab_bench.analysis.scaling.memory import MemoryModel
from isaaclab_bench.analysis.scaling.throughput import judge_throughput
from isaaclab_bench.experiments.common import is_out_of_memory
from isaaclab_bench.experiments.scale.limit import GPU, RAM, MemoryLimit
from isaaclab_bench.experiments.scale.search import Probe, Search

MIB, GIB = 2**20, 2**30


def linear(count):
    """Its throughput is within 95% of the best from 1,900 envs on."""
    return count / (1e-3 + 1e-5 * count)


def searched(fps=linear, memory=lambda count: 100 * MIB + MIB * count, limit=1000 * GIB, real_limit=None, **keywords):
    noise, random = keywords.pop("noise", 0.02), np.random.default_rng(0)
    search = Search(**{"first": 4, "max_envs": 2**20} | keywords)
    for count in search.counts():
        figures = {"peaks": {RAM: memory(count)}, "limits": {RAM: limit}}
        if memory(count) > (real_limit or limit):
            search.probes.append(Probe(count, "out_of_memory", **figures))
        else:
            search.probes.append(Probe(count, "completed", fps(count) * random.lognormal(0, noise), **figures))
    return search


@pytest.mark.parametrize("first", [1, 4, 3000, 2**17])
def test_the_count_and_the_costs_are_found_from_any_start(first):
    found = searched(first=first).throughput()
    assert (found.verdict, 1900 / 1.5 < found.num_envs < 1900 * 1.5) == ("flat", True)
    assert (found.step.fixed, found.step.per_env) == pytest.approx((1e-3, 1e-5), rel=0.15)


def test_the_curve_is_not_fitted_again_without_a_new_run():
    search = searched()
    assert search.throughput() is search.throughput()


@pytest.mark.parametrize(
    ("fps", "true"),
    [
        pytest.param(lambda count: count / max(1e-3, 1e-5 * count), 95, id="the device fills up"),
        pytest.param(lambda count: count / (1e-3 + 1e-5 * count + 1e-8 * count**2), 190, id="it peaks and falls"),
        pytest.param(lambda count: 1000, 1, id="envs step one by one"),
    ],
)
def test_a_curve_that_is_no_line_is_not_taken_for_one(fps, true):
    found = searched(fps, noise=0.01).throughput()
    assert (found.verdict, true / 1.5 <= found.num_envs <= true * 1.5) == ("flat", True)


def test_a_curve_that_rises_until_a_cliff_is_not_rounded_off():
    """These are millions of frames a second of Gymnasium's cart-pole. 8,192 envs give only 92% of the best."""
    rising = {4: [0.142], 16: [0.537], 64: [2.02, 2.15], 256: [6.42], 1024: [16.6, 16.8], 2048: [22.5]}
    top = {4096: [28.1, 28.4], 8192: [31.7, 31.8], 16_384: [34.4, 34.8], 32_768: [28.1, 28.4]}
    assert 8192 < judge_throughput(rising | top, range(1024, 32_768, 1024)).num_envs < 16_384


def test_the_doubling_ends_soon_after_the_curve_is_flat_and_the_largest_is_predicted():
    search = searched(limit=100 * GIB)
    largest, how = search.largest()
    assert (search.largest_run, search.stopped_by(), how) == (8192, "flat", "predicted")
    assert 0.9 < (100 * MIB + largest * MIB) / (100 * GIB) <= 1


def test_the_largest_is_not_predicted_from_a_rise_that_may_be_noise():
    assert searched(memory=lambda count: 100 * MIB + 100 * count).largest() == (8192, "lower_bound")


def test_an_envs_time_is_not_stated_while_it_is_lost_in_the_noise():
    assert [searched(max_envs=count).throughput().shows_per_env for count in (4, 300)] == [False, True]


def test_max_envs_is_tried_and_never_passed():
    search = searched(max_envs=300)
    assert (search.largest(), search.stopped_by(), search.throughput().verdict) == (
        (300, "lower_bound"),
        "max_envs",
        "still_rising",
    )


@pytest.mark.parametrize(
    "memory",
    [
        pytest.param(lambda count: 100 * MIB + MIB * count, id="linear"),
        pytest.param(lambda count: 100 * MIB + 2000 * count**2, id="each env against each other"),
        pytest.param(lambda count: 30 * MIB + 90 * MIB * count, id="the second count is too much"),
    ],
)
@pytest.mark.parametrize("limit", [500 * MIB, 700 * MIB, 1000 * MIB])
def test_no_count_is_tried_that_would_pass_the_limit(memory, limit):
    search = searched(memory=memory, limit=limit)
    largest, how = search.largest()
    assert (search.failed, how, search.stopped_by()) == ({}, "measured", "memory")
    assert memory(largest) <= limit < memory(int(1.15 * largest) + 1)


def test_running_out_of_memory_is_a_bound_that_the_search_closes_in_on():
    search = searched(real_limit=800 * MIB)
    assert (700 / 1.15 < search.largest_run <= 700, search.largest()[1], len(search.failed) <= 3) == (
        True,
        "measured",
        True,
    )


@pytest.mark.parametrize(("limit", "largest"), [(102 * MIB, 2), (50 * MIB, 0)])
def test_a_first_count_that_does_not_fit_is_halved(limit, largest):
    assert searched(limit=limit).largest()[0] == largest


def test_much_noise_gives_no_answer_and_a_bounded_search():
    search = searched(noise=0.5)
    assert (search.throughput().verdict, len(search.probes) < 60) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ({1024: [2.68e6, 2.70e6], 4096: [2.15e6, 2.91e6]}, "inconclusive"),
        ({1024: [2.69e6], 4096: [2.53e6]}, "inconclusive"),
        ({1024: [2.68e6, 2.70e6, 2.69e6], 4096: [2.52e6, 2.54e6, 2.53e6]}, "flat"),
        ({16: [56e3, 110e3, 128e3], 256: [1.5e6, 1.6e6, 1.58e6]}, "still_rising"),
        ({16: [56e3], 256: [1.5e6]}, "still_rising"),
    ],
)
def test_a_sweeps_few_counts_are_judged_by_their_noise(samples, expected):
    assert judge_throughput(samples).verdict == expected
    assert judge_throughput({16: samples[min(samples)]}) is None


@pytest.mark.skipif("SCALING_SAMPLES" not in os.environ, reason="SCALING_SAMPLES names no folder with the curves")
@pytest.mark.parametrize("name", ["isaac_lab_state.csv", "maniskill_state.csv"])
def test_the_curves_of_an_rtx_4090(name):
    rows = list(csv.DictReader((Path(os.environ["SCALING_SAMPLES"]) / name).read_text().splitlines()))
    used = {int(row["num_envs"]): float(row["env.step/gpu_mem_use"]) for row in rows}
    model = MemoryModel({count: peak for count, peak in used.items() if count <= 2048})
    print(name, model.cost.at(16_384) / used[16_384], model.at_most(16_384) / used[16_384])
    assert model.cost.at(16_384) == pytest.approx(used[16_384], rel=0.05)
    assert used[16_384] <= model.at_most(16_384) <= 1.05 * used[16_384]
    assert (
        judge_throughput({int(row["num_envs"]): [float(row["env.step/fps"])] for row in rows}).verdict == "still_rising"
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("8GiB", 8 * GIB),
        ("500 MB", 5e8),
        ("1.5g", 1.5 * GIB),
        (2, 2 * GIB),
        ("50%", 10 * GIB),
        (None, 17 * GIB),
        ("1TB", 19.4 * GIB),
    ],
)
def test_a_limit_holds_on_the_runs_device_and_within_what_is_free(given, expected):
    limit = MemoryLimit.of(given)
    assert [limit.on(RAM, "cpu", 20 * GIB), limit.on(GPU, "cuda:0", 20 * GIB)] == pytest.approx([expected] * 2)
    assert limit.on(RAM, "cuda:0", 20 * GIB) == 17 * GIB


@pytest.mark.parametrize("given", ["", "0", "-1", "lots", "8 parsecs", "150%", "8,5GB", 8 * GIB, float("nan"), True])
def test_a_limit_that_is_no_size_is_refused(given):
    with pytest.raises(UsageError, match="such as 8GiB"):
        MemoryLimit.of(given)


def test_the_errors_of_the_real_libraries_are_known():
    import jax.numpy
    import torch
    import warp

    from isaaclab_bench.errors import format_error

    huge = 2**48
    for allocate in (
        np.empty,
        bytearray,
        torch.empty,
        jax.numpy.zeros,
        lambda n: warp.empty((n >> 24, 2**24), device="cpu"),
    ):
        with pytest.raises((MemoryError, RuntimeError)) as raised:
            allocate(huge)
        assert is_out_of_memory(format_error(raised.value)), raised.value
    assert is_out_of_memory(format_error(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")))
    assert not is_out_of_memory("RuntimeError: CUDA error: an illegal memory access was encountered")


def test_a_sweep_of_thousands_of_counts_is_judged_in_little_memory():
    samples = {count: [count / (1e-3 + 2e-5 * count)] * 2 for count in range(1, 8001, 2)}
    judge_throughput(dict(list(samples.items())[:8]))  # This does the imports.
    tracemalloc.start()
    try:
        found, (_, peak) = judge_throughput(samples), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (found.verdict, found.num_envs, peak < 400e6) == ("flat", pytest.approx(845, rel=0.1), True)
