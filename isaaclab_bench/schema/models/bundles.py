"""The four kinds of bundle."""

from typing import ClassVar

from isaaclab_bench.schema.models.base import Model, doc
from isaaclab_bench.schema.models.evidence import BundleKind, Evidence
from isaaclab_bench.schema.models.fields import ExtraValue, Number, Text, VersionOne
from isaaclab_bench.schema.models.identity import Hardware, RunIdentity, Versions
from isaaclab_bench.schema.models.measured import (
    Learning,
    MeanStd,
    NonNegativeStats,
    Resources,
    Runtime,
    StartupConfig,
    StartupPhase,
)

SCHEMA_VERSION = "1.4"

_Extra = dict[Text, ExtraValue]

# Each kind declares these itself, because the order of fields is the order of arguments and of keys in a file.
_EXTRA = doc("Free-form flat values. No key is promised.", None)
_SCHEMA_VERSION = doc("Version of the format.", SCHEMA_VERSION)
_EVIDENCE = doc("What isaaclab_bench records beyond schema 1.4.", None)
_SUCCESS_RATE = doc("Success, as a fraction. Null if the task reports none.", None)
_VIDEO_PATH = doc("Folder of the recorded videos.", None)


class _Bundle(Model):
    kind: ClassVar[BundleKind]

    run: RunIdentity = doc("What ran.")
    versions: Versions = doc("Installed software.")
    hardware: Hardware = doc("The machine.")


class _TimedBundle(_Bundle):
    runtime: Runtime = doc("Speed.")
    resources: Resources = doc("Load.")


class RuntimeBundle(_TimedBundle):
    """An environment stepped with random actions."""

    kind: ClassVar[BundleKind] = "runtime"

    extra: _Extra | None = _EXTRA
    schema_version: VersionOne = _SCHEMA_VERSION
    evidence: Evidence | None = _EVIDENCE


class TrainingBundle(_TimedBundle):
    """A policy trained by an RL library."""

    kind: ClassVar[BundleKind] = "training"

    learning: Learning = doc("Learning curves.")
    success_rate: Number | None = _SUCCESS_RATE
    checkpoint_path: Text | None = doc("The policy file that was saved.", None)
    video_path: Text | None = _VIDEO_PATH
    extra: _Extra | None = _EXTRA
    schema_version: VersionOne = _SCHEMA_VERSION
    evidence: Evidence | None = _EVIDENCE


class PlayBundle(_TimedBundle):
    """An environment stepped by a trained policy."""

    kind: ClassVar[BundleKind] = "play"

    success_rate: Number | None = _SUCCESS_RATE
    reward: MeanStd | None = doc("Return of finished episodes, in the task's reward unit. Null without one.", None)
    ep_length: NonNegativeStats | None = doc("Length of finished episodes, in steps. Null without one.", None)
    checkpoint_path: Text | None = doc("The policy file that was loaded.", None)
    video_path: Text | None = _VIDEO_PATH
    extra: _Extra | None = _EXTRA
    schema_version: VersionOne = _SCHEMA_VERSION
    evidence: Evidence | None = _EVIDENCE


class StartupBundle(_Bundle):
    """The launch of an environment up to its first step, profiled."""

    kind: ClassVar[BundleKind] = "startup"

    phases: dict[Text, StartupPhase] = doc("Each phase by name, in the order in which they ran.")
    config: StartupConfig = doc("Settings of the profiler.")
    extra: _Extra | None = _EXTRA
    schema_version: VersionOne = _SCHEMA_VERSION
    evidence: Evidence | None = _EVIDENCE


BenchmarkBundle = RuntimeBundle | TrainingBundle | PlayBundle | StartupBundle

BUNDLE_TYPES: dict[BundleKind, type[BenchmarkBundle]] = {
    model.kind: model for model in (RuntimeBundle, TrainingBundle, PlayBundle, StartupBundle)
}
