"""Finds where a schema or its rules could refuse what an earlier one accepted. In doubt, it reports."""

import operator

_ANNOTATIONS = {"$schema", "$defs", "title", "description", "default"}
_NUMBERS = {"number", "integer"}
_TYPES = {"object", "array", "string", "boolean", "null", *_NUMBERS}
# For each bound, the earlier keywords that can imply it.
_BOUNDS = {
    "minimum": {"minimum": operator.ge, "exclusiveMinimum": operator.ge},
    "exclusiveMinimum": {"minimum": operator.gt, "exclusiveMinimum": operator.ge},
    "maximum": {"maximum": operator.le, "exclusiveMaximum": operator.le},
    "exclusiveMaximum": {"maximum": operator.lt, "exclusiveMaximum": operator.le},
}
_APPLIES_TO = {
    **dict.fromkeys(_BOUNDS, _NUMBERS),
    **dict.fromkeys(("properties", "required", "additionalProperties"), frozenset({"object"})),
    **dict.fromkeys(("items", "minItems", "maxItems"), frozenset({"array"})),
    **dict.fromkeys(("pattern", "minLength", "maxLength"), frozenset({"string"})),
}


def _plain(schema, definitions):
    """Without annotations, and with each reference replaced by its target."""
    if isinstance(schema, list):
        return [_plain(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {}
    for keyword, value in schema.items():
        if keyword == "properties":
            plain[keyword] = {name: _plain(part, definitions) for name, part in value.items()}
        elif keyword == "const":
            plain["enum"] = [value]
        elif keyword not in _ANNOTATIONS:
            plain[keyword] = _plain(value, definitions)
    if target := plain.pop("$ref", None):
        plain["allOf"] = [_plain(definitions[target.rpartition("/")[2]], definitions), *plain.get("allOf", ())]
    return plain


def _clauses(*schemas):
    """Flat schemas that must all hold."""
    for schema in schemas:
        if schema is False:
            yield {"type": []}
        elif schema is not True:
            yield {keyword: value for keyword, value in schema.items() if keyword != "allOf"}
            yield from _clauses(*schema.get("allOf", ()))


def _types(*clauses):
    allowed = set(_TYPES)
    for names in (clause["type"] for clause in clauses if "type" in clause):
        names = {names} if isinstance(names, str) else set(names)
        allowed &= names | _NUMBERS if "number" in names else names
    return allowed


def _stated(old, keyword):
    return [clause[keyword] for clause in old if keyword in clause]


def _is_implied(old, keyword, value):
    if keyword == "type":
        return _types(*old) <= _types({"type": value})
    if keyword == "enum":
        return any(all(choice in value for choice in choices) for choices in _stated(old, "enum"))
    if keyword == "required":
        return set(value) <= {name for names in _stated(old, keyword) for name in names}
    if keyword in _BOUNDS:
        return any(implies(bound, value) for name, implies in _BOUNDS[keyword].items() for bound in _stated(old, name))
    return value in _stated(old, keyword)


def _in_properties(old, new, at):
    for name, part in new.get("properties", {}).items():
        before = [known[name] for known in _stated(old, "properties") if name in known]
        before = before or [rest for rest in _stated(old, "additionalProperties") if rest is not True]
        # Only this package writes keys into `evidence`. Elsewhere a file may already hold the key, with any value.
        if before or not f"{at}/".startswith("/evidence/"):
            yield from _narrowings(list(_clauses(*before)), part, f"{at}/{name}")


def _in_clause(old, new, at):
    for keyword, value in new.items():
        if keyword in ("then", "else") or not _types(*old) & _APPLIES_TO.get(keyword, _TYPES):
            continue
        if keyword == "properties":
            yield from _in_properties(old, new, at)
        elif keyword in ("items", "additionalProperties"):
            yield from _narrowings(list(_clauses(*_stated(old, keyword))), value, f"{at}/*")
        elif keyword == "anyOf":
            alike = [branch for branch in value if _types(*_clauses(branch)) & _types(*old)] or value
            yield from min((list(_narrowings(old, branch, at)) for branch in alike), key=len)
        elif keyword == "if":
            same = [clause for clause in old if clause.get("if") == value]
            for branch in ("then", "else"):
                yield from _narrowings(list(_clauses(*_stated(same, branch))), new.get(branch, True), at)
        elif not _is_implied(old, keyword, value):
            yield f"{at}: {keyword} is new or narrower"


def _narrowings(old, new, at):
    choice = next((clause for clause in old if "anyOf" in clause), None)
    if choice is None:
        for clause in _clauses(new):
            yield from _in_clause(old, clause, at)
        return
    rest = [{key: value for key, value in clause.items() if clause is not choice or key != "anyOf"} for clause in old]
    for branch in choice["anyOf"]:
        yield from _narrowings([*rest, *_clauses(branch)], new, at)


def schema_narrowings(old, new):
    before, after = (_plain(schema, schema.get("$defs")) for schema in (old, new))
    return sorted(set(_narrowings(list(_clauses(before)), after, "")))


def rule_narrowings(old, new):
    """Each error rule that is new, changed or moved, unless its object is itself a new part of `evidence`."""

    def errors(document):
        return [
            (rule["id"], at, rule["holds"])
            for rule in document["rules"]
            if rule["severity"] == "error"
            for at in rule["at"]
        ]

    known, before = {at for entry in old["known_keys"] for at in entry["at"]}, errors(old)
    return [
        f"{at}: the error {name} is new or changed"
        for name, at, holds in errors(new)
        if (name, at, holds) not in before and (at in known or not at.startswith("/evidence/"))
    ]
