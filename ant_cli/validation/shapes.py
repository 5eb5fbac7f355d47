"""Checking a body against its kind's schema."""

from ant_cli.kinds import Kind
from ant_cli.project.resources import Reference
from ant_cli.validation import misfits
from ant_cli.validation.findings import UNKNOWN, Finding
from ant_cli.validation.schema import Record, Shape, request_record
from ant_cli.validation.wording import nearest
from ant_cli.values import EnvValue, FieldPath, Json, JsonObject


def check_shape(body: JsonObject, kind: Kind) -> tuple[JsonObject, list[Finding]]:
    """A copy of the body in which every value fits the schema or is `UNKNOWN`, and what did not fit.

    In the copy, every required field is present and no field is null.
    """
    walker = _Walker()
    return walker.record(body, request_record(kind), (), None), walker.findings


class _Walker:
    def __init__(self) -> None:
        self.findings: list[Finding] = []

    def record(self, value: JsonObject, record: Record, path: FieldPath, shape: Shape | None) -> JsonObject:
        checked: JsonObject = {}
        strangers = []
        for name, member in value.items():
            if name not in record.fields:
                strangers.append(name)
            elif member is not None or name in record.required:
                checked[name] = self._value(member, record.fields[name], (*path, name))
            elif "null" not in record.fields[name].types:
                self.findings.append(misfits.blank((*path, name)))
        for name in strangers:
            checked[name] = UNKNOWN
            absent = [known for known in record.fields if known not in checked]
            finding, meant = misfits.unknown_field((*path, name), record, absent, shape)
            self.findings.append(finding)
            if meant:
                checked[meant] = UNKNOWN
        for name in record.required:
            if name not in checked:
                checked[name] = self._reject(misfits.missing((*path, name), record.fields[name]))
        return checked

    def _value(self, value: Json, shape: Shape, path: FieldPath) -> Json:
        if value is UNKNOWN or (isinstance(value, EnvValue) and not value.is_set):
            return UNKNOWN
        if _json_type(value) not in shape.types:
            return self._reject(misfits.wrong_type(path, value, shape))
        if isinstance(value, dict):
            return self._mapping(value, shape, path)
        if isinstance(value, list) and shape.item:
            return [self._value(item, shape.item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and shape.choices and value not in shape.choices:
            # It is text all the same, so it stays for a rule that knows more about it.
            self.findings.append(misfits.unknown_choice(path, value, shape.choices))
        return value

    def _mapping(self, value: JsonObject, shape: Shape, path: FieldPath) -> Json:
        if shape.value:
            return self._free_keys(value, shape.value, path)
        if shape.record:
            return self.record(value, shape.record, path, shape)
        if not shape.tag:
            return value
        record = self._variant(value, shape, path)
        return self.record(value, record, path, shape) if record else UNKNOWN

    def _free_keys(self, value: JsonObject, shape: Shape, path: FieldPath) -> JsonObject:
        checked = {}
        for key, member in value.items():
            if member is None:
                self.findings.append(misfits.blank((*path, key)))
            else:
                checked[key] = self._value(member, shape, (*path, key))
        return checked

    def _variant(self, value: JsonObject, shape: Shape, path: FieldPath) -> Record | None:
        tag = value.get(shape.tag)
        if isinstance(tag, str) and tag in shape.variants:
            return shape.variants[tag]
        if shape.tag not in value and len(shape.variants) == 1:
            return shape.records[0]
        tag_path = (*path, shape.tag)
        tag_shape = shape.records[0].fields[shape.tag]._replace(choices=tuple(shape.variants))
        if shape.tag in value:
            self._value(tag, tag_shape, tag_path)
            return None
        strangers = [name for name in value if not any(name in record.fields for record in shape.records)]
        if misspelt := nearest(shape.tag, strangers):
            self.findings.append(misfits.misspelt((*path, misspelt), shape.tag))
        else:
            self.findings.append(misfits.missing_tag(tag_path, value, shape))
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
