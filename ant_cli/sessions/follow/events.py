"""A session's events, decoded once. Past `decode`, nobody asks whether a field is there."""

import json

from msgspec import Struct, ValidationError, convert, field

from ant_cli.redaction import REPEAT_SETTINGS, Secrets
from ant_cli.sessions.follow.usage import Usage
from ant_cli.values import Json, JsonObject, json_lines, parse_time

TURN_STARTS = ("user.define_outcome", "user.message")
THREAD_STATUS = "session.thread_status_"
SESSION_STATUS = "session.status_"


class Block(Struct, frozen=True):
    type: str = "text"
    text: str | None = None
    title: str = ""


class Tagged(Struct, frozen=True):
    type: str = ""


class StopReason(Tagged, frozen=True):
    event_ids: tuple[str, ...] = ()


class StopDetails(Struct, frozen=True):
    explanation: str = ""


class Error(Tagged, frozen=True):
    message: str = ""
    retry_status: Tagged = Tagged()
    mcp_server_name: str = ""

    @property
    def is_retried(self) -> bool:
        return self.retry_status.type == "retrying"


class RunResult(Tagged, frozen=True):
    error: Error = Error()


class Named(Struct, frozen=True):
    id: str = ""
    name: str = ""


class Delta(Struct, frozen=True):
    index: int = 0
    content: Block = Block()


class Event(Struct, gc=False):
    type: str = ""
    id: str = ""
    session_thread_id: str = ""
    # The rest is not the server's, so it has names that no field of the server's can take.
    # The log that it was read from: most events name no thread themselves.
    log: str = field(default="", name="ant:log")
    # As the server sent it, for `jsonl` and exports.
    raw: JsonObject = field(default={}, name="ant:raw")
    # Seconds since the epoch. An event with no time takes that of the one before it.
    time: float = field(default=0, name="ant:time")
    # Set by the session's state if the same event came through another log first.
    is_copy: bool = field(default=False, name="ant:is_copy")

    @property
    def thread(self) -> str:
        """The thread that it is about, which for a cross-post is not the one whose log it is in."""
        return self.session_thread_id or self.log

    @property
    def involved(self) -> tuple[str, ...]:
        return (self.thread,)


class Unknown(Event):
    """Of a type that is newer than this release, or with a field that does not fit its type."""


class Progress(Event):
    """Its type is all that it has to say."""


class WithContent(Event):
    content: tuple[Block, ...] | str = ()

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(
            [
                f"[{block.title or block.type}]" if block.text is None else block.text
                for block in self.content
                if block.text is not None or block.type != "text"
            ]
        )


class UserMessage(WithContent): ...


class SystemMessage(WithContent): ...


class AgentMessage(WithContent): ...


class ThreadMessage(WithContent):
    from_session_thread_id: str = ""
    to_session_thread_id: str = ""

    @property
    def involved(self) -> tuple[str, str]:
        """Its sender and its receiver."""
        return self.from_session_thread_id or self.log, self.to_session_thread_id or self.log


class DefineOutcome(Event):
    description: str = ""
    outcome_id: str = ""


class Interrupt(Event): ...


class ToolUse(Event):
    name: str = ""
    mcp_server_name: str = ""
    evaluated_permission: str = ""

    @property
    def input(self) -> Json:
        """Whatever the agent gave, nulls and all."""
        return self.raw.get("input")

    @property
    def is_custom(self) -> bool:
        return self.type == "agent.custom_tool_use"

    @property
    def asks_client(self) -> bool:
        """A child's call that does is cross-posted to the session's log."""
        return self.is_custom or self.evaluated_permission == "ask"


class ToolReply(WithContent):
    tool_use_id: str = ""
    mcp_tool_use_id: str = ""
    custom_tool_use_id: str = ""

    @property
    def call_id(self) -> str:
        return self.tool_use_id or self.mcp_tool_use_id or self.custom_tool_use_id


class ToolResult(ToolReply):
    is_error: bool = False


class ToolConfirmation(ToolReply):
    result: str = ""
    deny_message: str = ""


class Status(Event):
    stop_reason: StopReason = StopReason()
    stop_details: StopDetails = StopDetails()

    @property
    def status(self) -> str:
        return self.type.rpartition("_")[2]


class SessionStatus(Status): ...


class ThreadStatus(Status): ...


class SessionError(Event):
    error: Error = Error()


class SessionUpdated(Event): ...


class SessionDeleted(Event): ...


class Metered(Event):
    @property
    def usage(self) -> Usage:
        return Usage.read(self.raw.get("model_usage") or self.raw.get("usage"))


class SessionUsage(Metered): ...


class RequestStart(Event): ...


class RequestEnd(Metered):
    model_request_start_id: str = ""
    is_error: bool = False


class GradingStart(Event): ...


