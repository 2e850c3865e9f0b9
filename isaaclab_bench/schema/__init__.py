"""The bundle format: models, rules, reading, writing and JSON Schema export. It needs pydantic alone."""

from isaaclab_bench.schema import draft
from isaaclab_bench.schema.bundles import (
    SCHEMA_VERSION,
    BenchmarkBundle,
    PlayBundle,
    RuntimeBundle,
    StartupBundle,
    TrainingBundle,
)
from isaaclab_bench.schema.draft import MeanStdPeak, StartupRunIdentity
from isaaclab_bench.schema.evidence import BundleKind, EngineInfo, Evidence, Failure, Source, StartupFigures, StepTimes
from isaaclab_bench.schema.export import json_schemas
from isaaclab_bench.schema.folders import check_path, read_bundles
from isaaclab_bench.schema.identity import (
    Framework,
    GpuDeviceInfo,
    Hardware,
    PhysicsBackend,
    RenderingBackend,
    RunConfig,
    RunIdentity,
    RunStatus,
    Versions,
)
from isaaclab_bench.schema.learner import Adjustment, AgentInfo, EpisodeFigures, Target, TrainingFigures
from isaaclab_bench.schema.machine import Disturbance, GitState, GpuFigures, HostFigures, RankFigures, Ranks
from isaaclab_bench.schema.measured import (
    CProfileFunction,
    EnvironmentStepTiming,
    GpuResources,
    Learning,
    LearningCurve,
    Resources,
    Runtime,
    StartupConfig,
    StartupPhase,
    StartupTime,
)
from isaaclab_bench.schema.problems import BundleError, BundleWarning, Problem
from isaaclab_bench.schema.reading import Checked, check_content, parse_bundle, read_bundle_file
from isaaclab_bench.schema.stats import MeanStd
from isaaclab_bench.schema.unmeasured import Figures
from isaaclab_bench.schema.writing import write_bundle_file

__all__ = [
    "SCHEMA_VERSION",
    "Adjustment",
    "AgentInfo",
    "BenchmarkBundle",
    "BundleError",
    "BundleKind",
    "BundleWarning",
    "CProfileFunction",
    "Checked",
    "Disturbance",
    "EngineInfo",
    "EnvironmentStepTiming",
    "EpisodeFigures",
    "Evidence",
    "Failure",
    "Figures",
    "Framework",
    "GitState",
    "GpuDeviceInfo",
    "GpuFigures",
    "GpuResources",
    "Hardware",
    "HostFigures",
    "Learning",
    "LearningCurve",
    "MeanStd",
    "MeanStdPeak",
    "PhysicsBackend",
    "PlayBundle",
    "Problem",
    "RankFigures",
    "Ranks",
    "RenderingBackend",
    "Resources",
    "RunConfig",
    "RunIdentity",
    "RunStatus",
    "Runtime",
    "RuntimeBundle",
    "Source",
    "StartupBundle",
    "StartupConfig",
    "StartupFigures",
    "StartupPhase",
    "StartupRunIdentity",
    "StartupTime",
    "StepTimes",
    "Target",
    "TrainingBundle",
    "TrainingFigures",
    "Versions",
    "check_content",
    "check_path",
    "draft",
    "json_schemas",
    "parse_bundle",
    "read_bundle_file",
    "read_bundles",
    "write_bundle_file",
]
