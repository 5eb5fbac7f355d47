"""Rows, which make many cases of one file, and the `{{field}}`s that stand for their values."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import yaml

from ant_cli.problems import Location, failure
from ant_cli.project.documents import parse_document
from ant_cli.project.hashing import body_hash
from ant_cli.project.names import join_names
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
_SHEET_SUFFIXES = (".csv", ".tsv", ".tab")
_DELIMITERS = ",;\t|"
# A title, notes and empty rows can come before a spreadsheet's header.
_MOST_ROWS_ABOVE_HEADER = 50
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
        if isinstance(self.value, dict) and (value := self.value.get(path)) is not None:
            return Cell(value, as_object(self.spelled).get(path, value))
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

    def spelling(self, name: str) -> str:
        """The same for two rows only if the placeholder stands for the same in both."""
        return repr(self.content.at(name) or self.content.at(name[:-1].rstrip()))

    def cell(self, name: str) -> Cell | None:
        """None if the name ends in `?`, and the row has nothing for it."""
        if found := self.content.at(name):
            return found
        if name.endswith("?"):
            found = self.content.at(name[:-1].rstrip())
            return found if found and found.text.strip() else None
        said = f"the case uses {{{{{name}}}}}, and this row has no value for it"
        remedy = f"give it a value, or write {{{{{name}?}}}} if it is optional"
        if near := did_you_mean(name, self.content.members.keys() - {name}):
            remedy = f"{near} Or {remedy}"
        raise failure(said, f"{remedy}; {LITERAL_BRACES} stands for the braces themselves", self.location)


def fill(template: str, row: Row | None, escape: Callable[[str], str] = str) -> str:
    """In one pass, so that a value which looks like a placeholder stays as it is."""

    def value(found: re.Match[str]) -> str:
        if found[1] is None:
            return escape("{{")
        return escape(cell.text) if row and (cell := row.cell(found[1].strip())) else ""

    return _PLACEHOLDER.sub(value, template)


def literal(text: str) -> str:
    """What to write in a case so that it stands for exactly this text."""
    return text.replace("{{", LITERAL_BRACES) if _PLACEHOLDER.search(text) else text


def whole_placeholder(value: Json) -> str | None:
    """The name in it, if the value is one placeholder and nothing else."""
    found = _PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
    return found[1].strip() if found and found[1] else None


def placeholders(text: str) -> list[str]:
    """The name in each."""
    return [name.strip() for name in _PLACEHOLDER.findall(text) if name]


def read_rows(path: Path, used: Collection[str]) -> list[Row]:
    """`used` are the case's placeholders, by which a spreadsheet's header is known."""
    if (suffix := path.suffix.lower()) in _SHEET_SUFFIXES:
        found = _sheet(read_text(path), path, used)
    elif suffix in _LINE_SUFFIXES + _LIST_SUFFIXES:
        found = (_json_lines if suffix in _LINE_SUFFIXES else _yaml_list)(read_text(path), path)
    else:
        remedy = "save them as .csv or .tsv, as JSON Lines in a .jsonl file, or as a list in a .yaml file"
        raise failure("rows cannot be read from this kind of file", remedy, Location(path))
    rows: dict[str, Row] = {}
    for number, (content, location) in enumerate(found, 1):
        if not isinstance(content.value, dict):
            said = f"a row is a mapping, and this is {describe_type(content.value)}"
            raise failure(said, _ONE_A_LINE, location)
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
        if any(isinstance(it, EnvValue) for it in leaves(row)):
            raise failure("a row cannot use `!env`", "results are stored, so it holds no secret", location)
        yield Cell(row, spelled), location


def _sheet(text: str, path: Path, used: Collection[str]) -> Iterator[tuple[Cell, Location]]:
    """Every value is text, and an empty cell is no value."""
    # A column is spelt as the case spells it. A `?` may be part of its name, or mark it as optional.
    spellings = {_folded(it): it for name in ("id", *used) for it in (name, name.removesuffix("?").rstrip())}
    delimiter, header_line, header = _header(text, spellings)
    names = [spellings.get(_folded(name), name.strip()) for name in header]
    if used and spellings.keys().isdisjoint(map(_folded, header)):
        said = f"no header row names a column that the case uses: {join_names(sorted(used))}"
        near = next(filter(None, (did_you_mean(name, names) for name in sorted(used))), None)
        raise failure(said, near or "put the columns' names above their values", Location(path, 1))
    if twice := next((name for name in spellings.values() if names.count(name) > 1), None):
        raise failure(f"two columns are called {twice}", "rename one", Location(path, header_line))
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True), 1
    quote_it = f'put a value in "quotes" if it has {delimiter!r} or a line break, and double its own quotes'
    try:
        for cells in reader:
            location, line = Location(path, line), reader.line_num + 1
            if reader.line_num <= header_line or cells == header:
                continue
            if "".join(cells[len(names) :]).strip():
                said = f"this row has {len(cells)} values, and the header has {len(names)}"
                raise failure(said, quote_it, location)
            row = {name: it.strip() for name, it in zip(names, cells, strict=False) if name and it.strip()}
            if row:
                yield Cell(row, row), location
    except csv.Error as error:
        raise failure(f"this row is not valid CSV: {error}", quote_it, Location(path, line)) from None


def _header(text: str, known: Collection[str]) -> tuple[str, int, list[str]]:
    """Its delimiter, last line and cells: the first row to name the most known columns, then the widest."""
    best, found = (0, 0), (",", 0, list[str]())
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter)
        with suppress(csv.Error):
            for cells in islice(reader, _MOST_ROWS_ABOVE_HEADER + 1):
                names = set(map(_folded, cells)) - {""}
                if (merit := (len(names.intersection(known)), len(names))) > best:
                    best, found = merit, (delimiter, reader.line_num, cells)
    return found


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
