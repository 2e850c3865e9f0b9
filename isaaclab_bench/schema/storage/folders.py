"""Finds the files of a folder that may hold bundles, and tells them from the strays that lie beside them."""

import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from isaaclab_bench._files import real_path
from isaaclab_bench._text import printable
from isaaclab_bench.schema.draft import DRAFT_TYPES
from isaaclab_bench.schema.models.bundles import BUNDLE_TYPES
from isaaclab_bench.schema.storage import decoding
from isaaclab_bench.schema.storage.flat.rows import SCRIPTS, WORKFLOWS
from isaaclab_bench.schema.storage.problems import BundleError

_SUFFIXES = tuple(suffix + packed for suffix in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz"))
_STRAYS_NAMED = 5

_NAME_OF_A_RESULT = re.compile(rf"^benchmark_({'|'.join(BUNDLE_TYPES)})_|_[-0-9]{{10}}_[-0-9]{{15}}_[0-9a-f]{{8}}")
_TEXT_OF_A_BUNDLE = re.compile(
    r'"(schema_version|start_time_utc|series_per_iter)\\?"\s*+:\s*+\\?["\[]|"run"\s*+:\s*+\{\s*+"run_id"'
)
_TEXT_OF_A_FLAT_RUN = re.compile(rf'workflow_name"(\s*+,\s*+"data")?\s*+:\s*+"({"|".join([*SCRIPTS, *WORKFLOWS])})"')
_FIRST_KEYS_OF_A_FLAT_FILE = ("phase_name", "benchmark_info", "App Info", "timestamp", "sim_runtime")
_FIRST_KEY = re.compile(r'[\s\[]*+\{\s*+"([^"]*+)"\s*+:')
_SECTIONS = {"schema_version", "run", "versions", "hardware", "runtime", "resources", "phases", "learning", "evidence"}


def json_files(folder: Path, unlisted: list[OSError]) -> list[Path]:
    """Return the JSON files at any depth, and the links to nothing, sorted. What has several names comes once."""
    root = folder.resolve()
    found: dict[str, Path] = {}
    walked: set[str] = set()
    # A link waits until all else is listed, so that a file goes by its own name and not by `latest`.
    queue = deque([(folder, str(root))])
    while queue:
        path, real = queue.popleft()
        if not os.path.isdir(path):  # noqa: PTH112 - `Path.is_dir` raises for a link into a closed folder.
            if path.name.lower().endswith(_SUFFIXES) or not os.path.exists(path):  # noqa: PTH110
                found.setdefault(real, path)
        elif real not in walked:
            walked.add(real)
            for entry in _entries(path, unlisted):
                if not entry.is_symlink():
                    queue.appendleft((path / entry.name, f"{real}{os.sep}{entry.name}"))
                # A link that leads upwards is a loop, and would bring in the folders beside this one.
                elif (target := real_path(Path(entry))) not in (*root.parents, *Path(real).parents):
                    queue.append((path / entry.name, str(target)))
    return sorted(found.values(), key=lambda file: (file.parent.parts, file.name))


def _entries(folder: Path, unlisted: list[OSError]) -> list[os.DirEntry[str]]:
    """Hidden ones are left out, being temporary or a system's own."""
    try:
        with os.scandir(folder) as entries:
            shown = [entry for entry in entries if not entry.name.startswith(".") and entry.name != "lost+found"]
    except OSError as error:
        unlisted.append(error)
        return []
    return sorted(shown, key=lambda entry: entry.name)


def is_stray(file: Path) -> bool:
    """Tell whether a file that gave no bundle cannot be a damaged one. In doubt it may be, so that no gate passes."""
    if not file.name.lower().endswith(_SUFFIXES):
        return True
    if _NAME_OF_A_RESULT.search(file.name):
        return False
    try:
        return not file.is_file() or _is_standard_output(file) or _is_foreign(decoding.read_head(file))
    except (OSError, BundleError):
        return False


def is_cut_flat_file(file: Path) -> bool:
    """Tell whether a file that gave no run starts as a run's flat file does. Isaac Lab's are not written atomically."""
    try:
        head = decoding.read_head(file) if file.is_file() else ""
    except OSError:
        return False
    first = _FIRST_KEY.match(head)
    if not (first and first[1] in _FIRST_KEYS_OF_A_FLAT_FILE):
        return False
    # Isaac Sim names the workflow only after a phase's measurements, but each of their names starts with it.
    return bool(_TEXT_OF_A_FLAT_RUN.search(head)) or any(f'"{name} ' in head for name in SCRIPTS)


def _is_standard_output(file: Path) -> bool:
    """For `--json > results/verdict.json`, the shell makes an empty file before the folder is read."""
    status = file.stat()
    return not status.st_size and os.path.samestat(status, os.fstat(1))


def _is_foreign(head: str) -> bool:
    if _TEXT_OF_A_BUNDLE.search(head):
        return False
    first = _FIRST_KEY.match(head)
    for text in (head, head.partition("\n")[0]) if first else (head,):  # Cut JSON Lines have a whole first line.
        try:
            values = decoding.decode_json(text)
        except BundleError:
            continue
        entries = (entry for value in values for entry in (value if isinstance(value, list) else [value]))
        return not any(isinstance(entry, dict) and len(entry.keys() & _SECTIONS) > 1 for entry in entries)
    models = (*BUNDLE_TYPES.values(), *DRAFT_TYPES.values())
    return first is not None and not any(first[1] in model.model_fields for model in models)


def strays_notice(strays: Sequence[Path]) -> str:
    more = f", and {len(strays) - _STRAYS_NAMED:,} more" if len(strays) > _STRAYS_NAMED else ""
    names = ", ".join(map(printable, strays[:_STRAYS_NAMED]))
    return f"Passed over what is not a bundle: {names}{more}"
