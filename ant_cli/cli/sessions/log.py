"""Showing a session's events as they are reported, for `tail`, `events` and `run`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

import click

from ant_cli.cli import flags
from ant_cli.cli.exits import ExitCode, Stop
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, Command, Flag, bundle, option, switch
from ant_cli.ops.sessions import following
from ant_cli.ops.sessions.following import Selection, SessionEvents
from ant_cli.ops.sessions.running import STOPPED_SHORT
from ant_cli.problems import Problem, notice, warning
from ant_cli.quantities import parse_seconds
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.follower import Scope
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import JsonObject
from ant_cli.views.sessions.event_log import EventLog, JsonLines
from ant_cli.views.sessions.footer import Footer
from ant_cli.views.sessions.listings import show_ending

_since = option("--since", metavar="TIME", help="Only events since then: 10m, or an ISO time.")
_EXIT_CODES = {
    Ending.FINISHED: ExitCode.DONE,
    Ending.WAITING: ExitCode.WAITING_FOR_ANSWER,
    Ending.OVER_BUDGET: ExitCode.OVER_BUDGET,
    Ending.UNSATISFIED: ExitCode.UNSATISFIED,
}


class ReaderGone(Exception):
    """The other end of the pipe has seen enough."""


def scope_for(cli: Invocation) -> Scope:
    scope = Scope()
    # A program does not need the threads in step, so nothing waits for a new one.
    return replace(scope, patience=replace(scope.patience, order=0)) if cli.format == "jsonl" else scope


class LiveLog:
    """If the events are not the result, they are an aside to one, and as text they go to stderr."""

    def __init__(
        self, cli: Invocation, *, whole: bool, routine: bool = False, is_the_result: bool = True
    ) -> None:
        self._cli, self._whole, self._routine = cli, whole, whole or routine
        self._is_json = cli.format == "jsonl"
        self.out = cli.screen.out if is_the_result or self._is_json else cli.screen.err
        self._view: EventLog | JsonLines | None = None
        self._footer: Footer | None = None
        self._is_prompting = False
        cli.on(SessionEvents, self._show)
        cli.on(Problem, self._say)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.erase_footer()

    @property
    def scope(self) -> Scope:
        return replace(scope_for(self._cli), previews=self.out.is_interactive and not self._is_json)

    def erase_footer(self) -> None:
        if self._footer:
            self._footer.erase()

    @contextmanager
    def prompting(self) -> Iterator[None]:
        """A prompt takes the footer's place."""
        self.erase_footer()
        self._is_prompting = True
        try:
            yield
        finally:
            self._is_prompting = False

    def _show(self, batch: SessionEvents) -> None:
        if self._view is None and self._is_json:
            self._view = JsonLines(self.out, batch.state)
        elif self._view is None:
            self._view = EventLog(self.out, batch.state, whole=self._whole, routine=self._routine)
            if self.out.is_interactive:
                self._footer = Footer(self.out, batch.state, self._view, self._cli.checkout.secrets)
        self._view.show(batch.events)
        if self.out.quiet:
            raise ReaderGone
        if batch.is_live and self._footer and not self._is_prompting:
            self._footer.draw()

    def _say(self, problem: Problem) -> None:
        self.erase_footer()
        self._cli.screen.problems([problem])


def tail_command(*choosing: Flag, help: str, example: str) -> click.Command:
    """For a session or for a thread, whose flags for `choosing` the threads differ."""

    @click.command(cls=Command, help=help, example=example, formats=("text", "jsonl"))
    @flags.session_or_export
    @bundle("selection", Selection, *choosing, flags.event_types, _since)
    @switch("--follow", "-f", help="Stay on after the work is over.")
    @flags.timeout
    @flags.every_event
    def tail(
        cli: Invocation, session: str, selection: Selection, follow: bool, timeout: str | None, verbose: bool
    ) -> ExitCode:
        stop = Stop(None if timeout is None else parse_seconds(timeout))
        log = LiveLog(cli, whole=verbose, routine=bool(selection.types))
        with stop.listening(), cli:
            return cli.run(_tail(cli, log, stop, session, selection, follow))

    return tail


async def _tail(
    cli: Invocation, log: LiveLog, stop: Stop, name: str, selection: Selection, forever: bool
) -> ExitCode:
    scope = replace(log.scope, children=selection.thread is None)
    with suppress(ReaderGone):
        async with stop.work():
            with log:
                state, ending = await following.tail(cli.checkout, name, selection, scope, forever=forever)
            if not stop.has_dropped_output:
                return conclude(cli, state, ending)
    if stop.code is ExitCode.TIMED_OUT:
        cli.screen.problems([notice("stopped following at the time limit; the session is not affected")])
    return stop.code or ExitCode.DONE


def events_command(*choosing: Flag, help: str, example: str) -> click.Command:
    """Likewise. For a program, the events are the API's own objects."""

    @click.command(cls=Command, help=help, example=example, formats=LISTING)
    @flags.session_or_export
    @bundle("selection", Selection, *choosing, flags.event_types, _since)
    @flags.limit
    @flags.every_event
    async def events(
        cli: Invocation, session: str, selection: Selection, limit: int | None, verbose: bool
    ) -> None:
        screen, array = cli.screen, list[JsonObject]()

        def show_lines(batch: SessionEvents) -> None:
            screen.show([event.raw for event in batch.events], lambda: None)
            if screen.out.quiet:
                raise ReaderGone

        if screen.wants_text:
            LiveLog(cli, whole=verbose, routine=True)
        elif cli.format == "jsonl":
            cli.on(SessionEvents, show_lines)
        else:
            cli.on(SessionEvents, lambda batch: array.extend(event.raw for event in batch.events))
        with suppress(ReaderGone):
            await following.list_events(cli.checkout, session, selection, limit)
        if cli.format == "json":
            screen.out.json(array)

    return events


def conclude(cli: Invocation, state: SessionState, ending: Ending | None) -> ExitCode:
    screen, session_id = cli.screen, str(state.session.get("id"))
    if ending is None:
        screen.err.say(f"{state.focus or session_id} was still at work where the export ends.", "bold")
        return ExitCode.DONE
    show_ending(screen.err, state, ending)
    if ending is Ending.OVER_BUDGET:
        command = cli.options.command("sessions", "budget", session_id, "DOLLARS")
        screen.problems([notice("the session is paused at its budget", f"`{command}` lets it carry on")])
    elif ending in STOPPED_SHORT and state.stop_detail:
        screen.problems([Problem(cli.checkout.secrets.scrub(state.stop_detail))])
    elif ending is Ending.WAITING and not state.calls.waiting:
        show = cli.options.command("sessions", "events", session_id, "-v")
        said = "the session says that it waits for an answer, but no call needs one"
        screen.problems([warning(said, f"`{show}` lists its events; an interrupt ends the wait")])
    return _EXIT_CODES.get(ending, ExitCode.TURN_FAILED)
