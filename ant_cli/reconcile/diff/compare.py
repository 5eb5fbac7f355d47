"""The edits that would turn a stored resource into what its file says, and the request that makes them."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from itertools import takewhile

from ant_cli.kinds import Kind
from ant_cli.kinds.types import PLAIN, VERBATIM, Setting, Unset, element_name
from ant_cli.reconcile.diff.defaults import LATEST, known_part
from ant_cli.values import FieldPath, Json, JsonObject, as_object, holds, is_empty


@dataclass(frozen=True)
class Element:
    """A step into a list: the element's name, and its index in the file unless it is being removed."""

    name: str
    index: int | None


Steps = tuple[str | Element, ...]


@dataclass(frozen=True)
class Edit:
    steps: Steps
    before: Json
    after: Json
    # Set where the file leaves the value to the server, so whether it differs cannot be known.
    unset: Unset | None = None

    @property
    def path(self) -> FieldPath:
        """Where this is in the file. For an element that is being removed, that is its list."""
        steps = (step.index if isinstance(step, Element) else step for step in self.steps)
        return tuple(step for step in steps if step is not None)

    def label(self, names: Mapping[str, str]) -> str:
        """Such as `tools[bash].enabled`, with ids replaced by their `names`."""
        parts = (f"[{names.get(s.name, s.name)}]" if isinstance(s, Element) else f".{s}" for s in self.steps)
        return "".join(parts).removeprefix(".")

    def undo(self, body: JsonObject) -> JsonObject:
        """A guess at the file before this edit. It is wrong if the file spelled the old value otherwise."""
        return as_object(_with_value(body, self.path, self.before))


def _with_value(holder: Json, path: FieldPath, value: Json) -> Json:
    step, rest = path[0], path[1:]
    if not (holds(holder, step) or (isinstance(holder, dict) and not rest)):
        return holder
    changed = copy(holder)
    changed[step] = _with_value(holder[step], rest, value) if rest else value
    if not rest and is_empty(value):
        del changed[step]
    return changed


def compare(kind: Kind, wanted: JsonObject, stored: JsonObject, latest: Mapping[str, Json]) -> list[Edit]:
    """Both sides have their defaults filled in. `latest` is the newest version of each id that we know."""
    return list(_Comparison(latest).members(kind.settings, wanted, stored, ()))


def compare_values(setting: Setting, wanted: Json, stored: Json) -> Iterator[Edit]:
    return _Comparison({}).values(setting, wanted, stored, ())


def same_scalar(left: Json, right: Json) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        return left == right or with_lf(left) == with_lf(right)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class _Comparison:
    latest: Mapping[str, Json]

    def values(self, setting: Setting, wanted: Json, stored: Json, steps: Steps) -> Iterator[Edit]:
        both_objects = isinstance(wanted, dict) and isinstance(stored, dict)
        if both_objects and setting.verbatim:
            yield from self._every_key(wanted, stored, steps)
        elif both_objects and wanted.get("type", stored.get("type")) == stored.get(
            "type", wanted.get("type")
        ):
            yield from self.members(setting, wanted, stored, steps)
        elif isinstance(wanted, list) and isinstance(stored, list):
            yield from self._elements(setting.element, wanted, stored, steps)
        elif not setting.verbatim and is_empty(wanted) and is_empty(stored):
            return
        elif not same_scalar(wanted, stored):
            yield Edit(steps, known_part(setting, stored), wanted)

    def members(
        self, setting: Setting, wanted: JsonObject, stored: JsonObject, steps: Steps
    ) -> Iterator[Edit]:
        known = setting.members_of(wanted)
        for name in dict.fromkeys([*known, *wanted]):
            member, here = known.get(name, PLAIN), (*steps, name)
            before, after = stored.get(name), wanted.get(name)
            if member.unset is Unset.SECRET:
                yield Edit(here, None, after, member.unset)
            elif member.unset is Unset.LATEST and after in (None, LATEST):
                newest = self.latest.get(element_name(wanted))
                if before not in (LATEST, newest):
                    yield Edit(here, before, newest or LATEST, None if newest else member.unset)
            elif member.unset is Unset.KEPT and after is None:
                # An effort is kept only as long as the model is.
                if before not in (None, member.default) and wanted.get("id") in (None, stored.get("id")):
                    yield Edit(here, before, None, member.unset)
            elif name != "type":
                yield from self.values(member, after, before, here)

    def _every_key(self, wanted: JsonObject, stored: JsonObject, steps: Steps) -> Iterator[Edit]:
        for name in wanted | stored:
            if name in wanted and name in stored:
                yield from self.values(VERBATIM, wanted[name], stored[name], (*steps, name))
            else:
                yield Edit((*steps, name), stored.get(name), wanted.get(name))

    def _elements(
        self, item: Setting, wanted: list[Json], stored: list[Json], steps: Steps
    ) -> Iterator[Edit]:
        """Elements are paired by name, so that adding one does not show as a change to all that follow."""
        before, after = by_name(stored), by_name(wanted)
        for key, element in before.items():
            if key not in after:
                yield Edit((*steps, Element(key[0], None)), known_part(item, element), None)
        for index, (key, element) in enumerate(after.items()):
            here = (*steps, Element(key[0], index))
            if key in before:
                yield from self.values(item, element, before[key], here)
            else:
                yield Edit(here, None, element)
        old_order = [key for key in before if key in after]
        new_order = [key for key in after if key in before]
        if old_order != new_order:
            yield Edit(steps, [name for name, _ in old_order], [name for name, _ in new_order])


def by_name(elements: list[Json]) -> dict[tuple[str, int], Json]:
    """Keyed by name, and by how many before it had that name."""
    counts: dict[str, int] = {}
    named = {}
    for element in elements:
        name = element_name(element)
        counts[name] = counts.get(name, -1) + 1
        named[name, counts[name]] = element
    return named


def update_body(body: JsonObject, wanted: JsonObject, edits: Iterable[Edit]) -> JsonObject:
    """`body` is the create request, and `wanted` the same with every default filled in.

    The API keeps whatever an update omits, at the top level and inside `multiagent`, `config` and `metadata`.
    So a setting whose line was deleted has to be sent, with the value that a create would give it.
    """
    for edit in edits:
        # A list is replaced whole, so nothing inside one needs a reset of its own.
        keys = [str(step) for step in takewhile(lambda step: isinstance(step, str), edit.steps)]
        body = _spelled_out(body, wanted, keys)
    return body


def _spelled_out(written: Json, wanted: Json, keys: list[str]) -> Json:
    if not keys:
        return _without_nulls(wanted) if written is None else written
    if written is None:
        written = {"type": wanted["type"]} if "type" in as_object(wanted) else {}
    elif not isinstance(written, dict):
        # A shorthand such as `model: x` has no room for another member.
        return _without_nulls(wanted)
    return {**written, keys[0]: _spelled_out(written.get(keys[0]), as_object(wanted).get(keys[0]), keys[1:])}


def _without_nulls(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(member) for key, member in value.items() if member is not None}
