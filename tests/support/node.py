"""The JavaScript example, on the real Node and Ajv."""

import json
import subprocess
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/javascript"


def node(script, *arguments):
    assert (EXAMPLE / "node_modules").is_dir(), "run `make setup` first"
    return subprocess.run(["node", EXAMPLE / script, *arguments], capture_output=True, encoding="utf-8", check=False)


def validate_with_ajv(*arguments):
    return node("validate.mjs", *arguments)


def tsc(*files):
    options = ("--strict", "--noEmit", "--lib", "es2020", "--typeRoots", files[0].parent)
    return node("node_modules/typescript/bin/tsc", *options, *files)


def ajv_problems(documents, folder):
    """The problems of each document, from one run of the command."""
    path = folder / "documents.jsonl"
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    done = validate_with_ajv("--json", path)
    assert done.stderr == ""
    return [json.loads(line)["problems"] for line in done.stdout.split("\n")[:-1]]
