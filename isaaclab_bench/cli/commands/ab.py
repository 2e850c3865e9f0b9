"""`ab` runs two variants in pairs, until the verdict is settled."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.ab_tests import SIDES
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.cli.commands.workflow import parse_workflow
from isaaclab_bench.cli.progress import run_listener
from isaaclab_bench.cli.verdict_view import add_criteria_flags, add_verdict_flags, require_outputs, show_verdict
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab import DEFAULT_MAX_PAIRS, run_ab_with
from isaaclab_bench.experiments.variants import Variant
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import REQUEST_TYPES
from isaaclab_bench.workflows.listener import Listener


def _add_arguments(parser: Parser) -> None:
    parser.usage = f"{parser.prog} [{{{','.join(REQUEST_TYPES)}}}] --task TASK [the workflow's flags] [options]"
    parser.epilog = "The workflow is runtime unless another is named. Its flags hold for both variants."
    for side in SIDES:
        add = parser.section(side)
        add(f"--{side}_args", default="", metavar="ARGS", help="flags and overrides for this side alone, as one string")
        parser.taking_flags.add(f"--{side}_args")
        add(f"--{side}_python", metavar="FILE", help="its interpreter, which needs isaaclab-bench too")
        add(f"--{side}_dir", type=Path, metavar="DIR", help="its checkout")
    add = parser.section("budget")
    add("--max_pairs", type=int, default=DEFAULT_MAX_PAIRS, metavar="N", help="default: %(default)s")
    add("--budget", type=float, metavar="SECONDS", help="start no further pairs that would end later than this")
    add_criteria_flags(parser, matches_workloads=False)
    add_verdict_flags(parser)
    parser.add_json_flag()


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if sys.platform == "win32" else "\\"  # There a backslash is part of a path.
    return list(lexer)


def _variant(side: str, workflow: str, shared: list[str], args: argparse.Namespace) -> Variant:
    try:
        own = _words(getattr(args, f"{side}_args"))
    except ValueError as error:
        raise UsageError(f"--{side}_args cannot be split into words: {error}.") from None
    request, workflow_args = parse_workflow(workflow, [*shared, *own])
    if workflow_args.repeats != 1:
        raise UsageError("An A/B test repeats until the verdict is settled. Limit it with --max_pairs, not --repeats.")
    return Variant(request, getattr(args, f"{side}_python"), getattr(args, f"{side}_dir"))


@contextmanager
def _announcing(title: str) -> Iterator[Listener]:
    with run_listener(title) as listener:
        yield listener
    print(f"ran {title}", file=sys.stderr)


def main(name: str, parser: Parser, given: list[str]) -> int:
    _add_arguments(parser)
    args, tokens = parser.split(given)
    workflow, shared = (tokens[0], tokens[1:]) if tokens and tokens[0] in REQUEST_TYPES else ("runtime", tokens)
    baseline, candidate = (_variant(side, workflow, shared, args) for side in SIDES)
    require_outputs(args)
    criteria = Criteria(args.threshold, dict(args.metric))
    result = run_ab_with(baseline, candidate, criteria, args.max_pairs, args.budget, _announcing)
    print(f"The bundles are in {printable(result.folder)}", file=sys.stderr)
    return show_verdict(result.comparison, args, pairs=result.pairs, folder=str(result.folder))
