"""Answers to the tool calls that wait on the client, and sending them."""

import asyncio
from collections.abc import Awaitable, Callable

from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi
from ant_cli.follow import follower
from ant_cli.follow.calls import Call
from ant_cli.follow.state import SessionState
from ant_cli.problems import failure
from ant_cli.values import JsonObject

# Gives a `confirmation` or a `result`, whichever the call needs, or None to leave it waiting.
Answerer = Callable[[Call, SessionState], Awaitable[JsonObject | None]]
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
