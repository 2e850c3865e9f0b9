"""Estimates how long the rest of a sweep takes."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable


class TimeLeft:
    """Cells differ widely, so each one's own pace counts once it has run, and the others get the mean of those."""

    def __init__(self, cells: Iterable[Hashable], clock: Callable[[], float] = time.monotonic) -> None:
        self._left = Counter(cells)
        self._clock = clock
        self._last_at = clock()
        self._seconds: dict[Hashable, float] = {}
        self._sum_of_known = self._left_of_known_s = 0.0
        self._left_unknown = self._left.total()

    def finished(self, cell: Hashable) -> None:
        """With several runs at once, the time between two finishes is what one run adds to the whole."""
        now = self._clock()
        seconds, self._last_at = now - self._last_at, now
        if cell not in self._seconds:
            self._left_unknown -= self._left[cell]
        before = self._seconds.get(cell)
        after = self._seconds[cell] = seconds if before is None else (before + seconds) / 2
        self._sum_of_known += after - (before or 0.0)
        self._left_of_known_s += after * (self._left[cell] - 1) - (before or 0.0) * self._left[cell]
        self._left[cell] -= 1

    def __str__(self) -> str:
        if not self._seconds:
            return "time left not known yet"
        seconds = max(round(self._left_of_known_s + self._left_unknown * self._sum_of_known / len(self._seconds)), 0)
        return f"about {seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} left"
