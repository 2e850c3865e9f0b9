"""The flags that all workflows share, and the request fields that they become."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.envs import BenchmarkLauncherConfig
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import (
    DEFAULT_SEED,
    FORMATTERS,
    OLDER_NAMES,
    BenchmarkFormatter,
    BenchmarkOutputConfig,
    parse_formatters,
)


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def _visualizers(text: str) -> tuple[str, ...]:
    names = tuple(filter(None, (name.strip().lower() for name in text.split(","))))
    return () if names == ("none",) else names


def add_task_flags(parser: Parser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="presets and overrides, such as physics=NAME")
    add = parser.add_argument
    add("--task", required=True, help="an Isaac Lab, mjlab or Gymnasium id, Bench-Cartpole-v0, or pkg.module:name")
    add("--num_envs", type=int, metavar="N", help="parallel environments (default: the task's own)")
    add("--seed", type=int, metavar="N", help=f"default: {DEFAULT_SEED}; -1 picks one at random")
    add("--device", help="cpu or cuda:N (default: cuda:0 where there is one, else cpu)")


def add_step_flags(parser: Parser, *, num_steps: int | None, warmup_steps: int) -> None:
    add = parser.add_argument
    if num_steps is not None:
        add("--num_steps", type=int, default=num_steps, metavar="N", help="timed steps (default: %(default)s)")
    warm_up = "untimed steps" if num_steps else "steps left out of the step timing, not of the iterations"
    add("--warmup_steps", type=int, default=warmup_steps, metavar="N", help=f"{warm_up} (default: %(default)s)")
    add("--measure_sync_step", action="store_true", help="split each step at the simulation call; a diagnostic")


def add_run_flags(parser: Parser) -> None:
    add = parser.add_argument_group("run").add_argument
    add("--repeats", type=int, default=1, metavar="N", help="runs, each in a new process with the next seed")
    add("--timeout", type=float, metavar="SECONDS", help="end a run that takes longer, and record it as crashed")
    add("--label", type=_label, action="append", default=[], metavar="KEY=VALUE", help="kept in the bundle; repeatable")
    add("--run_id", help="the run's label in the bundle")
    add("--distributed", action="store_true", help="be one rank under torchrun, as the *_multigpu commands arrange")
    add("--in_process", action="store_true", help="use no worker process, as for a debugger")

    add = parser.add_argument_group("output").add_argument
    add("--output_path", type=Path, default=Path(), metavar="DIR", help="default: the working directory")
    add("--benchmark_formatter", metavar="NAMES", help=f"comma-separated: {', '.join(FORMATTERS)} (default: schema)")
    add("--benchmark_backend", metavar="NAMES", help=f"the same, as in older scripts: {', '.join(OLDER_NAMES)}")
    add("--schema_v1_output", type=Path, metavar="FILE", help="also write the bundle to this file, replacing it")
    add("--no_evidence", action="store_true", help="leave the evidence block out of the bundle")
    add("--json", action="store_true", help="print the result as JSON")

    add = parser.add_argument_group("Isaac Lab's launcher").add_argument
    add("--visualizer", "--viz", type=_visualizers, metavar="NAMES", help="kit, newton, rerun, viser, or none")
    add("--max_visible_envs", type=int, metavar="N", help="environments that a visualizer shows")
    add("--enable_cameras", action="store_true", help="allow camera sensors under Kit")
    add("--livestream", type=int, choices=(-1, 0, 1, 2), default=-1, help="0 off, 1 public, 2 local")
    add("--xr", action="store_true", help="start Kit in XR mode")
    add("--experience", metavar="FILE", help="Kit's experience file")
    add("--kit_args", metavar="ARGS", help="arguments for Kit, as one string")
    add("--deterministic", action="store_true", help="ask for reproducible physics and rendering")
    add("--anim_recording_enabled", action="store_true", help="record a USD animation")
    add("--anim_recording_start_time", type=float, metavar="SECONDS", help="when the recording starts")
    add("--anim_recording_stop_time", type=float, metavar="SECONDS", help="when the recording stops")
    add("--verbose", action="store_true", help="verbose logs, and the worker's output from its first line")
    add("--info", action="store_true", help="info-level logs")


def _launcher(args: argparse.Namespace) -> BenchmarkLauncherConfig:
    return BenchmarkLauncherConfig(
        device=args.device,
        enable_cameras=args.enable_cameras,
        visualizers=args.visualizer,
        max_visible_envs=args.max_visible_envs,
        experience=args.experience,
        deterministic=args.deterministic,
        animation_recording=args.anim_recording_enabled,
        animation_recording_start_time=args.anim_recording_start_time,
        animation_recording_stop_time=args.anim_recording_stop_time,
        kit_args=args.kit_args,
        livestream=None if args.livestream == -1 else args.livestream,
        xr=args.xr,
        verbose=args.verbose,
        info=args.info,
    )


def _formatters(args: argparse.Namespace) -> tuple[BenchmarkFormatter, ...]:
    given = {
        parse_formatters(names) for names in (args.benchmark_formatter, args.benchmark_backend) if names is not None
    }
    if len(given) > 1:
        raise UsageError("--benchmark_backend is an older name of --benchmark_formatter. Give only one of them.")
    return given.pop() if given else ("schema",)


def shared_fields(args: argparse.Namespace) -> dict[str, Any]:
    if args.no_evidence and args.label:
        raise UsageError("--label is kept in the evidence block, so it cannot go with --no_evidence.")
    formatters = _formatters(args)
    return {
        "task": args.task,
        "num_envs": args.num_envs,
        "seed": args.seed,
        "hydra_args": tuple(args.overrides),
        "output": BenchmarkOutputConfig(
            args.output_path, formatters, evidence=not args.no_evidence, schema_v1_output=args.schema_v1_output
        ),
        "launcher": _launcher(args),
        "timeout": args.timeout,
        "labels": dict(args.label),
        "run_id": args.run_id,
        "in_process": args.in_process,
        "distributed": args.distributed,
    }
