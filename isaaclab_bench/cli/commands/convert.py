from __future__ import annotations

import argparse
import sys
from pathlib import Path

from isaaclab_bench._files import require_writable_folder
from isaaclab_bench._text import printable
from isaaclab_bench.cli import exit_codes
from isaaclab_bench.cli.conversion import Conversion
from isaaclab_bench.cli.inputs import add_paths, require_existing
from isaaclab_bench.cli.parser import Parser
from isaaclab_bench.cli.printing import print_error, print_json
from isaaclab_bench.formats.names import FORMATTERS
from isaaclab_bench.schema import BundleError
from isaaclab_bench.schema.reading import doubts_about

_EXPORTS = ("csv", "bencher", "github-action")


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    parser.add_argument(
        "--to",
        required=True,
        choices=(*FORMATTERS, *_EXPORTS),
        help=f"schema upgrades to the current version; {', '.join(_EXPORTS)} take all inputs together",
    )
    parser.add_argument("--output_path", type=Path, required=True, metavar="DIR", help="no file in it is overwritten")
    parser.add_json_flag()


def _convert_each(args: argparse.Namespace, written: list[Path], errors: list[str]) -> None:
    conversion = Conversion(args.to, args.output_path)
    for verdict, stem in conversion.sources(args.paths):
        if verdict.bundle is None:
            errors.append(str(BundleError(verdict.problems, verdict.source)))
            continue
        if doubts := doubts_about(verdict.bundle, verdict.problems, verdict.source):
            print(f"warning: {doubts}", file=sys.stderr)
        try:
            written += conversion.write(verdict.bundle, stem)
        except OSError as error:
            errors.append(f"{verdict.source}: cannot write {error.filename}: {error.strerror}")
        except ValueError as error:
            errors.append(f"{verdict.source}: cannot be written as {args.to}: {error}")


def run(args: argparse.Namespace) -> int:
    require_existing(args.paths)
    require_writable_folder(args.output_path)
    written: list[Path] = []
    errors: list[str] = []
    if args.to in _EXPORTS:
        from isaaclab_bench.cli.exporting import export  # It loads SciPy, which the other formats can do without.

        export(args.paths, args.to, args.output_path, written, errors)
    else:
        _convert_each(args, written, errors)
    for error in errors:
        print_error(error)
    if args.json:
        print_json({"output_paths": list(map(str, written)), "errors": errors})
    else:
        for path in written:
            print(f"wrote {printable(path)}")
    return exit_codes.FAILED if errors else exit_codes.OK
