"""Names the cause of a JSON syntax error, where the parser only says what it expected."""

import json
import re

from isaaclab_bench.schema.problems import BundleError, unreadable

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
