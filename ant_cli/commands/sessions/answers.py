"""Answering the tool calls that wait on the client."""

from collections.abc import Sequence

from ant_cli.commands.context import Connection, connected
from ant_cli.commands.options import Options
from ant_cli.commands.sessions.lookup import current_state, open_session
from ant_cli.driver.answers import confirmation, result, send_answer
from ant_cli.follow.calls import Call, Need
from ant_cli.follow.state import SessionState
from ant_cli.problems import Failure, Problem, Severity, failure
from ant_cli.project.names import join_names


def how_to_answer(options: Options, state: SessionState, call: Call) -> Problem:
    ids = (str(state.session.get("id")), call.id)
    if call.is_for_worker:
        said = f"{state.threads[call.thread].label} is waiting for the environment's worker: {call.label}"
        return Problem(said, severity=Severity.NOTICE)
    if call.need is Need.APPROVAL:
        remedy = f"`{options.command('sessions', 'approve', *ids)}` allows it, and `deny` refuses it"
    else:
        remedy = f"`{options.command('sessions', 'result', *ids, '--text', 'RESULT')}` gives it"
        remedy += f"; `--tool {call.name}=COMMAND` answers every such call"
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
