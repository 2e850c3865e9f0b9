"""The JavaScript example, on the real Node and Ajv."""

import subprocess
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/javascript"


def validate_with_ajv(*paths):
    assert (EXAMPLE / "node_modules").is_dir(), "run `make setup` first"
    return subprocess.run(["node", EXAMPLE / "validate.mjs", *paths], capture_output=True, text=True, check=False)
