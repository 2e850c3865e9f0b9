"""Rewrites the conformance corpus and the two references. Run it through `make generated`."""

import shutil
from pathlib import Path

from scripts.conformance import corpus_files
from scripts.format_reference import format_reference
from scripts.option_reference import option_reference

ROOT = Path(__file__).parents[1]
CORPUS = ROOT / "schemas/conformance"
REFERENCE = ROOT / "docs/format.md"
OPTIONS = ROOT / "docs/options.md"


def main():
    files = {CORPUS / path: text for path, text in corpus_files().items()}
    files |= {REFERENCE: format_reference(), OPTIONS: option_reference()}
    if CORPUS.exists():
        shutil.rmtree(CORPUS)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
