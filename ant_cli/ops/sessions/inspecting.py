"""Reading a session's threads and files, and what the workspace's sessions cost."""

import asyncio
from contextlib import aclosing
from pathlib import Path

from ant_cli.api.errors import explained
from ant_cli.api.resources import read_each, unless_missing
from ant_cli.api.sessions import SessionApi, session_pages
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.lookup import (
    about_session,
    absorb_page,
    current_state,
    find_thread,
    open_session,
    period,
)
from ant_cli.sessions.driver.outputs import download_outputs, downloadable, list_outputs
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import Thread
from ant_cli.sessions.trace.spending import Grouping, Spending
from ant_cli.values import JsonObject


async def list_threads(
    checkout: Checkout, name: str, limit: int | None, *, with_events: bool
) -> tuple[list[JsonObject], SessionState]:
    """Only events name the workflow runs, and say why a thread is idle."""
    session = open_session(checkout, name)
    with about_session(checkout, f"list the threads of {session.id}"):
        resource, threads = await asyncio.gather(session.read(), session.threads(limit))
        state = SessionState(resource, threads)
        if with_events:
            types = ["workflow_run.created", "session.thread_status_idle"]
            async for page in session.history(None, {"types[]": types}):
                absorb_page(
                    state, [it for it in page if it.get("session_thread_id", state.root) in state.threads]
                )
            state.threads.add_listed(threads)
    return threads, state


async def read_thread(checkout: Checkout, name: str, thread_name: str) -> tuple[Thread, JsonObject]:
    session = open_session(checkout, name)
    thread = find_thread(checkout, await current_state(checkout, session, history=False), thread_name)
    with about_session(checkout, f"read {thread.id}"):
        return thread, await session.read(thread.id)


async def session_files(
    checkout: Checkout, name: str, limit: int | None, download_to: Path | None, *, force: bool
) -> tuple[list[JsonObject], list[Path]]:
    session = open_session(checkout, name)
    with about_session(checkout, f"get the files of {session.id}"):
        found = await list_outputs(checkout.api, await session.read(), limit)
        if download_to is None:
            return found, []
        return downloadable(found), await download_outputs(checkout.api, found, download_to, force=force)


async def usage(checkout: Checkout, grouping: str, since: str | None) -> Spending:
    api, spending = checkout.api, Spending(Grouping(grouping), checkout.tracked.keys_by_id)

    async def with_threads(session: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
        if not spending.by.needs_threads(session):
            return session, []
        # A session that was deleted after it was listed counts whole, for its lead.
        return session, await unless_missing(SessionApi(api, session["id"]).threads()) or []

    pages = session_pages(api, {"include_archived": "true", **period(since)})
    advance = checkout.counter("Read", "session")
    with explained("read the sessions"):
        async with aclosing(read_each(pages, with_threads, api.concurrency)) as batches:
            async for batch in batches:
                for session, threads in batch:
                    spending.add(session, threads)
                advance(len(batch))
    return spending
