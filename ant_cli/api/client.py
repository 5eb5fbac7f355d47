"""The one connection pool to the API, with retries and paging."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field

import httpx

from ant_cli.api.credentials import Credentials
from ant_cli.api.errors import ApiError
from ant_cli.api.retry import Retries
from ant_cli.api.transport import describe, make_client
from ant_cli.redaction import mask_text, secrets_in
from ant_cli.values import JsonObject, as_list, as_object, value_at

API_VERSION = "2026-10-21"
PAGE_SIZE = 100

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_LONGEST_MESSAGE = 2000

Upload = tuple[str, tuple[str, bytes, str]]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    beta: str | None = None
    params: Mapping[str, str | int] = field(default_factory=dict)
    json: JsonObject | None = None
    form: Mapping[str, str] | None = None
    files: Sequence[Upload] | None = None
    # The API has no idempotency key, so a create that may have been acted on is never sent again.
    creates: bool = False


@dataclass(frozen=True)
class Exchange:
    """One attempt at a request, for --debug and for telling the user of a wait."""

    request: Request
    status: int | None
    request_id: str
    started: float
    retry_in: float | None = None


class Api:
    def __init__(
        self, credentials: Credentials, concurrency: int, observe: Callable[[Exchange], None]
    ) -> None:
        self.credentials = credentials
        self.concurrency = concurrency
        self._observe = observe
        self._slots = asyncio.Semaphore(concurrency)
        headers = {"anthropic-version": API_VERSION, **credentials.headers}
        self._http = make_client(httpx.AsyncClient, credentials.base_url, headers)

    async def close(self) -> None:
        await self._http.aclose()

    async def identity(self) -> tuple[str, str]:
        """The organization and the workspace that the credentials belong to."""
        headers = (await self._send(Request("GET", "/v1/models", params={"limit": 1}))).headers
        return headers.get("anthropic-organization-id", ""), headers.get("anthropic-workspace-id", "")

    async def call(self, request: Request) -> JsonObject:
        response = await self._send(request)
        body = _json_object(response)
        if response.content and not body:
            message = "the response is not the API's JSON, so the base URL or a proxy may be wrong"
            raise ApiError(message, response.status_code, _request_id(response), in_doubt=True)
        return body

    async def download(self, request: Request) -> bytes:
        return (await self._send(request)).content

    async def pages(self, path: str, beta: str | None) -> AsyncIterator[list[JsonObject]]:
        params: dict[str, str | int] = {"limit": PAGE_SIZE}
        while True:
            page = await self.call(Request("GET", path, beta, params))
            yield [item for item in as_list(page.get("data")) if isinstance(item, dict)]
            if not page.get("next_page"):
                return
            params = {**params, "page": page["next_page"]}

    async def _send(self, request: Request) -> httpx.Response:
        retries = Retries(repeatable=not request.creates)
        # The slot is held through a wait, so that a rate limit slows everything down.
        async with self._slots:
            while True:
                started = time.monotonic()
                try:
                    response = await self._attempt(request)
                except ApiError as error:
                    delay = retries.delay_after(error, time.time())
                    self._observe(Exchange(request, error.status, error.request_id, started, delay))
                    if delay is None:
                        raise
                    await asyncio.sleep(delay * random.uniform(1, 1.25))
                else:
                    self._observe(Exchange(request, response.status_code, _request_id(response), started))
                    return response

    async def _attempt(self, request: Request) -> httpx.Response:
        betas = ",".join(filter(None, (request.beta, self.credentials.headers.get("anthropic-beta"))))
        try:
            response = await self._http.request(
                request.method,
                request.path,
                params=request.params,
                json=request.json,
                data=request.form,
                files=request.files,
                headers={"anthropic-beta": betas} if betas else None,
            )
        except httpx.HTTPError as error:
            message = f"no answer from {self.credentials.base_url}: {describe(error)}"
            raise ApiError(message, in_doubt=not isinstance(error, _NEVER_SENT)) from None
        if response.is_success:
            return response
        said = str(value_at(_json_object(response), "error", "message") or response.reason_phrase)
        raise ApiError(
            mask_text(said, (*self.credentials.secrets, *secrets_in(request.json)))[:_LONGEST_MESSAGE],
            response.status_code,
            _request_id(response),
            in_doubt=response.is_server_error or response.status_code == 408,
            headers=response.headers,
        )


def _json_object(response: httpx.Response) -> JsonObject:
    try:
        return as_object(response.json())
    except ValueError:
        return {}


def _request_id(response: httpx.Response) -> str:
    return str(response.headers.get("request-id", ""))
