"""A stored resource as a person would write it: no defaults, and nothing that only the server knows."""

from collections.abc import Callable

from ant_cli.kinds import Kind
from ant_cli.kinds.types import PLAIN, Setting, Unset
from ant_cli.reconcile.diff.compare import LATEST
from ant_cli.reconcile.diff.defaults import full_settings, with_defaults
from ant_cli.values import Json, JsonObject

Test = Callable[[Json], bool]


def body_without_defaults(kind: Kind, stored: JsonObject, own_id: str) -> JsonObject:
    body = without_defaults(kind.settings, full_settings(kind, stored, own_id))
    return {name: value for name, value in body.items() if name != "type" and value != ""}


def without_defaults(setting: Setting, value: Json) -> Json:
    return _shortened(setting, _pruned(setting, _settable(setting, value), None))


def _settable(setting: Setting, value: Json) -> Json:
    """Unlike `known_part`, this keeps the whole of a variant that is newer than this release."""
    if isinstance(value, list):
        return [_settable(setting.item or PLAIN, item) for item in value]
    if not isinstance(value, dict) or not (members := setting.members_of(value)):
        return value
    return {
        name: _settable(member, value[name])
        for name, member in {"type": PLAIN, **members}.items()
        if value.get(name) not in (None, _chosen_by_server(member))
    }


def _chosen_by_server(setting: Setting) -> Json:
    return {Unset.LATEST: LATEST, Unset.KEPT: setting.default}.get(setting.unset) if setting.unset else None


def _pruned(setting: Setting, value: Json, inherited: Test | None) -> Json:
    """Drops each member whose absence means the same, as `defaults` judges it.

    Below a setting that fills in its descendants, only that setting can judge, so its test is `inherited`.
    """
    if setting.verbatim or not isinstance(value, dict | list):
        return value
    meaning = with_defaults(setting, value)
    means_the_same = inherited or (lambda candidate: bool(with_defaults(setting, candidate) == meaning))
    result = value.copy()

    def test_at(step: Json) -> Test | None:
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
