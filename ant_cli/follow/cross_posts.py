"""Telling the first copy of an event from the others, where the server puts one in two logs."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable

from ant_cli.follow.events import Event, Interrupt, ThreadMessage, ThreadStatus, ToolReply, ToolUse


class CrossPosts:
    """Copies may have different ids, so the nth of its kind in one log is matched with the nth in another."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, Counter[str]] = defaultdict(Counter)
        self._first_ids: dict[tuple[Hashable, int], str] = {}

    def first_copy(self, event: Event) -> str | None:
        """The id of the copy that came before this one, if one did."""
        signature = _signature(event)
        if signature is None:
            return None
        counts = self._counts[signature]
        counts[event.log] += 1
        occurrence = (signature, counts[event.log])
        first = self._first_ids.get(occurrence)
        self._first_ids.setdefault(occurrence, event.id)
        return first


def _signature(event: Event) -> Hashable:
    # Hashes stand for contents, so that no text is kept.
    match event:
        case ThreadStatus():
            return event.type, event.thread
        case ThreadMessage():
            return event.involved, hash(event.text)
        case ToolReply() if event.type.startswith("user."):
            return event.type, event.call_id
        case ToolUse(asks_client=True):
            return event.type, event.thread, event.name, hash(json.dumps(event.input, sort_keys=True))
        case Interrupt():
            return event.type
    return None
