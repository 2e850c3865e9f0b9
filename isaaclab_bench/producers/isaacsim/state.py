"""The attributes that scripts read from either benchmark class."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from isaaclab_bench.producers.isaacsim.registry import InputContext
from isaaclab_bench.producers.isaacsim.session import Session


class BenchmarkState:
    assets_root_path: str | None = None
    """The root of Isaac Sim's assets. None without Kit."""
    stage: Any = None
    """The `Usd.Stage` of the last `fully_load_stage`."""
    output_paths: tuple[Path, ...] = ()
    """The files that were written."""
    _benchmark_session: Session | None = None

    @property
    def _benchmark(self) -> Session:
        if self._benchmark_session is None:
            raise RuntimeError("The benchmark is not set up. Call super().__init__(), or await super().setUp(), first.")
        return self._benchmark_session

    def _begin_benchmark(self, session: Session, report_generation: bool) -> None:
        self._benchmark_session = session
        self.benchmark_name = session.name
        self.report = report_generation
        self.settings = session.app.settings
        self.context: InputContext | None = session.context
        self.recorders: list[Any] | None = list(session.recorders.values())
        self.benchmark_start_time = time.time()
        self.test_mode = os.environ.get("ISAAC_TEST_MODE") == "1"

    def _replace_stage(self, usd_path: str | os.PathLike[str]) -> None:
        self.stage = None  # While the old stage lives, USD reuses its layers instead of reading them.
        self.stage = self._benchmark.open_stage(usd_path)

    def _end_benchmark(self) -> None:
        if not self._benchmark.is_finished:
            self.output_paths = self._benchmark.finish(with_report=self.report)
            self.context = self.recorders = self.stage = None
