"""What a resource module offers to the application, and what its handlers get in return."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from starlette.datastructures import Headers, QueryParams
from starlette.requests import Request
from starlette.responses import Response

from .tables import Tables
from .validators import Json

Method = Literal["GET", "POST", "DELETE"]


@dataclass(frozen=True)
class Call:
    tables: Tables
    path: Mapping[str, str]
    query: QueryParams
    headers: Headers
    body: Json
    pace: float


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
    timed: bool = False
    """For a GET that shows what has been released by now. It moves the clock, and so is a writer."""
    beta_for: Mapping[str, str] = field(default_factory=dict)
    """Query parameters that need a beta, where the endpoint as a whole does not."""
