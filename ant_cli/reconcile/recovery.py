"""Whether a write that was never confirmed did land."""

from collections.abc import Container, Iterable
from dataclasses import replace

from ant_cli.kinds import KINDS
from ant_cli.kinds.remote import Remote
from ant_cli.project.lockfile import Entry
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.journal import Intent
from ant_cli.reconcile.records import entry_for, has_drifted
from ant_cli.reconcile.remote_state import name_of
from ant_cli.values import parse_time

# The server's clock is known to the second, and from more than one of its machines.
_CLOCK_ERROR_SECONDS = 5
_LONGEST_REQUEST_SECONDS = 15 * 60


def created_by(intent: Intent, candidates: Iterable[Remote], taken: Container[str]) -> Remote | None:
    """The resource with the create's name and content that appeared while it was in flight."""
    kind = KINDS[intent.kind]
    window = (intent.sent_at - _CLOCK_ERROR_SECONDS, intent.sent_at + _LONGEST_REQUEST_SECONDS)
    matches = [
        (created_at, remote)
        for remote in candidates
        if remote.id not in taken
        and remote.id not in intent.not_these
        and window[0] <= (created_at := parse_time(remote.body.get("created_at")) or 0) <= window[1]
        and _has_content(intent, remote)
        and name_of(remote) == (kind, intent.name)
    ]
    return min(matches, key=lambda match: match[0])[1] if matches else None


def updated_by(intent: Intent, entry: Entry, remote: Remote) -> bool:
    """Whether what looks like someone else's change is our own."""
    is_renamed_as_sent = entry.kind.is_upload or name_of(remote) == (entry.kind, intent.name)
    return has_drifted(entry, remote) and is_renamed_as_sent and _has_content(intent, remote)


def recovery(intent: Intent, remote: Remote, previous: Entry | None) -> Claim:
    kind = KINDS[intent.kind]
    # A fingerprint ignores pins, so after an update a blank hash leaves the comparison to decide.
    file_hash = intent.hash if kind.is_upload or not intent.id else ""
    entry = replace(entry_for(remote, file_hash, previous), revision=intent.revision, subpath=intent.subpath)
    return Claim(
        intent.key, entry, remote, f"{'updated' if intent.id else 'created'} by an apply that was cut short"
    )


def _has_content(intent: Intent, remote: Remote) -> bool:
    return content_of(remote.kind).remote_fingerprint(remote) == intent.fingerprint
