"""`tail` and `events`, for a session and for a thread."""

import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from ant_cli.commands.exits import ExitCode
from ant_cli.commands.lookup import Tracked, about_session, current_state, find_thread, open_session
from ant_cli.commands.target import Connection, connected
from ant_cli.commands.watch import Display, ReaderGone, Stop, watching
from ant_cli.follow.events import Event
from ant_cli.follow.filters import Filter, is_called
from ant_cli.follow.follower import Scope
from ant_cli.follow.state import SessionState
from ant_cli.problems import notice, warning
from ant_cli.project.names import listed
from ant_cli.quantities import parse_moment, parse_seconds
from ant_cli.values import JsonObject
from ant_cli.views.event_log import EventLog


@dataclass(frozen=True)
class Selection:
    """The flags that choose which events are shown, as they were typed."""

    agents: Sequence[str] = ()
    types: Sequence[str] = ()
    since: str | None = None

    def as_filter(self, connection: Connection) -> Filter:
        tracked = Tracked(connection.target)
        agents = [alias for name in self.agents for alias in tracked.agent_aliases(name)]
        types = [pattern.strip() for patterns in self.types for pattern in patterns.split(",")]
        return Filter(agents, types, parse_moment(self.since, time.time()) if self.since else None)


@connected
async def tail(
    connection: Connection,
    session_name: str,
    thread_name: str | None,
    selection: Selection,
    *,
    forever: bool,
    timeout: str | None,
    verbose: bool,
) -> ExitCode:
    screen, stop = connection.screen, Stop(parse_seconds(timeout) if timeout else None)
    display = Display(
        screen.out, connection.options.format == "jsonl", verbose, selection.as_filter(connection)
    )
    session = open_session(connection, session_name)
    with stop.listening():
        async with stop.work():
            state = await current_state(connection, session, history=False)
            scope = Scope(children=thread_name is None)
            if (
                thread_name
                and (thread := find_thread(connection, state, thread_name)) is not state.threads.primary
            ):
                state.focus = thread.id
            try:
                async with watching(connection, session, state, scope, display) as watch:
                    ending = await watch.until_over(forever=forever)
            except ReaderGone:
                return ExitCode.DONE
            _warn_of_unknown_agents(connection, state, display.filter)
            return watch.conclude(ending)
    if stop.code is ExitCode.TIMED_OUT:
        screen.problems([notice(f"stopped following after {timeout}; {session.id} is not affected")])
    return stop.code or ExitCode.DONE


@connected
async def events(
    connection: Connection,
    session_name: str,
    thread_name: str,
    selection: Selection,
    limit: int | None,
    verbose: bool,
) -> None:
    out, output_format, wanted = (
        connection.screen.out,
        connection.options.format,
        selection.as_filter(connection),
    )
    session = open_session(connection, session_name)
    state = await current_state(connection, session, history=False)
    thread = find_thread(connection, state, thread_name)
    pages = session.history(None if thread is state.threads.primary else thread.id)
    log = EventLog(out, state, whole=verbose, routine=True)
    collected: list[JsonObject] = []
    with about_session(connection, f"read the events of {session.id}"):
        async for page in _selected(pages, thread.id, state, wanted, limit):
            if output_format == "text":
                log.show(page)
            elif output_format == "jsonl":
                out.json_lines(event.raw for event in page)
            else:
                collected.extend(event.raw for event in page)
            if out.quiet:
                return
    if output_format == "json":
        out.json(collected)


async def _selected(
    pages: AsyncIterator[list[JsonObject]], log: str, state: SessionState, wanted: Filter, limit: int | None
) -> AsyncIterator[list[Event]]:
    now = time.time()
    async for page in pages:
        read = [Event.read(log, raw, now) for raw in page]
        for event in read:
            state.absorb(event)
        chosen = [event for event in read if wanted.admits(event, state.threads)][:limit]
        yield chosen
        if limit is not None and not (limit := limit - len(chosen)):
            return


def _warn_of_unknown_agents(connection: Connection, state: SessionState, wanted: Filter) -> None:
    if wanted.agents and not any(
        is_called(thread, name) for thread in state.threads for name in wanted.agents
    ):
        names = listed(list(dict.fromkeys(thread.agent for thread in state.threads)))
        connection.screen.problems(
            [warning("--agent matches no thread", f"this session's agents are {names}")]
        )
