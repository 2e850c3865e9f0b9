"""Reads bundles from text, data, files and folders."""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from isaaclab_bench.schema.draft import DRAFT_TYPES
from isaaclab_bench.schema.models.base import READING
from isaaclab_bench.schema.models.bundles import BUNDLE_TYPES, BenchmarkBundle
from isaaclab_bench.schema.models.rules import KNOWN_VERSIONS
from isaaclab_bench.schema.pointers import pointer, resolve
from isaaclab_bench.schema.storage import decoding
from isaaclab_bench.schema.storage.checking import find_errors, find_warnings
from isaaclab_bench.schema.storage.flat.copies import Trace, copies_among, trace_of
from isaaclab_bench.schema.storage.flat.importing import bundle_data
from isaaclab_bench.schema.storage.flat.rows import FAULT, Rows, fault
from isaaclab_bench.schema.storage.folders import is_cut_flat_file, is_stray, json_files, strays_notice
from isaaclab_bench.schema.storage.kinds import is_draft, is_flat, kind_of, other_format
from isaaclab_bench.schema.storage.problems import BundleError, BundleWarning, Problem, show_value, unreadable
from isaaclab_bench.schema.storage.upgrades import is_outdated, upgraded
from isaaclab_bench.schema.unmeasured import mark_non_finite, without_non_finite

Content = str | bytes | bytearray | Mapping[str, Any] | list[Any]

_ENCODED = (str, bytes, bytearray)
_MAX_ERRORS_LISTED = 10_000
_FPS_RULES = ("fps-is-work-over-time", "draft-fps-is-work-over-time")
_OTHER_MAJOR = re.compile(r"(?!1\.)[0-9]+\.[0-9.]+").fullmatch


@dataclass(frozen=True)
class Checked:
    """The result of checking one bundle, or a file that holds none."""

    source: str | None
    """The file, with the bundle's number if it holds several."""
    bundle: BenchmarkBundle | None
    """The bundle, or None if there is an error."""
    problems: tuple[Problem, ...]
    is_one_of_many: bool = field(default=False, compare=False, repr=False, kw_only=True)
    """It was found in a folder, or in a file with other bundles of which one is valid."""
    is_from_flat_file: bool = field(default=False, compare=False, repr=False, kw_only=True)
    """It was imported just now. `check_path` and `check_content` import nothing."""

    @property
    def is_other_format(self) -> bool:
        return any(problem.rule == "other-format" for problem in self.problems)


def parse_bundle(content: Content) -> BenchmarkBundle:
    """Read the bundle in JSON text, in bytes of any usual encoding, or in a dict. Raises `BundleError`."""
    return _parse_one(content, None)


def read_bundle_file(path: str | os.PathLike[str]) -> BenchmarkBundle:
    """Read and upgrade a bundle of any kind. Raises `BundleError`, or `OSError` for an unreadable file."""
    return _parse_one(_read(path), os.fspath(path))


def read_bundles(path: str | os.PathLike[str]) -> list[BenchmarkBundle]:
    """Read all bundles in a file or folder. Raises `BundleError` at the first bad one."""
    Path(path).stat()
    bundles = []
    for result in check_path(path):
        if result.bundle is None:
            raise BundleError(result.problems, result.source)
        if doubts := doubts_about(result.bundle, result.problems, result.source):
            warnings.warn(doubts, BundleWarning, stacklevel=2)
        bundles.append(result.bundle)
    return bundles


def check_content(content: Content, source: str | None = None) -> Iterator[Checked]:
    """Yield the errors and warnings of each bundle in `content`. Bad data raises no exception."""
    return check_runs(content, source, importing=False)


