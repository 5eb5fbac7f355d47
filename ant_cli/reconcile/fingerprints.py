"""Recognising a resource without its id: by its name, and by its content."""

from collections.abc import Mapping

from ant_cli.kinds import SKILL, Kind
from ant_cli.kinds.types import PLAIN, Setting
from ant_cli.project.hashing import body_hash, skill_hash
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Remote
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.values import Json, JsonObject, is_empty


def name_digest(kind: Kind, body: JsonObject) -> str:
    """A digest, because a name can come from `!env` and this is written to the journal."""
    return body_hash(str(body.get(kind.name_field)))


def file_fingerprint(resource: Resource, pins: Mapping[str, Pin], own_id: str = "") -> str:
    if resource.bundle:
        return skill_hash("", "", resource.bundle.files)
    return _fingerprint(resource.kind, resource.body(pins), own_id)


def remote_fingerprint(kind: Kind, remote: Remote) -> str:
    """Equal to that of the file that it was made from. Neither includes the name."""
    if kind is SKILL:
        return "" if remote.files is None else skill_hash("", "", remote.files)
    return _fingerprint(kind, remote.body, remote.body["id"])


def _fingerprint(kind: Kind, body: JsonObject, own_id: str) -> str:
    settings = full_settings(kind, body, own_id) | {kind.name_field: None, "type": None}
    return body_hash(_predictable(kind.settings, settings))


def _predictable(setting: Setting, value: Json) -> Json:
    """Only what both a request and its response are sure to hold."""
    if isinstance(value, list):
        return [_predictable(setting.element, item) for item in value]
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if not isinstance(value, dict) or not (setting.members or setting.variants):
        return value
    members = {"type": PLAIN, **setting.members_of(value)}
    kept = {
        name: _predictable(member, value.get(name)) for name, member in members.items() if not member.unset
    }
    return {name: member for name, member in kept.items() if not is_empty(member)}
