"""Archiving and deleting: one session or thread, or all the sessions that match some filters."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.kinds import AGENT, DEPLOYMENT
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.finding import Filters, Found, find_sessions, last_state
from ant_cli.ops.sessions.lookup import about_session, find_thread, open_session, read_session
from ant_cli.problems import Failure, Problem, failure, notice
from ant_cli.project.names import join_names
from ant_cli.sessions.follow import follower
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.values import JsonObject

_ARCHIVE_TRIES = 4


async def named_sessions(checkout: Checkout, names: Sequence[str]) -> list[Found]:
    async def read(session: SessionApi) -> Found:
        with about_session(checkout, f"read {session.id}"):
            return Found(await last_state(session, await session.read()))

    sessions = {it.id: it for it in [await open_session(checkout, name) for name in names]}
    found = await asyncio.gather(*map(read, sessions.values()))
    return [each for each in found if not each.state.session.get("archived_at")]


async def matching_sessions(checkout: Checkout, filters: Filters) -> list[Found]:
    for name, kind in ((filters.agent, AGENT), (filters.deployment, DEPLOYMENT)):
        if name and checkout.tracked.has(name, kind):
            checkout.id_to_change(name, kind)
    batches = find_sessions(checkout, filters, None, with_calls=False)
    found = [each async for batch in batches for each in batch if not each.state.session.get("archived_at")]
    if working := [each.state.session["id"] for each in found if each.state.session.get("status") in WORKING]:
        checkout.warn(notice(f"still working, and so left alone: {join_names(working)}"))
    return [each for each in found if each.state.session["id"] not in working]


async def archive_all(checkout: Checkout, ids: Sequence[str]) -> tuple[list[JsonObject], list[Problem]]:
    """Those that were archived, and why any other was not."""
    advance = checkout.counter("Archived", "session", len(ids))
    problems: list[Problem] = []

    async def attempt(session: SessionApi) -> JsonObject | None:
        try:
            return await _once_idle(checkout, session, f"archive {session.id}", session.archive)
        except Failure as error:
            problems.extend(error.problems)
            return None
        finally:
            advance(1)

    results = await asyncio.gather(*(attempt(SessionApi(checkout.api, each)) for each in ids))
    return list(filter(None, results)), problems


async def archive(checkout: Checkout, name: str) -> JsonObject:
    session = await open_session(checkout, name)
    return await _once_idle(checkout, session, f"archive {session.id}", session.archive)


async def archive_thread(checkout: Checkout, name: str, thread_name: str) -> JsonObject:
    session, state = await read_session(checkout, name)
    if (thread := find_thread(checkout, state, thread_name)) is state.threads.primary:
        whole = checkout.options.command("sessions", "archive", session.id)
        raise failure("the primary thread cannot be archived", f"`{whole}` archives the whole session")
    return await _once_idle(checkout, session, f"archive {thread.id}", lambda: session.archive(thread.id))


async def delete(checkout: Checkout, session: SessionApi) -> JsonObject:
    return await _once_idle(checkout, session, f"delete {session.id}", session.delete)


async def _once_idle(
    checkout: Checkout, session: SessionApi, doing: str, action: Callable[[], Awaitable[JsonObject]]
) -> JsonObject:
    """The status can still say `running` just after the idle event, and is then a reason to refuse."""
    stop = checkout.options.command("sessions", "interrupt", session.id)
    remedies: dict[int | str, str] = {
        400: f"it must be idle first: wait, or `{stop}`",
        "workflow_run_open": "wait for the workflow run to end, or ask the agent to stop it",
    }
    with about_session(checkout, doing, remedies):
        for attempt in range(1, _ARCHIVE_TRIES):
            try:
                return await action()
            except ApiError as error:
                if error.status != 400 or error.code:
                    raise
            await asyncio.sleep(follower.PATIENCE.first_retry * attempt)
        return await action()
