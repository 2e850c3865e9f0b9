"""What `bisect` and `scale` found. It is kept beside their runs, which alone would not give the same answer again."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ValidationError

from isaaclab_bench._files import write_atomically
from isaaclab_bench._streams import log
from isaaclab_bench._text import printable
from isaaclab_bench._yaml import Dumper, YamlFile
from isaaclab_bench.analysis.bisection.result import Bisection
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.scaling.result import Scaling
from isaaclab_bench.errors import UsageError
from isaaclab_bench.schema import BundleWarning

BISECT_LABEL, SCALE_LABEL = "bisect_search", "scale_search"
"""Each run of a search has one of these labels, with the first name of the search's folder."""
RESULT_FILE = "search-result.yaml"  # Not JSON, which the commands that read folders would take for a bundle.

_DEEPEST_RUN = 3


class SearchResult(BaseModel):
    """Its folders are given by their names alone, so that the whole can be moved."""

    format_version: Literal[1]
    search: str
    scaling: Scaling | None = None
    bisection: Bisection | None = None
    explained_in: dict[str, str] = {}
    """This has the folder of each culprit's profiles, by the folder of its trial."""


def _keep(folder: Path, result: SearchResult) -> None:
    """The search may have taken hours, so its result is still returned if this fails."""
    data = result.model_dump(mode="json")
    try:
        write_atomically(folder / RESULT_FILE, yaml.dump(data, Dumper=Dumper, sort_keys=False, default_flow_style=None))
    except OSError as error:
        log(printable(f"warning: Cannot write {folder / RESULT_FILE}: {error.strerror}.") + "\n")


def keep_scaling(scaling: Scaling) -> None:
    name = scaling.folder.name
    _keep(scaling.folder, SearchResult(format_version=1, search=name, scaling=replace(scaling, folder=Path(name))))


def keep_bisection(bisection: Bisection) -> None:
    name, culprits = bisection.folder.name, bisection.culprits
    bare = tuple(replace(each, folder=Path(each.folder.name), explanation=None) for each in culprits)
    explained_in = {
        each.folder.name: each.explanation.output_paths[0].parents[1].name for each in culprits if each.explanation
    }
    kept = replace(bisection, folder=Path(name), culprits=bare)
    _keep(bisection.folder, SearchResult(format_version=1, search=name, bisection=kept, explained_in=explained_in))


def result_beside(run: Run, search: str) -> SearchResult | None:
    """Return None if the search did not end, or if the run has left its folder."""
    for folder in run.path.resolve().parents[:_DEEPEST_RUN] if run.path else ():
        if (file := folder / RESULT_FILE).is_file():
            try:
                result = SearchResult.model_validate(YamlFile(file).data)
            except (UsageError, ValidationError):
                warnings.warn(f"Left out {file}: it is damaged, or of a later release.", BundleWarning, stacklevel=2)
                return None
            return result if result.search == search else None
    return None
