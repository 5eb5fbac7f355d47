"""How far one log has been read. History and the stream overlap, and neither has a cursor of its own."""

from collections.abc import Iterable

from ant_cli.follow.events import (
    THREAD_STATUS,
    TURN_STARTS,
    Event,
    PreviewDelta,
    PreviewStart,
    ThreadCreated,
    ThreadMessage,
    ThreadStatus,
    ToolUse,
    decode,
    is_queued,
)
from ant_cli.values import JsonObject

_PREVIEWS = ("event_start", "event_delta")
_CLOSINGS = (f"{THREAD_STATUS}idle", f"{THREAD_STATUS}terminated")


def identity(raw: JsonObject) -> str:
    # An interrupt may have no id.
    return str(raw.get("id") or (raw.get("type"), raw.get("processed_at"), raw.get("session_thread_id")))


def is_stored(raw: JsonObject) -> bool:
    """Whether it has its final place in the log."""
    return raw.get("type") not in _PREVIEWS and not is_queued(raw)


class Cursor:
    def __init__(self, log: str) -> None:
        self.log = log
        self.newest = 0.0
        self.closings = self.asks = 0
        # Messages that have been sent and not yet taken up.
        self.queued: set[str] = set()
        self._seen: set[str] = set()
        self._previewing: str | None = None

    def __contains__(self, raw: JsonObject) -> bool:
        return identity(raw) in self._seen

    def __bool__(self) -> bool:
        return bool(self._seen)

    def unseen(self, raws: Iterable[JsonObject]) -> list[Event]:
        events = []
        for raw in raws:
            if raw.get("type") in _PREVIEWS:
                if self._continues_preview(event := decode(self.log, raw, self.newest)):
                    events.append(event)
            elif (key := identity(raw)) in self._seen:
                continue
            elif not is_queued(raw):
                self._seen.add(key)
                self.queued.discard(key)
                events.append(event := decode(self.log, raw, self.newest))
                if event.time > self.newest:
                    self.newest = event.time
                if type(event) is ToolUse:
                    self.asks += event.asks_client
                elif type(event) is ThreadStatus:
                    self.closings += event.type in _CLOSINGS
            elif raw.get("type") in TURN_STARTS:
                self.queued.add(key)
        return events

    def reconnected(self) -> None:
        """Deltas are not replayed, so the rest of this preview would have a hole in it."""
        self._previewing = None

    def _continues_preview(self, event: Event) -> bool:
        if isinstance(event, PreviewStart):
            self._previewing = event.event.id
        elif not isinstance(event, PreviewDelta) or event.event_id != self._previewing:
            return False
        return self._previewing not in self._seen


class Activity:
    """What the session's log has said about a child thread, to check the child's own log against."""

    def __init__(self) -> None:
        self.working = False
        self.last_closed_at = 0.0
        self._closings = self._asks = 0
        self._ask_is_due_by = 0.0

    def note(self, event: Event) -> None:
        self.working = event.type not in _CLOSINGS
        if not self.working:
            self._closings += 1
            self.last_closed_at = event.time

    def note_ask(self, due_by: float) -> None:
        self._asks, self._ask_is_due_by = self._asks + 1, due_by

    def expects_ask(self, cursor: Cursor, now: float) -> bool:
        """A call's cross-post can overtake what the child did before making it."""
        return cursor.asks < self._asks and now < self._ask_is_due_by

    def is_covered_by(self, cursor: Cursor) -> bool:
        return cursor.closings >= self._closings or cursor.newest > self.last_closed_at


def child_named_by(event: Event) -> str | None:
    """The thread that an event in the session's log shows to be starting or stopping."""
    if isinstance(event, ThreadCreated | ThreadStatus):
        return event.thread
    return event.to_session_thread_id if isinstance(event, ThreadMessage) else None
