"""Following a session until its work is over. It only ever reads."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi, work_stats
from ant_cli.sessions.follow.ending import (
    Ending,
    Patience,
    Silence,
    Snapshot,
    apparent_ending,
    confirms,
    final_ending,
    stop_of,
)
from ant_cli.sessions.follow.events import Event, Preview
from ant_cli.sessions.follow.logs import Logs
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.sessions.follow.waiting import backoff, clock, patiently, poll_slowdown, wait_for, wait_to_poll
from ant_cli.values import as_object, number

PATIENCE = Patience()


@dataclass(frozen=True)
class Scope:
    # If false, only the state's root log is read.
    children: bool = True
    # Ask for text as it is generated.
    previews: bool = False
    # Nobody is watching, so among many sessions a child's log may be left unread until its thread stops.
    may_defer: bool = False
    # List the threads at the end, for their usage, even if the agent can have only one.
    final_usage: bool = True
    patience: Patience = field(default_factory=lambda: PATIENCE)


class _Confirmation(NamedTuple):
    """A read of the status that was made to confirm an ending."""

    asked_at: float
    # History must be read after this time too, unless the stream has left no room for doubt.
    history_after: float | None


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
        # Messages that an ending left in the queue.
        self.never_taken_up: set[str] = set()
        self._session, self._scope, self._patience = session, scope, scope.patience
        self._began_at = clock()
        # How many messages the session must have taken up before it can be over.
        self._turns = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._error: BaseException | None = None
        self._snapshot = Snapshot("running") if state.focus else Snapshot.read(state.session, [])
        self._idle_since = None if self._snapshot.status in WORKING else self._began_at
        self._confirmation: _Confirmation | None = None
        self._worker: WorkerWatch | None = None
        self._seems_over_since: float | None = None
        self._check_now = asyncio.Event()
        self._logs = Logs(
            session,
            state,
            self._spawn,
            scope.patience,
            children=scope.children,
            previews=scope.previews,
            may_defer=scope.may_defer,
        )
        self._spawn(self._watch())
        session.api.followed += 1

    @property
    def is_live(self) -> bool:
        """Whether history is behind us, so that a call which seems to be waiting really is."""
        return self._logs.history_is_shown

    @property
    def is_caught_up(self) -> bool:
        return self.is_live and self._logs.is_caught_up

    @property
    def closed_as(self) -> Ending | None:
        """How the session itself ended, if it has been archived, terminated or deleted."""
        return final_ending(self.state, self._snapshot)

    @property
    def lacks_worker(self) -> bool:
        return bool(self._worker and self._worker.is_missing)

    def wake(self) -> None:
        self._logs.changed.set()

    def expect_more(self) -> None:
        """For when this client has sent an event: silence counts from now."""
        self._logs.heard_at = clock()
        self.wake()

    def expect_turn(self, *, is_first: bool = False) -> None:
        """For when this client sends a message: nothing is over until that has had its turn."""
        self._turns = 1 if is_first else self.state.turns + 1
        self.state.begin_turn()
        self.expect_more()

    @property
    def _is_message_queued(self) -> bool:
        return bool(self._logs.root.cursor.queued - self.never_taken_up)

    async def batches(self, *, forever: bool = False) -> AsyncIterator[list[Event]]:
        """Events, each already in `state`, until `ending` is set. An empty batch is a tick of the clock."""
        self.ending = self._seems_over_since = self._confirmation = None
        while True:
            events = self._logs.take()
            for event in events:
                self.state.absorb(event)
            yield [event for event in events if not isinstance(event, Preview)]
            if events:
                await asyncio.sleep(0)
                continue
            if self._error:
                raise self._error
            if ending := self._conclude(forever):
                self._end(ending)
                return
            # After a long silence no short wait is left to run out, and only a live display needs ticks.
            is_dormant = clock() - self._logs.heard_at > self._patience.late and not self._scope.previews
            await wait_for(
                self._logs.changed, self._patience.poll if is_dormant else self._patience.first_retry
            )

    async def close(self) -> None:
        self._session.api.followed -= 1
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _end(self, ending: Ending) -> None:
        self.ending, self._turns, self._seems_over_since = ending, 0, None
        if ending not in (Ending.WAITING, Ending.OVER_BUDGET):
            self.never_taken_up |= self._logs.root.cursor.queued
        if ending is Ending.FAILED and not (stop_of(self.state) or self.state.stop_detail):
            self.state.stop_detail = "the session stays idle, and its events do not show that the turn ended"

    def _apparent_ending(self, now: float) -> Ending | None:
        if self._worker and not self._worker.is_current:
            self._worker = None
        if self._worker is None and self.state.calls_with_worker:
            self._worker = WorkerWatch(self._session.api, self.state, self._patience)
            self._spawn(self._worker.run())
        if self._worker and self._worker.has_given_up:
            return Ending.WAITING
        quiet = now - self._logs.heard_at
        idle = 0 if self._idle_since is None else min(quiet, now - self._idle_since)
        silence = Silence(quiet, idle, self.state.turns < self._turns, self._is_message_queued)
        return apparent_ending(self.state, silence, self._patience)

    def _conclude(self, forever: bool) -> Ending | None:
        state, logs, now = self.state, self._logs, clock()
        ending = final_ending(state, self._snapshot)
        if ending is Ending.DELETED:
            return ending
        if ending is None and not forever and logs.history_is_shown:
            ending = self._apparent_ending(now)
        if ending is None:
            self._seems_over_since = self._confirmation = None
            return None
        if self._seems_over_since is None:
            self._seems_over_since = now
            logs.stop_deferring()
            self._check_now.set()
        if self._confirmation is None or not logs.is_caught_up:
            return None
        # The status must be newer than the last event, and the history newer than the status.
        asked_at, history_after = self._confirmation
        if logs.root_heard_at > asked_at or (history_after and history_after > (logs.root.read_at or 0)):
            return None
        lag = self._patience.lag if self._snapshot.is_final else self._patience.late
        lag_is_over = now - logs.heard_at >= lag and (
            self._snapshot.is_final or now - self._seems_over_since >= lag
        )
        return ending if confirms(self._snapshot, ending, state, lag_is_over=lag_is_over) else None

    async def _watch(self) -> None:
        """Reads the status now and then, and often while an ending waits to be confirmed."""
        api, patience = self._session.api, self._patience
        delays = backoff(patience)
        while True:
            if self._seems_over_since is None:
                delays, delay = backoff(patience), math.inf
            else:
                delay = next(delays)
            if delay < patience.poll:
                await wait_for(self._check_now, delay)
            else:
                heard_at = max(self._logs.heard_at, self._began_at)
                await wait_to_poll(self._check_now, api, patience.poll, heard_at)
            await patiently(api, patience, self._take_snapshot)

    async def _take_snapshot(self) -> None:
        asked_at, state, confirming = clock(), self.state, self._seems_over_since is not None
        resource = await self._session.read(state.focus)
        is_working = resource.get("status") in WORKING
        # An agent with no team, in a turn that this client began, leaves less to check.
        is_simple = bool(self._turns) and not as_object(resource.get("agent")).get("multiagent", True)
        listing = (
            confirming and not state.focus and not is_working and (self._scope.final_usage or not is_simple)
        )
        listed = await self._session.threads() if listing else []
        if not state.focus:
            state.session = resource
        self._snapshot = snapshot = Snapshot.read(resource, listed)
        self._idle_since = None if is_working or snapshot.threads_working else self._idle_since or asked_at
        if confirming and self._logs.root_heard_at <= asked_at:
            state.threads.add_listed(listed)
            self._logs.align(listed)
            reported = snapshot.usage and snapshot.usage.output_tokens
            adds_up = state.turn.has_last_word and bool(reported) and reported == state.usage.output_tokens
            if is_simple and adds_up and self._logs.root.is_joined and stop_of(state) is Ending.FINISHED:
                self._confirmation = _Confirmation(asked_at, None)
            else:
                self._confirmation = _Confirmation(asked_at, clock())
                self._logs.root.refresh()
        self._logs.changed.set()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._stopped)

    def _stopped(self, task: asyncio.Task[None]) -> None:
        """An error in any task ends the following."""
        self._tasks.discard(task)
        if task.cancelled():
            return
        error = task.exception()
        if isinstance(error, ApiError) and error.status == 404:
            self._spawn(self._fail_unless_deleted(error))
        else:
            self._error = self._error or error
        self._logs.changed.set()

    async def _fail_unless_deleted(self, error: ApiError) -> None:
        try:
            await self._session.read()
        except ApiError as again:
            if again.status == 404:
                self._snapshot = Snapshot("deleted")
                return
        self._error = error


class WorkerWatch:
    """Whether a self-hosted environment has a worker for the calls that wait, while the same ones do."""

    def __init__(self, api: Api, state: SessionState, patience: Patience) -> None:
        self.calls = state.calls_with_worker
        self.is_missing = self.has_given_up = False
        self._api, self._state, self._patience = api, state, patience

    @property
    def is_current(self) -> bool:
        return self._state.calls_with_worker == self.calls

    async def run(self) -> None:
        api, patience, heard_at = self._api, self._patience, clock()
        read = partial(work_stats, api, str(self._state.session.get("environment_id")))
        await asyncio.sleep(patience.answer)
        while self.is_current:
            try:
                stats = await patiently(api, patience, read)
            except ApiError:
                stats = {}
            self.is_missing = stats.get("workers_polling") == 0
            heard_at = clock() if stats.get("workers_polling") else heard_at
            # A worker that has taken the work may be too busy to poll.
            is_taken = bool(stats) and not number(stats.get("depth"))
            self.has_given_up = clock() - heard_at >= (patience.busy_worker if is_taken else patience.outage)
            await asyncio.sleep(patience.late * poll_slowdown(api))
