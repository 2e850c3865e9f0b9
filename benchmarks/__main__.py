"""Runs the benchmarks, in an environment that has Isaac Lab. It exits with 1 if a figure misses its bound."""

from __future__ import annotations

import argparse
import compileall
import contextlib
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.figures import report
from isaaclab_bench.machine.cpu import cpu_name

SUITES = (
    *("overhead", "cartpole", "reading", "scale", "gate", "gate_isaaclab", "verdicts", "history"),
    *("causes", "profile_cost", "bisection", "engines", "recording", "env_count", "leaks", "learning"),
    "report",
)
ROOT = str(Path(__file__).parents[1])


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}")
    # Rivals run side by side, where torch's idle threads would spin on each other's cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # pip has compiled the rivals. Under PYTHONDONTWRITEBYTECODE, a checkout would compile itself at every start.
    compileall.compile_dir(Path(ROOT, "isaaclab_bench"), quiet=1)
    machine = f"{cpu_name()}, {os.cpu_count()} CPUs"
    if args.device != "cpu":
        machine += f", {importlib.import_module('torch').cuda.get_device_name(args.device)}"
    print(f"{machine}, Python {platform.python_version()}", flush=True)
    # The runs work in a scratch folder, and import their envs from here.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (ROOT, os.environ.get("PYTHONPATH"))))
    codes = []
    for name in args.suites or SUITES:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            codes.append(report(importlib.import_module(f"benchmarks.{name}").figures(args.device)))
    return max(codes)


if __name__ == "__main__":
    sys.exit(main())
