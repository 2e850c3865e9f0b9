"""From a sweep's definition to its runs, in the order in which they start."""

from __future__ import annotations

import dataclasses
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from isaaclab_bench._secrets import masked
from isaaclab_bench._text import file_name_part
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.experiments.sweep.definition import ErrorAt, Location, blocks_of
from isaaclab_bench.experiments.sweep.keys import all_keys, fields_set_by, keys_of, request_with
from isaaclab_bench.options.option import flag_of, options_of
from isaaclab_bench.options.requests import REQUEST_TYPES, SEED_LIMIT, BenchmarkRequest
from isaaclab_bench.workflows.preparation import prepare

_MOST_RUNS = 10**6
TO_BE_TRAINED = "<the checkpoint of this sweep's training run>"
_PRESET_SELECTORS = ("physics", "renderer")
# What play takes over from its training run: what makes the env and the agent, and not what was recorded of them.
_TRAINING_ONLY = ("checkpoint", "video", "video_length", "warmup_steps", "backend_args")


@dataclass(frozen=True)
class _Setting:
    value: Any
    location: Location


@dataclass(frozen=True, eq=False)
class Cell:
    """One combination of a matrix. Runs that differ only in their seed share one."""

    number: int
    block: int
    workflow: str
    values: Mapping[str, Any]
    """These are the task, and what the matrix varies."""
    settings: Mapping[str, _Setting]
    request: BenchmarkRequest
    trained_in: Cell | None = None

    @property
    def title(self) -> str:
        return self.title_without("task")

    def title_without(self, left_out: str) -> str:
        varied = (masked(f"{name}={value}") for name, value in self.values.items() if name not in ("task", left_out))
        return " ".join([self.workflow, self.request.task, *varied])

    def blame(self, error: UsageError) -> Location:
        return _blame(self.settings, error)


@dataclass(frozen=True)
class PlannedRun:
    cell: Cell
    repeat: int
    seed: int

    @property
    def key(self) -> str:
        """This is the name of its folder, which is how a resumed sweep knows it."""
        return _key(self.cell, self.repeat)

    @property
    def training_key(self) -> str | None:
        return _key(self.cell.trained_in, self.repeat) if self.cell.trained_in else None

    @property
    def request(self) -> BenchmarkRequest:
        request = self.cell.request
        return dataclasses.replace(request, seed=self.seed, labels={**request.labels, "sweep_run": self.key})


def _key(cell: Cell, repeat: int) -> str:
    return f"{cell.number:04}_{cell.workflow}_{file_name_part(cell.request.task)}_{repeat + 1}"


def _blame(settings: Mapping[str, _Setting], error: UsageError) -> Location:
    """Return the place of the setting that the error names, and else that of the task."""
    for field in (error.field, *_PRESET_SELECTORS * (error.field == "presets")):
        for name, setting in settings.items():
            if field and field in fields_set_by(name, setting.value):
                return setting.location
    return settings["task"].location


def _request(workflow: str, settings: Mapping[str, _Setting], block: Location, error_at: ErrorAt) -> BenchmarkRequest:
    for name, setting in settings.items():
        if name not in keys_of(workflow) and (
            name in all_keys() or ("backend" not in keys_of(workflow) and name.lstrip("+").startswith("agent."))
        ):
            raise error_at(setting.location, f"{workflow} has no option {name}.")
    given = {keys_of(workflow)[name].field for name in settings if name in keys_of(workflow)}
    for name, option in options_of(REQUEST_TYPES[workflow]).items():
        if option.default is dataclasses.MISSING and name not in given:
            raise error_at(block, f"{workflow} needs {flag_of(name, option)}, under options or matrix.")
    try:
        return prepare(request_with(workflow, {name: setting.value for name, setting in settings.items()}))
    except UsageError as error:
        raise error_at(_blame(settings, error), str(error)) from None


