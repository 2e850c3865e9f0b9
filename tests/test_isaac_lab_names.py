"""Our names and signatures against those of the real Isaac Lab."""

import ast
import dataclasses
import importlib
import inspect
import typing
from pathlib import Path

import pytest

from tests.support.isaac_names import ADDED_CHOICES, ADDED_PARAMETERS, NOT_OFFERED

pytestmark = pytest.mark.isaaclab

PAGE = Path(__file__).parents[1] / "docs" / "from-isaac-lab.md"
MODULES = ["", "builders", "interfaces", "measurements", "metrics", "profiling", "recorders", "schema", "serialize"]


def load(package, module):
    return importlib.import_module(f"{package}.{module}".rstrip("."))


def public_names(module):
    """Those that it lists, or else those that it defines."""
    if hasattr(module, "__all__"):
        return set(module.__all__)
    names = set()
    for node in ast.parse(inspect.getsource(module)).body:
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", node)]
        names |= {getattr(target, "name", None) or getattr(target, "id", "_") for target in targets}
    return {name for name in names - {"logger"} if not name.startswith("_")}


def parameters(function):
    """Name, kind and default of each. A default that a factory makes is compared by its value."""
    fields = dataclasses.fields(function) if dataclasses.is_dataclass(function) else ()
    made = {field.name: field.default_factory() for field in fields if callable(field.default_factory)}
    found = []
    for parameter in inspect.signature(function).parameters.values():
        default = made.get(parameter.name, parameter.default)
        found.append((parameter.name, parameter.kind, type(default) if dataclasses.is_dataclass(default) else default))
    return [(name, kind, default.__name__ if inspect.isclass(default) else default) for name, kind, default in found]


def compare_calls(name, theirs, ours):
    expected, found = parameters(theirs), parameters(ours)
    assert found[: len(expected)] == expected, name
    added = found[len(expected) :]
    assert {each for each, _, _ in added} == set(ADDED_PARAMETERS.get(name, ())), name
    assert inspect.Parameter.empty.__name__ not in [default for _, _, default in added], name


def compare_members(name, theirs, ours):
    fields = {field.name for field in dataclasses.fields(theirs)} if dataclasses.is_dataclass(theirs) else set()
    for member in (member for member in set(dir(theirs)) - fields if not member.startswith("_")):
        assert hasattr(ours, member), f"{name}.{member}"
        if inspect.isroutine(getattr(theirs, member)):
            compare_calls(f"{name}.{member}", getattr(theirs, member), getattr(ours, member))


def choices(alias):
    return {getattr(choice, "__name__", choice) for choice in typing.get_args(alias)}


@pytest.mark.parametrize("module", MODULES)
def test_each_public_name_imports_from_us_and_takes_the_same_arguments(module):
    their_module, our_module = load("isaaclab.benchmark", module), load("isaaclab_bench", module)
    names = public_names(their_module)
    assert names
    assert names - set(our_module.__all__) == NOT_OFFERED.get(module, set())
    for name in sorted(names - NOT_OFFERED.get(module, set())):
        theirs, ours = getattr(their_module, name), getattr(our_module, name)
        if typing.get_args(theirs):
            assert choices(ours) == choices(theirs) | ADDED_CHOICES.get(name, set()), name
        elif callable(theirs):
            compare_calls(name, theirs, ours)
            compare_members(name, theirs, ours)
        else:
            assert ours == theirs, name


@pytest.mark.parametrize("module", ["metrics", "interfaces", "profiling"])
def test_the_page_says_where_each_name_of_a_submodule_is(module):
    rows = [line for line in PAGE.read_text(encoding="utf-8").splitlines() if line.startswith(f"| `{module}` |")]
    for name in public_names(load("isaaclab.benchmark", module)):
        (row,) = (row for row in rows if f"`{name}`" in row.split("|")[2])
        assert (f"`isaaclab_bench.{module}`" in row) == (name not in NOT_OFFERED.get(module, ())), name


def test_the_page_names_every_submodule_and_every_name_that_we_lack():
    folder, page = Path(load("isaaclab.benchmark", "").__file__).parent, PAGE.read_text(encoding="utf-8")
    submodules = {path.stem for path in folder.iterdir() if not path.name.startswith("_")}
    assert [name for name in submodules.union(*NOT_OFFERED.values()) if f"`{name}`" not in page] == []
