"""The phases of one benchmark, kept so that none replaces another."""

from __future__ import annotations

import copy
import itertools
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from isaaclab_bench._text import printable
from isaaclab_bench.measure.phases import TestPhase
from isaaclab_bench.measure.plain import plain
from isaaclab_bench.measure.records import Measurement, MetadataBase, StringMetadata

_Record = TypeVar("_Record", Measurement, MetadataBase)

_log = logging.getLogger(__name__)


def snapshot(record: _Record) -> _Record:
    """A copy that stays as it is when its owner fills the record or its list again."""
    copied = copy.copy(record)
    vars(copied).update(plain(vars(record)))
    return copied


@dataclass
class Phase:
    name: str
    was_started: bool = False
    recorded: list[Measurement] = field(default_factory=list)
    custom: list[Measurement] = field(default_factory=list)
    metadata: list[MetadataBase] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        """Say it now, and keep it beside the numbers that it bears on."""
        if text not in self.warnings:
            _log.warning("Phase %r: %s", self.name, printable(text))
            self.warnings.append(text)


class PhaseBook:
    def __init__(self, shared: Sequence[MetadataBase], reserved_names: Collection[str]) -> None:
        self.shared = shared
        self._reserved = reserved_names
        self._phases: list[Phase] = []
        self._latest: dict[str, Phase] = {}

    def latest(self, name: str) -> Phase:
        """The last phase that the user gave this name, or a new one."""
        return self._latest.get(name) or self._add(name)

    def start(self, name: str) -> Phase:
        phase = self.latest(name)
        if phase.was_started:
            phase = self._add(name)
        phase.was_started = True
        return phase

    def as_written(self) -> list[TestPhase]:
        written = []
        for phase in self._phases:
            warnings = [StringMetadata("warnings", " ".join(phase.warnings))] if phase.warnings else []
            metadata = [*phase.metadata, *self.shared, *warnings, StringMetadata("phase", phase.name)]
            written.append(TestPhase(phase.name, phase.recorded + phase.custom, metadata))
        return written

    def _add(self, name: str) -> Phase:
        taken = {*self._reserved, *(phase.name for phase in self._phases)}
        candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        phase = Phase(next(candidate for candidate in candidates if candidate not in taken))
        if phase.name != name:
            _log.warning("The name %r is taken, so this phase is written as %r.", name, phase.name)
        self._phases.append(phase)
        self._latest[name] = phase
        return phase
