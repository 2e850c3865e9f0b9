"""Finds the distribution that each imported module came from.

It goes by the module's file and not by its name, since a source tree on the path can shadow an installed copy.
"""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from isaaclab_bench._installed import is_installed_file
from isaaclab_bench.machine.versions import Imported

_BROKEN_METADATA = (OSError, ValueError, KeyError)
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_NO_DEPENDENCIES = sys.stdlib_module_names | {"isaaclab_bench", "sitecustomize", "usercustomize"}


def normalized(distribution: str) -> str:
    """Return the one spelling of a distribution's name that package indexes use."""
    return re.sub(r"[-_.]+", "-", distribution).lower()


def imported_distributions(module_files: Mapping[str, str]) -> Imported:
    """Take what `module_files` returned in a process of this environment."""
    files = {name: Path(file).absolute() for name, file in module_files.items() if _is_dependency(name, Path(file))}
    versions: dict[str, str] = {}
    owned: set[str] = set()
    for distribution, modules in _owners(files):
        with contextlib.suppress(*_BROKEN_METADATA):
            metadata = distribution.metadata
            if (name := metadata["Name"]) and (version := metadata["Version"]):
                versions.setdefault(normalized(name), version)
                owned |= modules
    unowned = {name.partition(".")[0]: str(_import_root(name, files[name])) for name in sorted(files.keys() - owned)}
    return Imported(dict(sorted(versions.items())), unowned)


def _is_dependency(name: str, file: Path) -> bool:
    """Private modules are left out: the import hooks of installers are among them, and load in every process."""
    is_standard = file.parent == _STANDARD_LIBRARY or name.partition(".")[0] in _NO_DEPENDENCIES
    return not is_standard and not name.startswith("_")


def _import_root(name: str, file: Path) -> Path:
    for _ in range(name.count(".") + 1 + (file.stem == "__init__")):
        file = file.parent
    return file


def _owners(files: Mapping[str, Path]) -> Iterator[tuple[Distribution, set[str]]]:
    """Yield distributions with the modules that they hold."""
    # The worker's path can be longer than ours: Kit and Ray add folders with copies of their own.
    roots = dict.fromkeys([*(Path(entry).absolute() for entry in sys.path), *map(_import_root, files, files.values())])
    unlisted = dict(files)
    editable: dict[Path, Distribution] = {}
    for root in roots:
        below = {file.relative_to(root).as_posix(): name for name, file in files.items() if file.is_relative_to(root)}
        for distribution in importlib.metadata.distributions(path=[str(root)]):
            with contextlib.suppress(*_BROKEN_METADATA):
                if project := _editable_project(distribution):
                    editable[project] = distribution
                if modules := _listed(distribution, below):
                    unlisted = {name: file for name, file in unlisted.items() if name not in modules}
                    yield distribution, modules
    for name, file in unlisted.items():
        source = file.resolve()
        project = next((folder for folder in source.parents if folder in editable), None)
        if project and not is_installed_file(source):  # A project often holds its virtual environment.
            yield editable[project], {name}


def _listed(distribution: Distribution, modules: Mapping[str, str]) -> set[str]:
    """Return those of the modules, keyed by their path from the distribution's folder, that it installed."""
    # `Distribution.files` makes an object of each row, which takes seconds beside Isaac Sim.
    if (record := distribution.read_text("RECORD")) is not None:
        return {modules[path] for path in modules.keys() & (row.partition(",")[0] for row in record.splitlines())}
    # Eggs and the packages of Linux distributions have no such list.
    names = (distribution.read_text("top_level.txt") or distribution.metadata["Name"] or "").replace("-", "_").split()
    return {name for path, name in modules.items() if re.split("[/.]", path)[0] in names}


def _editable_project(distribution: Distribution) -> Path | None:
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if not origin.get("dir_info", {}).get("editable"):
        return None
    return Path(url2pathname(urlsplit(origin["url"]).path)).resolve()
