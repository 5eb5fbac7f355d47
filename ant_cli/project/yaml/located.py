"""Mappings, lists and `!env` variables that remember where they were written."""

import re
from collections.abc import Iterable, Mapping
from typing import Self

from ant_cli.problems import Location, Problem, UnsetVariable, failure
from ant_cli.values import EnvValue, FieldPath, Json, holds


class Variable(EnvValue):
    """`!env NAME` as it was read. It counts as unset until `bind_variables` replaces it."""

    location: Location

    def __new__(cls, name: str, location: Location) -> Self:
        self = super().__new__(cls, name, None)
        self.location = location
        return self


class LocatedMapping(dict[str, Json]):
    def __init__(self, members: Iterable[tuple[str, Json, Location]] = ()) -> None:
        super().__init__()
        self.at: dict[str, Location] = {}
        for key, value, location in members:
            self.put(key, value, location)

    def put(self, key: str, value: Json, location: Location) -> None:
        self[key] = value
        self.at[key] = location

    def located(self) -> list[tuple[str, Json, Location]]:
        return [(key, value, self.at[key]) for key, value in self.items()]

    def copy(self) -> "LocatedMapping":
        return LocatedMapping(self.located())


class LocatedList(list[Json]):
    def __init__(self, items: Iterable[tuple[Json, Location]] = ()) -> None:
        super().__init__()
        self.at: list[Location] = []
        for value, location in items:
            self.put(value, location)

    def put(self, value: Json, location: Location) -> None:
        self.append(value)
        self.at.append(location)

    def located(self) -> list[tuple[Json, Location]]:
        return list(zip(self, self.at, strict=True))


def locate(value: Json, path: FieldPath) -> Location | None:
    """Where the deepest part of `path` that exists was written."""
    location = None
    for step in path:
        if not holds(value, step) or not isinstance(value, LocatedMapping | LocatedList):
            break
        holder: Json = value
        location, value = holder.at[step], holder[step]
    return location


def bind_variables(value: Json, environ: Mapping[str, str], problems: list[Problem], key: str = "") -> Json:
    """A copy of what the YAML reader gave, with its variables bound. Unset ones are added to `problems`."""
    match value:
        case Variable():
            return _bound(value, key, environ, problems)
        case LocatedMapping():
            return LocatedMapping(
                (name, bind_variables(member, environ, problems, name), at)
                for name, member, at in value.located()
            )
        case LocatedList():
            return LocatedList(
                (bind_variables(item, environ, problems, key), at) for item, at in value.located()
            )
    return value


def _bound(variable: Variable, key: str, environ: Mapping[str, str], problems: list[Problem]) -> EnvValue:
    name = variable.name
    value = EnvValue(name, environ.get(name), key)
    if not value.is_set:
        remedy = f"export {name}; in CI, pass it to this step"
        problems.append(UnsetVariable(f"the variable {name} is not set", remedy, variable.location))
    elif re.search("[\ud800-\udfff]", value):
        raise failure(f"the variable {name} is not UTF-8 text", "set it again", variable.location)
    return value
