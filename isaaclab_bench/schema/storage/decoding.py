"""From bytes as people really save them to JSON values, within stated limits."""

import codecs
import io
import json
import re
from typing import IO, Any

from isaaclab_bench.schema.pointers import pointer, walk
from isaaclab_bench.schema.storage.problems import BundleError, Problem, show_value, unreadable
from isaaclab_bench.schema.storage.quick_decoding import usual_object

_WORD_STARTS = "|".join(
    word[:length]
    for word in ("true", "false", "null", "NaN", "Infinity", "-Infinity")
    for length in range(1, len(word))
)
# A crash can leave zero bytes where the rest of the file should be.
_UNFINISHED_TOKEN = re.compile(rf"(?:[-+.eE0-9]*|{_WORD_STARTS}|\\?u[0-9a-fA-F]{{0,4}})[\s\x00]*")
_CAUSES = (
    (("//", "/*", "#"), "JSON has no comments"),
    (("```",), "remove the Markdown fence around it"),
    (("'", "\u201c", "\u201d"), "text needs straight double quotes"),
    (("True", "False", "None"), "JSON spells these true, false and null"),
    (("<<<<<<<",), "it holds a merge conflict"),
    (("version https://git-lfs",), "this is a Git LFS pointer; run git lfs pull"),
)


def _cause(error: json.JSONDecodeError) -> str:
    text, position = error.doc, error.pos
    if text.startswith(("}", "]"), position) and text[:position].rstrip().endswith(","):
        return "Illegal trailing comma"  # Python 3.13 says so itself.
    causes = (cause for starts, cause in _CAUSES if text.startswith(starts, position))
    return next(causes, error.msg.removesuffix(" at"))


def explained(error: json.JSONDecodeError) -> BundleError:
    text = error.doc
    if text.startswith("|---", error.pos) and "Summary Report" in text[:1000]:
        return unreadable("other-format", "not a bundle: this is the table that the summary formatter prints")
    ends_early = error.msg.startswith("Unterminated string") or _UNFINISHED_TOKEN.fullmatch(text, error.pos)
    if ends_early and error.msg != "Extra data":
        rule, message = "cut-off", "the JSON ends early: the file is cut off"
    else:
        rule, message = "syntax", f"not JSON: {_cause(error)}"
    return unreadable(rule, message, line=error.lineno, column=error.colno)


MAX_BYTES = 256 * 2**20
MAX_DEPTH = 64
MAX_KEY_LENGTH = 1000

_GZIP_MAGIC = b"\x1f\x8b"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_skip_space = re.compile("[ \t\r\n\ufeff]*").match


def too_large() -> BundleError:
    return unreadable("size-limit", f"larger than the limit of {MAX_BYTES // 2**20} MiB, unpacked")


def read_bounded(stream: IO[bytes] | io.BufferedIOBase) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**20):
        size += len(chunk)
        if size > MAX_BYTES:
            raise too_large()
        chunks.append(chunk)
    return b"".join(chunks)


def _unpacked(packed: bytes) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
            return read_bounded(stream)
    except EOFError:
        raise unreadable("cut-off", "the gzip data ends early: the file is cut off") from None
    except (OSError, zlib.error) as error:
        raise unreadable("encoding", f"the gzip data is damaged: {error}") from None


def _encoding(raw: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if raw.startswith(mark):
            return encoding
    # JSON starts with an ASCII character, so a zero byte beside it gives UTF-16 away.
    if len(raw) > 1 and (raw[0] == 0) != (raw[1] == 0):
        return "utf-16-be" if raw[0] == 0 else "utf-16-le"
    return "utf-8"


def decode_text(raw: bytes) -> str:
    if raw.startswith(_GZIP_MAGIC):
        raw = _unpacked(raw)
    encoding = _encoding(raw)
    try:
        return raw.decode(encoding).removeprefix("\ufeff")  # An editor counts no column for the mark.
    except UnicodeDecodeError as error:
        if error.reason in ("unexpected end of data", "truncated data"):
            raise unreadable("cut-off", "the text ends inside a character: the file is cut off") from None
        message = f"not {encoding.upper()} text at byte {error.start}; save it as UTF-8"
        raise unreadable("encoding", message) from None


class _DuplicateKeyError(Exception):
    pass


def _require_short_keys(pairs: list[tuple[str, Any]]) -> None:
    """The pointer of each problem inside an object or array repeats its key, which would cost quadratic memory."""
    for key, value in pairs:
        if len(key) > MAX_KEY_LENGTH and isinstance(value, dict | list):
            limit = f"is longer than the limit of {MAX_KEY_LENGTH:,} characters"
            raise unreadable("size-limit", f"the key {show_value(key)} {limit}")


def _unique_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len("".join(members)) > MAX_KEY_LENGTH:
        _require_short_keys(pairs)
    if len(members) != len(pairs):
        raise _DuplicateKeyError
    return members


class _Members(dict[str, Any]):
    """An object that remembers which of its keys came twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        _require_short_keys(pairs)
        self.repeated: dict[str, None] = {}
        for key, value in pairs:
            if key in self:
                self.repeated[key] = None
            self[key] = value


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_object)


def _duplicate_keys(text: str, start: int) -> BundleError:
    value, _ = json.JSONDecoder(object_pairs_hook=_Members).raw_decode(text, start)
    require_shallow(value)
    line = text.count("\n", 0, start) + 1
    where = f" in the JSON that starts on line {line}" if line > 1 else ""
    return BundleError(
        Problem("error", "duplicate-key", pointer((*steps, key)), f"duplicate key{where}: either value may be meant")
        for steps, members in walk(value)
        if isinstance(members, _Members)
        for key in members.repeated
    )


def _too_deep() -> BundleError:
    return unreadable("depth-limit", f"nested deeper than the limit of {MAX_DEPTH} levels")


def require_shallow(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        # Keyed by identity, so that Python data which holds itself many times cannot multiply.
        level = [
            *{
                id(child): child
                for parent in level
                for child in (parent.values() if isinstance(parent, dict) else parent)
                if isinstance(child, (dict, list))
            }.values()
        ]
        if not level:
            return
    raise _too_deep()


def _next_value(text: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except _DuplicateKeyError:
        raise _duplicate_keys(text, start) from None


def _after_space(text: str, position: int) -> int:
    space = _skip_space(text, position)
    return space.end() if space else position


def decode_json(content: str | bytes) -> list[Any]:
    """The JSON values in a file: one, or several if it is JSON Lines."""
    if len(content) > MAX_BYTES:
        raise too_large()
    text = content if isinstance(content, str) else decode_text(content)
    if (usual := usual_object(text, MAX_DEPTH, MAX_KEY_LENGTH)) is not None:
        return [usual]
    values = []
    position = _after_space(text, 0)
    try:
        while position < len(text):
            value, end = _next_value(text, position)
            if text.count("{", position, end) + text.count("[", position, end) > MAX_DEPTH:
                require_shallow(value)
            values.append(value)
            position = _after_space(text, end)
            if position < len(text) and text[position] not in "{[":
                raise json.JSONDecodeError("Extra data", text, position)
    except json.JSONDecodeError as error:
        raise explained(error) from None
    except RecursionError:
        raise _too_deep() from None
    except BundleError:
        raise
    except ValueError:
        raise unreadable("size-limit", "holds an integer with thousands of digits") from None
    if not values:
        raise unreadable("cut-off", "the file is empty")
    return values
