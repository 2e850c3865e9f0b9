"""`ab` on real CPU work, while another process loads the machine for some seconds at a time."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, run

# A pair's ratio deviates by up to 20% on a shared host. At that noise, 64 pairs miss a 10% loss once in five.
MAX_PAIRS = 256

_LOAD = """
import random, time
draw = random.Random(0)
while True:
    until = time.monotonic() + draw.uniform(4, 12)
    while time.monotonic() < until:
        pass
    time.sleep(draw.uniform(4, 12))
"""


def _verdict(candidate: str) -> tuple[str, str]:
    shared = ("--task", "benchmarks.plain_envs:Busy", "--num_steps", 500, "--max_pairs", MAX_PAIRS, "--json")
    result = run(
        *COMMAND, "ab", *shared, "--candidate_args", f"--task benchmarks.plain_envs:{candidate}", codes=(0, 1, 3)
    ).json()
    found = result["workloads"][0]["metrics"][0]
    return result["verdict"], f"{result['verdict']} after {result['pairs']} pairs, ratio {found['ratio']:.3f}"


def figures(device: str) -> Iterator[Figure]:
    with subprocess.Popen([sys.executable, "-c", _LOAD]) as load:
        try:
            verdict, detail = _verdict("TenthSlower")
            yield Figure(
                "ab under load catches an env that is 10% slower",
                verdict == "regression",
                "share",
                at_least=1,
                detail=detail,
            )
            verdict, detail = _verdict("Busy")
            yield Figure(
                "ab under load calls the same env a regression",
                verdict == "regression",
                "share",
                at_most=0,
                detail=detail,
            )
        finally:
            load.kill()
