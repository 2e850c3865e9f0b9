"""How a run ends, for its caller."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from isaaclab_bench.schema import BenchmarkBundle

_Bundle = TypeVar("_Bundle", bound="BenchmarkBundle", covariant=True)


@dataclass(frozen=True)
class BenchmarkResult(Generic[_Bundle]):
    bundle: _Bundle
    output_paths: tuple[Path, ...]
    """Exactly the files that the formatters wrote."""


class _CarriesResult(BaseException):
    def __init__(self, message: str, result: BenchmarkResult[Any]) -> None:
        super().__init__(message, result)
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])


class BenchmarkError(_CarriesResult, RuntimeError):
    """The run failed, or its files could not be written. `result` holds the bundle all the same."""


class BenchmarkInterrupted(_CarriesResult, KeyboardInterrupt):
    """This process got Ctrl-C or SIGTERM during a run. `result` holds the interrupted bundle.

    It is no `RuntimeError`, so a loop that goes on after failed runs still stops.
    """
