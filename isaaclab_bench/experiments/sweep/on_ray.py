"""Runs a sweep on an existing Ray cluster. Files travel through Ray, so the nodes need share no disk."""

from __future__ import annotations

import logging
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from isaaclab_bench._files import write_atomically
from isaaclab_bench._installed import import_extra
from isaaclab_bench.envs.engines.isaaclab import ENGINE as ISAAC_LAB
from isaaclab_bench.envs.overrides import Override
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.sweep.executors import SweepJob, into, run_to_a_bundle
from isaaclab_bench.experiments.sweep.preflight import Preflight, preflight
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.options.values import request_data, request_from
from isaaclab_bench.schema import parse_bundle, write_bundle_file
from isaaclab_bench.schema.pointers import resolve
from isaaclab_bench.schema.storage.writing import to_data
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.run import record_failure

_RETRIES = 3
_CONNECT_S = 10


class NodeStopping(Exception):
    """The run got SIGTERM, as when its node is shut down. Ray tries it again elsewhere."""


@dataclass(frozen=True)
class _Delivery:
    folder: str
    """The files were in this folder on the node."""
    files: dict[str, bytes]


def files_in(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cause_of(error: Exception) -> str:
    """Ray's errors hold the remote traceback, whose last line is the cause."""
    return str(error).strip().splitlines()[-1]


def _preflight_on_node(requests: list[dict[str, Any]]) -> Preflight:
    return preflight([request_from(data) for data in requests])


def _run_on_node(data: dict[str, Any], checkpoint: bytes | None) -> _Delivery:
    import ray

    with tempfile.TemporaryDirectory(prefix="isaaclab_bench_") as scratch:
        folder = Path(scratch, "run")
        data = data | {"labels": data["labels"] | {"ray_node": ray.get_runtime_context().get_node_id()}}
        if checkpoint is not None:
            data["checkpoint"] = str(Path(scratch, Path(data["checkpoint"]).name))
            Path(data["checkpoint"]).write_bytes(checkpoint)
        try:
            run_to_a_bundle(into(request_from(data), folder), Listener())
        except KeyboardInterrupt:
            raise NodeStopping from None
        return _Delivery(str(folder), files_in(folder))


def _unpack(delivery: _Delivery, job: SweepJob) -> None:
    """The bundle comes last, since it marks the run as done. Its paths become those on this machine."""
    folder = job.request.output.path
    (bundle_name,) = (name for name in delivery.files if name.startswith("benchmark_") and name.endswith(".json"))
    for name, content in delivery.files.items():
        if name != bundle_name:
            write_atomically(folder / name, content)
    data = to_data(parse_bundle(delivery.files[bundle_name]))
    profiles = resolve(data, "/evidence/startup/profile_paths")
    for holder, keys in (
        (data, ("checkpoint_path", "video_path")),
        *([(profiles, tuple(profiles))] if isinstance(profiles, dict) else []),
    ):
        for key in keys:
            if holder.get(key) and Path(holder[key]).is_relative_to(delivery.folder):
                holder[key] = str(folder / Path(holder[key]).relative_to(delivery.folder))
    if job.checkpoint:
        data["evidence"]["request"]["checkpoint"] = str(job.checkpoint)
        data["checkpoint_path"] = data["checkpoint_path"] and str(job.checkpoint)
    write_bundle_file(data, folder / bundle_name)


def _cpus_for_a_whole_node(sizes: Sequence[float]) -> float:
    """Return so many that no node fits two runs, and as few as that allows, so that the most nodes fit one."""
    return min(size for size in sizes if size > max(sizes) / 2)


def _named_device(request: BenchmarkRequest) -> str | None:
    overrides = (each.value for each in map(Override.of, request.hydra_args) if each.key == ISAAC_LAB.device_key)
    return request.launcher.device or next(map(str, overrides), None)


class RayExecutor:
    def __init__(self, ray: Any, *, share_nodes: bool, notice: Callable[[str], None]) -> None:
        self.ray = ray
        self._share_nodes = share_nodes
        self._notice = notice
        self._told: set[str] = set()
        self._running: dict[Any, SweepJob] = {}
        self._last_sizes: dict[bool, list[float]] = {}
        """These are the CPUs of each node, with and without regard to GPUs. An autoscaler may have removed them."""
        self._has_gpus_by_default: bool | None = None

    def _nodes(self, *, with_gpu: bool = False) -> list[dict[str, float]]:
        alive = (node["Resources"] for node in self.ray.nodes() if node["Alive"])
        return [resources for resources in alive if resources.get("CPU") and (resources.get("GPU") or not with_gpu)]

    @property
    def capacity(self) -> int:
        """It is few more than can run, so that the runs start in the planned order."""
        return 1 + int(sum(node["CPU"] if self._share_nodes else 1 for node in self._nodes()))

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._notice(text)

    def _takes_gpu(self, device: str | None) -> bool:
        if device is not None:
            return device.startswith("cuda")
        if self._has_gpus_by_default is None:  # Settled once, so that repeats stay alike while nodes come and go.
            self._has_gpus_by_default = bool(self._nodes(with_gpu=True))
        return self._has_gpus_by_default

    def _needs(self, requests: Sequence[BenchmarkRequest]) -> dict[str, float]:
        with_gpu = any(self._takes_gpu(_named_device(request)) for request in requests)
        if sizes := [node["CPU"] for node in self._nodes(with_gpu=with_gpu)]:
            self._last_sizes[with_gpu] = sizes
        else:
            # A pending task is what makes an autoscaler add a node. The first is the check, which is not timed.
            kind = "GPU" if with_gpu else "CPU"
            self._tell_once(f"The Ray cluster has no node with a {kind}. Waiting until one joins; Ctrl-C gives up.")
            sizes = self._last_sizes.get(with_gpu, [1])
        cpus = 1 if self._share_nodes else _cpus_for_a_whole_node(sizes)
        if min(sizes) < cpus:
            self._tell_once(
                f"Nodes with fewer than {cpus:g} CPUs stay idle: a run that fits them could share a larger one."
            )
        return {"num_cpus": cpus, "num_gpus": int(with_gpu)}

    def remote(self, function: Callable[..., Any], requests: Sequence[BenchmarkRequest]) -> Any:
        options = {"max_retries": _RETRIES, "retry_exceptions": [NodeStopping], **self._needs(requests)}
        return self.ray.remote(**options)(function).remote

    def preflight(self, requests: Sequence[BenchmarkRequest]) -> Preflight:
        try:
            found: Preflight = self.ray.get(self.remote(_preflight_on_node, requests)([*map(request_data, requests)]))
        except self.ray.exceptions.RayError as error:
            raise UsageError(
                f"The cluster cannot run this sweep; each node needs isaaclab-bench installed: {cause_of(error)}"
            ) from None
        return found

    def submit(self, job: SweepJob) -> None:
        checkpoint = job.checkpoint.read_bytes() if job.checkpoint else None
        self._running[self.remote(_run_on_node, [job.request])(request_data(job.request), checkpoint)] = job

    def finish_one(self) -> str:
        (reference,), _ = self.ray.wait(list(self._running))
        job = self._running.pop(reference)
        try:
            _unpack(self.ray.get(reference), job)
        except self.ray.exceptions.RayError as error:
            record_failure(job.request, "scheduling", f"Ray gave the run up: {type(error).__name__}: {cause_of(error)}")
        return job.key

    def cancel(self) -> None:
        for reference in self._running:
            self.ray.cancel(reference, force=True)


def _require_listening(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.port:
            socket.create_connection((parts.hostname, parts.port), _CONNECT_S).close()
        elif address != "auto":
            raise ValueError("an address is HOST:PORT, ray://HOST:PORT or auto")
    except (OSError, ValueError) as error:
        raise UsageError(f"No Ray cluster answers at {address}: {error}.") from None


@contextmanager
def ray_executor(address: str, *, share_nodes: bool, notice: Callable[[str], None]) -> Iterator[RayExecutor]:
    """A connection that the calling program has made already is used as it is."""
    ray = import_extra("ray", extra="ray", needed_for="--ray")
    if is_ours := not ray.is_initialized():
        _require_listening(address)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, RuntimeError) as error:
            raise UsageError(f"Cannot join the Ray cluster at {address}: {' '.join(str(error).split())}") from None
    executor = RayExecutor(ray, share_nodes=share_nodes, notice=notice)
    try:
        yield executor
    finally:
        executor.cancel()
        if is_ours:
            ray.shutdown()
