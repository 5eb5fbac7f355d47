"""An event, with the log that it was read from: most events name no thread themselves."""

import math
from dataclasses import dataclass

from ant_cli.values import Json, JsonObject, as_list, as_object, parse_time, value_at

CALLS = frozenset({"agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use"})
RESULTS = frozenset(
    {"agent.tool_result", "agent.mcp_tool_result", "user.custom_tool_result", "user.tool_result"}
)
MESSAGES_BETWEEN_THREADS = frozenset({"agent.thread_message_sent", "agent.thread_message_received"})
TURN_STARTS = frozenset({"user.message", "user.define_outcome"})
# Sent on a stream only, ahead of the event that they are a preview of.
PREVIEWS = frozenset({"event_start", "event_delta"})
THREAD_STATUS = "session.thread_status_"
SESSION_STATUS = "session.status_"

_OLDER_NAMES = {"session.thread_idle": "session.thread_status_idle"}


@dataclass(slots=True)
class Event:
    log: str
    raw: JsonObject
    type: str
    # Seconds since the epoch. An event with no time takes that of the one before it.
    time: float
    # Set by the session's state if the same event came through another log first.
    is_copy: bool = False

    @classmethod
    def read(cls, log: str, raw: JsonObject, previous_time: float = 0) -> "Event":
        name = str(raw.get("type"))
        return cls(
            log, raw, _OLDER_NAMES.get(name, name), parse_time(raw.get("processed_at")) or previous_time
        )

    @property
    def id(self) -> str:
        return self.field("id")

    @property
    def thread(self) -> str:
        """The thread that it is about, which for a cross-post is not the one whose log it is in."""
        return self.field("session_thread_id") or self.log

    @property
    def call_id(self) -> str:
        """The call that a result or a confirmation answers."""
        return self.field("tool_use_id") or self.field("mcp_tool_use_id") or self.field("custom_tool_use_id")

    @property
    def asks_client(self) -> bool:
        """A call that waits on the client. A child's is cross-posted to the session's log."""
        return self.type in CALLS and (
            self.type == "agent.custom_tool_use" or self.raw.get("evaluated_permission") == "ask"
        )

    @property
    def route(self) -> tuple[str, str]:
        """Sender and receiver of a message between threads."""
        return self.field("from_session_thread_id") or self.log, self.field(
            "to_session_thread_id"
        ) or self.log

    @property
    def text(self) -> str:
        return content_text(self.raw.get("content"))

    def field(self, *path: str) -> str:
        value = self.raw.get(path[0]) if len(path) == 1 else value_at(self.raw, *path)
        return "" if value is None else str(value)


def is_queued(raw: JsonObject) -> bool:
    """It will come again, under the same id, at the place where the agent takes it up."""
    return not raw.get("processed_at") and str(raw.get("type")).startswith(("user.", "system."))


def content_text(content: Json) -> str:
    if isinstance(content, str):
        return content
    blocks = map(as_object, as_list(content))
    return "\n".join(
        str(b["text"]) if "text" in b else f"[{b.get('title') or b.get('type')}]" for b in blocks
    )


def number(value: Json) -> int | None:
    """A count or an amount, which the API gives as a number or as digits."""
    if value is None:
        return None
    try:
        return int(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None
