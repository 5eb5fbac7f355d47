"""What is wrong, where, and how to fix it."""

from collections.abc import Iterable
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


def has_errors(problems: Iterable[Problem]) -> bool:
    return any(problem.severity is Severity.ERROR for problem in problems)


def closest(word: str, candidates: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word, list(candidates), n=1)), None)
