"""Writes the files of one run."""

from __future__ import annotations

import dataclasses
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._files import (
    get_default_output_filename,
    is_stream,
    require_writable_file,
    require_writable_folder,
    write_atomically,
)
from isaaclab_bench.errors import blaming
from isaaclab_bench.formats.bundle_rows import flat_result
from isaaclab_bench.formats.formatters import FlatResult, write_formats
from isaaclab_bench.formats.speedscope import SPEEDSCOPE_SUFFIX, speedscope_json
from isaaclab_bench.formats.summary import format_summary
from isaaclab_bench.measure.timers import PROFILE_TIMINGS_FILE
from isaaclab_bench.options.requests import BenchmarkOutputConfig, BenchmarkRequest, is_instrumented
from isaaclab_bench.processes.signals import interruptible
from isaaclab_bench.schema import BenchmarkBundle, write_bundle_file
from isaaclab_bench.schema.workload import without_evidence
from isaaclab_bench.workflows.assembly import assemble
from isaaclab_bench.workflows.events import ScopesTimed
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener


@dataclass(frozen=True)
class Written:
    bundle: BenchmarkBundle
    """It has its evidence, even if the files do not."""
    paths: tuple[Path, ...] = ()
    errors: tuple[str, ...] = ()


def with_absolute_paths(output: BenchmarkOutputConfig) -> BenchmarkOutputConfig:
    """Pin the paths down, since an env or a loop that runs in this process may change the working directory."""
    named = output.schema_v1_output
    return dataclasses.replace(output, path=output.path.absolute(), schema_v1_output=named and named.absolute())


class Writer:
    def __init__(self, request: BenchmarkRequest, listener: Listener) -> None:
        self._output = with_absolute_paths(request.output) if request.in_process else request.output
        self._listener = listener
        self._has_streamed = False
        multigpu = "_multigpu" * request.distributed
        self._stem = get_default_output_filename(f"benchmark_{request.workflow}{multigpu}_{request.task}")

    @property
    def file_stem(self) -> str:
        return str(self._output.path.absolute() / self._stem)

    def require_writable(self) -> None:
        with blaming("path"):
            require_writable_folder(self._output.path)
        if self._output.schema_v1_output is not None:
            with blaming("schema_v1_output"):
                require_writable_file(self._output.schema_v1_output)

    def write(self, facts: RunFacts) -> Written:
        told, bundle = len(facts.notices), assemble(facts)
        for text in facts.notices[told:]:  # Such as why git gave no commit.
            self._listener.notice(text)
        written = self._write_bundle(bundle, facts)
        if "summary" in self._output.formatters:
            self._listener.summary(format_summary(self._flat_result(written.bundle)))
        return written

    def add_notices(self, written: Written, facts: RunFacts) -> Written:
        """Replace the files if closing the environment gave a further notice."""
        evidence = written.bundle.evidence
        if evidence is None or not (further := facts.notices[len(evidence.notices) :]):
            return written
        evidence = evidence.model_copy(update={"notices": [*evidence.notices, *further]})
        return self._write_bundle(written.bundle.model_copy(update={"evidence": evidence}), facts)

    def as_stored(self, bundle: BenchmarkBundle) -> BenchmarkBundle:
        return bundle if self._output.evidence else without_evidence(bundle)

    def _flat_result(self, bundle: BenchmarkBundle) -> FlatResult:
        flat = flat_result(bundle)
        flat.bundle = self.as_stored(bundle)
        return flat

    def _write_bundle(self, bundle: BenchmarkBundle, facts: RunFacts) -> Written:
        output, flat = self._output, self._flat_result(bundle)
        formatters = output.formatters
        if (facts.failure or is_instrumented(facts.request)) and "schema" not in formatters:
            formatters = (*formatters, "schema")  # No other format can hold a failed run, or a profile.
        files = write_formats(flat, formatters, output.path, self._stem)
        paths, errors = list(files.paths), list(files.failures)
        if (path := output.schema_v1_output) is not None:
            try:
                self._write_named(self.as_stored(bundle), path)
                paths.append(path)
            except OSError as error:
                errors.append(f"The bundle could not be written to {path}: {error.strerror}.")
        if not paths:  # The output folder filled up or vanished during the run. Keep the measurement somewhere.
            rescued = write_formats(flat, ("schema",), Path(tempfile.gettempdir()), self._stem)
            errors += [f"The bundle is in {path} instead." for path in rescued.paths]
        if timed := facts.last(ScopesTimed):
            errors += self._write_timings(timed)
        if bundle.evidence and bundle.evidence.profile:
            path = output.path / f"{self._stem}{SPEEDSCOPE_SUFFIX}"
            try:
                write_atomically(path, speedscope_json(bundle.run.task, bundle.evidence.profile))
                paths.append(path)
            except OSError as error:
                errors.append(f"The profile could not be written to {path}: {error.strerror}.")
        return Written(bundle, tuple(paths), tuple(errors))

    def _write_named(self, bundle: BenchmarkBundle, path: Path) -> None:
        if not is_stream(path):
            write_bundle_file(bundle, path)
        elif not self._has_streamed:  # A pipe cannot take a bundle back, and its reader may never come.
            self._has_streamed = True
            with interruptible():
                write_bundle_file(bundle, path)

    def _write_timings(self, timed: ScopesTimed) -> list[str]:
        # Isaac Lab's fixed name always holds the latest run, so each run also keeps a file of its own.
        text = json.dumps({"timings_ms": timed.timings_ms})
        try:
            for name in (f"profile_timings_{self._stem}.json", PROFILE_TIMINGS_FILE):
                write_atomically(self._output.path / name, text)
        except OSError as error:
            return [f"The profile timings could not be written to {error.filename}: {error.strerror}."]
        return []
