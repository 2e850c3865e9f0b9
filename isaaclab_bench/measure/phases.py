"""A named group of records: the unit that the flat formats write."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from isaaclab_bench.measure.records import Measurement, MetadataBase


@dataclass
class TestPhase:
    __test__ = False  # The name is Isaac Lab's. This keeps pytest from collecting it.

    phase_name: str
    measurements: list[Measurement] = field(default_factory=list)
    metadata: list[MetadataBase] = field(default_factory=list)

    def get_metadata_field(self, name: str, default: Any = KeyError) -> Any:
        """The first metadata value of that name, ignoring case. Raises `KeyError` unless a default is given."""
        for record in self.metadata:
            if record.name.casefold() == name.casefold():
                return getattr(record, "data", None)
        if default is KeyError:
            raise KeyError(name)
        return default
