"""A durable note of each write, made before it is sent, and finding out later whether it landed.

The API has no idempotency key, so a write that was never confirmed is recognised by its name and content.
"""

import asyncio
import json
import os
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ant_cli.atomic import write_atomically
from ant_cli.kinds import KINDS
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Location, failure
from ant_cli.project.lockfile import Entry
from ant_cli.project.text_files import read_text
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.records import Name, entry_for, has_drifted, name_of
from ant_cli.values import parse_time

FORMAT_VERSION = 1
_MAX_BYTES = 64 * 2**20
# The state of no entry, so that such a note can never give its key an id, under any lockfile.
_OVERTAKEN = "overtaken"

_LONGEST_REQUEST_SECONDS = 15 * 60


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


@dataclass(frozen=True)
class Recovery:
    """What became of the writes that earlier runs left in doubt."""

    claims: Sequence[Claim] = ()
    # The notes that are still needed: those of the claims, and those of writes that may yet land.
    pending: Mapping[str, Intent] = field(default_factory=dict)
    # By key, a resource that may be a lost create's, but whose content could not be read.
    unsure: Mapping[str, Remote] = field(default_factory=dict)
    # The notes of creates that made a twin, or may yet; and each twin, with the key that it was meant for.
    overtaken: Sequence[Intent] = ()
    twins: Sequence[tuple[str, Remote]] = ()


def recover(
    intents: Iterable[Intent],
    entries: Mapping[str, Entry],
    remotes: Mapping[str, Remote],
    namesakes: Mapping[Name, Sequence[Remote]],
    now: float,
    tracked_elsewhere: Iterable[str] = (),
) -> Recovery:
    taken = {*(entry.id for entry in entries.values()), *tracked_elsewhere}
    claims, pending, unsure, overtaken, twins = [], {}, {}, [], []
    # Of two that landed for one key, the first is the key's and only the second a twin.
    for intent in sorted(intents, key=lambda intent: intent.is_overtaken):
        entry, remote = entries.get(intent.key), remotes.get(intent.key)
        latest = intent.sent_at + _LONGEST_REQUEST_SECONDS
        if intent.id:
            suspects = [remote] if entry and remote and is_changed_as(intent, entry, remote) else []
        else:
            arrivals = new_namesakes(intent, namesakes[KINDS[intent.kind], intent.name], taken)
            # While the note is recent, whatever is new came in time, whichever clock stamped it.
            suspects = [arrival for arrival in arrivals if min(now, _created_at(arrival)) <= latest]
        if landed := with_content(intent, suspects):
            taken.add(landed.id)
        if intent.is_overtaken:
            twins += [(intent.key, landed)] if landed else []
            overtaken += [intent] if landed or unreadable(suspects) or now <= latest else []
            continue
        if landed:
            claims.append(_claim(intent, landed, entry))
        elif unread := unreadable(suspects):
            unsure[intent.key] = unread
        elif now > latest:
            continue
        pending[intent.key] = intent
    return Recovery(claims, pending, unsure, overtaken, twins)


def new_namesakes(intent: Intent, namesakes: Iterable[Remote], taken: Container[str]) -> list[Remote]:
    """Oldest first. Being new is told by id and not by time, since two clocks may disagree."""
    new = (remote for remote in namesakes if remote.id not in taken and remote.id not in intent.not_these)
    return sorted(new, key=_created_at)


def is_changed_as(intent: Intent, entry: Entry, remote: Remote) -> bool:
    """Whether what looks like someone else's change may be this update."""
    is_named_as_sent = entry.kind.is_upload or name_of(remote) == (entry.kind, intent.name)
    return has_drifted(entry, remote) and not remote.is_behind and is_named_as_sent


def with_content(intent: Intent, suspects: Iterable[Remote]) -> Remote | None:
    return next((remote for remote in suspects if _fingerprint(remote) == intent.fingerprint), None)


def unreadable(suspects: Iterable[Remote]) -> Remote | None:
    return next((remote for remote in suspects if not _fingerprint(remote)), None)


def _claim(intent: Intent, remote: Remote, previous: Entry | None) -> Claim:
    kind = KINDS[intent.kind]
    # A fingerprint ignores pins, so after an update a blank hash leaves the comparison to decide.
    file_hash = intent.hash if kind.is_upload or not intent.id else ""
    entry = replace(entry_for(remote, file_hash, previous), revision=intent.revision, subpath=intent.subpath)
    return Claim(
        intent.key, entry, remote, f"{'updated' if intent.id else 'created'} by an apply that was cut short"
    )


def _fingerprint(remote: Remote) -> str:
    return content_of(remote.kind).remote_fingerprint(remote)


def _created_at(remote: Remote) -> float:
    return parse_time(remote.body.get("created_at")) or 0
