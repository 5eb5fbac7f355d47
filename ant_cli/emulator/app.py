"""The ASGI application: routing, one transaction a request, and what every response has in common."""

import logging
from email.utils import formatdate

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .endpoints import Call, Endpoint, Subscription
from .errors import EmulatorError, Refusal
from .headers import check_betas, check_caller, chosen_workspace
from .ids import new_id
from .rate_limits import RateLimits
from .resources import (
    agents,
    deployment_runs,
    deployments,
    environments,
    events,
    files,
    memories,
    memory_stores,
    models,
    sessions,
    skills,
    threads,
    vaults,
)
from .store import Store
from .streams import Streams

_ENDPOINTS = (
    *agents.ENDPOINTS,
    *deployment_runs.ENDPOINTS,
    *deployments.ENDPOINTS,
    *environments.ENDPOINTS,
    *events.ENDPOINTS,
    *files.ENDPOINTS,
    *memories.ENDPOINTS,
    *memory_stores.ENDPOINTS,
    *models.ENDPOINTS,
    *sessions.ENDPOINTS,
    *skills.ENDPOINTS,
    *threads.ENDPOINTS,
    *vaults.ENDPOINTS,
)
_SLOWEST_PACE = 1000

_log = logging.getLogger(__name__)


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
    for endpoint in _ENDPOINTS:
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
            check_caller(headers)
            common["anthropic-workspace-id"] = chosen_workspace(headers) or store.workspace_id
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
        check_betas(request.headers, needed)
        body = await endpoint.read_body(request) if endpoint.read_body else {}
        with store.transaction(write=endpoint.method != "GET" or endpoint.timed) as tables:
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
