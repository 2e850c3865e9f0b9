"""An upgrade in progress: the data, and the record of all that was done to it."""

from typing import Any

from isaaclab_bench.schema.base import Model
from isaaclab_bench.schema.bundles import SCHEMA_VERSION
from isaaclab_bench.schema.pointers import resolve, steps_of
from isaaclab_bench.schema.unmeasured import mark_unmeasured


class Upgrade:
    def __init__(self, stored: Model, kind: str, shape: str) -> None:
        self.data: dict[str, Any] = stored.model_dump()
        self.notices: list[str] = []
        self.unmeasured: dict[str, str] = {}
        self._kind = kind
        self._shape = shape
        self._replaced: dict[str, Any] = {}

    def _slot(self, location: str) -> tuple[dict[str, Any], str]:
        return resolve(self.data, location.rpartition("/")[0]), steps_of(location)[-1]

    def take(self, location: str) -> Any:
        """Remove a value, and keep it on record."""
        members, key = self._slot(location)
        value = members.pop(key)
        self._replaced.setdefault(location, dict(value) if isinstance(value, dict) else value)
        return value

    def change(self, location: str, value: Any) -> None:
        """Put another value in a place, and keep the old one on record."""
        members, key = self._slot(location)
        if members[key] != value:
            self._replaced.setdefault(location, members[key])
            members[key] = value

    def finished(self) -> dict[str, Any]:
        data = self.data
        if (data.get("evidence") or {}).get("source"):
            self.take("/evidence/source")
        evidence = data["evidence"] = {"kind": self._kind, **(data.get("evidence") or {})}
        evidence["notices"] = [*evidence.get("notices", ()), *self.notices]
        evidence["source"] = {
            "schema_version": data["schema_version"],
            "shape": self._shape,
            "replaced": self._replaced,
        }
        data["schema_version"] = SCHEMA_VERSION
        mark_unmeasured(data, self._kind, self.unmeasured)
        return data
