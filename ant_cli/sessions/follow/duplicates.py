"""Seeing each event once: history and the stream overlap, and the server puts some events in two logs."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from ant_cli.sessions.follow.events import (
    THREAD_STATUS,
    TURN_STARTS,
    Event,
    Interrupt,
    PreviewDelta,
    PreviewStart,
    ThreadMessage,
    ThreadStatus,
    ToolConfirmation,
    ToolReply,
    ToolResult,
    ToolUse,
    decode,
    is_queued,
)
from ant_cli.values import JsonObject

_PREVIEWS = ("event_start", "event_delta")
CLOSINGS = (f"{THREAD_STATUS}idle", f"{THREAD_STATUS}terminated")


def identity(raw: JsonObject) -> str:
    # An interrupt may have no id.
    return str(raw.get("id") or (raw.get("type"), raw.get("processed_at"), raw.get("session_thread_id")))


def is_stored(raw: JsonObject) -> bool:
    """Whether it has its final place in the log."""
    return raw.get("type") not in _PREVIEWS and not is_queued(raw)


class Cursor:
    """How far one log has been read. The API has no cursor of its own."""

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
                    self.closings += event.type in CLOSINGS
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


class CrossPosts:
    """Copies may have different ids, so the nth of its kind in one log is matched with the nth in another."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, Counter[str]] = defaultdict(Counter)
        self._first_ids: dict[tuple[Hashable, int], str] = {}

    def first_copy(self, event: Event) -> str | None:
        """The id of the copy that came before this one, if one did."""
        sign = _SIGNATURES.get(type(event))
        if sign is None or not (signature := sign(event)):
            return None
        counts = self._counts[signature]
        counts[event.log] += 1
        occurrence = (signature, counts[event.log])
        first = self._first_ids.get(occurrence)
        self._first_ids.setdefault(occurrence, event.id)
        return first


def _of_call(event: ToolUse) -> Hashable:
    return event.asks_client and (
        event.type,
        event.thread,
        event.name,
        hash(json.dumps(event.input, sort_keys=True)),
    )


def _of_reply(event: ToolReply) -> Hashable:
    return event.type.startswith("user.") and (event.type, event.call_id)


# What an event has in common with its copies, if it can have any. Hashes stand for text, so none is kept.
_SIGNATURES: dict[type[Event], Callable[[Any], Hashable]] = {
    ThreadStatus: lambda event: (event.type, event.thread),
    ThreadMessage: lambda event: (event.involved, hash(event.text)),
    ToolUse: _of_call,
    ToolResult: _of_reply,
    ToolConfirmation: _of_reply,
    Interrupt: lambda event: event.type,
}
