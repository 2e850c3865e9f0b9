"""Brings a bundle of any older shape up to the current schema. Nothing is lost: see `evidence.source`."""

from isaaclab_bench.schema.base import READING
from isaaclab_bench.schema.bundles import BUNDLE_TYPES, BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.draft import DraftBundle
from isaaclab_bench.schema.draft_upgrade import upgrade_draft
from isaaclab_bench.schema.unmeasured import implied_unmeasured, mark_unmeasured
from isaaclab_bench.schema.upgrade import Upgrade

_MERGED_VERSIONS = ("1.0", "1.1", "1.2", "1.3")


def is_outdated(stored: BenchmarkBundle | DraftBundle) -> bool:
    return stored.schema_version in _MERGED_VERSIONS


def _upgrade_merged(stored: BenchmarkBundle) -> Upgrade:
    """Since the merged 1.0, each version has only added fields with defaults. One default would be a claim."""
    upgrade = Upgrade(stored, stored.kind, "merged")
    timing = None if isinstance(stored, StartupBundle) else stored.runtime.environment_step_timing
    if timing is not None and "warmup_steps" not in timing.model_fields_set:
        upgrade.unmeasured["/runtime/environment_step_timing/warmup_steps"] = "the file did not record it"
    return upgrade


def upgraded(stored: BenchmarkBundle | DraftBundle) -> BenchmarkBundle:
    upgrade = upgrade_draft(stored) if isinstance(stored, DraftBundle) else _upgrade_merged(stored)
    model, data = BUNDLE_TYPES[stored.kind], upgrade.finished()
    bundle = model.model_validate(data, context=READING)
    if implied := dict(implied_unmeasured(bundle)):
        mark_unmeasured(data, stored.kind, implied)
        bundle = model.model_validate(data, context=READING)
    return bundle
