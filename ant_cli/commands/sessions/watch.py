"""Showing a session as it runs, for `tail` and for `run`."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from ant_cli.commands.context import Connection, Context
from ant_cli.commands.exits import ExitCode, on_interrupt
from ant_cli.commands.sessions.answers import how_to_answer
from ant_cli.commands.sessions.lookup import about_session
from ant_cli.driver.answers import Answerer
from ant_cli.driver.session import Driver, Turn
from ant_cli.follow.calls import Call
from ant_cli.follow.ending import Ending
from ant_cli.follow.events import Event
from ant_cli.follow.follower import Scope
from ant_cli.follow.state import SessionState
from ant_cli.problems import Problem, notice
from ant_cli.views.event_log import Display, EventLog
from ant_cli.views.footer import Footer
from ant_cli.views.sessions import ENDINGS
from ant_cli.views.text import count, money

_EXIT_CODES = {
    Ending.FINISHED: ExitCode.DONE,
    Ending.WAITING: ExitCode.WAITING_FOR_ANSWER,
    Ending.OVER_BUDGET: ExitCode.OVER_BUDGET,
    Ending.UNSATISFIED: ExitCode.UNSATISFIED,
}


class ReaderGone(Exception):
    """The other end of the pipe has seen enough."""


def scope_for(display: Display, *, children: bool = True) -> Scope:
    scope = Scope(children, previews=display.out.is_interactive and not display.is_json)
    # A program does not need the threads in step, so nothing waits for a new one.
    return replace(scope, patience=replace(scope.patience, order=0)) if display.is_json else scope


class Watch:
    def __init__(self, connection: Connection, driver: Driver, state: SessionState, display: Display) -> None:
        self._connection, self._driver, self.state, self._display = connection, driver, state, display
        self._view = view = display.view(state)
        self.footer = Footer(display.out, state, view if isinstance(view, EventLog) else None)

    async def turn(self, answer: Answerer | None = None, *, forever: bool = False) -> Turn:
        with self.footer.shown(), about_session(self._connection, f"follow {self._driver.session_id}"):
            return await self._driver.turn(answer or self.explain, self._see, forever=forever)

    async def explain(self, call: Call, state: SessionState) -> None:
        self.footer.erase()
        self._connection.screen.problems([how_to_answer(self._connection.options, state, call)])

    def _see(self, events: list[Event]) -> None:
        self._view.show(event for event in events if self._display.filter.admits(event, self.state.threads))
        if self._display.out.quiet:
            raise ReaderGone
        if self._driver.is_live:
            self.footer.draw()


async def watching(connection: Connection, driver: Driver, display: Display) -> Watch:
    with about_session(connection, f"read {driver.session_id}"):
        return Watch(connection, driver, await driver.read_state(), display)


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
    elif (
        ending in (Ending.FAILED, Ending.REFUSED, Ending.UNSATISFIED, Ending.TERMINATED) and state.stop_detail
    ):
        screen.problems([Problem(state.stop_detail)])
    return _EXIT_CODES.get(ending, ExitCode.TURN_FAILED)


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
