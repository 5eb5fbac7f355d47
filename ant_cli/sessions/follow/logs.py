"""All of a session's logs as one: finding its threads, starting their readers, merging what they read."""

import asyncio
import heapq
import math
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from enum import Enum, auto
from itertools import islice

from ant_cli.api.sessions import SessionApi
from ant_cli.sessions.follow.ending import Patience
from ant_cli.sessions.follow.events import Event, ThreadCreated, ThreadMessage, ThreadStatus, ToolUse
from ant_cli.sessions.follow.reader import Mode, Reader
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.sessions.follow.waiting import clock
from ant_cli.values import JsonObject

# How many threads are read before their turn in the history comes.
_READ_AHEAD = 32
_BATCH = 1000
# A thread's stream costs four reads where its history costs one, and more sessions than this run short.
_MOST_SESSIONS_STREAMED_WHOLE = 32
_NEVER = -math.inf


class _Upcoming(Enum):
    """A child that the merge has not reached."""

    NOT_STARTED = auto()
    READING_AHEAD = auto()


class _Wait(Enum):
    """How long the merge waits for a child whose buffer is empty."""

    NOT_AT_ALL = auto()
    # A live thread must not hold up the others.
    BRIEFLY = auto()
    UNTIL_ITS_HISTORY_IS_READ = auto()


