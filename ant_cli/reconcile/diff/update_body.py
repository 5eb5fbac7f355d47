"""The request that makes an update end where a fresh create would.

The API keeps whatever an update omits, at the top level and inside `multiagent`, `config` and `metadata`.
So a setting whose line was deleted has to be sent, with the value that a create would give it.
"""

from collections.abc import Iterable
from itertools import takewhile

from ant_cli.reconcile.diff.compare import Edit
from ant_cli.values import Json, JsonObject, as_object


def update_body(body: JsonObject, wanted: JsonObject, edits: Iterable[Edit]) -> JsonObject:
    """`body` is the create request, and `wanted` the same with every default filled in."""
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
