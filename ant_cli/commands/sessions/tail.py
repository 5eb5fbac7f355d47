"""`tail` and `events`, for a session and for a thread, from the server or from an export."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options, refuse_blanks
from ant_cli.commands.sessions.exports import opened_export
from ant_cli.commands.sessions.lookup import (
    about_session,
    current_state,
    find_thread,
    names_session,
    open_session,
)
from ant_cli.commands.sessions.watch import ReaderGone, conclude, scope_for, watching
from ant_cli.commands.stopping import Stop
from ant_cli.driver.session import Driver
from ant_cli.follow.ending import Ending, recorded_ending
from ant_cli.follow.events import Event, decode
from ant_cli.follow.filters import Filter, is_called
from ant_cli.follow.state import SessionState
from ant_cli.problems import failure, notice, warning
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_moment, parse_seconds
from ant_cli.trace.export import ExportFile
from ant_cli.values import JsonObject
from ant_cli.views.event_log import Display, EventListing


@dataclass(frozen=True)
class Selection:
    """What is to be shown, as it was typed."""

    session: str
    # None is every thread.
    thread: str | None
    agents: Sequence[str] = ()
    types: Sequence[str] = ()
    since: str | None = None
    verbose: bool = False

    def as_filter(self, context: Context) -> Filter:
        refuse_blanks(agent=self.agents, type=self.types)
        tracked = context.tracked
        agents = [alias for name in self.agents for alias in tracked.agent_aliases(name)]
        types = [pattern.strip() for patterns in self.types for pattern in patterns.split(",")]
        return Filter(
            agents, types, parse_moment(self.since, time.time()) if self.since is not None else None
        )

    def display(self, context: Context) -> Display:
        return Display(context.screen, self.verbose, self.as_filter(context))

    def focus(self, context: Context, state: SessionState) -> None:
        if self.thread is None:
            return
        if (thread := find_thread(context, state, self.thread)) is not state.threads.primary:
            state.focus = thread.id


def tail(options: Options, selection: Selection, *, forever: bool, timeout: str | None) -> ExitCode:
    refuse_blanks(timeout=timeout)
    if names_session(selection.session):
        stop = Stop(None if timeout is None else parse_seconds(timeout))
        with stop.listening():
            return _tail_session(options, selection, forever, stop)
    context = Context(options)
    with opened_export(context, selection.session) as export:
        if forever:
            raise failure(
                "an export cannot be followed", f"drop --follow, or give its id, {export.session_id}"
            )
        return _tail_export(context, export, selection)


def events(options: Options, selection: Selection, limit: int | None) -> ExitCode:
    if names_session(selection.session):
        return _session_events(options, selection, limit)
    context = Context(options)
    with opened_export(context, selection.session) as export:
        selection.focus(context, export.state)
        asyncio.run(_list_events(context, export.state, _pages_of(export), selection, limit))
    return ExitCode.DONE


@connected
async def _tail_session(connection: Connection, selection: Selection, forever: bool, stop: Stop) -> ExitCode:
    context, screen = connection.context, connection.screen
    display, session = selection.display(context), open_session(connection, selection.session)
    scope = scope_for(display, children=selection.thread is None)
    async with stop.work(), Driver(connection.api, scope, warn=lambda it: screen.problems([it])) as driver:
        driver.resume(session.id)
        watch = await watching(connection, driver, display)
        state = watch.state
        selection.focus(context, state)
        try:
            ending = await watch.follow(forever=forever)
        except ReaderGone:
            return ExitCode.DONE
        if not stop.has_dropped_output:
            _warn_of_unknown_agents(context, state, display.filter)
            if ending is Ending.FINISHED and state.owes_answer:
                screen.problems(
                    [warning("there is no answer: the agent's last message is not in the history")]
                )
            return conclude(context, state, ending)
    if stop.code is ExitCode.TIMED_OUT:
        screen.problems([notice(f"stopped following at the time limit; {session.id} is not affected")])
    return stop.code or ExitCode.DONE


def _tail_export(context: Context, export: ExportFile, selection: Selection) -> ExitCode:
    state, display = export.state, selection.display(context)
    selection.focus(context, state)
    view = display.view(state)
    for batch in export.batches(state.root if selection.thread else None):
        for event in batch:
            state.absorb(event)
        view.show(event for event in batch if display.filter.admits(event, state.threads))
        if display.out.quiet:
            return ExitCode.DONE
    _warn_of_unknown_agents(context, state, display.filter)
    if ending := recorded_ending(state):
        return conclude(context, state, ending)
    context.screen.err.say(
        f"{state.focus or export.session_id} was still at work where the export ends.", "bold"
    )
    return ExitCode.DONE


@connected
async def _session_events(connection: Connection, selection: Selection, limit: int | None) -> None:
    session = open_session(connection, selection.session)
    state = await current_state(connection, session, history=False)
    selection.focus(connection.context, state)
    with about_session(connection, f"read the events of {session.id}"):
        await _list_events(connection.context, state, session.history(state.focus), selection, limit)


async def _pages_of(export: ExportFile) -> AsyncIterator[list[JsonObject]]:
    for batch in export.batches(export.state.root):
        yield [event.raw for event in batch]


async def _list_events(
    context: Context,
    state: SessionState,
    pages: AsyncIterator[list[JsonObject]],
    selection: Selection,
    limit: int | None,
) -> None:
    listing = EventListing(context.screen, state, whole=selection.verbose)
    async for page in _selected(pages, state, selection.as_filter(context), limit):
        listing.show(page)
        if context.screen.out.quiet:
            return
    listing.end()


async def _selected(
    pages: AsyncIterator[list[JsonObject]], state: SessionState, wanted: Filter, limit: int | None
) -> AsyncIterator[list[Event]]:
    now = time.time()
    async for page in pages:
        read = [decode(state.root, raw, now) for raw in page]
        for event in read:
            state.absorb(event)
        chosen = [event for event in read if wanted.admits(event, state.threads)][:limit]
        yield chosen
        if limit is not None and not (limit := limit - len(chosen)):
            return


def _warn_of_unknown_agents(context: Context, state: SessionState, wanted: Filter) -> None:
    if wanted.agents and not any(
        is_called(thread, name) for thread in state.threads for name in wanted.agents
    ):
        names = join_names(list(dict.fromkeys(thread.agent for thread in state.threads)))
        context.screen.problems([warning("--agent matches no thread", f"this session's agents are {names}")])
