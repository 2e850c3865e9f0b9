"""A run's place in an A/B test. It is kept in the bundle's labels, so that it goes wherever the file does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

SIDES = ("baseline", "candidate")
_is_count = re.compile("[1-9][0-9]{0,8}").fullmatch


@dataclass(frozen=True)
class AbPlace:
    test: str
    side: str
    pair: int
    """From 1."""
    max_pairs: int
    """It sets the number of looks, and so the risk of each."""

    def labels(self) -> dict[str, str]:
        return {f"ab_{name}": str(value) for name, value in asdict(self).items()}

    @classmethod
    def from_labels(cls, labels: Mapping[str, str]) -> AbPlace | None:
        test, side, pair, max_pairs = (labels.get(f"ab_{name}", "") for name in ("test", "side", "pair", "max_pairs"))
        if test and side in SIDES and _is_count(pair) and _is_count(max_pairs):
            return cls(test, side, int(pair), int(max_pairs))
        return None