class _Block:
    """A block together with what the file sets for all blocks."""

    def __init__(self, parts: list[tuple[Location, Mapping[str, Any]]], error_at: ErrorAt) -> None:
        self.location, self._error_at = parts[-1][0], error_at
        self.workflow: str = next((part["workflow"] for _, part in reversed(parts) if part.get("workflow")), "")
        self.repeats: int = next((part["repeats"] for _, part in reversed(parts) if part.get("repeats")), 1)
        self.axes: dict[str, list[_Setting]] = {}
        self.varied: dict[str, None] = {}
        self.play: dict[str, _Setting] | None = None
        self._spellings: dict[str, str] = {}
        if not self.workflow:
            raise error_at(self.location, "the workflow is missing: runtime, startup, training or play.")
        for at, part in parts:
            self._add(at, part)
        self._exclusions = [
            ((*at, "exclude", index), self._settings((*at, "exclude", index), entry))
            for at, part in parts
            for index, entry in enumerate(part.get("exclude", ()))
        ]

    def _respelt(self, name: str, value: Any, location: Location) -> tuple[str, _Setting]:
        """An option can have two names. The first that the file uses stands for both."""
        if name not in all_keys():
            return name, _Setting(value, location)
        first = self._spellings.setdefault(all_keys()[name].field, name)
        is_negated = all_keys()[first].is_negated != all_keys()[name].is_negated
        return first, _Setting(not value if is_negated else value, location)

    def _settings(self, at: Location, given: Mapping[str, Any]) -> dict[str, _Setting]:
        settings: dict[str, _Setting] = {}
        for written, value in given.items():
            name, setting = self._respelt(written, value, (*at, written))
            if settings.setdefault(name, setting) is not setting:
                raise self._error_at(setting.location, f"{written} is another name of {settings[name].location[-1]}.")
        return settings

    def _add(self, at: Location, part: Mapping[str, Any]) -> None:
        options = self._settings((*at, "options"), part.get("options") or {})
        self.axes |= {name: [setting] for name, setting in options.items()}
        matrix = part.get("matrix") or {}
        for name, listed in self._settings((*at, "matrix"), dict.fromkeys(matrix)).items():
            written = str(listed.location[-1])
            if name in options:
                raise self._error_at(listed.location, f"{written} is under options too.")
            if len({json.dumps(value) for value in matrix[written]}) < len(matrix[written]):
                raise self._error_at(listed.location, f"{written} lists a value twice. Use repeats for more runs.")
            numbered = enumerate(matrix[written])
            self.axes[name] = [self._respelt(written, value, (*listed.location, index))[1] for index, value in numbered]
            self.varied[name] = None
        if "play" in part:
            if self.workflow != "training" or "checkpoint" in (part["play"] or {}):
                raise self._error_at(
                    (*at, "play"), "play belongs to a training block, and takes that run's checkpoint."
                )
            self.play = self._settings((*at, "play"), part["play"] or {})

    def combinations(self, unused: dict[Location, Mapping[str, Any]]) -> Iterator[dict[str, _Setting]]:
        """Yield them without the seed. Each exclusion that applies is taken out of `unused`."""
        axes = {name: values for name, values in self.axes.items() if name != "seed"}
        if math.prod(map(len, self.axes.values())) * self.repeats > _MOST_RUNS:
            raise self._error_at(self.location, f"this makes more than {_MOST_RUNS:,} runs.")
        for chosen in itertools.product(*axes.values()):
            settings = dict(zip(axes, chosen, strict=True))
            excluding = [
                at
                for at, entry in self._exclusions
                if entry
                and all(name in settings and settings[name].value == each.value for name, each in entry.items())
            ]
            for at in excluding:
                unused.pop(at, None)
            if not excluding:
                yield settings

    def seeds(self, settings: Mapping[str, _Setting]) -> list[int]:
        """Return one for each run of a cell. The repeats of one listed seed do not run into the next."""
        listed = [
            _request(self.workflow, {**settings, "seed": seed}, self.location, self._error_at).seed or 0
            for seed in self.axes.get("seed", [_Setting(None, ())])
        ]
        stride = max(listed) - min(listed) + 1
        return [(seed + repeat * stride) % SEED_LIMIT for repeat in range(self.repeats) for seed in listed]

    def cells(self, number: int, index: int, settings: dict[str, _Setting]) -> Iterator[Cell]:
        request = _request(self.workflow, settings, self.location, self._error_at)
        values = {name: settings[name].value for name in ("task", *self.varied) if name in settings}
        yield (cell := Cell(number, index, self.workflow, values, settings, request))
        if self.play is not None:
            kept = {
                name: each
                for name, each in settings.items()
                if (name in keys_of("play") or name not in all_keys()) and name not in _TRAINING_ONLY
            }
            played = kept | self.play | {"checkpoint": _Setting(TO_BE_TRAINED, self.location)}
            yield Cell(
                number + 1, index, "play", values, played, _request("play", played, self.location, self._error_at), cell
            )


def plan_runs(data: Mapping[str, Any], error_at: ErrorAt) -> list[PlannedRun]:
    """Every cell runs once before any runs again, so that drift does not land on one of them."""
    parts: list[tuple[Location, Mapping[str, Any]]] = [((), data), *blocks_of(data)]
    unused = {
        (*at, "exclude", index): entry for at, part in parts for index, entry in enumerate(part.get("exclude", ()))
    }
    runs: list[PlannedRun] = []
    count = 0
    for index, own in enumerate([[part] for part in parts[1:]] or [[]]):
        block, seeds = _Block([parts[0], *own], error_at), None
        for settings in block.combinations(unused):
            seeds = seeds or block.seeds(settings)
            for cell in block.cells(count + 1, index, settings):
                count += 1
                runs += [PlannedRun(cell, repeat, seed) for repeat, seed in enumerate(seeds)]
    for at, entry in unused.items():
        hint = "".join(did_you_mean(name, all_keys()) for name in entry if name not in all_keys() and "." not in name)
        raise error_at(at, f"this exclusion matches no combination.{hint}")
    if not runs:
        raise error_at(("exclude",), "every combination is excluded.")
    return sorted(runs, key=lambda run: (run.repeat, run.cell.number))
