"""Keeping the values of `!env` variables, past and present, out of edits.

Only a variable's present value is known. Any other is recognised by standing where the variable does.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ant_cli.project.resources import leaves
from ant_cli.reconcile.diff.compare import Edit, Element, element_name
from ant_cli.redaction import MASK, conceal
from ant_cli.values import EnvValue, Json, JsonObject, as_list, as_object, value_at

_VARIABLE = re.compile(r"!env \w+")


def masked_edits(
    edits: Sequence[Edit], settings: JsonObject, variables: Sequence[EnvValue]
) -> Sequence[Edit]:
    """`settings` are the file's, with defaults filled in. The edits may be between any two versions."""
    if not variables:
        return edits
    shown = conceal(settings, variables)
    return [without_other_values(_with_names(edit, variables), shown) for edit in edits]


def without_other_values(edit: Edit, shown: JsonObject) -> Edit:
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


def is_variable(shown: Json) -> bool:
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
    if is_other_type and any(map(is_variable, leaves(places))):
        return MASK
    return {key: _masked(member, _members(places, key)) for key, member in value.items()}


def _stands_in(name: str, places: list[Json]) -> bool:
    names = [element_name(place) for place in places]
    return bool(name) and name not in names and not is_variable(name) and any(map(is_variable, names))


def _members(places: list[Json], key: str) -> list[Json]:
    return [place[key] for place in places if key in as_object(place)]


def _elements(places: list[Json], name: str) -> list[Json]:
    """Positions differ between versions. An element that the file lacks may be any of its own, renamed."""
    items = [item for place in places for item in as_list(place)]
    return [item for item in items if element_name(item) == name] or items
