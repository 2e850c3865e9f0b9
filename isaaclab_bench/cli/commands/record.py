"""`record` runs a script as it is, and writes a bundle of its loop."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import sys
from collections.abc import Sequence

from isaaclab_bench._text import printable
from isaaclab_bench.cli.bundle_view import bundle_record, print_bundle
from isaaclab_bench.cli.output import ExitCode, print_error, print_json
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.flags import Parser, given_values
from isaaclab_bench.options.option import flag_of, options_of
from isaaclab_bench.options.requests import BenchmarkTrainingRequest
from isaaclab_bench.options.values import build_request, check_request
from isaaclab_bench.workflows.events import UNNAMED_LIBRARY, Recording
from isaaclab_bench.workflows.listener import QuietListener
from isaaclab_bench.workflows.recording.supervision import ScriptResult, record_script
from isaaclab_bench.workflows.writer import Written

_OPTIONS = (
    *("task", "warmup_steps", "path", "formatters", "evidence", "schema_v1_output", "timeout", "labels", "run_id"),
    *("allow_nan_observations", "success_threshold", "success_window", "target_return", "ema_alpha", "keep_series"),
)
_NO_ENV = (
    "made no env that could be seen, so nothing was recorded. One is found if this process builds it with "
    "gymnasium.make or make_vec, or as a vector env of Gymnasium or sb3. For any other, use isaaclab_bench.record(env)."
)
_KILLED_BY = 128


class _Listener(QuietListener):
    """The terminal is the script's while it runs."""

    def __init__(self) -> None:
        self.summaries: list[str] = []

    def summary(self, text: str) -> None:
        self.summaries.append(text)


def _split(tokens: Sequence[str], taking_values: set[str]) -> tuple[Sequence[str], Recording]:
    """Our flags end where the script begins. All that follows is its own, as it was typed."""
    at = 0
    while at < len(tokens) and tokens[at].startswith("-") and tokens[at] not in ("-m", "--"):
        flag = "--" + tokens[at][2:].replace("-", "_")
        at += 2 if flag in taking_values else 1
    rest = list(tokens[at + (tokens[at : at + 1] == ["--"]) :])
    is_module = rest[:1] == ["-m"]
    script, *arguments = rest[is_module:] or [""]
    return tokens[:at], Recording(script, is_module, tuple(arguments))


def _print(written: Written, listener: _Listener, *, as_json: bool) -> None:
    if as_json:
        print_json({"runs": [{**bundle_record(written.bundle), "output_paths": list(map(str, written.paths))}]})
    with contextlib.redirect_stdout(sys.stderr):  # Standard output is the script's.
        print(*listener.summaries, sep="\n")
        print_bundle(written.bundle, with_notices=True)
        for path in written.paths:
            print(f"  wrote {printable(path)}")
    for text in written.errors:
        print_error(text)


def _exit_code(result: ScriptResult) -> int:
    """It is the script's own, but 0 must not pass for a result that there is not."""
    if result.failure and result.failure.cause == "timeout":
        return ExitCode.FAILED
    if result.exit_status:
        return result.exit_status if result.exit_status > 0 else _KILLED_BY - result.exit_status
    if result.failure and result.failure.cause == "interrupt":
        return ExitCode.INTERRUPTED
    if result.written is None:
        return ExitCode.FAILED if result.failure else ExitCode.USAGE
    return ExitCode.FAILED if result.failure or result.written.errors else ExitCode.OK


def main(name: str, parser: Parser, tokens: Sequence[str]) -> int:
    parser.usage = f"{parser.prog} [options] (SCRIPT | -m MODULE) [ARGS...]"
    parser.epilog = "The options come before the script. All that follows the script is passed on to it."
    options = {key: options_of(BenchmarkTrainingRequest)[key] for key in _OPTIONS}
    options["task"] = dataclasses.replace(
        options["task"], help="the task's name in the bundle; by default the env's id"
    )
    options["warmup_steps"] = dataclasses.replace(
        options["warmup_steps"], help="steps left out of the step timing, and of the rate of a loop without iterations"
    )
    options["target_return"] = dataclasses.replace(
        options["target_return"], help="the mean return that counts as working"
    )
    parser.add_options(options, demands=False)
    switches = {f"--{flag_of(key, option)}" for key, option in options.items() if option.type is bool}
    own, recording = _split(list(tokens), parser.flags - switches - {"--help"})
    parser.add_json_flag()
    args: argparse.Namespace = parser.parse(own)
    if not recording.script:
        raise UsageError(f"Name a script, or a module with -m. See '{parser.prog} --help'.")
    values = given_values(args, options)
    request = check_request(
        build_request("training", {"backend": UNNAMED_LIBRARY, "task": "script", "seed": 0} | values)
    )
    assert isinstance(request, BenchmarkTrainingRequest)
    sys.stdout.flush()
    result = record_script(request, recording, values.get("task"), listener := _Listener())
    if result.written:
        _print(result.written, listener, as_json=args.json)
    elif result.failure:
        print_error(
            f"{recording.script} made no env before it ended, so nothing was recorded: {result.failure.message}"
        )
    else:
        print_error(f"{recording.script} {_NO_ENV}")
    return _exit_code(result)
