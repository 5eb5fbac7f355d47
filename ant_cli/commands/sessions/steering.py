"""`ant sessions` and `ant threads`: steering a session."""

import asyncio
from contextlib import suppress
from functools import partial

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.lookup import (
    about_session,
    current_state,
    find_thread,
    open_session,
)
from ant_cli.commands.stopping import Stop
from ant_cli.driver.request import Message, budget_of
from ant_cli.driver.start import Sending
from ant_cli.follow import follower
from ant_cli.problems import failure, notice, warning
from ant_cli.quantities import parse_cents
from ant_cli.values import JsonObject
from ant_cli.views.text import money


def send(options: Options, session_name: str, message: str) -> ExitCode:
    stop = Stop()
    with stop.listening():
        return _send(options, session_name, Message(message), stop)


@connected
async def _send(connection: Connection, session_name: str, message: Message, stop: Stop) -> ExitCode:
    session, screen = open_session(connection, session_name), connection.screen
    check = f"see `{connection.options.command('sessions', 'events', session.id)}` before sending it again"
    why = "a session takes no message while a call waits, at its budget, or once archived"
    stop.last_words = lambda: f"the message may have arrived; {check}"
    sending = Sending(connection.api, follower.PATIENCE, partial(session.send, message.event))
    echo: JsonObject | None = None
    with about_session(connection, "send the message", {400: f"{why}; {_see_state(connection, session)}"}):
        try:
            async with stop.work():
                echo = await sending.reply()
        except ApiError as error:
            if not error.in_doubt:
                raise
            raise failure(f"the message may have arrived: {error}", check) from None
    if (echo := echo or await sending.withdraw(follower.PATIENCE.stop)) is None:
        doubt = warning("the message may have arrived", check)
        screen.problems([doubt if sending.may_have_landed else notice("the message was not sent")])
        return ExitCode.INTERRUPTED
    follow = connection.options.command("sessions", "tail", session.id)
    screen.report(echo, f"Sent. `{follow}` follows the reply.")
    return ExitCode.DONE


@connected
async def interrupt(connection: Connection, session_name: str, thread_name: str | None) -> None:
    session = open_session(connection, session_name)
    state = thread = None
    if thread_name is not None:
        state = await current_state(connection, session, history=False)
        thread = find_thread(connection.context, state, thread_name)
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
