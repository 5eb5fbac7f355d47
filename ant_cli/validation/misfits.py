"""What to tell a person whose value does not fit the schema.

A wrong type or a missing field is refused. An unknown field or choice may only be newer than the schemas.
"""

from collections.abc import Sequence

from ant_cli.validation.findings import Finding, doubt, refusal
from ant_cli.validation.schema import Record, Shape
from ant_cli.validation.wording import did_you_mean, field, listed, nearest, one_of, quoted
from ant_cli.values import EnvValue, FieldPath, Json, JsonObject, describe_type

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
_PLACEHOLDERS = {"array": "[...]", "object": "{...}"}
_HOW_TO_ADD: dict[FieldPath, str] = {
    ("agent",): "add `agent:` with the path or id of an agent",
    ("environment_id",): "add `environment_id:` with the path or id of an environment",
    ("initial_events",): "add it, or in a Markdown file write the first message below the frontmatter",
}


def wrong_type(path: FieldPath, value: Json, shape: Shape) -> Finding:
    if value is None:
        remedy = "remove the empty entry" if isinstance(path[-1], int) else _fill_in(shape)
        return refusal(path, f"{field(path)} has no value", remedy)
    wanted = listed((_TYPE_NAMES[name] for name in shape.types if name != "null"), "or")
    found = "a fraction" if isinstance(value, float) and "integer" in shape.types else describe_type(value)
    return refusal(path, f"{field(path)} must be {wanted}, not {found}", _how_to_retype(value, shape))


def _how_to_retype(value: Json, shape: Shape) -> str:
    if isinstance(value, EnvValue):
        return "write the value in the file, since `!env` always gives text"
    if isinstance(value, bool) and "disabled" in shape.variants:
        return f"write `{_sketch_variant(shape, 'enabled' if value else 'disabled')}`"
    if isinstance(value, str) and (tag := nearest(value, shape.variants)):
        return f"write `{_sketch_variant(shape, tag)}`"
    if "string" in shape.types and not shape.choices:
        if isinstance(value, int | float):
            return "put quotes around it"
        if "object" not in shape.types:
            return "write one piece of text, in quotes if it holds `: ` or starts with [ or {"
    if isinstance(value, dict) and "array" in shape.types:
        return "start each entry with `- `, or put the value in [brackets]"
    return _fill_in(shape)


def _fill_in(shape: Shape) -> str:
    if shape.choices:
        return f"write {one_of(shape.choices)}"
    if shape.examples:
        return f"write a name such as `{shape.examples[0]}`"
    if "boolean" in shape.types:
        return "write `true` or `false`, without quotes"
    if "integer" in shape.types:
        return "write digits alone, without quotes"
    if "string" in shape.types:
        return "write its text after the colon"
    return f"write it as `{_sketch(shape)}`"


def _sketch(shape: Shape) -> str:
    """The outline of a value, such as `[{type: text, text: ...}]`."""
    if shape.item:
        return f"[{_sketch(shape.item)}]"
    if shape.variants:
        return _sketch_variant(shape, next(iter(shape.variants)))
    if shape.record:
        return _braced(shape.record, shape.record.required or list(shape.record.fields)[:1])
    return "{key: value}" if "object" in shape.types else "..."


def _sketch_variant(shape: Shape, tag: str) -> str:
    record = shape.variants[tag]
    return _braced(record, sorted(record.required, key=lambda name: name != shape.tag))


def _braced(record: Record, names: Sequence[str]) -> str:
    return f"{{{', '.join(f'{name}: {_placeholder(record.fields[name])}' for name in names)}}}"


def _placeholder(shape: Shape) -> str:
    return shape.choices[0] if len(shape.choices) == 1 else _PLACEHOLDERS.get(shape.types[0], "...")


def blank(path: FieldPath) -> Finding:
    return doubt(path, f"{field(path)} has no value", "give it one, or delete the line")


def missing(path: FieldPath, shape: Shape) -> Finding:
    example = next(iter(shape.choices + shape.examples), None) or _sketch(shape)
    remedy = _HOW_TO_ADD.get(path, f"add `{path[-1]}: {example}`")
    return refusal(path, f"{field(path)} is missing", remedy)


def missing_tag(path: FieldPath, value: JsonObject, shape: Shape) -> Finding:
    fitting = [tag for tag, record in shape.variants.items() if value.keys() <= record.fields.keys()]
    options = listed((f"`{shape.tag}: {tag}`" for tag in fitting or shape.variants), "or")
    return refusal(path, f"{field(path)} is missing", f"add {options}")


def misspelt(path: FieldPath, required: str) -> Finding:
    message = f"{field(path)} is not a known field, and `{required}` is missing"
    return refusal(path, message, f"did you mean `{required}`?")


def unknown_field(
    path: FieldPath, record: Record, absent: Sequence[str], shape: Shape | None
) -> tuple[Finding, str | None]:
    """The finding, and the absent field that this one seems to stand for. `shape` is what chose `record`."""
    name = str(path[-1])
    message = f"{field(path)} is not a known field"
    if shape and (tags := [tag for tag, variant in shape.variants.items() if name in variant.fields]):
        message = f"{field(path)} is known only where `{shape.tag}` is {one_of(tags)}"
        return doubt(path, message, f"remove it, or change `{shape.tag}`"), None
    near = nearest(name, record.fields)
    meant = near if near in absent else None
    if meant and meant in record.required:
        return misspelt(path, meant), meant
    for parent, member in record.fields.items():
        if name != "type" and any(name in child.fields for child in member.records):
            return doubt(path, message, f"move it under `{parent}`"), parent if parent in absent else None
    remedy = f"did you mean `{near}`?" if near else "remove it, unless it is newer than this version of ant"
    return doubt(path, message, remedy), meant


def unknown_choice(path: FieldPath, value: str, choices: Sequence[str]) -> Finding:
    message = f"{quoted(value)} is not a known value for {field(path)}"
    # Of two choices, the nearer in spelling can be the opposite in meaning: `restricted`, `unrestricted`.
    guess = did_you_mean(value, choices) if len(choices) != 2 else None
    return doubt(path, message, guess or f"use {one_of(choices)}")
