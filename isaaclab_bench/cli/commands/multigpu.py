"""The `*_multigpu` commands start a workflow with a rank on each GPU."""

from __future__ import annotations

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from isaaclab_bench._files import require_writable_folder
from isaaclab_bench._installed import import_extra
from isaaclab_bench._text import plural, printable
from isaaclab_bench.cli.commands.workflow import parse_workflow
from isaaclab_bench.cli.output import ExitCode, print_error
from isaaclab_bench.cli.rank import launch_ranks
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.repeats import repeats_of
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.processes.parent import ChildProcess
from isaaclab_bench.processes.signals import on_stop_signal
from isaaclab_bench.workflows.run import record_failure

_FORWARDED = (
    "nnodes", "node_rank", "master_addr", "master_port", "rdzv_backend", "rdzv_endpoint", "rdzv_id", "max_restarts",
    "monitor_interval", "start_method", "role", "tee", "redirects", "local_ranks_filter", "log_dir",
)  # fmt: skip


def _add_arguments(parser: Parser) -> None:
    parser.epilog = "It takes the flags of its workflow too. --num_envs counts the envs of one rank."
    add = parser.add_argument
    add(
        "--num_gpus",
        "--nproc_per_node",
        default="gpu",
        metavar="N",
        help="ranks on this node (default: one for each GPU)",
    )
    add("--log_all_ranks", action="store_true", help="show the logs of every rank, not only of the first")
    add("--dry_run", action="store_true", help="print the launch command")
    add = parser.section("passed on to torch.distributed.run")
    for name in _FORWARDED:
        add(f"--{name}", metavar="VALUE")


def _ranks_here(wanted: str, request: BenchmarkRequest) -> int:
    if wanted != "gpu" and not (wanted.isdecimal() and int(wanted)):
        raise UsageError(f"--num_gpus must be a whole number of at least 1, or gpu, not {wanted!r}.")
    gpus: int = import_extra("torch", extra="torch", needed_for="A multi-GPU run").cuda.device_count()
    if request.launcher.device == "cpu":
        if wanted == "gpu":
            raise UsageError("With --device cpu, --num_gpus must say how many ranks to start.")
    elif not gpus or (wanted != "gpu" and int(wanted) > gpus):
        raise UsageError(
            f"Each rank needs a GPU, and torch sees {plural(gpus, 'GPU')}. --device cpu runs ranks without."
        )
    return gpus if wanted == "gpu" else int(wanted)


def _torchrun_arguments(args: argparse.Namespace, ranks: object) -> list[str]:
    given = {name: value for name in _FORWARDED if (value := getattr(args, name)) is not None}
    if not given.keys() & {"nnodes", "master_addr", "master_port", "rdzv_backend", "rdzv_endpoint"}:
        # Any free port on the loopback address, so that two runs on one machine do not collide.
        given |= {"rdzv_backend": "c10d", "rdzv_endpoint": "127.0.0.1:0", "local_addr": "127.0.0.1"}
    flags = [f"--{name}={value}" for name, value in {"nproc_per_node": ranks, **given}.items()]
    return [*flags, "-m"]


def _exit_code(statuses: dict[str, str], request: BenchmarkRequest, *, was_interrupted: bool) -> int:
    if was_interrupted:
        if not statuses.get("0"):  # Else rank 0 has said so.
            print("interrupted", file=sys.stderr)
        return ExitCode.INTERRUPTED
    if statuses.get("0") == "":
        (path, *_) = record_failure(request, "launch", "rank 0: its process ended without a report")
        print_error(f"The process of rank 0 ended without a report. See {path}")
    if not statuses or not all(statuses.values()):  # A rank has died, so torchrun has interrupted the others.
        return ExitCode.FAILED
    return next(filter(None, (int(text) for _, text in sorted(statuses.items()))), ExitCode.OK)


def main(name: str, parser: Parser, given: list[str]) -> int:
    _add_arguments(parser)
    args, tokens = parser.split(given)
    workflow = name.removesuffix("_multigpu")
    argv = [workflow, *["--rl_library=rsl_rl"] * (workflow == "training"), *tokens, "--distributed"]
    request, workflow_args = parse_workflow(workflow, argv[1:])
    request = repeats_of(request, workflow_args.repeats)[0]
    if args.dry_run:
        torchrun = [sys.executable, "-m", "torch.distributed.run", *_torchrun_arguments(args, args.num_gpus)]
        print(printable(shlex.join([*torchrun, "isaaclab_bench", *argv])))
        return ExitCode.OK
    arguments = _torchrun_arguments(args, _ranks_here(args.num_gpus, request))
    require_writable_folder(request.output.path)
    signals: list[str] = []
    with tempfile.TemporaryDirectory(prefix="isaaclab_bench_") as folder, on_stop_signal(signals.append):
        arguments += ["--", launch_ranks.__module__, folder, "all" if args.log_all_ranks else "first", *argv]
        with ChildProcess(launch_ranks, shares_streams=True) as launcher:
            list(launcher.communicate(arguments, signals=signals))
        statuses = {path.name: path.read_text() for path in Path(folder).iterdir()}
    return _exit_code(statuses, request, was_interrupted=bool(signals))
