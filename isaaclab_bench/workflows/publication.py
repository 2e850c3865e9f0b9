"""Builds a run's bundle and writes its files."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from isaaclab_bench._files import get_default_output_filename, write_atomically
from isaaclab_bench.formats.bundle_rows import flat_result
from isaaclab_bench.formats.output import write_formats
from isaaclab_bench.formats.results import FlatResult
from isaaclab_bench.formats.summary import summary_box
from isaaclab_bench.machine.watch import ResourceUsage
from isaaclab_bench.measure.timers import PROFILE_TIMINGS_FILE
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.schema import BenchmarkBundle, write_bundle_file
from isaaclab_bench.workflows.assembly import play, runtime, startup, training
from isaaclab_bench.workflows.assembly.draft import Draft
from isaaclab_bench.workflows.assembly.ranks import add_ranks
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.results import BenchmarkResult

_COMPLETE = {
    "runtime": runtime.complete,
    "startup": startup.complete,
    "training": training.complete,
    "play": play.complete,
}


class Publication:
    """The files of one run. Publishing again, with a notice about how the worker closed, replaces them."""

    def __init__(self, request: BenchmarkRequest, listener: Listener) -> None:
        self._output = request.output
        self._listener = listener
        self._stem = get_default_output_filename(
            f"benchmark_{request.workflow}{'_multigpu' * request.distributed}_{request.task}"
        )
        self._draft: Draft | None = None
        self.result: BenchmarkResult[BenchmarkBundle] | None = None
        self.failures: list[str] = []

    @property
    def file_stem(self) -> str:
        return str(self._output.path.absolute() / self._stem)

    def publish(self, facts: RunFacts, machine: ResourceUsage) -> None:
        is_first = self._draft is None
        if self._draft is None:
            self._draft = Draft(facts, machine)
            _COMPLETE[facts.request.workflow](self._draft)
            if facts.world:
                add_ranks(self._draft, facts.world)
        report = flat_result(bundle := self._draft.bundle())
        if not self._output.evidence:
            report.bundle = bundle = bundle.model_copy(update={"evidence": None})
        formatters = self._output.formatters
        if facts.ending and "schema" not in formatters:
            formatters = (*formatters, "schema")  # No other format can hold a failed run whole.
        written = write_formats(report, formatters, self._output.path, self._stem)
        self.failures = list(written.failures)
        paths = (*written.paths, *self._write_named_copy(bundle))
        self.result = BenchmarkResult(bundle, paths)
        if not paths:
            self._rescue(report)
        if facts.timings_ms is not None:
            self._write_timings(facts.timings_ms)
        if is_first and "summary" in formatters:
            self._listener.report(summary_box(report))

    def _write_named_copy(self, bundle: BenchmarkBundle) -> tuple[Path, ...]:
        if (path := self._output.schema_v1_output) is None:
            return ()
        try:
            write_bundle_file(bundle, path)
        except OSError as error:
            self.failures.append(f"The bundle could not be written to {path}: {error}")
            return ()
        return (path,)

    def _rescue(self, report: FlatResult) -> None:
        """The output folder filled up or vanished during the run. Keep the measurement somewhere."""
        for path in write_formats(report, ("schema",), Path(tempfile.gettempdir()), self._stem).paths:
            self.failures.append(f"The bundle is in {path} instead.")

    def _write_timings(self, timings_ms: list[tuple[str, float]]) -> None:
        # Isaac Lab's fixed name always holds the latest run, so each run also keeps a file of its own.
        text = json.dumps({"timings_ms": timings_ms})
        try:
            for name in (f"profile_timings_{self._stem}.json", PROFILE_TIMINGS_FILE):
                write_atomically(self._output.path / name, text)
        except OSError as error:
            self.failures.append(f"The profile timings could not be written: {error}")
