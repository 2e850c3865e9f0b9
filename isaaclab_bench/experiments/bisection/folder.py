"""A search's folder: an A/B folder for each trial, and the record from which a search that was killed goes on.

The search is deterministic, so it resumes by starting over and taking each finished trial from the record.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

import filelock
import yaml
from pydantic import BaseModel, ValidationError

from isaaclab_bench._files import write_atomically
from isaaclab_bench._streams import log
from isaaclab_bench._text import plural, printable
from isaaclab_bench._yaml import Dumper, YamlFile
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.checkouts import remove_left_over
from isaaclab_bench.experiments.common import new_folder

RECORD = "bisect-record.yaml"  # Not JSON, which the commands that read folders would take for a bundle.


class Trial(BaseModel):
    folder: str = ""
    values: dict[str, list[tuple[float, float]]] = {}
    notes: list[str] = []
    unimported: list[str] = []
    failed_side: Literal["baseline", "candidate"] | None = None
    failure: str = ""

    @property
    def pairs(self) -> int:
        return max(map(len, self.values.values()), default=0)


class _Record(BaseModel):
    format_version: Literal[1]
    search: str
    """This is a digest of all that the trials depend on."""
    is_finished: bool
    trials: dict[str, Trial]


def _read(folder: Path) -> _Record | None:
    try:
        return _Record.model_validate(YamlFile(folder / RECORD).data)
    except (UsageError, ValidationError):
        log(f"note: {printable(folder / RECORD)} is damaged or of a later release, and is not resumed.\n")
        return None


class SearchFolder:
    """It is the newest unfinished one of the same search under the output path, or else a new one."""

    def __init__(self, output_path: Path, definition: object) -> None:
        digest = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()
        self.path = new_folder(output_path, "bisect")
        self._record = _Record(format_version=1, search=digest, is_finished=False, trials={})
        for path in sorted(self.path.parent.glob(f"bisect_*/{RECORD}"), reverse=True):
            if (record := _read(path.parent)) and record.search == digest and not record.is_finished:
                self.path, self._record = path.parent, record
                break
        self.trials = self._record.trials

    def save(self, *, is_finished: bool = False) -> None:
        self._record.is_finished = is_finished
        data = self._record.model_dump(mode="json", exclude_defaults=True)
        write_atomically(self.path / RECORD, yaml.dump(data, Dumper=Dumper, sort_keys=False, default_flow_style=None))

    @contextmanager
    def opened(self, repository: Path | None) -> Iterator[Path]:
        """Yield a scratch folder. Its name follows from this one's, so that a resumed search can clear it away."""
        self.path.mkdir(exist_ok=True)
        scratch = Path(tempfile.gettempdir(), f"isaaclab_bench_{self.path.name}").resolve()
        with ExitStack() as stack:
            try:
                stack.enter_context(filelock.FileLock(self.path / ".lock").acquire(blocking=False))
            except filelock.Timeout:
                raise UsageError(f"The same search is running in {self.path}.") from None
            if (self.path / RECORD).exists():
                log(f"Going on from {plural(len(self.trials), 'finished trial')} in {printable(self.path)}\n")
                if repository:
                    remove_left_over(repository, scratch)
                with suppress(FileNotFoundError):
                    shutil.rmtree(scratch)
            self.save()
            write_atomically(self.path / ".gitignore", "*\n")  # The output path is often in the user's tree.
            scratch.mkdir(mode=0o700)
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            yield scratch
