"""The processes of a *_multigpu command: torchrun, and the `python -m isaaclab_bench.cli.rank` that it starts for each.

A rank leaves its exit code in the folder and exits with 0. torchrun would bury any other under a traceback of its own,
and end the other ranks before they had reported.
"""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

from isaaclab_bench.cli import main
from isaaclab_bench.cli.output import ExitCode
from isaaclab_bench.processes.child import Parent


def launch_ranks(parent: Parent) -> None:
    """Be torchrun, without the traceback that it prints when it is asked to stop."""
    try:
        from torch.distributed.elastic.multiprocessing import SignalException
        from torch.distributed.run import main as torchrun

        with contextlib.suppress(SignalException):
            torchrun(parent.receive())
    except KeyboardInterrupt:
        pass  # No rank had started yet.


def _run_rank(folder: Path, logs: str, argv: list[str]) -> int:
    status = folder / os.environ["RANK"]
    status.write_text("")
    with contextlib.ExitStack() as stack:
        if logs != "all" and os.environ["LOCAL_RANK"] != "0":
            stack.enter_context(contextlib.redirect_stderr(stack.enter_context(Path(os.devnull).open("w"))))
        code = main(argv)
    status.write_text(str(code))
    has_restarts_left = int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)) < int(
        os.environ.get("TORCHELASTIC_MAX_RESTARTS", 0)
    )
    return code if code == ExitCode.FAILED and has_restarts_left else ExitCode.OK


if __name__ == "__main__":
    sys.exit(_run_rank(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
