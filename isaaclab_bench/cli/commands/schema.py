"""`schema` prints, writes or checks the JSON Schemas."""

from __future__ import annotations

import argparse
from pathlib import Path

from isaaclab_bench._files import require_writable_folder, write_atomically
from isaaclab_bench._text import plural, printable
from isaaclab_bench.cli.output import ExitCode, print_error, print_json
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.schema import SCHEMA_VERSION
from isaaclab_bench.schema.export import as_file, published_files


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        metavar="NAME",
        help="such as runtime, or sweep for sweep files (default: bundle, which is any kind)",
    )
    add = parser.one_of()
    add("--list", action="store_true", help="list the names")
    add("--output_path", type=Path, metavar="DIR", help="write NAME, or all schemas, into a folder")
    add("--check", type=Path, metavar="DIR", help="fail if the files in a folder are out of date")
    parser.add_json_flag()


def _file_named(name: str, files: dict[str, str]) -> str:
    for candidate in (name, f"{name}.json", f"{name}-{SCHEMA_VERSION}.json"):
        if candidate in files:
            return candidate
    names = [file.removesuffix(".json") for file in files]
    raise UsageError(f"Unknown schema {name!r}.{did_you_mean(name, names)} Choose from {', '.join(names)}.")


def _print_lines(key: str, lines: list[str], *, as_json: bool) -> None:
    if as_json:
        print_json({key: lines})
    else:
        print(*map(printable, lines), sep="\n")


def _check(folder: Path, files: dict[str, str], *, as_json: bool) -> int:
    if not folder.is_dir():
        raise UsageError(f"No such folder: {folder}")

    def is_current(path: Path, text: str) -> bool:
        return path.is_file() and path.read_text(encoding="utf-8", errors="replace") == text

    stale = [name for name, text in files.items() if not is_current(folder / name, text)]
    if as_json:
        print_json({"out_of_date": stale})
    elif stale:
        print_error(f"Out of date in {folder}: {', '.join(stale)}. Run: isaaclab-bench schema --output_path {folder}")
    else:
        print(f"{plural(len(files), 'file')} up to date")
    return ExitCode.FAILED if stale else ExitCode.OK


def _sweep_file() -> str:
    """It is for editors, and no part of the bundle format."""
    from isaaclab_bench.experiments.sweep.definition import sweep_schema

    return as_file(sweep_schema())


def run(args: argparse.Namespace) -> int:
    files = published_files()
    if args.list or args.name in ("sweep", "sweep.json"):
        files["sweep.json"] = _sweep_file()
    if args.name or not (args.list or args.check or args.output_path):
        name = _file_named(args.name or "bundle", files)
        files = {name: files[name]}
    if args.check:
        return _check(args.check, files, as_json=args.json)
    if args.list:
        _print_lines("names", [name.removesuffix(".json") for name in files], as_json=args.json)
    elif args.output_path:
        require_writable_folder(args.output_path)
        for name, text in files.items():
            write_atomically(args.output_path / name, text)
        _print_lines("output_paths", [str(args.output_path / name) for name in files], as_json=args.json)
    else:
        print(*files.values(), end="")
    return ExitCode.OK
