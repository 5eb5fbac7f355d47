"""A stored resource as a person would write it: no defaults, and nothing that only the server knows."""

from collections.abc import Callable

from ant_cli.kinds import Kind
from ant_cli.kinds.types import PLAIN, Setting, Unset
from ant_cli.reconcile.diff.compare import LATEST
from ant_cli.reconcile.diff.defaults import full_settings, known_part, with_defaults
from ant_cli.values import Json, JsonObject

Test = Callable[[Json], bool]


def body_without_defaults(kind: Kind, stored: JsonObject, own_id: str) -> JsonObject:
    body = without_defaults(kind.settings, full_settings(kind, stored, own_id))
    return {name: value for name, value in body.items() if name != "type" and value != ""}


def without_defaults(setting: Setting, value: Json) -> Json:
    settable = known_part(setting, value, _is_chosen_by_file, with_unknown_variants=True)
    return _shortened(setting, _pruned(setting, settable, None))


def _is_chosen_by_file(setting: Setting, value: Json) -> bool:
    by_server: dict[Unset | None, Json] = {Unset.LATEST: LATEST, Unset.KEPT: setting.default}
    return value not in (None, by_server.get(setting.unset))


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
