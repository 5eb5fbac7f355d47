"""What a rule reports: a problem at a path in the body, in words that give away no secret."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from ant_cli.problems import Location, Problem, Severity, closest
from ant_cli.project.resources import Resource
from ant_cli.redaction import MASK, mask_text
from ant_cli.values import EnvValue, FieldPath, format_path

_NAME_LIKE = re.compile(r"[\w .:/*+-]{0,64}")
# No word is this long, or has digits among its letters for this long.
_RANDOM_LOOKING = re.compile(r"[A-Za-z\d]{24}|(?=[A-Za-z]{0,7}\d)(?=\d{0,7}[A-Za-z])[A-Za-z\d]{8}")


class _Unknown(Enum):
    UNKNOWN = auto()


# Stands in a checked body for a value that no rule may judge: one that has been reported already, is newer
# than the schemas, or comes from an unset variable.
UNKNOWN = _Unknown.UNKNOWN


class Finding(NamedTuple):
    path: FieldPath
    message: str
    remedy: str
    severity: Severity


def refusal(path: FieldPath, message: str, remedy: str) -> Finding:
    """The API certainly refuses this."""
    return Finding(path, message, remedy, Severity.ERROR)


def doubt(path: FieldPath, message: str, remedy: str) -> Finding:
    """The API may refuse this, or accept it and not do what was meant."""
    return Finding(path, message, remedy, Severity.WARNING)


def remark(path: FieldPath, message: str, remedy: str) -> Finding:
    """This may well be meant, so even --strict lets it pass."""
    return Finding(path, message, remedy, Severity.NOTICE)


def as_problems(findings: Sequence[Finding], resource: Resource) -> Iterator[Problem]:
    """A doubt about a value is dropped when another rule is certain that the value is wrong."""
    refused = {finding.path for finding in findings if finding.severity is Severity.ERROR}
    for path, message, remedy, severity in findings:
        if severity is Severity.ERROR or path not in refused:
            yield Problem(message, remedy, pinpoint(resource.locate(path)), severity)


def pinpoint(location: Location) -> Location:
    """A problem with a whole file or line is shown at its start, so that an editor can go there."""
    return Location(location.file, location.line or 1, location.column or 1)


Name = TypeVar("Name", bound=Hashable)


def repeats(names: Iterable[Name | None]) -> Iterator[tuple[int, int, Name]]:
    """For each name that came before: its index, the index of its first use, and the name."""
    first_uses: dict[Name, int] = {}
    for index, name in enumerate(names):
        if name is None or name is UNKNOWN:
            continue
        first = first_uses.setdefault(name, index)
        if first != index:
            yield index, first, name


def quoted(text: str) -> str:
    """Only for values that name something, such as a model or a tool. Free text is never quoted."""
    return f"`!env {text.name}`" if isinstance(text, EnvValue) else f"`{_shown(text)}`"


def field(path: FieldPath) -> str:
    return f"`{format_path(tuple(step if isinstance(step, int) else _shown(step) for step in path))}`"


def _shown(text: str) -> str:
    harmless = _NAME_LIKE.fullmatch(text) and not _RANDOM_LOOKING.search(text) and mask_text(text) == text
    return text if harmless else MASK


def in_words(phrases: Iterable[str], conjunction: str) -> str:
    *others, last = phrases
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` may be a misspelling of, whatever the case of either."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    near = closest(word.lower(), by_lower_case)
    return None if near is None else by_lower_case[near]


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    near = nearest(word, candidates)
    return None if near is None else f"did you mean {quoted(near)}?"


def one_of(choices: Iterable[str]) -> str:
    return in_words((f"`{choice}`" for choice in choices), "or")
