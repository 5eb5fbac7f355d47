"""Spelling settings the way the server stores them, so that a file and a response can be compared."""

from collections.abc import Callable
from functools import partial

from ant_cli.kinds import Kind
from ant_cli.kinds.types import PLAIN, Setting
from ant_cli.values import Json, JsonObject, as_object


def full_settings(kind: Kind, body: JsonObject, own_id: str) -> JsonObject:
    settings = {name: _with_self(value, own_id) for name, value in body.items()}
    return as_object(with_defaults(kind.settings, settings))


def known_part(
    setting: Setting,
    value: Json,
    keep: Callable[[Setting, Json], bool] = lambda member, part: True,
    *,
    with_unknown_variants: bool = False,
) -> Json:
    """A stored value without the members that only the server knows, or that `keep` turns down."""
    part_of = partial(known_part, keep=keep, with_unknown_variants=with_unknown_variants)
    if isinstance(value, list):
        return [part_of(setting.element, item) for item in value]
    if not isinstance(value, dict):
        return value
    if not (members := setting.members_of(value)) and (with_unknown_variants or not setting.variants):
        return value
    return {
        name: part
        for name, member in {"type": PLAIN, **members}.items()
        if name in value and keep(member, part := part_of(member, value[name]))
    }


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
