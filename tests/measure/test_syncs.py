"""Each way of waiting for a device is counted once, at its own line. Nothing else is counted."""

import sys

import numpy as np
import pytest
import torch

from isaaclab_bench.measure.syncs import SyncWatch


def seen(code, device="cpu", **names):
    calls = []
    values = torch.arange(4.0, device=device)
    names |= {"torch": torch, "np": np, "x": values, "mask": values > 1, "one": values[0], "ids": values.long()}
    with SyncWatch(device, lambda sync: calls.append((sync.call, sync.source))).watching():
        exec(compile(f"\n\n{code}", "terms.py", "exec"), names)
    assert {source for _, source in calls} <= {"terms.py:3"}
    return [call for call, _ in calls]


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        ("one.item()", ["item"]),
        ("[each.item() for each in x]", ["item"] * 4),
        ("x.cpu()", ["cpu"]),
        ("x.tolist()", ["tolist"]),
        ("x.numpy()", ["numpy"]),
        ("x.cpu().numpy()", ["cpu"]),
        ("x.cpu().abs().sum().item()", ["cpu"]),
        ("x.cpu(); x.tolist()", ["cpu", "tolist"]),
        ("(x.cpu().to(x.device) + 1).tolist()", ["cpu", "tolist"]),
        ("if mask.any(): pass", ["bool"]),
        ("float(one), int(one)", ["float", "int"]),
        ("range(ids[2])", ["index"]),
        ("x[ids[2]]", ["index"]),
        ("x[: mask.sum()]", ["index"]),
        ("torch.zeros(mask.sum(), 2), torch.arange(ids[2]), x.view(ids[2], -1)", ["size"] * 3),
        ("torch.tensor([x[0], x[1]])", ["tensor of tensors"] * 2),
        ("torch.tensor([1, 2]), torch.as_tensor(x), torch.zeros(x.shape), x.view(2, -1)", []),
        ("mask.nonzero(), torch.nonzero(mask)", ["nonzero"] * 2),
        ("torch.where(mask)", ["where"]),
        ("x[mask]", ["boolean mask"]),
        ("x[None][:, mask]", ["boolean mask"]),
        ("x[mask] = x[:2].clone()", ["boolean mask"]),
        ("x[mask] += 1", ["boolean mask"] * 2),
        ("torch.unique(x)", ["unique"]),
        ("x.repeat_interleave(ids)", ["repeat_interleave"]),
        ("f'{one}', str(x)", ["print"] * 2),
        ("2 in x", ["in"]),
        ("x[mask] = 0", []),
        ("torch.where(mask, x, 0), x.masked_fill(mask, 0), x[ids], x[1:], len(x), x.shape", []),
        ("x.repeat_interleave(2), x.to('cpu'), x.to(torch.int32)", []),
    ],
)
def test_torch(code, calls):
    assert seen(code) == calls


def test_on_a_device_only_its_own_tensors_count():
    assert seen("torch.ones(2).sum().item(); torch.ones(2).to('cpu'); x + 1", device="meta") == []
    calls = []
    with SyncWatch("meta", lambda sync: calls.append(sync.call)).watching(), pytest.raises(NotImplementedError):
        torch.ones(2, device="meta").to("cpu")
    assert calls == ["cpu"]


@pytest.mark.slow
def test_warp(tmp_path, monkeypatch):
    monkeypatch.setenv("WARP_CACHE_PATH", str(tmp_path))
    import warp as wp

    array, original = wp.zeros(3, device="cpu"), wp.array.numpy
    code = "array.numpy(); array.list(); wp.synchronize(); wp.from_torch(x); wp.to_torch(array)"
    assert seen(code, wp=wp, array=array) == ["warp numpy", "warp list", "warp synchronize"]
    assert sys.modules["warp"].array.numpy is original


def test_the_results_are_those_without_the_watch():
    values = torch.arange(4.0)
    with SyncWatch("cpu", lambda *place: None).watching():
        values.cpu().add_(1)
        assert values[values > 2].tolist() == [3, 4]
