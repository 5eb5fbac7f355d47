"""Finding what a list names twice."""

from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

from ant_cli.validation.findings import UNKNOWN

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
