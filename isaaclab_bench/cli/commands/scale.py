"""`scale` finds the number of environments to use, and the largest that fits."""

from __future__ import annotations

from isaaclab_bench.analysis.scaling.result import plain_text, record
from isaaclab_bench.cli.commands.workflow import engine_log, parse_workflow, pop_workflow
from isaaclab_bench.cli.output import ExitCode, print_failure, print_json, terminal_width
from isaaclab_bench.cli.progress import add_quiet_flag, listeners_for
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.scale.limit import DEFAULT_SHARE, MemoryLimit
from isaaclab_bench.experiments.scale.run import DEFAULT_MAX_ENVS, FIRST_NUM_ENVS, run_search
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.workflows.run import BenchmarkError


def _add_arguments(parser: Parser) -> None:
    parser.usage = f"{parser.prog} [{{runtime,training,play}}] --task TASK [the workflow's flags] [options]"
    parser.epilog = (
        "The workflow is runtime, or with --rl_library training, so that the learner counts too. It takes its own "
        f"flags, such as --duration and --output_path. The search starts at --num_envs, or at {FIRST_NUM_ENVS}."
    )
    add = parser.add_argument
    add("--max_envs", type=int, default=DEFAULT_MAX_ENVS, metavar="N", help="try no more (default: %(default)s)")
    default = f"default: {DEFAULT_SHARE:.0%}% of what is free"
    add("--max_memory", metavar="SIZE", help=f"use no more on the run's device: 8GiB, 500MB or 50%% ({default})")
    add_quiet_flag(parser)
    parser.add_json_flag()


def main(name: str, parser: Parser, given: list[str]) -> int:
    _add_arguments(parser)
    args, shared = parser.split(given)
    has_learner = any(token.partition("=")[0] == "--rl_library" for token in shared)
    workflow = pop_workflow(shared) or ("training" if has_learner else "runtime")
    of_workflow = Parser(parser.prog, "")
    of_workflow.flags |= parser.flags  # A misspelt flag may be one of these.
    request, own = parse_workflow(workflow, shared, of_workflow)
    if own.repeats != 1:
        raise UsageError("scale repeats the counts that decide by itself, so it takes no --repeats.")
    limit = MemoryLimit.of(args.max_memory)
    sets_length = any(getattr(own, each, None) is not None for each in ("num_steps", "duration"))
    try:
        with listeners_for(engine_log(request) if args.quiet else None) as listeners:
            found = run_search(request, args.max_envs, limit, listeners, sets_length=sets_length)
    except BenchmarkError as error:
        print_failure(error)
        return ExitCode.INTERRUPTED if error.result.bundle.run.status == "interrupted" else ExitCode.FAILED
    if args.json:
        print_json(record(found))
    else:
        print(plain_text(found, terminal_width()))
    if found.recommended_num_envs is None or any(point.status == "crashed" for point in found.points):
        return ExitCode.FAILED
    return ExitCode.UNDECIDED if found.verdict == "inconclusive" else ExitCode.OK
