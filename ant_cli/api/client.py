"""The one connection pool to the API, with retries and paging."""

import asyncio
import random
import re
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from json import loads
from typing import IO

import httpx

from ant_cli.api.credentials import Credentials
from ant_cli.api.errors import WORKSPACE_REMEDY, ApiError
from ant_cli.api.retry import CREATES_A_MINUTE, FILE_REQUESTS_A_MINUTE, READS_A_MINUTE, Pace, Retries
from ant_cli.api.tokens import OAUTH_BETA
from ant_cli.api.transport import (
    NETWORK_ERRORS,
    NEVER_SENT,
    NOT_UTF8,
    Lanes,
    certificate_remedy,
    describe,
    is_loopback,
    send,
)
from ant_cli.kinds import AGENT
from ant_cli.redaction import mask_text, secrets_in
from ant_cli.values import Json, JsonObject, as_list, as_object, value_at

API_VERSION = "2026-10-21"
PAGE_SIZE = 100

_LONGEST_MESSAGE = 2000
# Requests that start together leave within this time of each other.
_SPREAD_SECONDS = 0.003
_MODELS = "/v1/models"
Upload = tuple[str, tuple[str, bytes | IO[bytes], str]]
Query = Mapping[str, str | int | list[str]]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    beta: str | None = None
    params: Query = field(default_factory=dict)
    json: JsonObject | None = None
    form: Mapping[str, str] | None = None
    files: Sequence[Upload] | None = None
    # The API has no idempotency key, so a create that may have been acted on is never sent again.
    creates: bool = False
    # For a caller that may give up part way. It is set while the server has certainly not acted on this.
    undone: asyncio.Event | None = None
    parse: Callable[[bytes], Json] = loads
    # How long to wait for the reply, if not as long as usual.
    read_seconds: float | None = None

    @property
    def precondition(self) -> tuple[str, Json] | None:
        """A field of the resource at `path`, and the value that it must still have for this write."""
        body = self.json or {}
        if self.method == "GET" or self.creates:
            return None
        if body.get("version") is not None:
            return "version", body["version"]
        digest = value_at(body, "precondition", "content_sha256") or self.params.get(
            "expected_content_sha256"
        )
        return ("content_sha256", digest) if digest else None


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
        # Whether any request has succeeded. A server that has never answered is not worth a long wait.
        self.has_answered = False
        # How many sessions are being followed, and so share the reads that polling may use.
        self.followed = 0
        self._observe = observe
        # Apart, so that no write, an interrupt above all, waits behind reads that are paced or being retried.
        self._read_slots, self._write_slots = asyncio.Semaphore(concurrency), asyncio.Semaphore(concurrency)
        self._read_pace, self._file_pace = Pace(READS_A_MINUTE), Pace(FILE_REQUESTS_A_MINUTE)
        # An emulator has no limit, and a large project would take minutes with --local.
        self._create_pace = None if is_loopback(credentials.base_url) else Pace(CREATES_A_MINUTE)
        self._server_date = "", 0.0
        self._has_sent = asyncio.Event()
        headers = {"anthropic-version": API_VERSION, **credentials.headers}
        self._lanes = Lanes(credentials.base_url, headers, credentials.environment)

    async def close(self) -> None:
        await self._lanes.close()

    async def until_requests_have_left(self) -> None:
        """From then on, work that blocks the event loop costs nothing for as long as the server takes."""
        await self._has_sent.wait()
        await asyncio.sleep(_SPREAD_SECONDS)

    def server_time(self) -> float:
        """The time by the server's clock, which stamps its resources, going by its last response."""
        date, seen_at = self._server_date
        try:
            return parsedate_to_datetime(date).timestamp() + asyncio.get_running_loop().time() - seen_at
        except ValueError:
            return time.time()

    async def identity(self) -> tuple[str, str]:
        """The organization and the workspace that the credentials belong to."""
        try:
            response = await self._send(Request("GET", _MODELS, params={"limit": 1}))
        except ApiError as error:
            # A self-hosted server has no list of models, and any other answer names the workspace as well.
            if error.status != 404:
                raise
            response = await self._send(Request("GET", AGENT.route, AGENT.beta, {"limit": 1}))
        headers = response.headers
        return headers.get("anthropic-organization-id", ""), headers.get("anthropic-workspace-id", "")

    async def call(self, request: Request) -> JsonObject:
        response = await self._send(request)
        body = _json_object(response, request.parse)
        if not body and (request.method, response.status_code) != ("DELETE", 204):
            message = "the response is not the API's JSON, so the base URL or a proxy may be wrong"
            raise ApiError(message, response.status_code, _request_id(response), in_doubt=True)
        return body

    async def download(self, request: Request) -> bytes:
        return (await self._send(request)).content

    @asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[AsyncIterator[bytes]]:
        """Entered when the headers have come. An open stream holds no slot."""
        async with self._exchange(request, stream=True) as response:
            yield self._chunks(response)

    async def pages(
        self, path: str, beta: str | None, query: Query | None = None, parse: Callable[[bytes], Json] = loads
    ) -> AsyncIterator[list[JsonObject]]:
        params: Query = {"limit": PAGE_SIZE, **(query or {})}
        while True:
            page = await self.call(Request("GET", path, beta, params, parse=parse))
            if "data" not in page:
                raise ApiError("the response is not a list", in_doubt=True)
            yield [item for item in as_list(page.pop("data")) if isinstance(item, dict)]
            if not page.get("next_page"):
                return
            params = {**params, "page": page["next_page"]}

    async def listing(self, path: str, beta: str | None, query: Query, limit: int | None) -> list[JsonObject]:
        return await first_items(self.pages(path, beta, {**query, **page_of(limit)}), limit)

    async def _chunks(self, response: httpx.Response) -> AsyncIterator[bytes]:
        try:
            async for chunk in response.aiter_bytes():
                yield chunk
        except NETWORK_ERRORS as error:
            raise self._no_answer(error) from None

    async def _send(self, request: Request) -> httpx.Response:
        async with self._exchange(request, stream=False) as response:
            return response

    @asynccontextmanager
    async def _exchange(self, request: Request, *, stream: bool) -> AsyncIterator[httpx.Response]:
        async with AsyncExitStack() as stack:
            # The slot is held through a retry's wait, so that a rate limit slows down all that share it.
            async with self._read_slots if request.method == "GET" else self._write_slots:
                http = self._lanes.take()
                stack.callback(self._lanes.give_back, http)
                response = await self._with_retries(http, request, stream)
            stack.push_async_callback(response.aclose)
            yield response

    async def _with_retries(self, http: httpx.AsyncClient, request: Request, stream: bool) -> httpx.Response:
        retries = Retries(repeatable=not request.creates)
        while True:
            if pace := self._pace_of(request):
                await pace.wait()
            started = time.monotonic()
            try:
                response = await self._authorized(http, request, stream)
            except ApiError as error:
                if request.undone and not error.in_doubt:
                    request.undone.set()
                error.stale = error.status == 409 and await self._is_stale(request)
                delay = retries.delay_after(error, time.time())
                self._observe(Exchange(request, error.status, error.request_id, started, delay))
                if delay is None:
                    raise
                await asyncio.sleep(delay * random.uniform(1, 1.25))
            else:
                self._observe(Exchange(request, response.status_code, _request_id(response), started))
                return response

    def _pace_of(self, request: Request) -> Pace | None:
        if request.path.startswith("/v1/files"):
            return self._file_pace
        if request.method == "GET":
            return self._read_pace
        # A message to a session is sent only once, like a create, but does not count as one.
        return self._create_pace if request.creates and not request.path.endswith("/events") else None

    async def _is_stale(self, request: Request) -> bool:
        """A failed precondition and a busy server give the same 409. Only the resource tells them apart."""
        if request.precondition is None:
            return False
        name, expected = request.precondition
        try:
            return bool((await self.call(Request("GET", request.path, request.beta))).get(name) != expected)
        except ApiError:
            return True

    def _no_answer(self, error: Exception) -> ApiError:
        message = f"no answer from {self.credentials.base_url}: {describe(error)}"
        return ApiError(message, in_doubt=not isinstance(error, NEVER_SENT), fix=certificate_remedy(error))

    async def _authorized(self, http: httpx.AsyncClient, request: Request, stream: bool) -> httpx.Response:
        tokens = self.credentials.tokens
        if tokens is None:
            return await self._attempt(http, request, stream, None)
        token = await tokens.current(http)
        try:
            return await self._attempt(http, request, stream, token)
        except ApiError as error:
            if error.status != 401:
                raise
        return await self._attempt(http, request, stream, await tokens.current(http, rejected=token))

    async def _attempt(
        self, http: httpx.AsyncClient, request: Request, stream: bool, token: str | None
    ) -> httpx.Response:
        betas = (request.beta, self.credentials.headers.get("anthropic-beta"), token and OAUTH_BETA)
        headers = {
            "anthropic-beta": ",".join(filter(None, betas)),
            "authorization": token and f"Bearer {token}",
        }
        try:
            prepared = http.build_request(
                request.method,
                request.path,
                params=request.params,
                json=request.json,
                data=request.form,
                files=request.files,
                timeout=httpx.Timeout(
                    **http.timeout.as_dict() | {"read": request.read_seconds or http.timeout.read}
                ),
                headers={name: value for name, value in headers.items() if value},
            )
        except UnicodeEncodeError:
            raise ApiError(NOT_UTF8.message, fix=NOT_UTF8.remedy) from None
        if request.undone:
            request.undone.clear()
        try:
            response = await send(http, prepared, stream=stream, sent=self._has_sent)
            self._server_date = response.headers.get("date", ""), asyncio.get_running_loop().time()
            if response.is_success:
                self.has_answered = True
                return response
            await response.aread()
        except NETWORK_ERRORS as error:
            raise self._no_answer(error) from None
        reported = as_object(_json_object(response).get("error"))
        said = str(reported.get("message") or response.reason_phrase)
        raise ApiError(
            mask_text(said, (*self.credentials.secrets, *secrets_in(request.json)))[:_LONGEST_MESSAGE],
            response.status_code,
            _request_id(response),
            in_doubt=response.is_server_error or response.status_code == 408,
            headers=response.headers,
            code=str(value_at(reported, "details", "error_code") or ""),
            is_from_api=bool(reported or _request_id(response)),
            fix=WORKSPACE_REMEDY
            if response.status_code == 400 and _is_about_workspace(request, said)
            else "",
        )


def page_of(limit: int | None) -> Query:
    return {"limit": limit} if limit and limit < PAGE_SIZE else {}


async def first_items(pages: AsyncIterator[list[JsonObject]], limit: int | None) -> list[JsonObject]:
    """Every item, or the first `limit`."""
    items: list[JsonObject] = []
    async for page in pages:
        items.extend(page)
        if limit and len(items) >= limit:
            break
    return items[:limit]


def _is_about_workspace(request: Request, said: str) -> bool:
    """It has no error code, so the words choose the remedy. Little else can fail a list of models."""
    return request.path == _MODELS or bool(re.search(r"(?i)workspace[-_ ]id\b", said))


def _json_object(response: httpx.Response, parse: Callable[[bytes], Json] = loads) -> JsonObject:
    try:
        return as_object(parse(response.content))
    except ValueError:
        return {}


def _request_id(response: httpx.Response) -> str:
    return str(response.headers.get("request-id", ""))
