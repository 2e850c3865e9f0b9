"""Hypothesis strategies for valid bundles.

They follow the models' annotations, so a new field is filled without a change here. A new field type has no
strategy, and fails every test that draws a bundle until it gets one in `_LEAVES`.
"""

import inspect
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin

from hypothesis import strategies as st

from isaaclab_bench.schema import EnvironmentStepTiming, Evidence, MeanStd, StartupConfig
from isaaclab_bench.schema.models import fields
from isaaclab_bench.schema.models.base import Model
from isaaclab_bench.schema.models.bundles import BUNDLE_TYPES
from isaaclab_bench.schema.models.evidence import Pointer
from isaaclab_bench.schema.models.measured import NonNegativeStats, PositiveStats
from isaaclab_bench.schema.pointers import pointer

KINDS = tuple(BUNDLE_TYPES)

_LARGEST = 1e12
_texts = st.text(st.sampled_from('aZ0 -_.~/\\"<&\n\x00\x1b\xe9\u202e\u65e5\U0001f916'), max_size=5)
_numbers = st.floats(allow_nan=False, allow_infinity=False)
_scalars = st.booleans() | st.integers() | _numbers | _texts
_zones = st.sampled_from([None, UTC, timezone(timedelta(hours=5, minutes=30)), timezone(timedelta(hours=-8))])

_LEAVES = {
    fields.Text: _texts,
    fields.Flag: st.booleans(),
    fields.Number: _numbers,
    fields.NonNegative: st.floats(min_value=0, allow_infinity=False),
    fields.NonNegatives: st.lists(st.floats(min_value=0, allow_infinity=False), min_size=1, max_size=2),
    fields.NumbersWithGaps: st.lists(st.none() | _numbers, min_size=1, max_size=2),
    fields.Fraction: st.floats(0, 1),
    fields.Integer: st.integers(),
    fields.Count: st.integers(0, fields.LARGEST_COUNT),
    fields.PositiveCount: st.integers(1, fields.LARGEST_COUNT),
    fields.UtcTimestamp: st.datetimes(datetime(1970, 1, 1), datetime(2400, 1, 1), timezones=_zones).map(
        datetime.isoformat
    ),
    fields.VersionOne: st.sampled_from(["1.4", "1.5", "1.12"]),
    fields.ExtraValue: _scalars,
    fields.JsonData: _scalars
    | st.lists(st.none() | _scalars, max_size=2)
    | st.dictionaries(_texts, _scalars, max_size=2),
    Pointer: st.lists(_texts, min_size=1, max_size=2).map(pointer),
}
_LOWEST_MEAN = {MeanStd: -_LARGEST, NonNegativeStats: 0, PositiveStats: 1e-9}


def _annotation(model, name):
    """As it was written: pydantic's own copy has lost the alias."""
    owner = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
    return inspect.get_annotations(owner, eval_str=True)[name]


def _arguments(model, full, **given):
    derived = {name: of_type(_annotation(model, name), full) for name in model.model_fields if name not in given}
    return st.fixed_dictionaries(derived | given)


def _built(model, full, **given):
    return _arguments(model, full, **given).map(lambda arguments: model(**arguments))


@cache
def _stats(lowest_mean, full):
    def with_peak_above_mean(drawn):
        return MeanStd(**drawn | {"peak": None if drawn["peak"] is None else drawn["mean"] + drawn["peak"]})

    margin = st.floats(0, _LARGEST)
    means = st.floats(lowest_mean, _LARGEST)
    return _arguments(MeanStd, full, mean=means, peak=margin if full else st.none() | margin).map(with_peak_above_mean)


def _step_timings(full):
    def adding_up(drawn):
        outside = drawn["outside_simulation_step_time_s"].mean
        step = drawn["simulation_step_time_s"].mean + outside
        totals = {"environment_step_time_s": MeanStd(step, 0, step), "outside_simulation_step_fraction": outside / step}
        return EnvironmentStepTiming(**drawn | totals)

    breakdown = {
        "simulation_step_time_s": of_type(PositiveStats, full),
        "outside_simulation_step_time_s": of_type(NonNegativeStats, full),
        "outside_simulation_step_fraction": st.none(),
        "simulation_step_calls": of_type(fields.PositiveCount, full),
    }
    synchronized = _arguments(
        EnvironmentStepTiming, full, measurement_mode=st.just("serialized_synchronized"), **breakdown
    ).map(adding_up)
    if full:
        return synchronized
    no_breakdown = dict.fromkeys(breakdown, st.none())
    return _built(EnvironmentStepTiming, full, measurement_mode=st.just("host_return"), **no_breakdown) | synchronized


@cache
def of_type(annotation, full=False):
    """Valid values of a field type or a model. With `full`, nothing in them is null or empty."""
    if annotation in _LEAVES:
        return _LEAVES[annotation]
    if annotation in _LOWEST_MEAN:
        return _stats(_LOWEST_MEAN[annotation], full)
    if annotation is EnvironmentStepTiming:
        return _step_timings(full)
    if annotation is StartupConfig:
        return _built(StartupConfig, full, top_n=of_type(fields.Count))
    origin, inner = get_origin(annotation), get_args(annotation)
    size = {"min_size": 1, "max_size": 1} if full else {"max_size": 2}
    if origin is Literal:
        return st.sampled_from(inner)
    if origin in (Union, UnionType):
        nulls = [st.none()] if NoneType in inner and not full else []
        return st.one_of(*nulls, *(of_type(option, full) for option in inner if option is not NoneType))
    if origin is list:
        return st.lists(of_type(inner[0], full), **size)
    if origin is dict:
        return st.dictionaries(of_type(inner[0], full), of_type(inner[1], full), **size)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Model):
        return _built(annotation, full)
    raise TypeError(f"No strategy fills {annotation!r}. Add one to _LEAVES in {__file__}.")


def bundles(kind=None, *, evidence=None, full=False):
    """Valid bundles of one kind or of any; with evidence, without it, or by default either."""
    if kind is None:
        return st.one_of([bundles(kind, evidence=evidence, full=full) for kind in KINDS])
    block = _built(Evidence, full, kind=st.just(kind))
    blocks = {True: block, False: st.none(), None: block if full else st.none() | block}[evidence]
    return _built(BUNDLE_TYPES[kind], full, evidence=blocks)
