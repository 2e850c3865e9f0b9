"""Installs plug-ins into a folder of their own, which a command finds through PYTHONPATH."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"


def install_example(site):
    command = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, "--target", site, EXAMPLE]
    subprocess.run(command, check=True, capture_output=True)
    return site


def write_plugin(site, name, source, *, engines=(), libraries=()):
    """One module, with the metadata that an installer would write. Entries are `name = attribute`."""
    metadata = Path(site, f"{name}-0.3.dist-info")
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.3\n")
    groups = {"engines": engines, "rl_libraries": libraries}
    (metadata / "entry_points.txt").write_text(
        "".join(
            f"[isaaclab_bench.{group}]\n" + "".join(f"{entry.replace('= ', f'= {name}:')}\n" for entry in entries)
            for group, entries in groups.items()
        )
    )
    Path(site, f"{name}.py").write_text(source)
