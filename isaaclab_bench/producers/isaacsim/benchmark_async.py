"""Isaac Sim's benchmark class for async test cases."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from isaaclab_bench.measure.records import Measurement
from isaaclab_bench.producers.isaacsim.application import Update, run_frame_async
from isaaclab_bench.producers.isaacsim.async_case import AsyncTestCase
from isaaclab_bench.producers.isaacsim.session import Session
from isaaclab_bench.producers.isaacsim.state import BenchmarkState


async def _run(frames: Iterable[Update]) -> None:
    for update in frames:
        await run_frame_async(update)


class BaseIsaacBenchmarkAsync(BenchmarkState, AsyncTestCase):
    """Each test method is one benchmark of that name. The methods are those of `BaseIsaacBenchmark`, as coroutines."""

    async def setUp(  # type: ignore[override]
        self,
        backend_type: str = "JSONFileMetrics",
        report_generation: bool = False,
        workflow_metadata: dict[str, Any] | None = None,
        recorders: list[str] | None = None,
        *,
        output_path: str | os.PathLike[str] | None = None,
        update: Update | None = None,
    ) -> None:
        """An override awaits this one. `update` may be a plain function or an async one."""
        name = self.id().rpartition(".")[2]
        name = "AsyncBenchmark" if name == "runTest" else name
        session = Session(name, backend_type, workflow_metadata, recorders, output_path, update, awaited=True)
        self.assets_root_path = await session.app.assets_root_async()
        await session.app.new_stage()
        self._begin_benchmark(session, report_generation)

    async def set_phase(
        self,
        phase: str,
        start_recording_frametime: bool = True,
        start_recording_runtime: bool = True,
        warmup_frames: int = 0,
    ) -> None:
        await _run(self._benchmark.set_phase(phase, start_recording_frametime, start_recording_runtime, warmup_frames))

    async def run_warmup(self, n_frames: int) -> None:
        await _run(self._benchmark.warmup(n_frames))

    async def run_frames(self, n_frames: int) -> None:
        await _run(self._benchmark.frames(n_frames))

    async def fully_load_stage(self, usd_path: str | os.PathLike[str]) -> None:
        self._replace_stage(usd_path)
        await _run(self._benchmark.settle(self.stage))

    async def store_measurements(self) -> None:
        self._benchmark.store()

    async def store_custom_measurement(self, phase_name: str, custom_measurement: Measurement) -> None:
        self._benchmark.store_custom(phase_name, custom_measurement)

    async def tearDown(self) -> None:  # type: ignore[override]
        """Does what `BaseIsaacBenchmark.stop` does, then lets Kit finish any load."""
        # The results come first: a load that never ends must not hold them back.
        self._end_benchmark()
        app = self._benchmark.app
        if update := app.own_update_async:
            while app.is_loading():
                await run_frame_async(update)
            await run_frame_async(update)
