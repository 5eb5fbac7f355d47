"""Filling in defaults, so that a file and a response can be compared, and taking them out to write a file."""

from collections.abc import Callable
from functools import partial

from ant_cli.kinds import Kind
from ant_cli.kinds.types import PLAIN, Setting, Unset
from ant_cli.values import Json, JsonObject, as_object

LATEST = "latest"

_Test = Callable[[Json], bool]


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


def body_without_defaults(kind: Kind, stored: JsonObject, own_id: str) -> JsonObject:
    body = without_defaults(kind.settings, full_settings(kind, stored, own_id))
    return {name: value for name, value in body.items() if name != "type" and value != ""}


def without_defaults(setting: Setting, value: Json) -> Json:
    settable = known_part(setting, value, _is_chosen_by_file, with_unknown_variants=True)
    return _shortened(setting, _pruned(setting, settable, None))


def _is_chosen_by_file(setting: Setting, value: Json) -> bool:
    by_server: dict[Unset | None, Json] = {Unset.LATEST: LATEST, Unset.KEPT: setting.default}
    return value not in (None, by_server.get(setting.unset))


def _pruned(setting: Setting, value: Json, inherited: _Test | None) -> Json:
    """Drops each member whose absence means the same, as `defaults` judges it.

    Below a setting that fills in its descendants, only that setting can judge, so its test is `inherited`.
    """
    if setting.verbatim or not isinstance(value, dict | list):
        return value
    meaning = with_defaults(setting, value)
    means_the_same = inherited or (lambda candidate: bool(with_defaults(setting, candidate) == meaning))
    result = value.copy()

    def test_at(step: Json) -> _Test | None:
        def test(part: Json) -> bool:
            candidate = result.copy()
            candidate[step] = part
            return means_the_same(candidate)

        return test if inherited or setting.normalize else None

    if isinstance(result, list):
        for index, item in enumerate(value):
            result[index] = _pruned(setting.item or PLAIN, item, test_at(index))
        return result
    members = setting.members_of(result)
    for name in value if members else ():
        if means_the_same({key: member for key, member in result.items() if key != name}):
            del result[name]
        else:
            result[name] = _pruned(members.get(name, PLAIN), result[name], test_at(name))
    return result


def _shortened(setting: Setting, value: Json) -> Json:
    if isinstance(value, list):
        return [_shortened(setting.item or PLAIN, item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {setting.shorthand}:
        return value[setting.shorthand]
    members = setting.members_of(value)
    return {name: _shortened(members.get(name, PLAIN), member) for name, member in value.items()}