class Logs:
    def __init__(
        self,
        session: SessionApi,
        state: SessionState,
        spawn: Callable[[Coroutine[None, None, None]], None],
        patience: Patience,
        *,
        children: bool,
        previews: bool,
        may_defer: bool,
    ) -> None:
        # Set whenever there may be something new to merge or to conclude.
        self.changed = asyncio.Event()
        # When the last event of any log, and of the root log, arrived by the loop's clock.
        self.heard_at = self.root_heard_at = _NEVER
        self._session, self._state, self._spawn = session, state, spawn
        self._patience, self._with_children, self._previews = patience, children, previews
        self._may_defer = may_defer
        self._children: dict[str, Reader] = {}
        self._upcoming: dict[Reader, _Upcoming] = {}
        # Children that may have something to merge.
        self._merging: dict[Reader, _Wait] = {}
        self._brief_wait_ends: dict[Reader, float] = {}
        # The time of the last event in the root's history, once that has been read.
        self._history_ended_at: float | None = None
        self.root = self._reader(state.root, state.focus)
        self.root.poll = patience.poll
        self.root.steer(Mode.STREAMING)
        spawn(self.root.run())

    @property
    def is_caught_up(self) -> bool:
        readers = (self.root, *self._merging)
        return not self._upcoming and not any(reader.buffer or reader.is_behind for reader in readers)

    @property
    def history_is_shown(self) -> bool:
        is_held_up = _Wait.UNTIL_ITS_HISTORY_IS_READ in self._merging.values()
        return self._is_live and not is_held_up and not self.root.buffer

    @property
    def _is_live(self) -> bool:
        return self._history_ended_at is not None

    def take(self) -> list[Event]:
        if self._is_live and not self.root.buffer:
            # Listed by the server, but never announced.
            for reader in list(self._upcoming):
                self._admit(reader, _Wait.BRIEFLY)
        now = clock()
        for reader in [r for r in self._merging if not r.is_behind]:
            self._merging[reader] = _Wait.NOT_AT_ALL
            if not (reader.buffer or reader.reported.working):
                del self._merging[reader]
        # A child's last words come before the session's news of them.
        readers = [*self._merging, self.root]
        awaited = [*(self._is_awaited(reader, now) for reader in self._merging), not self._is_live]
        events = merge([reader.buffer for reader in readers], awaited, self._admits_child)
        for reader in readers:
            reader.drained()
        return events

    def align(self, listed: list[JsonObject]) -> None:
        """Takes the server's word on which threads exist and work, in case an event never said so."""
        for thread in listed:
            thread_id = str(thread.get("id"))
            if reader := self._child(thread_id, create=thread_id in self._state.threads):
                reader.reported.working = thread.get("status") in WORKING
                self._steer(reader)

    def stop_deferring(self) -> None:
        if self._may_defer:
            self._may_defer = False
            for reader in self._children.values():
                self._steer(reader)

    @property
    def _defers(self) -> bool:
        return self._may_defer and self._session.api.followed > _MOST_SESSIONS_STREAMED_WHOLE

    def _is_awaited(self, reader: Reader, now: float) -> bool:
        wait = self._merging[reader]
        return (
            wait is _Wait.UNTIL_ITS_HISTORY_IS_READ
            or (wait is _Wait.BRIEFLY and now < self._brief_wait_ends[reader])
            or (reader.reported.expects_ask(reader.cursor, now) and not self._defers)
        )

    def _await(self, reader: Reader, wait: _Wait) -> None:
        self._merging[reader], self._brief_wait_ends[reader] = wait, clock() + self._patience.order

    def _reader(self, log: str, thread: str | None) -> Reader:
        return Reader(self._session, log, thread, self._arrived, self._patience, previews=self._previews)

    def _child(self, thread: str, *, create: bool) -> Reader | None:
        if create and self._with_children and thread != self._state.root and thread not in self._children:
            self._children[thread] = reader = self._reader(thread, thread)
            self._upcoming[reader] = _Upcoming.NOT_STARTED
        return self._children.get(thread)

    def _arrived(self, reader: Reader, events: list[Event]) -> None:
        # First, so that these events are shown before the readers that they start have their turn.
        self.changed.set()
        now = clock()
        if events:
            # What history held when we began is old news, unless it is fresh by the server's clock.
            age = (
                0
                if self._is_live and reader.read_at
                else max(self._session.api.server_time() - events[-1].time, 0)
            )
            self.heard_at = max(self.heard_at, now - age)
        if reader is self.root:
            self._root_arrived(events, now)
        elif events and reader not in self._upcoming:
            self._merging.setdefault(reader, _Wait.NOT_AT_ALL)

    def _root_arrived(self, events: list[Event], now: float) -> None:
        self.root_heard_at = now if events else self.root_heard_at
        named = {}
        for event in events:
            if thread := _child_named_by(event):
                create = isinstance(event, ThreadCreated) or thread in self._state.threads
                if reader := self._child(thread, create=create):
                    reader.reported.note(event)
                    named[thread] = reader
            elif (
                (reader := self._children.get(event.thread))
                and isinstance(event, ToolUse)
                and event.asks_client
            ):
                reader.reported.note_ask(due_by=now + self._patience.order)
        if not self._is_live and self.root.read_at:
            self._history_ended_at, named = self.root.cursor.newest, self._children
        for reader in named.values():
            self._steer(reader)
        self._read_ahead()

    def _steer(self, reader: Reader) -> None:
        at_work = Mode.DEFERRED if self._defers else Mode.STREAMING
        # Until the history has been read, a thread that seems to be working may have finished long ago.
        reader.steer(at_work if reader.reported.working and self._is_live else Mode.RESTING)
        is_unawaited = self._merging.get(reader, _Wait.NOT_AT_ALL) is _Wait.NOT_AT_ALL
        if reader.is_behind and reader not in self._upcoming and is_unawaited:
            self._await(reader, _Wait.BRIEFLY)

    def _admits_child(self, event: Event) -> bool:
        """Whether it brings in a child whose events, read or awaited, may come next."""
        thread = _child_named_by(event) if self._upcoming else None
        reader = self._children.get(thread) if thread else None
        if reader not in self._upcoming or reader is None:
            return False
        is_history = self._history_ended_at is None or event.time <= self._history_ended_at
        self._admit(reader, _Wait.UNTIL_ITS_HISTORY_IS_READ if is_history else _Wait.BRIEFLY)
        return bool(reader.buffer) or self._is_awaited(reader, clock())

    def _admit(self, reader: Reader, wait: _Wait) -> None:
        if self._upcoming.pop(reader) is _Upcoming.NOT_STARTED:
            self._spawn(reader.run())
        self._await(reader, wait)
        self._read_ahead()

    def _read_ahead(self) -> None:
        for reader, stage in list(islice(self._upcoming.items(), _READ_AHEAD)):
            if stage is _Upcoming.NOT_STARTED:
                self._upcoming[reader] = _Upcoming.READING_AHEAD
                self._spawn(reader.run())


def _child_named_by(event: Event) -> str | None:
    """The thread that an event in the session's log shows to be starting or stopping."""
    if isinstance(event, ThreadCreated | ThreadStatus):
        return event.thread
    return event.to_session_thread_id if isinstance(event, ThreadMessage) else None


def merge(
    buffers: Sequence[deque[Event]], awaited: Sequence[bool], stop_after: Callable[[Event], bool]
) -> list[Event]:
    """Takes events from the buffers until one that is `awaited` runs dry, since its next may be earlier.

    Of events with the same time, that of the earlier buffer comes first.
    """
    if any(waits and not buffer for buffer, waits in zip(buffers, awaited, strict=True)):
        return []
    heads = [(buffer[0].time, index) for index, buffer in enumerate(buffers) if buffer]
    heapq.heapify(heads)
    merged: list[Event] = []
    while heads and len(merged) < _BATCH:
        index = heads[0][1]
        buffer = buffers[index]
        merged.append(event := buffer.popleft())
        if stop_after(event) or (awaited[index] and not buffer):
            break
        if buffer:
            heapq.heapreplace(heads, (buffer[0].time, index))
        else:
            heapq.heappop(heads)
    return merged
