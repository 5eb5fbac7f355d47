"""Five-field cron expressions: reading them, and finding when they next fire."""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from itertools import product
from typing import NamedTuple

# Long enough for five occurrences of the rarest date, 29 February.
_YEARS_AHEAD = 25
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[0-9]{1,2}))?", re.ASCII)


class _Field(NamedTuple):
    label: str
    least: int
    most: int
    names: tuple[str, ...] = ()


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, _MONTHS),
    _Field("day of the week", 0, 7, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


class BadCron(Exception):
    """Says what is wrong with an expression, without quoting it."""


@dataclass(frozen=True)
class Cron:
    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]
    either_day: bool
    """POSIX: when both day fields are restricted, a date needs to match only one."""

    def occurrences(self, after: datetime, zone: tzinfo) -> Iterator[datetime]:
        """In UTC. A local time that the clocks skip does not fire; one they repeat fires once."""
        start = after.astimezone(zone)
        for day in self._dates(start.date()):
            hours = [hour for hour in self.hours if day > start.date() or hour >= start.hour]
            for hour, minute in product(hours, self.minutes):
                local = datetime.combine(day, time(hour, minute), zone)
                moment = local.astimezone(UTC)
                if moment > after and moment.astimezone(zone).time() == local.time():
                    yield moment

    def _dates(self, first: date) -> Iterator[date]:
        for year, month in product(range(first.year, first.year + _YEARS_AHEAD), self.months):
            if (year, month) >= (first.year, first.month):
                days = (date(year, month, number + 1) for number in range(monthrange(year, month)[1]))
                yield from (day for day in days if day >= first and self._fires_on(day))

    def _fires_on(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return any(matches) if self.either_day else all(matches)


def parse_cron(expression: str) -> Cron:
    parts = expression.lower().split()
    if len(parts) != len(_FIELDS):
        raise BadCron("must have five fields: minute, hour, day of the month, month, day of the week")
    minutes, hours, days, months, weekdays = (
        sorted({value for term in part.split(",") for value in _values(term, field)})
        for part, field in zip(parts, _FIELDS, strict=True)
    )
    either_day = not parts[2].startswith("*") and not parts[4].startswith("*")
    return Cron(minutes, hours, days, months, [weekday % 7 for weekday in weekdays], either_day)


def _values(term: str, field: _Field) -> range:
    if match := _TERM.fullmatch(term):
        first, last = field.least, field.most
        if match["first"]:
            first = _number(match["first"], field)
            last = _number(match["last"], field) if match["last"] else last if match["step"] else first
        step = int(match["step"] or 1)
        if field.least <= first <= last <= field.most and step:
            return range(first, last + 1, step)
    raise BadCron(f"the {field.label} must be *, or values or ranges from {field.least} to {field.most}")


def _number(word: str, field: _Field) -> int:
    """Outside every field's range if `word` is neither a number nor one of the field's names."""
    if word in field.names:
        return field.least + field.names.index(word)
    return int(word) if word.isdigit() and len(word) <= 2 else -1
