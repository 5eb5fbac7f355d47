"""A durable note of each write, made before it is sent. The API has no idempotency key."""

import asyncio
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ant_cli.atomic import write_atomically
from ant_cli.kinds import KINDS
from ant_cli.problems import Location, failure
from ant_cli.project.lockfile import Entry
from ant_cli.project.text_files import read_text

FORMAT_VERSION = 1
_MAX_BYTES = 64 * 2**20
# The state of no entry, so that such a note can never give its key an id, under any lockfile.
_OVERTAKEN = "overtaken"


@dataclass(frozen=True)
class Intent:
    """It holds digests only, so no secret is stored."""

    key: str
    kind: str
    # The resource that is being updated; blank for a create.
    id: str
    # The state of the key's lock entry. Once that differs, the write has been recorded.
    entry: str
    hash: str
    name: str
    fingerprint: str
    # By the server's clock, in seconds since the epoch.
    sent_at: float
    # Resources of this name that were there before.
    not_these: list[str] = field(default_factory=list)
    revision: str = ""
    subpath: str = ""

    @property
    def is_overtaken(self) -> bool:
        """A create whose key has since been sent again, or given an id. If it lands, it makes a twin."""
        return self.entry == _OVERTAKEN


def entry_state(entry: Entry | None) -> str:
    return f"{entry.id} {entry.version} {entry.remote_hash}" if entry else ""


def read_intents(path: Path, entries: dict[str, Entry]) -> list[Intent]:
    """The writes that were sent and never recorded."""
    if not os.path.exists(path):
        return []
    notes = []
    # What follows the last line break was cut off, and so was never sent.
    for number, line in enumerate(read_text(path, _MAX_BYTES).split("\n")[:-1], 1):
        if line.strip():
            notes.append(_parse(line, Location(path, number)))
    last = {note.key: note for note in notes if not note.is_overtaken}
    unrecorded = [note for key, note in last.items() if note.entry == entry_state(entries.get(key))]
    return [*unrecorded, *_overtaken(note for note in notes if note is not last.get(note.key))]


def _overtaken(intents: Iterable[Intent]) -> list[Intent]:
    return [replace(intent, entry=_OVERTAKEN) for intent in intents if not intent.id]


def _parse(line: str, location: Location) -> Intent:
    remedy = "delete it; the next plan then asks about any resource that it would have recovered"
    try:
        fields = json.loads(line)
        if fields.pop("format_version") != FORMAT_VERSION:
            raise failure("a newer release of ant wrote this journal", "upgrade ant", location)
        intent = Intent(**fields)
        if intent.kind in KINDS and isinstance(intent.sent_at, int | float) and isinstance(intent.key, str):
            return intent
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise failure("the journal of an interrupted apply is damaged", remedy, location)


class Journal:
    def __init__(self, path: Path, pending: Iterable[Intent], overtaken: Iterable[Intent]) -> None:
        """Takes the notes of earlier runs that are still in doubt."""
        self._path = path
        self._open = {intent.key: intent for intent in pending}
        self._overtaken = list(overtaken)
        self._unwritten: list[Intent] = []

    async def note(self, intent: Intent) -> None:
        """Returns once the note is on disk. Writes that start together share one sync."""
        self.overtake(intent.key)
        self._open[intent.key] = intent
        self._unwritten.append(intent)
        await asyncio.sleep(0)
        if self._unwritten:
            with self._path.open("ab") as file:
                file.write(_lines(self._unwritten))
                file.flush()
                os.fsync(file.fileno())
            self._unwritten.clear()

    def settle(self, key: str) -> None:
        """The write is known to have landed, or known not to have."""
        self._open.pop(key, None)

    def overtake(self, key: str) -> None:
        """The key goes on without its earlier write, which may land all the same."""
        if earlier := self._open.pop(key, None):
            self._overtaken += _overtaken([earlier])

    def compact(self) -> None:
        """Keeps only what is still in doubt. Call it when, and only when, the lockfile has been saved.

        A note that outlived its write would match again under an older lockfile, such as another branch's.
        """
        with suppress(OSError):
            if notes := [*self._overtaken, *self._open.values()]:
                write_atomically(self._path, _lines(notes))
            else:
                self._path.unlink(missing_ok=True)


def _lines(intents: Iterable[Intent]) -> bytes:
    return "".join(json.dumps({"format_version": FORMAT_VERSION, **vars(i)}) + "\n" for i in intents).encode()
