"""Files as people really have them give the bundle of the clean file, or a message that names the cause."""

import codecs
import gzip
import json
import math

import pytest

from isaaclab_bench import BundleError, parse_bundle, read_bundle_file, read_bundles
from tests.support.bundles import changed, fixture
from tests.support.older import draft_training

pytestmark = pytest.mark.filterwarnings("ignore::isaaclab_bench.schema.BundleWarning")

TEXT = {"/run/task": "Würfel-立方-🎲", "/run/start_time_utc": "2026-05-28T10:00:00+00:00"}
SHAPES = {name: changed(fixture(name), TEXT) for name in ("runtime", "training-skrl", "play", "startup")}
SHAPES["draft"] = changed(draft_training(), TEXT)


def pretty(data):
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def started(time):
    return lambda data: pretty(changed(data, {"/run/start_time_utc": time})).encode()


VARIANTS = {
    "bom": lambda data: pretty(data).encode("utf-8-sig"),
    "powershell": lambda data: codecs.BOM_UTF16_LE + pretty(data).replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda data: codecs.BOM_UTF16_BE + pretty(data).encode("utf-16-be"),
    "utf-16-le-unmarked": lambda data: pretty(data).encode("utf-16-le"),
    "utf-16-be-unmarked": lambda data: pretty(data).encode("utf-16-be"),
    "utf-32": lambda data: pretty(data).encode("utf-32"),
    "utf-32-be-unmarked": lambda data: pretty(data).encode("utf-32-be"),
    "crlf": lambda data: pretty(data).replace("\n", "\r\n").encode(),
    "minified": lambda data: json.dumps(data, separators=(",", ":")).encode(),
    "reordered": lambda data: pretty(json.loads(pretty(data), object_pairs_hook=lambda p: dict(p[::-1]))).encode(),
    "integers-as-floats": lambda data: pretty(json.loads(pretty(data), parse_int=float)).encode(),
    "zulu": started("2026-05-28T10:00:00Z"),
    "offset": started("2026-05-28T15:30:00+05:30"),
    "offset-on-the-day-before": started("2026-05-27T23:00:00-11:00"),
    "gzip": lambda data: gzip.compress(pretty(data).encode()),
    "gzip-of-utf-16": lambda data: gzip.compress(pretty(data).encode("utf-16")),
    "array-of-one": lambda data: pretty([data]).encode(),
}
BATCHES = {
    "array.json": lambda items: pretty(items).encode(),
    "lines.jsonl": lambda items: "".join(json.dumps(item) + "\r\n\r\n" for item in items).encode(),
    "joined.ndjson": lambda items: b"".join(pretty(item).encode("utf-8-sig") for item in items),
    "appended.JSONL.gz": lambda items: b"".join(gzip.compress(pretty(item).encode()) for item in items),
}


def only_problem(content):
    with pytest.raises(BundleError) as caught:
        parse_bundle(content)
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_bundle_of_the_clean_file(variant, tmp_path):
    for data in SHAPES.values():
        (tmp_path / "run.json").write_bytes(VARIANTS[variant](data))
        bundle = read_bundle_file(tmp_path / "run.json")
        assert bundle.run.task == "Würfel-立方-🎲"
        assert type(bundle.run.seed) is int
        assert bundle == parse_bundle(data)


@pytest.mark.parametrize("name", BATCHES)
def test_several_bundles_in_a_file_come_in_order(name, tmp_path):
    (tmp_path / name).write_bytes(BATCHES[name](list(SHAPES.values())))
    assert read_bundles(tmp_path) == [parse_bundle(data) for data in SHAPES.values()]
    with pytest.raises(BundleError, match="holds 5 bundles; read_bundles"):
        read_bundle_file(tmp_path / name)


@pytest.mark.parametrize("variant", ["crlf", "minified", "bom", "powershell", "gzip", "array-of-one"])
def test_a_file_cut_off_anywhere_is_named_so(variant):
    every_token = {"a": math.nan, "b": math.inf, "c": -math.inf, "d": -1.5e-30, "e": True, "f": False, "g": 'a"\\\n'}
    whole = VARIANTS[variant]({"extra": every_token, "run": SHAPES["runtime"]["run"]})
    last = len(whole) if variant == "gzip" else whole.rindex(b"}")
    rules = {length: only_problem(whole[:length]).rule for length in range(2, last)}
    assert {length: rule for length, rule in rules.items() if rule != "cut-off"} == {}


@pytest.mark.parametrize("content", [b"", b" \r\n", codecs.BOM_UTF8, b'{"run": ' + bytes(100)])
def test_what_a_crash_leaves_behind_is_cut_off_too(content):
    assert only_problem(content).rule == "cut-off"


def test_a_legacy_encoding_and_damaged_gzip_are_named():
    assert "not UTF-8 text at byte 11" in only_problem('{"task": "Würfel"}'.encode("cp1252")).message
    assert "not UTF-8 text at byte 5" in only_problem(codecs.BOM_UTF8 + b'{"\xfc": 1}').message
    packed = bytearray(VARIANTS["gzip"](SHAPES["runtime"]))
    packed[-6] ^= 1
    assert "gzip data is damaged" in only_problem(packed).message


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ('{\r\n  "a": 1\r\n  "b": 2}', 3, 3, "expected `,`"),
        ('\ufeff{"a" 1}', 1, 6, "expected `:`"),
        ('{"a": 1}\n{"a": ?}', 2, 7, "expected value"),
        ('{"a": 1}\n0\n', 2, 1, "trailing characters"),
        ('{"a": 1}\n\ufeff// next', 2, 2, "no comments"),
        ('[{"a": 1}\n {"a": 2}]', 2, 2, "expected `,`"),
        ('{"立方🎲": ?}', 1, 9, "expected value"),
        (r'{"\udc80\u0000": ?, "\udc80": 1}', 1, 18, "expected value"),
        ('{"a": "two\nlines"}', 1, 11, "control character"),
        (r'{"a": "C:\#1"}', 1, 11, "invalid escape"),
        ('{\n // why\n "a": 1}', 2, 2, "no comments"),
        ("```json\n{}\n```", 1, 1, "Markdown fence"),
        ("{'a': 1}", 1, 2, "double quotes"),
        ('{"a": None}', 1, 7, "true, false and null"),
        ("{\n<<<<<<< HEAD\n}", 2, 1, "merge conflict"),
        ("version https://git-lfs.github.com/spec/v1\n", 1, 1, "Git LFS"),
    ],
)
def test_a_syntax_error_gives_line_column_and_cause(text, line, column, cause):
    problem = only_problem(text.encode())
    assert (problem.rule, problem.line, problem.column) == ("syntax", line, column)
    assert str(problem).startswith(f"line {line}, column {column}: not JSON")
    assert cause in problem.message


@pytest.mark.parametrize("text", ['{"a": 1,}', '{"a": [1,\n]}'])
def test_a_trailing_comma_is_named(text):
    assert "trailing comma" in only_problem(text).message
