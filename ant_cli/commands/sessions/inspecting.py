"""`list` and `show`, for sessions and for threads, and the files that a session wrote."""

import asyncio
from contextlib import aclosing, suppress
from pathlib import Path

from ant_cli.api.errors import ApiError, explained
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.sessions.answers import how_to_answer
from ant_cli.commands.sessions.finding import Filters, find_sessions
from ant_cli.commands.sessions.lookup import (
    about_session,
    absorb_page,
    current_state,
    find_thread,
    open_session,
)
from ant_cli.driver.agents import overrides
from ant_cli.driver.outputs import download_outputs, downloadable, list_outputs
from ant_cli.follow.state import SessionState
from ant_cli.values import as_object
from ant_cli.views.progress import Progress
from ant_cli.views.session_lists import HEADINGS, session_as_json, session_row
from ant_cli.views.sessions import show_files, show_session, show_thread, show_thread_tree
from ant_cli.views.tables import GrowingListing
from ant_cli.views.text import display_path


@connected
async def list_sessions(connection: Connection, filters: Filters, limit: int | None) -> None:
    screen = connection.screen
    listing = GrowingListing(screen, HEADINGS)
    with explained("list sessions"), Progress(screen.err, "Read", "session") as progress:
        batches = find_sessions(connection, filters, limit, progress, with_calls=not screen.wants_text)
        async with aclosing(batches):
            async for batch in batches:
                listing.add((session_as_json(found.state) for found in batch), map(session_row, batch))
                if screen.out.quiet:
                    return
    listing.end("sessions" if filters == Filters() else "such sessions")


@connected
async def show(connection: Connection, session_name: str) -> None:
    screen = connection.screen
    state = await current_state(connection, open_session(connection, session_name), history=True)
    overridden: list[str] = []
    # The session is worth showing even if its agent cannot be read.
    with suppress(ApiError):
        if screen.wants_text:
            overridden = await overrides(connection.api, as_object(state.session.get("agent")))
    names = connection.tracked.keys_by_id
    screen.show(session_as_json(state), lambda: show_session(screen.out, state, names, overridden))
    screen.problems(how_to_answer(connection.options, state, call) for call in state.calls.waiting)


@connected
async def list_threads(connection: Connection, session_name: str, limit: int | None) -> None:
    session, screen = open_session(connection, session_name), connection.screen
    with about_session(connection, f"list the threads of {session.id}"):
        resource, threads = await asyncio.gather(session.read(), session.threads(limit))
        state = SessionState(resource, threads)
        # Only events name the workflow runs, and say why a thread is idle.
        if screen.wants_text:
            async for page in session.history(
                None, {"types[]": ["workflow_run.created", "session.thread_status_idle"]}
            ):
                absorb_page(
                    state, [raw for raw in page if raw.get("session_thread_id", state.root) in state.threads]
                )
            state.threads.add_listed(threads)
    screen.listing(threads, "threads", lambda: show_thread_tree(screen.out, state))


@connected
async def show_one_thread(connection: Connection, session_name: str, thread_name: str) -> None:
    session = open_session(connection, session_name)
    thread = find_thread(
        connection.context, await current_state(connection, session, history=False), thread_name
    )
    with about_session(connection, f"read {thread.id}"):
        resource = await session.read(thread.id)
    screen = connection.screen
    screen.show(resource, lambda: show_thread(screen.out, thread, resource, connection.tracked.keys_by_id))


@connected
async def session_files(
    connection: Connection, session_name: str, folder: Path | None, force: bool, limit: int | None
) -> None:
    session, screen = open_session(connection, session_name), connection.screen
    with about_session(connection, f"get the files of {session.id}"):
        found = await list_outputs(connection.api, await session.read(), limit)
        if folder is not None:
            found = downloadable(found)
            paths = await download_outputs(connection.api, found, folder, force=force)
            if found and screen.wants_text:
                return screen.out.write("".join(f"{display_path(path)}\n" for path in paths))
    return screen.listing(found, "files", lambda: show_files(screen.out, found))
