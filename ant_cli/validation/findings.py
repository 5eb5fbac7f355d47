"""What a rule reports: a problem at a path in the body, which becomes a line and column at the end."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from ant_cli.problems import Location, Problem, Severity
from ant_cli.project.resources import Resource
from ant_cli.values import FieldPath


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
