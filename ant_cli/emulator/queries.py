"""Query strings: typed parameters and paging."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from starlette.datastructures import QueryParams

from .endpoints import Call
from .errors import invalid
from .tables import Selection
from .timeline import Position
from .timestamps import from_micros, to_micros
from .validators import Json, instant, integer, one_of

Query = QueryParams
Row = tuple[Position, Json]

_DEFAULT_LIMIT = 20
_FORWARD, _BACK = "page_", "prev_"


def number(query: Query, name: str, most: int = 2**31 - 1) -> int | None:
    if name not in query:
        return None
    value = query[name]
    return int(integer(1, most)(int(value) if re.fullmatch("[0-9]{1,10}", value) else value, name))


def choice(query: Query, name: str, *choices: str) -> str | None:
    return one_of(*choices)(query[name], name) if name in query else None


def choices(query: Query, name: str, *allowed: str) -> set[str]:
    """The values of an array parameter. Clients write it as `name[]`, or repeat `name`."""
    return {one_of(*allowed)(value, name) for key in (f"{name}[]", name) for value in query.getlist(key)}


def flag(query: Query, name: str) -> bool:
    return choice(query, name, "true", "false") == "true"


def moment(query: Query, name: str) -> str | None:
    return instant(query[name], name) if name in query else None


def period(query: Query) -> tuple[str | None, str | None]:
    """The first and last moments that the four `created_at` bounds allow."""

    def bounds(**shifts: int) -> list[str]:
        sent = {moment(query, f"created_at[{name}]"): shift for name, shift in shifts.items()}
        return [from_micros(to_micros(bound) + shift) for bound, shift in sent.items() if bound]

    return max(bounds(gte=0, gt=1), default=None), min(bounds(lte=0, lt=-1), default=None)


def page_size(query: Query, most: int, default: int = _DEFAULT_LIMIT) -> int:
    return number(query, "limit", most) or default


def page_start(query: Query) -> Position | None:
    return _position(query["page"]) if query.get("page") else None


def page_of(rows: Iterable[Row], size: int, present: Callable[[Json], Json] = dict) -> Json:
    taken = list(islice(rows, size + 1))
    return {
        "data": [present(record) for _, record in taken[:size]],
        "next_page": _cursor(_FORWARD, taken[size - 1][0]) if len(taken) > size else None,
    }


def page(call: Call, selection: Selection, most: int, present: Callable[[Json], Json] = dict) -> Json:
    size = page_size(call.query, most)
    return page_of(call.tables.scan(selection, page_start(call.query)), size, present)


def two_way_page(call: Call, selection: Selection, most: int, keep: Callable[[Json], bool]) -> Json:
    """A page that also has `prev_page`."""
    size, start = page_size(call.query, most), page_start(call.query)
    going_back = call.query.get("page", "").startswith(_BACK)
    scanned = call.tables.scan(replace(selection, oldest_first=selection.oldest_first != going_back), start)
    taken = list(islice((row for row in scanned if keep(row[1])), size + 1))
    rows, more = taken[:size], len(taken) > size
    if going_back:
        rows.reverse()
    has_previous, has_next = (more, True) if going_back else (start is not None, more)
    return {
        "data": [record for _, record in rows],
        "next_page": _cursor(_FORWARD, rows[-1][0]) if rows and has_next else None,
        "prev_page": _cursor(_BACK, rows[0][0]) if rows and has_previous else None,
    }


def _cursor(direction: str, position: Position) -> str:
    return direction + urlsafe_b64encode(f"{position.at} {position.serial}".encode()).decode()


def _position(cursor: str) -> Position:
    try:
        at, serial = urlsafe_b64decode(cursor[len(_FORWARD) :]).decode().rsplit(" ", 1)
        if re.fullmatch("[0-9]{1,18}", serial):
            return Position(at, int(serial))
    except ValueError:
        pass
    raise invalid("page", "must be the next_page of an earlier response")
