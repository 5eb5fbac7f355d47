"""The problems that `validate` found, for people, for programs and for GitHub."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from ant_cli.problems import Problem, Severity, in_reading_order
from ant_cli.quantities import count
from ant_cli.values import JsonObject
from ant_cli.views.screen import Screen, problem_lines
from ant_cli.views.text import display_path, printable

_COMMAND_TEXT = str.maketrans({"%": "%25", "\n": "%0A"})
_COMMAND_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def show_report(screen: Screen, problems: Sequence[Problem], resources: int, cases: int = 0) -> None:
    ordered = in_reading_order(problems)
    if screen.format == "json":
        return screen.out.json({"format_version": 1, "problems": [_as_json(problem) for problem in ordered]})
    if screen.format == "github":
        screen.out.write("".join(f"{_annotation(problem)}\n" for problem in ordered))
    else:
        screen.out.lines([line for problem in ordered for line in problem_lines(problem)])
    counts = Counter(problem.severity for problem in problems)
    found = (
        ", ".join(count(counts[s], s) for s in (Severity.ERROR, Severity.WARNING) if counts[s])
        or "no problems"
    )
    style = (
        "bold red" if counts[Severity.ERROR] else "bold yellow" if counts[Severity.WARNING] else "bold green"
    )
    checked = count(resources, "resource") + (f" and {count(cases, 'case')}" if cases else "")
    return screen.err.lines([Text(f"Checked {checked}: {found}.", style)])


def _as_json(problem: Problem) -> JsonObject:
    at = problem.location
    return {
        "severity": problem.severity,
        "message": printable(problem.message),
        "remedy": printable(problem.remedy),
        "file": at and display_path(at.file),
        "line": at and at.line,
        "column": at and at.column,
    }


def _annotation(problem: Problem) -> str:
    properties = ""
    if at := problem.location:
        # GitHub wants the path from the repository's root, wherever the step runs.
        file = Path(os.path.relpath(at.file, os.environ.get("GITHUB_WORKSPACE") or None)).as_posix()
        named = {"file": printable(file).translate(_COMMAND_PROPERTY), "line": at.line, "col": at.column}
        properties = " " + ",".join(f"{name}={value}" for name, value in named.items() if value)
    text = "\n".join(map(printable, filter(None, (problem.message, problem.remedy))))
    return f"::{problem.severity}{properties}::{text.translate(_COMMAND_TEXT)}"
