"""What a bundle measured, as opposed to how fast it was."""

from isaaclab_bench.schema.bundles import BenchmarkBundle, StartupBundle


def is_diagnostic(bundle: BenchmarkBundle) -> bool:
    """Whether the run waited for the device around every step, so that its rates are no throughput."""
    timing = None if isinstance(bundle, StartupBundle) else bundle.runtime.environment_step_timing
    if timing is not None:
        return timing.measurement_mode == "serialized_synchronized"
    request = (bundle.evidence and bundle.evidence.request) or {}
    return request.get("measure_synchronized_step_breakdown") is True