def check_runs(content: Content, source: str | None, *, importing: bool) -> Iterator[Checked]:
    """With `importing`, the run of a flat file counts as a bundle."""
    try:
        documents = _documents(content)
    except BundleError as error:
        documents = _line_by_line(content, error)
    flat = [_rows_of_a_run(data) if importing else None for data in documents]
    results = [
        _check_flat(rows) if rows else _check_document(data, is_decoded=isinstance(content, _ENCODED))
        for data, rows in zip(documents, flat, strict=True)
    ]
    is_one_of_many = len(results) > 1 and any(bundle is not None for bundle, _ in results)
    for index, (bundle, problems) in enumerate(results):
        numbered = _numbered(source, index, len(results))
        yield Checked(numbered, bundle, problems, is_one_of_many=is_one_of_many, is_from_flat_file=bool(flat[index]))


def check_file(path: str | os.PathLike[str], *, importing: bool = False) -> Iterator[Checked]:
    try:
        content = _read(path)
    except BundleError as error:
        yield Checked(os.fspath(path), None, error.problems)
    except OSError as error:
        yield Checked(os.fspath(path), None, unreadable("unreadable", f"cannot be read: {error.strerror}").problems)
    else:
        yield from check_runs(content, os.fspath(path), importing=importing)


def check_files(
    path: Path, strays: list[Path], *, importing: bool = False, skips: Callable[[Path], bool] = lambda _: False
) -> Iterator[tuple[Path, list[Checked]]]:
    """Yield each file at `path` with its results.

    In a folder, the files of the other formatters are skipped, and those that cannot be bundles go to `strays`.
    With `importing`, the flat files that hold a run follow the bundles, unless another file holds that run too.
    """
    if not path.is_dir():
        yield path, list(check_file(path, importing=importing))
        return
    unlisted: list[OSError] = []
    stored: list[Trace] = []
    flat: dict[tuple[Path, int], Trace] = {}
    for file in (file for file in json_files(path, unlisted) if not skips(file)):
        results = _check_found(file, importing=importing)
        if all(result.is_other_format for result in results):
            continue
        if all(result.bundle is None for result in results) and _is_stray(file, results, importing=importing):
            strays.append(file)
            continue
        flat |= {(file, at): trace_of(each.bundle) for at, each in enumerate(results) if each.bundle and _waits(each)}
        if others := [result for result in results if not _waits(result)]:
            stored += (trace_of(each.bundle) for each in others if importing and each.bundle)
            yield file, others
    copies = copies_among([*stored, *flat.values()], len(stored)) if flat else set()
    wanted = dict.fromkeys(place for at, place in enumerate(flat, len(stored)) if at not in copies)
    for file in dict.fromkeys(file for file, _ in wanted):  # They are read again, so that thousands fit in memory.
        yield file, [each for at, each in enumerate(_check_found(file, importing=True)) if (file, at) in wanted]
    for error in unlisted:
        problems = unreadable("unreadable", f"cannot be listed: {error.strerror}").problems
        yield Path(error.filename), [Checked(error.filename, None, problems, is_one_of_many=True)]


def check_path(path: str | os.PathLike[str]) -> Iterator[Checked]:
    """Yield the errors and warnings of each bundle in a file or folder. Bad data raises no exception.

    One `BundleWarning` names the files of a folder that were passed over, since they cannot be bundles.
    """
    return check_stored(path, importing=False)


def check_stored(path: str | os.PathLike[str], *, importing: bool) -> Iterator[Checked]:
    strays: list[Path] = []
    for _, results in check_files(Path(path), strays, importing=importing):
        yield from results
    if strays:
        warnings.warn(strays_notice(strays), BundleWarning, stacklevel=2)


def doubts_about(bundle: BenchmarkBundle, problems: Iterable[Problem], source: str | None) -> str | None:
    """Return a one-line warning about non-finite values and an upgraded file's inconsistent rates, if any."""
    rules = ("non-finite", *_FPS_RULES) if _was_upgraded(bundle) else ("non-finite",)
    doubts = [problem for problem in problems if problem.rule in rules]
    more = f", and {len(doubts) - 1} more" if len(doubts) > 1 else ""
    return f"{BundleError(doubts[:1], source)}{more}" if doubts else None


