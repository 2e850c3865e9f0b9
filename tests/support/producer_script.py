"""One user's script, for either package: `python producer_script.py PACKAGE FOLDER`."""

import importlib
import sys
import time

package, folder = sys.argv[1:]
api = importlib.import_module(package)
builders = importlib.import_module(f"{package}.builders")
ALL_FLAT = "json,osmo,omniperf,summary"


def bundle():
    level = api.MeanStd(1.0, 0.5, 2.0)
    times = ("2026-01-02T03:04:05+00:00", "2026-01-02T03:04:15+00:00")
    run = api.RunIdentity("id", None, api.RunConfig("physx", "none"), "Task", 1, *times, 10.0, "completed", 4)
    runtime = builders.build_runtime(
        startup_time_s=api.StartupTime(1.0, 2.0, 0.5),
        iteration_times_s=[0.5, 0.5],
        collection_fps=[8.0, 8.0],
        total_fps=[8.0, 8.0],
        steps_per_iteration=4,
    )
    return builders.build_runtime_bundle(
        run=run,
        versions=api.Versions("3.0.0", *[None] * 5, "2.0", *[None] * 6, False),
        hardware=api.Hardware("host", [api.GpuDeviceInfo("GPU", 8.0, "9.0")], "CPU", 2, 16.0),
        runtime=runtime,
        resources=api.Resources(level, level, level, level),
    )


facts = {"metadata": [{"name": "size", "data": 4}, {"name": "options", "data": {"fast": 1}}]}
custom = api.BaseIsaacLabBenchmark("custom", f"schema,{ALL_FLAT}", f"{folder}/custom", True, "custom", facts)
custom.add_measurement(
    "my work",
    [
        api.SingleMeasurement("total", 1.5, "s"),
        api.SingleMeasurement("label", "warm", ""),
        api.StatisticalMeasurement("spread", 2.0, 0.1, 10, "ms"),
        api.BooleanMeasurement("correct", True),
        api.DictMeasurement("parts", {"a": 1}),
        api.ListMeasurement("samples", [1.0, 2.0]),
    ],
    [api.StringMetadata("s", "x"), api.IntMetadata("i", 1), api.FloatMetadata("f", 0.5), api.DictMetadata("d", {})],
)
custom.attach_bundle(bundle())
with api.BenchmarkMonitor(custom, 0.05):
    time.sleep(0.1)

methods = api.MethodBenchmarkRunner(
    "methods", api.MethodBenchmarkRunnerConfig(5, device="cpu"), ALL_FLAT, f"{folder}/methods"
)
methods.run_benchmarks(
    [api.MethodBenchmarkDefinition("spread", "split", {"words": lambda config: {"sep": " "}})], "a b"
)
methods.run_property_benchmarks(1j, ["real"], lambda config: None)

latency = api.LatencyBenchmarkRunner("latency", "omniperf", f"{folder}/latency", {"size": 4})
latency.add_latency_samples("call", [api.measure_latency(time.time, time.time) for _ in range(3)])

for benchmark in (custom, methods, latency):
    for path in benchmark.finalize():
        print("path:", path)
