from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from isaaclab_bench._files import require_writable_folder
from isaaclab_bench._processes import communicate
from isaaclab_bench._text import plural, printable
from isaaclab_bench.cli import exit_codes
from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.cli.printing import print_error
from isaaclab_bench.cli.wrapping import parse_workflow
from isaaclab_bench.errors import UsageError, import_extra
from isaaclab_bench.experiments.repeats import repeats_of
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.workflows.run import record_failure

_FORWARDED = (
    "nnodes", "node_rank", "master_addr", "master_port", "rdzv_backend", "rdzv_endpoint", "rdzv_id", "max_restarts",
    "monitor_interval", "start_method", "role", "tee", "redirects", "local_ranks_filter", "log_dir",
)  # fmt: skip


def add_arguments(parser: Parser) -> None:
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
    add = parser.add_argument_group("passed on to torch.distributed.run").add_argument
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


def _launcher(module: str, args: argparse.Namespace, ranks: object) -> list[str]:
    given = {name: value for name in _FORWARDED if (value := getattr(args, name)) is not None}
    if not given.keys() & {"nnodes", "master_addr", "master_port", "rdzv_backend", "rdzv_endpoint"}:
        # Any free port on the loopback address, so that two runs on one machine do not collide.
        given |= {"rdzv_backend": "c10d", "rdzv_endpoint": "127.0.0.1:0", "local_addr": "127.0.0.1"}
    flags = [f"--{name}={value}" for name, value in {"nproc_per_node": ranks, **given}.items()]
    return [sys.executable, "-m", module, *flags, "-m"]


def _exit_code(statuses: dict[str, str], request: BenchmarkRequest, *, was_interrupted: bool) -> int:
    if was_interrupted:
        if not statuses.get("0"):  # Else rank 0 has said so.
            print("interrupted", file=sys.stderr)
        return exit_codes.INTERRUPTED
    if statuses.get("0") == "":
        (path, *_) = record_failure(request, "launch", "rank 0: its process ended without a report").output_paths
        print_error(f"The process of rank 0 ended without a report. See {path}")
    codes = [int(text) if text else exit_codes.FAILED for _, text in sorted(statuses.items())]
    return next(filter(None, codes), exit_codes.OK) if codes else exit_codes.FAILED


def wrap(name: str, args: argparse.Namespace, tokens: list[str]) -> int:
    workflow = name.removesuffix("_multigpu")
    argv = [workflow, *["--rl_library=rsl_rl"] * (workflow == "training"), *tokens, "--distributed"]
    request, workflow_args = parse_workflow(workflow, argv[1:])
    request = repeats_of(request, workflow_args.repeats)[0]
    if args.dry_run:
        print(
            printable(shlex.join([*_launcher("torch.distributed.run", args, args.num_gpus), "isaaclab_bench", *argv]))
        )
        return exit_codes.OK
    launcher = _launcher("isaaclab_bench.cli.torchrun", args, _ranks_here(args.num_gpus, request))
    require_writable_folder(request.output.path)
    with tempfile.TemporaryDirectory(prefix="isaaclab_bench_") as folder:
        rank = ["isaaclab_bench.cli.rank", folder, "all" if args.log_all_ranks else "first"]
        _, was_interrupted = communicate(subprocess.Popen([*launcher, "--", *rank, *argv], start_new_session=True))
        statuses = {path.name: path.read_text() for path in Path(folder).iterdir()}
    return _exit_code(statuses, request, was_interrupted=was_interrupted)
