"""Between the server's resources and the lockfile's entries: pins, stamps and drift."""

from collections.abc import Mapping
from dataclasses import replace

from ant_cli.kinds import AGENT, SKILL, Kind
from ant_cli.project.hashing import body_hash, remote_hash
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin, Resource
from ant_cli.values import Json, JsonObject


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


def edited_keys(resources: Mapping[str, Resource], entries: Mapping[str, Entry]) -> set[str]:
    """Those whose hash is not the recorded one. Only a plan can tell whether that changes anything."""
    pins = {key: recorded_pin(entry) for key, entry in entries.items()}
    return {
        key
        for key, resource in resources.items()
        if not {key, *resource.dependencies} <= pins.keys() or not has_hash(resource, pins, entries[key].hash)
    }


def has_hash(resource: Resource, pins: Mapping[str, Pin], recorded: str) -> bool:
    if resource.hash(pins) == recorded:
        return True
    # On Windows, the official tool hashes prose with its CRLFs.
    prose, body = resource.kind.prose, resource.body(pins)
    if prose is None or prose.field not in body:
        return False
    return body_hash(body | {prose.field: _with_crlf(body[prose.field])}) == recorded


def _with_crlf(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _with_crlf(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_with_crlf(item) for item in value]
    return value.replace("\n", "\r\n") if isinstance(value, str) else value


def entry_for(kind: Kind, stored: JsonObject, file_hash: str, previous: Entry | None) -> Entry:
    return Entry(
        kind,
        stored["id"],
        version_of(kind, stored),
        file_hash,
        remote_hash="" if kind is SKILL else remote_hash(kind, stored),
        stamp="" if kind is SKILL else stamp_of(kind, stored),
        unknown=previous.unknown if previous else {},
    )


def entry_after_write(
    resource: Resource, file_hash: str, response: JsonObject, previous: Entry | None
) -> Entry:
    entry, bundle = entry_for(resource.kind, response, file_hash, previous), resource.bundle
    return replace(entry, revision=bundle.revision, subpath=bundle.subpath) if bundle else entry


def entry_when_unchanged(entry: Entry, resource: Resource, file_hash: str, stored: JsonObject) -> Entry:
    entry, bundle = replace(entry, hash=file_hash, stamp=stamp_of(entry.kind, stored)), resource.bundle
    return replace(entry, revision=bundle.revision, subpath=bundle.subpath) if bundle else entry
