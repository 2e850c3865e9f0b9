"""The base class of benchmarks that time their own work."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from isaaclab_bench._files import get_default_output_filename, require_writable_folder
from isaaclab_bench.errors import UsageError
from isaaclab_bench.formats.bundle_rows import bundle_rows, failure_facts
from isaaclab_bench.formats.formatters import INFO_PHASE, FlatResult, write_formats
from isaaclab_bench.formats.records import Measurement, MetadataBase
from isaaclab_bench.formats.summary import format_summary
from isaaclab_bench.options.requests import BenchmarkFormatter, parse_formatters
from isaaclab_bench.producers import core
from isaaclab_bench.producers.kit_frametime import start_frametime_recorders
from isaaclab_bench.recorders import (
    CPUInfoRecorder,
    GPUInfoRecorder,
    MeasurementDataRecorder,
    MemoryInfoRecorder,
    VersionInfoRecorder,
)
from isaaclab_bench.schema import BenchmarkBundle, parse_bundle

_log = logging.getLogger(__name__)

_Names = str | Sequence[str] | None


def _chosen_formatters(formatter_type: _Names, backend_type: _Names) -> tuple[BenchmarkFormatter, ...]:
    first, second = (parse_formatters(names or ()) for names in (formatter_type, backend_type))
    if first and second and first != second:
        raise UsageError("formatter_type and backend_type are two names for one choice, and here they differ.")
    return first or second or ("omniperf",)


def _as_bundle(bundle: Any) -> BenchmarkBundle:
    if isinstance(bundle, BenchmarkBundle):
        return bundle
    return parse_bundle(asdict(bundle) if is_dataclass(bundle) and not isinstance(bundle, type) else bundle)


class BaseIsaacLabBenchmark:
    """Gathers records in named phases, watches the machine, and writes both in the chosen formats.

    As a context manager it samples the recorders and finalizes on exit. An exception is recorded as the `status` and
    `failure` of the `benchmark_info` phase, and then propagates.
    """

    def __init__(
        self,
        benchmark_name: str,
        formatter_type: _Names = None,
        output_path: str | os.PathLike[str] | None = None,
        use_recorders: bool = True,
        output_prefix: str | None = None,
        workflow_metadata: Mapping[str, Any] | None = None,
        frametime_recorders: bool = False,
        backend_type: _Names = None,
    ) -> None:
        self._formatters = _chosen_formatters(formatter_type, backend_type)
        self._flat_result = FlatResult(benchmark_name, datetime.now())
        self._flat_result.add(INFO_PHASE, metadata=core.workflow_records(workflow_metadata))
        if output_path is None:
            raise UsageError("output_path is missing: name the folder for the results.")
        require_writable_folder(Path(output_path))
        self.benchmark_name = benchmark_name
        self.output_path = output_path
        self.output_prefix = get_default_output_filename(output_prefix or "benchmark")
        self._bundle_rows: list[Measurement] = []
        self._output_paths: tuple[Path, ...] | None = None
        self._has_sampled = False
        # Scripts that predate Isaac Lab's public `finalize` read this name and these keys.
        self._manual_recorders: dict[str, MeasurementDataRecorder] = {}
        if use_recorders:
            self._manual_recorders = {
                "CPUInfo": CPUInfoRecorder(),
                "GPUInfo": GPUInfoRecorder(),
                "MemoryInfo": MemoryInfoRecorder(),
                "VersionInfo": VersionInfoRecorder(),
            }
        self._frametimes = start_frametime_recorders() if frametime_recorders and use_recorders else None
        if frametime_recorders and self._frametimes is None:
            reason = "Kit is not running" if use_recorders else "use_recorders is off"
            _log.warning("Frametimes are not recorded, because %s.", reason)
        self.benchmark_start_time = time.time()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._output_paths is not None:
            return
        if isinstance(error, SystemExit) and not error.code:
            error = None
        if error is not None:
            status = "interrupted" if isinstance(error, KeyboardInterrupt) else "crashed"
            self._flat_result.add_facts({"status": status, "failure": repr(error)})
        self._sample()
        try:
            self.finalize()
        except core.OutputError as unwritten:
            if error is None:
                raise
            error.add_note(str(unwritten))

    @property
    def output_file_path(self) -> str:
        """The path that a single formatter writes. `output_paths` has the real paths in every case."""
        return os.path.join(self.output_path, f"{self.output_prefix}.json")  # noqa: PTH118 - keeps a leading "./"

    @property
    def output_paths(self) -> tuple[Path, ...]:
        """The paths that `finalize` returned. It is empty until then."""
        return self._output_paths or ()

    def add_measurement(
        self,
        phase_name: str,
        measurement: Measurement | Sequence[Measurement] | None = None,
        metadata: MetadataBase | Sequence[MetadataBase] | None = None,
    ) -> None:
        """Append records to a phase, which is created on first use. If one is bad, this raises and adds none."""
        self._require_open()
        name = core.checked_phase_name(phase_name)
        self._flat_result.add(name, core.checked_measurements(measurement), core.checked_metadata(metadata))

    def attach_bundle(self, bundle: BenchmarkBundle | None) -> None:
        """Give `schema` its bundle, and the other formatters its rows, in place of those of an earlier bundle."""
        self._require_open()
        self._flat_result.bundle = None if bundle is None else _as_bundle(bundle)
        if self._flat_result.bundle is None:
            return
        self._flat_result.remove(self._bundle_rows)
        self._bundle_rows = []
        for phase, rows in bundle_rows(self._flat_result.bundle):
            self._flat_result.add(phase, rows)
            self._bundle_rows += rows

    def update_manual_recorders(self) -> None:
        """Take one sample of CPU, GPU and memory use."""
        if not self._manual_recorders:
            _log.warning("There is nothing to update, because use_recorders is off.")
        self._has_sampled = True
        for recorder in self._manual_recorders.values():
            recorder.update()

    def finalize(self) -> tuple[Path, ...]:
        """Write the files and return their paths. A later call returns the same paths and writes nothing.

        If a formatter fails, the others still write, and then `OutputError` is raised. The call can be repeated.
        """
        return self._finalize_impl()

    def _finalize_impl(self) -> tuple[Path, ...]:
        """Do the work of `finalize`. Scripts that predate Isaac Lab's public method call this name."""
        if self._output_paths is None:
            result = self._full_result()
            written = write_formats(result, self._formatters, Path(self.output_path), self.output_prefix)
            try:
                paths = core.print_paths(written)
            finally:
                if "summary" in self._formatters:
                    print(f"\n{format_summary(result)}")
            self._output_paths = paths
        return self._output_paths

    def _require_open(self) -> None:
        if self._output_paths is not None:
            raise RuntimeError(f"{self.benchmark_name!r} is finalized, so what is added now would never be written.")

    def _sample(self) -> None:
        if self._manual_recorders:
            self.update_manual_recorders()

    def _full_result(self) -> FlatResult:
        """Add the recorders' rows to a copy of the result, so that a second attempt does not add them again."""
        frametimes = self._frametimes.stop() if self._frametimes else None
        result = self._flat_result.copy()
        if result.bundle is not None:
            result.add_facts(failure_facts(result.bundle))
        if self._manual_recorders and not self._has_sampled:
            _log.warning("update_manual_recorders() was never called: rows whose count `n` is 0 are no measurements.")
        for name, recorder in self._manual_recorders.items():
            data = recorder.get_data()
            if data.measurements:
                result.add("runtime", data.measurements)
            if data.metadata:
                result.add("version_info" if name == "VersionInfo" else "hardware_info", metadata=data.metadata)
        if frametimes and frametimes.measurements:
            result.add("frametime", frametimes.measurements)
        return result
