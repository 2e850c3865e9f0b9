"""Gives each workload of an A/B test a whole node of a Ray cluster, on which both of its sides run."""

from __future__ import annotations

import dataclasses
import io
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isaaclab_bench._files import write_atomically
from isaaclab_bench._streams import log
from isaaclab_bench._text import plural, printable
from isaaclab_bench.analysis.ab_tests import AbPlace
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.gate import ContestResult, run_contests
from isaaclab_bench.experiments.ab.pairs import Contest, Limits, Stage
from isaaclab_bench.experiments.ab.runners import Runner, runners_for
from isaaclab_bench.experiments.ab.variants import Place
from isaaclab_bench.experiments.common import plain_listener, stopping_on_signals
from isaaclab_bench.experiments.sweep.on_ray import NodeStopping, RayExecutor, cause_of, files_in, ray_executor
from isaaclab_bench.options.values import request_from
from isaaclab_bench.workflows.listener import Listener

_POLL_S = 0.25


@dataclass(frozen=True)
class _Side:
    place: Place
    archive: bytes | None
    """A temporary checkout travels, since the nodes need share no disk."""


def _archive(folder: Path) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        archive.add(folder, ".", filter=lambda member: None if Path(member.name).name == ".git" else member)
    return buffer.getvalue()


@contextmanager
def _runners_on_node(sides: Mapping[str, _Side], scratch: Path) -> Iterator[tuple[dict[str, Runner], list[str]]]:
    places = {}
    for name, side in sides.items():
        places[name] = side.place
        if side.archive is not None:
            with tarfile.open(fileobj=io.BytesIO(side.archive)) as archive:
                archive.extractall(scratch / name[0], filter="tar")
            places[name] = dataclasses.replace(side.place, checkout=str(scratch / name[0]))
    try:
        with stopping_on_signals() as signals, runners_for(places, signals) as runners:
            yield runners, signals
    except KeyboardInterrupt:
        raise NodeStopping from None


def _check_on_node(sides: Mapping[str, _Side], requests: Sequence[Mapping[str, Any]]) -> tuple[int, UsageError] | None:
    with (
        tempfile.TemporaryDirectory(prefix="isaaclab_bench_") as scratch,
        _runners_on_node(sides, Path(scratch)) as opened,
    ):
        return opened[0]["candidate"].check(requests)


def _run_on_node(
    sides: Mapping[str, _Side], contest: Contest, place: AbPlace, limits: Limits, seconds_left: float
) -> tuple[ContestResult, dict[str, bytes]]:
    import ray

    deadline, node = time.monotonic() + seconds_left, ray.get_runtime_context().get_node_id()
    with tempfile.TemporaryDirectory(prefix="isaaclab_bench_") as scratch:
        folder = Path(scratch, "results", place.test)
        requests = {
            side: dataclasses.replace(
                each, labels={**each.labels, "ray_node": node}, output=dataclasses.replace(each.output, path=folder)
            )
            for side, each in contest.requests.items()
        }
        with _runners_on_node(sides, Path(scratch)) as (runners, signals):
            stage = Stage(runners, folder, plain_listener, signals)
            (result,) = run_contests(
                [(dataclasses.replace(contest, requests=requests), place)], stage, limits, deadline
            )
        return result, files_in(folder.parent)  # The folder of any profiles lies beside that of the test.


class RaySides:
    def __init__(self, executor: RayExecutor, places: Mapping[str, Place], signals: Sequence[str]) -> None:
        self._executor = executor
        self._ray = executor.ray
        self._signals = signals
        self.running: dict[Any, int] = {}
        archives = {name: _archive(Path(str(each.checkout))) for name, each in places.items() if each.repository}
        self._sides = self._ray.put({name: _Side(each, archives.get(name)) for name, each in places.items()})

    def _next_result(self) -> tuple[int, Any]:
        while not (done := self._ray.wait(list(self.running), timeout=_POLL_S)[0]):
            if self._signals:
                raise KeyboardInterrupt
        index = self.running.pop(done[0])
        try:
            return index, self._ray.get(done[0])
        except self._ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), UsageError):
                raise cause from None
            raise OSError(
                f"Ray gave the test up; each node needs isaaclab-bench installed: {cause_of(error)}"
            ) from None

    def check(self, requests: Sequence[Mapping[str, Any]]) -> tuple[int, UsageError] | None:
        remote = self._executor.remote(_check_on_node, [*map(request_from, requests)])
        self.running[remote(self._sides, requests)] = 0
        found: tuple[int, UsageError] | None = self._next_result()[1]
        return found

    def run_contests(
        self, contests: Sequence[tuple[Contest, AbPlace]], folder: Path, limits: Limits, deadline: float
    ) -> list[ContestResult]:
        """A workload is handed over only when a node is free, so that it knows how much of the budget is left."""
        waiting, results = list(enumerate(contests)), {}
        while waiting or self.running:
            if waiting and len(self.running) < max(self._executor.capacity - 1, 1):
                index, (contest, place) = waiting.pop(0)
                remote = self._executor.remote(_run_on_node, list(contest.requests.values()))
                self.running[remote(self._sides, contest, place, limits, deadline - time.monotonic())] = index
                continue
            index, (result, files) = self._next_result()
            for name, content in files.items():
                write_atomically(folder.parent / name, content)
            if result.explanation:
                paths = tuple(folder.parent.joinpath(*path.parts[-3:]) for path in result.explanation.output_paths)
                why = dataclasses.replace(result.explanation, output_paths=paths)
                result = dataclasses.replace(result, explanation=why)
            results[index] = result
            done = f"[{len(results)}/{len(contests)}] {result.title}: {plural(result.count, 'pair')}; {result.why}"
            log(printable(done) + "\n")
        return [results[index] for index in sorted(results)]


@contextmanager
def ray_sides(address: str, places: Mapping[str, Place], signals: Sequence[str]) -> Iterator[RaySides]:
    with ray_executor(address, share_nodes=False, notice=Listener().notice) as executor:
        sides = RaySides(executor, places, signals)
        try:
            yield sides
        finally:
            for reference in sides.running:
                executor.ray.cancel(reference, force=True)
