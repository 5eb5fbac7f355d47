"""`ant sessions` and `ant threads`: listing, showing and steering."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ant_cli.api.client import Query
from ant_cli.api.errors import ApiError, explained
from ant_cli.api.sessions import SessionApi, find_sessions
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.sessions.answers import how_to_answer
from ant_cli.commands.sessions.lookup import (
    about_session,
    absorb_page,
    current_state,
    find_thread,
    open_session,
)
from ant_cli.commands.sessions.starting import (
    SessionFlags,
    find_subject,
    start_session,
)
from ant_cli.driver.request import Message, budget_of
from ant_cli.follow import follower
from ant_cli.follow.state import SessionState
from ant_cli.kinds import AGENT, DEPLOYMENT
from ant_cli.problems import notice
from ant_cli.quantities import parse_cents
from ant_cli.values import JsonObject, value_at
from ant_cli.views.sessions import show_session, show_sessions, show_thread, show_thread_tree
from ant_cli.views.text import money

_LAST_WORDS: Query = {
    "types[]": [
        *("session.status_idle", "session.status_running", "session.error", "span.outcome_evaluation_end"),
        *("user.interrupt", "user.message", "agent.message"),
    ],
    "order": "desc",
    "limit": 6,
}
_ARCHIVE_TRIES = 4


@connected
async def list_sessions(
    connection: Connection,
    agent: str | None,
    deployment: str | None,
    statuses: Sequence[str],
    archived: bool,
    limit: int | None,
) -> None:
    tracked, screen = connection.tracked, connection.screen
    query: Query = {
        **({"agent_id": tracked.id_of(agent, AGENT)} if agent else {}),
        **({"deployment_id": tracked.id_of(deployment, DEPLOYMENT)} if deployment else {}),
        **({"include_archived": "true"} if archived else {}),
        "statuses[]": list(statuses),
    }
    with explained("list sessions"):
        sessions = await find_sessions(connection.api, query, limit)
        worded = sessions if screen.wants_text else []
        states = await asyncio.gather(*(_last_state(connection, session) for session in worded))
    screen.listing(sessions, "sessions", lambda: show_sessions(screen.out, states))


async def _last_state(connection: Connection, session: JsonObject) -> SessionState:
    state = SessionState(session, [])
    if session.get("status") == "idle" and not session.get("archived_at"):
        try:
            newest = await anext(SessionApi(connection.api, session["id"]).history(None, _LAST_WORDS))
        except ApiError as error:
            # It was deleted after it was listed.
            if error.status != 404:
                raise
        else:
            absorb_page(state, newest[::-1])
    return state


@connected
async def create(connection: Connection, name: str, message: str | None, flags: SessionFlags) -> None:
    session_id = await start_session(
        connection, await find_subject(connection, name), flags, Message(message) if message else None
    )
    if connection.screen.wants_text:
        connection.screen.out.say(session_id)
    else:
        with about_session(connection, f"read {session_id}"):
            connection.screen.report(await SessionApi(connection.api, session_id).read(), "")


@connected
async def show(connection: Connection, session_name: str) -> None:
    screen = connection.screen
    state = await current_state(connection, open_session(connection, session_name), history=screen.wants_text)
    screen.show(state.session, lambda: show_session(screen.out, state, connection.tracked.keys_by_id))
    screen.problems(how_to_answer(connection.options, state, call) for call in state.calls.waiting)


@connected
async def send(connection: Connection, session_name: str, message: str) -> None:
    session = open_session(connection, session_name)
    why = "a session takes no message while a call waits, at its budget, or once archived"
    with about_session(connection, "send the message", {400: f"{why}; {_see_state(connection, session)}"}):
        echo = await session.send(Message(message).event)
    follow = connection.options.command("sessions", "tail", session.id)
    connection.screen.report(echo, f"Sent. `{follow}` follows the reply.")


@connected
async def interrupt(connection: Connection, session_name: str, thread_name: str | None) -> None:
    session = open_session(connection, session_name)
    state = await current_state(connection, session, history=False)
    thread = find_thread(connection.context, state, thread_name) if thread_name else None
    with about_session(
        connection, "interrupt it", {400: "what has been terminated or archived has already stopped"}
    ):
        echo = await session.send(
            {"type": "user.interrupt", **({"session_thread_id": thread.id} if thread else {})}
        )
    connection.screen.report(
        echo, f"Interrupted {f'{thread.label} ({thread.id})' if thread else session.id}."
    )
    if any(thread.run and thread.status != "terminated" for thread in state.threads):
        connection.screen.problems(
            [notice("an interrupt does not end a workflow run", "ask the agent to stop it")]
        )
    elif thread and thread is not state.threads.primary:
        remedy = "send a message to say what it should do next"
        connection.screen.problems(
            [notice("an interrupted thread sends no report, so its lead may wait", remedy)]
        )


@connected
async def set_budget(connection: Connection, session_name: str, dollars: str | None) -> None:
    session = open_session(connection, session_name)
    budget = budget_of(parse_cents(dollars)) if dollars else None
    rules = "a cap must be above what has been spent, and only a session that started with one can have one"
    with about_session(connection, "change the budget", {400: f"{rules}; {_see_state(connection, session)}"}):
        updated = await session.update({"budget": budget})
    cap = money(parse_cents(dollars)) if dollars else ""
    connection.screen.report(
        updated, f"The budget of {session.id} is {f'now {cap}' if cap else 'removed for good'}."
    )


@connected
async def archive(connection: Connection, session_name: str, thread_name: str | None) -> None:
    session, thread = open_session(connection, session_name), None
    if thread_name:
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


def _see_state(connection: Connection, session: SessionApi) -> str:
    return f"see `{connection.options.command('sessions', 'show', session.id)}`"
