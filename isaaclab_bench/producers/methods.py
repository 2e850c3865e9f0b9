"""Micro-benchmarks of one object's methods and properties."""

from __future__ import annotations

import inspect
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from isaaclab_bench._text import plural, printable
from isaaclab_bench.errors import UsageError
from isaaclab_bench.formats.records import StatisticalMeasurement
from isaaclab_bench.formats.summary import format_value
from isaaclab_bench.measure.statistics import summarize
from isaaclab_bench.producers.benchmark import BaseIsaacLabBenchmark
from isaaclab_bench.producers.call_timing import Call, Skipped, time_calls

_log = logging.getLogger(__name__)

_SMALLEST_SIZES = {"num_iterations": 1, "warmup_steps": 0, "num_instances": 1, "num_bodies": 1, "num_joints": 0}
_ABSENT = object()


@dataclass
class MethodBenchmarkRunnerConfig:
    """The settings of a micro-benchmark.

    The numbers of instances, bodies and joints are for the input generators. `mode` is `all`, one input mode, or a
    list of them.
    """

    num_iterations: int = 1000
    warmup_steps: int = 10
    num_instances: int = 4096
    num_bodies: int = 12
    num_joints: int = 11
    device: str = "cuda:0"
    mode: str | list[str] = "all"

    def __post_init__(self) -> None:
        for name, smallest in _SMALLEST_SIZES.items():
            if getattr(self, name) < smallest:
                raise UsageError(f"{name} must be at least {smallest}, not {getattr(self, name)}.")


@dataclass
class MethodBenchmarkDefinition:
    """One method to time.

    `input_generators` maps each mode to a function from the config to the method's keyword arguments.
    """

    name: str
    method_name: str
    input_generators: dict[str, Callable[[MethodBenchmarkRunnerConfig], Mapping[str, Any]]]
    category: str = "default"
    prepare_target: Callable[[Any], object] | None = None


def _has(target: object, name: str) -> bool:
    # The static lookup comes first, so that a property whose getter fails is not taken for a missing one.
    return inspect.getattr_static(target, name, _ABSENT) is not _ABSENT or hasattr(target, name)


class MethodBenchmarkRunner(BaseIsaacLabBenchmark):
    """Times single calls until the device has finished them, in microseconds. Their inputs are made untimed."""

    def __init__(
        self,
        benchmark_name: str,
        config: MethodBenchmarkRunnerConfig,
        backend_type: str | Sequence[str] = "json",
        output_path: str | os.PathLike[str] = ".",
        use_recorders: bool = True,
        physics_variant: str | None = None,
    ) -> None:
        self._config = config
        facts = [{"name": name, "data": getattr(config, name)} for name in (*_SMALLEST_SIZES, "device")]
        if physics_variant is not None:
            facts.append({"name": "physics_variant", "data": physics_variant})
        super().__init__(benchmark_name, backend_type, output_path, use_recorders, benchmark_name, {"metadata": facts})

    @property
    def config(self) -> MethodBenchmarkRunnerConfig:
        return self._config

    def run_benchmarks(self, benchmarks: Sequence[MethodBenchmarkDefinition], target_object: object) -> None:
        """Time each definition in each selected mode that it offers. A mode's rows form the phase of its name."""
        self._begin(plural(len(benchmarks), "method"))
        offered = list(dict.fromkeys(mode for definition in benchmarks for mode in definition.input_generators))
        mode = self._config.mode
        selected = None if mode == "all" else [mode] if isinstance(mode, str) else mode
        if unknown := [name for name in selected or () if name not in offered]:
            _log.warning("No definition offers the modes %r. Those offered are %r.", unknown, offered)
        for definition in benchmarks:
            for mode in definition.input_generators if selected is None else selected:
                if mode in definition.input_generators:
                    self._sample()
                    next_call = partial(self._method_call, definition, mode, target_object)
                    self._measure(mode, definition.name, f"{definition.name}_{mode}", next_call, next_call)

    def run_property_benchmarks(
        self,
        target_data: object,
        properties: Sequence[str],
        gen_mock_data: Callable[[MethodBenchmarkRunnerConfig], object],
        dependencies: Mapping[str, Sequence[str]] | None = None,
        category: str = "property",
    ) -> None:
        """Time reads of each property. Before each read, `gen_mock_data` runs and its `dependencies` are read."""

        def next_read(name: str, read_first: Sequence[str]) -> Call:
            gen_mock_data(self._config)
            for dependency in read_first:
                getattr(target_data, dependency)
            return partial(getattr, target_data, name)

        def trial_read(name: str) -> Call:
            if not _has(target_data, name):
                raise Skipped("property not found")
            return next_read(name, ())

        self._begin(plural(len(properties), "property name"))
        self._sample()
        for name in properties:
            read_first = (dependencies or {}).get(name, ())
            self._measure(category, name, name, partial(trial_read, name), partial(next_read, name, read_first))

    def _method_call(self, definition: MethodBenchmarkDefinition, mode: str, target: object) -> Call:
        if (method := getattr(target, definition.method_name, None)) is None:
            raise Skipped("method not found")
        if definition.prepare_target is not None:
            definition.prepare_target(target)
        return partial(method, **definition.input_generators[mode](self._config))

    def _begin(self, what: str) -> None:
        self._require_open()
        config = self._config
        print(f"Timing {what} on {printable(config.device)}: {plural(config.num_iterations, 'call')} each.")

    def _measure(
        self, phase: str, name: str, label: str, trial_call: Callable[[], Call], next_call: Callable[[], Call]
    ) -> None:
        config = self._config
        print(f"  {printable(name)} [{printable(phase)}]: ", end="", flush=True)
        outcome = "FAILED"
        try:
            nanoseconds = time_calls(
                label, trial_call, next_call, str(config.device), config.warmup_steps, config.num_iterations
            )
        except Skipped as reason:
            outcome = f"SKIPPED ({printable(reason)})"
        else:
            stats = summarize([each / 1000 for each in nanoseconds])
            self.add_measurement(phase, StatisticalMeasurement(name, stats.mean, stats.std, len(nanoseconds), "us"))
            outcome = f"{format_value(stats.mean)} +/- {format_value(stats.std)} us"
        finally:
            print(outcome)
