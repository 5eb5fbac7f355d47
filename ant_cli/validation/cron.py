"""Five-field cron expressions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ant_cli.validation.findings import Finding, doubt, refusal
from ant_cli.validation.wording import field
from ant_cli.values import FieldPath


class _Column(NamedTuple):
    label: str
    least: int
    most: int
    names: tuple[str, ...] = ()

    def number(self, word: str) -> int | None:
        if word in self.names:
            return self.least + self.names.index(word)
        return int(word) if word.isdigit() and self.least <= int(word) <= self.most else None

    def span(self, term: str) -> tuple[int, int, int] | None:
        """The first value, last value and step of a term such as `1-5/2`, if it is one."""
        match = re.fullmatch(_TERM, term)
        if match is None:
            return None
        step = int(match["step"] or 1)
        if match["first"] is None:
            return self.least, self.most, step
        first = self.number(match["first"])
        last = self.number(match["last"]) if match["last"] else self.most if match["step"] else first
        return None if first is None or last is None else (first, last, step)


# POSIX has neither names nor steps, but the API does not list them among the extensions that it refuses.
_WORD = "[0-9]{1,4}|[a-z]{3}"
_TERM = rf"(?:\*|(?P<first>{_WORD})(?:-(?P<last>{_WORD}))?)(?:/(?P<step>0?[1-9][0-9]{{0,3}}))?"
_EXTENDED = r"[0-9]*(?:l|w|lw)|l-[0-9]+|.*[#?].*"
_COLUMNS = (
    _Column("minute", 0, 59),
    _Column("hour", 0, 23),
    _Column("day of the month", 1, 31),
    _Column(
        "month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
    ),
    _Column("day of the week", 0, 7, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_SHORTCUTS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIVE_FIELDS = 'write the minute, hour, day of the month, month and day of the week, as in "0 9 * * 1-5"'


def check_cron(expression: str, path: FieldPath) -> Iterator[Finding]:
    words = expression.lower().split()
    if words and words[0].startswith("@"):
        remedy = f'write "{_SHORTCUTS[words[0]]}"' if words[0] in _SHORTCUTS else _FIVE_FIELDS
        yield refusal(path, f"{field(path)} is a shortcut, which the API does not take", remedy)
    elif len(words) != len(_COLUMNS):
        yield refusal(path, f"{field(path)} needs five fields, not {len(words)}", _FIVE_FIELDS)
    elif findings := [
        finding for pair in zip(_COLUMNS, words, strict=True) for finding in _faults(*pair, path)
    ]:
        yield from findings
    elif _never_fires(words):
        yield doubt(path, "the schedule never fires: none of its months has that day", "choose another day")


def _faults(column: _Column, word: str, path: FieldPath) -> Iterator[Finding]:
    subject = f"the {column.label} in {field(path)}"
    terms = word.split(",")
    spans = [span for term in terms if (span := column.span(term))]
    if any(re.fullmatch(_EXTENDED, term) for term in terms):
        message = f"{subject} uses L, W, # or ?, which the API does not take"
        yield refusal(path, message, "use only numbers, `*`, lists, ranges and steps")
    elif len(spans) < len(terms):
        remedy = (
            f"use `*`, or numbers from {column.least} to {column.most}, alone or as `1,2`, `1-5` or `*/2`"
        )
        yield refusal(path, f"{subject} is not valid", remedy)
    elif any(first > last for first, last, _ in spans):
        yield doubt(path, f"{subject} has a range that runs backwards", "split it into two ranges")


def _never_fires(words: list[str]) -> bool:
    """A day of the week would fire it whatever the day of the month."""
    days, months = (_values(_COLUMNS[index], words[index]) for index in (2, 3))
    return words[4] == "*" and min(days) > max(_LONGEST_MONTHS[month - 1] for month in months)


def _values(column: _Column, word: str) -> set[int]:
    spans = filter(None, map(column.span, word.split(",")))
    return {value for first, last, step in spans for value in range(first, last + 1, step)}
