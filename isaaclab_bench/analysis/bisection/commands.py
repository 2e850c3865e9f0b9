"""The `bisect` commands that search between two sets of runs, for a user to paste."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence

from packaging.version import InvalidVersion, Version

from isaaclab_bench._secrets import masked
from isaaclab_bench.analysis.comparison.criteria import DEFAULT_THRESHOLD
from isaaclab_bench.analysis.runs import Run, versions_seen
from isaaclab_bench.machine.versions import DISTRIBUTION_OF_FIELD
from isaaclab_bench.options.flags import flags_for
from isaaclab_bench.options.values import request_data, request_from
from isaaclab_bench.schema.workload import RECORD

_NO_PACKAGES = (
    *("python", "kit", "cuda", "nvidia_driver"),
    *("isaaclab_release", "isaaclab_bench", "git_commit", "task_commit"),
)
_SMALLEST_THRESHOLD = 0.01
_is_name = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII).fullmatch


def _workload_flags(run: Run) -> list[str]:
    workload = run.workload
    with contextlib.suppress(ValueError, TypeError, LookupError):  # A file may hold no request, or a later release's.
        return flags_for(masked(request_data(request_from({**(run.request or {}), "output": {}}))))
    given = {"task": workload.task, "num_envs": workload.num_envs, "rl_library": workload.rl_library}
    flags = [word for name, value in given.items() if value is not None for word in (f"--{name}", str(value))]
    return [*flags, f"presets={','.join(workload.presets)}"] if workload.presets else flags


def _command(run: Run, ends: Sequence[str], ratio: float) -> str | None:
    """The threshold lies well under the loss, which a search must confirm first. It cannot run a recorded loop."""
    if (run.request or {}).get("workflow") == RECORD:
        return None
    threshold = max(round(abs(ratio - 1) / 2, 2), _SMALLEST_THRESHOLD)
    own = ("--threshold", f"{threshold:g}") if threshold < DEFAULT_THRESHOLD else ()
    workflow = [run.workload.kind] * (run.workload.kind != "runtime")
    return shlex.join(["isaaclab-bench", "bisect", *workflow, *ends, *own, *_workload_flags(run)])


def commit_search(old: Sequence[Run], new: Sequence[Run], ratio: float) -> str | None:
    good, bad = old[-1].commit or "", new[0].commit or ""
    if good == bad or not (_is_name(good) and _is_name(bad)):
        return None
    return _command(new[0], ("--good", good, "--bad", bad), ratio)


def _package_ranges(old: Sequence[Run], new: Sequence[Run]) -> Iterator[str]:
    before = versions_seen(old)
    for name, (*others, version) in versions_seen(new).items():
        if name in before and name not in _NO_PACKAGES and _is_name(name) and not others:
            with contextlib.suppress(InvalidVersion):
                if (good := Version(before[name][-1])) != (bad := Version(version)):
                    yield f"{DISTRIBUTION_OF_FIELD.get(name, name)}=={good}..{bad}"


def package_search(old: Sequence[Run], new: Sequence[Run], ratio: float, metric: str | None = None) -> str | None:
    ends = [word for each in _package_ranges(old, new) for word in ("--package", each)]
    return _command(new[0], [*ends, *(("--metric", metric) if metric else ())], ratio) if ends else None
