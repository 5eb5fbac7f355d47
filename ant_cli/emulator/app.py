"""The ASGI application: required headers, rate limits, routing, and one transaction a request."""

import logging
import math
import re
from email.utils import formatdate
from time import monotonic

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .endpoints import AGENTS_BETA, MEMORY_BETA, Call, Endpoint, Subscription, api_key
from .errors import EmulatorError, Refusal, invalid
from .formats import new_id
from .resources import (
    agents,
    deployments,
    environments,
    files,
    memories,
    models,
    sessions,
    skills,
    threads,
    vaults,
)
from .store import Store
from .streams import Streams
from .validators import id_with, one_of

_UNSCOPED_KEY = "emulator-unscoped"
_BETA = one_of(
    AGENTS_BETA,
    MEMORY_BETA,
    "files-api-2025-04-14",
    "oauth-2025-04-20",
    "oidc-federation-2026-04-01",
    "skills-2025-10-02",
)
_VERSION = one_of("2023-06-01", "2026-10-21")
_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)

_A_MINUTE = {"create": 300, "read": 1200, "file": 500}

_SERVED = (agents, deployments, environments, files, memories, models, sessions, skills, threads, vaults)
_SLOWEST_PACE = 1000

_log = logging.getLogger(__name__)


def _check_caller(headers: Headers) -> None:
    # Any key is accepted, so this is what stops a web page that points its own name at 127.0.0.1.
    if not _LOOPBACK.fullmatch(headers.get("host", "")):
        raise Refusal(403, "host: the emulator answers only to a loopback name, such as 127.0.0.1")
    if not api_key(headers):
        raise Refusal(401, "send a key in x-api-key or as a bearer token; the emulator accepts any")
    if "anthropic-version" not in headers:
        raise invalid("anthropic-version", "this header is required")
    _VERSION(headers["anthropic-version"], "anthropic-version")


def _chosen_workspace(headers: Headers) -> str | None:
    if "anthropic-workspace-id" in headers:
        return str(id_with("wrkspc")(headers["anthropic-workspace-id"], "anthropic-workspace-id"))
    if api_key(headers) == _UNSCOPED_KEY:
        raise invalid("anthropic-workspace-id", "this header is required for a key that spans workspaces")
    return None


def _check_betas(headers: Headers, needed: str | None) -> None:
    names = (name.strip() for line in headers.getlist("anthropic-beta") for name in line.split(","))
    sent = {_BETA(name, "anthropic-beta") for name in names if name}
    if needed and needed not in sent:
        raise invalid("anthropic-beta", f"this endpoint needs {needed}")
    if needed == MEMORY_BETA and AGENTS_BETA in sent:
        raise invalid("anthropic-beta", f"this endpoint takes {MEMORY_BETA} instead of {AGENTS_BETA}")


class RateLimits:
    """Token buckets that start full, hold one minute's requests, and refill continuously."""

    def __init__(self) -> None:
        self._levels = {bucket: (float(limit), monotonic()) for bucket, limit in _A_MINUTE.items()}

    def admit(self, endpoint: Endpoint) -> None:
        if bucket := _bucket_of(endpoint):
            limit, (left, since), now = _A_MINUTE[bucket], self._levels[bucket], monotonic()
            left = min(limit, left + (now - since) * limit / 60)
            if left < 1:
                refusal = Refusal(429, f"over the limit of {limit} {bucket} requests a minute")
                refusal.headers["retry-after"] = str(math.ceil((1 - left) * 60 / limit))
                raise refusal
            self._levels[bucket] = (left - 1, now)


def _bucket_of(endpoint: Endpoint) -> str | None:
    """Updates, archives, deletes and event sends have no stated limit."""
    if endpoint.path.startswith("/v1/files"):
        return "file"
    if endpoint.method == "GET":
        return "read"
    last = endpoint.path.rpartition("/")[2]
    return "create" if last == "run" or (last.endswith("s") and last != "events") else None


def create_app(
    store: Store, *, pace: float = 1.0, named_frames: bool = True, rate_limits: bool = False
) -> ASGIApp:
    """`pace` multiplies every scripted delay. Without `named_frames`, a stream's frames are all `message`.

    With `rate_limits`, requests beyond the API's limits get 429.
    """
    if not 0 <= pace <= _SLOWEST_PACE:
        raise EmulatorError(f"Cannot play at pace {pace}: it goes from 0 (no delays) to {_SLOWEST_PACE}.")
    streams = Streams(store, named_frames=named_frames)
    by_path: dict[str, dict[str, Endpoint]] = {}
    for endpoint in (endpoint for module in _SERVED for endpoint in module.ENDPOINTS):
        by_path.setdefault(endpoint.path, {})[endpoint.method] = endpoint
    limits = RateLimits() if rate_limits else None
    routes = [_route(store, streams, limits, pace, path, by_method) for path, by_method in by_path.items()]
    router = Router(routes, redirect_slashes=False, default=_no_such_route)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await router(scope, receive, send)
        request_id = new_id("req")
        common = {"request-id": request_id, "date": formatdate(usegmt=True)}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(common)
            await send(message)

        try:
            headers = Headers(scope=scope)
            _check_caller(headers)
            common["anthropic-workspace-id"] = _chosen_workspace(headers) or store.workspace_id
            common["anthropic-organization-id"] = store.organization_id
            return await router(scope, receive, send_with_headers)
        except Exception as error:
            refusal = _as_refusal(error)
        response = JSONResponse(refusal.envelope(request_id), refusal.status, refusal.headers)
        return await response(scope, receive, send_with_headers)

    return app


def _route(
    store: Store,
    streams: Streams,
    limits: RateLimits | None,
    pace: float,
    path: str,
    by_method: dict[str, Endpoint],
) -> Route:
    async def respond(request: Request) -> Response:
        endpoint = by_method.get(request.method)
        if endpoint is None:
            raise Refusal(405, f"{path} takes only {', '.join(by_method)}")
        if limits:
            limits.admit(endpoint)
        query = request.query_params
        needed = next((beta for name, beta in endpoint.beta_for.items() if name in query), endpoint.beta)
        _check_betas(request.headers, needed)
        body = await endpoint.read_body(request) if endpoint.read_body else {}
        with store.transaction(write=endpoint.method != "GET" or endpoint.moves_clock) as tables:
            result = endpoint.handle(Call(tables, request.path_params, query, request.headers, body, pace))
        if endpoint.method != "GET":
            streams.wake(request.path_params.get("id"))
        if isinstance(result, Subscription):
            return streams.respond(result)
        return result if isinstance(result, Response) else JSONResponse(result)

    # With no methods named, all reach `respond`; Starlette's own 405 has no error envelope.
    return Route(path, respond, methods=())


async def _no_such_route(scope: Scope, receive: Receive, send: Send) -> None:
    raise Refusal(404, f"the emulator does not serve {scope['path']}")


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, EmulatorError):
        return Refusal(500, str(error))
    _log.error("Unexpected failure", exc_info=error)
    # Only the class: the exception's text could quote the request.
    return Refusal(500, f"the emulator failed with {type(error).__name__}")
