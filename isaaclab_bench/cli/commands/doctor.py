from __future__ import annotations

import argparse
import dataclasses
import platform

from isaaclab_bench._installed import installed_version
from isaaclab_bench._version import __version__
from isaaclab_bench.cli import exit_codes
from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.cli.printing import print_json, print_table
from isaaclab_bench.machine.inspection import inspect_machine

_NEEDED_FOR = {
    "gymnasium": "Gymnasium tasks",
    "torch": "Bench-Cartpole-v0",
    "isaaclab": "Isaac-* tasks",
    "isaacsim": "PhysX and RTX rendering in Isaac Lab",
    "newton": "Newton physics in Isaac Lab",
    "mjlab": "Mjlab-* tasks",
    "rsl-rl-lib": "--rl_library rsl_rl",
    "rl-games": "--rl_library rl_games",
    "skrl": "--rl_library skrl",
    "stable-baselines3": "--rl_library sb3",
}


def add_arguments(parser: Parser) -> None:
    parser.add_json_flag()


def run(args: argparse.Namespace) -> int:
    installed: dict[str, str | None] = {"isaaclab-bench": __version__, "python": platform.python_version()}
    installed |= {name: installed_version(name) for name in _NEEDED_FOR}
    findings = inspect_machine()
    if args.json:
        print_json({"installed": installed, "machine": [dataclasses.asdict(finding) for finding in findings]})
        return exit_codes.OK
    print("Installed")
    print_table([name, version or "not installed", _NEEDED_FOR.get(name, "")] for name, version in installed.items())
    print("\nThis machine")
    print_table([finding.status, finding.topic, finding.detail] for finding in findings)
    return exit_codes.OK
