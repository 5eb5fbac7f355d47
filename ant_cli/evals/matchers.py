"""The tests of a text: for words, for a regular expression and against a JSON Schema.

A pattern is tried on text that nobody has seen, and so must have a time limit. `regex` has one; `re` has not.
It and `jsonschema` are slow to import, so each waits until a case needs it.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from typing import Any, NoReturn

from ant_cli.evals.evidence import Finding, undecided
from ant_cli.redaction import MASK, mask_text
from ant_cli.validation.findings import did_you_mean
from ant_cli.values import Json, JsonObject

MOST_SECONDS = 2.0
IS_MASKED = "in which a secret is masked"
_EXCERPT = 100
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


@dataclass(frozen=True)
class TextTests:
    contains: Sequence[str] = ()
    lacks: Sequence[str] = ()
    matches: Sequence[str] = ()
    schema: Json = None

    @property
    def label(self) -> str:
        return ", ".join(
            [
                *([f"contains {', '.join(map(excerpt, self.contains))}"] if self.contains else []),
                *([f"lacks {', '.join(map(excerpt, self.lacks))}"] if self.lacks else []),
                *(f"matches /{pattern}/" for pattern in self.matches),
                *(["fits the schema"] if self.schema is not None else []),
            ]
        )

    @property
    def has_pattern(self) -> bool:
        return bool(self.matches or self.schema)

    def find(self, text: str, *, is_masked: bool) -> Finding:
        """Where a text is masked, only what is found in the rest of it can be known."""
        text = composed(text)
        pieces = text.split(MASK) if is_masked else [text]
        for unwanted in map(composed, self.lacks):
            if any(unwanted in piece for piece in pieces):
                return Finding(False, f"no {excerpt(unwanted)}", excerpt(text, around=unwanted))
        missing = [it for it in map(composed, self.contains) if not any(it in piece for piece in pieces)]
        if len(pieces) > 1 and (missing or self.lacks or self.matches or self.schema):
            return undecided(f"{excerpt(text)}, {IS_MASKED}")
        if missing:
            other_case = re.search(re.escape(missing[0]), text, re.IGNORECASE)
            got = f"{excerpt(other_case[0])}, in another case" if other_case else excerpt(text)
            return Finding(False, excerpt(missing[0]), got)
        for pattern in self.matches:
            if not is_found(composed(pattern), text):
                return Finding(False, f"a match for /{pattern}/", excerpt(text))
        try:
            fault = self.schema and _mismatch(self.schema, text)
        except (ValueError, RecursionError, OverflowError):
            return Finding(False, "JSON and nothing else", excerpt(text))
        if fault:
            return Finding(False, "JSON that fits the schema", shortened(fault))
        return Finding(True, "", excerpt(text))


def is_text(content: str) -> bool:
    """A spreadsheet or a PDF holds its words in a form that no search finds."""
    return "\0" not in content and not content.startswith("%PDF-")


def excerpt(text: str, around: str = "") -> str:
    start = max(text.find(around) - _EXCERPT // 3, 0) if len(text) > _EXCERPT else 0
    return f'"{"…" if start else ""}{shortened(text[start:])}"' if text.strip() else "no text"


def shortened(text: str) -> str:
    # Masked before it is cut, or half of a token would get through.
    line = " ".join(mask_text(text[: _EXCERPT * 20]).split())
    return line if len(line) <= _EXCERPT else f"{line[: _EXCERPT - 1]}…"


def _not_json(constant: str) -> NoReturn:
    """Python reads NaN, which is within any bounds."""
    raise ValueError(constant)


def composed(text: str) -> str:
    """An é is the same whether it was saved as one character or as two."""
    return unicodedata.normalize("NFC", text)


def pattern_error(pattern: str) -> str | None:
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


def schema_error(schema: JsonObject) -> str | None:
    from jsonschema import SchemaError, validators
    from referencing.exceptions import Unresolvable

    try:
        validators.Draft202012Validator.check_schema({"$schema": schema.get("$schema", "")})
        (draft := validators.validator_for(schema)).check_schema(schema)
        keywords = [*draft.VALIDATORS, *_WITHOUT_RULES]
        return next(filter(None, (_ignored_in(part, keywords) for part in _parts(schema))), None)
    except SchemaError as error:
        return f"{error.json_path}: {error.message}"
    except Unresolvable as error:
        return f"the $ref {error.ref} is not within it"


def _parts(schema: JsonObject) -> list[JsonObject]:
    """The schema and each one within it, also those that only a `$ref` leads to."""
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    draft = DRAFT202012.detect(schema)
    root, found = draft.create_resource(schema), dict[int, JsonObject]()
    resolver, queue = Registry().resolver_with_root(root), [root]
    for part in queue:
        if isinstance(part.contents, dict) and id(part.contents) not in found:
            found[id(part.contents)] = part.contents
            targets = (resolver.lookup(part.contents.get(it, "#")) for it in ("$ref", "$dynamicRef"))
            queue += [*part.subresources(), *(draft.create_resource(it.contents) for it in targets)]
    return list(found.values())


def _mismatch(schema: JsonObject, text: str) -> str | None:
    """How the JSON fails to fit. Raises TimeoutError if a pattern takes too long."""
    from jsonschema import exceptions, validators
    from referencing import Registry

    names: dict[str, Json] = {}
    value = json.loads(text, parse_constant=_not_json, object_hook=lambda it: names.update(it) or it)
    draft = _with_timed_pattern(validators.validator_for(schema))
    # With a registry of its own, the validator fetches nothing.
    validator = draft(_spelled_out(schema, names), registry=Registry(), format_checker=_format_checker())
    error = exceptions.best_match(validator.iter_errors(value))
    return None if error is None else f"{error.json_path}: {error.message}"


def _spelled_out(schema: JsonObject, names: Collection[str]) -> JsonObject:
    """A copy with the names that match in place of `patternProperties`, which several rules try with `re`."""
    copy: JsonObject = json.loads(json.dumps(schema))
    for part in _parts(copy):
        # A part that names its draft would bring the library's own `pattern` back.
        part.pop("$schema", None)
        if "$ref" in part:
            part["$ref"] = part["$ref"].replace("/patternProperties/", "/$defs/")
        for pattern, inner in part.pop("patternProperties", {}).items():
            matched = [name for name in names if is_found(pattern, name)]
            part["properties"] = {name: {} for name in matched} | part.get("properties", {})
            part.setdefault("allOf", []).append({"properties": dict.fromkeys(matched, inner)})
            part.setdefault("$defs", {}).setdefault(pattern, inner)
    return copy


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
def _with_timed_pattern(draft: Any) -> Any:
    from jsonschema import ValidationError, validators

    def pattern(validator: Any, wanted: str, value: Json, schema: JsonObject) -> Iterator[ValidationError]:
        if isinstance(value, str) and not is_found(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    extend: Callable[..., Any] = validators.extend
    # The oldest draft has no `allOf` of its own.
    return extend(draft, {"pattern": pattern, "allOf": validators.Draft7Validator.VALIDATORS["allOf"]})
