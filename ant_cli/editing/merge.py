"""Carrying a server's values into a file's request, changing only those that differ."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ant_cli.kinds.types import Setting, Unset
from ant_cli.project.resources import leaves, variables_in
from ant_cli.reconcile.diff.compare import by_name, compare_values
from ant_cli.reconcile.diff.defaults import with_defaults, without_defaults
from ant_cli.redaction import SHORTEST_SECRET
from ant_cli.values import EnvValue, FieldPath, Json, JsonObject, as_object, is_empty

_ABSENT = object()


def agree(setting: Setting, ours: Json, theirs: Json) -> bool:
    """Both sides have their defaults filled in. A write-only token cannot disagree."""
    return all(edit.unset is Unset.SECRET for edit in compare_values(setting, ours, theirs))


def three_way(setting: Setting, base: Json, ours: Json, theirs: Json) -> Json:
    """Their value wherever it is no longer the base's, and ours everywhere else."""
    if base == theirs:
        return ours
    sides = (base, ours, theirs)
    if all(isinstance(side, dict) for side in sides) and _are_one_type(setting, ours, theirs):
        merged = {
            key: three_way(setting.member(key, theirs), *(side.get(key, _ABSENT) for side in sides))
            for key in ours | theirs
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if all(isinstance(side, list) for side in sides):
        was, mine, now = map(by_name, sides)
        # Their order holds, and what only we added follows.
        items = (
            three_way(setting.element, *(side.get(key, _ABSENT) for side in (was, mine, now)))
            for key in now | mine
        )
        return [item for item in items if item is not _ABSENT]
    return theirs


def without_texts(value: Json, texts: Collection[str], ours: Json) -> Json:
    """A list loses the items that hold one of these texts, and anything else falls back on ours."""
    if not any(isinstance(leaf, str) and leaf in texts for leaf in leaves(value)):
        return value
    if isinstance(value, list):
        return [item for item in value if without_texts(item, texts, _ABSENT) is item]
    if not isinstance(value, dict):
        return ours
    members = {key: without_texts(it, texts, as_object(ours).get(key, _ABSENT)) for key, it in value.items()}
    return {key: member for key, member in members.items() if member is not _ABSENT}


def _are_one_type(setting: Setting, ours: JsonObject, theirs: JsonObject) -> bool:
    """In metadata or a schema, `type` is a key like any other."""
    return setting.verbatim or ours.get("type") in (None, theirs.get("type"))


@dataclass
class Merger:
    """Takes each value three ways: as `written`, and with defaults filled in as `ours` and as `theirs`."""

    variables: Sequence[EnvValue]
    # Where a variable stays although the server has another value.
    held: list[tuple[FieldPath, EnvValue]] = field(default_factory=list)

    def body(
        self, settings: Setting, written: JsonObject, ours: JsonObject, theirs: JsonObject
    ) -> JsonObject:
        return self._members(settings, written, ours, theirs, without_defaults(settings, theirs), ())

    def _value(
        self, setting: Setting, written: Json, ours: Json, theirs: Json, brief: Json, at: FieldPath
    ) -> Json:
        """`brief` is how their value is best written, given what stands around it."""
        if agree(setting, ours, theirs):
            return written
        if setting.shorthand and isinstance(written, str) and isinstance(theirs, dict):
            spelled = self._members(setting, {setting.shorthand: written}, ours, theirs, brief, at)
            return spelled[setting.shorthand] if spelled.keys() == {setting.shorthand} else spelled
        if isinstance(written, EnvValue):
            self.held.append((at, written))
            return written
        if isinstance(written, list) and isinstance(theirs, list):
            return self._elements(setting, written, ours, theirs, brief or theirs, at)
        are_objects = isinstance(written, dict) and isinstance(theirs, dict)
        if are_objects and _are_one_type(setting, ours, theirs):
            return self._members(setting, written, ours, theirs, brief, at)
        if isinstance(written, dict) and isinstance(brief, str):
            brief = {setting.shorthand: brief}
        return self._new(without_defaults(setting, theirs) if brief is None else brief)

    def _members(
        self, setting: Setting, written: JsonObject, ours: Json, theirs: Json, brief: Json, at: FieldPath
    ) -> JsonObject:
        known = setting.members_of(theirs)
        is_closed = bool(known) and not setting.verbatim
        brief = {setting.shorthand: brief} if isinstance(brief, str) else as_object(brief)
        # A default may follow a sibling, as an effort follows the model.
        stands_alone = setting.normalize is not None and with_defaults(setting, written) == ours
        result = dict(written)
        for name in {**known, **written} if is_closed else written | theirs:
            member = setting.member(name, theirs)
            mine, other = (
                (with_defaults(setting, result) if stands_alone else ours).get(name),
                theirs.get(name),
            )
            if setting.verbatim and (name in written) != (name in theirs):
                is_gone = name in written
            elif _member_agrees(member, mine, other):
                continue
            else:
                is_gone = not setting.verbatim and is_empty(other)
            if is_gone:
                result.pop(name, None)
            elif name in written:
                result[name] = self._value(member, written[name], mine, other, brief.get(name), (*at, name))
            else:
                result[name] = self._new(brief[name] if name in brief else without_defaults(member, other))
        return result

    def _elements(
        self, setting: Setting, written: Json, ours: Json, theirs: Json, brief: Json, at: FieldPath
    ) -> list[Json]:
        in_order = setting.normalize(written) if setting.normalize else written
        indexes = {name: index for index, name in enumerate(by_name(ours))}
        result, added = [], []
        for (name, other), short in zip(by_name(theirs).items(), brief, strict=True):
            if (index := indexes.pop(name, None)) is None:
                added.append(self._new(short))
                result.append(added[-1])
            else:
                result.append(
                    self._value(setting.element, in_order[index], ours[index], other, short, (*at, index))
                )
        # An element that reindexes one with a variable in it most likely holds that variable's new value.
        removed = [in_order[index] for index in indexes.values()]
        kept = {variable.name for variable in variables_in(added)}
        lost = [variable for variable in variables_in(removed) if variable.name not in kept]
        if lost and added:
            self.held.append((at, lost[0]))
            return list(written)
        return result

    def _new(self, value: Json) -> Json:
        """A value that is a variable's is written as that variable."""
        if isinstance(value, dict):
            return {key: member if key == "type" else self._new(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._new(item) for item in value]
        return next((v for v in self.variables if v == value and len(v) >= SHORTEST_SECRET), value)


def _member_agrees(member: Setting, ours: Json, theirs: Json) -> bool:
    """What a member means by being left out is judged in the object that holds it."""
    return agree(Setting(members={"it": member}), {"it": ours}, {"it": theirs})
