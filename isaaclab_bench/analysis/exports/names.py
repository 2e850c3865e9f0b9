"""The name under which a workload is tracked. Changing it cuts every user's charts in two."""

from __future__ import annotations

import dataclasses
import hashlib
import json

from isaaclab_bench._text import plural, printable, shortened
from isaaclab_bench.schema.workload import Workload

# github-action-benchmark puts names into a code span in a Markdown table.
_MARKDOWN = str.maketrans("`|", "'/")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def plain(text: str) -> str:
    return printable(text).translate(_MARKDOWN)


def benchmark_name(workload: Workload) -> str:
    """It depends on this workload alone, and fits into Bencher's 1,024 even as bytes. The digest covers every field."""
    details = (
        workload.kind,
        None if workload.measurement_mode == "normal" else workload.measurement_mode,
        workload.rl_library,
        None if workload.num_envs is None else plural(workload.num_envs, "env"),
        None if workload.physics_backend == "other" else workload.physics_backend,
        *(workload.presets or ()),
        *(workload.overrides or ()),
        *(workload.options or ()),
        workload.cpu if workload.device == "cpu" else workload.gpu,
    )
    described = ", ".join(dict.fromkeys(filter(None, details)))
    known = {name: value for name, value in dataclasses.asdict(workload).items() if value is not None}
    return f"{shortened(plain(workload.task), 100)} ({shortened(plain(described), 140)}) [{digest(known)}]"
