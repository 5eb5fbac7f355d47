"""Showing a session as it runs, for `tail` and for `run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ant_cli.commands.context import Connection, Context
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.sessions.answers import how_to_answer
from ant_cli.commands.sessions.lookup import about_session
from ant_cli.driver.answers import Answerer
from ant_cli.driver.session import Driver, Turn
from ant_cli.follow.calls import Call
from ant_cli.follow.ending import Ending
from ant_cli.follow.events import Event, without_secrets
from ant_cli.follow.follower import Scope
from ant_cli.follow.state import SessionState
from ant_cli.problems import Problem, notice, warning
from ant_cli.views.endings import show_ending
from ant_cli.views.event_log import Display, EventLog
from ant_cli.views.footer import Footer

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

    async def turn(self, answer: Answerer) -> Turn:
        with self._following():
            return await self._driver.turn(answer, self._see)

    async def follow(self, *, forever: bool) -> Ending:
        """Only looks on: a call that waits is explained, not answered."""
        with self._following():
            return await self._driver.follow(self.explain, self._see, forever=forever)

    @contextmanager
    def _following(self) -> Iterator[None]:
        with self.footer.shown(), about_session(self._connection, f"follow {self._driver.session_id}"):
            yield

    async def explain(self, call: Call, state: SessionState) -> None:
        self.footer.erase()
        self._connection.screen.problems([how_to_answer(self._connection.options, state, call)])

    def _see(self, events: list[Event]) -> None:
        events = without_secrets(events, self._connection.context.secrets)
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
    show_ending(screen.err, state, ending)
    if ending is Ending.OVER_BUDGET:
        command = context.options.command("sessions", "budget", session_id, "DOLLARS")
        screen.problems([notice("the session is paused at its budget", f"`{command}` lets it carry on")])
    elif (
        ending in (Ending.FAILED, Ending.REFUSED, Ending.UNSATISFIED, Ending.TERMINATED) and state.stop_detail
    ):
        screen.problems([Problem(state.stop_detail)])
    elif ending is Ending.WAITING and not state.calls.waiting:
        show = context.options.command("sessions", "events", session_id, "-v")
        said = "the session says that it waits for an answer, but no call needs one"
        screen.problems([warning(said, f"`{show}` lists its events; an interrupt ends the wait")])
    return _EXIT_CODES.get(ending, ExitCode.TURN_FAILED)
