"""Isaac Sim's benchmark class for scripts."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from isaaclab_bench.measure.records import Measurement
from isaaclab_bench.producers.isaacsim.application import Update, run_frame
from isaaclab_bench.producers.isaacsim.session import Session
from isaaclab_bench.producers.isaacsim.state import BenchmarkState


def _run(frames: Iterable[Update]) -> None:
    for update in frames:
        run_frame(update)


class BaseIsaacBenchmark(BenchmarkState):
    """Measures named phases of a script, and writes them at `stop`.

    `output_path` is the folder for the files. `update` runs one frame, and is needed where Kit does not run.
    """

    def __init__(
        self,
        benchmark_name: str = "BaseIsaacBenchmark",
        backend_type: str = "OmniPerfKPIFile",
        report_generation: bool = True,
        workflow_metadata: dict[str, Any] | None = None,
        recorders: list[str] | None = None,
        *,
        output_path: str | os.PathLike[str] | None = None,
        update: Update | None = None,
    ) -> None:
        session = Session(
            benchmark_name, backend_type, workflow_metadata, recorders, output_path, update, awaited=False
        )
        self.assets_root_path = session.app.assets_root()
        self._begin_benchmark(session, report_generation)

    def set_phase(
        self,
        phase: str,
        start_recording_frametime: bool = True,
        start_recording_runtime: bool = True,
        warmup_frames: int = 0,
    ) -> None:
        """Warm up, then begin to measure. A phase that is still open is stored first."""
        _run(self._benchmark.set_phase(phase, start_recording_frametime, start_recording_runtime, warmup_frames))

    def run_warmup(self, n_frames: int) -> None:
        """Frames between phases. With neither Kit nor `update`, a warning says that none ran."""
        _run(self._benchmark.warmup(n_frames))

    def run_frames(self, n_frames: int) -> None:
        """Frames that the open phase measures. Without Kit, only these have frametimes."""
        _run(self._benchmark.frames(n_frames))

    def fully_load_stage(self, usd_path: str | os.PathLike[str]) -> None:
        """Make the file, with its payloads, this benchmark's `stage`. Raises `UsageError` if it does not open."""
        self._replace_stage(usd_path)
        _run(self._benchmark.settle(self.stage))

    def store_measurements(self) -> None:
        """End the open phase, and keep its rows."""
        self._benchmark.store()

    def store_custom_measurement(self, phase_name: str, custom_measurement: Measurement) -> None:
        """Add a row to the latest phase of that name, which need not exist yet."""
        self._benchmark.store_custom(phase_name, custom_measurement)

    def stop(self) -> None:
        """Write all phases, an open one too, and print the report. A second call does nothing."""
        self._end_benchmark()
