"""Answering the tool calls that wait on the client."""

import asyncio
from collections.abc import Sequence

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.lookup import current_state, open_session
from ant_cli.follow import follower
from ant_cli.follow.calls import Call, Need
from ant_cli.follow.state import SessionState
from ant_cli.problems import Failure, Problem, Severity, failure
from ant_cli.project.names import join_names
from ant_cli.values import JsonObject

_RETRIES = 3


def confirmation(call: Call, *, allow: bool, reason: str | None = None) -> JsonObject:
    denial = {"result": "deny", **({"deny_message": reason} if reason else {})}
    return {
        "type": "user.tool_confirmation",
        "tool_use_id": call.id,
        **({"result": "allow"} if allow else denial),
    }


def result(call: Call, text: str, *, is_error: bool = False) -> JsonObject:
    kind, key = (
        ("custom_tool_result", "custom_tool_use_id") if call.is_custom else ("tool_result", "tool_use_id")
    )
    content = [{"type": "text", "text": text}] if text else []
    return {"type": f"user.{kind}", key: call.id, "content": content, "is_error": is_error}


async def send_answer(session: SessionApi, state: SessionState, call: Call, answer: JsonObject) -> None:
    """The server routes an answer by the call's id. But it may not know a child's call yet, and the preview
    API wants the thread named, so a refused answer is sent again with the thread's id.
    """
    echo = {} if call.thread == state.threads.primary.id else {"session_thread_id": call.thread}
    # The last try is plain again, for a server that was only slow and refuses the echo.
    for attempt, extra in enumerate([{}, *[echo] * _RETRIES, {}]):
        await asyncio.sleep(follower.PATIENCE.first_retry * attempt)
        try:
            await session.send(answer | extra)
            break
        except ApiError as error:
            if error.status != 400 or attempt > _RETRIES:
                message = (
                    f"the answer was not accepted, so {call.label} ({call.id}) is still pending: {error}"
                )
                raise failure(message, "try again, or interrupt the session to cancel the call") from None
    if answer["type"] == "user.tool_confirmation":
        state.calls.confirm(call.id, allow=answer["result"] == "allow")
    else:
        state.calls.close(call.id)


def how_to_answer(options: Options, state: SessionState, call: Call) -> Problem:
    ids = (str(state.session.get("id")), call.id)
    if call.need is Need.APPROVAL:
        remedy = f"`{options.command('sessions', 'approve', *ids)}` allows it, and `deny` refuses it"
    else:
        remedy = f"`{options.command('sessions', 'result', *ids, '--text', 'RESULT')}` gives it"
    wants = "approval" if call.need is Need.APPROVAL else "a result"
    message = f"{state.threads[call.thread].label} is waiting for {wants}: {call.label}"
    return Problem(message, remedy, severity=Severity.NOTICE)


@connected
async def confirm_calls(
    connection: Connection,
    session_name: str,
    call_id: str | None,
    *,
    allow: bool,
    every: bool,
    reason: str | None,
) -> None:
    session = open_session(connection, session_name)
    state = await current_state(connection, session, history=True)
    for call in _chosen(connection.options, state, Need.APPROVAL, call_id, every=every):
        await send_answer(session, state, call, confirmation(call, allow=allow, reason=reason))
        _say_sent(connection, state, call, "Allowed" if allow else "Denied")


@connected
async def give_result(
    connection: Connection, session_name: str, call_id: str | None, text: str, is_error: bool
) -> None:
    session = open_session(connection, session_name)
    state = await current_state(connection, session, history=True)
    [call] = _chosen(connection.options, state, Need.RESULT, call_id, every=False)
    await send_answer(session, state, call, result(call, text, is_error=is_error))
    _say_sent(connection, state, call, "Answered")


def _say_sent(connection: Connection, state: SessionState, call: Call, verb: str) -> None:
    connection.screen.err.say(f"{verb} {call.label} for {state.threads[call.thread].label} ({call.id}).")
    if call.need:
        connection.screen.problems([how_to_answer(connection.options, state, call)])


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
