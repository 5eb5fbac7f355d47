"""Checking a body against its kind's schema."""

from ant_cli.kinds import Kind
from ant_cli.kinds.types import Site
from ant_cli.project.resources import Reference, Resource
from ant_cli.validation import schema_messages
from ant_cli.validation.findings import UNKNOWN, Finding
from ant_cli.validation.schema import Record, Schema, request_record
from ant_cli.validation.wording import nearest
from ant_cli.values import EnvValue, FieldPath, Json, JsonObject, with_value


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
        strangers = []
        for name, member in value.items():
            if name not in record.fields:
                strangers.append(name)
            elif member is not None or name in record.required:
                checked[name] = self._value(member, record.fields[name], (*path, name))
            elif "null" not in record.fields[name].types:
                self.findings.append(schema_messages.blank((*path, name)))
        for name in strangers:
            checked[name] = UNKNOWN
            absent = [field for field in record.fields if field not in checked]
            finding, meant = schema_messages.unknown_field((*path, name), record, absent, schema)
            self.findings.append(finding)
            if meant:
                checked[meant] = UNKNOWN
        for name in record.required:
            if name not in checked:
                checked[name] = self._reject(schema_messages.missing((*path, name), record.fields[name]))
        return checked

    def _value(self, value: Json, schema: Schema, path: FieldPath) -> Json:
        if value is UNKNOWN or (isinstance(value, EnvValue) and not value.is_set):
            return UNKNOWN
        if _json_type(value) not in schema.types:
            return self._reject(schema_messages.wrong_type(path, value, schema))
        if isinstance(value, dict):
            return self._mapping(value, schema, path)
        if isinstance(value, list) and schema.item:
            return [self._value(item, schema.item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and schema.choices and value not in schema.choices:
            # It is text all the same, so it stays for a rule that knows more about it.
            self.findings.append(schema_messages.unknown_choice(path, value, schema.choices))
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
                self.findings.append(schema_messages.blank((*path, key)))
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
        strangers = [name for name in value if not any(name in record.fields for record in schema.records)]
        if misspelt := nearest(schema.tag, strangers):
            self.findings.append(schema_messages.misspelt((*path, misspelt), schema.tag))
        else:
            self.findings.append(schema_messages.missing_tag(tag_path, value, schema))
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
