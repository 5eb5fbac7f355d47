"""Running a tool at most once for a call, among all the processes of a checkout and across their deaths.

A row is stored before the tool starts, and gains the result before that is sent. Whoever runs the tool holds
a file lock meanwhile, so a row with neither a result nor a lock was left by a crash. Once the server has the
answer the result is erased. The bare row stays a little longer, for a process that has not heard yet.
"""

import asyncio
import sqlite3
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from ant_cli.api.client import Api
from ant_cli.api.resources import unless_missing
from ant_cli.api.sessions import SessionApi
from ant_cli.problems import Failure, Location, failure
from ant_cli.sessions.follow import follower
from ant_cli.sessions.follow.calls import Call
from ant_cli.sessions.follow.events import decode
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.waiting import clock, patiently

FORMAT_VERSION = 1
DATABASE = "claims.sqlite3"
_SECONDS_KEPT = 600
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE claims (
        session_id TEXT NOT NULL,
        call_id TEXT NOT NULL,
        fingerprint TEXT UNIQUE,
        lock TEXT NOT NULL,
        result BLOB,
        is_error INTEGER,
        answered_at REAL,
        PRIMARY KEY (session_id, call_id)
    );
    CREATE INDEX by_answer ON claims (answered_at);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_OF_CALL = "session_id = ? AND (call_id = ? OR fingerprint = ?)"


class Outcome(NamedTuple):
    text: str
    is_error: bool = False


UNKNOWN = Outcome(
    "The tool's outcome is unknown: it was started, and what ran it stopped before it had the result. "
    "It may or may not have taken effect, and it was not run again.",
    is_error=True,
)


class Claims:
    def __init__(self, folder: Path, api: Api) -> None:
        # Set by a process that is leaving, so that it waits for no other's tool.
        self.is_leaving = False
        self._folder, self._path, self._api = folder, folder / DATABASE, api
        with self._explained():
            # Private, since a result can hold anything.
            folder.mkdir(0o700, exist_ok=True)
        with self._explained(), FileLock(folder / "opening.lock"), ExitStack() as on_failure:
            self._database = on_failure.enter_context(
                closing(sqlite3.connect(self._path, isolation_level=None))
            )
            [(version,)] = self._query("PRAGMA user_version")
            if version > FORMAT_VERSION:
                said = f"it has format {version}, and this version of ant reads format {FORMAT_VERSION}"
                raise failure(said, "upgrade ant", Location(self._path))
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA cache_size = 32;" + ("" if version else _SCHEMA)
            )
            on_failure.pop_all()

    def close(self) -> None:
        self._database.close()

    async def once(
        self, call: Call, state: SessionState, run: Callable[[], Awaitable[Outcome]]
    ) -> Outcome | None:
        """What to tell the agent, whoever ran the tool. None if that is for another process to do."""
        key = _key(call, state)
        # The row of a call as old as this may have come and gone, so only the server knows.
        is_old = self._api.server_time() - call.made_at > _SECONDS_KEPT / 2
        if is_old and not await self._is_open(key[0], call.id):
            return None
        with self._locked() as lock:
            claim = "INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?, NULL, NULL, NULL)"
            if self._change(claim, *key, lock):
                outcome = await run()
                # The agent is better off with a result that could not be stored than with none.
                with suppress(Failure):
                    store = "UPDATE claims SET result = ?, is_error = ? WHERE answered_at IS NULL AND"
                    text = outcome.text.encode(errors="replace")
                    self._change(f"{store} {_OF_CALL}", text, outcome.is_error, *key)
                return outcome
        return await self._outcome_of_another(key)

    def settle(self, call: Call, state: SessionState) -> None:
        """For when the server has the call's answer, or no longer wants one."""
        self._settle(*_key(call, state))

    async def settle_leftovers(self) -> None:
        """A process can die between sending an answer and clearing its claim."""
        unanswered = "SELECT session_id, call_id, lock FROM claims WHERE answered_at IS NULL"
        for session_id, call_id, lock in self._query(unanswered):
            if not self._is_held(lock) and not await self._is_open(session_id, call_id):
                self._settle(session_id, call_id, None)

    def _settle(self, *key: str | None) -> None:
        erase = f"UPDATE claims SET result = NULL, answered_at = ? WHERE answered_at IS NULL AND {_OF_CALL}"
        with suppress(Failure):
            if self._change(erase, time.time(), *key):
                self._change("DELETE FROM claims WHERE answered_at < ?", time.time() - _SECONDS_KEPT)

    async def _outcome_of_another(self, key: tuple[str, str, str | None]) -> Outcome | None:
        read = f"SELECT lock, result, is_error, answered_at FROM claims WHERE {_OF_CALL}"
        patience, free_since = follower.PATIENCE, None
        while not self.is_leaving and (rows := self._query(read, *key)):
            lock, result, is_error, answered_at = rows[0]
            if free_since is None:
                free_since = None if self._is_held(lock) else clock()
            # The other process gets time to send its answer, and the session's log to show it.
            elif clock() - free_since > (patience.stall if answered_at else patience.answer):
                return UNKNOWN if result is None else Outcome(result.decode(), bool(is_error))
            await asyncio.sleep(patience.first_retry)
        return None

    async def _is_open(self, session_id: str, call_id: str) -> bool:
        """A call that the server does not show counts as open: it may be another workspace's."""
        session = SessionApi(self._api, session_id)

        async def read() -> SessionState:
            state = await follower.read_state(session)
            # A subagent's result may be only in its own log.
            for thread in list(state.threads):
                async for page in session.history(None if thread.id == state.root else thread.id):
                    for raw in page:
                        state.absorb(decode(thread.id, raw))
            return state

        state = await unless_missing(patiently(self._api, follower.PATIENCE, read))
        return state is None or not state.calls.get(call_id).closed

    @contextmanager
    def _locked(self) -> Iterator[str]:
        """No name is used twice, so its file can be deleted with no race."""
        path = self._folder / f"{uuid.uuid4().hex}.lock"
        with ExitStack() as stack:
            stack.callback(path.unlink, missing_ok=True)
            with self._explained():
                stack.enter_context(FileLock(path))
            yield path.stem

    def _is_held(self, lock: str) -> bool:
        path = self._folder / f"{lock}.lock"
        with self._explained():
            try:
                FileLock(path, blocking=False).acquire().lock.release()
            except Timeout:
                return True
            path.unlink(missing_ok=True)
        return False

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._database.execute(statement, values).fetchall()

    def _change(self, statement: str, *values: object) -> int:
        with self._explained():
            return self._database.execute(statement, values).rowcount

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            said = f"calls cannot be claimed, so no tool is run: {getattr(error, 'strerror', error)}"
            remedy = (
                "check the disk; if the file is damaged, answer the calls that wait by hand, and delete it"
            )
            raise failure(said, remedy, Location(self._path)) from None


def _key(call: Call, state: SessionState) -> tuple[str, str, str | None]:
    """A subagent's call is in two logs, where its ids may differ, and a process may meet either first."""
    is_cross_posted = state.threads[call.thread] is not state.threads.primary
    return str(state.session.get("id")), call.id, call.fingerprint if is_cross_posted else None
