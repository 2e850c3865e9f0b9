"""The conformance corpus in `schemas/conformance/`."""

import json

from scripts.conformance.cases import CASES
from scripts.conformance.samples import sample

_DESCRIPTION = (
    "Each file is valid or not under the named schema and its rules, and has exactly these problems, in any order. "
    "The rule `schema` stands for all that the JSON Schema states. The numbers in the files are invented."
)


def corpus_files():
    """The text of each file, by its path inside the corpus."""
    files, entries = {}, []
    for case in CASES:
        valid = all(severity != "error" for severity, _, _ in case.problems)
        path = f"{'valid' if valid else 'invalid'}/{case.schema}/{case.name}.json"
        if path in files:
            raise ValueError(f"Two cases are named {path}")
        files[path] = json.dumps(sample(case.schema, case.changes), separators=(",", ":")) + "\n"
        problems = [dict(zip(("severity", "rule", "pointer"), row, strict=True)) for row in case.problems]
        entries.append({"file": path, "schema": f"{case.schema}.json", "valid": valid, "problems": problems})
    lines = ",\n".join(f"    {json.dumps(entry)}" for entry in entries)
    return files | {"manifest.json": f'{{\n  "description": "{_DESCRIPTION}",\n  "cases": [\n{lines}\n  ]\n}}\n'}
