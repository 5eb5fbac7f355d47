"""One resource that was changed on the server, seen from its file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ant_cli.editing.merge import three_way
from ant_cli.kinds import AGENT
from ant_cli.kinds.remote import Remote
from ant_cli.kinds.types import Site
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.content import has_hash
from ant_cli.reconcile.diff.compare import Edit, compare
from ant_cli.reconcile.diff.defaults import full_settings, known_part
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.values import EnvValue, Json, JsonObject, as_object


@dataclass(frozen=True)
class Conflict:
    """Edits by heading. Only a kind with versions lets the two sides be told apart."""

    resource: Resource
    sides: Mapping[str, Sequence[Edit]]


@dataclass(frozen=True)
class Drift:
    resource: Resource
    entry: Entry
    stored: Remote
    # The version that was last applied, if the server keeps it.
    applied: Remote | None
    # As recorded, by key.
    pins: Mapping[str, Pin]

    @cached_property
    def body(self) -> JsonObject:
        return self.resource.body(self.pins)

    @cached_property
    def ours(self) -> JsonObject:
        return full_settings(self.resource.kind, self.body, self.entry.id)

    @cached_property
    def theirs(self) -> JsonObject:
        return self._with_our_pins(self.stored)

    @cached_property
    def base(self) -> JsonObject | None:
        return self._with_our_pins(self.applied) if self.applied else None

    @cached_property
    def wanted(self) -> JsonObject:
        """The settings that the file should give."""
        if not self.base:
            return self.theirs
        return as_object(three_way(self.resource.kind.settings, self.base, self.ours, self.theirs))

    @property
    def file_changed_too(self) -> bool:
        # A dependency that was pulled or applied since has moved its recorded pin, which is no edit.
        pinnings = (self.pins, self.pins_in(self.applied or self.stored, self.resource))
        if any(has_hash(self.resource, pins, self.entry.hash) for pins in pinnings):
            return False
        return self.base is None or bool(self._edits(self.base, self.ours))

    def pins_in(self, stored: Remote, resource: Resource) -> dict[str, Pin]:
        """The pins of `resource`'s dependencies, at the versions that `stored` has."""
        versions = {found: version for _, found, version in resource.kind.targets(stored.body)}
        pins = {key: self.pins[key] for key in resource.dependencies}
        return {key: Pin(pin.id, versions.get(pin.id, pin.version)) for key, pin in pins.items()}

    def equals_server(self, body: JsonObject) -> bool:
        kind = self.resource.kind
        edits = compare(kind, full_settings(kind, body, self.entry.id), self.theirs, {})
        return all(edit.unset for edit in edits)

    def conflict(self, variables: Sequence[EnvValue]) -> Conflict:
        if self.base is None:
            sides = {"in the file → on the server": _reversed(self._edits(self.theirs, self.ours))}
        else:
            theirs = known_part(self.resource.kind.settings, self.theirs)
            sides = {
                "changed in the file": self._edits(self.base, self.ours),
                "changed on the server": self._edits(self.base, theirs),
            }
        concealer = self.concealer(variables)
        return Conflict(self.resource, {heading: concealer.edits(edits) for heading, edits in sides.items()})

    def concealer(self, variables: Sequence[EnvValue]) -> Concealer:
        return replace(
            Concealer.of(self.resource, self.entry, self.ours, self.theirs, self.base or {}),
            variables=variables,
        )

    def _edits(self, before: JsonObject, after: JsonObject) -> list[Edit]:
        return [edit for edit in compare(self.resource.kind, after, before, {}) if edit.unset is None]

    def _with_our_pins(self, stored: Remote) -> JsonObject:
        """A path follows its file, so the version that the server pins for one is apply's to move."""
        kind = self.resource.kind
        managed = {pin.id: pin.version for pin in self.pins.values()}
        by_path = {self.pins[reference.key].id for reference in self.resource.references}

        def repinned(site: Site, entry: Json) -> Json:
            found = site.target_id(entry)
            if found is None or not site.form.versioned:
                return entry
            mine = next((e for e in site.entries(self.body) if site.target_id(e) == found), None)
            if mine and (found in by_path or (site.is_floating(mine) and site.target == AGENT.name)):
                return {**entry, "version": mine.get("version")}
            is_as_written = mine and mine.get("version") == entry.get("version")
            if found in managed and not (is_as_written or site.is_floating(entry)):
                return {**entry, "version": managed[found]}
            return entry

        return kind.map_entries(full_settings(kind, stored.body, self.entry.id), repinned)


def _reversed(edits: Sequence[Edit]) -> list[Edit]:
    return [replace(edit, before=edit.after, after=edit.before) for edit in edits]
