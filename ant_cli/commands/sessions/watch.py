"""Showing a session as it runs, for `tail` and for `run`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace

from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, Context
from ant_cli.commands.exits import ExitCode, on_interrupt
from ant_cli.commands.sessions.answers import how_to_answer
from ant_cli.commands.sessions.lookup import about_session
from ant_cli.follow.calls import Call, Need
from ant_cli.follow.ending import Ending
from ant_cli.follow.events import Event
from ant_cli.follow.filters import Filter
from ant_cli.follow.follower import Follower, Scope, follow
from ant_cli.follow.state import SessionState
from ant_cli.problems import Problem, notice
from ant_cli.views.event_log import EventLog, JsonLines
from ant_cli.views.footer import Footer
from ant_cli.views.screen import Stream
from ant_cli.views.sessions import ENDINGS
from ant_cli.views.text import count, money

_EXIT_CODES = {
    Ending.FINISHED: ExitCode.DONE,
    Ending.WAITING: ExitCode.WAITING_FOR_ANSWER,
    Ending.OVER_BUDGET: ExitCode.OVER_BUDGET,
}


@dataclass(frozen=True)
class Display:
    out: Stream
    as_json: bool
    verbose: bool
    filter: Filter

    def view(self, state: SessionState) -> EventLog | JsonLines:
        if self.as_json:
            return JsonLines(self.out, state)
        routine = self.verbose or bool(self.filter.types)
        return EventLog(self.out, state, whole=self.verbose, routine=routine)


class ReaderGone(Exception):
    """The other end of the pipe has seen enough."""


class Watch:
    def __init__(self, connection: Connection, follower: Follower, display: Display) -> None:
        self.state = state = follower.state
        self._connection, self._follower, self._display = connection, follower, display
        self._view = view = display.view(state)
        self.footer = Footer(display.out, state, view if isinstance(view, EventLog) else None)
        # Given every event, whatever the filter.
        self.record: Callable[[list[Event]], None] = lambda events: None
        self._raised: set[tuple[str, Need | None]] = set()

    async def until_over(
        self,
        respond: Callable[[Call], Awaitable[None]] | None = None,
        *,
        turns: int = 0,
        forever: bool = False,
    ) -> Ending:
        """`respond` is given each call that waits on the client, once for each thing that it needs."""
        state, follower = self.state, self._follower
        with self.footer.shown():
            async for events in follower.batches(turns=turns, forever=forever):
                self.record(events)
                self._view.show(
                    event for event in events if self._display.filter.admits(event, state.threads)
                )
                if self._display.out.quiet:
                    raise ReaderGone
                if follower.is_live:
                    for call in self._newly_waiting():
                        await (respond or self.explain)(call)
                    self.footer.draw()
        assert follower.ending is not None
        return follower.ending

    async def explain(self, call: Call) -> None:
        self.footer.erase()
        self._connection.screen.problems([how_to_answer(self._connection.options, self.state, call)])

    def _newly_waiting(self) -> Iterator[Call]:
        while call := next((c for c in self.state.calls.waiting if (c.id, c.need) not in self._raised), None):
            self._raised.add((call.id, call.need))
            yield call


def conclude(context: Context, state: SessionState, ending: Ending) -> ExitCode:
    screen, session_id = context.screen, str(state.session.get("id"))
    words, style = ENDINGS[ending]
    sizes = () if state.focus else (count(len(list(state.threads)), "thread"), money(state.cents))
    screen.err.say(
        " · ".join(filter(None, (f"{state.focus or session_id} {words}", *sizes))), f"bold {style}"
    )
    if ending is Ending.OVER_BUDGET:
        command = context.options.command("sessions", "budget", session_id, "DOLLARS")
        screen.problems([notice("the session is paused at its budget", f"`{command}` lets it carry on")])
    elif ending in (Ending.FAILED, Ending.REFUSED, Ending.TERMINATED) and state.stop_detail:
        screen.problems([Problem(state.stop_detail)])
    return _EXIT_CODES.get(ending, ExitCode.TURN_FAILED)


@asynccontextmanager
async def watching(
    connection: Connection, session: SessionApi, state: SessionState, scope: Scope, display: Display
) -> AsyncIterator[Watch]:
    if display.as_json:
        # A program does not need the threads in step, so nothing waits for a new one.
        scope = replace(scope, patience=replace(scope.patience, order=0))
    scope = replace(scope, previews=display.out.is_interactive and not display.as_json)
    with about_session(connection, f"follow {session.id}"):
        async with follow(session, state, scope) as follower:
            yield Watch(connection, follower, display)


class Stop:
    """Ends a block of work when --timeout passes or a signal comes, and says which it was."""

    def __init__(self, seconds: float | None) -> None:
        self.code: ExitCode | None = None
        self._loop = asyncio.get_running_loop()
        self._deadline = None if seconds is None else self._loop.time() + seconds
        self._timeout: asyncio.Timeout | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """A signal that comes before `work` is kept for it, so that a session being created is not lost."""
        with on_interrupt(lambda: self._loop.call_soon_threadsafe(self._signalled)):
            yield

    @asynccontextmanager
    async def work(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout_at(0 if self.code else self._deadline) as self._timeout:
                yield
        except TimeoutError:
            self.code = self.code or ExitCode.TIMED_OUT
        else:
            self.code = None
        finally:
            self._timeout = None

    def _signalled(self) -> None:
        self.code = ExitCode.INTERRUPTED
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(0)
