"""The generated JSON Schemas, read into a form that is quick to walk.

Only what `scripts/generate_schemas.py` writes is understood. A full validator would take longer to import
than the whole check takes to run.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ant_cli.kinds import Kind
from ant_cli.values import JsonObject


class Record(NamedTuple):
    """A mapping with named fields."""

    fields: Mapping[str, "Schema"]
    required: tuple[str, ...]


class Schema(NamedTuple):
    """Everything that may stand in one place."""

    types: tuple[str, ...]
    # The only texts allowed; or some of them, where any text is.
    choices: tuple[str, ...]
    examples: tuple[str, ...]
    # A list's elements, and the values of a mapping whose keys are free.
    item: "Schema | None"
    value: "Schema | None"
    # A mapping with named fields is `record`, or else the one of `variants` that its `tag` field names.
    record: Record | None
    tag: str
    variants: Mapping[str, Record]

    @property
    def records(self) -> list[Record]:
        return [self.record] if self.record else list(self.variants.values())


def request_schema(kind: Kind) -> JsonObject:
    return dict(json.loads((Path(__file__).with_name("schemas") / f"{kind.name}.json").read_bytes()))


@cache
def request_record(kind: Kind) -> Record:
    schema = request_schema(kind)
    return _Reader(schema["$defs"]).record(schema)


class _Reader:
    def __init__(self, definitions: JsonObject) -> None:
        self._definitions = definitions
        self._records: dict[str, Record] = {}

    def record(self, schema: JsonObject) -> Record:
        fields = {name: self._schema(member) for name, member in schema["properties"].items()}
        return Record(fields, tuple(schema["required"]))

    def _schema(self, schema: JsonObject) -> Schema:
        options = schema.get("anyOf", [schema])
        records = [self._referred(option["$ref"]) for option in options if "$ref" in option]
        # No two options have the same JSON type, so none overwrites a keyword of another.
        keywords = {keyword: value for option in options for keyword, value in option.items()}
        item, value = keywords.get("items"), keywords.get("additionalProperties")
        tag = _tag(records[0]) if records else ""
        return Schema(
            types=tuple(dict.fromkeys(option.get("type", "object") for option in options)),
            choices=tuple(keywords.get("enum", ())),
            examples=tuple(keywords.get("examples", ())),
            item=self._schema(item) if item else None,
            value=self._schema(value) if value else None,
            record=records[0] if records and not tag else None,
            tag=tag,
            variants={record.fields[tag].choices[0]: record for record in records if tag},
        )

    def _referred(self, pointer: str) -> Record:
        if pointer not in self._records:
            self._records[pointer] = self.record(self._definitions[pointer.rpartition("/")[2]])
        return self._records[pointer]


def _tag(record: Record) -> str:
    fixed = (name for name in ("type", "name") if name in record.required)
    return next((name for name in fixed if len(record.fields[name].choices) == 1), "")
