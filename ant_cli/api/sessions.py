"""A session's routes: itself, its threads, their logs of events, and the files that go in and come out."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import IO

from ant_cli.api.client import Api, Query, Request
from ant_cli.api.errors import ApiError
from ant_cli.api.resources import content_type, route, with_id
from ant_cli.api.transport import segment
from ant_cli.kinds import ENVIRONMENT
from ant_cli.kinds.types import MANAGED_AGENTS_BETA
from ant_cli.values import JsonObject, parse_json

SESSIONS = "/v1/sessions"
LARGEST_PAGE = 1000

Frames = AsyncGenerator[list[JsonObject], None]
_FILES = "/v1/files"
# A session mounts a copy of its own, so an upload is needed only until the session starts.
UPLOAD_SECONDS = 24 * 3600


async def create_session(api: Api, body: JsonObject, undone: asyncio.Event) -> JsonObject:
    request = Request("POST", SESSIONS, MANAGED_AGENTS_BETA, json=body, creates=True, undone=undone)
    return with_id(await api.call(request))


def session_pages(api: Api, query: Query) -> AsyncIterator[list[JsonObject]]:
    return api.pages(SESSIONS, MANAGED_AGENTS_BETA, query)


async def work_stats(api: Api, environment_id: str) -> JsonObject:
    """A self-hosted environment's queue of work, and how many workers poll it."""
    return await api.call(
        Request("GET", route(ENVIRONMENT, environment_id, "work", "stats"), ENVIRONMENT.beta)
    )


class SessionApi:
    """Where a `thread` is None, the session's own log is meant, which is also the primary thread's."""

    def __init__(self, api: Api, session_id: str) -> None:
        self.id = session_id
        self.api = api

    async def read(self, thread: str | None = None) -> JsonObject:
        return await self._call("GET", self._path(thread))

    async def update(self, body: JsonObject) -> JsonObject:
        return with_id(await self._call("POST", self._path(None), body))

    async def archive(self, thread: str | None = None) -> JsonObject:
        return with_id(await self._call("POST", f"{self._path(thread)}/archive"))

    async def delete(self) -> JsonObject:
        deleted = await self._call("DELETE", self._path(None))
        return deleted and with_id(deleted)

    async def send(self, event: JsonObject, undone: asyncio.Event | None = None) -> JsonObject:
        """One event a request, since a bad one refuses all that are sent with it."""
        path, body = f"{self._path(None)}/events", {"events": [event]}
        # A repeated answer or interrupt is ignored, but a repeated message starts another turn.
        once = event["type"] in ("user.message", "user.define_outcome")
        return await self.api.call(
            Request("POST", path, MANAGED_AGENTS_BETA, json=body, creates=once, undone=undone)
        )

    async def threads(self, limit: int | None = None) -> list[JsonObject]:
        path = f"{self._path(None)}/threads"
        return await self.api.listing(path, MANAGED_AGENTS_BETA, {"limit": LARGEST_PAGE}, limit)

    def history(self, thread: str | None, query: Query | None = None) -> AsyncIterator[list[JsonObject]]:
        """Oldest first. Only the session's log takes more than `limit` in its query."""
        path = f"{self._path(thread)}/events"
        return self.api.pages(path, MANAGED_AGENTS_BETA, {"limit": LARGEST_PAGE, **(query or {})}, parse_json)

    @asynccontextmanager
    async def stream(self, thread: str | None, *, previews: bool) -> AsyncIterator[Frames | None]:
        """Entered once the stream is open. It is None if the server has no stream to give."""
        # The second route is the preview API's, and some servers refuse previews on a thread.
        ends = ("stream",) if thread else ("events/stream", "stream")
        queries: list[Query] = [{"event_deltas[]": ["agent.message"]}, {}] if previews else [{}]
        async with AsyncExitStack() as stack:
            for end, query in ((end, query) for end in ends for query in queries):
                request = Request("GET", f"{self._path(thread)}/{end}", MANAGED_AGENTS_BETA, query)
                try:
                    chunks = await stack.enter_async_context(self.api.stream(request))
                except ApiError as error:
                    if error.status not in (400, 404, 405):
                        raise
                else:
                    yield _frames(chunks)
                    return
            yield None

    def _path(self, thread: str | None) -> str:
        return f"{SESSIONS}/{segment(self.id)}" + (f"/threads/{segment(thread)}" if thread else "")

    async def _call(self, method: str, path: str, body: JsonObject | None = None) -> JsonObject:
        return await self.api.call(Request(method, path, MANAGED_AGENTS_BETA, json=body))


class FrameDecoder:
    """Server-sent events. Their names are ignored, since some servers call every one `message`."""

    def __init__(self) -> None:
        self._line: list[bytes] = []
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[JsonObject]:
        """Raises ValueError for a frame that is not JSON."""
        *ended, rest = chunk.split(b"\n")
        if ended:
            ended[0] = b"".join([*self._line, ended[0]])
            self._line.clear()
        self._line.append(rest)
        frames = []
        for line in ended:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif line in (b"", b"\r") and self._data:
                data, self._data = b"\n".join(self._data), []
                frame = parse_json(data) if data.strip() else None
                if isinstance(frame, dict) and frame.get("type") not in (None, "ping"):
                    frames.append(frame)
        return frames


async def _frames(chunks: AsyncIterator[bytes]) -> Frames:
    """Ends where the stream does, or where it stops making sense: history has whatever was missed."""
    decoder = FrameDecoder()
    async for chunk in chunks:
        try:
            frames = decoder.feed(chunk)
        except ValueError:
            return
        # An `error` frame is the stream's own failure, unlike `session.error`, which is an event.
        failed_at = next((index for index, frame in enumerate(frames) if frame["type"] == "error"), None)
        if frames[:failed_at]:
            yield frames[:failed_at]
        if failed_at is not None:
            return


async def upload_file(api: Api, name: str, content: IO[bytes]) -> str:
    parts = [("file", (name, content, content_type(name)))]
    form = {"expires_in_seconds": str(UPLOAD_SECONDS)}
    # A second copy would just expire, but a pipe cannot be read twice.
    request = Request("POST", _FILES, form=form, files=parts, creates=not content.seekable())
    return str(with_id(await api.call(request))["id"])


async def session_files(api: Api, session_id: str, limit: int | None) -> list[JsonObject]:
    # Files take no beta header, except for this filter.
    return await api.listing(_FILES, MANAGED_AGENTS_BETA, {"scope_id": session_id}, limit)


async def download_file(api: Api, file_id: str, destination: IO[bytes]) -> None:
    async with api.stream(Request("GET", f"{_FILES}/{segment(file_id)}/content")) as chunks:
        async for chunk in chunks:
            destination.write(chunk)
