"""`explain` says where the time of a step goes, and what changed between two sides."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.analysis.explanation.rendering import markdown, plain_text, record
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.cli import sides
from isaaclab_bench.cli.commands.workflow import engine_log, keeping_stdout_free, parse_workflow
from isaaclab_bench.cli.output import ExitCode, print_failure, terminal_width
from isaaclab_bench.cli.progress import add_quiet_flag, listeners_for
from isaaclab_bench.cli.verdict_view import add_markdown_flag, require_outputs, show_result
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.gate import new_folder
from isaaclab_bench.experiments.ab.pairs import Limits
from isaaclab_bench.experiments.ab.profiles import with_profile, with_profiles
from isaaclab_bench.experiments.explain import explain_alone, explain_contest
from isaaclab_bench.experiments.repeats import repeats_of
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import REQUEST_TYPES
from isaaclab_bench.workflows.run import BenchmarkError, BenchmarkInterrupted


def _add_arguments(parser: Parser) -> None:
    parser.usage = f"{parser.prog} [{{runtime,training,play}}] --task TASK [the workflow's flags] [options]"
    parser.epilog = (
        "The workflow is runtime unless another is named, and takes its own flags, such as --num_envs, --num_steps "
        "and --output_path. With any flag of a side, both sides are profiled and compared."
    )
    sides.add_side_flags(parser)
    add_markdown_flag(parser)
    add_quiet_flag(parser)
    parser.add_json_flag()


def _one_side(workflow: str, tokens: Sequence[str], args: argparse.Namespace) -> Explanation:
    if sides.limits_of(args) != Limits():
        raise UsageError("--max_pairs, --budget and --whole_runs need two sides, as with --baseline_ref.")
    request, own = parse_workflow(workflow, tokens)
    with listeners_for(engine_log(request) if args.quiet else None) as listeners, keeping_stdout_free(request):
        return explain_alone(repeats_of(with_profile(request), own.repeats), listeners)


def _two_sides(workflow: str, tokens: Sequence[str], args: argparse.Namespace) -> Explanation:
    contest = with_profiles(sides.contest_of(workflow, sides.tokens_of(args, tokens), Criteria(None)))
    limits, places = sides.limits_of(args), sides.places_of(args)
    folder = new_folder(contest.requests["baseline"].output.path, "explain")
    with listeners_for(folder / sides.LOG_FILE if args.quiet else None) as listeners:
        return explain_contest(contest, places, limits, folder, listeners)


def _show(explanation: Explanation, args: argparse.Namespace) -> None:
    wrote = "".join(f"wrote {printable(path)}\n" for path in explanation.output_paths if not explanation.pairs)
    text = f"{plain_text(explanation, terminal_width())}\n{wrote}"
    show_result(args, text, markdown(explanation), lambda: record(explanation))


def main(name: str, parser: Parser, given: list[str]) -> int:
    _add_arguments(parser)
    args, shared = parser.split(given)
    workflow = shared.pop(0) if shared and shared[0] in REQUEST_TYPES else "runtime"
    if not any("--task" in token for token in given):
        raise UsageError("explain needs --task. To see a stored profile again, use show.")
    require_outputs(args)
    try:
        explanation = (_two_sides if sides.names_a_side(args) else _one_side)(workflow, shared, args)
    except (BenchmarkError, BenchmarkInterrupted) as error:
        print_failure(error)
        for path in error.result.output_paths:
            print(f"wrote {printable(path)}", file=sys.stderr)
        return ExitCode.INTERRUPTED if error.result.bundle.run.status == "interrupted" else ExitCode.FAILED
    _show(explanation, args)
    return ExitCode.OK
