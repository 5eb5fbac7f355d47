"""All of a session's logs as one: finding its threads, starting their readers, merging what they read."""

import asyncio
import heapq
import math
import time
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from itertools import islice

from ant_cli.api.sessions import SessionApi
from ant_cli.follow.cursor import child_named_by
from ant_cli.follow.ending import Patience
from ant_cli.follow.events import Event
from ant_cli.follow.reader import Reader
from ant_cli.follow.state import SessionState
from ant_cli.follow.threads import WORKING
from ant_cli.values import JsonObject

# How many threads are read before their turn in the history comes.
_READ_AHEAD = 32
_BATCH = 1000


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
    ) -> None:
        # Set whenever there may be something new to merge or to conclude.
        self.stirred = asyncio.Event()
        # When the last event of any log, and of the root log, arrived on the monotonic clock.
        self.heard_at = self.root_heard_at = -math.inf
        self._session, self._state, self._spawn = session, state, spawn
        self._patience, self._with_children, self._previews = patience, children, previews
        self._children: dict[str, Reader] = {}
        # Children that the merge has not reached yet, and whether each has been started.
        self._upcoming: dict[Reader, bool] = {}
        # Children that may have something to merge, and until when the merge waits for each.
        self._merging: dict[Reader, float] = {}
        self._is_live = False
        self._history_ended_at = math.inf
        self.root = self._reader(state.root, state.focus)
        self.root.poll = patience.poll
        self.root.steer(streaming=True)
        spawn(self.root.run())

    @property
    def is_caught_up(self) -> bool:
        readers = (self.root, *self._merging)
        return not self._upcoming and not any(reader.buffer or reader.is_behind for reader in readers)

    @property
    def history_is_shown(self) -> bool:
        return self._is_live and math.inf not in self._merging.values() and not self.root.buffer

    def take(self) -> list[Event]:
        if self._is_live and not self.root.buffer:
            # Listed by the server, but never announced.
            for reader in list(self._upcoming):
                self._admit(reader)
        now = time.monotonic()
        for reader in [r for r in self._merging if not r.is_behind]:
            self._merging[reader] = 0
            if not (reader.buffer or reader.activity.working):
                del self._merging[reader]
        # A child's last words come before the session's news of them.
        readers = [*self._merging, self.root]
        awaited = [now < until or r.activity.expects_ask(r.cursor, now) for r, until in self._merging.items()]
        awaited.append(not self._is_live)
        events = merge([reader.buffer for reader in readers], awaited, self._admits_child)
        for reader in readers:
            reader.drained()
        return events

    def align(self, listed: list[JsonObject]) -> None:
        """Takes the server's word on which threads exist and work, in case an event never said so."""
        for thread in listed:
            thread_id = str(thread.get("id"))
            if reader := self._child(thread_id, create=thread_id in self._state.threads):
                reader.activity.working = thread.get("status") in WORKING
                self._steer(reader)

    def _reader(self, log: str, thread: str | None) -> Reader:
        return Reader(self._session, log, thread, self._arrived, self._patience, previews=self._previews)

    def _child(self, thread: str, *, create: bool) -> Reader | None:
        if create and self._with_children and thread != self._state.root and thread not in self._children:
            self._children[thread] = reader = self._reader(thread, thread)
            self._upcoming[reader] = False
        return self._children.get(thread)

    def _arrived(self, reader: Reader, events: list[Event]) -> None:
        now = time.monotonic()
        if events:
            # What history held when we began is old news, unless it is fresh by the server's clock.
            age = 0 if self._is_live and reader.read_at else max(time.time() - events[-1].time, 0)
            self.heard_at = max(self.heard_at, now - age)
        if reader is self.root:
            self._root_arrived(events, now)
        elif events and reader not in self._upcoming:
            self._merging.setdefault(reader, 0)
        self.stirred.set()

    def _root_arrived(self, events: list[Event], now: float) -> None:
        self.root_heard_at = now if events else self.root_heard_at
        named = {}
        for event in events:
            if thread := child_named_by(event):
                create = event.type == "session.thread_created" or thread in self._state.threads
                if reader := self._child(thread, create=create):
                    reader.activity.note(event)
                    named[thread] = reader
            elif event.asks_client and (reader := self._children.get(event.thread)):
                reader.activity.note_ask(due_by=now + self._patience.order)
        if not self._is_live and self.root.read_at:
            self._is_live, named = True, self._children
            self._history_ended_at = self.root.cursor.newest
        for reader in named.values():
            self._steer(reader)
        self._read_ahead()

    def _steer(self, reader: Reader) -> None:
        # Until the history has been read, a thread that seems to be working may have finished long ago.
        reader.steer(streaming=reader.activity.working and self._is_live)
        if reader.is_behind and reader not in self._upcoming and not self._merging.get(reader):
            self._merging[reader] = time.monotonic() + self._patience.order

    def _admits_child(self, event: Event) -> bool:
        thread = child_named_by(event) if self._upcoming else None
        reader = self._children.get(thread) if thread else None
        if reader not in self._upcoming or reader is None:
            return False
        self._admit(reader, is_history=event.time <= self._history_ended_at)
        return True

    def _admit(self, reader: Reader, *, is_history: bool = False) -> None:
        if not self._upcoming.pop(reader):
            self._spawn(reader.run())
        self._merging[reader] = math.inf if is_history else time.monotonic() + self._patience.order
        self._read_ahead()

    def _read_ahead(self) -> None:
        for reader, started in list(islice(self._upcoming.items(), _READ_AHEAD)):
            if not started:
                self._upcoming[reader] = True
                self._spawn(reader.run())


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
        _, index = heapq.heappop(heads)
        merged.append(event := buffers[index].popleft())
        if stop_after(event) or (awaited[index] and not buffers[index]):
            break
        if buffers[index]:
            heapq.heappush(heads, (buffers[index][0].time, index))
    return merged
