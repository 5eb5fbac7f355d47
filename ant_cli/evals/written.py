"""A value as it is written in a case. Each way of reading it says, if it cannot, what to write instead."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ant_cli.evals.rows import Row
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


@dataclass(frozen=True)
class Source:
    """A case's file, while one of its rows is read."""

    path: Path
    text: str
    files: Files
    problems: list[Problem]
    row: Row | None = None

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """So that one mistake does not hide the next."""
        try:
            yield
        except Failure as error:
            self.problems.extend(error.problems)


@dataclass(frozen=True)
class Written:
    value: Json
    name: str
    location: Location
    source: Source

    def wrong(self, message: str, remedy: str) -> Failure:
        row = self.source.row
        where = f" (in row {row.label})" if row and "{{" in str(self.value) else ""
        return failure(f"{self._called} {message}{where}", remedy, self.location)

    def filled(self, text: str, escape: Callable[[str], str] = str) -> str:
        return self.source.row.fill(text, escape) if self.source.row else text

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

    def text(self, escape: Callable[[str], str] = str) -> str:
        if not (text := self.filled(self.template(), escape)).strip():
            raise self.wrong("is blank", "give it a value, or take it out")
        return text

    def data(self) -> Json:
        """Any value, with the row's values in its texts."""
        if isinstance(self.value, dict):
            return {name: member.data() for name, member in self.members().items()}
        if isinstance(self.value, list):
            return [item.data() for item in self.items()]
        if isinstance(self.value, str):
            return self.filled(self.template(), re.escape if self.name == "pattern" else str)
        return self.value

    def choice(self, *choices: str) -> str:
        if (text := self.text()) not in choices:
            raise self.wrong(f"cannot be {quoted(text)}", f"write {one_of(choices)}")
        return text

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.wrong("must be true or false", "write one of them, with no quotes")
        return self.value

    def pattern(self) -> re.Pattern[str]:
        try:
            return re.compile(self.text(re.escape))
        except (re.error, OverflowError, RecursionError) as error:
            remedy = "put \\ before any of ( ) [ ] * + ? that stands for itself"
            raise self.wrong(f"is not a regular expression: {error}", remedy) from None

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
            is_list = isinstance(self.value, list)
            words = [item.template() for item in self.items()] if is_list else shlex.split(self.template())
        except ValueError:
            raise self.wrong("has a quote that is never closed", "close it") from None
        argv = tuple(map(self.filled, words))
        if not argv or "\0" in "".join(argv):
            raise self.wrong("is not a command", "name a program, then its arguments")
        program = str(absolute(self.source.path.parent, argv[0])) if "/" in argv[0] else argv[0]
        if not shutil.which(program):
            if "/" in argv[0] and os.path.isfile(program):
                raise self.wrong("is not executable", "`chmod +x` it, or put python3 or sh before it")
            remedy = "name a program on PATH, or a path from this file, as in ./check.py; there is no shell"
            raise self.wrong(f"names {quoted(argv[0])}, which was not found", remedy)
        return (program, *argv[1:])

    def items(self) -> list["Written"]:
        """One value stands for a list of it."""
        if isinstance(self.value, LocatedList):
            return [replace(self, value=value, location=at) for value, at in self.value.located()]
        return [] if self.value is None else [self]

    def members(self, known: Sequence[str] = ()) -> dict[str, "Written"]:
        if not isinstance(self.value, LocatedMapping):
            remedy = "write `key: value` lines under it, or `{key: value}`"
            if known:
                remedy = f"write `{{{known[0]}: …}}`; its keys are {one_of(known)}"
            raise self.wrong(f"should be a mapping, and is {describe_type(self.value)}", remedy)
        return {name: Written(value, name, at, self.source) for name, value, at in self.value.located()}

    def fields(self, *known: str, short: str = "") -> "Fields":
        """A value that is no mapping stands for the `short` field."""
        if short and not isinstance(self.value, dict):
            return Fields(self, {short: self})
        members = {name: member for name, member in self.members(known).items() if not is_annotation(name)}
        strangers = [
            Problem(
                f"{quoted(name)} is not a key of {self._called}",
                did_you_mean(name, known) or f"use {one_of(known)}",
                member.location,
            )
            for name, member in members.items()
            if name not in known
        ]
        self.source.problems.extend(strangers)
        return Fields(self, members, has_strangers=bool(strangers))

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
    holder: Written
    members: dict[str, Written]
    has_strangers: bool = False

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def require(self, *alternatives: str, example: str) -> Written:
        if found := next((self.members[name] for name in alternatives if name in self), None):
            return found
        # A misspelt key has been reported, and is probably the one that is missing.
        raise Failure() if self.has_strangers else self.holder.wrong(f"needs {one_of(alternatives)}", example)

    def get(self, name: str, read: Callable[[Written], Read], default: Read) -> Read:
        with self.holder.source.collecting():
            return read(self.members[name]) if name in self else default
        return default

    def each(self, name: str, read: Callable[[Written], Read]) -> Sequence[Read]:
        found = []
        for item in self.members[name].items() if name in self else ():
            with self.holder.source.collecting():
                found.append(read(item))
        return tuple(found)
