"""Validators for request bodies, which combine to describe each one.

A validator takes a value and its field path. It returns the value in its normal form, or raises a 400
that starts with the path.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from typing import Any

from .errors import invalid
from .formats import timestamp

Json = dict[str, Any]
Validator = Callable[[Any, str], Any]
Fields = Mapping[str, Validator]

_NO_FIELDS: Fields = {}
_EARLIEST, _LATEST = datetime(MINYEAR, 1, 2, tzinfo=UTC), datetime(MAXYEAR, 12, 30, tzinfo=UTC)


def text(least: int = 0, most: int | None = None) -> Validator:
    def check(value: Any, path: str) -> str:
        if not isinstance(value, str):
            raise invalid(path, "must be a string")
        _check_size(len(value), least, most, path, "characters")
        return value

    return check


def matching(pattern: str, expectation: str) -> Validator:
    regex = re.compile(pattern)

    def check(value: Any, path: str) -> str:
        if not isinstance(value, str) or not regex.fullmatch(value):
            raise invalid(path, f"must be {expectation}")
        return value

    return check


def id_with(prefix: str) -> Validator:
    """What passes is not a pasted secret, so later messages may quote it."""
    return matching(rf"{prefix}_[A-Za-z0-9_]{{1,64}}", f"an id that starts with {prefix}_")


def integer(least: int, most: int = 2**31 - 1) -> Validator:
    def check(value: Any, path: str) -> int:
        if type(value) is not int or not least <= value <= most:
            raise invalid(path, f"must be an integer from {least} to {most}")
        return value

    return check


def boolean(value: Any, path: str) -> bool:
    if not isinstance(value, bool):
        raise invalid(path, "must be true or false")
    return value


def instant(value: Any, path: str) -> str:
    try:
        parsed = datetime.fromisoformat(value)
        if parsed.tzinfo:
            # Kept clear of the calendar's ends, where a change of zone or a microsecond would overflow.
            return timestamp(min(max(parsed, _EARLIEST), _LATEST))
    except (TypeError, ValueError):
        pass
    raise invalid(path, "must be an RFC 3339 timestamp, such as 2026-01-31T09:00:00Z")


def mapping(value: Any, path: str) -> Json:
    if not isinstance(value, dict):
        raise invalid(path, "must be an object")
    return value


def one_of(*choices: str) -> Validator:
    def check(value: Any, path: str) -> Any:
        if value not in choices:
            raise invalid(path, f"not a valid value; expected one of {', '.join(sorted(choices))}")
        return value

    return check


def array(
    item: Validator, least: int = 0, most: int | None = None, *, unique: str | None = None
) -> Validator:
    """`unique` names a field in which no two items may agree."""

    def check(value: Any, path: str) -> list[Any]:
        if not isinstance(value, list):
            raise invalid(path, "must be an array")
        _check_size(len(value), least, most, path, "entries")
        items = [item(entry, f"{path}[{index}]") for index, entry in enumerate(value)]
        if unique:
            refuse_repeats((f"{path}[{index}].{unique}", entry[unique]) for index, entry in enumerate(items))
        return items

    return check


def record(
    required: Fields = _NO_FIELDS, optional: Fields = _NO_FIELDS, *, keep_nulls: bool = False
) -> Validator:
    """An object with no other fields. A null counts as omitted, unless it means something to the caller."""
    fields = {**required, **optional}

    def check(value: Any, path: str) -> Json:
        sent = mapping(value, path)
        for name in sent:
            if name not in fields:
                raise invalid(_member(path, name), "unknown field")
        for name in required:
            if sent.get(name) is None:
                raise invalid(_member(path, name), "required")
        return {
            name: None if member is None else fields[name](member, _member(path, name))
            for name, member in sent.items()
            if member is not None or keep_nulls
        }

    return check


def tagged(variants: Fields, tag: str = "type") -> Validator:
    """One of several records, chosen by the field `tag`, which the records themselves leave out."""
    known = one_of(*variants)

    def check(value: Any, path: str) -> Json:
        rest = dict(mapping(value, path))
        choice = rest.pop(tag, None)
        if choice is None:
            raise invalid(_member(path, tag), "required")
        return {tag: known(choice, _member(path, tag)), **variants[choice](rest, path)}

    return check


def switch(*types: str) -> Validator:
    """An object that holds only its `type`."""
    return tagged(dict.fromkeys(types, record()))


def shorthand(short: Validator, expand: Callable[[str], Json], full: Validator) -> Validator:
    """An object that may also be written as one string."""

    def check(value: Any, path: str) -> Any:
        return full(expand(short(value, path)) if isinstance(value, str) else value, path)

    return check


def refuse_repeats(values_by_path: Iterable[tuple[str, Hashable]]) -> None:
    first_seen: dict[Hashable, str] = {}
    for path, value in values_by_path:
        if first_seen.setdefault(value, path) != path:
            raise invalid(path, f"duplicate of {first_seen[value]}")


def _member(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _check_size(size: int, least: int, most: int | None, path: str, unit: str) -> None:
    if size < least:
        raise invalid(path, "must not be empty" if least == 1 else f"must have at least {least} {unit}")
    if most is not None and size > most:
        raise invalid(path, f"must have at most {most} {unit}")
