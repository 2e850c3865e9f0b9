"""A sweep's folder: the record of what it is for, and a folder for each run.

    sweep-record.yaml     the definition, the packages and the commits
    runs/<key>/           one bundle, with that run's checkpoint and videos
    .replaced/            what was redone, out of sight of the commands that read folders

A run is done exactly when its bundle is there, and a bundle is whole or absent. So there is no state to corrupt.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import yaml

from isaaclab_bench._files import require_writable_folder, write_atomically
from isaaclab_bench._text import shortened
from isaaclab_bench._yaml import Dumper, YamlFile
from isaaclab_bench.analysis.runs import Run, run_of
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema.pointers import walk
from isaaclab_bench.schema.storage.reading import check_file

_FORMAT_VERSION = 1
RECORD = "sweep-record.yaml"
_CHANGES_NAMED = 5


def _leaves(tree: Any) -> dict[str, Any]:
    """Lists count as values: their order numbers the runs."""
    found: dict[str, Any] = {}
    for steps, value in walk(tree):
        is_in_a_list_of_values = any(isinstance(step, int) for step in steps) and steps[0] != "blocks"
        if steps and not isinstance(value, dict) and steps != ("blocks",) and not is_in_a_list_of_values:
            found[".".join(map(str, steps))] = value
    return found


def _changes(recorded: Mapping[str, Any], current: Mapping[str, Any]) -> Iterator[str]:
    for section, noun in (("definition", "the sweep's"), ("packages", "the package"), ("commits", "the commit of the")):
        before, now = _leaves(recorded.get(section)), _leaves(current[section])
        for name in dict.fromkeys((*before, *now)):
            if before.get(name) != now.get(name):
                old, new = (shortened(str(side.get(name, "none")), 60) for side in (before, now))
                yield f"{noun} {name} ({old} -> {new})"
    if recorded.get("order") != current["order"] and recorded.get("definition") == current["definition"]:
        yield "the order of the matrix"


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock when its holder dies, however that happens."""
        require_writable_folder(self.path)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UsageError(f"Another sweep is writing to {self.path}.") from None
        try:
            yield
        finally:
            lock.release()

    def require_same(self, record: Mapping[str, Any]) -> None:
        path = self.path / RECORD
        if not path.exists():
            if (self.path / "runs").exists():
                raise UsageError(
                    f"{self.path} has runs but no {RECORD}, so nothing says what made them. Use a new folder."
                )
            return
        recorded = YamlFile(path).data
        if not isinstance(recorded, dict) or recorded.get("format_version") != _FORMAT_VERSION:
            raise UsageError(f"{path} is damaged, or was written by a later release. Use a new folder.")
        if changes := list(_changes(recorded, json.loads(json.dumps(record)))):
            more = f", and {len(changes) - _CHANGES_NAMED} more" if len(changes) > _CHANGES_NAMED else ""
            raise UsageError(
                f"{self.path} cannot be resumed, since this changed: {', '.join(changes[:_CHANGES_NAMED])}{more}. "
                "Use a new folder."
            )

    def keep_record(self, record: Mapping[str, Any]) -> None:
        if not (self.path / RECORD).exists():
            plain = json.loads(json.dumps({"format_version": _FORMAT_VERSION, **record}))
            write_atomically(self.path / RECORD, yaml.dump(plain, Dumper=Dumper, sort_keys=False))

    def run_folder(self, key: str) -> Path:
        return self.path / "runs" / key

    def stored_run(self, key: str) -> Run | None:
        for path in sorted(self.run_folder(key).glob("benchmark_*.json")):
            for verdict in check_file(path):
                if verdict.bundle is not None:
                    return run_of(verdict.bundle, path)
        return None

    def set_aside(self, key: str) -> None:
        if (folder := self.run_folder(key)).exists():
            (self.path / ".replaced").mkdir(exist_ok=True)
            folder.rename(self.path / ".replaced" / f"{key}_{os.urandom(4).hex()}")
