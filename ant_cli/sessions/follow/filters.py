"""Which events a user asked to see, and finding a text in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain

from ant_cli.redaction import MASK, mask_text
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.threads import Thread, Threads
from ant_cli.values import Json, JsonObject, value_at

# The fields of an event that hold words, and those within them that do not.
_SEARCHED = ("content", "name", "input", "description", "explanation", "deny_message", "error")
_SKIPPED = ("type", "source", "retry_status")
_ERRORS = (("error",), ("result", "error"))
_CONTEXT_CHARACTERS = 30


@dataclass(frozen=True)
class Filter:
    agents: Sequence[str] = ()
    # Exact types, or patterns such as `agent.*`.
    types: Sequence[str] = ()
    since: float | None = None

    def admits(self, event: Event, threads: Threads) -> bool:
        if self.since is not None and event.time < self.since:
            return False
        if self.types and not any(fnmatchcase(event.type, pattern) for pattern in self.types):
            return False
        if not self.agents:
            return True
        return any(is_called(threads[thread], name) for thread in event.involved for name in self.agents)


def is_called(thread: Thread, name: str) -> bool:
    names = (thread.id, thread.agent, thread.name, thread.label, thread.agent_id)
    return name.casefold() in (known.casefold() for known in names if known)


class Search:
    def __init__(self, text: str) -> None:
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)

    def in_event(self, event: JsonObject) -> str:
        """The first match with a little around it, or nothing."""
        texts = (text for name in _SEARCHED for text in _texts(event.get(name), name == "input"))
        # Any other `type` says only what shape a value has.
        causes = (str(value_at(event, *path, "type") or "") for path in _ERRORS)
        return next(filter(None, map(self.in_text, chain(texts, causes))), "")

    def in_text(self, text: str) -> str:
        if not self._pattern.search(text):
            return ""
        # Masked before it is cut, or half of a token would get through.
        text = mask_text(text)
        match = self._pattern.search(text)
        if match is None:
            return MASK
        start, end = max(match.start() - _CONTEXT_CHARACTERS, 0), match.end() + _CONTEXT_CHARACTERS
        return f"{'…' * bool(start)}{' '.join(text[start:end].split())}{'…' * (end < len(text))}"


def _texts(value: Json, is_input: bool) -> Iterator[str]:
    if isinstance(value, dict):
        value = [member for name, member in value.items() if is_input or name not in _SKIPPED]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, is_input)
    elif value is not None:
        yield str(value)
