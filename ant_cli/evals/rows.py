"""Rows, which make many cases of one file, and the `{{field}}`s that stand for their values."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from ant_cli.problems import Location, failure
from ant_cli.project.documents import parse_document
from ant_cli.project.hashing import body_hash
from ant_cli.project.resources import leaves
from ant_cli.project.text_files import read_text
from ant_cli.project.yaml.located import LocatedList
from ant_cli.project.yaml.reader import for_libyaml
from ant_cli.validation.findings import did_you_mean
from ant_cli.values import EnvValue, Json, as_object, describe_type

MAX_ROWS = 10_000
# A column can have any name, so any text in double braces is a placeholder, but for this way to write them.
LITERAL_BRACES = '{{"{{"}}'
_PLACEHOLDER = re.compile(rf"{re.escape(LITERAL_BRACES)}|\{{\{{([^{{}}\n]+)\}}\}}")
_LINE_SUFFIXES = (".jsonl", ".ndjson")
_LIST_SUFFIXES = (".yaml", ".yml", ".json")
_ONE_A_LINE = 'write one object on each line, such as {"order": "1234"}'


class Cell(NamedTuple):
    """A row, or a value within one."""

    value: Json
    # The same, with each number as it was written: order 0123 is not 83, and a price of 1.50 is not 1.5.
    spelled: Json

    @property
    def text(self) -> str:
        is_scalar = isinstance(self.spelled, str)
        return self.spelled if is_scalar else json.dumps(self.value, ensure_ascii=False)

    @property
    def data(self) -> Json:
        """What only YAML takes for a number, such as 0123, is text."""
        if type(self.value) not in (int, float):
            return self.value
        with suppress(ValueError):
            return json.loads(self.text)
        return self.text

    @property
    def members(self) -> dict[str, "Cell"]:
        if isinstance(self.value, list):
            return {str(index): Cell(*it) for index, it in enumerate(zip(*self, strict=True))}
        spelled = as_object(self.spelled)
        return {name: Cell(it, spelled.get(name, it)) for name, it in as_object(self.value).items()}

    def at(self, path: str) -> "Cell | None":
        """A name that has a dot in it comes before the path that it looks like. Null is no value."""
        members = {name.strip(): cell for name, cell in self.members.items() if cell.value is not None}
        inner = (it.at(path[len(name) + 1 :]) for name, it in members.items() if path.startswith(f"{name}."))
        return members.get(path) or next(filter(None, inner), None)


@dataclass(frozen=True)
class Row:
    # Its `id`, or else a digest of its values, so that no other row has a say in it.
    label: str
    number: int
    content: Cell
    location: Location

    def cell(self, name: str) -> Cell | None:
        """None if the name ends in `?`, and the row has nothing for it."""
        if found := self.content.at(name):
            return found
        if name.endswith("?"):
            found = self.content.at(name[:-1].rstrip())
            return found if found and found.text.strip() else None
        said = f"the case uses {{{{{name}}}}}, and this row has none"
        remedy = f"give it a value, or write {{{{{name}?}}}} if it is optional"
        if near := did_you_mean(name, self.content.members.keys() - {name}):
            remedy = f"{near} Or {remedy}"
        raise failure(said, f"{remedy}; {LITERAL_BRACES} stands for the braces themselves", self.location)


def fill(template: str, row: Row | None, escape: Callable[[str], str] = str) -> str:
    """In one pass, so that a value which looks like a placeholder stays as it is."""

    def value(found: re.Match[str]) -> str:
        if found[1] is None:
            return escape("{{")
        if row is None:
            return found[0]
        return escape(cell.text) if (cell := row.cell(found[1].strip())) else ""

    return _PLACEHOLDER.sub(value, template)


def whole_placeholder(value: Json) -> str | None:
    """The name in it, if the value is one placeholder and nothing else."""
    found = _PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
    return found[1].strip() if found and found[1] else None


def first_placeholder(value: Json) -> str | None:
    texts = (it for it in leaves(value) if isinstance(it, str))
    return next((found[0] for text in texts for found in _PLACEHOLDER.finditer(text) if found[1]), None)


def read_rows(path: Path) -> list[Row]:
    if path.suffix.lower() not in _LINE_SUFFIXES + _LIST_SUFFIXES:
        remedy = "save them as JSON Lines in a .jsonl file, or as a list in a .yaml file"
        raise failure("rows cannot be read from this kind of file", remedy, Location(path))
    read = _json_lines if path.suffix.lower() in _LINE_SUFFIXES else _yaml_list
    rows: dict[str, Row] = {}
    for number, (content, location) in enumerate(read(read_text(path), path), 1):
        if not isinstance(content.value, dict):
            said = f"a row is a mapping, and this is {describe_type(content.value)}"
            raise failure(said, _ONE_A_LINE, location)
        if any(isinstance(it, EnvValue) for it in leaves(content.value)):
            raise failure("a row cannot use `!env`", "results are stored, so it holds no secret", location)
        if number > MAX_ROWS:
            raise failure(f"there are over {MAX_ROWS:,} rows", "split them between cases", location)
        row_id = cell.text.strip() if (cell := content.at("id")) else ""
        label = row_id or body_hash({name: it.text for name, it in content.members.items()})[:10]
        if first := rows.get(label):
            what = f"has the id {row_id}, as does" if row_id else "is the same as"
            said = f"this row {what} the one on line {first.location.line}"
            raise failure(said, "give each an `id` of its own, by which results are compared", location)
        rows[label] = Row(label, number, content, location)
    if not rows:
        raise failure("there are no rows", "add one, or take `rows` out of the case", Location(path))
    return list(rows.values())


def _json_lines(text: str, path: Path) -> Iterator[tuple[Cell, Location]]:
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
        yield Cell(row, json.loads(line, parse_float=str)), Location(path, number)


def _yaml_list(text: str, path: Path) -> Iterator[tuple[Cell, Location]]:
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
        yield Cell(row, spelled), location
