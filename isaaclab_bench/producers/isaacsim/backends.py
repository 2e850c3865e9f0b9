"""Isaac Sim's backends: the names and shapes of its files."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from isaaclab_bench._files import write_atomically
from isaaclab_bench._text import file_name_part, printable
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.formats import flat
from isaaclab_bench.formats.names import phase_file_parts
from isaaclab_bench.formats.output import Written
from isaaclab_bench.measure.phases import TestPhase

LOG_BACKEND = "LocalLogMetrics"
BACKENDS = ("JSONFileMetrics", "OsmoKPIFile", "OmniPerfKPIFile", LOG_BACKEND)
OMNIPERF_KEYS = ("App Info", "timestamp", "Kit")


def checked_backend(name: str) -> str:
    choices = f"Choose from {', '.join(BACKENDS)}."
    if name == "KitGenericTelemetry":
        raise UsageError(f"{name} is not offered: it changes Kit's privacy settings and sends no results. {choices}")
    if name not in BACKENDS:
        raise UsageError(f"Unknown backend {name!r}.{did_you_mean(str(name), BACKENDS)} {choices}")
    return name


def log_lines(phases: Sequence[TestPhase]) -> list[str]:
    return [printable(f"{LOG_BACKEND}: {phase}") for phase in phases]


def file_texts(backend: str, name: str, phases: Sequence[TestPhase], versions: Mapping[str, Any]) -> dict[str, str]:
    """The text of each file, by its stem."""
    part = file_name_part(name)
    if backend == "JSONFileMetrics":
        return {f"metrics_{part}": flat.json_text(flat.phase_records(name, phases))}
    # Samples come with their statistics, so only other lists are a loss.
    lossy = [
        TestPhase(phase.phase_name, [row for row in phase.measurements if not row.name.endswith("Frametime Samples")])
        for phase in phases
    ]
    flat.name_lists_left_out(backend, lossy)
    kpis = {phase.phase_name: flat.kpis(phase) for phase in phases}
    if backend == "OsmoKPIFile":
        suffixes = phase_file_parts(kpis)
        return {f"kpis_{part}_{end}": flat.json_text(kpi) for end, kpi in zip(suffixes, kpis.values(), strict=True)}
    facts = {**versions, "timestamp": datetime.now().isoformat()}
    return {f"kpis_{part}": flat.json_text({key: facts[key] for key in OMNIPERF_KEYS if key in facts} | kpis)}


def _claimed(paths: list[Path]) -> bool:
    """Create all of them or none, so that runs that share a folder never pick the same name."""
    for count, path in enumerate(paths):
        try:
            path.touch(exist_ok=False)
        except OSError as error:
            for ours in paths[:count]:
                ours.unlink()
            if isinstance(error, FileExistsError):
                return False
            raise
    return True


def _new_paths(folder: Path, stems: list[str]) -> list[Path]:
    """`STEM.json`, or where one of those exists `STEM.2.json` and so on, with one number for all files of a run."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.chain([""], (f".{number}" for number in itertools.count(2)))
    return next(filter(_claimed, ([folder / f"{stem}{number}.json" for stem in stems] for number in numbers)))


def write_new_files(texts: Mapping[str, str], folder: Path, *, randomize: bool) -> Written:
    """All files or none, so that a second attempt can follow."""
    tag = os.urandom(4).hex() if randomize else ""
    paths: list[Path] = []
    try:
        paths = _new_paths(folder, [stem + tag for stem in texts])
        for path, text in zip(paths, texts.values(), strict=True):
            write_atomically(path, text)
    except OSError as error:
        for path in paths:
            path.unlink(missing_ok=True)
        return Written((), (f"The results could not be written to {printable(folder)}: {error.strerror}.",))
    return Written(tuple(paths), ())
