"""Between the server's resources and the lockfile's entries: pins, stamps and drift."""

from dataclasses import replace

from ant_cli.kinds import AGENT, SKILL, Kind
from ant_cli.project.hashing import remote_hash
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin, Resource
from ant_cli.values import JsonObject


def version_of(kind: Kind, stored: JsonObject) -> str:
    return str(stored.get(kind.version_field) or "") if kind.version_field else ""


def stamp_of(kind: Kind, stored: JsonObject) -> str:
    return str(stored.get(kind.version_field or "updated_at") or "")


def stored_pin(kind: Kind, stored: JsonObject) -> Pin:
    return _pin(kind, str(stored.get("id")), version_of(kind, stored))


def recorded_pin(entry: Entry) -> Pin:
    return _pin(entry.kind, entry.id, entry.version)


def _pin(kind: Kind, resource_id: str, version: str) -> Pin:
    # The lockfile holds every version as text, but the API takes an agent's as a number.
    return Pin(resource_id, int(version) if kind is AGENT and version.isdecimal() else version or None)


def has_drifted(entry: Entry, stored: JsonObject) -> bool:
    recorded, current = entry.stamp or entry.version, stamp_of(entry.kind, stored)
    if recorded and current and (recorded == current or entry.kind.version_field):
        return recorded != current
    # A timestamp also moves for what is no setting, such as pausing a deployment.
    return bool(entry.remote_hash) and entry.remote_hash != remote_hash(entry.kind, stored)


def entry_after_write(
    resource: Resource, file_hash: str, response: JsonObject, previous: Entry | None
) -> Entry:
    kind, bundle = resource.kind, resource.bundle
    return Entry(
        kind,
        response["id"],
        version_of(kind, response),
        file_hash,
        remote_hash="" if kind is SKILL else remote_hash(kind, response),
        stamp="" if kind is SKILL else stamp_of(kind, response),
        revision=bundle.revision if bundle else "",
        subpath=bundle.subpath if bundle else "",
        unknown=previous.unknown if previous else {},
    )


def entry_when_unchanged(entry: Entry, file_hash: str, stored: JsonObject) -> Entry:
    return replace(entry, hash=file_hash, stamp=stamp_of(entry.kind, stored))
