"""libyaml's syntax errors, with a remedy for each."""

import re
from pathlib import Path

import yaml

from ant_cli.problems import Failure, Location, failure

NO_BREAK_SPACE = (
    "there is a no-break space here, as text pasted from a web page has; retype it as a plain one"
)

# By what is on the line, or the one above it.
_PASTED = {
    re.compile(r"^ *\xa0|[:-]\xa0", re.MULTILINE): NO_BREAK_SPACE,
    re.compile(
        r"^```", re.MULTILINE
    ): "delete the ``` lines, which belong to the page that this was copied from",
    re.compile(r"^\s*//", re.MULTILINE): "a comment starts with #, not //",
}
_QUOTE_IT = "put quotes around a value that holds `: ` or ` #`, or starts with one of * & ! @ ` [ { %"
# By a phrase of libyaml's message; the first that matches wins.
_REMEDIES = {
    "nesting depth": "flatten the values",
    "tab character": "indent with spaces, not tabs",
    "cannot start any token": "indent with spaces, not tabs, and quote a value that starts with @, ` or %",
    "mapping values are not allowed": "quote a value that holds `: `, or line this key up with its siblings",
    "quoted scalar": "close the quote; inside double quotes, write a backslash as \\\\",
    "flow sequence": "close the [ with a ], and put commas between the items",
    "flow mapping": "close the { with a }, and put commas between the items",
    "simple key": "write `key: value`, with a space after the colon",
    "block": "line this up with its siblings, or quote the whole value if it starts with a quote",
}


def syntax_failure(error: yaml.MarkedYAMLError, text: str, file: Path, first_line: int) -> Failure:
    said = " ".join(filter(None, (error.problem, error.context)))
    # Something left open is noticed lines later, so point at where it began.
    left_open = any(phrase in said for phrase in ("flow ", "quoted scalar", "simple key"))
    mark = (error.context_mark if left_open else None) or error.problem_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    nearby = "\n".join(text.split("\n")[max(line - 1, 0) : line + 1])
    remedies = (
        *(remedy for pattern, remedy in _PASTED.items() if pattern.search(nearby)),
        *(remedy for phrase, remedy in _REMEDIES.items() if phrase in said),
        _QUOTE_IT,
    )
    language = "JSON" if file.suffix.lower() == ".json" else "YAML"
    return failure(f"invalid {language}: {said}", remedies[0], Location(file, first_line + line, column + 1))
