"""Rewrites the conformance corpus and the format reference. Run it through `make generated`."""

import shutil
from pathlib import Path

from scripts.conformance import corpus_files
from scripts.format_reference import format_reference

ROOT = Path(__file__).parents[1]
CORPUS = ROOT / "schemas/conformance"
REFERENCE = ROOT / "docs/format.md"


def main():
    files = {CORPUS / path: text for path, text in corpus_files().items()} | {REFERENCE: format_reference()}
    if CORPUS.exists():
        shutil.rmtree(CORPUS)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
