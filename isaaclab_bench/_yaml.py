"""Reads a YAML file that a person wrote, so that each complaint about it can name a line."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from isaaclab_bench.errors import UsageError

_Steps = tuple[str | int, ...]


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, as YAML 1.2 and every user do."""


class Dumper(yaml.SafeDumper):
    """Quotes a text such as "1e5", which the loader would take for a number."""


yaml.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?[eE][-+]?[0-9]+$"),
    list("-+0123456789"),
    _Loader,
    Dumper,
)


class YamlFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[_Steps, int] = {}
        try:
            loader = _Loader(path.read_bytes())
            root = loader.get_single_node()
            if root is not None:
                self._note_lines(root, (), set())
            self.data: Any = None if root is None else loader.construct_document(root)
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise UsageError(f"{path}{line}: not YAML: {error.problem}{_hint(error)}.") from None
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            if isinstance(error, UsageError):
                raise
            raise UsageError(f"{path}: not YAML: {' '.join(str(error).split())}.") from None

    def _note_lines(self, node: yaml.Node, steps: _Steps, seen: set[int]) -> None:
        self._lines.setdefault(steps, node.start_mark.line + 1)
        if id(node) in seen:  # An alias: its lines are those of its anchor.
            return
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self._note_lines(item, (*steps, index), seen)
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                inner, line = (*steps, str(key.value)), key.start_mark.line + 1
                if inner in self._lines and key.value != "<<":
                    raise UsageError(f"{self.path}, line {line}: {key.value} is already on line {self._lines[inner]}.")
                self._lines[inner] = line
                self._note_lines(value, inner, seen)

    def error_at(self, location: Iterable[str | int], message: str) -> UsageError:
        """Return an error at the line of that place, or of the nearest one around it."""
        steps = tuple(location)
        while steps and steps not in self._lines:
            steps = steps[:-1]
        return UsageError(f"{self.path}, line {self._lines.get(steps, 1)}: {message}")


def _hint(error: yaml.MarkedYAMLError) -> str:
    return " (put a text that starts with * in quotes)" if "alias" in f"{error.context} {error.problem}" else ""
