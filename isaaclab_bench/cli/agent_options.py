"""The flags that training and play share, and the request fields that they become."""

from __future__ import annotations

import argparse
from typing import Any

from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.errors import UsageError
from isaaclab_bench.rl.arguments import LIBRARIES, LIBRARY_FLAGS, as_tokens


def add_agent_flags(parser: Parser, *, for_play: bool) -> None:
    add = parser.add_argument_group("agent").add_argument
    add("--rl_library", required=True, choices=LIBRARIES)
    add("--agent", metavar="KEY", help="another of an Isaac Lab task's agent configs")
    use = "the policy to play" if for_play else "resume from this"
    add("--checkpoint", metavar="FILE", help=f"{use}; latest is the newest one trained into --output_path")
    add("--trust_checkpoint", action="store_true", help="open one that holds more than weights, and so can run code")
    add("--frontend", choices=("torch", "warp"), default="torch", help="Isaac Lab's env frontend")
    add("--video", action="store_true", help="record clips; this slows the run")
    add("--video_length", type=int, metavar="N", help="steps in a clip (default: 200)")
    for name, flag in LIBRARY_FLAGS.items():
        if flag.in_play or not for_play:
            add(f"--{name}", help=f"{flag.library}: {flag.help}", **flag.parsing)


def require_with(args: argparse.Namespace, needed: str, *dependent: str) -> None:
    for name in dependent:
        if getattr(args, name) is not None and not getattr(args, needed):
            raise UsageError(f"--{name} has no effect without --{needed}.")


def agent_fields(args: argparse.Namespace) -> dict[str, Any]:
    require_with(args, "video", "video_length")
    same = ("agent", "checkpoint", "trust_checkpoint", "frontend", "video", "video_length", "warmup_steps")
    return {
        "backend": args.rl_library,
        "backend_args": as_tokens(vars(args)),
        "measure_synchronized_step_breakdown": args.measure_sync_step,
        **{name: getattr(args, name) for name in same},
    }
