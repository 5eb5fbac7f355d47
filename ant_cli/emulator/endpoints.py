"""What a resource module offers to the application, and the request as its handlers get it."""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, ValuesView
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

from starlette.datastructures import Headers, QueryParams
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response

from .errors import Refusal, invalid
from .formats import shifted
from .store import Selection, Tables
from .timeline import Position
from .validators import Json, instant, integer, mapping, one_of

AGENTS_BETA = "managed-agents-2026-04-01"
MEMORY_BETA = "agent-memory-2026-07-22"

_FORWARD, _BACK = "page_", "prev_"

Row = tuple[Position, Json]
Method = Literal["GET", "POST", "DELETE"]

_MIB = 1024 * 1024
_MAX_JSON_BYTES = 32 * _MIB
_MAX_FORM_BYTES = 33 * _MIB  # Room for 32 MiB of files and their part headers.
_MAX_DEPTH = 100


@dataclass(frozen=True)
class Call:
    """A request inside its transaction. The methods read the query string, and refuse a bad value."""

    tables: Tables
    path: Mapping[str, str]
    query: QueryParams
    headers: Headers
    body: Json
    pace: float

    def number(self, name: str, most: int = 2**31 - 1) -> int | None:
        if (value := self.query.get(name)) is None:
            return None
        return int(integer(1, most)(int(value) if re.fullmatch("[0-9]{1,10}", value) else value, name))

    def choice(self, name: str, *allowed: str) -> str | None:
        return one_of(*allowed)(self.query[name], name) if name in self.query else None

    def choices(self, name: str, *allowed: str) -> set[str]:
        """The values of an array parameter. Clients write it as `name[]`, or repeat `name`."""
        values = self.query.getlist(f"{name}[]") + self.query.getlist(name)
        return {one_of(*allowed)(value, name) for value in values}

    def flag(self, name: str) -> bool:
        return self.choice(name, "true", "false") == "true"

    def moment(self, name: str) -> str | None:
        return instant(self.query[name], name) if name in self.query else None

    def period(self) -> tuple[str | None, str | None]:
        """The first and last moments that the four `created_at` bounds allow."""

        def bounds(**shifts: int) -> list[str]:
            sent = ((self.moment(f"created_at[{name}]"), shift) for name, shift in shifts.items())
            return [shifted(bound, shift) for bound, shift in sent if bound]

        return max(bounds(gte=0, gt=1), default=None), min(bounds(lte=0, lt=-1), default=None)

    def page_size(self, most: int, default: int = 20) -> int:
        return self.number("limit", most) or default

    def page_start(self) -> Position | None:
        if not (cursor := self.query.get("page")):
            return None
        with suppress(ValueError):
            at, serial = urlsafe_b64decode(cursor[len(_FORWARD) :]).decode().rsplit(" ", 1)
            if re.fullmatch("[0-9]{1,18}", serial):
                return Position(at, int(serial))
        raise invalid("page", "must be the next_page of an earlier response")

    def page(self, selection: Selection, most: int, present: Callable[[Json], Json] = dict) -> Json:
        size = self.page_size(most)
        return page_of(self.tables.scan(selection, self.page_start()), size, present)

    def two_way_page(self, selection: Selection, most: int, keep: Callable[[Json], bool]) -> Json:
        """A page that also has `prev_page`."""
        size, start = self.page_size(most), self.page_start()
        going_back = self.query.get("page", "").startswith(_BACK)
        selection = replace(selection, oldest_first=selection.oldest_first != going_back)
        taken = list(islice((row for row in self.tables.scan(selection, start) if keep(row[1])), size + 1))
        rows, more = taken[:size], len(taken) > size
        if going_back:
            rows.reverse()
        has_previous, has_next = (more, True) if going_back else (start is not None, more)
        return {
            "data": [record for _, record in rows],
            "next_page": _cursor(_FORWARD, rows[-1][0]) if rows and has_next else None,
            "prev_page": _cursor(_BACK, rows[0][0]) if rows and has_previous else None,
        }


@dataclass(frozen=True)
class Subscription:
    """A handler's answer when the response is a stream: the events of a thread released after `since`."""

    session_id: str
    thread_id: str
    since: str
    channels: tuple[str, ...]


@dataclass(frozen=True)
class Endpoint:
    """Handlers are synchronous: each runs from start to finish inside one transaction."""

    method: Method
    path: str
    handle: Callable[[Call], Json | Response | Subscription]
    beta: str | None = None
    read_body: Callable[[Request], Awaitable[Json]] | None = None
    moves_clock: bool = False
    """For a GET that shows what has been released by now. It moves the clock, and so is a writer."""
    beta_for: Mapping[str, str] = field(default_factory=dict)
    """Query parameters that need a beta, where the endpoint as a whole does not."""


def api_key(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")


def page_of(rows: Iterable[tuple[Position, Any]], size: int, present: Callable[[Any], object] = dict) -> Json:
    taken = list(islice(rows, size + 1))
    return {
        "data": [present(record) for _, record in taken[:size]],
        "next_page": _cursor(_FORWARD, taken[size - 1][0]) if len(taken) > size else None,
    }


def _cursor(direction: str, position: Position) -> str:
    return direction + urlsafe_b64encode(f"{position.at} {position.serial}".encode()).decode()


@dataclass(frozen=True)
class Upload:
    filename: str
    data: bytes
    content_type: str | None = None


class _FormParser(MultiPartParser):
    """The SDK uploads bare bytes with no filename, and Starlette would decode such a part as text."""

    def on_headers_finished(self) -> None:
        part = self._current_part
        if part.content_disposition == b'form-data; name="file"':
            part.content_disposition += b'; filename=""'
        super().on_headers_finished()


async def read_json(request: Request) -> Json:
    raw = b"".join([chunk async for chunk in _chunks(request, _MAX_JSON_BYTES)])
    try:
        body = json.loads(raw.decode())
        # Python parses NaN and lone surrogates, which no response could then carry.
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise invalid("body", "not valid JSON") from None
    _check_depth(body)
    return mapping(body, "body")


async def read_form(request: Request) -> Json:
    """A multipart form as an object, in which the parts named `x[]` make the list `x`."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise invalid("content-type", "must be multipart/form-data")
    try:
        form = await _FormParser(request.headers, _chunks(request, _MAX_FORM_BYTES)).parse()
    except MultiPartException as error:
        raise invalid("body", error.message) from None
    single: Json = {}
    repeated: dict[str, list[str | Upload]] = {}
    for name, part in form.multi_items():
        value = (
            part
            if isinstance(part, str)
            else Upload(part.filename or "", await part.read(), part.content_type)
        )
        if name.endswith("[]"):
            repeated.setdefault(name.removesuffix("[]"), []).append(value)
        else:
            single[name] = value
    await form.close()
    return single | repeated


async def _chunks(request: Request, limit: int) -> AsyncGenerator[bytes, None]:
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise Refusal(413, f"body: must be at most {limit // _MIB} MiB")
        yield chunk


def _check_depth(body: Any) -> None:
    """A schema stored just under Python's recursion limit would break every list that held it."""
    level = [body]
    for _ in range(_MAX_DEPTH):
        groups = (value.values() if isinstance(value, dict) else value for value in level)
        level = [member for group in groups if isinstance(group, list | ValuesView) for member in group]
        if not level:
            return
    raise invalid("body", f"must not nest more than {_MAX_DEPTH} levels deep")


def uploaded_file(value: Any, path: str) -> Upload:
    if not isinstance(value, Upload):
        raise invalid(path, "must be a file")
    return value
