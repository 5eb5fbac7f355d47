"""What each thread said and was told, for the page. It is worded as a tail words it."""

import json
from collections import defaultdict
from collections.abc import Iterable

from ant_cli.follow.events import CALLS, MESSAGES_BETWEEN_THREADS, RESULTS, Event
from ant_cli.follow.state import SessionState
from ant_cli.redaction import mask_text, mask_value
from ant_cli.values import Json, as_object
from ant_cli.views.event_words import USER, words_for
from ant_cli.views.text import harmless

MOST_CHARACTERS = 20_000


def excerpt(text: str) -> str:
    # Masked before it is cut, or half of a token would get through.
    safe = harmless(mask_text(text))
    left_out = len(safe) - MOST_CHARACTERS
    return (
        safe
        if left_out <= 0
        else f"{safe[:MOST_CHARACTERS]}\n… {left_out:,} more characters are in the export"
    )


def input_fields(given: Json) -> list[tuple[str, str]]:
    """Text is shown as it is, since a script or a file is unreadable once it is quoted."""
    return [
        (excerpt(name), excerpt(it if isinstance(it, str) else json.dumps(it, indent=2, ensure_ascii=False)))
        for name, it in mask_value(as_object(given)).items()
    ]


class Transcripts:
    def __init__(self, state: SessionState) -> None:
        self._state = state
        # By thread: the time, who spoke, a lead, and the text.
        self.entries: dict[str, list[tuple[float, str, str, str]]] = defaultdict(list)
        # By the id of the call.
        self._results: dict[str, str] = {}

    def note(self, events: Iterable[Event]) -> None:
        threads = self._state.threads
        for event in events:
            if event.is_copy or event.type in CALLS:
                continue
            if event.type in RESULTS:
                self._results[event.call_id] = excerpt(event.text)
            elif not (words := words_for(event, self._state)).routine:
                speaker = words.speaker or event.thread
                who = USER if speaker == USER else excerpt(threads[speaker].label)
                entry = (event.time, who, excerpt(words.lead), excerpt(words.text))
                for thread in {threads[thread].id for thread in self._involved(event)}:
                    self.entries[thread].append(entry)

    def results(self) -> dict[str, str]:
        """A result can name either copy of its call."""
        return {self._state.calls.get(call_id).id: text for call_id, text in self._results.items()}

    def _involved(self, event: Event) -> tuple[str, ...]:
        if event.type in MESSAGES_BETWEEN_THREADS:
            return event.route
        return ((event.call_id and self._state.calls.get(event.call_id).thread) or event.thread,)
