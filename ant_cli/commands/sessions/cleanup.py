"""`archive` and `delete`: one session or thread, or all the sessions that match some filters."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ant_cli.api.errors import ApiError, explained
from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.finding import Filters, find_sessions, last_state
from ant_cli.commands.sessions.lookup import about_session, current_state, find_thread, open_session
from ant_cli.follow import follower
from ant_cli.follow.threads import WORKING
from ant_cli.problems import Failure, Problem, failure, notice
from ant_cli.project.names import join_names
from ant_cli.values import JsonObject, value_at
from ant_cli.views.progress import Progress
from ant_cli.views.screen import Stream
from ant_cli.views.session_lists import HEADINGS, Found, session_row
from ant_cli.views.tables import show_table
from ant_cli.views.text import count

_ARCHIVE_TRIES = 4


def archive_sessions(
    options: Options, names: Sequence[str], filters: Filters, *, yes: bool, dry_run: bool
) -> ExitCode:
    if bool(names) == (filters != Filters()):
        raise failure(
            "say which sessions to archive", "give either their ids, or filters such as --older-than 30d"
        )
    if len(names) == 1 and not dry_run:
        return archive(options, names[0], None)
    with Context(options).connect() as connection:
        screen = connection.screen
        chosen = connection.run(_named(connection, names) if names else _matching(connection, filters))
        sessions = [found.state.session for found in chosen]
        if dry_run or not chosen:
            screen.listing(sessions, "sessions to archive", lambda: _preview(screen.out, chosen))
            return ExitCode.DONE
        _preview(screen.out if screen.wants_text else screen.err, chosen)
        if not yes:
            screen.confirm(f"Archive {count(len(chosen), 'session')}, for good?")
            if not names:
                # One may have been used while the question was open.
                still = {
                    found.state.session["id"] for found in connection.run(_matching(connection, filters))
                }
                sessions = [session for session in sessions if session["id"] in still]
        connection.run(_archive_all(connection, [session["id"] for session in sessions]))
    return ExitCode.DONE


async def _named(connection: Connection, names: Sequence[str]) -> list[Found]:
    async def read(session: SessionApi) -> Found:
        with about_session(connection, f"read {session.id}"):
            return Found(await last_state(session, await session.read()))

    sessions = {session.id: session for session in (open_session(connection, name) for name in names)}
    found = await asyncio.gather(*map(read, sessions.values()))
    return [each for each in found if not each.state.session.get("archived_at")]


async def _matching(connection: Connection, filters: Filters) -> list[Found]:
    screen = connection.screen
    with explained("list sessions"), Progress(screen.err, "Read", "session") as progress:
        batches = find_sessions(connection, filters, None, progress, with_calls=False)
        found = [
            each async for batch in batches for each in batch if not each.state.session.get("archived_at")
        ]
    if working := [each.state.session["id"] for each in found if each.state.session.get("status") in WORKING]:
        screen.problems([notice(f"still working, and so left alone: {join_names(working)}")])
    return [each for each in found if each.state.session["id"] not in working]


def _preview(out: Stream, chosen: list[Found]) -> None:
    show_table(out, HEADINGS, map(session_row, chosen))


async def _archive_all(connection: Connection, ids: list[str]) -> None:
    screen = connection.screen
    problems: list[Problem] = []

    async def attempt(session: SessionApi) -> JsonObject | None:
        try:
            with about_session(connection, f"archive {session.id}", _must_be_idle(connection, session)):
                return await _once_status_settles(session.archive)
        except Failure as error:
            problems.extend(error.problems)
            return None
        finally:
            progress.advance()

    with Progress(screen.err, "Archived", "session", len(ids)) as progress:
        results = await asyncio.gather(*(attempt(SessionApi(connection.api, each)) for each in ids))
    archived = list(filter(None, results))
    screen.show(archived, lambda: screen.err.say(f"Archived {count(len(archived), 'session')}."))
    if problems:
        raise Failure(*problems)


@connected
async def archive(connection: Connection, session_name: str, thread_name: str | None) -> None:
    session, thread = open_session(connection, session_name), None
    if thread_name is not None:
        thread = find_thread(
            connection.context, await current_state(connection, session, history=False), thread_name
        ).id
    with about_session(connection, f"archive {thread or session.id}", _must_be_idle(connection, session)):
        archived = await _once_status_settles(lambda: session.archive(thread))
    connection.screen.report(archived, f"Archived {thread or session.id}.")


@connected
async def delete(connection: Connection, session_name: str, yes: bool) -> None:
    session = open_session(connection, session_name)
    with about_session(connection, f"delete {session.id}", _must_be_idle(connection, session)):
        agent = value_at(await session.read(), "agent", "name")
        if not yes:
            connection.screen.confirm(
                f"Delete {session.id} of {agent}, with its events and output files, for good?"
            )
        deleted = await _once_status_settles(session.delete)
    connection.screen.report(deleted, f"Deleted {session.id}.")


async def _once_status_settles(action: Callable[[], Awaitable[JsonObject]]) -> JsonObject:
    """The status can still say `running` just after the idle event, and is then a reason to refuse."""
    for attempt in range(1, _ARCHIVE_TRIES):
        try:
            return await action()
        except ApiError as error:
            if error.status != 400 or error.code:
                raise
        await asyncio.sleep(follower.PATIENCE.first_retry * attempt)
    return await action()


def _must_be_idle(connection: Connection, session: SessionApi) -> dict[int | str, str]:
    stop = connection.options.command("sessions", "interrupt", session.id)
    return {
        400: f"it must be idle first: wait, or `{stop}`",
        "workflow_run_open": "wait for the workflow run to end, or ask the agent to stop it",
    }
