"""Telling the first copy of an event from the others, where the server puts one in two logs."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable

from ant_cli.follow.events import MESSAGES_BETWEEN_THREADS, THREAD_STATUS, Event

_REPLIES = frozenset({"user.tool_confirmation", "user.custom_tool_result", "user.tool_result"})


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
    kind = event.type
    if kind.startswith(THREAD_STATUS):
        return kind, event.thread
    if kind in MESSAGES_BETWEEN_THREADS:
        return event.route, hash(event.text)
    if kind in _REPLIES:
        return kind, event.call_id
    if event.asks_client:
        return (
            kind,
            event.thread,
            event.field("name"),
            hash(json.dumps(event.raw.get("input"), sort_keys=True)),
        )
    return kind if kind == "user.interrupt" else None
