"""A value as it is written in a case. Each way of reading it says, if it cannot, what to write instead."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from ant_cli.evals.matchers import pattern_error
from ant_cli.evals.rows import LITERAL_BRACES, Cell, Row, fill, placeholders, whole_placeholder
from ant_cli.kinds import Kind
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.project.discover import Files, expand
from ant_cli.project.documents import is_annotation
from ant_cli.project.layout import absolute
from ant_cli.project.yaml.located import LocatedList, LocatedMapping
from ant_cli.quantities import parse_cents, parse_seconds
from ant_cli.validation.findings import did_you_mean, one_of, quoted
from ant_cli.values import EnvValue, Json, describe_type

Read = TypeVar("Read")
_ITEMS = {"checks": "a check", "any": "a check", "turns": "a turn"}
_SCRIPT = re.compile(r"[^-\s]\S*\.(py|sh|js|mjs|ts|rb|pl)")


@dataclass
class Source:
    """A case's file, and the row that is being read."""

    path: Path
    text: str
    files: Files
    environ: Mapping[str, str] = field(repr=False)
    problems: list[Problem]
    row: Row | None = None
    # Of the files that it attaches, so that each is read once for all the rows.
    digests: dict[Path, str] = field(default_factory=dict)

    def collecting(self) -> "_Collecting":
        """So that one mistake does not hide the next."""
        return _Collecting(self.problems)


@dataclass
class _Collecting:
    """A class, since every value of every row is read in one, and a generator is far slower."""

    problems: list[Problem]

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, Failure):
            self.problems.extend(error.problems)
            return True
        return False


