"""What a plan is made from, beside the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ant_cli.kinds import Kind
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Claim, Remote
from ant_cli.reconcile.records import recorded_pin
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class RemoteState:
    """What was recorded and what was read before planning."""

    entries: dict[str, Entry]
    # By key. A tracked resource that is absent here does not exist on the server.
    remotes: dict[str, Remote]
    force: bool = False
    # Live resources that have the name of something about to be created, by kind and `name_digest`.
    namesakes: Mapping[tuple[Kind, str], Sequence[Remote]] = field(default_factory=dict)
    # Writes of an earlier apply that landed without being recorded. They are in `entries` already.
    recovered: Sequence[Claim] = ()
    # Read only for a prune: everything live that can pin a resource, and how many secrets each vault has.
    pinners: Sequence[tuple[Kind, JsonObject]] = ()
    secret_counts: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def recorded_pins(self) -> dict[str, Pin]:
        return {key: recorded_pin(entry) for key, entry in self.entries.items()}

    @cached_property
    def keys_by_id(self) -> dict[str, str]:
        return {entry.id: key for key, entry in self.entries.items()}

    def copy(self) -> "RemoteState":
        return replace(self, entries=dict(self.entries), remotes=dict(self.remotes))

    def take(self, claim: Claim) -> None:
        """From here on, the claim's resource counts as tracked under its key."""
        if claim.old_key:
            del self.entries[claim.old_key], self.remotes[claim.old_key]
            self.recorded_pins.pop(claim.old_key, None)
        self.entries[claim.key], self.remotes[claim.key] = claim.entry, claim.remote
        self.recorded_pins[claim.key], self.keys_by_id[claim.entry.id] = recorded_pin(claim.entry), claim.key
