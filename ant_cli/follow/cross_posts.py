"""Telling the first copy of an event from the others, where the server puts one in two logs."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from ant_cli.follow.events import (
    Event,
    Interrupt,
    ThreadMessage,
    ThreadStatus,
    ToolConfirmation,
    ToolReply,
    ToolResult,
    ToolUse,
)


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
