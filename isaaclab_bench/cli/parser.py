"""An argument parser whose errors are one line, and whose flags take hyphens as well as underscores."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from typing import NoReturn

from isaaclab_bench._text import with_underscores
from isaaclab_bench.errors import UsageError, did_you_mean

_VALUE_MAY_LOOK_LIKE_A_FLAG = ("--kit_args", "--baseline_args", "--candidate_args")
_HINTS = {"--headless": " Runs are headless unless a visualizer is chosen; --viz none turns a task's own off."}


def _respelt(tokens: Sequence[str]) -> Iterator[str]:
    remaining = iter(tokens)
    for token in remaining:
        if token == "--":
            yield from (token, *remaining)
        elif (flag := with_underscores(token)) in _VALUE_MAY_LOOK_LIKE_A_FLAG:
            value = next(remaining, None)
            yield flag if value is None else f"{flag}={value}"
        else:
            yield flag


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See '{self.prog} --help'.")

    def add_json_flag(self) -> None:
        self.add_argument("--json", action="store_true", help="print the result as JSON")

    def split(self, tokens: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
        """This parser's own flags, and the tokens that are left for another."""
        return self.parse_known_args(list(_respelt(tokens)))

    def parse(self, tokens: Sequence[str]) -> argparse.Namespace:
        respelt = list(_respelt(tokens))
        # An unknown flag comes first: a misspelt --task would otherwise be reported as a missing one.
        flags = {word.strip("[](),|") for word in self.format_help().split() if word.lstrip("[(").startswith("--")}
        for token in respelt[: respelt.index("--")] if "--" in respelt else respelt:
            if (name := token.partition("=")[0]).startswith("--") and name not in flags:
                raise UsageError(f"Unknown option {name}.{_HINTS.get(name) or did_you_mean(name, flags)}")
        return self.parse_intermixed_args(respelt)
