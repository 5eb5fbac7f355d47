"""What a resource module offers to the application, and what its handlers get in return."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from starlette.requests import Request
from starlette.responses import Response

from .shapes import Json
from .tables import Tables


@dataclass(frozen=True)
class Call:
    tables: Tables
    path: Mapping[str, str]
    query: Mapping[str, str]
    body: Json


@dataclass(frozen=True)
class Endpoint:
    """Handlers are synchronous: each runs from start to finish inside one transaction."""

    method: Literal["GET", "POST", "DELETE"]
    path: str
    handle: Callable[[Call], Json | Response]
    beta: str | None = None
    read_body: Callable[[Request], Awaitable[Json]] | None = None
