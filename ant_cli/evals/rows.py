"""Rows, which make many cases of one file, and the `{{field}}`s that stand for their values."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from ant_cli.problems import Location, failure
from ant_cli.project.documents import parse_document
from ant_cli.project.text_files import read_text
from ant_cli.project.yaml.located import LocatedList
from ant_cli.project.yaml.reader import for_libyaml
from ant_cli.validation.findings import did_you_mean
from ant_cli.values import Json, as_object, describe_type

MAX_ROWS = 10_000
_PLACEHOLDER = re.compile(r"\{\{ *(\w(?:[\w .-]{0,98}\w)?) *\}\}")
_LINE_SUFFIXES = (".jsonl", ".ndjson")
_LIST_SUFFIXES = (".yaml", ".yml", ".json")
_ONE_A_LINE = 'write one object on each line, such as {"order": "1234"}'


@dataclass(frozen=True)
class Row:
    # Its `id`, if every row has one of its own; else its number.
    label: str
    values: Mapping[str, str]
    location: Location

    def fill(self, template: str, escape: Callable[[str], str] = str) -> str:
        """In one pass, so that a value which looks like a placeholder stays as it is."""
        return _PLACEHOLDER.sub(lambda match: escape(self._value(match[1])), template)

    def _value(self, name: str) -> str:
        if name not in self.values:
            remedy = did_you_mean(name, self.values) or "give it a value in every row"
            raise failure(f"the case uses {{{{{name}}}}}, and this row has none", remedy, self.location)
        return self.values[name]


def first_placeholder(text: str) -> str | None:
    return found[0] if (found := _PLACEHOLDER.search(text)) else None


def read_rows(path: Path) -> list[Row]:
    if path.suffix.lower() not in _LINE_SUFFIXES + _LIST_SUFFIXES:
        remedy = "save them as JSON Lines in a .jsonl file, or as a list in a .yaml file"
        raise failure("rows cannot be read from this kind of file", remedy, Location(path))
    read = _json_lines if path.suffix.lower() in _LINE_SUFFIXES else _yaml_list
    found = []
    for row, location in read(read_text(path), path):
        if not isinstance(row, dict):
            raise failure(f"a row is a mapping, and this is {describe_type(row)}", _ONE_A_LINE, location)
        found.append(({name: _as_text(value) for name, value in row.items() if value is not None}, location))
        if len(found) > MAX_ROWS:
            raise failure(f"there are over {MAX_ROWS:,} rows", "split them between cases", location)
    if not found:
        raise failure("there are no rows", "add one, or take `rows` out of the case", Location(path))
    ids = [values.get("id", "").strip() for values, _ in found]
    labels = ids if all(ids) and len(set(ids)) == len(ids) else map(str, range(1, len(ids) + 1))
    return [Row(label, *row) for label, row in zip(labels, found, strict=True)]


def _json_lines(text: str, path: Path) -> Iterator[tuple[Json, Location]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            json.dumps(row, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            raise failure(
                f"invalid JSON: {error.msg}", _ONE_A_LINE, Location(path, number, error.colno)
            ) from None
        except (ValueError, RecursionError):
            said = "this row is nested too deep, or holds half of a character or a huge number"
            raise failure(said, _ONE_A_LINE, Location(path, number)) from None
        yield _as_written(row, json.loads(line, parse_float=str)), Location(path, number)


def _yaml_list(text: str, path: Path) -> Iterator[tuple[Json, Location]]:
    rows = parse_document(text, path).data
    if not isinstance(rows, LocatedList):
        if rows:
            remedy = "start each row with `- `, or name the file .jsonl if it has an object on each line"
            raise failure(
                f"the rows are a list, and this is {describe_type(rows)}", remedy, Location(path, 1)
            )
        return
    documents = list(yaml.load_all(for_libyaml(text), yaml.CBaseLoader))
    if any(documents[1:]):
        raise failure("the rows are in several YAML documents", "delete each `---`", Location(path))
    for (row, location), spelled in zip(rows.located(), documents[0], strict=True):
        yield _as_written(row, spelled), location


def _as_written(row: Json, spelled: Json) -> Json:
    """A number keeps its spelling: order 0123 is not 83, and a price of 1.50 is not 1.5."""
    if not isinstance(row, dict):
        return row
    return {
        name: as_object(spelled).get(name, value) if isinstance(value, int | float) else value
        for name, value in row.items()
    }


def _as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
