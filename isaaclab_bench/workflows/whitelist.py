"""The file that says which functions to report in each startup phase."""

from __future__ import annotations

from pathlib import Path

from isaaclab_bench._yaml import YamlFile
from isaaclab_bench.errors import did_you_mean
from isaaclab_bench.measure.profiling import STARTUP_PHASES

_SHIPPED = {"isaaclab": Path(__file__).parent / "whitelists" / "isaaclab.yaml"}


def read_whitelist(path: Path) -> dict[str, tuple[str, ...]]:
    file = YamlFile(path if path.is_file() else _SHIPPED.get(str(path), path))
    if not isinstance(file.data, dict | None):
        raise file.refusal((), "a whitelist maps each phase's name to a list of patterns.")
    for phase, patterns in (file.data or {}).items():
        if phase not in STARTUP_PHASES:
            hint = did_you_mean(str(phase), STARTUP_PHASES) or f" The phases are {', '.join(STARTUP_PHASES)}."
            raise file.refusal([str(phase)], f"there is no phase {phase!r}.{hint}")
        if not isinstance(patterns, list):
            raise file.refusal([phase], f"{phase} takes a list of patterns; write [] to keep no function.")
        for index, pattern in enumerate(patterns):
            if not isinstance(pattern, str) or not pattern:
                raise file.refusal([phase, index], f"a pattern is a non-empty text, not {pattern!r}.")
    return {phase: tuple(patterns) for phase, patterns in (file.data or {}).items()}