@dataclass(frozen=True)
class CaseValue:
    value: Json
    name: str
    location: Location
    source: Source
    # Set on each item of a list that a placeholder stands for.
    item: Cell | None = None
    # It has one meaning, and so one reader.
    _readings: dict[tuple[str, ...], Any] = field(default_factory=dict, init=False, repr=False)
    _written_fields: dict[tuple[str, ...], "Fields"] = field(default_factory=dict, init=False, repr=False)

    def read(self, reader: Callable[["CaseValue"], Read]) -> Read:
        """Once for all the rows that fill it alike, since it may name a file and there may be thousands."""
        row = self.source.row
        key = tuple(map(row.spelling, self._placeholders)) if row else ()
        if key not in self._readings:
            self._readings[key] = reader(self)
        reading: Read = self._readings[key]
        return reading

    def wrong(self, message: str, remedy: str) -> Failure:
        row = self.source.row
        where = f" (in row {row.label})" if row and "{{" in str(self.value) else ""
        return failure(f"{self._called} {message}{where}", remedy, self.location)

    @cached_property
    def has_optional_fields(self) -> bool:
        return any(name.endswith("?") for name in self._placeholders)

    @property
    def is_absent(self) -> bool:
        """Whether it is just an optional placeholder, for which this row has nothing."""
        row, name = self.source.row, self._whole_placeholder
        return bool(row and name and name.endswith("?") and not row.cell(name))

    @property
    def cell(self) -> Cell | None:
        """The row's value, with its type, if this is one placeholder and nothing else."""
        row, name = self.source.row, self._whole_placeholder
        return self.item or (row.cell(name) if row and name else None)

    def filled(self, text: str, escape: Callable[[str], str] = str) -> str:
        if not self.source.row and (names := placeholders(text)):
            remedy = f"add `rows: ./FILE.csv`, or write {LITERAL_BRACES} for the braces themselves"
            raise failure(f"the case has no rows to fill {{{{{names[0]}}}}} from", remedy, self.location)
        return fill(text, self.source.row, escape)

    def template(self) -> str:
        value = self.value
        if isinstance(value, EnvValue):
            raise self.wrong("cannot come from `!env`", "results are stored, so a case holds no secret")
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            remedy = "write one value after the colon, in quotes if it is `true` or starts with [ or {"
            raise self.wrong(f"should be text, and is {describe_type(value)}", remedy)
        if not isinstance(value, str) and not re.search(
            rf"(?<![\w.+]){re.escape(str(value))}(?![\w.])", self.source.text
        ):
            raise self.wrong(f"is read by YAML as the number {value}", "put quotes around it")
        return str(value)

    def prose(self, escape: Callable[[str], str] = str) -> str:
        """A row's list or mapping is written as JSON."""
        text = escape(self.item.text) if self.item else self.filled(self.template(), escape)
        if not text.strip():
            raise self.wrong("is blank", "give it a value, or take it out")
        return text

    def text(self, escape: Callable[[str], str] = str) -> str:
        """A check that looked for a list's JSON would never find it."""
        row = self.source.row
        cells = [self.item] if self.item or not row else map(row.cell, placeholders(self.template()))
        for cell in filter(None, cells):
            if cell.value is None or isinstance(cell.value, dict | list):
                remedy = "name a text within it, as in {{expected.team}}"
                raise self.wrong(f"should be text, and is {describe_type(cell.value)}", remedy)
        return self.prose(escape)

    def data(self, *, is_schema: bool = False) -> Json:
        """Any value, with the row's values in it."""
        if isinstance(self.value, dict):
            return {self.filled(name): it.data(is_schema=is_schema) for name, it in self.members().items()}
        if isinstance(self.value, list):
            return [item.data(is_schema=is_schema) for item in self.written_items()]
        if not isinstance(self.value, str | EnvValue):
            return self.value
        if is_schema and self.name == "pattern":
            return self.filled(self.template(), re.escape)
        return cell.data if (cell := self.cell) else self.filled(self.template())

    def choice(self, *choices: str) -> str:
        if (text := self.text()) not in choices:
            raise self.wrong(f"cannot be {quoted(text)}", f"write {one_of(choices)}")
        return text

    def flag(self) -> bool:
        if not isinstance(flag := self.data(), bool):
            raise self.wrong("must be true or false", "write one of them, with no quotes")
        return flag

    def pattern(self) -> str:
        if fault := pattern_error(pattern := self.text(re.escape)):
            remedy = "put \\ before any of ( ) [ ] * + ? that stands for itself"
            raise self.wrong(f"is not a regular expression: {fault}", remedy)
        return pattern

    def count(self, least: int = 0, most: int = 999_999) -> int:
        digits = self._amount()
        if not re.fullmatch("[0-9]{1,6}", digits) or not least <= int(digits) <= most:
            remedy = "give one in that range" if digits.isdigit() else "write it in digits"
            raise self.wrong(f"should be a whole number from {least} to {most:,}", remedy)
        return int(digits)

    def cents(self) -> int:
        return self._parsed(parse_cents, "an amount in dollars and cents")

    def seconds(self) -> float:
        return self._parsed(parse_seconds, "a length of time")

    def path(self) -> Path:
        """Of a file that exists."""
        folder, text = self.source.path.parent, self.text()
        if not os.path.isfile(path := absolute(folder, text)):
            expand(folder, text, self.location)
            raise self.wrong("should be the path of one file", "name the file itself")
        return path

    def resource(self, kind: Kind) -> Path:
        path = self.path()
        if (found := self.source.files.kind_of(path)) is not kind:
            raise self.wrong(f"names {found.with_article}", f"give the path of {kind.with_article}")
        return path

    def command(self) -> tuple[str, ...]:
        """Split before the row's values go in, so that each stays within its argument."""
        try:
            words = [item.template() for item in self.written_items()]
            words = words if isinstance(self.value, list) else shlex.split(self.template())
        except ValueError:
            raise self.wrong("has a quote that is never closed", "close it") from None
        argv = tuple(map(self.filled, words))
        if not argv or "\0" in "".join(argv):
            raise self.wrong("is not a command", "name a program, then its arguments")
        program = str(absolute(self.source.path.parent, argv[0])) if "/" in argv[0] else argv[0]
        if not shutil.which(program, path=self.source.environ.get("PATH", os.defpath)):
            if "/" in argv[0] and os.path.isfile(program):
                raise self.wrong("is not executable", "`chmod +x` it, or put python3 or sh before it")
            remedy = "name a program on PATH, or a path from this file, as in ./check.py; there is no shell"
            raise self.wrong(f"names {quoted(argv[0])}, which was not found", remedy)
        # Python says that a script is missing with an exit code that could be the script's own.
        is_interpreted = "/" not in words[0] and len(words) > 1 and _SCRIPT.fullmatch(words[1])
        if is_interpreted and not os.path.isfile(absolute(self.source.path.parent, argv[1])):
            raise self.wrong(f"names {quoted(argv[1])}, which was not found", "give its path from this file")
        return (program, *argv[1:])

    def written_items(self) -> list["CaseValue"]:
        """One value stands for a list of it."""
        if not isinstance(self.value, LocatedList):
            return [] if self.value is None else [self]
        return [it for it in self._parts if not it.is_absent] if self.has_optional_fields else self._parts

    def items(self) -> Sequence["CaseValue"]:
        """A row's list gives each of its items."""
        found = []
        for item in self.written_items():
            if (cell := item.cell) and isinstance(cell.value, list):
                found += [replace(item, item=inner) for inner in cell.members.values()]
            else:
                found.append(item)
        return found

    def written_members(self, known: Sequence[str] = ()) -> dict[str, "CaseValue"]:
        if not isinstance(self.value, LocatedMapping):
            remedy = "write `key: value` lines under it, or `{key: value}`"
            if known:
                remedy = f"write `{{{known[0]}: …}}`; its keys are {one_of(known)}"
            raise self.wrong(f"should be a mapping, and is {describe_type(self.value)}", remedy)
        return {member.name: member for member in self._parts}

    def members(self) -> dict[str, "CaseValue"]:
        return {name: member for name, member in self.written_members().items() if not member.is_absent}

    def fields(self, *known: str, short: str = "") -> "Fields":
        """A value that is no mapping stands for the `short` field."""
        if short and not isinstance(self.value, dict):
            return Fields(self, {short: self})
        if known not in self._written_fields:
            self._written_fields[known] = self._checked_fields(known)
        written = self._written_fields[known]
        if not self.has_optional_fields:
            return written
        return replace(
            written, members={name: it for name, it in written.members.items() if not it.is_absent}
        )

    def _checked_fields(self, known: Sequence[str]) -> "Fields":
        members = {
            name: member for name, member in self.written_members(known).items() if not is_annotation(name)
        }
        unknown_keys = [
            Problem(
                f"{quoted(name)} is not a key of {self._called}",
                did_you_mean(name, known) or f"use {one_of(known)}",
                member.location,
            )
            for name, member in members.items()
            if name not in known
        ]
        self.source.problems.extend(unknown_keys)
        return Fields(self, members, has_unknown_keys=bool(unknown_keys))

    @cached_property
    def _parts(self) -> list["CaseValue"]:
        """A list's items, which are called what it is, or a mapping's members."""
        if isinstance(self.value, LocatedList):
            name = _ITEMS.get(self.name, self.name)
            return [CaseValue(value, name, at, self.source) for value, at in self.value.located()]
        located = self.value.located() if isinstance(self.value, LocatedMapping) else []
        return [CaseValue(value, name, at, self.source) for name, value, at in located]

    @cached_property
    def _placeholders(self) -> list[str]:
        if isinstance(self.value, str):
            return placeholders(self.value)
        return [name for part in self._parts for name in (*placeholders(part.name), *part._placeholders)]

    @cached_property
    def _whole_placeholder(self) -> str | None:
        return whole_placeholder(self.value)

    @property
    def _called(self) -> str:
        """The name is a key, or else words such as "a case"."""
        return self.name if self.name.startswith("a ") else f"`{self.name}`"

    def _amount(self) -> str:
        return str(self.value) if isinstance(self.value, int | float) else self.text().strip()

    def _parsed(self, parse: Callable[[str], Read], what: str) -> Read:
        amount = self._amount()
        try:
            return parse(amount)
        except Failure as error:
            raise self.wrong(f"is not {what}", error.problems[0].remedy) from None


@dataclass(frozen=True)
class Fields:
    holder: CaseValue
    members: dict[str, CaseValue]
    has_unknown_keys: bool = False

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def require(self, *alternatives: str, example: str) -> CaseValue:
        if found := next((self.members[name] for name in alternatives if name in self), None):
            return found
        # A misspelt key has been reported, and is probably the one that is missing.
        if self.has_unknown_keys:
            raise Failure()
        raise self.holder.wrong(f"needs {one_of(alternatives)}", example)

    def get(self, name: str, read: Callable[[CaseValue], Read], default: Read) -> Read:
        if name in self.members:
            with self.holder.source.collecting():
                return self.members[name].read(read)
        return default

    def each(self, name: str, read: Callable[[CaseValue], Read]) -> Sequence[Read]:
        if name not in self.members:
            return ()
        source, found = self.holder.source, []
        with source.collecting():
            for item in self.members[name].items():
                with source.collecting():
                    found.append(item.read(read))
        return tuple(found)
