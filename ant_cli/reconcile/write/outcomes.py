"""How each change of a plan ended."""

import re
from dataclasses import dataclass

from ant_cli.api.errors import ApiError
from ant_cli.problems import Problem
from ant_cli.project.lockfile import Entry
from ant_cli.reconcile.changes import Change, Create, Remove, Update
from ant_cli.values import FieldPath

_FIELD_PATH = re.compile(r"[a-z_]+(?:\.\w+|\[\d{1,6}\])*", re.ASCII)


@dataclass(frozen=True)
class Applied:
    change: Change
    entry: Entry


@dataclass(frozen=True)
class NotNeeded:
    """An update that turned out to change nothing."""

    change: Change
    entry: Entry


@dataclass(frozen=True)
class Failed:
    change: Change
    problem: Problem


@dataclass(frozen=True)
class Skipped:
    change: Change
    because: str


Outcome = Applied | NotNeeded | Failed | Skipped


def explain(change: Create | Update | Remove, error: ApiError) -> Problem:
    doing = f"{change.action} {change.key}"
    if isinstance(change, Remove):
        return error.problem(doing)
    # Only to point at a line: what happens next never depends on a message's words.
    paths = (_parse_path(text) for text in _FIELD_PATH.findall(error.message) if error.status == 400)
    path = next((path for path in paths if path[0] in change.resource.template), ())
    problem = error.problem(doing, change.resource.locate(path))
    if isinstance(change, Create) and error.in_doubt:
        remedy = "the server may have created it all the same; applying again from this checkout finds out"
    elif isinstance(change, Update) and error.stale:
        remedy = "this is drift: someone else changed it after the plan was made; plan again to see how"
    else:
        return problem
    return Problem(problem.message, remedy, problem.location)


def _parse_path(text: str) -> FieldPath:
    return tuple(int(step) if step.isdecimal() else step for step in re.findall(r"\w{1,100}", text))
