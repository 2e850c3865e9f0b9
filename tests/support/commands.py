"""Runs the command as a user would."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench import read_bundles
from isaaclab_bench.cli import main

PROGRAM = (sys.executable, "-m", "isaaclab_bench")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def refusal(self):
        """The one line of a usage error."""
        assert (self.code, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *tokens):
        """In this process, which is quicker. A workflow still gets its own worker."""
        self._capsys.readouterr()
        code = main([str(token) for token in tokens])
        return Outcome(code, *self._capsys.readouterr())

    def process(self, *tokens, **keywords):
        done = subprocess.run([*PROGRAM, *map(str, tokens)], capture_output=True, text=True, check=False, **keywords)
        return Outcome(done.returncode, done.stdout, done.stderr)

    def start(self, *tokens, **keywords):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*PROGRAM, *map(str, tokens)], **streams | keywords)

    def bundle(self, *tokens, code=0):
        """The one bundle that a workflow wrote."""
        before = set(Path().glob("*.json"))
        outcome = self(*tokens)
        assert outcome.code == code, outcome
        (path,) = (path for path in set(Path().glob("benchmark_*.json")) - before)
        return only_bundle(path)


def only_bundle(path="."):
    (bundle,) = read_bundles(path)
    return bundle


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result
