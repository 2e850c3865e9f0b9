"""Sorts training runs into a table for each task and a row for each config, and names the rows by what differs."""

from __future__ import annotations

import itertools
import json
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.learning.courses import Course
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema.workload import FIELDS, Workload, format_setting

_SPEAK_FOR_THEMSELVES = ("presets", "overrides", "options", "engine_settings", "frame")


@dataclass(frozen=True)
class Group:
    """The runs of one row."""

    name: str
    workload: Workload
    seeds: Sequence[Course]
    repeats: Sequence[Course]
    """These ran one of the seeds again, and are no further samples."""

    @property
    def hyperparameters(self) -> dict[str, Any]:
        stated = [course.hyperparameters for course in self.seeds if course.hyperparameters]
        varying = varying_keys(stated)
        return {key: value for each in stated for key, value in each.items() if key not in varying}


@dataclass(frozen=True)
class Tables:
    groups: Mapping[str, Sequence[Group]]
    """These are the rows of each table, by its title."""
    notes: tuple[str, ...]


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def varying_keys(configs: Sequence[Mapping[str, Any]]) -> list[str]:
    """A key that one config lacks counts as null there. A run that states no config is no difference."""
    stated = [config for config in configs if config]
    keys = sorted({key for config in stated for key in config})
    return [key for key in keys if any(config.get(key) != stated[0].get(key) for config in stated)]


def _request_but_seed(course: Course) -> str:
    return json.dumps({**(course.run.request or {}), "seed": None}, sort_keys=True)


def _by_config(courses: Sequence[Course]) -> list[list[Course]]:
    """A config's file may have been edited between runs of one workload. A value that follows the seed is no edit."""
    keys = varying_keys([course.hyperparameters for course in courses])
    split: dict[Hashable, list[Course]] = {}
    for course in courses:
        split.setdefault(tuple(spelt(course.hyperparameters.get(key)) for key in keys), []).append(course)
    follows_seed = len(split) == len({course.run.seed for course in courses}) and all(
        len({course.run.seed for course in each}) == 1 for each in split.values()
    )
    return [list(courses)] if follows_seed else list(split.values())


def _rows(courses: Iterable[Course]) -> list[list[Course]]:
    """A run that failed while it started has not said all of its workload. It joins the row of the same request."""
    started: dict[Workload, list[Course]] = {}
    unstarted = []
    for course in courses:
        if course.iterations or not course.run.request:
            started.setdefault(course.run.workload, []).append(course)
        else:
            unstarted.append(course)
    rows = [row for each in started.values() for row in _by_config(each)]
    for course in unstarted:
        fitting = [row for row in rows if _request_but_seed(row[0]) == _request_but_seed(course)]
        if fitting:
            min(fitting, key=lambda row: len(row[0].run.workload.differences(course.run.workload))).append(course)
        else:
            rows.append([course])
    return rows


def _group(courses: Sequence[Course]) -> Group:
    """Of the runs of one seed, the first one counts. Only one that was cut short gives way to a later one."""
    seeds: dict[Hashable, Course] = {}
    for course in sorted(courses, key=lambda each: (each.run.status != "completed", each.run.started)):
        seeds.setdefault(course.run.identity if course.run.seed is None else course.run.seed, course)
    counted = sorted(seeds.values(), key=lambda course: course.run.seed or 0)
    repeats = [course for course in courses if not any(course is each for each in counted)]
    return Group("", courses[0].run.workload, counted, repeats)


def _words(name: str, workload: Workload, everyone: Sequence[Workload]) -> list[str]:
    if (value := getattr(workload, name)) is None:
        return []
    if not isinstance(value, tuple):
        return [f"{name}={value}"]
    others = [stated for each in everyone if (stated := getattr(each, name)) is not None]
    own = [entry for entry in value if not all(entry in each for each in others)]
    return own if name in _SPEAK_FOR_THEMSELVES or not own else [f"{name}:{format_setting(tuple(own))}"]


def _named(groups: Sequence[Group]) -> list[Group]:
    workloads = [group.workload for group in groups]
    differing = {each.name for pair in itertools.combinations(workloads, 2) for each in pair[0].differences(pair[1])}
    telling = [name for name in FIELDS if name in differing - {"rl_library"}]
    names = [
        [workload.rl_library or "unknown", *(word for name in telling for word in _words(name, workload, workloads))]
        for workload in workloads
    ]
    named, seen = [], Counter[str]()
    for group, words in zip(groups, names, strict=True):
        alike = [other.hyperparameters for other, its in zip(groups, names, strict=True) if its == words]
        own = group.hyperparameters
        name = " ".join([*words, *(f"{key}={spelt(own[key])}" for key in varying_keys(alike) if key in own)])
        seen[name] += 1
        named.append(replace(group, name=name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return sorted(named, key=lambda group: group.name)


def tables_of(courses: Iterable[Course]) -> Tables:
    """A resumed run had a head start, so it is set beside resumed ones only."""
    courses = sorted(courses, key=lambda course: (course.run.started, repr(course.run.identity)))
    tasks: dict[str, list[Course]] = {}
    for course in courses:
        workload = course.run.workload
        if workload.measurement_mode == "normal":
            title = workload.task + ", resumed from checkpoints" * ("resumed" in (workload.options or ()))
            tasks.setdefault(title, []).append(course)
    left_out = len(courses) - sum(map(len, tasks.values()))
    notes = [f"Left out {plural(left_out, 'diagnostic or lockstep run')}, whose times are not those of training."]
    if not tasks:
        raise UsageError(f"There is no training run to compare. {notes[0] if left_out else ''}".strip())
    groups = {title: _named([_group(row) for row in _rows(tasks[title])]) for title in sorted(tasks)}
    return Tables(groups, tuple(notes) if left_out else ())
