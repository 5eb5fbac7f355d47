"""The schema and every query on what sessions play: rows that are written early and released later.

A row is released once the database's clock has reached its `at`. Only a writer moves that clock,
and writers take turns, so no process can withdraw a row that another has already shown.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .validators import Json

_SESSION = "session TEXT NOT NULL REFERENCES records (key) ON DELETE CASCADE"

TIMELINE_SCHEMA = (
    f"""CREATE TABLE events (
        serial INTEGER PRIMARY KEY,
        {_SESSION},
        at TEXT NOT NULL,
        thread TEXT NOT NULL,
        channel TEXT,
        type TEXT NOT NULL,
        body TEXT NOT NULL
    )""",
    "CREATE INDEX events_by_session ON events (session, at)",
    "CREATE INDEX events_by_thread ON events (thread, at)",
    "CREATE INDEX events_by_type ON events (thread, type, at) WHERE channel IS NULL",
    f"""CREATE TABLE snapshots (
        {_SESSION}, at TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (subject, at)
    )""",
    "CREATE INDEX snapshots_by_session ON snapshots (session, at)",
    f"CREATE TABLE checkpoints ({_SESSION} PRIMARY KEY, body TEXT NOT NULL)",
)

QUEUED = "queued"
"""The channel of a message that has been accepted but not yet read."""


class Position(NamedTuple):
    """A place in a listing. It stays valid when the row there is deleted."""

    at: str
    serial: int


class Event(NamedTuple):
    at: str
    thread: str
    channel: str | None
    """None for history. Anything else goes only to the streams that take that channel."""
    body: Json


class Snapshot(NamedTuple):
    """How a session or a thread stands, from `at` until its next snapshot."""

    at: str
    subject: str
    body: Json


class Record(NamedTuple):
    """A thread, a file or a write to a memory that comes to exist."""

    at: str
    body: Json
    content: bytes | None = None


Entry = Event | Snapshot | Record


@dataclass(frozen=True)
class EventQuery:
    """A selection from one thread's events."""

    thread: str
    until: str
    since: str = ""
    type: str | None = None
    channels: Sequence[str] = ()
    newest_first: bool = False


class Timeline:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute, self._execute_many = connection.execute, connection.executemany

    def add(self, session_id: str, entries: Sequence[Entry]) -> None:
        events = (entry for entry in entries if isinstance(entry, Event))
        self._execute_many(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            ((session_id, e.at, e.thread, e.channel, e.body["type"], json.dumps(e.body)) for e in events),
        )
        # Of several snapshots at one moment, only the last can ever be seen.
        snapshots = {
            (entry.at, entry.subject): entry.body for entry in entries if isinstance(entry, Snapshot)
        }
        self._execute_many(
            "INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)",
            ((session_id, at, subject, json.dumps(body)) for (at, subject), body in snapshots.items()),
        )

    def withdraw(self, session_id: str, after: str) -> None:
        for table in ("events", "snapshots"):
            self._execute(f"DELETE FROM {table} WHERE session = ? AND at > ?", (session_id, after))

    def scan(self, log: EventQuery, limit: int, after: Position | None = None) -> list[tuple[Position, str]]:
        """Events as JSON text, with their positions."""
        since, until = log.since, log.until
        # The position narrows a bound, since SQLite would use only one of two on the same column.
        if after and log.newest_first:
            until = min(until, after.at)
        elif after:
            since = max(since, after.at)
        beyond, order = ("<", "DESC") if log.newest_first else (">", "ASC")
        channels = f"OR channel IN ({', '.join('?' * len(log.channels))})" if log.channels else ""
        clauses: dict[str, Sequence[object]] = {
            "thread = ? AND at BETWEEN ? AND ?": (log.thread, since, until),
            f"(channel IS NULL {channels})": log.channels,
            "type = ?": (log.type,),
            f"(+at, serial) {beyond} (?, ?)": after or (None,),
        }
        condition, values = where(clauses)
        rows = self._execute(
            f"""SELECT at, serial, body FROM events INDEXED BY events_by_{"type" if log.type else "thread"}
            WHERE {condition} ORDER BY at {order}, serial {order} LIMIT ?""",
            [*values, limit],
        )
        return [(Position(at, serial), body) for at, serial, body in rows]

    def next_release(self, thread_id: str, after: str) -> str | None:
        query = "SELECT min(at) FROM events WHERE thread = ? AND at > ?"
        (at,) = self._execute(query, (thread_id, after)).fetchone()
        return str(at) if at else None

    def snapshot(self, subject: str, now: str) -> Snapshot:
        at, body = self._execute(
            "SELECT at, body FROM snapshots WHERE subject = ? AND at <= ? ORDER BY at DESC LIMIT 1",
            (subject, now),
        ).fetchone()
        return Snapshot(at, subject, json.loads(body))

    def has_session(self, session_id: str) -> bool:
        return bool(self._execute("SELECT 1 FROM checkpoints WHERE session = ?", (session_id,)).fetchone())

    def checkpoint(self, session_id: str) -> str:
        (body,) = self._execute("SELECT body FROM checkpoints WHERE session = ?", (session_id,)).fetchone()
        return str(body)

    def put_checkpoint(self, session_id: str, body: str) -> None:
        self._execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", (session_id, body))


def where(clauses: Mapping[str, Sequence[object]]) -> tuple[str, list[object]]:
    """The SQL and the parameters of those clauses that have no None among their values."""
    used = {clause: values for clause, values in clauses.items() if None not in values}
    return " AND ".join(used), [value for values in used.values() for value in values]
