"""Reading one log without loss: open its stream, page through its history, then take the stream's events."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from enum import Enum, auto

from ant_cli.api.client import Query
from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import Frames, SessionApi
from ant_cli.sessions.follow.duplicates import CLOSINGS, Cursor, identity, is_stored
from ant_cli.sessions.follow.ending import Patience
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.waiting import backoff, clock, poll_slowdown, wait_for, wait_to_poll
from ant_cli.values import JsonObject

# Reading pauses above this many undelivered events, so memory follows the slowest consumer.
_BUFFER_LIMIT = 200
_NEWEST_FIRST: Query = {"order": "desc", "limit": 100}
# History is not expected to be behind on anything older than this many seconds.
_LONG_AGO = 60
# Without a stream, history is polled up to this many times before a stream is tried again.
_MOST_POLLS = 32
# Those polls are the only news of the log, so they get more of the reads than a check on a stream does.
_SHARE_WITHOUT_STREAM = 3


class Mode(Enum):
    # Its thread works, so a stream is held.
    STREAMING = auto()
    # Its thread has stopped, so history is read only while it is behind.
    RESTING = auto()
    # Its thread works, and nothing is read until it stops.
    DEFERRED = auto()


class _History(Enum):
    CURRENT = auto()
    # Something happened that only a read which begins now is sure to show.
    READ_DUE = auto()
    BEING_READ = auto()


class ReportedStatus:
    """What the session's log has said about a child thread, to check the child's own log against."""

    def __init__(self) -> None:
        self.working = False
        self.last_closed_at = 0.0
        self._closings = self._asks = 0
        self._ask_is_due_by = 0.0

    def note(self, event: Event) -> None:
        self.working = event.type not in CLOSINGS
        if not self.working:
            self._closings += 1
            self.last_closed_at = event.time

    def note_ask(self, due_by: float) -> None:
        self._asks, self._ask_is_due_by = self._asks + 1, due_by

    def expects_ask(self, cursor: Cursor, now: float) -> bool:
        """A call's cross-post can overtake what the child did before making it."""
        return cursor.asks < self._asks and now < self._ask_is_due_by

    def is_covered_by(self, cursor: Cursor) -> bool:
        return cursor.closings >= self._closings or cursor.newest > self.last_closed_at


