"""What each thread said and was told, for the page. It is worded as a tail words it."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

from ant_cli.quantities import count
from ant_cli.redaction import mask_text, mask_value
from ant_cli.sessions.follow.events import Event, ToolConfirmation, ToolResult, ToolUse
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import Json, as_object
from ant_cli.views.sessions.event_words import USER, words_for
from ant_cli.views.text import harmless

MOST_CHARACTERS = 20_000


def excerpt(text: str) -> str:
    """Both ends of a long text, since a test run or a traceback has its verdict last."""
    # Masked before it is cut, or half of a token would get through.
    safe = harmless(mask_text(text))
    left_out, half = len(safe) - MOST_CHARACTERS, MOST_CHARACTERS // 2
    if left_out <= 0:
        return safe
    gap = f"… {count(left_out, 'character')} left out here; the export has them …"
    return f"{safe[:half]}\n\n{gap}\n\n{safe[-half:]}"


def input_fields(given: Json) -> list[tuple[str, str]]:
    """Text is shown as it is, since a script or a file is unreadable once it is quoted."""
    return [
        (excerpt(name), excerpt(it if isinstance(it, str) else json.dumps(it, indent=2, ensure_ascii=False)))
        for name, it in mask_value(as_object(given)).items()
    ]


@dataclass(slots=True)
class Entry:
    time: float
    # Its place in the log, counted as a span's is.
    order: int
    who: str
    lead: str
    text: str
    event_id: str


class Transcripts:
    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._events = 0
        # By thread.
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        # Entries that a thread has from another's log, by the thread and their words.
        self._borrowed: dict[tuple[str, ...], deque[Entry]] = defaultdict(deque)
        # By the id of the call.
        self._results: dict[str, str] = {}

    def note(self, events: Iterable[Event]) -> None:
        for event in events:
            self._events += 1
            if isinstance(event, ToolResult):
                if not event.is_copy:
                    self._results[event.call_id] = excerpt(event.text)
            elif not isinstance(event, ToolUse) and not (words := words_for(event, self._state)).routine:
                speaker = words.speaker or event.thread
                who = USER if speaker == USER else excerpt(self._state.threads[speaker].label)
                self._add(event, (who, excerpt(words.lead), excerpt(words.text)))

    def _add(self, event: Event, said: tuple[str, str, str]) -> None:
        threads = self._state.threads
        log = threads[event.log].id
        if not event.is_copy:
            for thread in {threads[thread].id for thread in self._involved(event)}:
                self.entries[thread].append(entry := Entry(event.time, self._events, *said, event.id))
                if thread != log:
                    self._borrowed[thread, *said].append(entry)
        elif borrowed := self._borrowed.get((log, *said)):
            # Only the thread's own log says where it falls among the thread's other events.
            entry = borrowed.popleft()
            entry.time, entry.order = event.time, self._events

    def results(self) -> dict[str, str]:
        """A result can name either copy of its call."""
        return {self._state.calls.get(call_id).id: text for call_id, text in self._results.items()}

    def places(self) -> dict[str, dict[str, str]]:
        """By event id, the parameters of the address that opens each message and call."""
        entries = ((thread, entry) for thread, entries in self.entries.items() for entry in entries)
        messages = {entry.event_id: {"thread": thread, "at": str(entry.order)} for thread, entry in entries}
        return messages | {call.id: {"call": call.id} for call in self._state.calls}

    def _involved(self, event: Event) -> tuple[str, ...]:
        caller = isinstance(event, ToolConfirmation) and self._state.calls.get(event.call_id).thread
        return (caller,) if caller else event.involved
