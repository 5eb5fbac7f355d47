"""What a plan is made from, beside the files."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ant_cli.kinds.remote import Remote
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Claim
from ant_cli.reconcile.journal import Recovery
from ant_cli.reconcile.records import Name, recorded_pin


@dataclass(frozen=True)
class RemoteState:
    """What was recorded and what was read before planning."""

    entries: Mapping[str, Entry]
    # By key. A tracked resource that is absent here does not exist on the server.
    remotes: Mapping[str, Remote]
    # Live resources that have the name of something about to be created.
    namesakes: Mapping[Name, Sequence[Remote]] = field(default_factory=dict)
    recovery: Recovery = field(default_factory=Recovery)
    # By key, the commit whose lockfile recorded what the server holds. `entries` has that record.
    recorded_later: Mapping[str, str] = field(default_factory=dict)
    # Those of them whose files went back with the lockfile. For the rest, the lockfile alone is behind.
    reverted: Container[str] = ()
    # By the key that it had, each live resource that those lockfiles tracked and this one does not.
    dropped: Mapping[str, Remote] = field(default_factory=dict)
    # Each live resource that a side of the lockfile's conflict tracks, and their merge does not.
    merged_away: Sequence[Remote] = ()
    # Read only for a prune: everything live that can pin a resource, and how many secrets each vault has.
    referrers: Sequence[Remote] = ()
    secret_counts: Mapping[str, int] = field(default_factory=dict)
    # By id, another lockfile of the project that tracks it, so that it is not this one's to change.
    tracked_elsewhere: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def recorded_pins(self) -> dict[str, Pin]:
        return {key: recorded_pin(entry) for key, entry in self.entries.items()}

    @cached_property
    def keys_by_id(self) -> dict[str, str]:
        return {entry.id: key for key, entry in self.entries.items()}

    def live(self, key: str) -> Remote | None:
        remote = self.remotes.get(key)
        return remote if remote and remote.is_live else None

    def with_claims(self, claims: Iterable[Claim]) -> "RemoteState":
        """Each claim's resource counts as tracked under its key."""
        entries, remotes = dict(self.entries), dict(self.remotes)
        for claim in claims:
            if claim.old_key:
                del entries[claim.old_key], remotes[claim.old_key]
            entries[claim.key], remotes[claim.key] = claim.entry, claim.remote
        return replace(self, entries=entries, remotes=remotes)
