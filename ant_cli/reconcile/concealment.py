"""Keeping the values of `!env` variables, old and new, out of a plan's edits."""

from collections.abc import Sequence
from dataclasses import replace

from ant_cli.project.resources import leaves
from ant_cli.reconcile.compare import Edit, Element
from ant_cli.redaction import MASK, conceal
from ant_cli.values import EnvValue, FieldPath, Json, JsonObject, holds, is_empty


def concealed_edits(edits: Sequence[Edit], body: JsonObject, variables: Sequence[EnvValue]) -> Sequence[Edit]:
    return [_concealed(edit, body, variables) for edit in edits] if variables else edits


def _concealed(edit: Edit, body: JsonObject, variables: Sequence[EnvValue]) -> Edit:
    steps = [replace(s, name=conceal(s.name, variables)) if isinstance(s, Element) else s for s in edit.steps]
    before = conceal(edit.before, variables)
    # What stood where a variable now stands was most likely its earlier value.
    if not is_empty(before) and any(
        isinstance(leaf, EnvValue) for leaf in leaves(_written_at(body, edit.path))
    ):
        before = MASK
        if isinstance(steps[-1], Element) and steps[-1].index is None:
            steps[-1] = Element(MASK, None)
    return replace(edit, steps=tuple(steps), before=before, after=conceal(edit.after, variables))


def _written_at(value: Json, path: FieldPath) -> Json:
    for step in path:
        if not holds(value, step):
            # A shorthand, such as `model: !env MODEL`, stands for the members below it.
            return value if isinstance(value, str) else None
        value = value[step]
    return value
