"""A session's export: a header, the session, its threads, its events, what has changed since, and an end."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import IO

from ant_cli.problems import Failure, Location, failure
from ant_cli.redaction import Secrets, mask_credentials
from ant_cli.sessions.follow.events import Event, decode, without_secrets
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import Threads
from ant_cli.values import Json, JsonObject, as_list, as_object, json_lines, parse_json

FORMAT = "ant-session-export"
FORMAT_VERSION = 1
MAX_LINE_CHARACTERS = 64 * 1024 * 1024
MAX_DEPTH = 200
_BATCH = 1000
# A file up to this size is parsed only once, since an eval reads thousands of them.
_MOST_BYTES_KEPT = 2**20
_MAKE_ONE = "`ant sessions export SESSION > FILE` makes one"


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


class ExportFile:
    """One pass checks an export and finds its threads; a second gives its events, a few at a time."""

    def __init__(self, file: IO[str], path: Path) -> None:
        self._file, self._path = file, path
        self.is_cut_off = True
        self.events = 0
        session: JsonObject = {}
        listed: dict[str, JsonObject] = {}
        agents: dict[str, str] = {}
        self._kept = list(self._records()) if file.seek(0, os.SEEK_END) <= _MOST_BYTES_KEPT else []
        for record in self._kept or self._records():
            if isinstance(record.get("event"), dict):
                self.events += 1
                agents.setdefault(str(record.get("thread_id")), str(record.get("agent") or ""))
            elif thread := as_object(record.get("thread")):
                listed[str(thread.get("id"))] = thread
            session = as_object(record.get("session")) or session
            self.is_cut_off = "end" not in record
        if not session:
            raise failure("the export is cut off before its session", "export it again", Location(path))
        self.session_id = str(session.get("id"))
        self.state = SessionState(session, list(listed.values()))
        # An export that is cut off has no listing of the threads that began while it was written.
        for log, agent in agents.items():
            if log != self.session_id:
                self.state.threads.add(log, agent)

    def batches(self, only_log: str | None = None) -> Iterator[list[Event]]:
        events = (event for event in self._events() if only_log in (None, event.log))
        while batch := list(islice(events, _BATCH)):
            yield batch

    def replay(self, take: Callable[[list[Event]], None]) -> None:
        """Gives `take` every event, once it is in `state`."""
        for events in self.batches():
            for event in events:
                self.state.absorb(event)
            take(events)

    def _events(self) -> Iterator[Event]:
        newest: dict[str, float] = defaultdict(float)
        records = (
            record for record in self._kept or self._records() if isinstance(record.get("event"), dict)
        )
        # A file that is still being written may have grown since it was checked.
        for record in islice(records, self.events):
            log = self.state.threads[str(record.get("thread_id"))].id
            event = decode(log, record["event"], newest[log])
            newest[log] = max(newest[log], event.time)
            yield event

    def _records(self) -> Iterator[JsonObject]:
        self._file.seek(0)
        lines = self._lines()
        number, line = next(lines, (1, ""))
        self._check_header(line, number)
        for number, line in lines:
            record = self._parse(line, number)
            if record is None:
                if next(lines, None) is None:
                    return
                raise self._bad("this line is not a JSON object", "delete it to open the rest", number)
            if "format" in record:
                raise self._bad("a second export starts here", "give each session a file of its own", number)
            yield record

    def _lines(self) -> Iterator[tuple[int, str]]:
        for number in count(1):
            line = self._file.readline(MAX_LINE_CHARACTERS + 1)
            if not line:
                return
            if len(line) > MAX_LINE_CHARACTERS:
                raise self._bad("this line is over 64 MiB", "delete it to open the rest", number)
            if not line.isspace():
                yield number, line

    def _check_header(self, line: str, number: int) -> None:
        header = self._parse(line, number) or {}
        if "\0" in line:
            raise self._bad("this is not UTF-8 text", "unpack it, or save it again as UTF-8", number)
        if header.get("format") != FORMAT:
            said = "the file is empty" if not line else "this is not a session export"
            raise self._bad(said, _MAKE_ONE, number)
        if (version := header.get("format_version")) != FORMAT_VERSION:
            said = f"this export has format version {version}, and this ant reads {FORMAT_VERSION}"
            raise self._bad(said, "upgrade ant", number)

    def _parse(self, line: str, number: int) -> JsonObject | None:
        try:
            record = parse_json(line)
            if line.count("{") + line.count("[") <= MAX_DEPTH or not _is_too_deep(record):
                return record if isinstance(record, dict) else None
        except ValueError:
            return None
        except RecursionError:
            pass
        raise self._bad(f"this line is nested over {MAX_DEPTH} deep", "delete it to open the rest", number)

    def _bad(self, message: str, remedy: str, line: int) -> Failure:
        return failure(message, remedy, Location(self._path, line))


def _is_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [inner for outer in level for inner in as_list(outer) or as_object(outer).values()]
    return bool(level)
