"""The flags by which `ab` and `explain` name two sides, and by which they and `bisect` limit their pairs."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from isaaclab_bench.analysis.ab_tests import SIDES
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.cli.commands.workflow import parse_workflow
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.pairs import DEFAULT_MAX_PAIRS, Contest, Limits
from isaaclab_bench.experiments.ab.variants import Place
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import BenchmarkRequest

LOG_FILE = "engine.log"

_PLACE_FLAGS = ("python", "dir", "ref")


def add_side_flags(parser: Parser) -> None:
    for side in SIDES:
        add = parser.section(side)
        add(f"--{side}_ref", metavar="REF", help="its git commit (default: the working tree, edits included)")
        add(f"--{side}_args", metavar="ARGS", help="flags and overrides for this side alone, as one string")
        parser.taking_flags.add(f"--{side}_args")
        add(f"--{side}_python", metavar="FILE", help="its interpreter, which needs isaaclab-bench too")
        add(f"--{side}_dir", type=Path, metavar="DIR", help="its checkout")
    add_pair_flags(parser, "for each workload", "start no further pairs that would end later than this")


def add_pair_flags(parser: Parser, scope: str, budget: str) -> None:
    add = parser.section("pairs")
    add("--max_pairs", type=int, default=DEFAULT_MAX_PAIRS, metavar="N", help=f"{scope} (default: %(default)s)")
    add("--budget", type=float, metavar="SECONDS", help=budget)
    add("--whole_runs", action="store_true", help="run one side after the other, and not both in short turns")


def names_a_side(args: argparse.Namespace) -> bool:
    return any(getattr(args, f"{side}_{what}") is not None for side in SIDES for what in (*_PLACE_FLAGS, "args"))


def limits_of(args: argparse.Namespace) -> Limits:
    return Limits(args.max_pairs, args.budget, args.whole_runs, getattr(args, "explain", False))


def places_of(args: argparse.Namespace) -> dict[str, Place]:
    return {side: Place.of(side, *(getattr(args, f"{side}_{what}") for what in _PLACE_FLAGS)) for side in SIDES}


def _words(text: str, flag: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if sys.platform == "win32" else "\\"  # There a backslash is part of a path.
    try:
        return list(lexer)
    except ValueError as error:
        raise UsageError(f"{flag} cannot be split into words: {error}.") from None


def tokens_of(args: argparse.Namespace, shared: Sequence[str]) -> dict[str, list[str]]:
    return {side: [*shared, *_words(getattr(args, f"{side}_args") or "", f"--{side}_args")] for side in SIDES}


def side_request(
    workflow: str, tokens: Sequence[str], base: BenchmarkRequest | None = None
) -> tuple[BenchmarkRequest, bool]:
    """Return the request, and whether the tokens give a number of steps."""
    request, args = parse_workflow(workflow, tokens, base=base)
    if args.repeats != 1:
        raise UsageError("Pairs are added until the verdict is settled. Limit them with --max_pairs, not --repeats.")
    return request, getattr(args, "num_steps", None) is not None


def contest_of(workflow: str, tokens: Mapping[str, Sequence[str]], criteria: Criteria) -> Contest:
    (baseline, old_is_set), (candidate, new_is_set) = (side_request(workflow, tokens[side]) for side in SIDES)
    return Contest.of(baseline, candidate, criteria, sets_length=old_is_set or new_is_set)
