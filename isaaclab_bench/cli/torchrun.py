"""torch.distributed.run, without the traceback that it prints when it is asked to stop."""

from __future__ import annotations

import runpy
import sys

from isaaclab_bench.cli import exit_codes

if __name__ == "__main__":
    from torch.distributed.elastic.multiprocessing import SignalException

    try:
        runpy.run_module("torch.distributed.run", run_name="__main__")
    except SignalException:
        sys.exit(exit_codes.INTERRUPTED)
