"""Reading request bodies."""

import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from .errors import Refusal, invalid
from .validators import Json, mapping

_MIB = 1024 * 1024
_MAX_JSON_BYTES = 32 * _MIB
_MAX_FORM_BYTES = 33 * _MIB  # Room for 32 MiB of files and their part headers.
_MAX_DEPTH = 100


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
        members = (value.values() if isinstance(value, dict) else value for value in level if _nests(value))
        level = [member for group in members for member in group]
        if not level:
            return
    raise invalid("body", f"must not nest more than {_MAX_DEPTH} levels deep")


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)
