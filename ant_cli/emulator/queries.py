"""Query strings: typed parameters and paging."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Mapping
from datetime import datetime

from .endpoints import Call
from .errors import invalid
from .shapes import Json, integer, one_of
from .tables import Position, Selection
from .timestamps import timestamp

Query = Mapping[str, str]

_DEFAULT_LIMIT = 20


def number(query: Query, name: str, most: int = 2**31 - 1) -> int | None:
    if name not in query:
        return None
    value = query[name]
    return int(integer(1, most)(int(value) if re.fullmatch("[0-9]{1,10}", value) else value, name))


def choice(query: Query, name: str, *choices: str) -> str | None:
    return one_of(*choices)(query[name], name) if name in query else None


def flag(query: Query, name: str) -> bool:
    return choice(query, name, "true", "false") == "true"


def moment(query: Query, name: str) -> str | None:
    if name not in query:
        return None
    try:
        parsed = datetime.fromisoformat(query[name])
        if parsed.tzinfo:
            return timestamp(parsed)
    except (ValueError, OverflowError):
        pass
    raise invalid(name, "must be an RFC 3339 timestamp, such as 2026-01-31T09:00:00Z")


def page_size(query: Query, most: int) -> int:
    return number(query, "limit", most) or _DEFAULT_LIMIT


def page(call: Call, selection: Selection, most: int, present: Callable[[Json], Json] = dict) -> Json:
    size = page_size(call.query, most)
    after = _position(call.query["page"]) if call.query.get("page") else None
    rows = call.tables.scan(selection, size + 1, after)
    return {
        "data": [present(record) for _, record in rows[:size]],
        "next_page": _cursor(rows[size - 1][0]) if len(rows) > size else None,
    }


def _cursor(position: Position) -> str:
    return "page_" + urlsafe_b64encode(f"{position.added_at} {position.serial}".encode()).decode()


def _position(cursor: str) -> Position:
    try:
        added_at, serial = urlsafe_b64decode(cursor.removeprefix("page_")).decode().split(" ")
        if re.fullmatch("[0-9]{1,18}", serial):
            return Position(added_at, int(serial))
    except ValueError:
        pass
    raise invalid("page", "must be the next_page of an earlier response")
