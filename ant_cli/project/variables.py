"""Giving each `!env NAME` its value, from an environment that the caller chooses."""

import re
from collections.abc import Mapping

from ant_cli.problems import Problem, UnsetVariable, failure
from ant_cli.project.yaml.located import LocatedList, LocatedMapping, Variable
from ant_cli.values import EnvValue, Json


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
