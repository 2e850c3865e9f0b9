"""`explain` says where the time of a step goes, what changed between two sides, and which lines keep memory."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.analysis.explanation import memory
from isaaclab_bench.analysis.explanation.rendering import markdown, plain_text, record
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.cli import sides
from isaaclab_bench.cli.commands.workflow import engine_log, keeping_stdout_free, parse_workflow, pop_workflow
from isaaclab_bench.cli.output import ExitCode, print_failure, terminal_width
from isaaclab_bench.cli.progress import add_quiet_flag, listeners_for
from isaaclab_bench.cli.verdict_view import add_markdown_flag, require_outputs, show_result
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.pairs import Limits
from isaaclab_bench.experiments.ab.profiles import with_profile, with_profiles
from isaaclab_bench.experiments.common import new_folder
from isaaclab_bench.experiments.explain import explain_alone, explain_contest, trace_memory
from isaaclab_bench.experiments.repeats import repeats_of
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.workflows.preparation import with_steps_to_tell
from isaaclab_bench.workflows.run import BenchmarkError, BenchmarkInterrupted


def _add_arguments(parser: Parser) -> None:
    parser.usage = f"{parser.prog} [{{runtime,training,play}}] --task TASK [the workflow's flags] [options]"
    parser.epilog = (
        "The workflow is runtime unless another is named, and takes its own flags, such as --num_envs, --num_steps "
        "and --output_path. With any flag of a side, both sides are profiled and compared."
    )
    parser.add_argument("--memory", action="store_true", help="say whether it leaks, and which lines keep memory")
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


def _memory(workflow: str, tokens: Sequence[str], args: argparse.Namespace) -> memory.MemoryExplanation:
    request, own = parse_workflow(workflow, tokens)
    if sides.names_a_side(args) or sides.limits_of(args) != Limits() or own.repeats != 1:
        raise UsageError("--memory looks at one run. To hold two sides against each other: ab --metric memory_growth")
    if getattr(own, "num_steps", None) is None:
        request = with_steps_to_tell(request)
    with listeners_for(engine_log(request) if args.quiet else None) as listeners, keeping_stdout_free(request):
        return trace_memory(request, listeners)


def _wrote(paths: Sequence[Path]) -> str:
    return "".join(f"wrote {printable(path)}\n" for path in paths)


def _show(found: Explanation | memory.MemoryExplanation, args: argparse.Namespace) -> None:
    if isinstance(found, Explanation):
        text = f"{plain_text(found, terminal_width())}\n{_wrote(() if found.pairs else found.output_paths)}"
        show_result(args, text, markdown(found), partial(record, found))
    else:
        text = f"{memory.plain_text(found, terminal_width())}\n{_wrote(found.output_paths)}"
        show_result(args, text, memory.markdown(found), partial(memory.record, found))


def main(name: str, parser: Parser, given: list[str]) -> int:
    _add_arguments(parser)
    args, shared = parser.split(given)
    workflow = pop_workflow(shared) or "runtime"
    if not any("--task" in token for token in given):
        raise UsageError("explain needs --task. To see a stored profile again, use show.")
    require_outputs(args)
    run = _memory if args.memory else _two_sides if sides.names_a_side(args) else _one_side
    try:
        explanation = run(workflow, shared, args)
    except (BenchmarkError, BenchmarkInterrupted) as error:
        print_failure(error)
        for path in error.result.output_paths:
            print(f"wrote {printable(path)}", file=sys.stderr)
        return ExitCode.INTERRUPTED if error.result.bundle.run.status == "interrupted" else ExitCode.FAILED
    _show(explanation, args)
    return ExitCode.OK