class GradingEnd(Metered):
    outcome_evaluation_start_id: str = ""
    result: str = ""
    explanation: str = ""


class OfRun(Event):
    workflow_run_id: str = ""


class ThreadCreated(OfRun):
    agent_name: str = ""


class RunCreated(OfRun):
    name: str = ""
    phases: tuple[Named, ...] = ()


class RunPaused(OfRun): ...


class RunEnded(OfRun):
    result: RunResult = RunResult()


class RunError(OfRun):
    error: Error = Error()


class PhaseStarted(OfRun):
    workflow_run_phase_id: str = ""


class PhaseEnded(PhaseStarted):
    phase_started_id: str = ""


class Preview(Event):
    """Sent on a stream only, ahead of the event that it is a preview of."""


class PreviewStart(Preview):
    event: Named = Named()


class PreviewDelta(Preview):
    event_id: str = ""
    delta: Delta = Delta()


_STATUSES = ("running", "idle", "rescheduled", "terminated")
TYPES: dict[str, type[Event]] = {
    "user.message": UserMessage,
    "user.define_outcome": DefineOutcome,
    "user.interrupt": Interrupt,
    "user.tool_confirmation": ToolConfirmation,
    "user.tool_result": ToolResult,
    "user.custom_tool_result": ToolResult,
    "system.message": SystemMessage,
    "agent.message": AgentMessage,
    "agent.thinking": Progress,
    "agent.thread_context_compacted": Progress,
    "agent.thread_message_sent": ThreadMessage,
    "agent.thread_message_received": ThreadMessage,
    "agent.tool_use": ToolUse,
    "agent.mcp_tool_use": ToolUse,
    "agent.custom_tool_use": ToolUse,
    "agent.tool_result": ToolResult,
    "agent.mcp_tool_result": ToolResult,
    **{SESSION_STATUS + status: SessionStatus for status in _STATUSES},
    **{THREAD_STATUS + status: ThreadStatus for status in _STATUSES},
    "session.thread_created": ThreadCreated,
    "session.error": SessionError,
    "session.updated": SessionUpdated,
    "session.usage": SessionUsage,
    "session.deleted": SessionDeleted,
    "span.model_request_start": RequestStart,
    "span.model_request_end": RequestEnd,
    "span.outcome_evaluation_start": GradingStart,
    "span.outcome_evaluation_ongoing": Progress,
    "span.outcome_evaluation_end": GradingEnd,
    "workflow_run.created": RunCreated,
    "workflow_run.status_running": Progress,
    "workflow_run.status_idle": RunPaused,
    "workflow_run.status_ended": RunEnded,
    "workflow_run.phase_started": PhaseStarted,
    "workflow_run.phase_ended": PhaseEnded,
    "workflow_run.error": RunError,
    "event_start": PreviewStart,
    "event_delta": PreviewDelta,
}
_OLDER_NAMES = {"session.thread_idle": "session.thread_status_idle"}


def decode(log: str, raw: JsonObject, previous_time: float = 0) -> Event:
    """Never fails. A field that is null counts as absent, wherever it is."""
    name = str(raw.get("type"))
    name = _OLDER_NAMES.get(name, name)
    shape = TYPES.get(name, Unknown)
    try:
        event = convert(raw, shape)
    except ValidationError:
        try:
            event = convert(_without_nulls(raw), shape)
        except ValidationError:
            event = Unknown(id=str(raw.get("id")), session_thread_id=str(raw.get("session_thread_id") or ""))
    event.type, event.log, event.raw = name, log, raw
    event.time = parse_time(raw.get("processed_at")) or previous_time
    return event


def without_secrets(events: list[Event], secrets: Secrets) -> list[Event]:
    """The events as they may be shown or stored."""
    # One search of the batch is far quicker than a walk through each event.
    text = json_lines([[event.raw for event in events]]) if secrets.values else ""
    has_one = any(json.dumps(secret)[1:-1] in text for secret in secrets.values)

    def masked(event: Event) -> Event:
        copy = decode(event.log, secrets.mask_event(event.raw), event.time)
        copy.is_copy = event.is_copy
        return copy

    return [masked(event) if has_one or event.type in REPEAT_SETTINGS else event for event in events]


def is_queued(raw: JsonObject) -> bool:
    """It will come again, under the same id, at the place where the agent takes it up."""
    return not raw.get("processed_at") and str(raw.get("type")).startswith(("user.", "system."))


def _without_nulls(value: Json, depth: int = 4) -> Json:
    """As deep as the types above go."""
    if depth and isinstance(value, dict):
        return {name: _without_nulls(it, depth - 1) for name, it in value.items() if it is not None}
    if depth and isinstance(value, list):
        return [_without_nulls(item, depth - 1) for item in value if item is not None]
    return value
