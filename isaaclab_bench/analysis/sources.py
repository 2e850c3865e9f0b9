"""Where stored runs come from: bundles, files and folders."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from isaaclab_bench._text import plural, shortened
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema import BenchmarkBundle, BundleError, BundleWarning, Checked
from isaaclab_bench.schema.storage.reading import check_stored

Source = BenchmarkBundle | Checked | str | os.PathLike[str]
Sources = Source | Iterable[Source]
"""These are bundles, or files and folders that hold them or the flat files of runs."""


def _each(sources: Sources) -> Iterator[Checked]:
    for source in [sources] if isinstance(sources, BenchmarkBundle | Checked | str | os.PathLike) else sources:
        if isinstance(source, BenchmarkBundle):
            yield Checked(None, source, ())
        elif isinstance(source, Checked):
            yield source
        elif isinstance(source, str | os.PathLike):
            yield from check_stored(source, importing=True)
        else:
            raise UsageError(f"Expected a bundle or a path, not a {type(source).__name__}.")


def bundles_in(sources: Sources) -> Iterator[tuple[BenchmarkBundle, Path | None]]:
    for checked in _each(sources):
        if checked.bundle is None:
            raise BundleError(checked.problems, checked.source)
        yield checked.bundle, Path(checked.source) if checked.source else None


class Damaged:
    """The bundles that an overview went on without. A gate never does, since a verdict must not rest on the rest."""

    def __init__(self) -> None:
        self._sources: list[str] = []

    def left_out_of(self, sources: Sources) -> Iterator[Checked]:
        """Yield the rest, and warn of each. A file that was named stays an error, and so does damage alone."""
        errors, is_any_left = [], False
        for checked in _each(sources):
            if checked.bundle is None and checked.is_one_of_many:
                errors.append(BundleError(checked.problems[:1], checked.source))
            else:
                is_any_left = True
                yield checked
        if errors and not is_any_left:
            raise errors[0]
        for error in errors:
            self._sources.append(error.source or "input")
            warnings.warn(f"Left out {error}", BundleWarning, stacklevel=2)

    def remark(self) -> str:
        """Return a clause to append to a summary, or nothing."""
        names = shortened(", ".join(self._sources), 500)
        return f"; {plural(len(self._sources), 'damaged bundle')} left out: {names}" if self._sources else ""