def model_of(data: dict[str, Any]) -> Any:
    if is_draft(data):
        return DRAFT_TYPES["startup" if "phases" in data else "training"]
    return BUNDLE_TYPES[kind_of(data)]


def validated(model: Any, data: dict[str, Any]) -> Any:
    try:
        return model.model_validate(data, context=READING)
    except ValidationError as error:
        if error.error_count() > _MAX_ERRORS_LISTED:
            raise _too_many_errors(error, data) from None
        raise BundleError(find_errors(model, data)) from None


def _read(path: str | os.PathLike[str]) -> bytes:
    with Path(path).open("rb") as file:
        try:
            decoding.check_size(os.fstat(file.fileno()).st_size)
            return decoding.read_bounded(file)
        except BundleError as error:
            raise BundleError(error.problems, os.fspath(path)) from None


def _check_found(file: Path, *, importing: bool) -> list[Checked]:
    """A pipe or a device is read only if it is named, since it may never end."""
    if os.path.exists(file) and not file.is_file():  # noqa: PTH110 - `Path.exists` raises in a closed folder.
        problems = unreadable("unreadable", "cannot be read: it is a pipe or a device").problems
        return [Checked(str(file), None, problems, is_one_of_many=True)]
    return [replace(result, is_one_of_many=True) for result in check_file(file, importing=importing)]


def _is_stray(file: Path, results: list[Checked], *, importing: bool) -> bool:
    if any(result.is_from_flat_file for result in results):
        return False
    return is_stray(file) and not (importing and is_cut_flat_file(file))


def _waits(result: Checked) -> bool:
    """Only when a folder has been read is it known whether an imported run is a copy."""
    return result.is_from_flat_file and result.bundle is not None


def _rows_of_a_run(data: Any) -> Rows | None:
    return rows if is_flat(data) and (rows := Rows(data)).kind else None


def _check_flat(rows: Rows) -> tuple[BenchmarkBundle | None, tuple[Problem, ...]]:
    try:
        bundle, problems = _load(bundle_data(rows), is_decoded=False, with_warnings=False)
        _require_readable_once_written(bundle)
    except BundleError as error:
        # The pointers of a bundle's errors lead nowhere in a flat file.
        return None, tuple(
            each if each.rule == FAULT else fault(f"in its bundle, {each}").problems[0] for each in error.problems
        )
    return bundle, tuple(problems)


def _parse_one(content: Content, source: str | None) -> BenchmarkBundle:
    try:
        documents = _documents(content)
        if len(documents) > 1:
            raise unreadable("several", f"holds {len(documents)} bundles; read_bundles() returns them all")
        bundle, problems = _load(documents[0], is_decoded=isinstance(content, _ENCODED), with_warnings=False)
    except BundleError as error:
        raise BundleError(error.problems, source) from None
    if problems and (doubts := doubts_about(bundle, problems, source)):
        warnings.warn(doubts, BundleWarning, stacklevel=3)
    return bundle


def _check_document(data: Any, *, is_decoded: bool) -> tuple[BenchmarkBundle | None, tuple[Problem, ...]]:
    if isinstance(data, BundleError):
        return None, data.problems
    try:
        bundle, problems = _load(data, is_decoded=is_decoded, with_warnings=True)
    except BundleError as error:
        return None, error.problems
    return bundle, tuple(problems)


def _line_by_line(content: Content, error: BundleError) -> list[Any]:
    """Return the documents of JSON Lines, with an error for each damaged line. Other content is one error."""
    if not (isinstance(content, str | bytes) and error.problems[0].line):
        return [error]
    documents: list[Any] = []
    for number, line in enumerate(decoding.json_lines(content), start=1):
        try:
            documents += _documents(line) if line.strip() else ()
        except BundleError as fault:
            documents.append(BundleError(replace(each, line=each.line and number) for each in fault.problems))
    try:
        decoding.check_entries(len(documents))
    except BundleError:
        return [error]
    return documents if any(isinstance(each, BundleError) for each in documents) else [error]


