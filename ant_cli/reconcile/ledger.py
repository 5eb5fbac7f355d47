"""The lockfile while an apply is running."""

import asyncio
import time
from contextlib import suppress

from ant_cli.atomic import write_atomically
from ant_cli.problems import Location, Problem
from ant_cli.project.layout import Layout
from ant_cli.project.lockfile import Entry, Lockfile, format_lockfile
from ant_cli.reconcile.journal import Journal

# Saving takes longer as the lockfile grows. Resting ten times as long keeps it to a tenth of the apply.
_REST_FACTOR = 10


class Ledger:
    """Saves each id within moments of its arrival, one save serving all that arrive together."""

    def __init__(self, lock: Lockfile, layout: Layout) -> None:
        self.lock = lock
        self.journal = Journal(layout.state_file("journal"))
        # Why the last save failed, if it did.
        self.problem: Problem | None = None
        self._path = layout.lockfile
        self._due: asyncio.TimerHandle | None = None
        self._rested_at = 0.0

    def record(self, key: str, entry: Entry | None) -> None:
        if entry is None:
            del self.lock.entries[key]
        else:
            self.lock.entries[key] = entry
        if self._due is None:
            self._due = asyncio.get_running_loop().call_later(self._rested_at - time.monotonic(), self.save)

    def checkpoint(self) -> None:
        """With no write in flight: saves, and then forgets the notes that the lockfile has made needless."""
        self.save()
        if not self.problem:
            # A note that stays is harmless, since it no longer matches its lock entry.
            with suppress(OSError):
                self.journal.compact()

    def save(self) -> None:
        if self._due:
            self._due.cancel()
        self._due = self.problem = None
        started = time.monotonic()
        try:
            write_atomically(self._path, format_lockfile(self.lock).encode())
        except OSError as error:
            remedy = "make it writable and apply again, which recovers whatever was written"
            self.problem = Problem(
                f"cannot save the lockfile: {error.strerror}", remedy, Location(self._path)
            )
        self._rested_at = started + (time.monotonic() - started) * (1 + _REST_FACTOR)
