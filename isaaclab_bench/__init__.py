"""Benchmarks for vectorized robot-learning environments, with validated results.

The public names load on first use, so reading a bundle imports nothing heavier than pydantic.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isaaclab_bench import builders, recorders, schema
    from isaaclab_bench._version import __version__
    from isaaclab_bench.envs.options import BenchmarkLauncherConfig, BenchmarkVisualizer
    from isaaclab_bench.errors import UsageError
    from isaaclab_bench.formats.names import BenchmarkFormatter, get_default_output_filename
    from isaaclab_bench.measure.records import (
        BooleanMeasurement,
        DictMeasurement,
        DictMetadata,
        FloatMetadata,
        IntMetadata,
        ListMeasurement,
        Measurement,
        MetadataBase,
        SingleMeasurement,
        StatisticalMeasurement,
        StringMetadata,
    )
    from isaaclab_bench.recorders import BenchmarkMonitor
    from isaaclab_bench.schema import (
        SCHEMA_VERSION,
        BenchmarkBundle,
        BundleError,
        BundleWarning,
        CProfileFunction,
        EnvironmentStepTiming,
        Evidence,
        Framework,
        GpuDeviceInfo,
        GpuResources,
        Hardware,
        Learning,
        LearningCurve,
        MeanStd,
        PhysicsBackend,
        PlayBundle,
        RenderingBackend,
        Resources,
        RunConfig,
        RunIdentity,
        RunStatus,
        Runtime,
        RuntimeBundle,
        StartupBundle,
        StartupConfig,
        StartupPhase,
        StartupTime,
        TrainingBundle,
        Versions,
        parse_bundle,
        read_bundle_file,
        read_bundles,
        write_bundle_file,
    )
    from isaaclab_bench.workflows.requests import BenchmarkOutputConfig, BenchmarkRequest, BenchmarkRuntimeRequest
    from isaaclab_bench.workflows.results import BenchmarkError, BenchmarkInterrupted, BenchmarkResult
    from isaaclab_bench.workflows.run import run_benchmark, run_runtime_benchmark

_SUBMODULES = ("builders", "recorders", "schema")
_HOMES = {
    "_version": ("__version__",),
    "envs.options": ("BenchmarkLauncherConfig", "BenchmarkVisualizer"),
    "errors": ("UsageError",),
    "formats.names": ("BenchmarkFormatter", "get_default_output_filename"),
    "measure.records": (
        "BooleanMeasurement",
        "DictMeasurement",
        "DictMetadata",
        "FloatMetadata",
        "IntMetadata",
        "ListMeasurement",
        "Measurement",
        "MetadataBase",
        "SingleMeasurement",
        "StatisticalMeasurement",
        "StringMetadata",
    ),
    "recorders": ("BenchmarkMonitor",),
    "schema": (
        "SCHEMA_VERSION",
        "BenchmarkBundle",
        "BundleError",
        "BundleWarning",
        "CProfileFunction",
        "EnvironmentStepTiming",
        "Evidence",
        "Framework",
        "GpuDeviceInfo",
        "GpuResources",
        "Hardware",
        "Learning",
        "LearningCurve",
        "MeanStd",
        "PhysicsBackend",
        "PlayBundle",
        "RenderingBackend",
        "Resources",
        "RunConfig",
        "RunIdentity",
        "RunStatus",
        "Runtime",
        "RuntimeBundle",
        "StartupBundle",
        "StartupConfig",
        "StartupPhase",
        "StartupTime",
        "TrainingBundle",
        "Versions",
        "parse_bundle",
        "read_bundle_file",
        "read_bundles",
        "write_bundle_file",
    ),
    "workflows.requests": ("BenchmarkOutputConfig", "BenchmarkRequest", "BenchmarkRuntimeRequest"),
    "workflows.results": ("BenchmarkError", "BenchmarkInterrupted", "BenchmarkResult"),
    "workflows.run": ("run_benchmark", "run_runtime_benchmark"),
}

__all__ = [
    "SCHEMA_VERSION",
    "BenchmarkBundle",
    "BenchmarkError",
    "BenchmarkFormatter",
    "BenchmarkInterrupted",
    "BenchmarkLauncherConfig",
    "BenchmarkMonitor",
    "BenchmarkOutputConfig",
    "BenchmarkRequest",
    "BenchmarkResult",
    "BenchmarkRuntimeRequest",
    "BenchmarkVisualizer",
    "BooleanMeasurement",
    "BundleError",
    "BundleWarning",
    "CProfileFunction",
    "DictMeasurement",
    "DictMetadata",
    "EnvironmentStepTiming",
    "Evidence",
    "FloatMetadata",
    "Framework",
    "GpuDeviceInfo",
    "GpuResources",
    "Hardware",
    "IntMetadata",
    "Learning",
    "LearningCurve",
    "ListMeasurement",
    "MeanStd",
    "Measurement",
    "MetadataBase",
    "PhysicsBackend",
    "PlayBundle",
    "RenderingBackend",
    "Resources",
    "RunConfig",
    "RunIdentity",
    "RunStatus",
    "Runtime",
    "RuntimeBundle",
    "SingleMeasurement",
    "StartupBundle",
    "StartupConfig",
    "StartupPhase",
    "StartupTime",
    "StatisticalMeasurement",
    "StringMetadata",
    "TrainingBundle",
    "UsageError",
    "Versions",
    "__version__",
    "builders",
    "get_default_output_filename",
    "parse_bundle",
    "read_bundle_file",
    "read_bundles",
    "recorders",
    "run_benchmark",
    "run_runtime_benchmark",
    "schema",
    "write_bundle_file",
]


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return importlib.import_module(f"{__name__}.{name}")
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
