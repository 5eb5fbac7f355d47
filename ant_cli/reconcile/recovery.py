"""Whether a write that was never confirmed did land."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ant_cli.kinds import KINDS
from ant_cli.kinds.remote import Remote
from ant_cli.project.lockfile import Entry
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.journal import Intent
from ant_cli.reconcile.records import Name, entry_for, has_drifted, name_of
from ant_cli.values import parse_time

_LONGEST_REQUEST_SECONDS = 15 * 60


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
