"""Server-sent events: following one thread's log as it is released, whichever process wrote it."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.responses import Response, StreamingResponse

from .endpoints import Subscription
from .errors import EmulatorError, Refusal
from .formats import SECOND, new_id, to_micros
from .store import Store
from .timeline import EventQuery, Position, Timeline

PING_SECONDS = 15.0

_POLL_SECONDS = 0.05
_BATCH = 500
_LAST_SERIAL = 2**63 - 1


@dataclass(eq=False)
class _Sleeper:
    subscription: Subscription
    clock: str
    """It has shown all that was released by then."""
    upcoming: str | None
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    def has_news(self, timeline: Timeline, clock: str) -> bool:
        upcoming = timeline.next_release(self.subscription.thread_id, self.clock)
        is_due = upcoming is not None and upcoming <= clock
        return is_due or upcoming != self.upcoming or not timeline.has_session(self.subscription.session_id)


class Streams:
    """An application's open streams. Each sleeps until its next release, or until its session changes."""

    def __init__(self, store: Store, *, named_frames: bool) -> None:
        self._store = store
        self._named_frames = named_frames
        self._sleepers: set[_Sleeper] = set()
        self._poller: asyncio.Task[None] | None = None

    def respond(self, subscription: Subscription) -> Response:
        headers = {"cache-control": "no-cache"}
        return StreamingResponse(self._frames(subscription), media_type="text/event-stream", headers=headers)

    def wake(self, session_id: str | None) -> None:
        for sleeper in self._sleepers:
            if sleeper.subscription.session_id == session_id:
                sleeper.woken.set()

    async def _frames(self, subscription: Subscription) -> AsyncIterator[str]:
        yield ": connected\n\n"
        # A ping that is named `message` would be taken for an event.
        ping = 'event: ping\ndata: {"type": "ping"}\n\n' if self._named_frames else ": ping\n\n"
        try:
            async for events in self._batches(subscription):
                yield "".join(map(self._frame, events)) or ping
        except EmulatorError as error:
            yield f"event: error\ndata: {json.dumps(Refusal(500, str(error)).envelope(new_id('req')))}\n\n"

    def _frame(self, event: str) -> str:
        return f"event: {json.loads(event)['type'] if self._named_frames else 'message'}\ndata: {event}\n\n"

    async def _batches(self, subscription: Subscription) -> AsyncIterator[list[str]]:
        """Events as JSON text until the session is deleted, and an empty batch after a long silence."""
        thread_id, after = subscription.thread_id, Position(subscription.since, _LAST_SERIAL)
        ping_at = time.time() + PING_SECONDS
        while True:
            with self._store.transaction(write=False) as tables:
                clock, exists = tables.clock, tables.timeline.has_session(subscription.session_id)
                rows = tables.timeline.scan(
                    EventQuery(thread_id, clock, channels=subscription.channels), _BATCH, after
                )
                upcoming = tables.timeline.next_release(thread_id, clock)
            if not exists:
                yield [json.dumps({"id": new_id("sevt"), "type": "session.deleted", "processed_at": clock})]
                return
            now = time.time()
            release_at = to_micros(upcoming) / SECOND if upcoming else float("inf")
            if rows or ping_at <= now:
                yield [event for _, event in rows]
                after, ping_at = rows[-1][0] if rows else after, now + PING_SECONDS
                await asyncio.sleep(0)  # A long backlog must not keep other requests waiting.
            elif release_at <= now:
                with self._store.transaction(write=True) as tables:
                    tables.advance_clock(tables.now)
            else:
                await self._sleep(_Sleeper(subscription, clock, upcoming), min(release_at, ping_at) - now)

    async def _sleep(self, sleeper: _Sleeper, seconds: float) -> None:
        self._sleepers.add(sleeper)
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await sleeper.woken.wait()
        finally:
            self._sleepers.remove(sleeper)

    async def _poll(self) -> None:
        """Notice other processes' writes, which all move the clock, and wake the streams concerned."""
        with suppress(EmulatorError):
            while self._sleepers:
                with self._store.transaction(write=False) as tables:
                    clock = tables.clock
                    for sleeper in [each for each in self._sleepers if each.clock != clock]:
                        if sleeper.has_news(tables.timeline, clock):
                            sleeper.woken.set()
                        sleeper.clock = clock
                await asyncio.sleep(_POLL_SECONDS)
        # The database has failed. Each stream now finds that out, and says so.
        for sleeper in self._sleepers:
            sleeper.woken.set()
