"""Writing an export: a header, the session, its threads, its events, what has changed since, and an end."""

from collections import Counter
from collections.abc import Callable, Iterable

from ant_cli.follow.events import Event, without_secrets
from ant_cli.follow.state import SessionState
from ant_cli.follow.threads import Threads
from ant_cli.redaction import Secrets, mask_credentials
from ant_cli.values import JsonObject, json_lines

FORMAT = "ant-session-export"
FORMAT_VERSION = 1


def event_record(event: Event, threads: Threads) -> JsonObject:
    return {"thread_id": event.log, "agent": threads[event.log].agent, "event": event.raw}


class ExportWriter:
    def __init__(self, write: Callable[[str], None], state: SessionState, secrets: Secrets) -> None:
        self._write, self._state, self._secrets = write, state, secrets
        # By log, with None for the session's own: how many events have been written, and given.
        self._written: Counter[str | None] = Counter()
        self._given: Counter[str | None] = Counter()
        self._described: dict[str, JsonObject] = {}
        self._records([{"format": FORMAT, "format_version": FORMAT_VERSION}])
        self._describe()

    def add(self, events: list[Event]) -> None:
        new = without_secrets([event for event in events if self._is_new(event)], self._secrets)
        self._records(event_record(event, self._state.threads) for event in new)

    def start_over(self, state: SessionState) -> None:
        """For a second reading of the session. A log only grows, so what was written is its beginning."""
        self._state = state
        self._given.clear()

    def end(self) -> None:
        self._describe()
        self._records([{"end": {"events": self._written.total()}}])

    def _is_new(self, event: Event) -> bool:
        log = None if event.log == self._state.root else event.log
        self._given[log] += 1
        is_new = self._given[log] > self._written[log]
        self._written[log] += is_new
        return is_new

    def _describe(self) -> None:
        objects = [("session", self._state.session), *(("thread", t.resource) for t in self._state.threads)]
        changed = [(name, it) for name, it in objects if it and self._has_changed(it)]
        # They hold agents' definitions, where a URL can carry a credential.
        self._records({name: self._secrets.mask(it)} for name, it in changed)

    def _has_changed(self, described: JsonObject) -> bool:
        # Its stats hold its age, which differs at every reading.
        ageless, key = described | {"stats": None}, str(described.get("id"))
        previous, self._described[key] = self._described.get(key), ageless
        return previous != ageless

    def _records(self, records: Iterable[JsonObject]) -> None:
        if text := json_lines(records):
            self._write(mask_credentials(text))
