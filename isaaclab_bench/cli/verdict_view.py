"""The flags and the output that the commands with a verdict share."""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from isaaclab_bench._files import may_hold_results, real_path, require_writable_file, write_atomically
from isaaclab_bench._text import printable
from isaaclab_bench.analysis.comparison.criteria import ALLOWABLE, DEFAULT_THRESHOLD
from isaaclab_bench.analysis.comparison.rendering import junit, markdown, plain_text
from isaaclab_bench.analysis.comparison.verdicts import Comparison
from isaaclab_bench.analysis.comparison.wording import passes
from isaaclab_bench.analysis.explanation import rendering as explained
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.cli.output import ExitCode, print_error, print_json, terminal_width
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.schema.metrics import METRICS


def named_metric(text: str) -> tuple[str, float | None]:
    name, equals, threshold = text.partition("=")
    try:
        return name, float(threshold) if equals else None
    except ValueError:
        raise argparse.ArgumentTypeError(f"{threshold!r} is not a fraction, such as 0.1") from None


def _fields(text: str) -> list[str]:
    return text.split(",")


def add_criteria_flags(parser: Parser, *, matches_workloads: bool) -> None:
    add = parser.section("what counts")
    smallest = f"the smallest change that counts (default: {DEFAULT_THRESHOLD})"
    add("--threshold", type=float, metavar="FRACTION", help=smallest)
    defaults = ", ".join(
        sorted({f"{row.alias or row.name}={row.threshold:g}" for row in METRICS.values() if row.threshold})
    )
    add(
        "--metric",
        type=named_metric,
        action="append",
        default=[],
        metavar="NAME[=FRACTION]",
        help=f"counts too: {defaults}, or a number in extra, as extra.KEY:lower or extra.KEY:higher",
    )
    if matches_workloads:
        allowable = f"on purpose: {', '.join(ALLOWABLE)}"
        add("--allow_different", type=_fields, action="extend", default=[], metavar="FIELD", help=allowable)


def add_verdict_flags(parser: Parser) -> None:
    add = parser.section("verdict")
    add("--allow_inconclusive", action="store_true", help="exit with 0 if the runs do not settle it")
    add("--details", action="store_true", help="also print every metric of each workload")
    add("--markdown", type=Path, metavar="FILE", help="also write the result for a pull request; - prints it")
    add("--junit", type=Path, metavar="FILE", help="also write the result as JUnit XML; - prints it")


def add_markdown_flag(parser: Parser) -> None:
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the result as Markdown; - prints it")


def add_target_flag(parser: Parser) -> None:
    to_reach = "the mean return that training is to reach (default: the runs' own target)"
    parser.add_argument("--target_return", type=float, metavar="RETURN", help=to_reach)


def _listed(flags: Sequence[str]) -> str:
    return f"{', '.join(flags[:-1])} and {flags[-1]}"


def require_outputs(args: argparse.Namespace, forms: Sequence[str] = ("markdown", "junit")) -> None:
    """Check those of these flags that the command has. Each takes a file, or `-` to print."""
    forms = [form for form in forms if hasattr(args, form)]
    given = [path for form in forms if (path := getattr(args, form))]
    files, flags = [path for path in given if str(path) != "-"], [f"--{form}" for form in forms]
    if args.json + len(given) - len(files) > 1:
        raise UsageError(f"Only one of {_listed(['--json', *flags])} can be printed. Give the others a file.")
    if len({real_path(path) for path in files}) < len(files):
        raise UsageError(f"{_listed(flags)} need a file each.")
    for path in files:
        require_writable_file(path)
        if may_hold_results(path):
            raise UsageError(f"Will not replace {path}: it may hold results.")


def show_result(args: argparse.Namespace, text: str, as_markdown: str, record: Callable[[], object]) -> None:
    """Print a result in the form that the flags ask for, and then write its Markdown."""
    if args.json:
        print_json(record())
    else:
        print(as_markdown if str(args.markdown) == "-" else text, end="")
    if args.markdown and str(args.markdown) != "-":
        write_atomically(args.markdown, as_markdown)


def show_verdict(
    comparison: Comparison,
    args: argparse.Namespace,
    explanations: Sequence[Explanation] | None = None,
    **further: object,
) -> int:
    """Print or write the verdict, and return the exit code. `further` goes into the JSON."""
    tolerated = [name for name in ("inconclusive", "not_comparable") if getattr(args, f"allow_{name}", False)]
    printed, errors = [], []
    for_review = markdown(comparison, tolerated, map(explained.markdown, explanations or ()))
    further |= {} if explanations is None else {"explanations": list(map(explained.record, explanations))}
    for path, text in ((args.markdown, for_review), (args.junit, junit(comparison, tolerated))):
        if path and str(path) != "-":
            try:
                write_atomically(path, text)
            except OSError as error:  # The verdict may have taken hours, and is still printed.
                errors.append(error)
        elif path:
            printed.append(text)
    if args.json:
        print_json({**dataclasses.asdict(comparison), "passed": comparison.passed, **further})
    elif printed:
        print(*printed, end="", sep="")
    else:
        print(plain_text(comparison, tolerated, details=args.details, width=terminal_width()))
        for why in explanations or ():
            print(f"\nWhy: {printable(why.title)}\n{explained.plain_text(why, terminal_width())}")
    for each in errors:
        print_error(each)
    if errors or comparison.verdict == "regression":
        return ExitCode.FAILED
    return ExitCode.OK if passes(comparison, tolerated) else ExitCode.UNDECIDED
