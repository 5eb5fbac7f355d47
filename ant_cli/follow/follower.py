"""Following a session until its work is over. It only ever reads."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.follow.ending import Ending, Patience, Snapshot, apparent_ending, confirms, final_ending
from ant_cli.follow.events import PREVIEWS, Event
from ant_cli.follow.logs import Logs
from ant_cli.follow.state import SessionState
from ant_cli.follow.threads import WORKING
from ant_cli.follow.waiting import backoff, clock, wait_for

PATIENCE = Patience()


@dataclass(frozen=True)
class Scope:
    # If false, only the state's root log is read.
    children: bool = True
    # Ask for text as it is generated.
    previews: bool = False
    patience: Patience = field(default_factory=lambda: PATIENCE)


async def read_state(session: SessionApi) -> SessionState:
    """The session and its threads, before any event."""
    return SessionState(*await asyncio.gather(session.read(), session.threads()))


@asynccontextmanager
async def follow(session: SessionApi, state: SessionState, scope: Scope) -> AsyncIterator["Follower"]:
    follower = Follower(session, state, scope)
    try:
        yield follower
    finally:
        await follower.close()


async def read_history(session: SessionApi, state: SessionState, take: Callable[[list[Event]], None]) -> None:
    """Every thread's events so far. If the work seems over, history that lags is waited for, but not long."""
    scope, deadline = Scope(), math.inf
    async with follow(session, state, scope) as follower:
        async for events in follower.batches():
            take(events)
            if not events and follower.is_caught_up:
                deadline = min(deadline, clock() + scope.patience.lag)
                is_at_work = state.session.get("status") in WORKING and not state.stop_reason
                if is_at_work or clock() >= deadline:
                    return


class Follower:
    def __init__(self, session: SessionApi, state: SessionState, scope: Scope) -> None:
        self.state = state
        self.ending: Ending | None = None
        self._session, self._patience = session, scope.patience
        self._tasks: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None
        self._snapshot = Snapshot("running") if state.focus else Snapshot.read(state.session, [])
        # When the request for the snapshot was made and answered, if it was made to confirm an ending.
        self._confirmation: tuple[float, float] | None = None
        self._seems_over_since: float | None = None
        self._check_now = asyncio.Event()
        self._logs = Logs(
            session, state, self._spawn, scope.patience, children=scope.children, previews=scope.previews
        )
        self._spawn(self._watch())

    @property
    def is_live(self) -> bool:
        """Whether history is behind us, so that a call which seems to be waiting really is."""
        return self._logs.history_is_shown

    @property
    def is_caught_up(self) -> bool:
        return self.is_live and self._logs.is_caught_up

    async def batches(self, *, turns: int = 0, forever: bool = False) -> AsyncIterator[list[Event]]:
        """Events, each already in `state`, until `ending` is set. An empty batch is a tick of the clock.

        `turns` is how many messages the session must have taken up before it can be over.
        """
        self.ending = self._seems_over_since = self._confirmation = None
        while True:
            events = self._logs.take()
            for event in events:
                self.state.absorb(event)
            yield [event for event in events if event.type not in PREVIEWS]
            if events:
                await asyncio.sleep(0)
                continue
            if self._error:
                raise self._error
            if ending := self._conclude(turns, forever):
                self.ending = ending
                return
            await wait_for(self._logs.stirred, self._patience.first_retry)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _conclude(self, turns: int, forever: bool) -> Ending | None:
        state, logs, now = self.state, self._logs, clock()
        ending = final_ending(state, self._snapshot)
        if ending is Ending.DELETED:
            return ending
        if ending is None and not forever and logs.history_is_shown:
            expecting = state.turns < turns or bool(logs.root.cursor.queued)
            ending = apparent_ending(
                state, expecting=expecting, quiet=now - logs.heard_at, patience=self._patience
            )
        if ending is None:
            self._seems_over_since = self._confirmation = None
            return None
        if self._seems_over_since is None:
            self._seems_over_since = now
            self._check_now.set()
        if self._confirmation is None or not logs.is_caught_up:
            return None
        # The status must be newer than the last event, and the history newer than the status.
        asked_at, answered_at = self._confirmation
        if not (logs.root_heard_at <= asked_at and answered_at <= (logs.root.read_at or 0)):
            return None
        lag_is_over = now - logs.heard_at >= self._patience.lag and (
            self._snapshot.is_final or now - self._seems_over_since >= self._patience.lag
        )
        return ending if confirms(self._snapshot, ending, state, lag_is_over=lag_is_over) else None

    async def _watch(self) -> None:
        """Reads the status now and then, and often while an ending waits to be confirmed."""
        delays = backoff(self._patience)
        while True:
            if self._seems_over_since is None:
                delays = backoff(self._patience)
            delay = self._patience.poll if self._seems_over_since is None else next(delays)
            await wait_for(self._check_now, min(delay, self._patience.poll))
            try:
                await self._take_snapshot(confirming=self._seems_over_since is not None)
            except ApiError as error:
                # The readers decide when an outage has lasted too long.
                if not error.is_passing:
                    raise

    async def _take_snapshot(self, *, confirming: bool) -> None:
        asked_at, focus = clock(), self.state.focus
        resource = await self._session.read(focus)
        listing = confirming and not focus and resource.get("status") not in WORKING
        listed = await self._session.threads() if listing else []
        if not focus:
            self.state.session = resource
        self._snapshot = Snapshot.read(resource, listed)
        if confirming and self._logs.root_heard_at <= asked_at:
            self.state.threads.add_listed(listed)
            self._logs.align(listed)
            self._confirmation = asked_at, clock()
            self._logs.root.refresh()
        self._logs.stirred.set()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._stopped)

    def _stopped(self, task: asyncio.Task[None]) -> None:
        """Readers and the watch run until they are cancelled, so anything else is a failure."""
        self._tasks.discard(task)
        if task.cancelled():
            return
        error = task.exception()
        if isinstance(error, ApiError) and error.status == 404:
            self._spawn(self._fail_unless_deleted(error))
        else:
            self._error = self._error or error
        self._logs.stirred.set()

    async def _fail_unless_deleted(self, error: ApiError) -> None:
        try:
            await self._session.read()
        except ApiError as again:
            if again.status == 404:
                self._snapshot = Snapshot("deleted")
                return
        self._error = error
