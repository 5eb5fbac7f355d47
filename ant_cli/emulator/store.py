"""The SQLite file: opening it, checking its format, and taking turns with other threads and processes."""

import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from .errors import EmulatorError
from .ids import new_id
from .tables import SCHEMA, Tables

FORMAT_VERSION = 1
_BUSY_SECONDS = 10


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
        for statement in SCHEMA:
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
