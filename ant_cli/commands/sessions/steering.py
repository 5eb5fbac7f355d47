"""`ant sessions` and `ant threads`: steering a session."""

import asyncio
from contextlib import suppress

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.sessions.lookup import (
    about_session,
    current_state,
    find_thread,
    open_session,
)
from ant_cli.driver.request import Message, budget_of
from ant_cli.follow import follower
from ant_cli.problems import failure, notice
from ant_cli.quantities import parse_cents
from ant_cli.views.text import money


@connected
async def send(connection: Connection, session_name: str, message: str) -> None:
    session = open_session(connection, session_name)
    why = "a session takes no message while a call waits, at its budget, or once archived"
    with about_session(connection, "send the message", {400: f"{why}; {_see_state(connection, session)}"}):
        try:
            echo = await session.send(Message(message).event)
        except ApiError as error:
            if not error.in_doubt:
                raise
            events = connection.options.command("sessions", "events", session.id)
            raise failure(
                f"the message may have arrived: {error}", f"see `{events}` before sending it again"
            ) from None
    follow = connection.options.command("sessions", "tail", session.id)
    connection.screen.report(echo, f"Sent. `{follow}` follows the reply.")


@connected
async def interrupt(connection: Connection, session_name: str, thread_name: str | None) -> None:
    session = open_session(connection, session_name)
    state = await current_state(connection, session, history=False) if thread_name else None
    thread = find_thread(connection.context, state, thread_name) if state and thread_name else None
    with about_session(
        connection, "interrupt it", {400: "what has been terminated or archived has already stopped"}
    ):
        echo = await session.send(
            {"type": "user.interrupt", **({"session_thread_id": thread.id} if thread else {})}
        )
    connection.screen.report(
        echo, f"Interrupted {f'{thread.label} ({thread.id})' if thread else session.id}."
    )
    # This read is only for a notice, so the interrupt does not wait for it, nor fail with it.
    with suppress(ApiError, TimeoutError):
        async with asyncio.timeout(follower.PATIENCE.stop):
            state = state or await follower.read_state(session)
    if state is None:
        return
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


def _see_state(connection: Connection, session: SessionApi) -> str:
    return f"see `{connection.options.command('sessions', 'show', session.id)}`"
