"""Steering a session: messages, interrupts, budgets, and answers to the calls that wait."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.options import Options
from ant_cli.ops.sessions.lookup import about_session, find_thread, how_to_answer, open_session, read_session
from ant_cli.problems import Failure, Problem, failure, notice, warning
from ant_cli.project.names import join_names
from ant_cli.sessions.driver.answers import confirmation, result, send_answer
from ant_cli.sessions.driver.request import Message, budget_of
from ant_cli.sessions.driver.start import Sending
from ant_cli.sessions.follow import follower
from ant_cli.sessions.follow.calls import Call, Need
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class Answered:
    verb: str
    call: Call
    agent: str


@dataclass(frozen=True)
class Interrupted:
    what: str
    echo: JsonObject


async def send(checkout: Checkout, session: SessionApi, message: Message) -> JsonObject:
    """If it is cancelled, it warns of whether the message may have arrived, or returns if it did."""
    check = f"see `{checkout.options.command('sessions', 'events', session.id)}` before sending it again"
    why = "a session takes no message while a call waits, at its budget, or once archived"
    sending = Sending(checkout.api, follower.PATIENCE, partial(session.send, message.event))
    with about_session(checkout, "send the message", {400: f"{why}; {_see_state(checkout, session)}"}):
        try:
            return await sending.reply()
        except ApiError as error:
            if not error.in_doubt:
                raise
            raise failure(f"the message may have arrived: {error}", check) from None
        except asyncio.CancelledError:
            if echo := await sending.withdraw(follower.PATIENCE.stop):
                return echo
            doubt = warning("the message may have arrived", check)
            checkout.warn(doubt if sending.may_have_landed else notice("the message was not sent"))
            raise


async def interrupt(checkout: Checkout, session_name: str, thread_name: str | None) -> None:
    if thread_name is None:
        session, state, thread = await open_session(checkout, session_name), None, None
    else:
        session, state = await read_session(checkout, session_name)
        thread = find_thread(checkout, state, thread_name)
    with about_session(
        checkout, "interrupt it", {400: "what has been terminated or archived has already stopped"}
    ):
        echo = await session.send(
            {"type": "user.interrupt", **({"session_thread_id": thread.id} if thread else {})}
        )
    checkout.emit(Interrupted(f"{thread.label} ({thread.id})" if thread else session.id, echo))
    # This read is only for a notice, so the interrupt does not wait for it, nor fail with it.
    with suppress(ApiError, TimeoutError):
        async with asyncio.timeout(follower.PATIENCE.stop):
            state = state or await follower.read_state(session)
    if state is None:
        return
    if any(thread.run and thread.status != "terminated" for thread in state.threads):
        checkout.warn(notice("an interrupt does not end a workflow run", "ask the agent to stop it"))
    elif thread and thread is not state.threads.primary:
        remedy = "send a message to say what it should do next"
        checkout.warn(notice("an interrupted thread sends no report, so its lead may wait", remedy))


async def set_budget(checkout: Checkout, session_name: str, cents: int | None) -> JsonObject:
    session = await open_session(checkout, session_name)
    budget = budget_of(cents) if cents else None
    rules = "a cap must be above what has been spent, and only a session that started with one can have one"
    with about_session(checkout, "change the budget", {400: f"{rules}; {_see_state(checkout, session)}"}):
        return await session.update({"budget": budget})


def _see_state(checkout: Checkout, session: SessionApi) -> str:
    return f"see `{checkout.options.command('sessions', 'show', session.id)}`"


async def confirm_calls(
    checkout: Checkout, name: str, call_id: str | None, *, allow: bool, every: bool, reason: str | None = None
) -> None:
    session, state = await read_session(checkout, name, history=True)
    for call in _chosen(checkout.options, state, Need.APPROVAL, call_id, every=every):
        await send_answer(session, state, call, confirmation(call, allow=allow, reason=reason))
        _report_answer(checkout, state, call, "Allowed" if allow else "Denied")


async def give_result(checkout: Checkout, name: str, call_id: str | None, text: str, is_error: bool) -> None:
    session, state = await read_session(checkout, name, history=True)
    [call] = _chosen(checkout.options, state, Need.RESULT, call_id, every=False)
    await send_answer(session, state, call, result(call, text, is_error=is_error))
    _report_answer(checkout, state, call, "Answered")


def _report_answer(checkout: Checkout, state: SessionState, call: Call, verb: str) -> None:
    checkout.emit(Answered(verb, call, state.threads[call.thread].label))
    if call.need:
        checkout.warn(how_to_answer(checkout.options, state, call))


def _chosen(
    options: Options, state: SessionState, need: Need, call_id: str | None, *, every: bool
) -> Sequence[Call]:
    waiting = [call for call in state.calls.waiting if call_id is None or call is state.calls.get(call_id)]
    fitting = [call for call in waiting if call.need is need]
    if len(fitting) == 1 or (fitting and every):
        return fitting
    if fitting:
        choices = join_names(
            [f"{call.id} ({call.label} for {state.threads[call.thread].label})" for call in fitting]
        )
        remedy = f"name one of {choices}" + (", or add --all" if need is Need.APPROVAL else "")
        raise failure(f"{len(fitting)} calls are waiting", remedy)
    wants = "approval" if need is Need.APPROVAL else "a result"
    message = f"{call_id} is not waiting for {wants}" if call_id else f"no call is waiting for {wants}"
    show = options.command("sessions", "show", str(state.session.get("id")))
    others = (how_to_answer(options, state, call) for call in state.calls.waiting)
    raise Failure(*others, Problem(message, f"it may have been answered; `{show}` gives the session's state"))
