"""What to tell a person whose value does not fit the schema.

A wrong type or a missing field is refused. An unknown field or choice may only be newer than the schemas.
"""

from collections.abc import Sequence

from ant_cli.validation.findings import Finding, doubt, refusal
from ant_cli.validation.schema import Record, Schema
from ant_cli.validation.wording import did_you_mean, field, in_words, nearest, one_of, quoted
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


def wrong_type(path: FieldPath, value: Json, schema: Schema) -> Finding:
    if value is None:
        remedy = "remove the empty entry" if isinstance(path[-1], int) else _fill_in(schema)
        return refusal(path, f"{field(path)} has no value", remedy)
    wanted = in_words((_TYPE_NAMES[name] for name in schema.types if name != "null"), "or")
    found = "a fraction" if isinstance(value, float) and "integer" in schema.types else describe_type(value)
    return refusal(path, f"{field(path)} must be {wanted}, not {found}", _how_to_retype(value, schema))


def _how_to_retype(value: Json, schema: Schema) -> str:
    if isinstance(value, EnvValue):
        return "write the value in the file, since `!env` always gives text"
    if isinstance(value, bool) and "disabled" in schema.variants:
        return f"write `{_sketch_variant(schema, 'enabled' if value else 'disabled')}`"
    if isinstance(value, str) and (tag := nearest(value, schema.variants)):
        return f"write `{_sketch_variant(schema, tag)}`"
    if "string" in schema.types and not schema.choices:
        if isinstance(value, int | float):
            return "put quotes around it"
        if "object" not in schema.types:
            return "write one piece of text, in quotes if it holds `: ` or starts with [ or {"
    if isinstance(value, dict) and "array" in schema.types:
        return "start each entry with `- `, or put the value in [brackets]"
    return _fill_in(schema)


def _fill_in(schema: Schema) -> str:
    if schema.choices:
        return f"write {one_of(schema.choices)}"
    if schema.examples:
        return f"write a name such as `{schema.examples[0]}`"
    if "boolean" in schema.types:
        return "write `true` or `false`, without quotes"
    if "integer" in schema.types:
        return "write digits alone, without quotes"
    if "string" in schema.types:
        return "write its text after the colon"
    return f"write it as `{_sketch(schema)}`"


def _sketch(schema: Schema) -> str:
    """The outline of a value, such as `[{type: text, text: ...}]`."""
    if schema.item:
        return f"[{_sketch(schema.item)}]"
    if schema.variants:
        return _sketch_variant(schema, next(iter(schema.variants)))
    if schema.record:
        return _braced(schema.record, schema.record.required or list(schema.record.fields)[:1])
    return "{key: value}" if "object" in schema.types else "..."


def _sketch_variant(schema: Schema, tag: str) -> str:
    record = schema.variants[tag]
    return _braced(record, sorted(record.required, key=lambda name: name != schema.tag))


def _braced(record: Record, names: Sequence[str]) -> str:
    return f"{{{', '.join(f'{name}: {_placeholder(record.fields[name])}' for name in names)}}}"


def _placeholder(schema: Schema) -> str:
    return schema.choices[0] if len(schema.choices) == 1 else _PLACEHOLDERS.get(schema.types[0], "...")


def blank(path: FieldPath) -> Finding:
    return doubt(path, f"{field(path)} has no value", "give it one, or delete the line")


def missing(path: FieldPath, schema: Schema) -> Finding:
    example = next(iter(schema.choices + schema.examples), None) or _sketch(schema)
    remedy = _HOW_TO_ADD.get(path, f"add `{path[-1]}: {example}`")
    return refusal(path, f"{field(path)} is missing", remedy)


def missing_tag(path: FieldPath, value: JsonObject, schema: Schema) -> Finding:
    fitting = [tag for tag, record in schema.variants.items() if value.keys() <= record.fields.keys()]
    options = in_words((f"`{schema.tag}: {tag}`" for tag in fitting or schema.variants), "or")
    return refusal(path, f"{field(path)} is missing", f"add {options}")


def misspelt(path: FieldPath, required: str) -> Finding:
    message = f"{field(path)} is not a known field, and `{required}` is missing"
    return refusal(path, message, f"did you mean `{required}`?")


def unknown_field(
    path: FieldPath, record: Record, absent: Sequence[str], schema: Schema | None
) -> tuple[Finding, str | None]:
    """The finding, and the absent field that this one seems to stand for. `schema` is what chose `record`."""
    name = str(path[-1])
    message = f"{field(path)} is not a known field"
    if schema and (tags := [tag for tag, variant in schema.variants.items() if name in variant.fields]):
        message = f"{field(path)} is known only where `{schema.tag}` is {one_of(tags)}"
        return doubt(path, message, f"remove it, or change `{schema.tag}`"), None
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
