from .base import (
    BenchmarkMonitor as BenchmarkMonitor,
    MeasurementData as MeasurementData,
    MeasurementDataRecorder as MeasurementDataRecorder,
)
from .gpu import GPUInfoRecorder as GPUInfoRecorder
from .host import (
    CPUInfoRecorder as CPUInfoRecorder,
    MemoryInfoRecorder as MemoryInfoRecorder,
    VersionInfoRecorder as VersionInfoRecorder,
)
