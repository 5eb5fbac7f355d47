"""JSON values and paths into them."""

import json
import math
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, Self, TypeAlias

# Files and responses may hold any shape, so each reader narrows what it needs with isinstance.
Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Json]
FieldPath: TypeAlias = tuple[str | int, ...]

_LAST_MOMENT = datetime(9999, 12, 31, tzinfo=UTC).timestamp()
_COMPACT = json.JSONEncoder(separators=(",", ":")).encode
_PAST_TILDE = re.compile(r"[^\x00-\x7e]+")


class EnvValue(str):
    """The value of `!env NAME`. It is sent like any text, but only its name is ever shown."""

    name: str
    is_set: bool
    # The key that it is the value of, or that its list is.
    key: str

    def __new__(cls, name: str, value: str | None, key: str = "") -> Self:
        self = super().__new__(cls, value or f"!env {name}")
        self.name, self.is_set, self.key = name, bool(value), key
        return self


def is_empty(value: Json) -> bool:
    """Null, "", [] or {}, which the API treats alike. Zero and false are values."""
    return value is None or (isinstance(value, str | list | dict) and not value)


def as_object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def number(value: Json) -> int | None:
    """A count or an amount, which the API gives as a number or as digits."""
    if value is None:
        return None
    try:
        return int(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def value_at(value: Json, *path: str) -> Json:
    """The value under nested keys, or None where the path leads nowhere."""
    for key in path:
        value = as_object(value).get(key)
    return value


def with_value(holder: Json, path: FieldPath, value: Json) -> Json:
    """A copy, since YAML aliases share values."""
    changed, step, rest = holder.copy(), path[0], path[1:]
    changed[step] = with_value(holder[step], rest, value) if rest else value
    return changed


def map_text(value: Json, change: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {name: map_text(member, change) for name, member in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def holds(value: Json, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(value, list) and step < len(value)
    return isinstance(value, dict) and step in value


def format_path(path: FieldPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def describe_type(value: Json) -> str:
    match value:
        case None:
            return "nothing"
        case bool():
            return "true or false"
        case int() | float():
            return "a number"
        case str():
            return "text"
        case list():
            return "a list"
        case _:
            return "a mapping"


def parse_json(data: bytes | str) -> Json:
    """For events, of which there can be millions. An apply has none, and does not import msgspec."""
    import msgspec.json

    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        # msgspec refuses half of a surrogate pair, which a tool's output has if it was cut short.
        return json.loads(data)


def json_lines(values: Iterable[Json]) -> str:
    """In ASCII alone, so that no control character reaches a terminal."""
    import msgspec.json

    items = list(values)
    try:
        text = msgspec.json.Encoder().encode_lines(items).decode()
    except (TypeError, UnicodeEncodeError):
        # It refuses a subclass of `str`, and half of a surrogate pair.
        return "".join(f"{_COMPACT(item)}\n" for item in items)
    if text.isascii() and "\x7f" not in text:
        return text
    return _PAST_TILDE.sub(lambda run: _COMPACT(run[0])[1:-1], text)


def parse_time(value: Json) -> float | None:
    """As text, `.5Z` sorts after `.500001Z`, so times are always parsed."""
    try:
        moment = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def is_earlier(left: Json, right: Json) -> bool:
    """False unless both are times."""
    first, second = parse_time(left), parse_time(right)
    return first is not None and second is not None and first < second


def format_time(moment: float) -> str:
    """RFC 3339. A moment that it cannot spell becomes the nearest that it can."""
    return datetime.fromtimestamp(min(max(moment, 0), _LAST_MOMENT), UTC).isoformat().replace("+00:00", "Z")
