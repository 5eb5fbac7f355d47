"""Spelling settings the way the server stores them, so that a file and a response can be compared."""

from ant_cli.kinds import Kind
from ant_cli.kinds.types import PLAIN, Setting
from ant_cli.values import Json, JsonObject, as_object


def full_settings(kind: Kind, body: JsonObject, own_id: str) -> JsonObject:
    settings = {name: _with_self(value, own_id) for name, value in body.items()}
    return as_object(with_defaults(kind.settings, settings))


def known_part(setting: Setting, value: Json) -> Json:
    """A stored value without the members that only the server knows."""
    if isinstance(value, list):
        return [known_part(setting.element, item) for item in value]
    if not isinstance(value, dict) or not (setting.members or setting.variants):
        return value
    members = {"type": PLAIN, **setting.members_of(value)}
    return {name: known_part(member, value[name]) for name, member in members.items() if name in value}


def with_defaults(setting: Setting, value: Json) -> Json:
    if value is None and setting.unset is None:
        value = setting.default
    if isinstance(value, str) and setting.shorthand:
        value = {setting.shorthand: value}
    value = setting.normalize(value) if setting.normalize else value
    if isinstance(value, list):
        return [with_defaults(setting.element, item) for item in value]
    if isinstance(value, dict):
        value = value | {
            name: with_defaults(member, value.get(name)) for name, member in setting.members_of(value).items()
        }
    return value


def _with_self(value: Json, own_id: str) -> Json:
    """The server returns `{type: self}` as the agent's own id and version."""
    match value:
        case {"type": "agent", "id": str(agent_id)} if agent_id == own_id:
            return {"type": "self"}
        case dict():
            return {key: _with_self(member, own_id) for key, member in value.items()}
        case list():
            return [_with_self(item, own_id) for item in value]
    return value
