from .base import MeasurementData as MeasurementData, MeasurementDataRecorder as MeasurementDataRecorder
from .cpu_info import CPUInfoRecorder as CPUInfoRecorder
from .gpu_info import GPUInfoRecorder as GPUInfoRecorder
from .memory_info import MemoryInfoRecorder as MemoryInfoRecorder
from .monitor import BenchmarkMonitor as BenchmarkMonitor
from .version_info import VersionInfoRecorder as VersionInfoRecorder
