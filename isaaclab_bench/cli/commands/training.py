from __future__ import annotations

import argparse

from isaaclab_bench.cli import run_options
from isaaclab_bench.cli.agent_options import add_agent_flags, agent_fields, require_with
from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.cli.running import run_repeats
from isaaclab_bench.measure.episodes import DEFAULT_THRESHOLD, DEFAULT_WINDOW
from isaaclab_bench.options.requests import BenchmarkTrainingRequest

_SENSOR_DETAILS = ("capture_env_sensors_length", "capture_env_sensors_interval", "capture_env_sensors_format")
_SAME_NAMES = (
    "max_iterations",
    "ema_alpha",
    "check_success",
    "success_threshold",
    "success_window",
    "video_interval",
    "capture_env_sensors",
    "export_io_descriptors",
    "ray_proc_id",
    "run_timestamp",
)


def add_arguments(parser: Parser) -> None:
    defaults = BenchmarkTrainingRequest
    run_options.add_task_flags(parser)
    run_options.add_step_flags(parser, num_steps=None, warmup_steps=defaults.warmup_steps)
    add_agent_flags(parser, for_play=False)
    add = parser.add_argument_group("training").add_argument
    add("--max_iterations", type=int, metavar="N", help="rollouts with their updates (default: the agent config's own)")
    add("--ema_alpha", type=float, default=defaults.ema_alpha, metavar="WEIGHT", help="default: %(default)s")
    add("--no_series", action="store_true", help="keep only the final values of the curves")
    add("--check_success", action="store_true", help="stop when the policy works")
    add("--success_threshold", type=float, metavar="RATE", help=f"success that counts (default: {DEFAULT_THRESHOLD})")
    add("--success_window", type=int, metavar="N", help=f"how often in a row (default: {DEFAULT_WINDOW})")
    add("--video_interval", type=int, metavar="N", help="steps from one clip's start to the next (default: 2000)")
    add("--capture_env_sensors", type=int, default=0, metavar="N", help="save the cameras' images of N envs")
    add("--capture_env_sensors_length", type=int, metavar="N", help="steps in a capture (default: 200)")
    add("--capture_env_sensors_interval", type=int, metavar="N", help="steps between starts (default: 2000)")
    add("--capture_env_sensors_format", choices=("tensorboard", "file"), help="default: tensorboard")
    add("--export_io_descriptors", action="store_true", help="for Isaac Lab's manager-based tasks")
    add("--ray_proc_id", "-rid", type=int, metavar="N", help="kept in the bundle, for Isaac Lab's Ray tuner")
    add("--run_timestamp", metavar="TEXT", help="starts the name of the run's folder")
    run_options.add_run_flags(parser)


def request_of(args: argparse.Namespace) -> BenchmarkTrainingRequest:
    require_with(args, "video", "video_interval")
    require_with(args, "capture_env_sensors", *_SENSOR_DETAILS)
    return BenchmarkTrainingRequest(
        keep_series=not args.no_series,
        **{name: getattr(args, name) for name in _SAME_NAMES},
        **{name: value for name in _SENSOR_DETAILS if (value := getattr(args, name)) is not None},
        **agent_fields(args),
        **run_options.shared_fields(args),
    )


def run(args: argparse.Namespace) -> int:
    return run_repeats(request_of(args), args)
