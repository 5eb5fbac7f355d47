"""What is wrong, where, and how to fix it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"


@dataclass(frozen=True, slots=True)
class Location:
    file: Path
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True)
class Problem:
    message: str
    remedy: str = ""
    location: Location | None = None
    severity: Severity = Severity.ERROR


class UnsetVariable(Problem):
    """An error in a plan, but only a warning where files are checked without their secrets."""


def warning(message: str, remedy: str = "", location: Location | None = None) -> Problem:
    return Problem(message, remedy, location, Severity.WARNING)


def notice(message: str, remedy: str = "", location: Location | None = None) -> Problem:
    return Problem(message, remedy, location, Severity.NOTICE)


class Failure(Exception):
    """Ends the command with these problems in place of a traceback."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*(problem.message for problem in problems))
        self.problems = problems


def failure(message: str, remedy: str = "", location: Location | None = None) -> Failure:
    return Failure(Problem(message, remedy, location))


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """A failure ends only this block, so that it can be reported together with others."""
    try:
        yield
    except Failure as error:
        problems.extend(error.problems)


def has_errors(problems: Iterable[Problem]) -> bool:
    return any(problem.severity is Severity.ERROR for problem in problems)


def closest(word: str, candidates: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word, list(candidates), n=1)), None)


def in_reading_order(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=_reading_order)


def _reading_order(problem: Problem) -> tuple[bool, str, int]:
    """Errors come last, where the eye lands."""
    where = problem.location
    return (
        problem.severity is Severity.ERROR,
        str(where.file) if where else "",
        (where.line or 0) if where else 0,
    )
