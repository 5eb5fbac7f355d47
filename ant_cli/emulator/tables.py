"""The schema and every query on resources. A record is a JSON object in a named collection."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice

from . import timeline
from .timeline import Position, Timeline
from .timestamps import later_than
from .validators import Json

SCHEMA = (
    "CREATE TABLE instance (organization_id TEXT NOT NULL, workspace_id TEXT NOT NULL, clock TEXT NOT NULL)",
    """CREATE TABLE records (
        serial INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        collection TEXT NOT NULL,
        added_at TEXT NOT NULL,
        parent TEXT,
        status TEXT,
        archived INTEGER NOT NULL,
        body TEXT NOT NULL
    )""",
    # An index for each way to list, so that a page costs the same however much is stored.
    "CREATE INDEX every_record ON records (collection, added_at)",
    "CREATE INDEX live_records ON records (collection, added_at) WHERE NOT archived",
    "CREATE INDEX by_parent ON records (collection, parent, added_at) WHERE parent IS NOT NULL",
    "CREATE INDEX by_status ON records (collection, status, added_at) WHERE status NOTNULL AND NOT archived",
    "CREATE TABLE contents (key TEXT PRIMARY KEY REFERENCES records (key) ON DELETE CASCADE, data BLOB)",
    "CREATE TABLE placeholders (key TEXT PRIMARY KEY REFERENCES records (key) ON DELETE CASCADE)",
    *timeline.SCHEMA,
)


@dataclass(frozen=True)
class Selection:
    collection: str
    parent: str | None = None
    status: str | None = None
    include_archived: bool = False
    since: str | None = None
    until: str | None = None
    oldest_first: bool = False
    having: Mapping[str, str | None] = field(default_factory=dict)
    """Values that the records must have, by dotted field name. None asks for nothing."""


class Tables:
    """The database as one transaction sees it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self.timeline = Timeline(connection)

    @property
    def clock(self) -> str:
        """The latest time that any transaction has used."""
        return str(self._execute("SELECT clock FROM instance").fetchone()[0])

    @cached_property
    def now(self) -> str:
        """The time of this transaction: later than that of any before it, in any process."""
        now = later_than(self.clock, datetime.now(UTC))
        self.advance_clock(now)
        return now

    def advance_clock(self, to: str) -> None:
        self._execute("UPDATE instance SET clock = max(clock, ?)", (to,))

    def get(self, collection: str, key: str) -> Json | None:
        row = self._execute(
            "SELECT body FROM records WHERE key = ? AND collection = ?", (key, collection)
        ).fetchone()
        return json.loads(row[0]) if row else None

    def put(
        self, collection: str, key: str, record: Json, parent: str | None = None, added_at: str | None = None
    ) -> None:
        archived = record.get("archived_at") is not None
        self._execute(
            """INSERT INTO records (key, collection, added_at, parent, status, archived, body)
            VALUES (?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (key) DO UPDATE SET parent = excluded.parent, status = excluded.status,
                archived = excluded.archived, body = excluded.body""",
            (
                key,
                collection,
                added_at or self.now,
                parent,
                record.get("status"),
                archived,
                json.dumps(record),
            ),
        )

    def delete(self, key: str) -> None:
        self._execute("DELETE FROM records WHERE key = ?", (key,))

    def delete_children(self, collection: str, parent: str, added_after: str = "") -> None:
        query = "DELETE FROM records WHERE collection = ? AND parent = ? AND added_at > ?"
        self._execute(query, (collection, parent, added_after))

    def newest(self, selection: Selection, limit: int | None = None) -> list[Json]:
        return [record for _, record in islice(self.scan(selection), limit)]

    def scan(self, selection: Selection, after: Position | None = None) -> Iterator[tuple[Position, Json]]:
        """Records with their positions. Only as many are read as are taken."""
        beyond, order = (">", "ASC") if selection.oldest_first else ("<", "DESC")
        clauses: dict[str, tuple[object, ...]] = {
            "collection = ?": (selection.collection,),
            "parent = ?": (selection.parent,),
            "status = ?": (selection.status,),
            f"(added_at, serial) {beyond} (?, ?)": after or (None,),
            "added_at >= ?": (selection.since,),
            "added_at <= ?": (selection.until,),
            "NOT archived": (None,) if selection.include_archived else (),
            **{f"json_extract(body, '$.{name}') = ?": (value,) for name, value in selection.having.items()},
        }
        used = {clause: values for clause, values in clauses.items() if None not in values}
        rows = self._execute(
            f"""SELECT added_at, serial, body FROM records WHERE {" AND ".join(used)}
            ORDER BY added_at {order}, serial {order}""",
            [value for values in used.values() for value in values],
        )
        return ((Position(added_at, serial), json.loads(body)) for added_at, serial, body in rows)

    def count_live(self, collection: str) -> int:
        query = "SELECT count(*) FROM records INDEXED BY live_records WHERE collection = ? AND NOT archived"
        return int(self._execute(query, (collection,)).fetchone()[0])

    def count_children(self, collection: str, parent: str) -> int:
        query = "SELECT count(*) FROM records WHERE collection = ? AND parent = ?"
        return int(self._execute(query, (collection, parent)).fetchone()[0])

    def put_content(self, key: str, data: bytes) -> None:
        self._execute("INSERT OR REPLACE INTO contents VALUES (?, ?)", (key, data))

    def content(self, key: str) -> bytes:
        return bytes(self._execute("SELECT data FROM contents WHERE key = ?", (key,)).fetchone()[0])

    def mark_placeholder(self, key: str) -> None:
        self._execute("INSERT INTO placeholders VALUES (?)", (key,))

    def is_placeholder(self, key: str) -> bool:
        return self._execute("SELECT 1 FROM placeholders WHERE key = ?", (key,)).fetchone() is not None
