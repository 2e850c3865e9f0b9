"""The named values of a flat file, whichever of the two forms it has."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from typing import Any

from isaaclab_bench.schema.models.evidence import BundleKind
from isaaclab_bench.schema.models.fields import LARGEST_COUNT
from isaaclab_bench.schema.storage.problems import BundleError, Problem, show_value

SHAPES = ("phase-list", "omniperf")
SCRIPTS: dict[str, BundleKind] = {
    "benchmark_non_rl": "runtime",
    "benchmark_rsl_rl_train": "training",
    "benchmark_rlgames_train": "training",
}
"""These are the workflow names of the scripts that came before bundles."""
WORKFLOWS: dict[str, BundleKind] = {
    "benchmark_runtime": "runtime",
    "benchmark_training": "training",
    "benchmark_play": "play",
}
"""Their rows were made from a bundle. Some have the names of the scripts' rows, and another meaning."""
FAULT = "flat-file"

# Isaac Sim's classes have no phase for the run as a whole, and repeat its facts in each.
_PHASES_WITH_FACTS = ("benchmark_info", "sim_runtime", "runtime", "startup")


def fault(message: str, found: Any = None) -> BundleError:
    shown = None if found is None else show_value(found)
    return BundleError([Problem("error", FAULT, "", f"cannot be imported: {message}", shown)])


def _is_number(value: Any) -> bool:
    return type(value) is float or (type(value) is int and abs(value) <= sys.float_info.max)


def _is_amount(value: Any) -> bool:
    return _is_number(value) and 0 <= value < math.inf


def _records(phase: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for group in (phase.get("metadata"), phase.get("measurements")):
        if isinstance(group, list):
            yield from (row for row in group if isinstance(row, dict) and isinstance(row.get("name"), str))


class Rows:
    """Each accessor returns None for a row that is absent, and raises `BundleError` for one of the wrong type."""

    def __init__(self, document: list[dict[str, Any]] | dict[str, Any]) -> None:
        self.document = document
        self.shape = SHAPES[isinstance(document, dict)]
        self.header: dict[str, Any] = {}
        """Isaac Sim writes the time and its versions beside the phases of an OmniPerf file."""
        self.phases: dict[str, dict[str, Any]] = {}
        self._units: dict[tuple[str, str], Any] = {}
        self._ambiguous: set[tuple[str, str]] = set()
        if isinstance(document, dict):
            self.phases = {name: rows for name, rows in document.items() if isinstance(rows, dict)}
            self.header = {name: value for name, value in document.items() if name not in self.phases}
        else:
            for phase in document:
                self._add(str(phase["phase_name"]), list(_records(phase)))
        self.workflow = str(self.phases.get(self.home("workflow_name"), {}).get("workflow_name"))

    def _add(self, phase: str, records: list[dict[str, Any]]) -> None:
        rows = self.phases.setdefault(phase, {})
        workflow = next((row.get("data") for row in records if row["name"].endswith("workflow_name")), None)
        for row in records:
            name, value = row["name"].removeprefix(f"{workflow} {phase} "), row.get("value", row.get("data"))
            if name in rows and rows[name] != value:
                self._ambiguous.add((phase, name))
            rows[name], self._units[phase, name] = value, row.get("unit")

    @property
    def kind(self) -> BundleKind | None:
        """It is None if the file is no run of a known script or workflow. A producer may have taken such a name."""
        if self.home("task") not in self.phases:
            return None
        is_of_a_bundle = "Steps per Iteration" in self.phases.get("runtime", ()) or self.home("status") in self.phases
        return SCRIPTS.get(self.workflow) or (WORKFLOWS.get(self.workflow) if is_of_a_bundle else None)

    def home(self, fact: str) -> str:
        """Return the phase that states a fact about the whole run, or an empty name."""
        return next((phase for phase in _PHASES_WITH_FACTS if fact in self.phases.get(phase, ())), "")

    def _checked(self, phase: str, name: str, fits: Any, expected: str) -> Any:
        if (phase, name) in self._ambiguous:
            raise fault(f"{name!r} stands twice in the phase {phase}, and either value may be meant")
        value = self.phases.get(phase, {}).get(name)
        if value is not None and not fits(value):
            raise fault(f"{name!r} in the phase {phase} should be {expected}", value)
        return value

    def text(self, phase: str, name: str) -> str | None:
        return self._checked(phase, name, lambda value: isinstance(value, str), "text") or None

    def table(self, phase: str, name: str) -> dict[str, Any]:
        return self._checked(phase, name, lambda value: isinstance(value, dict), "an object") or {}

    def number(self, phase: str, name: str) -> float | None:
        """It may be negative or not finite, as a reward may."""
        value = self._checked(phase, name, _is_number, "a number")
        return None if value is None else float(value)

    def amount(self, phase: str, name: str) -> float | None:
        value = self._checked(phase, name, _is_amount, "a finite number of 0 or more")
        return None if value is None else float(value)

    def integer(self, phase: str, name: str, least: float = 0) -> int | None:
        def fits(value: Any) -> bool:
            return _is_number(value) and value % 1 == 0 and least <= value and (least < 0 or value <= LARGEST_COUNT)

        value = self._checked(phase, name, fits, "an integer" + f" of {least} or more" * (least >= 0))
        return None if value is None else int(value)

    def seconds(self, phase: str, name: str) -> float | None:
        """Read a row that is in milliseconds."""
        if (unit := self._units.get((phase, name))) not in (None, "ms"):
            raise fault(f"{name!r} in the phase {phase} should have the unit ms", unit)
        value = self.amount(phase, name)
        return None if value is None else value / 1000

    def curve(self, name: str) -> list[float | None] | None:
        def fits(value: Any) -> bool:
            return isinstance(value, list) and all(each is None or _is_number(each) for each in value)

        values: list[float | None] | None = self._checked("train", name, fits, "an array of numbers")
        return values

    def series(self, name: str) -> list[float]:
        """Return a time or a rate for each iteration, as a script stored it. An OmniPerf file has none."""
        values = self.table("runtime", "Step Frametimes").get(name, [])
        if not isinstance(values, list):
            raise fault(f"{name!r} in 'Step Frametimes' should be an array", values)
        for number, value in enumerate(values, 1):
            if not _is_amount(value):
                raise fault(f"entry {number:,} of {name!r} should be a finite number of 0 or more", value)
        return list(map(float, values))