class Reader:
    """Fills `buffer` with each event of a log once, in order, and tells `notify` of each batch."""

    def __init__(
        self,
        session: SessionApi,
        log: str,
        thread: str | None,
        notify: Callable[["Reader", list[Event]], None],
        patience: Patience,
        *,
        previews: bool,
    ) -> None:
        self.cursor = Cursor(log)
        self.reported = ReportedStatus()
        self.buffer: deque[Event] = deque()
        # When the last complete read of history began, by the loop's clock.
        self.read_at: float | None = None
        self.poll = patience.child_poll
        # Whether events are coming by a stream that has been joined to history with no gap.
        self.is_joined = False
        self._session, self._thread, self._notify = session, thread, notify
        self._patience, self._previews = patience, previews
        self._mode, self._history = Mode.RESTING, _History.READ_DUE
        self._closing_checked: float | None = None
        # Until when a stopped thread's history may lag. Only a read that begins later is the last word.
        self._lag_ends_at: float | None = None
        # Since when reads of history have been tried without success.
        self._failing_since: float | None = None
        self._heard_at = clock()
        self._polls_before_stream = 1
        self._wakeup = asyncio.Event()
        self._has_room = asyncio.Event()

    @property
    def is_behind(self) -> bool:
        """Whether the server has events, as far as we know, that are not yet in the buffer."""
        if self._mode is Mode.DEFERRED:
            return False
        if self._history is not _History.CURRENT:
            return True
        may_lag = self._lag_ends_at is not None and (self.read_at or 0) < self._lag_ends_at
        return may_lag and not self._streaming and not self.reported.is_covered_by(self.cursor)

    @property
    def _streaming(self) -> bool:
        return self._mode is Mode.STREAMING

    def steer(self, mode: Mode) -> None:
        """A thread that stops is read once more, and no stream is held for it."""
        closed_at = self.reported.last_closed_at
        if mode is Mode.RESTING and closed_at and closed_at != self._closing_checked:
            self._closing_checked = closed_at
            if not self.reported.is_covered_by(self.cursor):
                self._history = _History.READ_DUE
            if self._mode is not mode or self._session.api.server_time() - closed_at < _LONG_AGO:
                self._lag_ends_at = clock() + self._patience.lag
        if mode is not self._mode:
            self._mode, self._history = mode, _History.READ_DUE
        if self.is_behind:
            self._wakeup.set()

    def refresh(self) -> None:
        self._history = _History.READ_DUE
        self._wakeup.set()

    def drained(self) -> None:
        self._has_room.set()

    async def run(self) -> None:
        delays = backoff(self._patience)
        while True:
            while not (self._streaming or self.is_behind):
                self._notify(self, [])
                await wait_for(self._wakeup, None)
            newest, streaming = self.cursor.newest, self._streaming
            try:
                await (self._follow() if streaming else self._catch_up())
            except ApiError as error:
                self._raise_if_hopeless(error)
                self._history = _History.READ_DUE
            if self.cursor.newest != newest:
                delays = backoff(self._patience)
            if streaming == self._streaming and (streaming or self.is_behind):
                self._wakeup.clear()
                await wait_for(self._wakeup, self._pause(next(delays)))

    def _pause(self, delay: float) -> float:
        """Cut short so that the last read of a lagging thread is not put off."""
        left = (self._lag_ends_at or 0) - clock()
        return min(delay, left) if left > 0 else delay

    def _raise_if_hopeless(self, error: ApiError) -> None:
        """Only history counts towards an outage: while it can be read, no stream is needed."""
        failing_for = 0 if self._failing_since is None else clock() - self._failing_since
        # A thread can be announced before its routes know it.
        unknown_yet = error.status == 404 and self._thread and failing_for < self._patience.lag
        if not (unknown_yet or (error.is_passing and failing_for < self._patience.outage)):
            raise error

    async def _follow(self) -> None:
        """Returns when the stream ends or stalls, or when the thread stops."""
        async with AsyncExitStack() as stack:
            frames = await self._open_stream(stack)
            self.cursor.reconnected()
            await self._catch_up()
            await (self._poll() if frames is None else self._pump(frames))

    async def _open_stream(self, stack: AsyncExitStack) -> Frames | None:
        try:
            async with asyncio.timeout(self._patience.headers * poll_slowdown(self._session.api)):
                return await stack.enter_async_context(
                    self._session.stream(self._thread, previews=self._previews)
                )
        except TimeoutError:
            return None
        except ApiError as error:
            if not error.is_passing:
                raise
            return None

    async def _poll(self) -> None:
        api, polls = self._session.api, self._polls_before_stream
        self._polls_before_stream = min(polls * 2, _MOST_POLLS)
        while polls and self._streaming:
            polls -= not await wait_to_poll(
                self._wakeup, api, self._patience.poll, self._heard_at, _SHARE_WITHOUT_STREAM
            )
            await self._catch_up()

    async def _pump(self, frames: Frames) -> None:
        self._polls_before_stream = 1
        try:
            while self._streaming and (raws := await self._next_frames(frames)) is not None:
                if not self.is_joined and (first := next(filter(is_stored, raws), None)):
                    await self._join(first)
                    self.is_joined = True
                await self._deliver(raws)
        finally:
            self.is_joined = False

    async def _next_frames(self, frames: Frames) -> list[JsonObject] | None:
        """None if the stream is over, or is silent while history grows."""
        arriving = asyncio.ensure_future(anext(frames, None))
        arriving.add_done_callback(lambda _: self._wakeup.set())
        try:
            while self._streaming:
                silent = not await wait_to_poll(self._wakeup, self._session.api, self.poll, self._heard_at)
                due = self._streaming and (silent or self._history is _History.READ_DUE)
                found = due and await self._catch_up()
                if found:
                    await asyncio.wait([arriving], timeout=self._patience.first_retry)
                if arriving.done():
                    return arriving.result()
                if found:
                    break
            return None
        finally:
            if arriving.cancel():
                await asyncio.gather(arriving, return_exceptions=True)

    async def _join(self, first: JsonObject) -> None:
        """Waits for history to reach the stream's first event: what lies between them is in neither."""
        deadline, delays = clock() + self._patience.late, backoff(self._patience)
        # A deleted session has no history to reach it.
        while first not in self.cursor and first.get("type") != "session.deleted":
            await self._catch_up()
            if first in self.cursor or clock() >= deadline:
                return
            await asyncio.sleep(next(delays))

    async def _catch_up(self) -> bool:
        """Returns whether history held anything new."""
        started = clock()
        if self._history is _History.READ_DUE:
            self._history = _History.BEING_READ
        if self._failing_since is None:
            self._failing_since = started
        found, stale = False, set(self.cursor.queued)
        if self._thread is None and self.read_at and self.cursor:
            pages = _once(await self._missed_events())
        else:
            # A thread's log can only be read whole.
            pages = self._session.history(self._thread)
        async for page in pages:
            stale.difference_update(map(identity, page) if stale else ())
            if await self._deliver(page):
                found, self._failing_since = True, clock()
        self.cursor.queued -= stale
        self.read_at, self._failing_since = started, None
        if self._history is _History.BEING_READ:
            self._history = _History.CURRENT
        self._notify(self, [])
        return found

    async def _missed_events(self) -> list[JsonObject]:
        missed: list[JsonObject] = []
        async for page in self._session.history(None, _NEWEST_FIRST):
            missed.extend(page)
            if any(is_stored(raw) and raw in self.cursor for raw in page):
                break
        return missed[::-1]

    async def _deliver(self, raws: list[JsonObject]) -> bool:
        events = self.cursor.unseen(raws)
        self.buffer.extend(events)
        self._heard_at = clock() if events else self._heard_at
        self._notify(self, events)
        while len(self.buffer) > _BUFFER_LIMIT:
            await wait_for(self._has_room, None)
        return bool(events)


async def _once(page: list[JsonObject]) -> AsyncIterator[list[JsonObject]]:
    yield page
