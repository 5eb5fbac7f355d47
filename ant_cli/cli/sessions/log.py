"""Showing a session's events as they are reported, for `tail`, `events` and `run`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

from ant_cli.cli import flags
from ant_cli.cli.exits import ExitCode, Stop
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Flag, bundle
from ant_cli.ops.sessions import following
from ant_cli.ops.sessions.following import Selection, SessionEvents
from ant_cli.ops.sessions.running import STOPPED_SHORT
from ant_cli.problems import Problem, notice, warning
from ant_cli.quantities import parse_seconds
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.follower import Scope
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import JsonObject
from ant_cli.views.sessions.endings import show_ending
from ant_cli.views.sessions.event_log import EventLog, JsonLines
from ant_cli.views.sessions.footer import Footer

_EXIT_CODES = {
    Ending.FINISHED: ExitCode.DONE,
    Ending.WAITING: ExitCode.WAITING_FOR_ANSWER,
    Ending.OVER_BUDGET: ExitCode.OVER_BUDGET,
    Ending.UNSATISFIED: ExitCode.UNSATISFIED,
}


class ReaderGone(Exception):
    """The other end of the pipe has seen enough."""


def selection_flags(*first: Flag) -> Flag:
    return bundle("selection", Selection, *first, flags.event_types, flags.events_since)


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


def tail(
    cli: Invocation, name: str, selection: Selection, *, forever: bool, timeout: str | None, verbose: bool
) -> ExitCode:
    stop = Stop(None if timeout is None else parse_seconds(timeout))
    log = LiveLog(cli, whole=verbose, routine=bool(selection.types))
    scope = replace(log.scope, children=selection.thread is None)

    async def until_stopped() -> ExitCode:
        with suppress(ReaderGone):
            async with stop.work():
                with log:
                    state, ending = await following.tail(
                        cli.checkout, name, selection, scope, forever=forever
                    )
                if not stop.has_dropped_output:
                    return conclude(cli, state, ending)
        if stop.code is ExitCode.TIMED_OUT:
            cli.screen.problems([notice("stopped following at the time limit; the session is not affected")])
        return stop.code or ExitCode.DONE

    with stop.listening(), cli:
        return cli.run(until_stopped())


async def list_events(
    cli: Invocation, name: str, selection: Selection, limit: int | None, verbose: bool
) -> None:
    """For a program they are the API's own objects."""
    out = cli.screen.out
    array: list[JsonObject] = []

    def show_raw(batch: SessionEvents) -> None:
        raws = [event.raw for event in batch.events]
        array.extend(raws) if cli.format == "json" else cli.screen.show(raws, lambda: None)
        if out.quiet:
            raise ReaderGone

    if cli.screen.wants_text:
        LiveLog(cli, whole=verbose, routine=True)
    else:
        cli.on(SessionEvents, show_raw)
    with suppress(ReaderGone):
        await following.list_events(cli.checkout, name, selection, limit)
    if cli.format == "json":
        out.json(array)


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
