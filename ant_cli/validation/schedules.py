"""Cron expressions and time zones. The libraries are imported on use, since most projects have neither."""

import re
from collections.abc import Iterator
from datetime import datetime
from difflib import get_close_matches
from functools import cache

from ant_cli.validation.findings import Finding, doubt, field, quoted, refusal
from ant_cli.values import FieldPath

_COLUMNS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31",
    "month": "1 to 12",
    "day of the week": "0 to 7",
}
# The API refuses these, most of which cronsim takes. It does not say that it refuses names or steps.
_EXTENSION = re.compile(r"[0-9]*(?:l|w|lw)(?:/.*)?|l-[0-9]+|.*[#?].*")
_TERM = re.compile(r"(?:\*|\w{1,4}(?:-\w{1,4})?)(?:/\w{1,5})?", re.ASCII)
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
# Two zones in one area are already half alike.
_TYPO_CUTOFF = 0.85


def check_cron(expression: str, path: FieldPath) -> Iterator[Finding]:
    words = expression.lower().split()
    if words and words[0].startswith("@"):
        remedy = f'write "{_SHORTCUTS[words[0]]}"' if words[0] in _SHORTCUTS else _FIVE_FIELDS
        yield refusal(path, f"{field(path)} is a shortcut, which the API does not take", remedy)
    elif len(words) != len(_COLUMNS):
        yield refusal(path, f"{field(path)} needs five fields, not {len(words)}", _FIVE_FIELDS)
    elif findings := [it for pair in zip(_COLUMNS, words, strict=True) for it in _check_column(*pair, path)]:
        yield from findings
    elif not _parses(" ".join(words)):
        yield doubt(path, "the schedule never fires: none of its months has that day", "choose another day")


def _check_column(column: str, word: str, path: FieldPath) -> Iterator[Finding]:
    def fits(term: str) -> bool:
        return _parses(" ".join(term if name == column else "*" for name in _COLUMNS))

    subject, terms = f"the {column} in {field(path)}", word.split(",")
    unfit = [term for term in terms if not (_TERM.fullmatch(term) and fits(term))]
    if any(map(_EXTENSION.fullmatch, terms)):
        message = f"{subject} uses L, W, # or ?, which the API does not take"
        yield refusal(path, message, "use only numbers, `*`, lists, ranges and steps")
    elif not all(_TERM.fullmatch(term) and fits(re.sub(r"(\w+)-(\w+)", r"\2-\1", term)) for term in unfit):
        remedy = f"use `*`, or numbers from {_COLUMNS[column]}, alone or as `1,2`, `1-5` or `*/2`"
        yield refusal(path, f"{subject} is not valid", remedy)
    elif unfit:
        yield doubt(path, f"{subject} has a range that runs backwards", "split it into two ranges")


def _parses(expression: str) -> bool:
    from cronsim import CronSim, CronSimError

    try:
        CronSim(expression, datetime.min)
    except CronSimError:
        return False
    return True


def check_time_zone(name: str, path: FieldPath) -> Iterator[Finding]:
    if name == "UTC" or name in (zones := _zones()):
        return
    spellings = {it.lower(): zone for zone in reversed(zones) for it in (zone.rpartition("/")[2], zone)}
    near = get_close_matches(name.lower(), spellings, n=1, cutoff=_TYPO_CUTOFF)
    remedy = "use an IANA name, such as `Europe/London` or `UTC`"
    area = re.fullmatch(r"(\w+/)[A-Z][\w/+-]*", name)
    if area and not near and any(zone.startswith(area[1]) for zone in zones):
        # It may be newer than the list.
        yield doubt(path, f"{quoted(name)} is not in this machine's list of time zones", remedy)
    else:
        remedy = f"did you mean `{spellings[near[0]]}`?" if near else remedy
        yield refusal(path, f"{quoted(name)} is not a time zone", remedy)


@cache
def _zones() -> list[str]:
    """From tzdata and not the system, so that every machine gives the same answer, in the same case."""
    from importlib.resources import files

    return sorted(files("tzdata").joinpath("zones").read_text().split())
