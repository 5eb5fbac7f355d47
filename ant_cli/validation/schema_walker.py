"""Checking a body against its kind's schema, and what to tell a person whose value does not fit.

A wrong type or a missing field is refused. An unknown field or choice may only be newer than the schemas.
"""

from collections.abc import Sequence

from ant_cli.kinds import Kind
from ant_cli.kinds.types import Site
from ant_cli.project.resources import Reference, Resource
from ant_cli.validation.findings import (
    UNKNOWN,
    Finding,
    did_you_mean,
    doubt,
    field,
    in_words,
    nearest,
    one_of,
    quoted,
    refusal,
)
from ant_cli.validation.schema import Record, Schema, request_record
from ant_cli.values import EnvValue, FieldPath, Json, JsonObject, describe_type, with_value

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
    ("schedule", "timezone"): "add `timezone: UTC`, or a zone such as `Europe/Paris`",
    ("tools", "input_schema"): "add `input_schema: {type: object, properties: {query: {type: string}}}`",
}


def check_schema(body: JsonObject, kind: Kind) -> tuple[JsonObject, list[Finding]]:
    """A copy of the body in which every value fits the schema or is `UNKNOWN`, and what did not fit.

    In the copy, every required field is present and no field is null.
    """
    walker = _Walker()
    return walker.record(body, request_record(kind), (), None), walker.findings


class _Walker:
    def __init__(self) -> None:
        self.findings: list[Finding] = []

    def record(self, value: JsonObject, record: Record, path: FieldPath, schema: Schema | None) -> JsonObject:
        checked: JsonObject = {}
        unknown = []
        for name, member in value.items():
            if name not in record.fields:
                unknown.append(name)
            elif member is not None or name in record.required:
                checked[name] = self._value(member, record.fields[name], (*path, name))
            elif "null" not in record.fields[name].types:
                self.findings.append(_blank((*path, name)))
        for name in unknown:
            checked[name] = UNKNOWN
            absent = [field for field in record.fields if field not in checked]
            finding, meant = _unknown_field((*path, name), record, absent, schema)
            self.findings.append(finding)
            if meant:
                checked[meant] = UNKNOWN
        for name in record.required:
            if name not in checked:
                checked[name] = self._reject(_missing((*path, name), record.fields[name]))
        return checked

    def _value(self, value: Json, schema: Schema, path: FieldPath) -> Json:
        if value is UNKNOWN or (isinstance(value, EnvValue) and not value.is_set):
            return UNKNOWN
        if _json_type(value) not in schema.types:
            return self._reject(_wrong_type(path, value, schema))
        if isinstance(value, dict):
            return self._mapping(value, schema, path)
        if isinstance(value, list) and schema.item:
            return [self._value(item, schema.item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and schema.choices and value not in schema.choices:
            # It is text all the same, so it stays for a rule that knows more about it.
            self.findings.append(_unknown_choice(path, value, schema.choices))
        return value

    def _mapping(self, value: JsonObject, schema: Schema, path: FieldPath) -> Json:
        if schema.value:
            return self._free_keys(value, schema.value, path)
        if schema.record:
            return self.record(value, schema.record, path, schema)
        if not schema.tag:
            return value
        record = self._variant(value, schema, path)
        return self.record(value, record, path, schema) if record else UNKNOWN

    def _free_keys(self, value: JsonObject, schema: Schema, path: FieldPath) -> JsonObject:
        checked = {}
        for key, member in value.items():
            if member is None:
                self.findings.append(_blank((*path, key)))
            else:
                checked[key] = self._value(member, schema, (*path, key))
        return checked

    def _variant(self, value: JsonObject, schema: Schema, path: FieldPath) -> Record | None:
        tag = value.get(schema.tag)
        if isinstance(tag, str) and tag in schema.variants:
            return schema.variants[tag]
        if schema.tag not in value and len(schema.variants) == 1:
            return schema.records[0]
        tag_path = (*path, schema.tag)
        tag_schema = schema.records[0].fields[schema.tag]._replace(choices=tuple(schema.variants))
        if schema.tag in value:
            self._value(tag, tag_schema, tag_path)
            return None
        unknown = [name for name in value if not any(name in record.fields for record in schema.records)]
        if near := nearest(schema.tag, unknown):
            self.findings.append(misspelt((*path, near), schema.tag))
        else:
            self.findings.append(_missing_tag(tag_path, value, schema))
        return None

    def _reject(self, finding: Finding) -> Json:
        self.findings.append(finding)
        return UNKNOWN


def _json_type(value: Json) -> str:
    match value:
        case str() | Reference():
            return "string"
        case dict():
            return "object"
        case list():
            return "array"
        case bool():
            return "boolean"
        case int():
            return "integer"
        case float():
            return "integer" if value.is_integer() else "number"
    return "null"


def with_sites_spelled_out(resource: Resource) -> JsonObject:
    """Each `Reference` moves to where its id will be, and what the loader has refused becomes `UNKNOWN`."""
    body = dict(resource.template)
    for site in resource.kind.sites:
        if site.path[-1] in (holder := site.holder(body)):
            body = with_value(body, site.path, _spelled_out(holder[site.path[-1]], site))
    for name in resource.kind.includes:
        if isinstance(entries := body.get(name), list):
            # A path that is still here names a file that could not be included.
            body[name] = [UNKNOWN if isinstance(entry, str) else entry for entry in entries]
    return body


def _spelled_out(value: Json, site: Site) -> Json:
    if not site.many:
        return _entry(value, site)
    return [_entry(entry, site) for entry in value] if isinstance(value, list) else UNKNOWN


def _entry(entry: Json, site: Site) -> Json:
    form = site.form
    if isinstance(entry, Reference):
        return {"type": form.type, form.id_key: entry, **entry.extra} if form.id_key else entry
    is_bare_id = isinstance(entry, str) and form.id_key is None
    return entry if is_bare_id or isinstance(entry, dict) else UNKNOWN


def _wrong_type(path: FieldPath, value: Json, schema: Schema) -> Finding:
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


def _blank(path: FieldPath) -> Finding:
    return doubt(path, f"{field(path)} has no value", "give it one, or delete the line")


def _missing(path: FieldPath, schema: Schema) -> Finding:
    example = next(iter(schema.choices + schema.examples), None) or _sketch(schema)
    names = tuple(part for part in path if isinstance(part, str))
    remedy = _HOW_TO_ADD.get(names, f"add `{path[-1]}: {example}`")
    return refusal(path, f"{field(path)} is missing", remedy)


def _missing_tag(path: FieldPath, value: JsonObject, schema: Schema) -> Finding:
    fitting = [tag for tag, record in schema.variants.items() if value.keys() <= record.fields.keys()]
    options = in_words((f"`{schema.tag}: {tag}`" for tag in fitting or schema.variants), "or")
    return refusal(path, f"{field(path)} is missing", f"add {options}")


def misspelt(path: FieldPath, required: str) -> Finding:
    message = f"{field(path)} is not a known field, and `{required}` is missing"
    return refusal(path, message, f"did you mean `{required}`?")


def _unknown_field(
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


def _unknown_choice(path: FieldPath, value: str, choices: Sequence[str]) -> Finding:
    message = f"{quoted(value)} is not a known value for {field(path)}"
    # Of two choices, the nearer in spelling can be the opposite in meaning: `restricted`, `unrestricted`.
    guess = did_you_mean(value, choices) if len(choices) != 2 else None
    return doubt(path, message, guess or f"use {one_of(choices)}")
