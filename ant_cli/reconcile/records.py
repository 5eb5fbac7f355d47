"""Between the server's resources and the lockfile's entries: pins, stamps and drift."""

from collections.abc import Mapping
from dataclasses import replace

from ant_cli.kinds import AGENT, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.project.hashing import body_hash, remote_hash
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Unchanged
from ant_cli.reconcile.content import has_hash
from ant_cli.reconcile.diff.masking import env_fields
from ant_cli.redaction import MASK

# A kind, and a digest of the name, because a name can come from `!env` and this is written to the journal.
Name = tuple[Kind, str]


def name_of(named: Resource | Remote) -> Name:
    return named.kind, body_hash(str(named.name))


def with_name_masked(remote: Remote, entry: Entry | None) -> Remote:
    """For a message about a resource that has no file to say what is secret."""
    field = remote.kind.name_field
    return (
        replace(remote, body=remote.body | {field: MASK}) if entry and field in entry.env_fields else remote
    )


def recorded_pin(record: Entry | Remote) -> Pin:
    # The lockfile holds every version as text, but the API takes an agent's as a number.
    version = record.version
    return Pin(record.id, int(version) if record.kind is AGENT and version.isdecimal() else version or None)


def has_drifted(entry: Entry, remote: Remote) -> bool:
    recorded, current = entry.stamp or entry.version, remote.stamp
    if recorded and current and (recorded == current or entry.kind.version_field):
        return recorded != current
    # A timestamp also moves for what is no setting, such as pausing a deployment.
    return bool(entry.remote_hash) and entry.remote_hash != remote_hash(entry.kind, remote.body)


def is_as_recorded(entry: Entry, remote: Remote) -> bool:
    """Stricter than having no drift, for which a stamp is enough: most agents are at version 1."""
    now = entry_for(remote, "", None)
    return entry.remote_hash == now.remote_hash if now.remote_hash else entry.version == now.version


def settled_entry(entry: Entry, remote: Remote | None) -> Entry:
    """Of two records that a merge could not order, the later is the one that the server still holds."""
    rival = None if entry.is_disputed else entry.rival
    return (
        rival if rival and remote and has_drifted(entry, remote) and not has_drifted(rival, remote) else entry
    )


def edited_keys(resources: Mapping[str, Resource], entries: Mapping[str, Entry]) -> set[str]:
    """Those whose hash is not the recorded one. Only a plan can tell whether that changes anything."""
    pins = {key: recorded_pin(entry) for key, entry in entries.items()}
    return {
        key
        for key, resource in resources.items()
        if not {key, *resource.dependencies} <= pins.keys() or not has_hash(resource, pins, entries[key].hash)
    }


def likely_written(resources: Mapping[str, Resource], entries: Mapping[str, Entry]) -> set[str]:
    """Without the server, the lockfile's hashes are the best guide to what an apply would write."""
    written = edited_keys(resources, entries)
    # What pins a new version is written too. Dependencies come first, so one pass finds it all.
    for key, resource in resources.items():
        if any(reference.form.versioned and reference.key in written for reference in resource.references):
            written.add(key)
    return written


def entry_for(remote: Remote, file_hash: str, previous: Entry | None) -> Entry:
    entry = Entry(remote.kind, remote.id, remote.version, file_hash)
    if previous:
        entry = replace(entry, env_fields=previous.env_fields, unknown=previous.unknown)
    # The reply to an upload is not the whole resource, so the official tool records neither.
    if remote.kind.is_upload:
        return entry
    return replace(entry, remote_hash=remote_hash(remote.kind, remote.body), stamp=remote.stamp)


def with_source(entry: Entry, resource: Resource) -> Entry:
    return replace(
        entry, revision=resource.revision, subpath=resource.subpath, env_fields=env_fields(resource, entry)
    )


def refreshed_entry(entry: Entry, unchanged: Unchanged, pins: Mapping[str, Pin]) -> Entry:
    file_hash = entry.hash if unchanged.is_as_applied else unchanged.resource.hash(pins)
    return replace(with_source(entry, unchanged.resource), hash=file_hash, stamp=unchanged.remote.stamp)
