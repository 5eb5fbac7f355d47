"""Keeping the values of `!env` variables, past and present, out of edits.

Only a variable's present value is known. Any other is recognised by standing where a variable does, or did.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ant_cli.kinds.types import element_name
from ant_cli.project.resources import leaves
from ant_cli.reconcile.diff.compare import Edit, Element
from ant_cli.redaction import MASK, conceal
from ant_cli.values import EnvValue, Json, JsonObject, as_list, as_object, value_at

_VARIABLE = re.compile(r"!env \w+")

# Paths without their steps into lists, such as `mcp_servers.url`.
Places = frozenset[str]
# For when there is no telling where a file had variables.
ANYWHERE: Places = frozenset("*")
# Ids, names, words of the API's and prose, which are shown unless a variable is known to have stood there.
_SELDOM_SECRET = re.compile(
    r"(?!metadata\.).*(\b|_)(type|id|ids|name|version|model|speed|access|currency|expression|timezone)"
    r"|initial_events\.content\.text|files"
)


@dataclass(frozen=True)
class Concealer:
    """Shows versions of one resource without the values that came, or may have come, from variables."""

    # The file's settings, and those of the versions that it is compared with. All have defaults filled in.
    settings: JsonObject
    versions: Sequence[JsonObject]
    variables: Sequence[EnvValue]
    # Where the file had variables that it has no more.
    lost: Places = frozenset()

    def edits(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        if not (self.variables or self.lost):
            return edits
        named = (_without_other_values(_with_names(edit, self.variables), self._shown) for edit in edits)
        return [
            Edit(
                tuple(map(self._step, edit.steps)),
                self._hide(edit.before),
                self._hide(edit.after),
                edit.unset,
            )
            for edit in named
        ]

    def value(self, value: Json) -> Json:
        """A whole version, or any part of one."""
        return _without(conceal(value, self.variables), self._hidden_in_any_place)

    def _step(self, step: str | Element) -> str | Element:
        return replace(step, name=self._hide(step.name)) if isinstance(step, Element) else step

    def _hide(self, value: Json) -> Json:
        return _without(value, self.lost_values)

    @cached_property
    def _shown(self) -> JsonObject:
        return as_object(conceal(self.settings, self.variables))

    @cached_property
    def lost_values(self) -> set[str]:
        return self._hidden(self.lost)

    @cached_property
    def _hidden_in_any_place(self) -> set[str]:
        if not (self.variables or self.lost):
            return set()
        return self._hidden(
            self.lost | {place for _, place in variable_places(self.settings, self.variables)}
        )

    def _hidden(self, places: Places) -> set[str]:
        written = {text for _, text in _texts(self._shown)}
        versions = conceal([*self.versions, self.settings], self.variables)
        hidden = {
            text
            for place, text in _texts(versions)
            if text not in written
            and (place in places or (places >= ANYWHERE and self._may_be_secret(place)))
        }
        return hidden | set(_paths_made_from_urls(versions, hidden))

    def _may_be_secret(self, place: str) -> bool:
        is_edited_prompt = place == "system" and bool(self.settings.get("system"))
        return not (is_edited_prompt or _SELDOM_SECRET.fullmatch(place))


def variable_places(settings: JsonObject, variables: Sequence[EnvValue]) -> set[tuple[str, str]]:
    """Each variable's name, and where it stands."""
    texts = _texts(conceal(settings, variables))
    return {(text.removeprefix("!env "), place) for place, text in texts if _is_variable(text)}


def _texts(value: Json, place: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _texts(member, f"{place}.{key}" if place else key)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, place)
    elif isinstance(value, str) and value:
        yield place, value


def _paths_made_from_urls(versions: Iterable[JsonObject], hidden: set[str]) -> Iterator[str]:
    """A repository's default mount path ends in its name."""
    for mount in (as_object(item) for version in versions for item in as_list(version.get("resources"))):
        if _is_variable(mount.get("url")) or str(mount.get("url")) in hidden:
            yield str(mount.get("mount_path"))


def _without(value: Json, hidden: set[str]) -> Json:
    if isinstance(value, dict):
        return {key: _without(member, hidden) for key, member in value.items()}
    if isinstance(value, list):
        return [_without(item, hidden) for item in value]
    return MASK if isinstance(value, str) and value in hidden else value


def _without_other_values(edit: Edit, shown: JsonObject) -> Edit:
    """In both the edit and `shown`, each variable's name already stands in place of its present value."""
    places = [shown]
    steps: list[str | Element] = []
    for step in edit.steps:
        if isinstance(step, Element):
            places = _elements(places, step.name)
            steps.append(replace(step, name=MASK) if _stands_in(step.name, places) else step)
        else:
            places = _members(places, step)
            steps.append(step)
    return Edit(tuple(steps), _masked(edit.before, places), _masked(edit.after, places), edit.unset)


def _is_variable(shown: Json) -> bool:
    return isinstance(shown, str) and _VARIABLE.fullmatch(shown) is not None


def _with_names(edit: Edit, variables: Sequence[EnvValue]) -> Edit:
    steps = (replace(s, name=conceal(s.name, variables)) if isinstance(s, Element) else s for s in edit.steps)
    return Edit(tuple(steps), conceal(edit.before, variables), conceal(edit.after, variables), edit.unset)


def _masked(value: Json, places: list[Json]) -> Json:
    """`places` are the values of the file that this one may be another version of."""
    if isinstance(value, list):
        return [_masked(item, _elements(places, element_name(item))) for item in value]
    # An element goes whole, since its defaults may be made from its name, as a mount path is from a URL.
    if isinstance(value, str | dict) and _stands_in(element_name(value), places):
        return MASK
    if not isinstance(value, dict):
        return value
    # Another type keeps its values in other places, so there is no telling which was the variable's.
    is_other_type = all(value.get("type") != value_at(place, "type") for place in places)
    if is_other_type and any(map(_is_variable, leaves(places))):
        return MASK
    return {key: _masked(member, _members(places, key)) for key, member in value.items()}


def _stands_in(name: str, places: list[Json]) -> bool:
    names = [element_name(place) for place in places]
    return bool(name) and name not in names and not _is_variable(name) and any(map(_is_variable, names))


def _members(places: list[Json], key: str) -> list[Json]:
    return [place[key] for place in places if key in as_object(place)]


def _elements(places: list[Json], name: str) -> list[Json]:
    """Positions differ between versions. An element that the file lacks may be any of its own, renamed."""
    items = [item for place in places for item in as_list(place)]
    return [item for item in items if element_name(item) == name] or items
