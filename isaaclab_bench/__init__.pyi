# The public names. `__init__.py` reads this file, and loads each name on first use.
from . import (
    builders as builders,
    interfaces as interfaces,
    measurements as measurements,
    metrics as metrics,
    plugins as plugins,
    profiling as profiling,
    recorders as recorders,
    schema as schema,
    serialize as serialize,
)
from ._files import get_default_output_filename as get_default_output_filename
from ._version import __version__ as __version__
from .analysis.bisection.result import Bisection as Bisection, Culprit as Culprit, SuspectRange as SuspectRange
from .analysis.comparison.verdicts import (
    Comparison as Comparison,
    MetricComparison as MetricComparison,
    WorkloadComparison as WorkloadComparison,
)
from .analysis.comparison.workloads import compare as compare
from .analysis.explanation.memory import MemoryExplanation as MemoryExplanation
from .analysis.explanation.result import (
    Change as Change,
    Explanation as Explanation,
    PartCost as PartCost,
    Speed as Speed,
)
from .analysis.exports.tables import to_records as to_records
from .analysis.history.shifts import (
    HistoryPoint as HistoryPoint,
    Shift as Shift,
    WorkloadHistory as WorkloadHistory,
    history as history,
)
from .analysis.learning.comparison import compare_learning as compare_learning
from .analysis.learning.result import (
    LearningComparison as LearningComparison,
    LearningEstimate as LearningEstimate,
    LearningRow as LearningRow,
    LearningSeed as LearningSeed,
    LearningTable as LearningTable,
)
from .analysis.report.writing import ReportResult as ReportResult, write_report as write_report
from .analysis.scaling.curves import Cost as Cost
from .analysis.scaling.result import ScalePoint as ScalePoint, Scaling as Scaling
from .cli.dispatch import (
    run_benchmark_cli as run_benchmark_cli,
    run_play_cli as run_play_cli,
    run_training_cli as run_training_cli,
)
from .errors import UsageError as UsageError
from .experiments.ab.gate import AbResult as AbResult, run_ab as run_ab
from .experiments.ab.suite import run_ab_sweep as run_ab_sweep
from .experiments.ab.variants import Variant as Variant
from .experiments.bisection.run import bisect as bisect
from .experiments.explain import explain as explain, explain_memory as explain_memory
from .experiments.scale.run import scale as scale
from .experiments.sweep.runner import plan_sweep as plan_sweep, run_sweep as run_sweep
from .experiments.sweep.summary import (
    Saturation as Saturation,
    SweepCell as SweepCell,
    SweepResult as SweepResult,
    SweepRun as SweepRun,
)
from .formats.records import (
    BooleanMeasurement as BooleanMeasurement,
    DictMeasurement as DictMeasurement,
    DictMetadata as DictMetadata,
    FloatMetadata as FloatMetadata,
    IntMetadata as IntMetadata,
    ListMeasurement as ListMeasurement,
    Measurement as Measurement,
    MeasurementData as MeasurementData,
    MetadataBase as MetadataBase,
    SingleMeasurement as SingleMeasurement,
    StatisticalMeasurement as StatisticalMeasurement,
    StringMetadata as StringMetadata,
    TestPhase as TestPhase,
)
from .measure.episodes import SuccessRateTracker as SuccessRateTracker
from .measure.profiling import parse_cprofile_stats as parse_cprofile_stats
from .options.requests import (
    BenchmarkFormatter as BenchmarkFormatter,
    BenchmarkLauncherConfig as BenchmarkLauncherConfig,
    BenchmarkOutputConfig as BenchmarkOutputConfig,
    BenchmarkPlayRequest as BenchmarkPlayRequest,
    BenchmarkRequest as BenchmarkRequest,
    BenchmarkRlLibrary as BenchmarkRlLibrary,
    BenchmarkRuntimeRequest as BenchmarkRuntimeRequest,
    BenchmarkStartupRequest as BenchmarkStartupRequest,
    BenchmarkTrainingRequest as BenchmarkTrainingRequest,
    BenchmarkVisualizer as BenchmarkVisualizer,
)
from .producers.benchmark import BaseIsaacLabBenchmark as BaseIsaacLabBenchmark
from .producers.core import OutputError as OutputError
from .producers.isaacsim.benchmark import (
    BaseIsaacBenchmark as BaseIsaacBenchmark,
    BaseIsaacBenchmarkAsync as BaseIsaacBenchmarkAsync,
)
from .producers.isaacsim.registry import (
    DEFAULT_RECORDERS as DEFAULT_RECORDERS,
    InputContext as InputContext,
    MeasurementDataRecorder as MeasurementDataRecorder,
    MeasurementDataRecorderRegistry as MeasurementDataRecorderRegistry,
)
from .producers.latency import (
    LatencyBenchmarkRunner as LatencyBenchmarkRunner,
    LatencySample as LatencySample,
    LatencyStatistics as LatencyStatistics,
    add_latency_measurements as add_latency_measurements,
    measure_latency as measure_latency,
    summarize_latency as summarize_latency,
)
from .producers.methods import (
    MethodBenchmarkDefinition as MethodBenchmarkDefinition,
    MethodBenchmarkRunner as MethodBenchmarkRunner,
    MethodBenchmarkRunnerConfig as MethodBenchmarkRunnerConfig,
)
from .recorders import BenchmarkMonitor as BenchmarkMonitor
from .schema import (
    SCHEMA_VERSION as SCHEMA_VERSION,
    BenchmarkBundle as BenchmarkBundle,
    BundleError as BundleError,
    BundleWarning as BundleWarning,
    CProfileFunction as CProfileFunction,
    EnvironmentStepTiming as EnvironmentStepTiming,
    Evidence as Evidence,
    Framework as Framework,
    GpuDeviceInfo as GpuDeviceInfo,
    GpuResources as GpuResources,
    Hardware as Hardware,
    Learning as Learning,
    LearningCurve as LearningCurve,
    MeanStd as MeanStd,
    PhysicsBackend as PhysicsBackend,
    PlayBundle as PlayBundle,
    RenderingBackend as RenderingBackend,
    Resources as Resources,
    RunConfig as RunConfig,
    RunIdentity as RunIdentity,
    RunStatus as RunStatus,
    Runtime as Runtime,
    RuntimeBundle as RuntimeBundle,
    StartupBundle as StartupBundle,
    StartupConfig as StartupConfig,
    StartupPhase as StartupPhase,
    StartupTime as StartupTime,
    TrainingBundle as TrainingBundle,
    Versions as Versions,
    parse_bundle as parse_bundle,
    read_bundle_file as read_bundle_file,
    read_bundles as read_bundles,
    write_bundle_file as write_bundle_file,
)
from .schema.draft import MeanStdPeak as MeanStdPeak, StartupRunIdentity as StartupRunIdentity
from .workflows.recording.record import RecordedRun as RecordedRun, record as record
from .workflows.run import (
    BenchmarkError as BenchmarkError,
    BenchmarkInterrupted as BenchmarkInterrupted,
    BenchmarkResult as BenchmarkResult,
    run_benchmark as run_benchmark,
    run_play_benchmark as run_play_benchmark,
    run_runtime_benchmark as run_runtime_benchmark,
    run_startup_benchmark as run_startup_benchmark,
    run_training_benchmark as run_training_benchmark,
)
