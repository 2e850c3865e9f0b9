"""How two sets of runs of one workload differ in the way they were measured. Each verdict and shift says so."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from isaaclab_bench.analysis.runs import Run

_MOST_LISTED = 3
_CONDITIONS = ("length", "warm-up")


def _is_of_unknown_setup(run: Run) -> bool:
    workload = run.workload
    return run.is_imported and not (workload.physics_backend and (workload.rl_library or workload.kind == "runtime"))


_TROUBLES: dict[str, Callable[[Run], bool]] = {
    "The machine was disturbed": lambda run: run.is_disturbed,
    "The step time was not steady, or a step stalled,": lambda run: run.is_unsteady,
    "The physics backend or the RL library is unknown, so unlike runs may be mixed,": _is_of_unknown_setup,
}


def _settings(runs: Sequence[Run], name: str) -> list[str]:
    return list(dict.fromkeys(run.conditions[name] for run in runs if name in run.conditions))


def _listed(values: Sequence[str]) -> str:
    return ", ".join(values[:_MOST_LISTED]) + ", ..." * (len(values) > _MOST_LISTED)


def condition_notes(before: Sequence[Run], after: Sequence[Run], sides: tuple[str, str]) -> Iterator[str]:
    """`sides` says where each set stands, as in `in the baseline`."""
    for name in _CONDITIONS:
        old, new = _settings(before, name), _settings(after, name)
        if old and new and {*old} != {*new}:
            yield f"The runs differ in their {name}: {_listed(old)} {sides[0]}, and {_listed(new)} {sides[1]}."
    for trouble, has_it in _TROUBLES.items():
        counts = [
            f"{count:,} of {len(runs):,} runs {side}"
            for runs, side in zip((before, after), sides, strict=True)
            if (count := sum(map(has_it, runs)))
        ]
        if counts:
            yield f"{trouble} in {' and '.join(counts)}; `show` says how."


def mixed_conditions(runs: Sequence[Run]) -> list[str]:
    return [name for name in _CONDITIONS if len(_settings(runs, name)) > 1]


def remarks_on(runs: Sequence[Run]) -> Iterator[str]:
    """Say what a mean of these runs hides."""
    for name in mixed_conditions(runs):
        yield f"The runs differ in their {name}: {_listed(_settings(runs, name))}."
    for trouble, has_it in _TROUBLES.items():
        if count := sum(map(has_it, runs)):
            yield f"{trouble} in {count:,} of {len(runs):,} runs."
