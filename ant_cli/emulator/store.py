"""The SQLite file: its format, its transactions, and every query on resources.

A record is a JSON object in a named collection.
"""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

from .errors import EmulatorError
from .formats import later_than, new_id
from .timeline import TIMELINE_SCHEMA, Position, Timeline, where
from .validators import Json

FORMAT_VERSION = 1
_BUSY_SECONDS = 10

_SCHEMA = (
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
    *TIMELINE_SCHEMA,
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
        query = "SELECT body FROM records WHERE key = ? AND collection = ?"
        row = self._execute(query, (key, collection)).fetchone()
        return json.loads(row[0]) if row else None

    def put(
        self, collection: str, key: str, record: Json, parent: str | None = None, added_at: str | None = None
    ) -> None:
        status, archived = record.get("status"), record.get("archived_at") is not None
        self._execute(
            """INSERT INTO records (key, collection, added_at, parent, status, archived, body)
            VALUES (?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (key) DO UPDATE SET parent = excluded.parent, status = excluded.status,
                archived = excluded.archived, body = excluded.body""",
            (key, collection, added_at or self.now, parent, status, archived, json.dumps(record)),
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
        condition, values = where(clauses)
        query = f"SELECT added_at, serial, body FROM records WHERE {condition}"
        rows = self._execute(f"{query} ORDER BY added_at {order}, serial {order}", values)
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


class Store:
    """One organization's resources, kept in `path` or, given None, in memory."""

    organization_id: str
    workspace_id: str

    def __init__(self, path: Path | None) -> None:
        self._location = str(path.absolute()) if path else ":memory:"
        self._lock = threading.Lock()
        with self._explaining_errors(), ExitStack() as on_failure:
            if path and not path.exists():
                path.touch(mode=0o600)  # It will hold repository tokens.
            self._connection = sqlite3.connect(
                self._location, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            on_failure.callback(self._connection.close)
            self._prepare()
            on_failure.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tables]:
        """Commits on success and rolls back on any exception, so a refused request changes nothing."""
        with self._lock, self._explaining_errors(), self._connection:
            # A writer locks at once: SQLite will not wait to upgrade a lock taken for reading.
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Tables(self._connection)

    def _prepare(self) -> None:
        # The format comes first, so that somebody else's database is left as it was.
        with self.transaction(write=False):
            blank = self._is_blank()
        self._enable_wal()
        self._connection.execute("PRAGMA synchronous = NORMAL")
        self._connection.execute("PRAGMA foreign_keys = ON")
        with self.transaction(write=blank):
            if self._is_blank():  # Asked again: another process may have got here first.
                self._create()
            self.organization_id, self.workspace_id = self._connection.execute(
                "SELECT organization_id, workspace_id FROM instance"
            ).fetchone()

    def _is_blank(self) -> bool:
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        tables = {name for (name,) in self._connection.execute("SELECT name FROM sqlite_master")}
        if version > FORMAT_VERSION:
            raise EmulatorError(
                f"{self._location} has format {version}, and this version of ant reads format "
                f"{FORMAT_VERSION}. Upgrade ant, or delete the file to start afresh."
            )
        if tables and (version != FORMAT_VERSION or "instance" not in tables):
            raise EmulatorError(f"{self._location} is another program's database, not the emulator's.")
        return not tables

    def _enable_wal(self) -> None:
        # The busy timeout does not cover this switch, which two new processes can attempt at once.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def _create(self) -> None:
        for statement in _SCHEMA:
            self._connection.execute(statement)
        self._connection.execute(
            "INSERT INTO instance VALUES (?, ?, '1970-01-01T00:00:00.000000Z')",
            (str(uuid.uuid4()), new_id("wrkspc")),
        )
        self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EmulatorError(f"Cannot create {self._location}: {error.strerror}.") from error
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise EmulatorError(
                    f"{self._location} is corrupt or is not an emulator database. Delete it to start afresh."
                ) from error
            raise EmulatorError(f"Cannot use the emulator database {self._location}: {error}.") from error
