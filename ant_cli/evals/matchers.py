"""Regular expressions and JSON Schemas. Their libraries are slow to import, so each waits until it is needed.

A pattern is tried on text that nobody has seen, and so must have a time limit. `regex` has one; `re` has not.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date
from functools import cache, partial
from typing import Any

from ant_cli.validation.findings import did_you_mean
from ant_cli.values import Json, JsonObject

MOST_SECONDS = 2.0
# Keywords that a validator has no rule of its own for: notes, and parts of other keywords.
_WITHOUT_RULES = (
    *("title", "description", "default", "example", "examples", "deprecated", "readOnly", "writeOnly"),
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs"),
    *("definitions", "discriminator", "contentEncoding", "contentMediaType", "contentSchema"),
    *("then", "else", "minContains", "maxContains", "exclusiveMinimum", "exclusiveMaximum"),
)
# The library checks these by itself. For any other it needs a further package, or passes every value.
_LIBRARY_FORMATS = ("date", "ipv4", "ipv6", "regex", "uuid")
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)"
_LABEL = r"(?!-)[a-z0-9-]{1,63}(?<!-)"
_HOST = rf"(?=.{{1,253}}\Z){_LABEL}(\.{_LABEL})*\.?"
_FORMAT_PATTERNS = {
    "time": _TIME,
    "date-time": rf"(?P<day>\d{{4}}-\d\d-\d\d)T{_TIME}",
    "duration": r"P(\d+W|(?!\Z)(\d+Y)?(\d+M)?(\d+D)?(T(?!\Z)(\d+H)?(\d+M)?(\d+S)?)?)",
    "email": rf"[\w.!#$%&'*+/=?^`{{|}}~-]+@{_HOST}",
    "hostname": _HOST,
    "uri": r"[a-z][a-z0-9+.-]*:[\w.~:/?#\[\]@!$&'()*+,;=%-]*",
}


def fault_in_pattern(pattern: str) -> str | None:
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        return str(error)
    return None


def is_found(pattern: str, text: str) -> bool:
    """Raises TimeoutError, with a message for the report."""
    import regex

    try:
        return regex.search(pattern, text, timeout=MOST_SECONDS, concurrent=True) is not None
    except (TimeoutError, MemoryError):
        raise TimeoutError(f"/{pattern}/ ran out of time; a repeat within a repeat can do that") from None


def fault_in_schema(schema: JsonObject) -> str | None:
    from jsonschema import SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        validators.Draft202012Validator.check_schema({"$schema": schema.get("$schema", "")})
        (draft := validators.validator_for(schema)).check_schema(schema)
        root = DRAFT202012.detect(schema).create_resource(schema)
        resolver, parts = Registry().resolver_with_root(root), [root]
        for part in parts:
            parts += part.subresources()
            if isinstance(part.contents, dict):
                resolver.lookup(part.contents.get("$ref", "#"))
                if fault := _ignored_in(part.contents, [*draft.VALIDATORS, *_WITHOUT_RULES]):
                    return fault
    except SchemaError as error:
        return f"{error.json_path}: {error.message}"
    except Unresolvable as error:
        return f"the $ref {error.ref} is not within it"
    return None


def schema_fault(schema: JsonObject, value: Json) -> str | None:
    """How the value fails to fit. Raises TimeoutError if a pattern takes too long."""
    from jsonschema import exceptions, validators
    from referencing import Registry

    # A `$ref` to a root that names its draft would bring the library's own rules back.
    unnamed = {keyword: it for keyword, it in schema.items() if keyword != "$schema"}
    draft = _with_timed_patterns(validators.validator_for(schema))
    # With a registry of its own, the validator fetches nothing.
    validator = draft(unnamed, registry=Registry(), format_checker=_format_checker())
    error = exceptions.best_match(validator.iter_errors(value))
    return None if error is None else f"{error.json_path}: {error.message}"


def _ignored_in(schema: JsonObject, keywords: list[str]) -> str | None:
    """What a validator would pass over, so that it could never fail."""
    for name in schema:
        if name not in keywords and not name.startswith("x-"):
            hint = did_you_mean(name, keywords) or "a note's name starts with `x-`"
            return f"`{name}` is not a keyword ({hint})"
    formats = [*_LIBRARY_FORMATS, *_FORMAT_PATTERNS]
    if (name := schema.get("format", formats[0])) not in formats:
        return f"the format `{name}` cannot be checked ({did_you_mean(name, formats) or 'use `pattern`'})"
    return None


@cache
def _format_checker() -> Any:
    from jsonschema import FormatChecker

    def fits(pattern: str, value: Json) -> bool:
        if not isinstance(value, str):
            return True
        found = re.fullmatch(pattern, value, re.ASCII | re.IGNORECASE)
        if found and (day := found.groupdict().get("day")):
            date.fromisoformat(day)
        return found is not None

    checker = FormatChecker(_LIBRARY_FORMATS)
    for name, pattern in _FORMAT_PATTERNS.items():
        checker.checks(name, ValueError)(partial(fits, pattern))
    return checker


@cache
def _with_timed_patterns(draft: Any) -> Any:
    from jsonschema import ValidationError, validators

    def pattern(validator: Any, wanted: str, value: Json, schema: JsonObject) -> Iterator[ValidationError]:
        if isinstance(value, str) and not is_found(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    def by_name(validator: Any, patterns: JsonObject, value: Json, schema: JsonObject) -> Iterator[Any]:
        for wanted, inner in patterns.items() if isinstance(value, dict) else ():
            for name in filter(partial(is_found, wanted), value):
                yield from validator.descend(value[name], inner, path=name, schema_path=wanted)

    def others(validator: Any, inner: Json, value: Json, schema: JsonObject) -> Iterator[Any]:
        if isinstance(value, dict):
            patterns, named = schema.get("patternProperties", ()), schema.get("properties", {})
            rest = {name: it for name, it in value.items() if not any(is_found(p, name) for p in patterns)}
            yield from draft.VALIDATORS["additionalProperties"](validator, inner, rest, {"properties": named})

    extend: Callable[..., Any] = validators.extend
    return extend(draft, {"pattern": pattern, "patternProperties": by_name, "additionalProperties": others})
