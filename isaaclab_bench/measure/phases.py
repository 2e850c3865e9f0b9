"""A named group of records: the unit that the flat formats write."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from isaaclab_bench._text import printable
from isaaclab_bench.measure.plain import plain
from isaaclab_bench.measure.records import MEASUREMENT_TYPES, Measurement, MetadataBase, metadata_record

_log = logging.getLogger(__name__)


def _type_of(row: Mapping[str, Any]) -> str:
    """For a row that does not state it."""
    if "value" in row:
        return type(row["value"]).__name__ if isinstance(row["value"], dict | list) else "single"
    return "boolean" if "bvalue" in row else "statistical"


def _measurement(row: Mapping[str, Any]) -> Measurement:
    kind = MEASUREMENT_TYPES.get(row.get("type", "")) or MEASUREMENT_TYPES[_type_of(row)]
    try:
        return kind(**{part.name: row[part.name] for part in fields(kind) if part.name != "type"})
    except KeyError as error:
        raise ValueError(f"The measurement {row.get('name')!r} has no {error}.") from None


@dataclass
class TestPhase:
    __test__ = False  # The name is Isaac Lab's. This keeps pytest from collecting it.

    phase_name: str
    measurements: list[Measurement] = field(default_factory=list)
    metadata: list[MetadataBase] = field(default_factory=list)

    def get_metadata_field(self, name: str, default: Any = KeyError) -> Any:
        """The first metadata value of that name, ignoring case. Raises `KeyError` unless a default is given."""
        # As in Isaac Lab, a key may also start with the name of the phase.
        for prefix in ("", f"{self.phase_name} "):
            for record in self.metadata:
                if record.name.casefold() == f"{prefix}{name}".casefold():
                    return getattr(record, "data", None)
        if default is KeyError:
            raise KeyError(name)
        return default

    @classmethod
    def metadata_from_dict(cls, m: Mapping[str, Any]) -> list[MetadataBase]:
        """The records of `{"metadata": [{"name": ..., "data": ...}, ...]}`."""
        for entry in m["metadata"]:
            if not isinstance(entry, Mapping) or not entry.keys() >= {"name", "data"}:
                raise ValueError(f"Each metadata entry needs a 'name' and 'data', which {entry!r} lacks.")
        return [metadata_record(entry["name"], entry["data"]) for entry in m["metadata"]]

    @classmethod
    def from_json(cls, m: Mapping[str, Any]) -> TestPhase:
        """One element of the `json` formatter's array, with all its records."""
        return cls(m["phase_name"], [_measurement(row) for row in m["measurements"]], cls.metadata_from_dict(m))

    @classmethod
    def aggregate_json_files(cls, json_folder_path: str | Path) -> list[TestPhase]:
        """The phases of each `metrics*.json` in the folder, by file name. Other content is skipped with a warning."""
        phases: list[TestPhase] = []
        for path in sorted(Path(json_folder_path).iterdir()):
            if path.match("metrics*.json") and path.is_file():
                try:
                    phases += [cls.from_json(phase) for phase in json.loads(path.read_bytes())]
                except (ValueError, TypeError, KeyError, AttributeError) as error:
                    _log.warning("%s is not a list of phases, and is skipped: %r", printable(path), error)
        return phases


class TestPhaseEncoder(json.JSONEncoder):
    """Lets `json.dumps` take phases and their records."""

    __test__ = False

    def default(self, o: object) -> Any:
        return vars(o) if isinstance(o, TestPhase | Measurement | MetadataBase) else plain(o)
