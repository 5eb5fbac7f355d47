"""The life of a tool call: made, perhaps held for the client, and closed with a result."""

import math
from itertools import pairwise

from .stage import Stage, text_blocks
from .state import Script, Thread, ToolCall
from .steps import begin_request, end_request, pause, step

_CALLS_AT_ONCE = 2
_SECONDS = {"bash": 0.9, "web_search": 0.7, "web_fetch": 0.6, "search": 0.5}
_QUICK = 0.2
_SERVER_TOOLS = {"web_search": "web_search_requests", "web_fetch": "web_fetch_requests"}
_RESULT_OF = {
    "agent.tool_use": ("agent.tool_result", "tool_use_id"),
    "agent.mcp_tool_use": ("agent.mcp_tool_result", "mcp_tool_use_id"),
    "agent.custom_tool_use": ("user.custom_tool_result", "custom_tool_use_id"),
}


def use_tools(calls: list[ToolCall], count: int, done: int = 0) -> Script:
    """End the open model request with the next calls, then go round `calls` until `count` are made."""
    upto = min(done + _CALLS_AT_ONCE, count)
    batch = [calls[index % len(calls)] for index in range(done, upto)]
    ends = sorted({0, *map(_seconds, batch)})
    running = [each for start, end in pairwise(ends) for each in (pause(end - start), _finish(end))]
    # The later rounds are written when they are reached, so that a long turn's state stays small.
    rest = [_next_round(calls, count, upto)] if upto < count else []
    return [*map(_invoke, batch), end_request(60 + 45 * len(batch)), *running, _collect(), *rest]


def _seconds(call: ToolCall) -> float:
    return _SECONDS.get(call["use"]["name"], _QUICK)


@step
def _next_round(_stage: Stage, thread: Thread, calls: list[ToolCall], count: int, done: int) -> None:
    thread.script[:0] = [begin_request(), pause(0.3), *use_tools(calls, count, done)]


@step
def _invoke(stage: Stage, thread: Thread, planned: ToolCall) -> None:
    event = stage.emit(thread, planned["use"]["type"], **planned["use"])
    thread.calls.append({**planned, "id": event["id"]})
    if planned["needs"]:
        stage.cross_post(thread, event)


def _give_results(stage: Stage, thread: Thread, seconds: float = math.inf) -> None:
    """Close the calls that need nothing from the client, and take no longer than this."""
    for call in [call for call in thread.calls if not call["needs"] and _seconds(call) <= seconds]:
        thread.calls.remove(call)
        if call["output"] is not None:
            _give_result(stage, thread, call, call["output"])


@step
def _finish(stage: Stage, thread: Thread, seconds: float) -> None:
    _give_results(stage, thread, seconds)


@step
def _collect(stage: Stage, thread: Thread) -> None:
    _give_results(stage, thread)
    if thread.calls:
        thread.script.insert(0, _collect())
        stage.idle(thread, "requires_action")


def abandon_calls(stage: Stage, thread: Thread, why: str) -> None:
    """Close with an error every call that has no result yet."""
    stage.state.answered += thread.unanswered
    for call in thread.calls:
        if call["needs"] or call["output"] is not None:
            _give_result(stage, thread, {**call, "failed": True}, why)
    thread.calls = []


def _give_result(stage: Stage, thread: Thread, call: ToolCall, output: str) -> None:
    use = call["use"]
    event_type, id_field = _RESULT_OF[use["type"]]
    stage.emit(
        thread, event_type, **{id_field: call["id"]}, content=text_blocks(output), is_error=call["failed"]
    )
    if use["type"] == "agent.tool_use" and use["name"] in _SERVER_TOOLS and not call["failed"]:
        stage.charge(thread, {_SERVER_TOOLS[use["name"]]: 1})
