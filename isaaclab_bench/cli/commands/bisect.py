"""`bisect` finds the commit, or the release of a package, that made it slower."""

from __future__ import annotations

from isaaclab_bench.analysis.bisection.rendering import markdown, plain_text, record
from isaaclab_bench.cli import sides
from isaaclab_bench.cli.commands.workflow import pop_workflow
from isaaclab_bench.cli.output import ExitCode, print_failure, terminal_width
from isaaclab_bench.cli.progress import add_quiet_flag, listeners_for
from isaaclab_bench.cli.verdict_view import add_markdown_flag, named_metric, require_outputs, show_result
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.pairs import Limits
from isaaclab_bench.experiments.bisection.packages import INSTALLERS
from isaaclab_bench.experiments.bisection.run import criteria_of, run_bisection
from isaaclab_bench.experiments.bisection.states import Scope
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import REQUEST_TYPES
from isaaclab_bench.workflows.run import BenchmarkError


def _add_arguments(parser: Parser) -> None:
    workflow = f"{parser.prog} [{{{','.join(REQUEST_TYPES)}}}]"
    parser.usage = (
        f"{workflow} --good REF [--bad REF] --task TASK [the workflow's flags] [options]\n"
        f"       {workflow} --package NAME==GOOD..BAD --task TASK [the workflow's flags] [options]"
    )
    parser.epilog = (
        "The workflow is runtime unless another is named, and takes its own flags, such as --num_envs and "
        "--output_path. If a search is stopped or killed, the same command goes on with it."
    )
    add = parser.section("what is searched")
    add("--good", metavar="REF", help="a commit from before the loss")
    add("--bad", metavar="REF", help="a commit that has the loss (default: HEAD)")
    add("--setup", metavar="COMMAND", help="a shell command that prepares each checkout, such as a build")
    add("--package", action="append", default=[], metavar="NAME==GOOD..BAD", help="a package's releases; repeatable")
    add("--installer", choices=INSTALLERS, help="for --package (default: the one that made this environment)")
    add = parser.section("what counts")
    add("--threshold", type=float, metavar="FRACTION", help="the smallest loss that counts (default: the metric's)")
    instead = "in place of the headline figure, such as startup, memory or syncs"
    add("--metric", type=named_metric, action="append", default=[], metavar="NAME[=FRACTION]", help=instead)
    sides.add_pair_flags(parser, "for each trial", "start no further trial after this long")
    parser.add_argument("--no_explain", action="store_true", help="do not profile the culprits")
    add_markdown_flag(parser)
    add_quiet_flag(parser)
    parser.add_json_flag()


def main(name: str, parser: Parser, given: list[str]) -> int:
    _add_arguments(parser)
    args, shared = parser.split(given)
    workflow = pop_workflow(shared) or "runtime"
    if len(args.metric) > 1:
        raise UsageError("A search follows one metric. Give --metric once.")
    ((metric, threshold),) = args.metric or [(None, None)]
    criteria = criteria_of(args.threshold if threshold is None else threshold, metric)
    limits = Limits(args.max_pairs, args.budget, args.whole_runs, not args.no_explain)
    request, sets_length = sides.side_request(workflow, shared)
    scope = Scope.of(args.good, args.bad, args.package, args.setup, args.installer)
    require_outputs(args)
    try:
        result = run_bisection(
            request,
            scope,
            criteria,
            limits,
            lambda folder: listeners_for(folder / sides.LOG_FILE if args.quiet else None),
            sets_length=sets_length,
        )
    except BenchmarkError as error:
        print_failure(error)
        return ExitCode.FAILED
    show_result(args, f"{plain_text(result, terminal_width())}\n", markdown(result), lambda: record(result))
    return ExitCode.UNDECIDED if result.verdict == "inconclusive" else ExitCode.OK
