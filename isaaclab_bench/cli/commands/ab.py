"""`ab` runs two variants in pairs, until the verdict is settled."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.cli import sides
from isaaclab_bench.cli.commands.workflow import pop_workflow
from isaaclab_bench.cli.progress import add_quiet_flag, listeners_for
from isaaclab_bench.cli.verdict_view import add_criteria_flags, add_verdict_flags, require_outputs, show_verdict
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.gate import run_contest
from isaaclab_bench.experiments.ab.pairs import Contest
from isaaclab_bench.experiments.ab.suite import Suite, read_suite, run_suite
from isaaclab_bench.experiments.common import new_folder
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import REQUEST_TYPES, BenchmarkRequest


def _add_arguments(parser: Parser) -> None:
    parser.usage = (
        f"{parser.prog} [{{{','.join(REQUEST_TYPES)}}}] --task TASK [the workflow's flags] [options]\n"
        f"       {parser.prog} --sweep FILE [options]"
    )
    parser.epilog = (
        "The workflow is runtime unless another is named. Its flags, such as --num_envs, --duration and "
        "--output_path, hold for both variants."
    )
    sides.add_side_flags(parser)
    add = parser.section("a suite")
    add("--sweep", type=Path, metavar="FILE", help="test each workload of this sweep file, in place of --task")
    add("--ray", metavar="ADDRESS", help="give each workload a node of this existing Ray cluster: HOST:PORT or auto")
    add_criteria_flags(parser, matches_workloads=False)
    add_verdict_flags(parser)
    parser.section("verdict")(
        "--explain", action="store_true", help="after a regression, profile both sides and say why"
    )
    add_quiet_flag(parser)
    parser.add_json_flag()


def _contest(workflow: str, tokens: Mapping[str, Sequence[str]], args: argparse.Namespace) -> Contest:
    if args.ray:
        raise UsageError("--ray spreads the workloads of a suite over a cluster, so it needs --sweep.")
    return sides.contest_of(workflow, tokens, Criteria(args.threshold, dict(args.metric)))


def _suite(tokens: Mapping[str, Sequence[str]], args: argparse.Namespace) -> Suite:
    def adapt(side: str, request: BenchmarkRequest) -> tuple[BenchmarkRequest, bool]:
        return sides.side_request(request.workflow, tokens[side], request)

    return read_suite(args.sweep, adapt, args.threshold, dict(args.metric))


def main(name: str, parser: Parser, given: list[str]) -> int:
    _add_arguments(parser)
    args, shared = parser.split(given)
    workflow = pop_workflow(shared)
    if args.sweep and (workflow or any(token.partition("=")[0] == "--task" for token in shared)):
        raise UsageError("With --sweep, the file names the workflows and the tasks.")
    tokens = sides.tokens_of(args, shared)
    plan = _suite(tokens, args) if args.sweep else _contest(workflow or "runtime", tokens, args)
    limits, places = sides.limits_of(args), sides.places_of(args)
    require_outputs(args)
    folder = new_folder((plan.contests[0] if isinstance(plan, Suite) else plan).requests["baseline"].output.path, "ab")
    with listeners_for(folder / sides.LOG_FILE if args.quiet else None) as listeners:
        if isinstance(plan, Suite):
            result = run_suite(plan, places, limits, folder, listeners, args.ray)
        else:
            result = run_contest(plan, places, limits, folder, listeners)
    explanations = result.explanations if args.explain else None
    return show_verdict(result.comparison, args, explanations, pairs=result.pairs, folder=str(result.folder))