def _documents(content: Content) -> list[Any]:
    if isinstance(content, _ENCODED):
        values = decoding.decode_json(bytes(content) if isinstance(content, bytearray) else content)
    else:
        values = [dict(content) if isinstance(content, Mapping) else content]
        decoding.check_nesting(values[0])
    if len(values) == 1 and type(values[0]) is dict:
        return values
    documents: list[Any] = []
    for value in values:
        is_batch = isinstance(value, list) and value and isinstance(value[0], dict) and not other_format(value)
        documents += value if is_batch else [value]
    decoding.check_entries(len(documents))
    return documents


def _numbered(source: str | None, index: int, count: int) -> str | None:
    return source if count == 1 else f"{source or 'input'} (bundle {index + 1} of {count})"


def _load(data: Any, *, is_decoded: bool, with_warnings: bool) -> tuple[BenchmarkBundle, list[Problem]]:
    _require_bundle(data)
    model = model_of(data)
    kind = model.kind
    non_finite: dict[str, str] = {}
    try:
        bundle = model.model_validate(data, strict=is_decoded or None, context=READING)
    except ValidationError:
        bundle = None  # Leaves the handler first, which frees one error for each NaN.
    if bundle is None:
        data, non_finite = without_non_finite(data, kind)
        bundle = validated(model, data)
    problems = [
        Problem("warning", "non-finite", location, "is not finite, and is read as unmeasured", word)
        for location, word in non_finite.items()
    ]
    if is_outdated(bundle):
        bundle = upgraded(bundle)
        _require_readable_once_written(bundle)
    if with_warnings or _was_upgraded(bundle):
        problems += find_warnings(model, data)
    if non_finite:
        marked = bundle.model_dump()
        mark_non_finite(marked, kind, non_finite)
        bundle = validated(type(bundle), marked)
    return bundle, problems


def _require_bundle(data: Any) -> None:
    if type(data) is dict and "run" in data and data.get("schema_version") in KNOWN_VERSIONS:
        return
    if description := other_format(data):
        remedy = (
            "`convert --to schema` imports it" if _rows_of_a_run(data) else "Bundles come from the schema formatter"
        )
        raise unreadable("other-format", f"not a bundle: this is {description}. {remedy}")
    if not isinstance(data, dict):
        raise BundleError([Problem("error", "schema", "", "not a bundle: should be an object", show_value(data))])
    if not data.keys() & {"run", "versions", "hardware"}:
        raise BundleError([Problem("error", "schema", "/run", "not a bundle: has no run, versions or hardware")])
    version = data.get("schema_version")
    if isinstance(version, str) and _OTHER_MAJOR(version):
        message = f"schema version {version} is another major version; this release reads 1.x"
        raise BundleError([Problem("error", "schema", "/schema_version", message)])


def _require_readable_once_written(bundle: BenchmarkBundle) -> None:
    """Check the limits again, since an upgrade keeps the values it replaces deeper and under longer keys."""
    if bundle.evidence and bundle.evidence.source:
        decoding.decode_json(json.dumps({"evidence": {"source": {"replaced": bundle.evidence.source.replaced}}}))


def _was_upgraded(bundle: BenchmarkBundle) -> bool:
    return bundle.evidence is not None and bundle.evidence.source is not None


def _too_many_errors(error: ValidationError, data: dict[str, Any]) -> BundleError:
    """Report only the count and the first error. `errors()` would take gigabytes for a long curve of the wrong type."""
    first, _ = json.JSONDecoder().raw_decode(error.json(include_url=False, include_input=False), 1)
    location = pointer(first["loc"])
    message = f"the first of {error.error_count():,} errors, which are too many to list: {first['msg']}"
    return BundleError([Problem("error", "schema", location, message, show_value(resolve(data, location)))])
