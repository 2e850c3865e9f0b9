"""A run's place in an A/B test, the sides and pairs among stored runs, and when a test analyses its pairs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, TypeAdapter, ValidationError

if TYPE_CHECKING:
    from isaaclab_bench.analysis.runs import Run

SIDES = ("baseline", "candidate")
FEWEST_PAIRS = 4
WARM_UP_FOLDER = ".warm_up"

_SIDE_OPTION = "ab_side="
_is_test_name = re.compile("ab_[-0-9]{10}_[-0-9]{15}_[0-9a-f]{8}").fullmatch

_Count = Annotated[int, Field(ge=1, lt=10**9)]
_Fraction = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class AbPlace:
    """A run's test, side and pair. They are kept in the bundle's labels, so that they go wherever the file does."""

    test: str
    side: str
    pair: _Count | None = None
    """It counts from 1, and is None if the file does not say."""
    max_pairs: _Count | None = None
    """It sets the number of interim analyses, and so the risk of each."""
    workload: _Count = 1
    workloads: _Count = 1
    """The test has this many, which share the risk of a false claim."""
    threshold: _Fraction | None = None
    metrics: dict[str, _Fraction | None] = field(default_factory=dict)

    def labels(self) -> dict[str, str]:
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in vars(self).items()}
        return {f"ab_{name}": text for name, text in texts.items() if text not in ("null", "{}")}

    @classmethod
    def from_labels(cls, labels: Mapping[str, str]) -> AbPlace | None:
        if not labels.get("ab_test") or labels.get("ab_side") not in SIDES:
            return None
        given = {key.removeprefix("ab_"): text for key, text in labels.items() if key.startswith("ab_")}
        try:
            place = _PLACE.validate_python({**given, "metrics": json.loads(given.get("metrics", "{}"))})
        except (ValidationError, json.JSONDecodeError):
            return None
        return place if place.pair and place.max_pairs else None

    @classmethod
    def from_path(cls, file: Path) -> AbPlace | None:
        """Without evidence, 0.1.0 kept no labels, so only the folder tells the side."""
        side = file.resolve().parent
        if side.name in SIDES and (_is_test_name(side.parent.name) or (side.parent / WARM_UP_FOLDER).is_dir()):
            return cls(str(side.parent), side.name)
        return None


_PLACE = TypeAdapter(AbPlace)


def sides_apart(runs: Sequence[Run]) -> list[Run]:
    """Two checkouts run the same workload, but a mean over both describes neither. The side becomes an option."""
    seen = {(run.ab.test, run.ab.side, run.workload) for run in runs if run.ab}

    def apart(run: Run) -> Run:
        if run.ab is None or not all((run.ab.test, side, run.workload) in seen for side in SIDES):
            return run
        options = (*(run.workload.options or ()), f"{_SIDE_OPTION}{run.ab.side}")
        return replace(run, workload=replace(run.workload, options=options))

    return list(map(apart, runs))


def is_one_test(runs: Sequence[Run]) -> bool:
    places = {run.ab and (run.ab.test, run.ab.side) for run in runs}
    return bool(runs and runs[0].ab and places == {(runs[0].ab.test, side) for side in SIDES})


def without_side(run: Run) -> Run:
    options = run.workload.options and tuple(each for each in run.workload.options if not each.startswith(_SIDE_OPTION))
    return replace(run, workload=replace(run.workload, options=options))


def split_sides(test: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """Return the baseline and the candidate of one A/B test, ready to compare."""
    baseline, candidate = ([without_side(run) for run in test if run.ab and run.ab.side == side] for side in SIDES)
    return baseline, candidate


@dataclass(frozen=True)
class Pairs:
    """The runs of one workload of a test. Unless one failed, the n-th of each side are a pair."""

    place: AbPlace
    baseline: Sequence[Run]
    candidate: Sequence[Run]

    @property
    def has_failed(self) -> bool:
        return any(run.status != "completed" for run in (*self.baseline, *self.candidate))


def in_pairs(baseline: Sequence[Run], candidate: Sequence[Run]) -> list[Pairs] | None:
    """Return the pairs of each workload, if the runs are the two sides of one A/B test and none lacks its partner."""
    is_unmixed = all(len({run.ab and run.ab.side for run in side}) == 1 for side in (baseline, candidate))
    if not (is_unmixed and is_one_test([*baseline, *candidate])):
        return None
    places: dict[int, AbPlace] = {}
    numbered: dict[int, tuple[dict[int, Run], dict[int, Run]]] = {}
    for index, side in enumerate((baseline, candidate)):
        for run in side:
            if run.ab is None or run.ab.pair is None:
                return None
            places[run.ab.workload] = run.ab
            if numbered.setdefault(run.ab.workload, ({}, {}))[index].setdefault(run.ab.pair, run) is not run:
                return None
    found = []
    for workload, (old, new) in sorted(numbered.items()):
        found.append(Pairs(places[workload], [old[n] for n in sorted(old)], [new[n] for n in sorted(new)]))
        if old.keys() != new.keys() and not found[-1].has_failed:
            return None
    return found


def interim_analyses(max_pairs: int) -> list[int]:
    """Return the pair counts 4, 6, 8, 12, 16, 24 and so on, and the last. All are even, which balances the orders."""
    counts = sorted(base * 2**doubling for base in (FEWEST_PAIRS, 6) for doubling in range(max_pairs.bit_length()))
    return [*(count for count in counts if count < max_pairs), max_pairs]
